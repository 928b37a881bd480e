"""Digests of what was forgotten, so that reading a transcript again does not bring it back.

They are kept in the database and beside the backups, which outlive it.
"""

from __future__ import annotations

import json
import os
import time

from memory_rlm.core import folders
from memory_rlm.core.event import BASH_CMD, BY_LEGACY, CODE_EDIT, ERROR, FILE_READ
from memory_rlm.store.events import identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from sqlite3 import Connection

    from memory_rlm.core.event import Event
    from memory_rlm.core.note import Note
    from memory_rlm.core.project import Project

FILE_NAME = "forgotten.json"
_TOOL_TYPES = (BASH_CMD, CODE_EDIT, ERROR, FILE_READ)


def _digest(*parts: str) -> str:
    import hashlib

    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def of_event(event: Event) -> list[str]:
    """Hooks know a prompt by session and text; a forked session repeats it under the same id."""
    by_source = (
        [_digest(event.source_id, event.detail.get("question", ""))] if event.source_id else []
    )
    digests = [_digest(event.session_id, identity(event)), *by_source]
    if mark := event.detail.get("legacy"):
        digests.append(_digest("legacy", str(mark)))
    if event.seen == BY_LEGACY and event.type in _TOOL_TYPES:
        # The Rust memory-rlm kept no id of a call, so the transcript's is known by its moment.
        digests += [_of_moment(event, shift) for shift in range(-2, 3)]
    return digests


def _of_moment(event: Event, shift: int = 0) -> str:
    subject = event.command.partition("\n")[0] or " ".join([event.type, *event.files[:1]])
    return _digest("moment", event.session_id, str(int(event.time) + shift), subject)


def of_note(note: Note) -> list[str]:
    sources = (_digest(e.session_id or "", e.quote) for e in note.evidence if e.quote)
    commands = [of_command(note.command)] if note.command else []
    return [of_uid(note.uid), *sources, *commands]


def of_command(command: str) -> str:
    return _digest("command", command)


def of_branch(name: str) -> str:
    return _digest("branch", name)


def of_wording(text: str) -> str:
    """For what was taken out of a note or a commit that stays, such as a quote or a subject."""
    return _digest("wording", text)


def of_file(path: str, text: str) -> list[str]:
    """A vault file that stays on disk is known by its place, and after a move by its words."""
    return [_digest("vault path", path), _digest("vault text", text)]


def of_unshared(uid: str) -> str:
    return _digest("unshared", uid)


def of_session(session_id: str) -> str:
    return _digest("session", session_id)


def of_uid(uid: str) -> str:
    return _digest(uid)


def of_edge(source: str, relation: str, target: str) -> str:
    return _digest("edge", source, relation, target)


def covers_event(forgotten: dict[str, float], event: Event) -> bool:
    if not forgotten:
        return False
    if event.type in _TOOL_TYPES and _of_moment(event) in forgotten:
        return True
    until = forgotten.get(of_session(event.session_id))
    return (until is not None and event.time <= until) or any(
        d in forgotten for d in of_event(event)
    )


def covers_branch(forgotten: dict[str, float], name: str | None, when: float) -> bool:
    """Work that is done on the branch later on is labelled with it again."""
    return bool(forgotten and name and when <= forgotten.get(of_branch(name), -1))


def covers_note(forgotten: dict[str, float], note: Note) -> bool:
    return bool(forgotten) and any(digest in forgotten for digest in of_note(note))


def stored(db: Connection) -> dict[str, float]:
    return dict(db.execute("SELECT digest, time FROM forgotten"))


def _read(folder: str) -> dict[str, float]:
    return folders.read_json(os.path.join(folder, FILE_NAME))


def load(project: Project, db: Connection) -> dict[str, float]:
    """Each digest with the time of forgetting."""
    return _read(project.state_folder) | stored(db)


def of_user() -> dict[str, float]:
    """Those of user-wide notes, which an export could bring back through any project."""
    return _read(folders.data_folder())


def add_for_user(forgotten: dict[str, float]) -> None:
    known = of_user()
    if forgotten.keys() - known.keys():
        path = os.path.join(folders.data_folder(), FILE_NAME)
        folders.write_atomically(path, json.dumps(forgotten | known))


def put(db: Connection, forgotten: dict[str, float]) -> None:
    db.executemany("INSERT OR REPLACE INTO forgotten VALUES (?, ?)", forgotten.items())


def add(project: Project, db: Connection, digests: Iterable[str]) -> None:
    put(db, dict.fromkeys(digests, time.time()))
    path = os.path.join(project.state_folder, FILE_NAME)
    folders.write_atomically(path, json.dumps(load(project, db)))
