"""Digests of what was forgotten, so that reading a transcript again does not bring it back.

They are kept in the database and beside the backups, which outlive it.
"""

from __future__ import annotations

import json
import os
import time

from memory_rlm import folders
from memory_rlm.store.events import identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

    from memory_rlm.event import Event
    from memory_rlm.note import Note
    from memory_rlm.project import Project

FILE_NAME = "forgotten.json"


def _digest(*parts: str) -> str:
    import hashlib

    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def of_event(event: Event) -> list[str]:
    """Hooks know a prompt by session and text; a forked session repeats it under the same id."""
    by_source = (
        [_digest(event.source_id, event.detail.get("question", ""))] if event.source_id else []
    )
    return [_digest(event.session_id, identity(event)), *by_source]


def of_note(note: Note) -> list[str]:
    sources = (_digest(e.session_id or "", e.quote) for e in note.evidence if e.quote)
    return [_digest(note.uid), *sources]


def of_session(session_id: str) -> str:
    return _digest("session", session_id)


def covers_event(forgotten: dict[str, float], event: Event) -> bool:
    if not forgotten:
        return False
    until = forgotten.get(of_session(event.session_id))
    return (until is not None and event.time <= until) or any(
        d in forgotten for d in of_event(event)
    )


def covers_note(forgotten: dict[str, float], note: Note) -> bool:
    return bool(forgotten) and any(digest in forgotten for digest in of_note(note))


def stored(db: Connection) -> dict[str, float]:
    return dict(db.execute("SELECT digest, time FROM forgotten"))


def load(project: Project, db: Connection) -> dict[str, float]:
    """Each digest with the time of forgetting."""
    try:
        with open(os.path.join(project.state_folder, FILE_NAME), "rb") as file:
            return dict(json.load(file)) | stored(db)
    except (OSError, ValueError):
        return stored(db)


def put(db: Connection, forgotten: dict[str, float]) -> None:
    db.executemany("INSERT OR REPLACE INTO forgotten VALUES (?, ?)", forgotten.items())


def add(project: Project, db: Connection, digests: Iterable[str]) -> None:
    put(db, dict.fromkeys(digests, time.time()))
    path = os.path.join(project.state_folder, FILE_NAME)
    folders.write_atomically(path, json.dumps(load(project, db)))
