import sqlite3
from contextlib import closing

import pytest

from memory_rlm import jobs
from memory_rlm.jobs import worker
from memory_rlm.store import database, lock, schema
from memory_rlm.store import jobs as queue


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
        database.connect(box.project)
    assert box.texts() == ["Hello"]


def test_the_rust_tools_database_is_left_intact(box):
    box.db_path.parent.mkdir()
    with closing(sqlite3.connect(box.db_path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE turns (id, content)")
    before = box.db_path.read_bytes()
    box.prompt("Hello")
    assert box.texts() == ["Hello"]
    assert "left as it is" in box.json("status")["problems"][0]
    assert box.db_path.read_bytes() == before
    assert box.git("status", "--porcelain") == ""


def test_a_second_worker_leaves_the_queue_to_the_first(box):
    with box.db() as db:
        queue.enqueue(db, jobs.UPDATE_INDEX)
        with lock.exclusive(box.project, "worker"):
            worker.run(box.project, db)
            assert len(queue.queued(db)) == 1
        worker.run(box.project, db)
        assert queue.queued(db) == []


def test_a_job_asked_for_while_it_runs_runs_again(box):
    with box.db() as db:
        queue.enqueue(db, jobs.UPDATE_INDEX)
        [running] = queue.queued(db)
        queue.enqueue(db, jobs.UPDATE_INDEX)
        queue.finish(db, running)
        assert len(queue.queued(db)) == 1
