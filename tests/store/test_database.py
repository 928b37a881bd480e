import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from memory_rlm.core.errors import StoreError
from memory_rlm.store import backups, database, project_db, schema
from memory_rlm.store.notes import Notebook
from memory_rlm.worker import main, queue


def pragma(box, name):
    with closing(sqlite3.connect(box.db_path)) as db:
        return db.execute(f"PRAGMA {name}").fetchone()[0]


def test_the_file_is_marked(box):
    box.prompt("Hello")
    assert pragma(box, "journal_mode") == "wal"
    assert pragma(box, "application_id").to_bytes(4) == b"MRLM"
    assert pragma(box, "user_version") == len(schema.MIGRATIONS)


def test_a_failing_migration_changes_nothing(box, monkeypatch):
    def half_done(db):
        db.execute("DELETE FROM events")
        db.execute("SELECT * FROM missing")

    box.prompt("Hello")
    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, half_done])
        project_db.connect(box.project)
    assert box.texts() == ["Hello"]


@pytest.mark.parametrize("is_configured", [False, True])
def test_another_programs_database_is_left_intact(box, is_configured):
    box.configure('[store]\npath = ".claude/memory-rlm.db"' * is_configured)
    box.old_db_path.parent.mkdir()
    with closing(sqlite3.connect(box.old_db_path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE turns (id, content)")
    before = box.old_db_path.read_bytes()
    assert ("another program's database" in str(box.prompt("Hello"))) == is_configured
    box.configure("")
    assert box.texts() == ["Hello"]
    assert box.old_db_path.read_bytes() == before


def test_a_second_worker_leaves_the_queue_to_the_first(box):
    with box.db() as db:
        queue.enqueue(db, queue.UPDATE_INDEX)
        with box.project.lock("worker", 0):
            main.run(box.project, db)
            assert len(queue.queued(db)) == 1
        main.run(box.project, db)
        assert queue.queued(db) == []


def test_a_job_asked_for_while_it_runs_runs_again(box):
    with box.db() as db:
        queue.enqueue(db, queue.UPDATE_INDEX)
        [running] = queue.queued(db)
        queue.enqueue(db, queue.UPDATE_INDEX)
        queue.finish(db, running)
        assert len(queue.queued(db)) == 1


def test_a_database_in_the_making_is_never_taken_for_another_programs(box):
    """A creator that is killed has its pages rolled back, so the file grows and shrinks."""
    box.prompt("Hello")
    code = (
        "import os, sys; data = open(sys.argv[1], 'rb').read()\n"
        "fd = os.open(sys.argv[1], os.O_RDWR)"
        "\nprint(flush=True)\nwhile True: os.pwrite(fd, data, 0); os.ftruncate(fd, 0)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, box.db_path], stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        mistakes = sum(database.is_foreign(str(box.db_path)) for _ in range(3000))
        other.kill()
    assert mistakes == 0


def test_another_programs_tables_may_still_be_in_its_wal(box):
    box.db_path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(box.db_path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE turns (id, content)")
        assert database.is_foreign(str(box.db_path))


@pytest.mark.parametrize(("padding", "backups_taken"), [(0, 1), (21_000_000, 0)])
def test_notes_of_format_5_are_found_by_file(box, padding, backups_taken):
    box.cli("remember", "Prices are in cents", "--file", "cart.py")
    with box.db() as db:
        db.executescript(
            "DROP TABLE note_files; DROP INDEX notes_by_sort; DROP INDEX notes_by_state;"
            " DROP INDEX sessions_by_activity; DROP TABLE inherited; PRAGMA user_version = 5;"
            " DROP TRIGGER divide_again; ALTER TABLE sessions DROP divided; DROP TABLE pieces;"
            " DROP TABLE piece_index; DROP TABLE edited_lines; DROP TABLE commits;"
            " DROP TABLE commit_links"
        )
        db.execute("INSERT INTO meta VALUES ('padding', zeroblob(?))", [padding])
    with box.db() as db, Notebook(db) as book:
        assert [note.text for note in book.naming("cart.py")] == ["Prices are in cents"]
        assert book.naming("tax.py") == []
    # Copying a large memory would stall the hook that happens to open it first.
    reasons = [backup.reason for backup in backups.listed(backups.folder_of(box.project))]
    assert reasons.count("migration") == backups_taken


def test_a_lock_that_is_not_had_in_time_is_an_error(box):
    with box.project.lock("backups", 0), pytest.raises(StoreError, match="has locked"):
        box.project.lock("backups", 0.01).__enter__()


def test_a_job_that_kills_its_worker_gets_five_attempts_in_all(box, monkeypatch):
    def die(*_):
        deaths.append(1)
        raise KeyboardInterrupt

    deaths = []
    monkeypatch.setitem(main._HANDLERS, queue.DISTIL, die)
    with box.db() as db:
        for _ in range(8):
            queue.enqueue(db, queue.DISTIL)
            queue.enqueue(db, queue.BACK_UP)
            with suppress(KeyboardInterrupt):
                main.run(box.project, db)
        assert (len(deaths), [job.kind for job in queue.queued(db)]) == (5, [queue.DISTIL])
    assert "killed too often" in box.json("status")["problems"][0]


def test_an_old_sqlite_is_refused_by_name(box, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "3.35 or later" in box.refusal("status")
    assert "3.35 or later" in box.prompt("Hello")["systemMessage"]


@pytest.mark.parametrize("is_emptied", [False, True])
@pytest.mark.parametrize("first", ["remember", "SessionEnd", "prompt"])
def test_the_person_hears_of_a_lost_database_whatever_runs_first(box, is_emptied, first):
    box.remember("Prices are in cents")
    box.db_path.write_bytes(b"") if is_emptied else box.db_path.unlink()
    assert "removed" in box.cli("doctor", status=1).stdout
    if first == "remember":
        told = box.cli("remember", "Another").stderr
    else:
        if first == "SessionEnd":
            assert box.hook("SessionEnd") == {}
        told = box.prompt("Hello")["systemMessage"]
        box.wait_for_worker()
    assert "`memory-rlm restore` brings back" in told
    assert "systemMessage" not in box.prompt("Once only")
    box.cli("restore")
    assert "Prices are in cents" in [note["text"] for note in box.notes()]
