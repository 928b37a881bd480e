"""Bring what a damaged file and its last backup still hold into the memory that took its place."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from memory_rlm.core import folders
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import TYPES, Event
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.store import backups, cleaned, damage, database, events, tombstones, transfer
from memory_rlm.store.database import Transaction, get_meta, set_meta
from memory_rlm.store.notes import Notebook
from memory_rlm.store.recovery import pages, restoring

_BATCH = 300
# A page does not name its table, so a row is known by the types of its values.
_NONE, _INT, _TEXT = (type(None),), (int,), (str,)
_TIME = (int, float)
_MAYBE_TEXT, _MAYBE_TIME = _TEXT + _NONE, _TIME + _NONE
_SHAPES: dict[str, tuple[tuple[type, ...], ...]] = {
    "events": (
        _NONE,
        _INT,
        _TIME,
        _TEXT,
        *[_MAYBE_TEXT] * 4,
        _INT,
        _INT,
        *[_MAYBE_TEXT] * 2,
        _TEXT,
    ),
    "sessions": (_NONE, _TEXT, _TIME, _TIME, *[_MAYBE_TIME] * 2, *[_INT] * 3, *[_MAYBE_TEXT] * 2),
    "notes": (_NONE, _TEXT, _TEXT, _TEXT),
    "documents": (*[_TEXT] * 4, _TIME, _TEXT, _MAYBE_TEXT),
    "edges": (_TEXT, _TEXT, _TEXT, _INT, _TIME),
}


def _table_of(values: list[Any]) -> str | None:
    for table, shape in _SHAPES.items():
        if len(values) == len(shape) and all(map(isinstance, values, shape)):
            return table
    return None


def _without_derived(values: list[Any]) -> list[Any]:
    """A session's last column says how far its work is derived; older formats have none."""
    return values[:-1] if _table_of(values[:-1]) == "sessions" else values


def _insertion(table: str) -> str:
    places = ["?"] * len(_SHAPES[table]) + (["0"] if table == "sessions" else [])
    return f"INSERT OR IGNORE INTO {table} VALUES ({', '.join(places)})"


def _is_whole(table: str, values: list[Any]) -> bool:
    try:
        if table == "notes":
            Note.from_dict(json.loads(values[3]) | {"number": 0})
        elif table == "events":
            files, detail = json.loads(values[10] or "[]"), json.loads(values[11] or "{}")
            return values[3] in TYPES and isinstance(files, list) and isinstance(detail, dict)
    except (ValueError, LookupError, TypeError):
        return False
    return True


def _gather(path: str, found: sqlite3.Connection) -> str | None:
    """Put the readable rows into an empty memory. Return the file's memory id, if readable."""
    memory_id = None
    found.execute("CREATE TEMP TABLE names (number, id, PRIMARY KEY (number, id))")
    for rowid, values in pages.rows(path):
        values = _without_derived(values)
        if (table := _table_of(values)) and _is_whole(table, values):
            row = [rowid, *values[1:]] if values[0] is None else values
            found.execute(_insertion(table), row)
        elif rowid is None and len(values) == 2 and isinstance(values[0], str):
            if values[0] == "memory_id":
                memory_id = str(values[1])
            # Among these are the entries of the index of sessions.
            found.execute("INSERT OR IGNORE INTO names VALUES (?2, ?1)", values)
    return memory_id


def _fill_from_backup(project: Project, found: sqlite3.Connection, memory_id: str | None) -> str:
    """Rows have the same numbers in a backup of the same memory. Return the ids that it covers."""
    for backup in reversed(backups.listed(backups.folder_of(project))):
        if memory_id not in (None, backup.memory_id) or not damage.is_sound(backup.path):
            continue
        with restoring.opened_copy(backup.path) as copy:
            query = "SELECT number, fingerprint FROM events"
            first = set(copy.execute(f"{query} ORDER BY number LIMIT 1000"))
            if not memory_id and first.isdisjoint(found.execute(query)):
                continue
            for table, shape in _SHAPES.items():
                rows = copy.execute(f"SELECT * FROM {table}")
                found.executemany(_insertion(table), (row[: len(shape)] for row in rows))
            return f"{backup.memory_id} {get_meta(copy, 'absorbed', '')}"
    return ""


def _name_lost_sessions(found: sqlite3.Connection, fallback: str) -> None:
    """An event's fingerprint covers its session's id, so it confirms a guess."""
    orphans = found.execute(
        "SELECT session, min(time), type, text, source_id, detail, fingerprint FROM events"
        " WHERE session NOT IN (SELECT number FROM sessions) GROUP BY session"
    )
    for number, time, kind, text, source_id, detail, fingerprint in orphans.fetchall():
        event = Event("", time, kind, text, source_id=source_id, detail=json.loads(detail or "{}"))
        name = f"{fallback}-{number}"
        for (event.session_id,) in found.execute("SELECT id FROM names WHERE number = ?", [number]):
            name = event.session_id if events.fingerprint(event) == fingerprint else name
        query = "INSERT OR IGNORE INTO sessions (number, id, started, last_active) VALUES (?,?,?,?)"
        found.execute(query, (number, name, time, time))


def _load(project: Project, db: sqlite3.Connection, records: Iterator[transfer.Record]) -> str:
    with Notebook(db) as book:
        loader = transfer.Loader(book, tombstones.load(project, db))
        while batch := list(islice(records, _BATCH)):
            with Transaction(db):
                for record in batch:
                    with suppress(BadInput):
                        loader.load(record)
    return f"{counted(loader.events_added, 'event')} and {counted(loader.notes_added, 'note')}"


def _salvage(project: Project, db: sqlite3.Connection, path: str) -> str:
    # An empty name gives a private temporary database.
    with closing(sqlite3.connect("", isolation_level=None)) as found:
        database.migrate(found, path)
        with Transaction(found):
            absorbed = _fill_from_backup(project, found, _gather(path, found))
            _name_lost_sessions(found, f"salvaged-{path[-4:]}")
        gained = _load(project, db, transfer.records(found))
    set_meta(db, "absorbed", f"{get_meta(db, 'absorbed', '')} {absorbed}")
    cleaned.reset(db)
    database.make_durable(db)
    return f"Recovered {gained} from {path}{' and its last backup' if absorbed else ''}"


def finish(project: Project, db: sqlite3.Connection) -> list[str]:
    """Say what came of each file. Safe to repeat after an interruption."""
    reports = []
    if damage.unsalvaged(project):
        with project.lock("salvage", timeout=600):
            for path in damage.unsalvaged(project):
                stamp, own = damage.stamp(path), project.store_path
                # A connection from before the damage still leads to the damaged file.
                if os.path.exists(own) and not database.is_replaced(db):
                    reports.append(_salvage(project, db, path))
                    folders.write_atomically(damage.record_path(project, path), stamp)
                    project.log("warning", reports[-1])
    return reports
