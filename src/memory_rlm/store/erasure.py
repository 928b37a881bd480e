"""Remove events and notes from one database, down to the bytes."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from sqlite3 import Connection

from memory_rlm.core import folders
from memory_rlm.core.event import CHECKPOINT, EXPLANATION, FORGOTTEN, REQUEST, TITLE, Event
from memory_rlm.core.note import Evidence, Note
from memory_rlm.core.text import passage_pattern
from memory_rlm.core.whole_words import WholeWords
from memory_rlm.store import (
    database,
    documents,
    edges,
    forks,
    fulltext,
    history,
    notes,
    pieces,
    tombstones,
    vault,
)
from memory_rlm.store.database import Transaction
from memory_rlm.store.edges import StoredEdge


@dataclass
class Target:
    """What to forget, in terms that also hold in a backup, where the ids may differ."""

    events: list[Event] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    pattern: re.Pattern[str] | WholeWords | None = None
    documents: set[str] = field(default_factory=set)
    # The names of the attached documents that it reaches, which no database holds.
    attached: list[str] = field(default_factory=list)

    def matches(self, *values: object) -> bool:
        pattern = self.pattern
        return bool(pattern and any(pattern.search(text) for text in _strings(values)))

    def is_in(self, event: Event) -> bool:
        in_text = bool(self.pattern and self.pattern.search(event.text))
        others = [*event.files, *event.detail.values()]
        return in_text or bool(others and self.matches(others))

    @property
    def widened(self) -> "Target":
        """The same, but also found inside longer words."""
        if isinstance(self.pattern, WholeWords):
            return replace(self, pattern=self.pattern.anywhere)
        return self


@dataclass
class Candidates:
    """The events up to `through` that match, if only inside a longer word."""

    numbers: list[int] = field(default_factory=list)
    through: int = 0


@dataclass
class Erasure:
    events: list[Event] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # What stays, with a passage or a piece of evidence taken out.
    trimmed_events: list[tuple[Event, str]] = field(default_factory=list)
    trimmed_notes: list[Note] = field(default_factory=list)
    copies: list[documents.Copy] = field(default_factory=list)
    edges: list[StoredEdge] = field(default_factory=list)
    # The names that are taken off what was done on those branches.
    branches: list[str] = field(default_factory=list)
    # The texts that are taken out of `trimmed_notes` and `commits`.
    wordings: list[str] = field(default_factory=list)
    # The commits whose author and subject are no longer taken from git.
    commits: list[str] = field(default_factory=list)
    # The numbers of a fork's copies, whose originals stay.
    mere_copies: set[int] = field(default_factory=set)

    @property
    def touched_events(self) -> list[Event]:
        return self.events + [event for event, _ in self.trimmed_events]

    @property
    def is_empty(self) -> bool:
        return not any(vars(self).values())

    def digests(self) -> list[str]:
        events = [event for event in self.touched_events if event.number not in self.mere_copies]
        found = [digest for event in events for digest in tombstones.of_event(event)]
        found += map(tombstones.of_branch, self.branches)
        found += map(tombstones.of_wording, self.wordings)
        found += [edge.digest for edge in self.edges]
        found += [copy.tombstone for copy in self.copies]
        return found + [digest for note in self.notes for digest in tombstones.of_note(note)]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def look_ahead(db: Connection, target: Target) -> Candidates:
    """Reading a long history for a pattern is slow, so it is done before the lock is taken."""
    if not target.pattern:
        return Candidates()
    numbers, through, widened = [], 0, target.widened
    for event in history.every(db):
        through = event.number
        if widened.is_in(event):
            numbers.append(event.number)
    return Candidates(numbers, through)


def _same_as(db: Connection, event: Event) -> list[Event]:
    clauses = (
        "WHERE e.type = ?1 AND e.time BETWEEN ?5 - 86400 AND ?5 + 86400 AND e.text = ?2"
        " AND (e.source_id = ?3 OR (s.id = ?4 AND abs(e.time - ?5) < ?6))"
    )
    # Catching up moves a hook's event to the transcript's time, a moment earlier.
    same = history.select(
        db, clauses, [event.type, event.text, event.source_id, event.session_id, event.time, 30]
    )
    return [
        e for e in same if not (e.source_id and event.source_id) or e.source_id == event.source_id
    ]


def _doomed_events(db: Connection, target: Target, seen: Candidates) -> list[Event]:
    """Those that are named or that match, as opposed to those of whole sessions."""
    if target.pattern:
        suspects = chain(history.by_numbers(db, seen.numbers), history.every(db, seen.through))
        return sorted(filter(target.is_in, suspects), key=lambda event: event.number)
    return [same for event in target.events for same in _same_as(db, event)]


def _with_copies(db: Connection, target: Target, events: list[Event]) -> Erasure:
    """A record goes from every session that has it, but a fork does not take its original."""
    named = {event.number for event in events}
    for session_id in sorted(target.sessions):
        events = events + history.of_session(db, session_id) + forks.maybe_own(db, session_id)
    found, mere_copies = {event.number: event for event in events}, set()
    for event in list(found.values()):
        for other in forks.copies_of(db, event):
            if event.number not in named and forks.is_copy(event, other):
                mere_copies.add(event.number)
            else:
                found.setdefault(other.number, other)
    return Erasure(list(found.values()), mere_copies=mere_copies)


def _is_lost(piece: Evidence, target: Target, numbers: set[int]) -> bool:
    from_session = piece.session_id in target.sessions
    return from_session or not numbers.isdisjoint(piece.events) or target.matches(piece.quote)


def _is_doomed(note: Note, target: Target, numbers: set[int]) -> bool:
    first = note.evidence[0]
    return (
        any(
            note.uid == other.uid or (note.text, note.created) == (other.text, other.created)
            for other in target.notes
        )
        or all(_is_lost(piece, target, numbers) for piece in note.evidence)
        # Its file holds the words of its first evidence.
        or bool(note.shared and first.quote and _is_lost(first, target, numbers))
        or target.matches(
            note.text, note.subject, note.reason, note.tags, note.folder, note.metadata
        )
        or target.matches(note.all_files, note.symbols, first.quote, first.author)
        or target.matches([anchor["symbol"] for anchor in note.anchors or ()])
        or bool(note.shared and target.matches(note.shared["path"]))
    )


def _trim(note: Note, target: Target, numbers: set[int]) -> bool:
    before = len(note.evidence) + len(note.earlier)
    first = note.evidence[0]
    note.evidence = [piece for piece in note.evidence if not _is_lost(piece, target, numbers)]
    if (
        note.evidence[0] is not first
        and note.basis in ("user", "assistant")
        and note.evidence[0].quote
    ):
        # The note lives on in the words of its next evidence.
        note.text, note.subject, note.reason = note.evidence[0].quote, "", ""
    note.earlier = [version for version in note.earlier if not target.matches([*version.values()])]
    if target.matches(note.branch):
        note.branch = None
        return True
    return len(note.evidence) + len(note.earlier) < before


def _sources_without_quotes(db: Connection, forgotten: list[Note]) -> list[tuple[Event, str]]:
    """A note that quotes a prompt or reply takes the passage, and its echoes in that session."""
    trimmed: dict[int, tuple[Event, str]] = {}
    for piece in (piece for note in forgotten for piece in note.evidence):
        if piece.basis in ("user", "assistant") and piece.quote:
            passage = passage_pattern(piece.quote)
            kinds = [REQUEST, EXPLANATION]
            said = history.of_session(db, piece.session_id or "", kinds, inherited=True)
            said = [event for event in said if passage.search(event.text)]
            for event in said + [copy for each in said for copy in forks.copies_of(db, each)]:
                text = trimmed.get(event.number, (event, event.text))[1]
                trimmed[event.number] = event, passage.sub(FORGOTTEN, text)
    return list(trimmed.values())


def plan(db: Connection, target: Target, seen: Candidates | None = None) -> Erasure:
    erasure = _with_copies(db, target, _doomed_events(db, target, seen or Candidates()))
    numbers = {event.number for event in erasure.events}
    branches = _branches(db) if target.pattern else set()
    for note in notes.select(db):
        branches.add(note.branch or "")
        wordings = [each["text"] for each in note.earlier] + [e.quote for e in note.evidence]
        if _is_doomed(note, target, numbers):
            erasure.notes.append(note)
        elif _trim(note, target, numbers):
            erasure.trimmed_notes.append(note)
            erasure.wordings += filter(target.matches, wordings)
    erasure.branches = sorted(filter(target.matches, branches))
    if target.documents or target.pattern:
        erasure.copies = [
            copy
            for copy in documents.every(db)
            if copy.id in target.documents or target.matches(copy.path, copy.text)
        ]
    if target.notes:
        sources = _sources_without_quotes(db, target.notes)
        erasure.trimmed_events = [each for each in sources if each[0].number not in numbers]
    quoted = numbers | {event.number for event, _ in erasure.trimmed_events}
    erasure.events += [
        checkpoint
        for checkpoint in history.latest_of_type(db, CHECKPOINT, -1)
        if checkpoint.number not in numbers
        and (
            not quoted.isdisjoint(checkpoint.detail.get("quotes", ()))
            or _lists_files_of(db, checkpoint, erasure)
        )
    ]
    erasure.events += _titles_of(db, erasure)
    erasure.edges = _doomed_edges(db, target, erasure)
    if target.pattern:
        rows = db.execute("SELECT id, author, subject FROM commits WHERE subject IS NOT NULL")
        for commit, *said in rows.fetchall():
            if matching := list(filter(target.matches, said)):
                erasure.commits.append(commit)
                erasure.wordings += matching
    return erasure


def _titles_of(db: Connection, erasure: Erasure) -> list[Event]:
    """A session's title may repeat any of its prompts in other words."""
    sessions = {event.session_id for event in erasure.touched_events if event.type == REQUEST}
    titles = (title for each in sessions for title in history.of_session(db, each, [TITLE]))
    erased = {event.number for event in erasure.events}
    return [title for title in titles if title.number not in erased]


def _branches(db: Connection) -> set[str]:
    """Every name that an event, a reading position or a record of where HEAD stood holds."""
    query = (
        "SELECT branch FROM events"
        " UNION SELECT json_extract(state, '$.carried.branch') FROM cursors"
        " UNION SELECT substr(key, 7) FROM meta WHERE key LIKE 'lives %'"
        " UNION SELECT json_extract(value, '$[0]') FROM meta WHERE key LIKE 'head %'"
    )
    return {name for (name,) in db.execute(query) if name}


def _remove_branch(db: Connection, name: str) -> None:
    query = "SELECT id FROM sessions WHERE number IN (SELECT session FROM events WHERE branch = ?)"
    pieces.drop_sessions(db, [session_id for (session_id,) in db.execute(query, [name]).fetchall()])
    db.execute("UPDATE events SET branch = NULL WHERE branch = ?", [name])
    db.execute("DELETE FROM meta WHERE key = 'lives ' || ?", [name])
    db.execute(
        "UPDATE meta SET value = json_set(value, '$[0]', NULL)"
        " WHERE iif(key LIKE 'head %', json_extract(value, '$[0]'), NULL) = ?",
        [name],
    )
    db.execute(
        "UPDATE cursors SET state = json_set(state, '$.carried.branch', NULL)"
        " WHERE json_extract(state, '$.carried.branch') = ?",
        [name],
    )


def _doomed_edges(db: Connection, target: Target, erasure: Erasure) -> list[StoredEdge]:
    """An entity goes with its last observation."""
    if not (stored := edges.every(db)):
        return []
    doomed, before = erasure.notes + target.notes, notes.select(db)
    after = {note.uid: note for note in before + erasure.trimmed_notes}
    for note in doomed:
        after.pop(note.uid, None)
    gone = {edges.entity_key(note.subject) for note in doomed + before}
    gone -= {edges.entity_key(note.subject) for note in after.values()}
    gone |= {*map(edges.note_key, doomed), *map(edges.session_key, target.sessions)}
    names = target.attached + [copy.name for copy in erasure.copies]
    gone |= set(map(edges.document_key, names))
    return [edge for edge in stored if edge.ends & gone or target.matches(edge.words)]


def _lists_files_of(db: Connection, checkpoint: Event, erasure: Erasure) -> bool:
    files = set(checkpoint.files)
    return any(
        checkpoint.session_id in (event.session_id, *forks.heirs(db, event))
        for event in erasure.events
        if not files.isdisjoint(event.files)
    )


def delete_events(db: Connection, events: list[Event]) -> None:
    with Transaction(db):
        fulltext.remove(db, events)
        numbers = json.dumps([event.number for event in events])
        db.execute("DELETE FROM events WHERE number IN (SELECT value FROM json_each(?))", [numbers])
        db.execute(
            "DELETE FROM inherited WHERE event IN (SELECT value FROM json_each(?))", [numbers]
        )


def carry_out(db: Connection, target: Target, erasure: Erasure) -> None:
    with Transaction(db):
        touched = {event.session_id for event in erasure.touched_events}
        touched.update(*(forks.heirs(db, event) for event in erasure.touched_events))
        delete_events(db, erasure.events)
        for event, text in erasure.trimmed_events:
            fulltext.remove(db, [event])
            event.text = text
            db.execute("UPDATE events SET text = ? WHERE number = ?", (text, event.number))
            fulltext.put_back(db, event)
        for note in erasure.notes:
            notes.delete(db, note)
        documents.delete(db, [copy.id for copy in erasure.copies])
        if vault.is_in_use(db):
            vault.erase_checkouts(db)
        for note in erasure.trimmed_notes:
            notes.save(db, note)
        edges.delete(db, erasure.edges)
        query = "UPDATE commits SET author = NULL, subject = NULL, reverts = NULL WHERE id = ?"
        db.executemany(query, [[commit] for commit in erasure.commits])
        for name in erasure.branches:
            _remove_branch(db, name)
        for session_id, summary in db.execute("SELECT id, summary FROM sessions").fetchall():
            if session_id in touched or target.matches(summary):
                query = "UPDATE sessions SET summary = NULL, summary_by = NULL WHERE id = ?"
                db.execute(query, [session_id])
        whole = [[session_id] for session_id in target.sessions]
        db.executemany("DELETE FROM receipts WHERE session = ?", whole)
        db.executemany(
            "DELETE FROM inherited WHERE session = (SELECT number FROM sessions WHERE id = ?)",
            whole,
        )
        db.executemany("DELETE FROM sessions WHERE id = ?", whole)


def _merge_indexes(db: Connection, of_events: bool) -> None:
    """A deleted word stays in a full-text index until its segments are merged."""
    db.execute("INSERT INTO note_index (note_index) VALUES ('rebuild')")
    if of_events:
        db.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")
        db.execute("INSERT INTO piece_index (piece_index) VALUES ('rebuild')")


def wipe_free_space(db: Connection, of_events: bool = True) -> bool:
    """Return whether the WAL could be emptied, which a reader in another process can prevent."""
    _merge_indexes(db, of_events)
    db.execute("VACUUM")
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def wipe_backup(path: str, of_events: bool) -> None:
    """Nobody else has it open, so it can be replaced, which takes a third of the writing."""
    partial = f"{path}.{os.getpid()}.partial"
    try:
        os.close(folders.open_private(partial, os.O_CREAT | os.O_WRONLY))
        with closing(database.open_file(path)) as db:
            _merge_indexes(db, of_events)
            db.execute("VACUUM INTO ?", [partial])
        with open(partial, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        folders.remove(partial)
