"""Write events, each once however often and by whichever route it is seen."""

from __future__ import annotations

import json
import zlib
from sqlite3 import Connection

from memory_rlm.core.event import (
    BY_HOOK,
    BY_LEGACY,
    BY_TRANSCRIPT,
    CALL_KEY_MARK,
    ERROR,
    EXPLANATION,
    REQUEST,
    SDK,
    UNNAMED_AGENT,
    Event,
)
from memory_rlm.store.database import Transaction, get_meta

# Without turn ids, a hook's text is the transcript's only if it comes this soon after.
_SAME_MOMENT_SECONDS = 30
# Set in `meta` once the memory holds turns of the Rust memory-rlm.
_HAS_LEGACY = "has_legacy"


def _is_known_by_text(event: Event) -> bool:
    """Hooks give prompts and replies no id. Tool calls have one on both routes."""
    return event.type in (REQUEST, EXPLANATION) or not event.source_id


def identity(event: Event) -> str:
    if _is_known_by_text(event):
        return f"{event.type}\0{event.detail.get('question', '')}\0{event.text}"
    before, mark, key = str(event.source_id).partition(CALL_KEY_MARK)
    return mark + key or before


def add(db: Connection, events: list[Event]) -> int:
    """Store events and return how many were new."""
    added = 0
    with Transaction(db):
        for event in events:
            session = session_number(db, event.session_id, event.time)
            if not (_is_known(db, session, event) or _merge_with_fork(db, session, event)):
                append(db, session, event)
                added += 1
    return added


def holds(db: Connection, event: Event) -> bool:
    """Whether a transcript's event is stored, in its own session or in one that shares it."""
    from memory_rlm.store import forks

    row = db.execute("SELECT number FROM sessions WHERE id = ?", [event.session_id]).fetchone()
    return bool((row and _is_known(db, row[0], event)) or forks.find_shared(db, event))


def _merge_with_fork(db: Connection, session: int, event: Event) -> bool:
    """A record that another session has is inherited. If that one is the fork, they swap."""
    if not event.seen & BY_TRANSCRIPT:
        return False
    from memory_rlm.store import forks

    stored = forks.find_shared(db, event)
    if not stored:
        return False
    event.number, heir, owner = stored.number, event, stored
    if forks.is_copy(stored, event) and not forks.is_copy(event, stored):
        heir, owner = stored, event
        detail = {k: v for k, v in stored.detail.items() if k not in (forks.COPIED, "rewound")}
        detail |= {k: v for k, v in event.detail.items() if k == "rewound"}
        db.execute(
            "UPDATE events SET session = ?, turn = ?, seen = seen | ?, fingerprint = ?,"
            " detail = nullif(?, '{}') WHERE number = ?",
            (session, event.turn, event.seen, fingerprint(event), json.dumps(detail), event.number),
        )
        _count_in_session(db, session, event)
    forks.inherit(db, heir.session_id, event.number, heir.is_rewound, forks.is_copy(heir, owner))
    return True


def add_marks(db: Connection, events: list[Event]) -> None:
    """Give stored events what their records say of them, and add none."""
    for event in events:
        row = db.execute("SELECT number FROM sessions WHERE id = ?", [event.session_id]).fetchone()
        if row and event.type == REQUEST:
            _is_known(db, row[0], event)


def _is_known(db: Connection, session: int, event: Event) -> bool:
    if event.sender == SDK:
        from memory_rlm.store import marks

        marks.recognise_person(db, event)
    if "rejected" in event.detail and _has_run(db, session, event):
        return True
    if _merge_with_twin(db, session, event) or _merge_with_legacy(db, session, event):
        from memory_rlm.store import marks

        marks.pass_to_twin(db, event)
        return True
    return False


def _has_run(db: Connection, session: int, rejection: Event) -> bool:
    """A call that a hook saw fail was not turned down, whatever its error says."""
    call = Event(rejection.session_id, 0, ERROR, "", source_id=rejection.source_id)
    query = "SELECT 1 FROM events WHERE fingerprint = ? AND session = ? AND source_id = ?"
    return db.execute(query, (fingerprint(call), session, call.source_id)).fetchone() is not None


def append(db: Connection, session: int, event: Event) -> None:
    insert(db, session, event)
    if event.seen == BY_LEGACY:
        db.execute("INSERT OR IGNORE INTO meta VALUES (?, 1)", [_HAS_LEGACY])
    _count_in_session(db, session, event)


def _count_in_session(db: Connection, session: int, event: Event) -> None:
    db.execute(
        "UPDATE sessions SET started = min(started, ?1),"
        " last_active = max(last_active, ?1), last_event = max(last_event, ?3) WHERE number = ?2",
        (event.time, session, event.number),
    )


def _merge_with_legacy(db: Connection, session: int, event: Event) -> bool:
    """The old turn keeps its text and takes the record's id, by which it is known from then on."""
    if not (event.seen & BY_TRANSCRIPT and get_meta(db, _HAS_LEGACY)):
        return False
    from memory_rlm.store import legacy_twins

    twin = legacy_twins.find(db, session, event)
    if twin:
        event.number, twin.source_id = twin.number, event.source_id
        db.execute(
            "UPDATE events SET seen = seen | ?, time = ?, source_id = ?, turn = ?, branch = ?,"
            " agent = ?, fingerprint = ? WHERE number = ?",
            (
                *(event.seen, event.time, event.source_id, event.turn, event.branch, event.agent),
                *(fingerprint(twin), twin.number),
            ),
        )
    return twin is not None


def session_number(db: Connection, session_id: str, time: float) -> int:
    row = db.execute("SELECT number FROM sessions WHERE id = ?", (session_id,)).fetchone()
    if row:
        return int(row[0])
    cursor = db.execute(
        "INSERT INTO sessions (id, started, last_active) VALUES (?1, ?2, ?2)", (session_id, time)
    )
    return cursor.lastrowid or 0


def fingerprint(event: Event) -> int:
    return zlib.crc32(identity(event).encode(), zlib.crc32(event.session_id.encode())) - 2**31


def insert(db: Connection, session: int, event: Event) -> None:
    cursor = db.execute(
        "INSERT INTO events (number, session, time, type, agent, branch, source_id, turn, seen,"
        " fingerprint, files, detail, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            event.number or None,
            session,
            event.time,
            event.type,
            event.agent,
            event.branch,
            event.source_id,
            event.turn,
            event.seen,
            fingerprint(event),
            json.dumps(event.files) if event.files else None,
            json.dumps(event.detail, separators=(",", ":")) if event.detail else None,
            event.text,
        ),
    )
    event.number = cursor.lastrowid or 0


def _merge_with_twin(db: Connection, session: int, event: Event) -> bool:
    by_text = _is_known_by_text(event)
    if not by_text and CALL_KEY_MARK in str(event.source_id):
        return _merge_by_key(db, session, event)
    candidates = db.execute(
        "SELECT number, time, source_id, turn, seen, agent FROM events "
        "INDEXED BY events_by_fingerprint"
        f" WHERE fingerprint = ? AND session = ? AND {'text' if by_text else 'source_id'} = ?",
        (fingerprint(event), session, event.text if by_text else event.source_id),
    ).fetchall()

    def is_certain(time: float, source_id: str | None, turn: str | None, agent: str | None) -> bool:
        if event.source_id and event.source_id == source_id:
            return True
        if event.type == EXPLANATION and event.agent:
            # A subagent's report reaches us by up to four routes, not all of which name it.
            return agent == event.agent or UNNAMED_AGENT in (agent, event.agent)
        if event.type in (REQUEST, EXPLANATION) and event.turn and event.turn == turn:
            return True
        return time == event.time and not (event.source_id and source_id)

    def is_likely(time: float, seen: int) -> bool:
        near = event.seen == BY_TRANSCRIPT or abs(event.time - time) < _SAME_MOMENT_SECONDS
        return near and not seen & event.seen

    twins = [row for row in candidates if is_certain(row[1], row[2], row[3], row[5])]
    twins = twins or [
        row for row in candidates if is_likely(row[1], row[4]) and row[5] == event.agent
    ]
    if not twins:
        return by_text and event.seen != BY_HOOK and _has_record(db, session, event)
    event.number, time, source_id, _, seen, _ = twins[0]
    if not seen & event.seen:
        _add_route(db, event, time, source_id)
    return True


def _add_route(db: Connection, event: Event, time: float, source_id: str | None) -> None:
    """`time` and `source_id` are those of the event's stored twin."""
    # The transcript's time puts the event in order among those that only it has.
    time = event.time if event.seen == BY_TRANSCRIPT else time
    if not source_id or source_id.startswith(CALL_KEY_MARK):
        source_id = event.source_id or source_id
    db.execute(
        "UPDATE events SET seen = seen | ?, time = ?, source_id = ?, turn = coalesce(?, turn)"
        " WHERE number = ?",
        (event.seen, time, source_id, event.turn, event.number),
    )


def _merge_by_key(db: Connection, session: int, event: Event) -> bool:
    """Calls that do the same thing share a key. Each record pairs with one hook's, in order."""
    rows = db.execute(
        "SELECT number, time, source_id, seen FROM events INDEXED BY events_by_fingerprint"
        " WHERE fingerprint = ? AND session = ? AND instr(source_id, ?) ORDER BY number",
        (fingerprint(event), session, identity(event)),
    ).fetchall()
    has_record = event.source_id != identity(event)
    for number, time, source_id, _ in rows:
        if (has_record and source_id == event.source_id) or (not has_record and time == event.time):
            event.number = number
            return True
    for number, time, source_id, seen in rows:
        # A hook may be late, but it is not for a call that was recorded long before.
        is_in_time = has_record or abs(event.time - time) < _SAME_MOMENT_SECONDS
        if is_in_time and not seen & event.seen:
            event.number = number
            _add_route(db, event, time, source_id)
            return True
    return False


def _has_record(db: Connection, session: int, event: Event) -> bool:
    """The same record gives another text once the patterns of redaction have changed."""
    row = db.execute(
        "SELECT number FROM events INDEXED BY events_by_session WHERE session = ? AND time = ?"
        " AND source_id = ? AND type = ? AND json_extract(detail, '$.question') IS ?",
        (session, event.time, event.source_id, event.type, event.detail.get("question")),
    ).fetchone()
    if row:
        event.number = row[0]
    return row is not None


def notes_naming(path: str) -> tuple[str, str]:
    """A clause and its parameter, for the notes that name a file or a folder above it."""
    parts = path.split("/")
    places = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    clause = (
        "WHERE number IN"
        " (SELECT note FROM note_files WHERE path IN (SELECT value FROM json_each(?)))"
    )
    return clause, json.dumps(places)


def is_named_by_a_note(db: Connection, path: str) -> bool:
    """A first look, cheap enough for every read and edit."""
    clause, *parameters = notes_naming(path)
    return db.execute(f"SELECT 1 FROM notes {clause} LIMIT 1", parameters).fetchone() is not None


def holds_more_than(db: Connection, session_id: str) -> bool:
    """Whether there may be anything to recall that the session itself does not hold."""
    query = (
        "SELECT EXISTS (SELECT 1 FROM sessions WHERE id != ?) OR EXISTS (SELECT 1 FROM notes)"
        " OR EXISTS (SELECT 1 FROM receipts)"
    )
    return bool(db.execute(query, [session_id]).fetchone()[0])
