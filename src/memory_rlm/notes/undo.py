"""Take back a change to notes, with all that followed from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import Note
from memory_rlm.store import notes
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook


@dataclass(frozen=True)
class Revision:
    # None if the note is new.
    before: Note | None
    after: Note


class RecordingNotebook(Notebook):
    """Remembers how each note was before it was first saved."""

    def __init__(self, db: Connection) -> None:
        super().__init__(db)
        self._before: dict[str, Note | None] = {}

    def save(self, note: Note) -> None:
        if note.uid not in self._before:
            self._before[note.uid] = next(iter(self.with_uids([note.uid])), None)
        super().save(note)

    def revisions(self) -> list[Revision]:
        saved = self.with_uids(list(self._before))
        return [Revision(self._before[note.uid], note) for note in saved]


def _content(note: Note) -> dict[str, Any]:
    """The worker may tie a note to the code at any time, which is nobody's change."""
    return note.as_dict() | {"anchors": None}


def revert(book: Notebook, revisions: Sequence[Revision]) -> None:
    """All or none. It never overwrites a later change, or brings back what has been forgotten."""
    with Transaction(book.db):
        uids = [each.after.uid for each in revisions]
        present = {note.uid: _content(note) for note in book.with_uids(uids)}
        for each in revisions:
            if present.get(each.after.uid) != _content(each.after):
                raise MemoryRlmError(f"nothing was undone: {each.after.id} has changed since")
        for each in revisions:
            if each.before:
                book.save(each.before)
            if not each.before or each.before.id != each.after.id:
                notes.delete(book.home_of(each.after), each.after)
