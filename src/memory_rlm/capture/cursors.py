"""How far each transcript has been read, and whether it has grown since."""

from __future__ import annotations

import json
import os

from memory_rlm.capture.fields import file_of
from memory_rlm.core.errors import BadInput
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any


def load(db: Connection, path: str) -> dict[str, Any]:
    row = db.execute("SELECT state FROM cursors WHERE path = ?", [well_formed(path)]).fetchone()
    return json.loads(row[0]) if row else {}


def save(db: Connection, path: str, state: dict[str, Any]) -> None:
    db.execute(
        "INSERT OR REPLACE INTO cursors VALUES (?, ?)", (well_formed(path), json.dumps(state))
    )


def known_paths(db: Connection) -> list[str]:
    """The transcripts that have a cursor."""
    return [row[0] for row in db.execute("SELECT path FROM cursors")]


def modified(path: str) -> float:
    if file_of(path) == path:
        return os.path.getmtime(path)
    from memory_rlm.capture.agents import opencode

    return opencode.last_change(path)


def has_changed(db: Connection, path: str) -> bool:
    """One that cannot be looked at counts as changed, so that reading it says why."""
    cursor = load(db, os.path.realpath(path))
    try:
        if "modified" in cursor or file_of(path) != path:
            return modified(path) != cursor.get("modified")
        return os.path.getsize(path) != int(cursor.get("size", 0))
    except (OSError, BadInput):
        return True
