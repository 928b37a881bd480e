"""A piece: one session's stretch of work on one subject. Pieces are derived from events."""

from __future__ import annotations

import json
from sqlite3 import Connection

from memory_rlm.core.event import CLAUDE_CODE, Event
from memory_rlm.store import history, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

_COLUMNS = ("number", "session_id", "started", "ended", "branch", "work", "replaced_by")
# The piece that the event `e` belongs to.
OF_EVENT = (
    "(SELECT number FROM pieces WHERE session = e.session AND started <= e.time"
    " ORDER BY started DESC LIMIT 1)"
)


class Piece:
    """It has the number of its first event. `work` is the number of its work's first piece."""

    def __init__(self, number: int, session_id: str, started: float, ended: float) -> None:
        self.number = self.work = number
        self.session_id = session_id
        self.started = started
        self.ended = ended
        self.branch: str | None = None
        # The later piece that undid it.
        self.replaced_by: int | None = None
        self.title = ""
        # Where the title is from; see `work/titles.py`.
        self.title_rank = 0
        self.agent = CLAUDE_CODE
        self.is_scripted = False
        # Whether hooks saw it, so that it is known to be the work of this machine's user.
        self.is_local = False
        # The numbers of these events.
        self.request: int | None = None
        self.plan: int | None = None
        self.conclusion: int | None = None
        self.finding: int | None = None
        self.last_reply: int | None = None
        # The gist of the request, of the conclusion, and of what named a cause or a reason.
        self.asked = ""
        self.outcome = ""
        self.reason = ""
        self.plan_title = self.plan_file = ""
        # The request that changed its course, if the conclusion came of that.
        self.correction: int | None = None
        self.is_discarded = False
        self.files: list[str] = []
        self.lines_added = 0
        # How much was said in it.
        self.chars = 0
        self.last_edit = 0.0
        # The id, subject, time and event number of each commit that it ran.
        self.commits: list[list[Any]] = []
        self.pull_request: int | None = None
        # The kind, text and event number of each thing that it left open.
        self.left_open: list[list[Any]] = []
        # The words of each thing that it says it takes back.
        self.drops: list[list[str]] = []

    @property
    def has_findings(self) -> bool:
        """Only such a piece has a vector of its own."""
        return bool(self.outcome or self.reason)

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _COLUMNS and value}


def select(db: Connection, clauses: str, parameters: Sequence[object] = ()) -> list[Piece]:
    query = (
        "SELECT p.number, s.id, p.started, p.ended, p.branch, p.work, p.replaced_by, p.fields"
        f" FROM pieces p CROSS JOIN sessions s ON s.number = p.session {clauses}"
    )
    found = []
    for number, session_id, started, ended, *rest, fields in db.execute(query, parameters):
        piece = Piece(number, session_id, started, ended)
        piece.branch, piece.work, piece.replaced_by = rest
        vars(piece).update(json.loads(fields))
        found.append(piece)
    return found


def by_numbers(db: Connection, numbers: Iterable[int], column: str = "number") -> list[Piece]:
    """Oldest first."""
    clauses = f"WHERE p.{column} IN (SELECT value FROM json_each(?)) ORDER BY p.started"
    return select(db, clauses, [json.dumps(list(numbers))])


def of_session(db: Connection, session_id: str) -> list[Piece]:
    clauses = "WHERE p.session = (SELECT number FROM sessions WHERE id = ?) ORDER BY p.started"
    return select(db, clauses, [session_id])


def of_events(db: Connection, numbers: Iterable[int]) -> dict[int, int]:
    """By an event's number, its piece's."""
    query = (
        f"SELECT e.number, {OF_EVENT} FROM json_each(?) j CROSS JOIN events e ON e.number = j.value"
    )
    rows = db.execute(query, [json.dumps(list(numbers))])
    return {event: piece for event, piece in rows if piece}


def events_of(db: Connection, piece: Piece, types: Sequence[str] = ()) -> list[Event]:
    """Those that still stand, oldest first."""
    clauses = f"WHERE {history.OF_SESSION} AND e.time BETWEEN ? AND ?"
    if types:
        clauses += f" AND +e.type IN ({', '.join('?' * len(types))})"
    parameters = [piece.session_id, piece.started, piece.ended, *types]
    events = history.select(db, f"{clauses} ORDER BY e.time, e.number", parameters)
    return [event for event in events if event.still_stands]


def with_words(db: Connection, expression: str, limit: int) -> list[int]:
    """The latest pieces whose title, request or conclusion matches."""
    query = "SELECT rowid FROM piece_index WHERE piece_index MATCH ? ORDER BY rowid DESC LIMIT ?"
    return [number for (number,) in db.execute(query, (expression, limit))]


def save(db: Connection, piece: Piece, subject: str, conclusion: str) -> None:
    """It keeps its links until they are made again."""
    db.execute(
        "INSERT INTO pieces (number, session, started, ended, branch, work, fields)"
        " SELECT ?1, number, ?3, ?4, ?5, ?1, ?6 FROM sessions WHERE id = ?2"
        " ON CONFLICT DO UPDATE SET session = excluded.session, started = ?3, ended = ?4,"
        " branch = ?5, fields = ?6, linked = 0",
        (
            *(piece.number, piece.session_id, piece.started, piece.ended, piece.branch),
            json.dumps(piece.fields, separators=(",", ":")),
        ),
    )
    db.execute("DELETE FROM piece_index WHERE rowid = ?", [piece.number])
    db.execute(
        "INSERT INTO piece_index (rowid, subject, conclusion) VALUES (?, ?, ?)",
        (piece.number, words.indexed(subject), words.indexed(conclusion)),
    )


def delete(db: Connection, numbers: list[int]) -> None:
    """The pieces that were linked to these are linked again."""
    if not numbers:
        return
    listed, among = [json.dumps(numbers)], "IN (SELECT value FROM json_each(?1))"
    db.execute(f"UPDATE pieces SET replaced_by = NULL WHERE replaced_by {among}", listed)
    db.execute(
        "UPDATE pieces SET work = number, linked = 0"
        f" WHERE work IN (SELECT work FROM pieces WHERE number {among})",
        listed,
    )
    db.execute(f"DELETE FROM pieces WHERE number {among}", listed)
    db.execute(f"DELETE FROM piece_index WHERE rowid {among}", listed)


def drop_sessions(db: Connection, session_ids: Iterable[str]) -> None:
    """Remove all that was derived from these sessions, so that it is derived again."""
    for session_id in session_ids:
        delete(db, [piece.number for piece in of_session(db, session_id)])
        db.execute("UPDATE sessions SET divided = 0 WHERE id = ?", [session_id])
        db.execute(
            "DELETE FROM commits WHERE id IN (SELECT id FROM commit_links"
            " WHERE session = (SELECT number FROM sessions WHERE id = ?))",
            [session_id],
        )
        db.execute("DELETE FROM commit_links WHERE id NOT IN (SELECT id FROM commits)")
        db.execute("DELETE FROM meta WHERE key LIKE 'commits of %'")


def clear(db: Connection) -> None:
    for table in ("pieces", "piece_index", "commits", "commit_links"):
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM meta WHERE key LIKE 'commits %'")
    db.execute("UPDATE sessions SET divided = 0 WHERE divided")


def undivided_sessions(db: Connection) -> list[str]:
    """Those with events that no piece knows of yet, the most recently active first."""
    query = "SELECT id FROM sessions WHERE last_event > divided ORDER BY +last_active DESC"
    return [session_id for (session_id,) in db.execute(query)]
