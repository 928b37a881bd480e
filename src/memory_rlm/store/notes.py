"""Notes, in the project's database and, for those that reach everywhere, in the user's."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import time
from sqlite3 import Connection

from memory_rlm.core import folders
from memory_rlm.core.errors import MemoryRlmError, StoreError
from memory_rlm.core.note import ACTIVE, KNOWLEDGE_KINDS, SUPERSEDED, WITHDRAWN, Note
from memory_rlm.store import database, events, project_db, words
from memory_rlm.store.database import Transaction
from memory_rlm.store.schema import NOTE_IS_SORTED, NOTE_SORT, NOTE_TIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

# Up to this many notes, all are looked at.
FEW = 1000
_FOREMOST_OF_A_SORT = 150
_MAX_WITH_PHRASE, _MAX_COMMON_PHRASES = 100, 6


def select(db: Connection, clauses: str = "", *parameters: object) -> list[Note]:
    rows = db.execute(f"SELECT number, fields FROM notes {clauses} ORDER BY number", parameters)
    return [Note.from_dict(json.loads(fields) | {"number": number}) for number, fields in rows]


def by_numbers(db: Connection, numbers: Iterable[int]) -> list[Note]:
    return select(db, "WHERE number IN (SELECT value FROM json_each(?))", json.dumps(list(numbers)))


def in_state(db: Connection, state: str) -> list[Note]:
    return select(db, "WHERE state = ?", state)


def not_withdrawn(db: Connection) -> list[Note]:
    return select(db, "WHERE state != ?", WITHDRAWN)


def tally(db: Connection) -> tuple[int, float]:
    """How many are active, and when any last changed. The first format had no notes."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'notes'").fetchone():
        return 0, 0
    query = (
        "SELECT total(state = ?1 AND coalesce(json_extract(fields, '$.expires') > ?2, 1)),"
        " max(json_extract(fields, '$.updated')) FROM notes"
    )
    active, updated = db.execute(query, (ACTIVE, time.time())).fetchone()
    return int(active), updated or 0


def untied(db: Connection) -> list[Note]:
    return select(db, "WHERE state = ? AND json_extract(fields, '$.anchors') IS NULL", ACTIVE)


def observed(db: Connection) -> list[Note]:
    """The active notes that a command's outcome gave."""
    clauses = "WHERE state = ? AND json_extract(fields, '$.evidence[0].basis') = 'command'"
    return select(db, clauses, ACTIVE)


def by_uid(db: Connection, uid: str) -> Note | None:
    return next(iter(select(db, "WHERE uid = ?", uid)), None)


def with_uids(db: Connection, uids: list[str]) -> list[Note]:
    return select(db, "WHERE uid IN (SELECT value FROM json_each(?))", json.dumps(uids))


def count(db: Connection, state: str | None = None) -> int:
    query = "SELECT count(*) FROM notes WHERE state = coalesce(?, state)"
    return int(db.execute(query, [state]).fetchone()[0])


def foremost(db: Connection) -> list[Note]:
    """Of very many notes, the pinned and the latest of each sort, which are all that could lead."""
    if count(db) <= FEW:
        return not_withdrawn(db)
    next_sort = f"SELECT min({NOTE_SORT}) FROM notes WHERE {NOTE_IS_SORTED} AND {NOTE_SORT} > ?"
    latest = (
        f"SELECT number FROM notes WHERE {NOTE_IS_SORTED} AND {NOTE_SORT} = ?"
        f" ORDER BY {NOTE_TIME} DESC LIMIT {_FOREMOST_OF_A_SORT}"
    )
    sort, chosen = "", []
    while sort := db.execute(next_sort, [sort]).fetchone()[0]:
        chosen += [number for (number,) in db.execute(latest, [sort])]
    return by_numbers(db, chosen)


def save(db: Connection, note: Note) -> None:
    """A note without a number gets one."""
    fields = note.as_dict()
    del fields["number"]
    searchable = [note.subject, note.full_text, *note.tags, *note.files, *note.symbols]
    with Transaction(db):
        cursor = db.execute(
            "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?)",
            (note.number or None, note.uid, note.state, json.dumps(fields, ensure_ascii=False)),
        )
        note.number = cursor.lastrowid or note.number
        searchable = [] if note.state == WITHDRAWN else searchable
        db.execute(
            "INSERT OR REPLACE INTO note_index (rowid, words) VALUES (?, ?)",
            (note.number, words.indexed(" ".join(searchable))),
        )
        db.execute("DELETE FROM note_files WHERE note = ?", [note.number])
        files = [(note.number, path) for path in note.all_files]
        db.executemany("INSERT INTO note_files VALUES (?, ?)", files)


def delete(db: Connection, note: Note) -> None:
    with Transaction(db):
        db.execute("DELETE FROM notes WHERE number = ?", [note.number])
        db.execute("DELETE FROM note_index WHERE rowid = ?", [note.number])
        db.execute("DELETE FROM note_files WHERE note = ?", [note.number])


def reindex(db: Connection) -> None:
    with Transaction(db):
        db.execute("DELETE FROM note_index")
        db.execute("DELETE FROM note_files")
        for note in select(db):
            save(db, note)


def _with_phrases(
    db: Connection, phrases: list[str], limit: int, min_found: int, kinds: tuple[str, ...]
) -> list[tuple[Note, list[str]]]:
    hits: dict[int, list[str]] = {}
    for phrase in phrases:
        query = "SELECT rowid FROM note_index WHERE note_index MATCH ?"
        for (number,) in db.execute(query, [words.match_expression(words.forms(phrase))]):
            hits.setdefault(number, []).append(phrase)
    hits = {number: had for number, had in hits.items() if len(had) >= min_found}
    if kinds:
        query = (
            "SELECT number FROM notes WHERE number IN (SELECT value FROM json_each(?))"
            " AND json_extract(fields, '$.kind') IN (SELECT value FROM json_each(?))"
        )
        rows = db.execute(query, (json.dumps(list(hits)), json.dumps(kinds)))
        hits = {number: hits[number] for (number,) in rows}
    best = sorted(hits, key=lambda number: (-len(hits[number]), -number))[:limit]
    found = by_numbers(db, best)
    return [(note, hits[note.number]) for note in found]


def most_alike(db: Connection, phrases: list[str], limit: int) -> list[Note]:
    """All notes if they are few, or else those that have most of the phrases. Rare ones count most.

    Of a common phrase only the latest notes are looked at, so the time does not grow with them.
    """
    if not db.execute("SELECT 1 FROM notes LIMIT 1 OFFSET ?", [limit]).fetchone():
        return select(db)
    query = "SELECT rowid FROM note_index WHERE note_index MATCH ? ORDER BY rowid DESC LIMIT ?"
    singly = [f"({words.match_expression(words.forms(p, english=True))})" for p in phrases]
    scores: dict[int, float] = {}
    common = []
    for expression in dict.fromkeys(singly):
        rows = db.execute(query, (expression, _MAX_WITH_PHRASE)).fetchall()
        for (number,) in rows:
            scores[number] = scores.get(number, 0) + len(rows) ** -0.5
        if len(rows) == _MAX_WITH_PHRASE:
            common.append(expression)
    # An old note may have only common phrases, but few have all of them or all but one.
    common = common[:_MAX_COMMON_PHRASES]
    for left_out in (None, *common) if len(common) > 1 else ():
        together = " AND ".join(each for each in common if each != left_out)
        for (number,) in db.execute(query, (together, limit // 5)):
            scores[number] = scores.get(number, 0) + 1 / len(common)
    best = sorted(scores, key=lambda number: (-scores[number], -number))[:limit]
    return by_numbers(db, best)


class Notebook:
    """A project's notes together with the user's. Use it in a `with` block."""

    def __init__(self, db: Connection, timeout: float = database.PATIENT_SECONDS) -> None:
        self.db = db
        self.problem = ""
        self.is_isolated = isinstance(db, database.IsolatedConnection)
        self._timeout = timeout
        self._user_db: Connection | None = None

    def __enter__(self) -> Notebook:
        return self

    def __exit__(self, *_: object) -> None:
        if self._user_db:
            self._user_db.close()

    def user_db(self) -> Connection:
        if self.is_isolated:
            raise MemoryRlmError("a scope is isolated, so its notes cannot have the reach user")
        if not self._user_db:
            folders.make_private_folder(folders.data_folder())
            path = folders.user_notes_file()
            try:
                self._user_db = project_db.open_with_backup(None, path, self._timeout)
            except sqlite3.Error as error:
                raise database.describe(error, path) from error
        return self._user_db

    def databases(self) -> list[Connection]:
        """The project's notes stay usable when the user's cannot be read."""
        try:
            exists = not self.is_isolated and os.path.exists(folders.user_notes_file())
            return [self.db, self.user_db()] if exists else [self.db]
        except StoreError as error:
            self.problem = str(error)
            return [self.db]

    def home_of(self, note: Note) -> Connection:
        return self.user_db() if note.reach == "user" else self.db

    def all(self) -> list[Note]:
        return [note for db in self.databases() for note in select(db)]

    def foremost(self) -> list[Note]:
        return [note for db in self.databases() for note in foremost(db)]

    def active(self) -> list[Note]:
        found = (note for db in self.databases() for note in in_state(db, ACTIVE))
        return [note for note in found if note.status == ACTIVE]

    def with_phrases(
        self, phrases: list[str], limit: int = FEW, min_found: int = 1, kinds: tuple[str, ...] = ()
    ) -> list[tuple[Note, list[str]]]:
        """The best notes that have at least `min_found` of the phrases, with those they have."""
        return [
            each
            for db in self.databases()
            for each in _with_phrases(db, phrases, limit, min_found, kinds)
        ]

    def matching(self, phrases: list[str]) -> list[tuple[Note, float]]:
        """The notes that have any of the phrases, each with the share of them that it has."""
        return [(note, len(found) / len(phrases)) for note, found in self.with_phrases(phrases)]

    def _shown(self, notes: list[Note]) -> list[Note]:
        return notes

    def _where(self, clauses: str, *parameters: object) -> list[Note]:
        found = [note for db in self.databases() for note in select(db, clauses, *parameters)]
        return self._shown(found)

    def naming(self, path: str) -> list[Note]:
        """All that may be tied to the file or to a folder that it is in."""
        return self._shown(select(self.db, *events.notes_naming(path)))

    def mentioning(self, texts: list[str]) -> list[Note]:
        """All that may have one of the texts in any field."""
        written = [json.dumps(text, ensure_ascii=False)[1:-1] for text in texts]
        clauses = "WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(fields, value))"
        return self._where(clauses, json.dumps(written))

    def of_kinds(self, kinds: Sequence[str]) -> list[Note]:
        clauses = "WHERE json_extract(fields, '$.kind') IN (SELECT value FROM json_each(?))"
        return self._where(clauses, json.dumps(list(kinds)))

    def latest_knowledge(self, limit: int) -> list[Note]:
        """The last to change in each database, of those that may hold here."""
        clauses = (
            "WHERE number IN (SELECT number FROM notes WHERE state IN (?, ?) AND"
            " json_extract(fields, '$.kind') IN (SELECT value FROM json_each(?))"
            " ORDER BY json_extract(fields, '$.updated') DESC LIMIT ?)"
        )
        return self._where(clauses, ACTIVE, SUPERSEDED, json.dumps(KNOWLEDGE_KINDS), limit)

    def count_active(self) -> int:
        return sum(tally(db)[0] for db in self.databases())

    def with_uids(self, uids: list[str]) -> list[Note]:
        return [note for db in self.databases() for note in with_uids(db, uids)]

    def successor(self, note: Note) -> Note | None:
        found = (by_uid(db, note.superseded_by or "") for db in self.databases())
        return next(filter(None, found), None)

    def get(self, note_id: str) -> Note:
        if parts := re.fullmatch(r"\[?([nu]?)([0-9]{1,18})\]?", note_id.strip().lower()):
            home = self.databases()[1:] if parts[1] == "u" else [self.db]
            for db in home:
                for note in select(db, "WHERE number = ?", int(parts[2])):
                    return note
        raise MemoryRlmError(f"there is no note {note_id[:40]!r}; notes have ids such as n12 or u3")

    def save(self, note: Note) -> None:
        save(self.home_of(note), note)


def is_note_id(item_id: str) -> bool:
    return item_id.strip().lstrip("[")[:1].lower() in ("n", "u")
