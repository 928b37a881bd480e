"""Keep the pieces of work in step with the events."""

from __future__ import annotations

import time
from sqlite3 import Connection

from memory_rlm.core.event import TITLE, Event
from memory_rlm.core.project import Project
from memory_rlm.store import fulltext, history, pieces
from memory_rlm.store.database import Transaction
from memory_rlm.store.pieces import Piece
from memory_rlm.work import commits, concluding, describing, dividing, linking, reversals, turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memory_rlm.capture.parallel import Pool

_INDEXED_CHARS = 1200


def _first_change(db: Connection, session_id: str) -> float:
    query = (
        "SELECT min(time) FROM sessions s JOIN events e INDEXED BY events_by_session"
        " ON e.session = s.number AND e.number > s.divided WHERE s.id = ?"
    )
    return db.execute(query, [session_id]).fetchone()[0] or 0


def _settled(known: list[Piece], changed: float) -> list[Piece]:
    """The first pieces, on which later events have no bearing."""
    count = max(sum(piece.started <= changed for piece in known) - 2, 0)
    for index, piece in enumerate(known[:count]):
        if any(kind == describing.TO_DO for kind, *_ in piece.left_open):
            return known[:index]
    return known[:count]


def _titles_of(titles: list[Event], start: float, end: float, is_first: bool) -> list[Event]:
    """A summary is of the turns before it. The session's own title is from how it began."""
    return [
        title
        for title in titles
        if (start <= title.time < end if title.detail.get("source") == "summary" else is_first)
    ]


def derive(db: Connection, session_id: str, since: float) -> list[tuple[Piece, str, str]]:
    """The pieces from a time on, each with the words of its subject and of its conclusion."""
    events = history.of_session(db, session_id, since=since and since - 1e-6)
    titles = history.of_session(db, session_id, [TITLE])
    return _pieces_of(events, titles, since)


def _pieces_of_whole(events: list[Event]) -> list[tuple[Piece, str, str]]:
    return _pieces_of(events, [event for event in events if event.type == TITLE], 0)


def _pieces_of(
    events: list[Event], titles: list[Event], since: float
) -> list[tuple[Piece, str, str]]:
    by_number = {event.number: event for event in events}
    stretches = dividing.divide(turns.of(events))
    found = []
    for index, stretch in enumerate(stretches):
        later = [e for rest in stretches[index + 1 :] for turn in rest for e in turn.events]
        start, end = stretch[0].events[0].time, later[0].time if later else float("inf")
        given = _titles_of(titles, start, end, is_first=not (since or index))
        piece = describing.describe(stretch, given, later)
        asked = next((turn.asked for turn in stretch if turn.has_subject), "")
        subject = [piece.title, asked, *(subject for _, subject, *_ in piece.commits[:10])]
        closing = concluding.text_of(by_number[piece.conclusion]) if piece.conclusion else ""
        concluded = [piece.reason, closing[:_INDEXED_CHARS]]
        found.append((piece, "\n".join(subject), "\n".join(concluded)))
    return found


def _changes(db: Connection, session_id: str) -> tuple[list[Piece], list[tuple[Piece, str, str]]]:
    """The stored pieces that new events may change, and what takes their place."""
    known = pieces.of_session(db, session_id)
    settled = _settled(known, _first_change(db, session_id))
    since = known[len(settled)].started if settled else 0
    return known[len(settled) :], derive(db, session_id, since)


def _version(db: Connection) -> int:
    """It changes when another connection writes."""
    return int(db.execute("PRAGMA data_version").fetchone()[0])


def _divide(db: Connection, session_id: str) -> None:
    # Worked out while hooks are free to write, and again if one did.
    version = _version(db)
    stored, derived = _changes(db, session_id)
    with Transaction(db):
        if _version(db) != version:
            stored, derived = _changes(db, session_id)
        _replace(db, session_id, stored, derived)


def divide_new(db: Connection, pool: Pool, report: Callable[[int, int], None]) -> None:
    """Divide the sessions that have no pieces yet. If a hook writes, some are left for `update`."""
    waiting = [each for each in pieces.undivided_sessions(db) if not pieces.of_session(db, each)]
    versions = {}

    def events_of(session_id: str) -> list[Event]:
        versions[session_id] = _version(db)
        return history.of_session(db, session_id)

    results = pool.map(_pieces_of_whole, map(events_of, waiting))
    for done, (session_id, derived) in enumerate(zip(waiting, results, strict=True)):
        report(done, len(waiting))
        with Transaction(db):
            if _version(db) == versions.pop(session_id) and not pieces.of_session(db, session_id):
                _replace(db, session_id, [], derived)


def _replace(
    db: Connection, session_id: str, stored: list[Piece], derived: list[tuple[Piece, str, str]]
) -> None:
    former = {piece.number: piece for piece in stored}
    for piece, subject, conclusion in derived:
        before = former.pop(piece.number, None)
        if not before:
            query = "UPDATE pieces SET linked = 0 WHERE ended > ?1 AND started > ?1 AND linked"
            db.execute(query, [piece.started])
        if not before or _contents(before) != _contents(piece):
            pieces.save(db, piece, subject, conclusion)
    pieces.delete(db, list(former))
    db.execute("UPDATE sessions SET divided = last_event WHERE id = ?", [session_id])


def _contents(piece: Piece) -> tuple[object, ...]:
    return piece.started, piece.ended, piece.branch, piece.fields


def _next_to_link(db: Connection) -> tuple[Piece, set[int]] | None:
    """The earliest unlinked piece, and the pieces that it undid."""
    for piece in pieces.select(db, "WHERE NOT p.linked ORDER BY p.started LIMIT 1"):
        return piece, reversals.undone_by(db, piece)
    return None


def _link_next(db: Connection) -> bool:
    """Return whether there was one. As in `_divide`, the slow part is done without the lock."""
    version = _version(db)
    found = _next_to_link(db)
    with Transaction(db):
        if _version(db) != version:
            found = _next_to_link(db)
        if found:
            linking.link(db, *found)
    return found is not None


def update(db: Connection, seconds: float = float("inf")) -> bool:
    """Return whether all is up to date."""
    deadline = time.monotonic() + seconds
    for session_id in pieces.undivided_sessions(db):
        if time.monotonic() > deadline:
            return False
        _divide(db, session_id)
    # Linking looks up the lines of earlier edits.
    if fulltext.lag(db):
        return False
    while time.monotonic() < deadline:
        if not _link_next(db):
            return True
    return False


def catch_up(project: Project, db: Connection, pool: Pool | None = None) -> None:
    """All that is derived from events and commits, however long it takes."""
    fulltext.update(db)
    update(db)
    commits.update(project, db, pool=pool)
