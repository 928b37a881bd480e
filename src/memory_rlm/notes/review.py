"""The notes that a person should look at, and what they can say of them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import (
    ACTIVE,
    CHANGED,
    DISMISSED,
    GONE,
    KNOWLEDGE_KINDS,
    SUGGESTED,
    SUPERSEDED,
    Note,
)
from memory_rlm.notes import ledger, upkeep
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook, in_state


@dataclass(frozen=True)
class Review:
    suggested: list[Note]
    # In each pair the earlier comes first.
    conflicts: list[tuple[Note, Note]]
    new: list[Note]
    changed: list[Note]
    # In each group the best one to keep comes first.
    duplicates: list[list[Note]]


def suggestions(notes: Sequence[Note]) -> list[Note]:
    """The newest first."""
    return sorted((n for n in notes if n.state == SUGGESTED), key=lambda n: -n.confirmed)


def conflicts(notes: Sequence[Note]) -> list[tuple[Note, Note]]:
    active = {note.uid: note for note in notes if note.is_active}
    pairs = {
        frozenset((note.uid, other)): sorted((note, active[other]), key=lambda n: n.confirmed)
        for note in active.values()
        for other in note.conflicts
        if other in active
    }
    return [(earlier, later) for earlier, later in pairs.values()]


def collect(book: Notebook) -> Review:
    """Gather what needs review. Only a `book` that checks notes finds changed code."""
    notes = book.all()
    active = sorted((note for note in notes if note.is_active), key=lambda note: -note.updated)
    known = [note for note in active if note.kind in KNOWLEDGE_KINDS]
    stale = (CHANGED, GONE)
    return Review(
        suggested=suggestions(notes),
        conflicts=conflicts(notes),
        new=[n for n in known if not n.is_vouched_for and n.here.freshness not in stale],
        changed=[note for note in known if note.here.freshness in stale],
        duplicates=upkeep.alike_by_words([note for note in active if not note.shared]),
    )


def filtered(review: Review, query: str, kinds: Sequence[str]) -> Review:
    """What has all the words, or parts of words. A pair or group stays whole if one note fits."""
    parts = query.casefold().split()

    def fits(note: Note) -> bool:
        text = " ".join([note.id, note.subject, note.full_text, *note.tags, *note.all_files])
        has_words = all(part in text.casefold() for part in parts)
        return has_words and (not kinds or note.kind in kinds)

    return Review(
        suggested=list(filter(fits, review.suggested)),
        conflicts=[pair for pair in review.conflicts if any(map(fits, pair))],
        new=list(filter(fits, review.new)),
        changed=list(filter(fits, review.changed)),
        duplicates=[group for group in review.duplicates if any(map(fits, group))],
    )


def _named(book: Notebook, ids: Sequence[str]) -> list[Note]:
    if not ids:
        raise MemoryRlmError("give the id of at least one note")
    return list({note.uid: note for note in map(book.get, ids)}.values())


def dismiss(book: Notebook, ids: Sequence[str], dry_run: bool = False) -> list[ledger.Outcome]:
    """Dismiss all of these notes or none. They are never injected or distilled again."""
    with Transaction(book.db):
        notes = _named(book, ids)
        for note in notes:
            if note.shared:
                raise MemoryRlmError(
                    f"{note.id} is shared; first run `memory-rlm share --undo {note.id}`"
                )
        for note in notes:
            if note.state != DISMISSED:
                note.dismissed_from, note.state, note.updated = note.state, DISMISSED, time.time()
            if not dry_run:
                book.save(note)
    outcomes = [ledger.Outcome(DISMISSED, note) for note in notes]
    by_uid = {outcome.note.uid: outcome for outcome in outcomes}
    for old in in_state(book.db, SUPERSEDED):
        if outcome := by_uid.get(old.superseded_by or ""):
            outcome.warnings.append(
                f"it had superseded {old.id}; if that holds after all, confirm it"
            )
    return outcomes


def restore(book: Notebook, ids: Sequence[str], dry_run: bool = False) -> list[ledger.Outcome]:
    """Undo their dismissal."""
    with Transaction(book.db):
        notes = _named(book, ids)
        for note in notes:
            if note.state != DISMISSED:
                raise MemoryRlmError(f"{note.id} is {note.status}, not dismissed")
        for note in notes:
            note.state, note.dismissed_from = note.dismissed_from or SUGGESTED, None
            if note.retired_by == ledger.BY_LLM:
                note.retired_by = None
            note.updated = time.time()
            if not dry_run:
                book.save(note)
    return [ledger.Outcome("restored", note) for note in notes]


def resolve(book: Notebook, kept_id: str, other_id: str, keep_both: bool) -> ledger.Outcome:
    """Settle a possible conflict: both hold, or the kept note supersedes the other."""
    with Transaction(book.db):
        kept, other = book.get(kept_id), book.get(other_id)
        if not conflicts([kept, other]) or kept.uid == other.uid:
            raise MemoryRlmError(f"{kept.id} and {other.id} are not listed as a possible conflict")
        for note, second in ((kept, other), (other, kept)):
            note.conflicts = [uid for uid in note.conflicts if uid != second.uid]
            note.updated = time.time()
        if not keep_both:
            ledger.supersede(other, kept)
        book.save(kept)
        book.save(other)
    return ledger.Outcome("kept", kept, [] if keep_both else [other])


def merge(book: Notebook, kept_id: str, other_ids: Sequence[str]) -> ledger.Outcome:
    """The kept note takes the others' evidence and supersedes them."""
    with Transaction(book.db):
        kept, *others = {note.uid: note for note in map(book.get, [kept_id, *other_ids])}.values()
        if not others:
            raise MemoryRlmError("name at least one other note to merge into this one")
        for note in (kept, *others):
            if note.status != ACTIVE:
                raise MemoryRlmError(f"{note.id} is {note.status}; only active notes are merged")
            if note.shared:
                raise MemoryRlmError(f"{note.id} is shared, so it changes only with its file")
            if not ledger.same_audience(kept, note):
                raise MemoryRlmError(f"{note.id} and {kept.id} differ in their reach")
        upkeep.merge_groups(book, [[kept, *others]])
    return ledger.Outcome("merged", kept, others)
