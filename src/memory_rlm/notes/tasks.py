"""Tasks, debt and handoffs. A handoff is a named checkpoint: a goal and the work still pending."""

import time
from collections.abc import Sequence

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import ACTIVE, CLOSED, WORK_KINDS, Note
from memory_rlm.notes.drafts import Draft, cleaned
from memory_rlm.notes.editing import Editor
from memory_rlm.notes.ledger import Outcome
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook


def listed(book: Notebook, kinds: Sequence[str] = WORK_KINDS, closed: bool = False) -> list[Note]:
    found = [note for note in book.of_kinds(kinds) if closed or note.is_active]
    return sorted(found, key=lambda note: (note.status != ACTIVE, -note.updated))


def _named(book: Notebook, name: str) -> list[Note]:
    handoffs = listed(book, ["handoff"], closed=True)
    return [note for note in handoffs if note.subject.casefold() == name.strip().casefold()]


def find(book: Notebook, name_or_id: str) -> Note:
    """By a handoff's name or any one's id. With neither, the latest open handoff."""
    open_handoffs = listed(book, ["handoff"])
    handoffs = _named(book, name_or_id) if name_or_id else open_handoffs
    if handoffs:
        return handoffs[0]
    for note in listed(book, closed=True):
        if note.id == name_or_id.strip().strip("[]").lower():
            return note
    names = ", ".join(note.subject or note.id for note in open_handoffs[:10]) or "none"
    raise MemoryRlmError(f"there is no task or handoff {name_or_id[:80]!r}; open handoffs: {names}")


def add(editor: Editor, text: str, kind: str = "task", name: str = "") -> Outcome:
    return editor.act("create", "", Draft(text, kind, name or None))


def save_handoff(editor: Editor, name: str, goal: str, pending: Sequence[str]) -> Outcome:
    """Saving under the name of an open handoff updates it."""
    if not name.strip() or not goal.strip():
        raise MemoryRlmError("a handoff needs a name and a goal")
    lines = [f"Goal: {goal.strip()}", *(f"Pending: {item.strip()}" for item in pending)]
    draft = Draft("\n".join(lines), "handoff", name)
    with Transaction(editor.book.db):
        for note in _named(editor.book, name):
            if note.status == ACTIVE:
                return editor.update(note.id, draft)
        return editor.create(draft)


def close(editor: Editor, name_or_id: str, summary: str = "") -> Outcome:
    if not name_or_id.strip():
        raise MemoryRlmError("give the id of the task, or the name of the handoff, to close")
    with Transaction(editor.book.db):
        note = find(editor.book, name_or_id)
        if note.status != ACTIVE:
            raise MemoryRlmError(f"{note.id} is {note.status} already")
        if summary:
            note.text += f"\nOutcome: {cleaned(editor.project, 'summary', summary)}"
        note.state, note.updated = CLOSED, time.time()
        editor.save(note)
    return editor.reported(Outcome(CLOSED, note))
