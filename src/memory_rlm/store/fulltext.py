"""The derived indexes of events: by word, by file and by edited line.

Capture only appends events. The indexes follow at the end of each turn and before each search.
"""

import json
from collections.abc import Sequence
from sqlite3 import SQLITE_CORRUPT, Connection, DatabaseError

from memory_rlm.core.event import TYPES, Event
from memory_rlm.store import edited_lines, history, passages, pieces, words
from memory_rlm.store.database import Transaction, get_meta, set_meta
from memory_rlm.store.events import fingerprint

_BATCH = 300
_BATCH_OF_MANY = 100
_MAX_CHECKED_UNDER_LOCK = 10_000
# An event's rows in the index of words, and in that of edited lines.
_Entries = tuple[list[tuple[int, str]], list[tuple[int, int]]]


def _rows_of(event: Event) -> list[tuple[int, str]]:
    """The key and the words of each passage, and of the event itself unless it is all prose."""
    texts = passages.texts(event)
    if not passages.is_all_prose(event):
        texts[event.number] = event.text
    return [(key, words.indexed(text)) for key, text in texts.items()]


def _indexed_through(db: Connection) -> int:
    current = get_meta(db, "index_version") == words.VERSION
    return int(get_meta(db, "indexed_through", 0)) if current else 0


def lag(db: Connection) -> int:
    query = "SELECT count(*) FROM events WHERE number > ?"
    return int(db.execute(query, [_indexed_through(db)]).fetchone()[0])


def _read_whole_index(db: Connection) -> None:
    """Finds the damage that a search could meet. FTS5's own check would lock the hooks out."""
    db.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.every_word"
        " USING fts5vocab(main, search_index, row)"
    )
    db.execute("SELECT total(cnt) FROM temp.every_word").fetchall()


def is_sound(db: Connection) -> bool:
    try:
        if size(db) > _MAX_CHECKED_UNDER_LOCK:
            _read_whole_index(db)
        else:
            db.execute("INSERT INTO search_index (search_index) VALUES ('integrity-check')")
        for index in ("note_index", "piece_index"):
            db.execute(f"INSERT INTO {index} ({index}) VALUES ('integrity-check')")
    except DatabaseError as error:
        if error.sqlite_errorcode & 0xFF != SQLITE_CORRUPT:
            raise
        return False
    return True


def clear(db: Connection) -> None:
    with Transaction(db):
        db.execute("INSERT INTO search_index (search_index) VALUES ('delete-all')")
        db.execute("DELETE FROM event_files")
        db.execute("DELETE FROM edited_lines")
        if get_meta(db, "index_version"):
            pieces.clear(db)
        set_meta(db, "indexed_through", 0)
        set_meta(db, "index_version", words.VERSION)


def _entries_of(event: Event) -> _Entries:
    return _rows_of(event), [(line, event.number) for line in edited_lines.of_event(event)]


def _add(db: Connection, events: list[Event], entries: list[_Entries]) -> None:
    rows = [row for of_words, _ in entries for row in of_words]
    # FTS5 writes a segment whenever a key is lower than the one before.
    db.executemany("INSERT INTO search_index (rowid, words) VALUES (?, ?)", sorted(rows))
    files = [(path, event.number) for event in events for path in event.files]
    db.executemany("INSERT OR IGNORE INTO event_files VALUES (?, ?)", files)
    edited_lines.add(db, [row for _, of_lines in entries for row in of_lines])


def remove(db: Connection, events: Sequence[Event]) -> None:
    """A contentless index must be given the very words that it took in."""
    if get_meta(db, "index_version") != words.VERSION:
        clear(db)
    pieces.drop_sessions(db, {event.session_id for event in events})
    through = _indexed_through(db)
    indexed = [event for event in events if event.number <= through]
    query = "INSERT INTO search_index (search_index, rowid, words) VALUES ('delete', ?, ?)"
    db.executemany(query, sorted(row for event in indexed for row in _rows_of(event)))
    for event in indexed:
        files = [(path, event.number) for path in event.files]
        db.executemany("DELETE FROM event_files WHERE path = ? AND event = ?", files)
        edited_lines.remove(db, event)


def put_back(db: Connection, event: Event) -> None:
    if event.number <= _indexed_through(db):
        _add(db, [event], [_entries_of(event)])


def rewrite(db: Connection, old: Event, new: Event) -> None:
    """The fingerprint follows the text, so that reading the transcript again finds the event."""
    remove(db, [old])
    files, detail = (json.dumps(value) if value else None for value in (new.files, new.detail))
    db.execute(
        "UPDATE events SET text = ?, files = ?, detail = ?, fingerprint = ? WHERE number = ?",
        (new.text, files, detail, fingerprint(new), new.number),
    )
    put_back(db, new)


def _identity(event: Event) -> tuple[object, ...]:
    return event.number, event.text, event.detail.get("question"), *event.files


def update_one_batch(db: Connection, limit: int = _BATCH) -> bool:
    """Return whether more remains. Short transactions leave room for hooks."""
    if not (ahead := history.after_number(db, _indexed_through(db), limit)):
        return False
    # Worked out while hooks are free to write. What changes meanwhile is worked out again.
    ready = {_identity(event): _entries_of(event) for event in ahead}
    with Transaction(db):
        if get_meta(db, "index_version") != words.VERSION:
            clear(db)
        batch = history.after_number(db, _indexed_through(db), limit)
        _add(db, batch, [ready.get(_identity(e)) or _entries_of(e) for e in batch])
        if batch:
            set_meta(db, "indexed_through", batch[-1].number)
    return len(batch) == limit


def update(db: Connection) -> None:
    while update_one_batch(db, _BATCH_OF_MANY):
        pass


class Filters:
    """Limits on a search. None means no limit."""

    __slots__ = ("branch", "paths", "pieces", "session_id", "since", "types", "until")

    def __init__(
        self,
        session_id: str | None = None,
        types: Sequence[str] | None = None,
        paths: Sequence[str] | None = None,
        since: float | None = None,
        until: float | None = None,
        branch: str | None = None,
        pieces: Sequence[int] | None = None,
    ) -> None:
        self.branch = branch
        self.pieces = pieces
        self.session_id = session_id
        self.types = types
        self.paths = paths
        self.since = since
        self.until = until

    @property
    def is_narrowing(self) -> bool:
        return any(getattr(self, name) is not None for name in self.__slots__)

    def sql(self) -> tuple[str, list[object]]:
        conditions = (
            (history.OF_SESSION_OR_INHERITED, self.session_id),
            ("e.type IN (SELECT value FROM json_each(?))", history.as_json(self.types)),
            (history.TOUCHING_PATHS, history.as_json(self.paths)),
            ("e.time >= ?", self.since),
            ("e.time < ?", self.until),
            ("e.branch = ?", self.branch),
            (
                f"{pieces.OF_EVENT} IN (SELECT value FROM json_each(?))",
                history.as_json(self.pieces),
            ),
        )
        used = [(condition, value) for condition, value in conditions if value is not None]
        return "".join(f" AND {condition}" for condition, _ in used), [value for _, value in used]


def size(db: Connection) -> int:
    """Near enough to the number of events, without counting them."""
    query = "SELECT (SELECT max(number) FROM events) - (SELECT min(number) FROM events) + 1"
    return int(db.execute(query).fetchone()[0] or 0)


def having(
    db: Connection, expression: str, prose: bool, limit: int, filters: Filters | None = None
) -> list[int]:
    """The keys of the newest passages that match, or without `prose` of the other events."""
    conditions, parameters = filters.sql() if filters else ("", [])
    join = (
        f"CROSS JOIN events e ON e.number = {passages.event_sql('s.rowid')}" if conditions else ""
    )
    query = (
        f"SELECT json_group_array(key) FROM (SELECT s.rowid AS key FROM search_index(?) s {join}"
        f" WHERE s.rowid {'>=' if prose else '<'} ?{conditions} ORDER BY s.rowid DESC LIMIT ?)"
    )
    row = db.execute(query, [expression, passages.FIRST_KEY, *parameters, limit]).fetchone()
    return list(json.loads(row[0]))


def count_from(db: Connection, keys: list[int], limit: int) -> float:
    """How many rows match, judged by the newest if `having` reached its limit."""
    if len(keys) < limit:
        return len(keys)
    last = history.last_number(db)
    return limit * max(size(db) / max(last - passages.event_of(keys[-1]), 1), 1)


def has_events_in(db: Connection, since: float, until: float) -> bool:
    query = (
        "SELECT 1 FROM json_each(?) j CROSS JOIN events e"
        " ON e.type = j.value AND e.time >= ? AND e.time < ? LIMIT 1"
    )
    return db.execute(query, (json.dumps(TYPES), since, until)).fetchone() is not None


def passing(db: Connection, keys: list[int], filters: Filters) -> list[int]:
    conditions, parameters = filters.sql()
    query = (
        "SELECT j.value FROM json_each(?) j CROSS JOIN events e"
        f" ON e.number = {passages.event_sql('j.value')} WHERE 1{conditions}"
    )
    return [row[0] for row in db.execute(query, [json.dumps(keys), *parameters])]


def latest_with_all(db: Connection, event_type: str, phrases: list[str], limit: int) -> list[Event]:
    """The last stored events of a type that have every phrase, as far as the index reaches."""
    clauses = (
        "WHERE e.number IN (SELECT search_index.rowid FROM search_index"
        " CROSS JOIN events o ON o.number = search_index.rowid"
        f" WHERE search_index MATCH ? AND search_index.rowid < {passages.FIRST_KEY}"
        " AND o.type = ? ORDER BY search_index.rowid DESC LIMIT ?)"
    )
    match = " AND ".join(words.match_expression([phrase]) for phrase in phrases)
    return history.select(db, clauses, [match, event_type, limit])


def latest_unindexed(db: Connection, event_type: str, limit: int) -> list[Event]:
    clauses = "WHERE e.number > ? AND +e.type = ? ORDER BY e.number DESC LIMIT ?"
    return history.select(db, clauses, [_indexed_through(db), event_type, limit])


def containing(db: Connection, text: str, filters: Filters, limit: int) -> list[Event]:
    """The newest events that hold `text` literally."""
    conditions, parameters = filters.sql()
    clauses = f"WHERE instr(e.text, ?){conditions} ORDER BY e.number DESC LIMIT ?"
    return history.select(db, clauses, [text, *parameters, limit])
