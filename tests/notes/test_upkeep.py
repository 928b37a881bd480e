import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from support.mcp_client import ask
from support.sandbox import TOKEN, Sandbox
from support.transcripts import Transcript

from memory_rlm.notes import upkeep
from memory_rlm.store import archive, backups, project_db, schema, spool, vectors
from memory_rlm.store.notes import Notebook

RULE = "Never use quokka for money in this repo."


@pytest.fixture
def copied(box):
    """The word `quokka`, in every place to which the product copies text."""
    transcript = Transcript(box.transcripts_folder(), box.root)
    transcript.user(RULE)
    transcript.call("Bash", {"command": "make kept"})
    box.prompt("A wish that stays", "other")
    box.hook("PreCompact", "t1", transcript_path=str(transcript.path))
    box.distilled()
    box.cli("backup")
    assert len(box.files_holding("quokka")) >= 2
    return box


@pytest.mark.parametrize(
    "target",
    [
        ["e2"],
        ["n1"],
        ["--session", "t1"],
        ["--pattern", "USE Quokka"],
        ["--pattern", "quo+k", "--regex"],
    ],
)
def test_forgetting_removes_the_bytes_for_good(copied, target):
    with copied.db():  # Another process's connection keeps the WAL in being.
        copied.cli("forget", *target)
        assert copied.files_holding("quokka") == []
    copied.cli("import")
    copied.cli("distill", "--all")
    copied.cli("restore")
    assert copied.files_holding("quokka") == []
    assert "A wish that stays" in copied.texts()
    assert ("$ make kept" in copied.texts()) == (target[0] != "--session")
    assert copied.json("search", "wish")["results"] and copied.is_sound()
    copied.git("clean", "-fdx")
    copied.cli("import")
    assert copied.files_holding("quokka") == []


def test_a_pattern_reaches_the_spool_unread_transcripts_versions_user_notes_and_the_archive(box):
    old = Transcript(box.transcripts_folder(), box.root, start=time.time() - 400 * 86400)
    old.user("An old quokka")
    box.cli("import")
    box.cli("prune", "--apply")
    old.user("An unread quokka")
    box.remember("Now a wombat", "--update", box.remember("Once a quokka"))
    box.remember("A quokka everywhere", "--reach", "user")
    box.prompt("A spooled quokka")
    [event] = box.events()
    event.session_id = "spooled"
    spool.put(box.project, [event])
    assert "Would forget" in ask(box, "memory_forget", pattern="quokka", dry_run=True)
    assert "quokka" not in ask(box, "memory_forget", pattern="quokka")
    box.cli("import")
    assert box.files_holding("quokka") == []
    assert [note["text"] for note in box.notes("--all")] == ["Now a wombat"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "exactly one"),
        (["1"], "say e1"),
        (["e99"], "no item"),
        (["--pattern", "a"], "nearly everything"),
        (["--pattern", "x*y*", "--regex"], "nearly everything"),
    ],
)
def test_forgetting_needs_a_clear_target(box, arguments, advice):
    box.prompt("a wish")
    assert advice in box.refusal("forget", *arguments)
    assert box.texts() == ["a wish"]


def test_consolidate(box, monkeypatch):
    for text in (
        "Deploys go through the staging cluster first",
        "Deploys go through the staging cluster",
        "Deploys never go through the staging cluster",
    ):
        box.remember(text)
    box.remember("One thing", "--update", box.remember("Another"))
    box.remember("one thing.", "--update", box.remember("A third"))
    box.cli("tasks", "save", "old job", "Finish")
    report = box.cli("consolidate").stdout
    assert "1 exact repeat" in report and "would keep n1" in report and "never" not in report
    assert len(box.notes()) == 5
    box.cli("consolidate", "--merge")
    assert (len(box.notes()), len(box.notes("--all"))) == (4, 6)
    box.cli("restore")
    assert len(box.notes()) == 5
    later = time.time() + 15 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert "idle for 14 days:\n- handoff “old job”" in ask(
        box, "memory_admin", action="consolidate"
    )


def test_prune_is_a_dry_run_and_then_an_archive(box):
    old = Transcript(box.home, box.root, start=time.time() - 400 * 86400)
    old.user("Never push to main in this repo.")
    old.user("An old wish")
    box.cli("import", old.path)
    box.prompt("A new wish")
    box.distilled()
    assert "Would archive 1 event" in box.cli("prune").stdout
    assert len(box.events()) == 3
    box.cli("prune", "--apply")
    assert box.texts() == ["Never push to main in this repo.", "A new wish"]
    assert "1 memory-rlm database" in box.cli("import", archive.path(box.project)).stdout
    assert len(box.json("search", "wish")["results"]) == 2


def test_export_and_import_round_trip(box):
    box.prompt(f"Use Celery for the jobs\n🎉 {TOKEN}")
    box.edit("a.py", "x", "y\0")
    box.hook("PreCompact")
    box.prompt("drop Celery, we're moving the jobs to RQ", "s2")
    box.prompt("To be forgotten", "s2")
    box.distilled()
    box.cli("forget", "e5")
    box.remember("Edited", "--update", box.remember("First", "--tag", "a", "--expires", "3d"))
    box.remember("Mine", "--reach", "user")
    export = box.home / "all.jsonl"
    box.cli("export", export)
    assert TOKEN not in export.read_text()
    assert "exists" in box.refusal("export", export)

    elsewhere = Sandbox.repository(box.home, box.root.parent / "elsewhere")
    new_home = {"HOME": str(box.root.parent / "new home")}
    assert (
        "1 memory-rlm export: 4 new events, 4 new notes"
        in elsewhere.cli("import", export, env=new_home).stdout
    )
    assert elsewhere.cli("export", env=new_home).stdout == export.read_text()
    again = elsewhere.json("import", export, env=new_home)
    assert (again["added"], again["notes"]) == (0, 0)


def test_an_export_merges_into_a_memory_in_use_and_bad_records_are_skipped(box):
    box.prompt("Never push to main in this repo.")
    box.distilled()
    lines = box.cli("export").stdout.splitlines()
    broken = json.dumps(json.loads(lines[-1]) | {"uid": "x", "kind": "poem"})
    other = Sandbox.repository(box.home, box.root.parent / "other")
    other.prompt("Already here", "s9")
    done = other.cli("import", other.write("in.jsonl", "\n".join([*lines, broken])))
    assert "line 5: this note's kind" in done.stderr
    assert [note.evidence[0].events for note in other.distilled()] == [[2]]


def test_after_a_loss_a_restore_is_offered_and_keeps_what_came_since(box):
    box.prompt("Never push to main in this repo.")
    box.hook("SessionEnd")
    box.wait_for_worker()
    assert box.git("status", "--porcelain") == ""
    box.db_path.unlink()
    assert "`memory-rlm restore`" in box.hook("SessionStart", "s2")["systemMessage"]
    box.prompt("After the loss", "s2")
    box.hook("SessionEnd", "s2")
    box.wait_for_worker()
    assert "restore" in box.json("status")["problems"][0]
    box.cli("restore")
    assert box.texts() == ["Never push to main in this repo.", "After the loss"]
    assert (len(box.notes()), box.json("status")["problems"]) == (1, [])


@pytest.mark.parametrize("is_large", [False, True])
def test_a_saved_note_is_in_the_days_backup_without_another_copy(box, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(backups, "_SMALL_BYTES", 0)
    box.prompt("Add partial refunds", "s1")
    box.remember("Jobs run on Celery")
    box.wait_for_worker()
    [first] = backups.listed(backups.folder_of(box.project))
    box.prompt("Never push to main in this repo.", "s2")
    box.reply("Understood.", "s2")
    box.distilled()
    box.cli("documents", "import", box.write(box.home / "guides/a.md", "# Walrus\n").parent)
    box.remember("Jobs run on RQ", "--supersede", "n1")
    box.remember("--update", box.remember("Short answers"), "--reach", "user")
    assert backups.listed(backups.folder_of(box.project)) == [first]
    before = box.notes("--all"), box.texts(), box.json("log")["work"]
    box.db_path.unlink()
    box.cli("restore")
    assert (box.notes("--all"), box.texts(), box.json("log")["work"]) == before
    assert box.json("search", "walrus")["results"]


def test_a_note_that_moved_out_of_the_project_is_wiped_from_its_backup(box):
    box.remember("Always call the xylophonist before refunds")
    box.cli("forget", box.remember("--update", "n1", "--reach", "user"))
    assert box.files_holding("xylophonist") == []


def test_restore_replaces_a_damaged_file_and_refuses_a_wrong_one(box):
    box.prompt("Kept")
    box.cli("backup")
    assert "not a sound database" in box.refusal("restore", box.write("x.db", "text"))
    box.db_path.write_bytes(b"x" * 5000)
    box.cli("restore")
    assert box.texts() == ["Kept"]


def test_backups_roll_and_follow_a_moved_project(box):
    box.prompt("A quokka")
    with box.db() as db:
        for reason in ["prune"] * 5 + ["daily"] * 2:
            time.sleep(0.002)
            backups.take(backups.folder_of(box.project), db, reason)
    moved = Sandbox(box.home, box.root.rename(box.root.parent / "moved"))
    moved.cli("forget", "e1")
    assert len(moved.cli("backup", "--list").stdout.splitlines()) == 4
    assert moved.files_holding("quokka") == []


def test_a_migration_keeps_the_events_and_takes_a_backup_first(box, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        with closing(project_db.connect(box.project)) as db:
            db.execute("INSERT INTO sessions VALUES (1, 's1', 1, 1, NULL, NULL)")
            db.execute(
                "INSERT INTO events (session, time, type, seen, fingerprint, text)"
                " VALUES (1, 1, 'request', 1, 0, 'Never push to main in this repo.')"
            )
    assert len(box.distilled()) == 1
    [backup] = backups.listed(backups.folder_of(box.project))
    with closing(sqlite3.connect(backup.path)) as db:
        assert (backup.reason, db.execute("PRAGMA user_version").fetchone()) == ("migration", (1,))


def test_forgetting_a_session_keeps_a_note_that_has_other_evidence(box):
    box.prompt("Never push to main in this repo.", "a")
    box.prompt("never push to main", "b")
    box.distilled()
    box.cli("forget", "--session", "a")
    assert [note["text"] for note in box.notes()] == ["never push to main"]


def test_a_note_that_was_made_user_wide_stays_forgotten(box):
    box.prompt(RULE)
    box.reply(f"Understood. {RULE}")
    box.distilled()
    box.cli("forget", box.remember("--update", "n1", "--reach", "user"))
    box.cli("distill", "--all")
    assert box.files_holding("quokka") == []


def test_restoring_does_not_revive_a_reversed_note_and_brings_back_the_users(box):
    box.remember("Jobs run on Celery")
    box.remember("Short answers", "--reach", "user")
    backup = box.cli("backup").stdout.strip()
    box.remember("Jobs run on RQ", "--supersede", "n1")
    (box.home / ".local/share/memory-rlm/user.db").unlink()
    box.cli("restore", backup)
    assert sorted(note["text"] for note in box.notes()) == ["Jobs run on RQ", "Short answers"]


def test_notes_about_different_things_are_no_duplicates(box):
    for text in (
        "Retry the payment webhook handler",
        "Retry the shipping webhook handler",
        "Lint before the tests",
        "Tests before the lint",
    ):
        box.remember(text)
    assert box.cli("consolidate").stdout.startswith("No near-duplicates")


@pytest.fixture
def aged(box):
    old = Transcript(box.home, box.root, start=time.time() - 400 * 86400)
    old.user("An old wish")
    box.cli("import", old.path)
    return box


def test_pruning_takes_the_vectors_that_forgetting_could_no_longer_reach(aged):
    aged.prompt("A new wish")
    with vectors.opened(aged.project, create=True) as db:
        made = {b"old": b"vector of quokka", b"new": b"vector that stays"}
        vectors.Space(db, "model").put(vectors.EVENTS, {"1": {b"old"}, "2": {b"new"}}, made)
    assert aged.files_holding("quokka")
    aged.cli("prune", "--apply")
    assert not aged.files_holding("quokka")
    assert aged.files_holding("vector that stays")


@pytest.mark.parametrize("reason", ["prune", "consolidate"])
def test_no_backup_is_taken_while_something_is_being_forgotten(aged, reason):
    project = aged.project

    def work():
        with closing(project_db.connect(project)) as db, Notebook(db) as book:
            if reason == "prune":
                upkeep.prune(project, book, time.time(), apply=True)
            else:
                upkeep.consolidate(project, book, merge=True)

    def reasons():
        return [backup.reason for backup in backups.listed(backups.folder_of(project))]

    with ThreadPoolExecutor() as pool, backups.locked(project):
        done = pool.submit(work)
        wait([done], timeout=1)
        assert reason not in reasons()
    done.result()
    assert reason in reasons()
