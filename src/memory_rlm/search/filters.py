"""Check a query's filters and its limit, and turn them into limits on events."""

import time

from memory_rlm.core import event as kinds
from memory_rlm.core import paths, times
from memory_rlm.core.document import DOCUMENT
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import KINDS as NOTE_KINDS
from memory_rlm.core.text import well_formed
from memory_rlm.search import periods
from memory_rlm.search.hits import CODE, Query
from memory_rlm.store import fulltext, history, sessions
from memory_rlm.work import listing
from memory_rlm.work.log import Log

MAX_RESULTS = 1000
_TYPE_ALIASES = {
    "prompt": [kinds.REQUEST],
    "reply": [kinds.EXPLANATION],
    "edit": [kinds.CODE_EDIT],
    "read": [kinds.FILE_READ],
    "command": [kinds.BASH_CMD],
    "event": kinds.TYPES,
    "note": NOTE_KINDS,
}


def check_limit(limit: int) -> None:
    if not isinstance(limit, int) or not 1 <= limit <= MAX_RESULTS:
        raise MemoryRlmError(f"limit must be a whole number from 1 to {MAX_RESULTS}; got {limit!r}")


def moment(text: str, name: str) -> float:
    """A period in words, such as "monday" or "last week", gives its start or its end."""
    rest, period = periods.split(
        f"last {text}" if text.lower() in periods.WEEKDAYS else text, time.time()
    )
    if period and not rest.strip() and not text[:1].isdigit():
        return period[name == "until"]
    return times.parse_past(text, name, end_of_day=name == "until")


def of(log: Log, query: Query) -> fulltext.Filters:
    project, db = log.project, log.db
    types = [meant for name in query.types for meant in _TYPE_ALIASES.get(name, [name])]
    if unknown := set(types) - {*kinds.TYPES, CODE, DOCUMENT, *NOTE_KINDS}:
        raise MemoryRlmError(
            f"there is no type {min(unknown)[:40]!r}; use {', '.join(kinds.TYPES)}, event, code, "
            "note, document, or a kind of note such as decision"
        )
    return fulltext.Filters(
        session_id=sessions.resolve(db, well_formed(query.session)) if query.session else None,
        types=types or None,
        paths=history.known_paths(db, paths.as_stored(project, query.file)) if query.file else None,
        since=moment(query.since, "since") if query.since else None,
        until=moment(query.until, "until") if query.until else None,
        branch=well_formed(query.branch) if query.branch else None,
        pieces=listing.pieces_by(log, query.author, query.agent),
    )
