"""Take a new note in: a repeat confirms an earlier one, and a reversal supersedes it.

A pair that only may conflict stays as it is, and goes to review.
"""

import heapq
import time

from memory_rlm.core.note import ACTIVE, DISMISSED, SUGGESTED, SUPERSEDED, TEAM, Evidence, Note
from memory_rlm.core.text import exact_key
from memory_rlm.notes import wording
from memory_rlm.store import notes as stored
from memory_rlm.store import words
from memory_rlm.store.notes import Notebook

ADDED, CONFIRMED, KNOWN = "added", "confirmed", "known"
BY_WORDS, ON_REQUEST, BY_LLM = "words", "request", "llm"
_STANCES = ("decision", "convention", "preference", "dead_end")
# Up to this many notes are compared with a new one: all, or those that have most of its words.
_MAX_RELATED = 25
_MAX_EVIDENCE = 20
# A weaker voice cannot overrule a stronger one.
_AUTHORITY = {"assistant": 0, "command": 0, TEAM: 1, "explicit": 2, "user": 2}


class Outcome:
    __slots__ = ("action", "conflicts", "note", "superseded", "warnings", "written")

    def __init__(self, action: str, note: Note, superseded: list[Note] | None = None) -> None:
        self.action = action
        self.note = note
        self.superseded = superseded or []
        self.conflicts: list[Note] = []
        # The vault's files that changed with it.
        self.written: list[str] = []
        self.warnings: list[str] = []


def may_overrule(new: Note, old: Note) -> bool:
    return _AUTHORITY[new.basis] >= max(_AUTHORITY[piece.basis] for piece in old.evidence)


def same_audience(first: Note, second: Note) -> bool:
    same_session = first.reach != "session" or first.session_id == second.session_id
    return first.reach == second.reach and same_session


def add_evidence(note: Note, evidence: list[Evidence], confidence: float) -> None:
    combined = note.evidence + evidence
    note.evidence = combined[:1] + sorted(combined[1:], key=lambda e: e.time)[1 - _MAX_EVIDENCE :]
    best = max(note.confidence, confidence)
    note.confidence = round(best + (1 - best) / 4, 3)
    note.updated = max(note.updated, note.confirmed)
    if any(piece.time == note.confirmed for piece in evidence):
        note.anchors = None  # The newest evidence vouches for the code as it then was.


def absorb(note: Note, repeat: Note) -> None:
    anchors = note.anchors
    add_evidence(note, repeat.evidence, repeat.confidence)
    if note.shared and not repeat.is_deliberate:
        note.anchors = anchors
        return  # What it says is its file's to decide.
    note.tags = list(dict.fromkeys(note.tags + repeat.tags))
    note.files = list(dict.fromkeys(note.files + repeat.files))
    note.symbols = list(dict.fromkeys(note.symbols + repeat.symbols))
    note.metadata = {k: v for k, v in repeat.metadata.items() if k != "worded_by"} | note.metadata
    note.pinned = note.pinned or repeat.pinned
    for name in ("subject", "reason", "folder"):
        values = getattr(note, name), getattr(repeat, name)
        # What is saved on request is meant to be kept.
        first, second = values[::-1] if repeat.is_deliberate else values
        setattr(note, name, first or second)
    note.expires = repeat.expires and max(note.expires or 0, repeat.expires)


def supersede(old: Note, new: Note, cause: str = ON_REQUEST) -> None:
    old.state, old.superseded_by, old.updated = SUPERSEDED, new.uid, time.time()
    old.retired_by = cause


def has_source(note: Note, source: Evidence) -> bool:
    """Whether the note rests on these words of this event."""
    for old in note.evidence:
        # A forked session repeats an event under another number, at the same time.
        if source.events and (set(source.events) & set(old.events) or source.time == old.time):
            quote, known = exact_key(source.quote), exact_key(old.quote)
            if quote in known or known in quote:
                return True
    return False


def was_said_again(evidence: list[Evidence]) -> bool:
    """In another session, and not merely in a fork's copy of the first."""
    pieces = [piece for piece in evidence if piece.basis in ("user", "command")]
    return len({p.session_id for p in pieces}) > 1 and len({p.time for p in pieces}) > 1


def _is_worded_by_a_model(note: Note) -> bool:
    return note.evidence[0].saved or note.metadata.get("worded_by") == "llm"


def _is_repeat(new: Note, old: Note) -> bool:
    if old.basis == TEAM and (new.basis == "user" or new.is_deliberate):
        return False  # The user's word must outlast whatever becomes of the team's file.
    if not same_audience(new, old) or (new.kind == "handoff" and new.subject != old.subject):
        return False
    is_said = all(note.kind in _STANCES or note.basis == "user" for note in (new, old))
    if is_said and not new.is_deliberate:
        is_loose = old.state != ACTIVE
        return (wording.says_again if is_loose else wording.repeats)(new.text, old.text)
    same_kind = new.kind == old.kind or (is_said and old.state == SUGGESTED)
    return same_kind and exact_key(new.text) == exact_key(old.text)


def _is_stance(note: Note) -> bool:
    is_stated_fact = note.kind == "fact" and (note.is_deliberate or note.basis == "user")
    return note.kind in _STANCES or is_stated_fact


def _are_comparable(new: Note, old: Note) -> bool:
    if not (_is_stance(new) and _is_stance(old) and same_audience(new, old)):
        return False
    # One message contradicts itself only when it says so.
    in_one_message = set(new.evidence[0].events) & set(old.evidence[0].events)
    return not in_one_message or "actually" in new.text.lower()


def _in_time_order(first: Note, second: Note) -> tuple[str, str]:
    """The later text, then the earlier. History can arrive out of order, as in an import."""
    earlier, later = sorted((second, first), key=lambda note: note.confirmed)
    return later.text, earlier.text


def _reverse(new: Note, old: Note) -> bool:
    """Whether the later of the two says that the earlier no longer holds."""
    if old.pinned or not _are_comparable(new, old):
        return False  # Words alone do not retire a pinned note.
    later, earlier = _in_time_order(new, old)
    # A fact that says "not" is seldom against anything.
    if new.kind == "fact" and not wording.announces_change(later):
        return False
    return wording.reverses(later, earlier)


def _may_conflict(new: Note, old: Note) -> bool:
    if not _are_comparable(new, old) or new.kind == old.kind == "fact":
        return False
    texts = _in_time_order(new, old)
    return wording.may_conflict(*texts) or wording.reverses(*texts)


class Ledger:
    """Use it inside a transaction, so that the notes it compares stay as they are."""

    def __init__(self, book: Notebook, dry_run: bool = False) -> None:
        self.book = book
        self.dry_run = dry_run
        # Those that the note in hand is compared with.
        self.notes: list[Note] = []
        # By uid, what a dry run would have saved.
        self._unsaved: dict[str, Note] = {}

    def _fetch_related(self, new: Note, named: list[Note]) -> None:
        """A note that is repeated or reversed has words in common, or names a rival."""
        text = f"{new.text[:2000]} {new.evidence[0].quote[:600]}"
        phrases = [*words.phrases(text), *wording.rivals_in(text)]
        found = [
            note
            for db in self.book.databases()
            for note in stored.most_alike(db, phrases, _MAX_RELATED)
        ]
        found += self.book.with_uids([note.uid for note in named])
        if unsaved := self._unsaved:
            topic = wording.topic_words(" ".join(phrases))
            found = [unsaved.get(note.uid, note) for note in found] + heapq.nlargest(
                _MAX_RELATED, unsaved.values(), lambda n: len(topic & wording.topic_words(n.text))
            )
        self.notes = list({note.uid: note for note in found}.values())

    def record(
        self, new: Note, confirms: Note | None = None, replaces: Note | None = None
    ) -> Outcome:
        """`confirms` and `replaces` name a relation that the words alone may not show."""
        self._fetch_related(new, [note for note in (confirms, replaces) if note])
        standing = [note for note in self.notes if note.status in (ACTIVE, SUGGESTED)]
        named = [note for note in standing if replaces and note.uid == replaces.uid]
        for note in self.notes:
            is_second_save = new.is_deliberate and note.is_deliberate
            if has_source(note, new.evidence[0]) and not is_second_save and note not in named:
                return self._read_again(note, new, named)
        for note in standing:
            is_confirmed = confirms and note.uid == confirms.uid and note.basis != TEAM
            if is_confirmed and note.state == SUGGESTED:
                return self._read_again(note, new, named)
            if note not in named and (is_confirmed or _is_repeat(new, note)):
                return self._confirm(note, new, named)
        for note in self.notes:
            is_asked_for = new.is_deliberate and new.basis != "assistant"
            # A model's verdict on one sentence does not bind what the person says later.
            is_refused = note.state == DISMISSED and note.retired_by != BY_LLM
            if is_refused and not (is_asked_for or named) and _is_repeat(new, note):
                return Outcome(KNOWN, note)
        return self._settle(ADDED, new, named)

    def accept(self, note: Note, action: str = CONFIRMED) -> Outcome:
        """Make a suggestion active, and weigh it against the others."""
        self._fetch_related(note, [])
        note.state = ACTIVE
        return self._settle(action, note, [])

    def drop(self, refused: list[Note]) -> list[Outcome]:
        """Dismiss those of the notes that are still suggestions, on an LLM's word."""
        current = self.book.with_uids([note.uid for note in refused])
        dropped = [note for note in current if note.state == SUGGESTED]
        for note in dropped:
            note.state, note.dismissed_from, note.retired_by = DISMISSED, SUGGESTED, BY_LLM
            note.updated = time.time()
            self._save(note)
        return [Outcome(DISMISSED, note) for note in dropped]

    def _read_again(self, note: Note, new: Note, named: list[Note]) -> Outcome:
        """Both rest on the same words. A model that has read them words the note better."""
        is_accepted = note.state == SUGGESTED and new.state == ACTIVE
        is_better = new.is_deliberate or (
            _is_worded_by_a_model(new) and not _is_worded_by_a_model(note) and not note.command
        )
        is_reworded = note.state == ACTIVE and is_better and not note.is_vouched_for
        if not (is_accepted or is_reworded):
            return Outcome(KNOWN, note, self._retire(named, note, ON_REQUEST, new.is_deliberate))
        if _is_worded_by_a_model(new):
            if new.text != note.text:
                note.earlier.append({"text": note.full_text, "until": time.time()})
            kept = {"uid": note.uid, "number": note.number, "earlier": note.earlier}
            new.evidence += note.evidence[1:]
            vars(note).update(vars(new) | kept)
        note.state = ACTIVE
        return self._settle(CONFIRMED, note, named)

    def _confirm(self, note: Note, new: Note, named: list[Note]) -> Outcome:
        absorb(note, new)
        if new.basis == "user" and note.basis == "assistant" and not note.shared:
            # The user has now said it too.
            note.evidence.sort(key=lambda piece: piece is not new.evidence[0])
        if note.state == SUGGESTED and (new.state == ACTIVE or was_said_again(note.evidence)):
            note.state = ACTIVE
            return self._settle(CONFIRMED, note, named)
        self._save(note)
        return Outcome(CONFIRMED, note, self._retire(named, note, ON_REQUEST, new.is_deliberate))

    def _settle(self, action: str, new: Note, named: list[Note]) -> Outcome:
        """Save a note, and retire whichever side of each reversal gives way."""
        others = [n for n in self.notes if n.uid != new.uid and n.status in (ACTIVE, SUGGESTED)]
        rivals = [note for note in others if note not in named and _reverse(new, note)]
        firm = [note for note in rivals if note.state == ACTIVE]
        later = [n for n in firm if n.confirmed > new.confirmed and may_overrule(n, new)]
        stronger = [note for note in firm + named if not may_overrule(new, note)]
        if firm and new.basis == "user" and wording.announces_change(new.text):
            new.state = ACTIVE  # To replace a rule in so many words is to give one.
        outcome = Outcome(action, new)
        if not new.is_vouched_for and (later or (stronger and new.state == ACTIVE)):
            supersede(new, (later or stronger)[0], BY_WORDS)
        elif new.state == ACTIVE:
            earlier = [note for note in rivals if note.confirmed <= new.confirmed]
            outcome.superseded = self._retire(named, new, ON_REQUEST, new.is_deliberate)
            outcome.superseded += self._retire(earlier, new, BY_WORDS)
            outcome.conflicts = [n for n in others if n.state == ACTIVE and _may_conflict(new, n)]
            new.conflicts = [note.uid for note in outcome.conflicts]
        self._save(new)
        return outcome

    def _retire(
        self, notes: list[Note], successor: Note, cause: str, in_any_case: bool = False
    ) -> list[Note]:
        if successor.status != ACTIVE:
            return []
        retired = [note for note in notes if in_any_case or may_overrule(successor, note)]
        for note in retired:
            supersede(note, successor, cause)
            self._save(note)
        return retired

    def _save(self, note: Note) -> None:
        if self.dry_run:
            self._unsaved[note.uid] = note
        else:
            self.book.save(note)
