"""Add a change of notes to the day's backup, so that saving one need not copy the memory."""

from contextlib import closing
from sqlite3 import Connection

from memory_rlm.core.project import Project
from memory_rlm.store import backups, database, history, notes


def _copy_rows(db: Connection, copy: Connection, table: str, condition: str = "1") -> None:
    rows = db.execute(f"SELECT * FROM {table} WHERE {condition}")
    places = ", ".join("?" * len(rows.description))
    copy.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({places})", rows)


def _mirror_the_rest(db: Connection, copy: Connection) -> None:
    """These seldom change."""
    for table, columns in (("documents", "id, stamp"), ("edges", "*")):
        query = f"SELECT {columns} FROM {table}"
        if set(db.execute(query)) != set(copy.execute(query)):
            copy.execute(f"DELETE FROM {table}")
            _copy_rows(db, copy, table)


def _add_events(db: Connection, copy: Connection) -> None:
    """A note may cite any of them."""
    last = history.last_number(copy)
    for table, column in (("sessions", "last_event"), ("events", "number")):
        _copy_rows(db, copy, table, f"{column} > {last}")
    copy.execute("UPDATE sessions SET divided = 0 WHERE last_event > ?", [last])


def _mirror_notes(db: Connection, copy: Connection) -> None:
    query = "SELECT number, fields FROM notes"
    present, copied = dict(db.execute(query)), dict(copy.execute(query))
    for note in notes.by_numbers(copy, copied.keys() - present.keys()):
        notes.delete(copy, note)
    for note in notes.by_numbers(db, (n for n in present if copied.get(n) != present[n])):
        notes.save(copy, note)


def update(project: Project, databases: list[Connection]) -> bool:
    """Of the project's database and, if it follows, the user's. Hold the backups' lock.

    Return False if a large one has no backup of today, which would take too long to make here.
    """
    is_done = True
    for owner, db in zip((project, None), databases, strict=False):
        folder = backups.folder_of(owner)
        if backup := backups.of_today(folder, db):
            with closing(database.open_file(backup.path)) as copy, database.Transaction(copy):
                _add_events(db, copy)
                _mirror_notes(db, copy)
                _mirror_the_rest(db, copy)
        elif backups.is_small(db):
            backups.take_daily(folder, db)
        else:
            is_done = False
    return is_done
