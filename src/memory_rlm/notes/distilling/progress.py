"""How far each session has been distilled, and what that cost."""

from sqlite3 import Connection

from memory_rlm.core.event import BY_HOOK, Event
from memory_rlm.core.note import Evidence
from memory_rlm.store.history import OF_SESSION

RULES = "distilled"
LLM = "llm_distilled"


def pending(db: Connection, by: str, limit: int = -1) -> list[str]:
    """The sessions with events that `by` has not read; the latest `limit`, oldest first."""
    query = f"SELECT id FROM sessions WHERE last_event > {by} ORDER BY last_active DESC LIMIT ?"
    return [row[0] for row in db.execute(query, [limit])][::-1]


def position(db: Connection, session_id: str, by: str) -> int:
    return int(db.execute(f"SELECT {by} FROM sessions WHERE id = ?", [session_id]).fetchone()[0])


def advance(db: Connection, session_id: str, by: str, event_number: int) -> None:
    query = f"UPDATE sessions SET {by} = max({by}, ?) WHERE id = ?"
    db.execute(query, (event_number, session_id))


def last_event(db: Connection, session_id: str) -> int:
    return int(
        db.execute("SELECT last_event FROM sessions WHERE id = ?", [session_id]).fetchone()[0]
    )


def first_hook_time(db: Connection, session_id: str) -> float | None:
    """What came before this was imported."""
    query = f"SELECT min(time) FROM events e WHERE {OF_SESSION} AND seen & ?"
    first: float | None = db.execute(query, (session_id, BY_HOOK)).fetchone()[0]
    return first


def _precedes_hooks(time: float, hooked_from: float | None) -> bool:
    return hooked_from is None or time < hooked_from


def is_imported(db: Connection, evidence: Evidence) -> bool:
    session_id = evidence.session_id or ""
    return not evidence.is_deliberate and was_imported_at(db, session_id, evidence.time)


def was_imported_at(db: Connection, session_id: str, time: float) -> bool:
    return _precedes_hooks(time, first_hook_time(db, session_id))


def without_imported(db: Connection, events: list[Event]) -> list[Event]:
    hooked_from = {each: first_hook_time(db, each) for each in {e.session_id for e in events}}
    return [e for e in events if not _precedes_hooks(e.time, hooked_from[e.session_id])]


def set_summary(db: Connection, session_id: str, summary: str, by: str) -> None:
    """The rules do not overwrite what an LLM wrote."""
    db.execute(
        "UPDATE sessions SET summary = ?1, summary_by = ?2"
        " WHERE id = ?3 AND (?2 = 'llm' OR summary_by IS NOT 'llm')",
        (summary, "llm" if by == LLM else "rules", session_id),
    )


def record_request(
    db: Connection, session_id: str, input_tokens: int, output_tokens: int, usable: bool
) -> None:
    db.execute(
        "INSERT INTO llm_requests VALUES (?, ?, ?, ?)",
        (session_id, input_tokens, output_tokens, usable),
    )


def spent_on(db: Connection, session_id: str) -> tuple[int, int]:
    """The input tokens of usable replies, and the number of unusable ones."""
    query = (
        "SELECT total(input_tokens * usable), total(NOT usable) FROM llm_requests WHERE session = ?"
    )
    tokens, unusable = db.execute(query, [session_id]).fetchone()
    return int(tokens), int(unusable)


def usage(db: Connection) -> dict[str, int]:
    query = "SELECT count(*), total(input_tokens), total(output_tokens) FROM llm_requests"
    totals = map(int, db.execute(query).fetchone())
    return dict(zip(("requests", "input_tokens", "output_tokens"), totals, strict=True))
