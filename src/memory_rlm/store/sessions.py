"""Sessions: when each began, was last active, was briefed and ended."""

import time
from sqlite3 import Connection

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.store.database import Transaction
from memory_rlm.store.events import session_number

SKEW_SECONDS = 300
HAS_EVENTS = "EXISTS (SELECT 1 FROM events WHERE session = sessions.number)"
_FIRST_SENDER = (
    "(SELECT json_extract(detail, '$.sender') FROM events"
    " WHERE session = sessions.number AND +type = 'request' ORDER BY time LIMIT 1)"
)


def mark_started(db: Connection, session_id: str, now: float) -> None:
    with Transaction(db):
        number = session_number(db, session_id, now)
        db.execute("UPDATE sessions SET briefed = ?, ended = NULL WHERE number = ?", (now, number))


def mark_ended(db: Connection, session_id: str, now: float) -> None:
    db.execute("UPDATE sessions SET ended = ? WHERE id = ?", (now, session_id))


def informed_until(db: Connection, session_id: str) -> float | None:
    """When the session last acted or was briefed. None for a session that we never saw."""
    query = "SELECT max(last_active, coalesce(briefed, 0)) FROM sessions WHERE id = ?"
    row = db.execute(query, [session_id]).fetchone()
    return row[0] if row else None


def recent(db: Connection, limit: int, since: float = 0, scripted: bool = True) -> list[str]:
    """The ids of sessions with events, the most recently active first.

    One that is ahead of the clock, which has since been set back, must not lead until then.
    Without `scripted`, those that a script began are left out.
    """
    wanted = HAS_EVENTS if scripted else f"{HAS_EVENTS} AND {_FIRST_SENDER} IS NULL"
    query = (
        f"SELECT id FROM sessions WHERE last_active >= ? AND (last_active > ?) = ?"
        f" AND {wanted} ORDER BY last_active DESC LIMIT ?"
    )
    now = time.time() + SKEW_SECONDS
    found = [row[0] for row in db.execute(query, (since, now, False, limit))]
    ahead = db.execute(query, (max(since, now), now, True, limit - len(found)))
    return found + [row[0] for row in ahead]


def count(db: Connection) -> int:
    return int(db.execute(f"SELECT count(*) FROM sessions WHERE {HAS_EVENTS}").fetchone()[0])


def last_activity(db: Connection) -> float | None:
    query = f"SELECT max(last_active) FROM sessions WHERE {HAS_EVENTS}"
    latest: float | None = db.execute(query).fetchone()[0]
    return latest


def last_seen(db: Connection) -> float | None:
    """When any session last started, acted or ended."""
    query = "SELECT max(max(last_active, coalesce(briefed, 0), coalesce(ended, 0))) FROM sessions"
    latest: float | None = db.execute(query).fetchone()[0]
    return latest


def starting_with(db: Connection, prefix: str) -> list[str]:
    query = "SELECT id FROM sessions WHERE substr(id, 1, length(?1)) = ?1 ORDER BY id LIMIT 5"
    return [row[0] for row in db.execute(query, [prefix])] if prefix else []


def resolve(db: Connection, prefix: str) -> str:
    """The id of the one session that starts with `prefix`."""
    found = starting_with(db, prefix)
    if len(found) == 1 or prefix in found:
        return found[0]
    if found:
        raise MemoryRlmError(f"{prefix!r} fits several sessions: {', '.join(found)}")
    known = ", ".join(recent(db, 3))
    advice = f"the latest are {known}" if known else "none is recorded yet"
    raise MemoryRlmError(f"there is no session {prefix[:80]!r}; {advice}")


def ended_at(db: Connection, session_id: str) -> float | None:
    row = db.execute("SELECT ended FROM sessions WHERE id = ?", [session_id]).fetchone()
    return row[0] if row else None


def current(db: Connection, hint: str | None) -> str | None:
    """The client names a session when it starts the server, but `/clear` begins another."""
    if hint and not ended_at(db, hint):
        return hint
    query = "SELECT id FROM sessions WHERE ended IS NULL AND briefed ORDER BY briefed DESC LIMIT 1"
    row = db.execute(query).fetchone()
    return row[0] if row else hint or next(iter(recent(db, 1)), None)


def summary(db: Connection, session_id: str) -> tuple[str | None, str | None, float]:
    """The summary, who wrote it (`rules` or `llm`), and when the session was last active."""
    query = "SELECT summary, summary_by, last_active FROM sessions WHERE id = ?"
    text, author, last_active = db.execute(query, [session_id]).fetchone()
    return text, author, last_active
