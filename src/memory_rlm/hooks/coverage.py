"""What the hooks missed: sessions skipped while the config was broken, and silent hooks."""

from __future__ import annotations

import json
import os
from sqlite3 import Connection

from memory_rlm.core import folders
from memory_rlm.core.event import (
    BASH_CMD,
    BY_HOOK,
    BY_TRANSCRIPT,
    CODE_EDIT,
    EXPLANATION,
    FILE_READ,
    REQUEST,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.core.project import Project


_TYPES_BY_HOOK = {"UserPromptSubmit": [REQUEST], "PostToolUse": [CODE_EDIT, FILE_READ, BASH_CMD]}


def _folder(project: Project) -> str:
    return os.path.join(project.state_folder, "skipped")


def note_skipped(project: Project, transcript: str) -> None:
    marker = os.path.join(_folder(project), folders.checksum(transcript))
    if transcript and not os.path.exists(marker):
        folders.write_atomically(marker, transcript)


def skipped_transcripts(project: Project) -> dict[str, str]:
    """Each marker's path, with its transcript's."""
    markers = (os.path.join(_folder(project), name) for name in folders.names_in(_folder(project)))
    return {marker: folders.read_text(marker) for marker in markers}


def last_briefed(db: Connection, other_than: str = "") -> str | None:
    query = "SELECT id FROM sessions WHERE briefed AND id != ? ORDER BY briefed DESC LIMIT 1"
    row = db.execute(query, [other_than]).fetchone()
    return row[0] if row else None


def silent_hooks(db: Connection, session_id: str) -> list[str]:
    """The hooks that saw nothing of a session, though it had work for them after its briefing."""

    def has(types: list[str], route: int, since_briefing: bool) -> bool:
        query = (
            "SELECT 1 FROM sessions s JOIN events e INDEXED BY events_by_session"
            " ON e.session = s.number AND e.time > s.briefed * ? WHERE s.id = ?"
            " AND e.type IN (SELECT value FROM json_each(?)) AND e.seen & ?"
            " AND json_extract(e.detail, '$.client') IS NULL LIMIT 1"
        )
        values = (since_briefing, session_id, json.dumps(types), route)
        return db.execute(query, values).fetchone() is not None

    return [
        hook
        for hook, types in _TYPES_BY_HOOK.items()
        if not has(types, BY_HOOK, False)
        and has(types, BY_TRANSCRIPT, True)
        # The client's own commands are in the transcript too, but fire no hook and get no answer.
        and has([EXPLANATION], BY_TRANSCRIPT, True)
    ]
