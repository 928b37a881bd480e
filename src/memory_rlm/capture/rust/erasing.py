"""Erase what is being forgotten from the unredacted backup of a Rust memory-rlm's database."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from sqlite3 import Connection

from memory_rlm.capture.rust.rows import mark_of, note_uid
from memory_rlm.capture.rust.source import CHILDREN, Row, connect
from memory_rlm.store.database import Transaction
from memory_rlm.store.erasure import Erasure, Target
from memory_rlm.store.legacy_twins import MARK

_SHADOWS = ("data", "idx", "content", "docsize", "config")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _tables(db: Connection) -> tuple[list[str], list[str]]:
    """Those that hold rows of their own, and the full-text indexes."""
    query = "SELECT name, lower(sql) FROM sqlite_master WHERE type = 'table'"
    found = dict(db.execute(query))
    indexes = [name for name, sql in found.items() if "using fts5" in sql]
    derived = [f"{name}_{ending}" for name in indexes for ending in _SHADOWS]
    derived += [name for name in indexes if "content=" in found[name].replace(" ", "")]
    return [name for name in found if name not in derived and name[:7] != "sqlite_"], indexes


def _rows(db: Connection, table: str) -> Iterator[tuple[int, Row]]:
    cursor = db.execute(f"SELECT rowid, * FROM {_quoted(table)}")
    columns = [column[0] for column in cursor.description[1:]]
    for rowid, *values in cursor:
        yield rowid, dict(zip(columns, values, strict=True))


def _holds(target: Target, value: object) -> bool:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if target.pattern and isinstance(value, str) and value.startswith(("{", "[")):
        # JSON's escapes may hide it.
        with suppress(ValueError, RecursionError):
            return target.matches(value, json.loads(value))
    return target.matches(value)


def _doomed_rows(db: Connection, target: Target, erased: Erasure) -> dict[str, set[int]]:
    """By table, the rows that hold the target, or from which something erased was carried over."""
    marks = {event.detail.get(MARK) for event in erased.touched_events}
    sessions = {event.session_id for event in erased.touched_events} | target.sessions
    uids = {note.uid for note in erased.notes}

    def is_doomed(table: str, row: Row) -> bool:
        if table == "sessions":
            # Only its summary goes, since other rows depend on the session.
            is_touched = row.get("id") in sessions or _holds(target, row.get("summary"))
            return is_touched and bool(row.get("summary"))
        if row.get("session_id") in target.sessions:
            return True
        if table in ("turns", "plans") and mark_of(table, row) in marks:
            return True
        if table == "knowledge" and note_uid(row) in uids:
            return True
        return any(_holds(target, value) for name, value in row.items() if name != "session_id")

    doomed = {
        table: {rowid for rowid, row in _rows(db, table) if is_doomed(table, row)}
        for table in _tables(db)[0]
    }
    for parent, (child, column) in CHILDREN.items():
        if child in doomed and parent in doomed:
            owners = {rowid: row.get(column) for rowid, row in _rows(db, child)}
            doomed[child] |= {rowid for rowid, owner in owners.items() if owner in doomed[parent]}
    return doomed


def erase(path: str, target: Target, erased: Erasure, dry_run: bool) -> int:
    """Return the number of rows. A file that holds none is left as it is."""
    with closing(connect(path, "mode=rw")) as db:
        doomed = _doomed_rows(db, target, erased)
        if any(doomed.values()) and not dry_run:
            db.execute("PRAGMA secure_delete = ON")
            with Transaction(db):
                for table, rowids in doomed.items():
                    change = f"DELETE FROM {_quoted(table)}"
                    if table == "sessions":
                        change = "UPDATE sessions SET summary = NULL"
                    db.executemany(f"{change} WHERE rowid = ?", [[rowid] for rowid in rowids])
                for index in map(_quoted, _tables(db)[1]):
                    db.execute(f"INSERT INTO {index} ({index}) VALUES ('rebuild')")
            db.execute("VACUUM")
    children = [child for child, _ in CHILDREN.values()]
    return sum(len(rowids) for table, rowids in doomed.items() if table not in children)
