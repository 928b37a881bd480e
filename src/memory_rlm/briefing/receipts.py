"""The record of every injection. It holds ids, scores and sizes, and none of the text."""

from __future__ import annotations

import json
from sqlite3 import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COMPACTION = "compact"
SUGGESTION = "suggestion"
SELECTION = "selection"
BRIEFINGS = ("startup", "resume", "clear", COMPACTION)
_SINCE_COMPACTION = (
    "session = ?1 AND number >= (SELECT coalesce(max(number), 0) FROM receipts"
    f" WHERE session = ?1 AND moment = '{COMPACTION}')"
)


def add(
    db: Connection,
    session_id: str,
    agent: str | None,
    moment: str,
    time: float,
    chars: int,
    entries: list[dict[str, Any]],
) -> None:
    db.execute(
        "INSERT INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (session_id, agent, moment, time, chars, json.dumps(entries, separators=(",", ":"))),
    )


def context_of(db: Connection, session_id: str, agent: str | None) -> tuple[set[str], int]:
    """Since the last compaction: the ids that this thread has had, and what recall has cost."""
    had: set[str] = set()
    spent = 0
    query = f"SELECT agent, moment, chars, entries FROM receipts WHERE {_SINCE_COMPACTION}"
    for receiver, moment, chars, entries in db.execute(query, [session_id]):
        spent += 0 if moment in (*BRIEFINGS, SELECTION) else chars
        if receiver == agent:
            had.update(
                i for entry in json.loads(entries) if not entry["left_out"] for i in entry["ids"]
            )
    return had, spent


def given_since(db: Connection, session_id: str, time: float) -> list[tuple[str, list[str]]]:
    """The main thread's briefings and recalls: each one's moment, and an id for each item."""
    query = (
        "SELECT moment, entries FROM receipts"
        " WHERE session = ? AND time >= ? AND agent IS NULL AND moment != ? ORDER BY number"
    )
    return [
        (moment, [e["ids"][-1] for e in json.loads(entries) if e["ids"] and not e["left_out"]])
        for moment, entries in db.execute(query, (session_id, time, SUGGESTION))
    ]


def exists(db: Connection, session_id: str, moment: str) -> bool:
    query = "SELECT 1 FROM receipts WHERE session = ? AND moment = ?"
    return db.execute(query, (session_id, moment)).fetchone() is not None


def compacted_at(db: Connection, session_id: str) -> float:
    query = "SELECT coalesce(max(time), 0) FROM receipts WHERE session = ? AND moment = ?"
    return float(db.execute(query, (session_id, COMPACTION)).fetchone()[0])


def latest(db: Connection, session_id: str | None, limit: int) -> list[dict[str, Any]]:
    """Oldest first; of the session that was last injected into, if none is given."""
    query = (
        "SELECT session, agent, moment, time, chars, entries FROM receipts "
        "WHERE session = coalesce(?,"
        " (SELECT session FROM receipts ORDER BY number DESC LIMIT 1)) ORDER BY number DESC LIMIT ?"
    )
    names = ("session_id", "agent", "moment", "time", "chars", "items")
    rows = db.execute(query, (session_id, limit)).fetchall()[::-1]
    return [dict(zip(names, (*row[:5], json.loads(row[5])), strict=True)) for row in rows]
