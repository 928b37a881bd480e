import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.mcp_client import ask
from support.rust_database import RustDatabase, stamp
from support.sandbox import DATA, TOKEN
from support.transcripts import Transcript

from memory_rlm import Memory
from memory_rlm.store import legacy_files


def old_memory(box, **options):
    return RustDatabase(box.old_db_path, box.root, **options)


def backup_of(box):
    [path] = legacy_files.backups(box.project)
    return Path(path)


def turns_in(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT count(*) FROM turns").fetchone()[0]


def test_every_table_is_carried_over_and_the_person_is_told_once(box):
    with old_memory(box) as old:
        old.turn("request", "Make refunds idempotent")
        old.turn("code_edit", "Edit pay.py: add a key", "pay.py", content_summary="Keyed refunds")
        old.turn("file_read", "Read pay.py", "pay.py")
        old.turn("bash_cmd", "$ pytest -q\n3 passed", metadata='{"exit": 0}')
        for kind in ("checkpoint", "decision", "explanation", "error", "plan"):
            old.turn(kind, f"A {kind}")
        old.turn("git_catchup", "2 new commits")
        old.turn("file_catchup", "1 file changed")
        old.knowledge("decision", "Use Celery", superseded_by=2)
        old.knowledge("decision", "Use RQ", subject="jobs", last_confirmed=stamp(old.time + 99))
        for category in ("preference", "convention", "pattern", "architecture", "bug_fix"):
            old.knowledge(category, f"A known {category}")
        plan = {"title": "Refunds", "content": "1. Add keys", "status": "completed"}
        old.add("plans", session_id="old", target_files='["api.py"]', created_at=stamp(9), **plan)
        old.add("plan_progress", plan_id=1, file_path=str(box.root / "pay.py"), edit_count=4)
        old.db.execute("UPDATE sessions SET summary = 'Refund work', ended_at = ?", [stamp(2e9)])

    told = box.cli("notes").stderr
    assert "11 turns, 7 notes, 1 plan, 1 session" in told
    assert f"{backup_of(box)}, is unredacted" in told
    assert box.cli("notes").stderr == ""
    assert "systemMessage" not in box.tool("Read", {"file_path": "a"}, session="old")
    assert turns_in(backup_of(box)) == 11
    assert backup_of(box).stat().st_mode & 0o77 == 0
    assert box.json("status")["database"] == str(box.db_path)
    assert box.git("status", "--porcelain") == ""

    [request], [edit], [command] = (box.events(k) for k in ("request", "code_edit", "bash_cmd"))
    assert (request.session_id, request.time) == ("old", 1_700_000_005)
    assert (edit.files, edit.detail["summary"]) == (["pay.py"], "Keyed refunds")
    assert (command.command, command.output) == ("pytest -q", "3 passed")
    assert box.texts("checkpoint")[1:] == ["2 new commits", "1 file changed", "Refund work"]
    plan = box.events("plan")[0]
    assert plan.files == ["api.py", "pay.py"]
    assert all(words in plan.text for words in ("Refunds", "Add keys", "completed", "pay.py: 4"))
    celery, rq, *others = box.distilled()[:7]
    assert (celery.status, celery.superseded_by) == ("superseded", rq.uid)
    assert (rq.subject, rq.confirmed - rq.created, rq.confidence) == ("jobs", 99, 0.8)
    assert [n.kind for n in others] == ["preference", "convention", "convention", "fact", "fix"]


def test_secrets_and_private_files_stay_in_the_backup_alone(box):
    box.configure('[capture]\nexclude_paths = ["hr"]')
    with old_memory(box) as old:
        metadata = json.dumps({"out": f"a\n{TOKEN}", TOKEN: 1})
        old.turn("request", f"Use {TOKEN}", content_summary=f"Use {TOKEN[:30]}", metadata=metadata)
        old.turn("request", "Hi <private>quokka</private>", content_summary="About a quokka")
        old.turn("code_edit", "Edit .env: PET=quokka", ".env", metadata='{"new": "quokka"}')
        old.turn("code_edit", "Edit: quokka", "hr/pay.csv")
        old.turn("bash_cmd", "$ cat .env\nPET=quokka", content_summary="Saw quokka")
        old.turn("bash_cmd", "$ cd x\necho PET=quokka > .env")
        old.turn("file_read", "Read", f"{TOKEN}.txt")
        old.knowledge("decision", f"Deploy with {TOKEN}", subject=TOKEN)
        old.add("plans", title=TOKEN, content=TOKEN, target_files=TOKEN, plan_file_path=TOKEN)
        old.db.execute("UPDATE sessions SET summary = ?", [f"Set {TOKEN}"])
    assert "1 row left out (on excluded paths)" in box.cli("search", "deploy").stderr
    assert len(box.events()) == 8
    for secret in (TOKEN[4:24], "quokka"):
        assert box.files_holding(secret) == [backup_of(box).name]


def test_odd_rows_are_mended_or_counted(box):
    with old_memory(box, plans=False) as old:
        old.turn("request", "No time", timestamp="soon", metadata="{cut")
        old.turn("request", "No session", session_id=None)
        old.turn("request", "Lost session", session_id="gone")
        old.turn("musing", b"Bytes \xff")
        old.turn("explanation", None, content_summary="Only a summary")
        old.turn("explanation", None)
        old.db.execute("INSERT INTO turns (content) VALUES (CAST(x'4261640aff' AS TEXT))")
        old.add("turn_files", turn_id=99, file_path="a.py", action="read")
        old.knowledge("rumour", "Odd", confidence="high", superseded_by=77, session_id=None)
    told = box.cli("status").stderr
    assert "6 turns, 1 note, 0 plans" in told
    for words in ("1 row left out (empty)", "2 rows given an", "1 row left out (files of missing"):
        assert words in told
    assert {"No time", "No session", "Bytes \ufffd", "Only a summary"} < set(box.texts())
    assert [(n["kind"], n["status"]) for n in box.notes("--all")] == [("fact", "superseded")]


def test_a_sessions_start_has_the_worker_carry_it_over(box):
    with old_memory(box) as old:
        old.knowledge("convention", "Amounts are whole cents")
    start = box.payload("SessionStart", source="startup")
    told = box.run_hook(start)["systemMessage"]
    assert f"{backup_of(box)}, is unredacted" in told
    box.wait_for_worker()
    assert "whole cents" in box.run_hook(start)["hookSpecificOutput"]["additionalContext"]
    box.wait_for_worker()


def test_hooks_that_race_leave_the_work_to_the_worker_and_lose_nothing(box):
    with old_memory(box) as old:
        for number in range(450):
            old.turn("request", f"Old {number}")
    hooks = [box.start_hook() for _ in range(6)]
    for number, hook in enumerate(hooks):
        hook.stdin.write(json.dumps(box.payload("UserPromptSubmit", prompt=f"N{number}")).encode())
        hook.stdin.flush()
    for hook in hooks:
        hook.stdin.close()
        hook.stdin = None
    assert b"".join(hook.communicate()[0] for hook in hooks).count(b"is unredacted") == 1
    box.wait_for_worker()
    assert len(box.texts()) == len(set(box.texts())) == 456
    assert not box.old_db_path.parent.exists()


@pytest.mark.parametrize(
    ("module", "function", "calls"),
    [("database", "open_file", 0), ("events", "append", 250), ("database", "make_durable", 0)],
)
def test_a_killed_carry_over_resumes(box, module, function, calls):
    with old_memory(box) as old:
        for _ in range(450):
            old.turn("request", "yes", at=old.time)
    code = (
        f"import os, memory_rlm; from memory_rlm.store import {module} as m\n"
        f"real, left = m.{function}, list(range({calls}))\n"
        f"m.{function} = lambda *a: (left.pop(), real(*a))[1] if left else os._exit(9)\n"
        "memory_rlm.Memory().search('yes')"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=box.root).returncode == 9
    assert legacy_files.findings(box.project)[0][0] == "pending"
    assert "450 turns" in box.cli("status").stderr
    assert len(box.events()) == 450
    assert legacy_files.findings(box.project)[0][0] == "done"


def test_rows_that_a_crash_left_in_the_wal_are_carried(box, tmp_path):
    with RustDatabase(tmp_path / "live.db", box.root) as old:
        old.turn("request", "Only in the log")
        box.old_db_path.parent.mkdir()
        for suffix in ("", "-wal"):
            shutil.copy(f"{old.path}{suffix}", f"{box.old_db_path}{suffix}")
    assert [hit.text for hit in Memory(box.root).search("log")] == ["Only in the log"]
    assert turns_in(backup_of(box)) == 1


def test_it_waits_while_the_old_tool_has_it_open(box):
    with old_memory(box) as old:
        old.turn("request", "First")
        box.prompt("Second")
        assert "still in use" in box.json("status")["problems"][-1]
        old.turn("request", "Third")
    assert box.json("status")["events"] == 3
    assert turns_in(backup_of(box)) == 2
    with old_memory(box, session="later") as old:
        old.turn("request", "Fourth")
    box.cli("status")
    assert sorted(box.texts()) == ["First", "Fourth", "Second", "Third"]


def test_a_damaged_old_database_gives_what_it_can_and_shows_as_failed(box):
    with old_memory(box) as old:
        old.knowledge("decision", "Use RQ")
        old.turn("request", "Unreadable")
        [[page]] = old.db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'turns'")
    with box.old_db_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "damaged in turns" in box.cli("status").stderr
    assert legacy_files.findings(box.project)[0][0] == "failed"
    assert [note["text"] for note in box.notes()] == ["Use RQ"]


def record_in_both(box, path):
    """One session, as its transcript has it and as the old tool's hooks saw it."""
    said = Transcript(box.transcripts_folder(), box.root, "old")
    with RustDatabase(path, box.root) as old:
        for _ in range(2):
            said.user("Run it again")
            old.turn("request", "Run it again", at=said.time)
            said.call("Bash", {"command": "make test"}, "ok")
            old.turn("bash_cmd", "$ make test\nok", at=said.time)
            said.time += 9
        said.call("Read", {"file_path": str(box.root / "a.py")})
        old.turn("file_read", "Read file: a.py", "a.py", at=said.time)
        said.call("Bash", {"command": "echo quokka"}, "quokka")
        old.turn("bash_cmd", "$ echo quokka\nquokka", at=said.time)
        said.assistant("Only the transcript has this")
        old.turn("git_catchup", "Only the old tool has this", at=said.time)


def test_transcripts_that_are_imported_afterwards_add_no_duplicates(box):
    record_in_both(box, box.old_db_path)
    assert [box.json("import")["added"] for _ in range(2)] == [1, 0]
    assert len(box.events()) == 8
    assert all(event.source_id for event in box.events("bash_cmd", "file_read", "request"))


def test_a_memory_beside_the_old_one_keeps_its_ids_and_what_it_forgot(box, tmp_path):
    record_in_both(box, tmp_path / "old.db")
    box.cli("import")
    note = box.remember("Amounts are whole cents")
    box.cli("forget", "--pattern", "quokka")
    [distilled] = [n["id"] for n in box.notes() if n["id"] != note]
    before = {event.id: event.text for event in box.events()}
    box.old_db_path.parent.mkdir()
    box.db_path.rename(f"{box.old_db_path}-2")
    shutil.copy(tmp_path / "old.db", box.old_db_path)

    told = box.cli("status").stderr
    assert "5 rows already known" in told
    assert "1 row left out (forgotten)" in told
    after = {event.id: event.text for event in box.events()}
    assert [text for _, text in after.items() - before.items()] == ["Only the old tool has this"]
    assert len(after) == len(before) + 1
    assert [n["id"] for n in box.notes()] == [note, distilled]
    assert box.files_holding("quokka") == [backup_of(box).name]


@pytest.mark.parametrize("reads_history", ["true", "false"])
def test_what_is_forgotten_comes_back_by_no_route(box, reads_history):
    box.configure(f"[capture]\nimport_history = {reads_history}")
    record_in_both(box, box.old_db_path)
    box.cli("status")
    stray = shutil.copy(backup_of(box), box.home / "stray.db")
    assert box.json("forget", box.events("bash_cmd")[-1].id)["warnings"] == []
    box.cli("import", stray)
    box.cli("import")
    assert len(box.events()) == 7
    assert box.files_holding("quokka") == []


def test_import_takes_stray_copies_and_leaves_them_alone(box):
    stray = box.root / "web/.claude/memory-rlm.db"
    with RustDatabase(stray, box.root) as old:
        old.turn("code_edit", "Edit", "web/app.js")
        old.knowledge("decision", "Use Vite")
    before = stray.read_bytes()
    assert "1 Rust memory-rlm database: 1 new event, 1 new note" in box.cli("import", stray).stdout
    assert "0 new events, 2 already known" in box.cli("import", ".").stdout
    assert box.events()[0].files == ["web/app.js"]
    assert (stray.read_bytes(), os.listdir(stray.parent)) == (before, [stray.name])


def test_what_the_first_python_release_wrote_beside_the_old_one_is_kept(box):
    with old_memory(box) as old:
        old.turn("request", "Refunds in Rust times")
    # Written by commit 063efd6: a prompt and a command by hook, and `remember`.
    written = gzip.decompress((DATA / "first-release.db-2.gz").read_bytes())
    Path(f"{box.old_db_path}-2").write_bytes(written)
    assert "1 turn" in box.cli("status").stderr
    assert {event.id: event.text for event in box.events()} == {
        "e1": "Refunds in Python times",
        "e2": "$ make test\n3 passed",
        "e3": "Refunds in Rust times",
    }
    assert [(n["id"], n["text"]) for n in box.notes()] == [("n1", "Amounts are whole cents")]
    assert len(Memory(box.root).search("refunds")) == 2


def test_the_servers_first_answer_has_the_old_memory(box):
    with old_memory(box) as old:
        old.turn("request", "Make refunds idempotent")
    assert "refunds idempotent" in ask(box, "memory_search", query="refunds")
