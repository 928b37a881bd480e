"""A hook may be given a slash command's template, where the transcript has the typed line too."""

from __future__ import annotations

from memory_rlm.core.event import BY_HOOK, REQUEST, Event
from memory_rlm.store import fulltext, history, marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

_SAME_MOMENT_SECONDS = 30


def replace_stored(db: Connection, typed: Event, expanded: str) -> None:
    """Give the hook's event the typed line, so that the two are stored as one."""
    clauses = (
        "WHERE e.session = (SELECT number FROM sessions WHERE id = ?1) AND +e.type = ?2"
        " AND e.seen = ?3 AND e.time BETWEEN ?4 - ?5 AND ?4 + 1 AND instr(?6, e.text) = 1"
        " ORDER BY e.time LIMIT 1"
    )
    values = [typed.session_id, REQUEST, BY_HOOK, typed.time, _SAME_MOMENT_SECONDS, expanded]
    for stored in history.select(db, clauses, values):
        retyped = Event(**stored.as_dict())
        retyped.text = typed.text
        fulltext.rewrite(db, stored, retyped)
        marks.doubt_notes(db)
