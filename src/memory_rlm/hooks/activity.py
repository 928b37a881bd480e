"""Lines that show the person what the memory did. The client keeps them from the model."""

from __future__ import annotations

import json
import re
from sqlite3 import Connection

from memory_rlm.briefing import receipts
from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import REQUEST
from memory_rlm.core.note import ACTIVE, KNOWLEDGE_KINDS, TEAM
from memory_rlm.core.text import counted
from memory_rlm.store import database, history, notes
from memory_rlm.store.notes import Notebook, is_note_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.context import EventContext
    from memory_rlm.capture.payloads import Payload
    from memory_rlm.core.note import Note
    from memory_rlm.core.project import Project

_QUOTE_CHARS = 50
_MAX_SAVED_LINES = 3
_LATEST_NOTES = 30
_NEWS_SECONDS = 7 * 86400
_LOCK_SECONDS = 0.2
_MAX_PROMPT = 1000
_MAX_EVENTS = 2000
_MAX_PROMPT_CHARS = 200_000
# In `meta`: the uids of the latest notes that the person was told of.
_TOLD = "told_notes"
_OTHER_THAN_NOTES = {"failure": "an earlier fix", "prompt": "earlier work"}


def lines(
    project: Project, db: Connection, context: EventContext, payload: Payload, injected: str
) -> list[str]:
    """Call it once the hook has done its work."""
    with Notebook(db, _LOCK_SECONDS) as book:
        if payload.hook == "Stop":
            _distil_last_prompt(project, book, context.session_id)
            return _saved(book, context.time, [context.session_id])
        given = receipts.given_since(db, context.session_id, context.time) if injected else []
        if payload.hook == "SessionStart":
            query = "SELECT id FROM sessions WHERE briefed ORDER BY briefed DESC LIMIT 5"
            latest = [session_id for (session_id,) in db.execute(query)]
            ids = [each for _, ids in given for each in ids]
            return [_briefed(ids, injected), *_saved(book, context.time, latest)]
        passed = ["passed on your selection" for moment, _ in given if moment == receipts.SELECTION]
        return passed + [_recalled(book, moment, ids) for moment, ids in given if ids]


def _briefed(ids: list[str], briefing: str) -> str:
    if not briefing:
        return "recording this session"
    count = len(set(filter(is_note_id, ids)))
    with_notes = f", with {counted(count, 'note')}" if count else ""
    return f"recording, and briefed Claude{with_notes} · `memory-rlm why` shows what"


def _quoted(note: Note) -> str:
    return f"{note.id} “{clipped(note.text, _QUOTE_CHARS)[0]}”"


def _recalled(book: Notebook, moment: str, ids: list[str]) -> str:
    noted = list(filter(is_note_id, ids))
    others = [each for each in ids if each not in noted]
    parts = [_quoted(book.get(noted[0])), *noted[1:]] if noted else []
    if others:
        parts.append(f"{_OTHER_THAN_NOTES.get(moment, 'earlier work')} ({', '.join(others)})")
    advice = f"if wrong: `memory-rlm dismiss {noted[0]}`" if noted else "`memory-rlm why` says why"
    return f"recalled {', '.join(parts)} · {advice}"


def _distil_last_prompt(project: Project, book: Notebook, session_id: str) -> None:
    """A rule that was just typed becomes a note now, while the person can see it and object."""
    from memory_rlm.briefing import nudge

    clauses = f"WHERE {history.OF_SESSION} AND +e.type = ? ORDER BY e.time DESC LIMIT 1"
    for prompt in history.select(book.db, clauses, (session_id, REQUEST)):
        if prompt.sender or len(prompt.text) > _MAX_PROMPT:
            return
        sounds_lasting = re.search(f"{nudge.TRIGGERS}|from now on|going forward", prompt.text)
        if sounds_lasting and history.is_small(book.db, session_id, _MAX_EVENTS, _MAX_PROMPT_CHARS):
            from memory_rlm.notes.distilling.distiller import Distiller

            Distiller(project, book).certain_in(prompt)


def _saved(book: Notebook, now: float, session_ids: list[str]) -> list[str]:
    """Each new note of these sessions is shown once."""
    clauses = (
        "WHERE number > (SELECT max(number) FROM notes) - ? AND state = ? AND"
        " json_extract(fields, '$.evidence[0].session_id') IN (SELECT value FROM json_each(?))"
    )
    values = (_LATEST_NOTES, ACTIVE, json.dumps(session_ids))
    told = json.loads(database.get_meta(book.db, _TOLD, "[]"))
    new = [
        note
        for db in book.databases()
        for note in notes.select(db, clauses, *values)
        if note.uid not in told and note.kind in KNOWLEDGE_KINDS and note.basis != TEAM
        if note.created > now - _NEWS_SECONDS
    ]
    if not new:
        return []
    told += [note.uid for note in new]
    database.set_meta(book.db, _TOLD, json.dumps(told[-4 * _LATEST_NOTES :]))
    shown = [
        f"saved {_quoted(note)} · to undo: `memory-rlm dismiss {note.id}`"
        for note in new[:_MAX_SAVED_LINES]
    ]
    if rest := [note.id for note in new[_MAX_SAVED_LINES:]]:
        shown.append(f"also saved {', '.join(rest)} · `memory-rlm notes` shows them")
    return shown
