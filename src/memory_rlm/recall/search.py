"""Search a memory."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection

from memory_rlm import event as kinds
from memory_rlm import paths
from memory_rlm.errors import MemoryRlmError
from memory_rlm.event import Event
from memory_rlm.project import Project
from memory_rlm.recall import quoting, ranking
from memory_rlm.recall.snippets import snippet
from memory_rlm.store import fulltext, history, sessions, words
from memory_rlm.text import counted, well_formed

MODES = ("keyword", "semantic", "hybrid")
MOST_RESULTS = 1000
_CANDIDATES = 200
# BM25 decides; the type's weight only tips it towards conversation and away from command output.
_TYPE_INFLUENCE = 0.3
_SPAN_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_TYPE_ALIASES = {
    "prompt": kinds.REQUEST,
    "reply": kinds.EXPLANATION,
    "edit": kinds.CODE_EDIT,
    "read": kinds.FILE_READ,
    "command": kinds.BASH_CMD,
}


@dataclass(frozen=True)
class Hit:
    """One search result."""

    id: str
    kind: str
    text: str
    snippet: str
    session_id: str | None
    source_id: str | None
    time: str
    files: list[str]
    branch: str | None
    speaker: str
    score: float


@dataclass(frozen=True)
class Query:
    text: str
    limit: int = 10
    mode: str = "hybrid"
    types: Sequence[str] = ()
    session: str | None = None
    file: str | None = None
    since: str | None = None
    until: str | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    notices: list[str]


def parse_time(text: str, name: str, end_of_day: bool = False) -> float:
    if span := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.strip().lower()):
        return time.time() - int(span[1]) * _SPAN_SECONDS[span[2]]
    try:
        moment = datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise MemoryRlmError(
            f"{name} must be a date such as 2026-01-31, a time such as 2026-01-31T14:00, "
            f"or an age such as 30m, 12h, 3d or 2w; got {text[:40]!r}"
        ) from None
    return moment + 86400 if end_of_day and len(text.strip()) <= 10 else moment


def check_limit(limit: int, most: int = MOST_RESULTS) -> None:
    if not isinstance(limit, int) or not 1 <= limit <= most:
        raise MemoryRlmError(f"limit must be a whole number from 1 to {most}; got {limit!r}")


def stored_paths(project: Project, db: Connection, path: str) -> list[str]:
    path = paths.relative(well_formed(path.strip()), paths.roots_for(project, project.root, path))
    return history.known_paths(db, path.replace("\\", "/").rstrip("/"))


def _types(names: Sequence[str]) -> list[str]:
    types = [_TYPE_ALIASES.get(name, name) for name in names]
    for name in types:
        if name not in kinds.TYPES:
            raise MemoryRlmError(f"there is no type {name[:40]!r}; use {', '.join(kinds.TYPES)}")
    return types


def _filters(project: Project, db: Connection, query: Query) -> fulltext.Filters:
    return fulltext.Filters(
        session_id=sessions.resolve(db, well_formed(query.session)) if query.session else None,
        types=_types(query.types) or None,
        paths=stored_paths(project, db, query.file) if query.file else None,
        since=parse_time(query.since, "since") if query.since else None,
        until=parse_time(query.until, "until", end_of_day=True) if query.until else None,
    )


def search(project: Project, db: Connection, query: Query) -> Results:
    if not isinstance(query.text, str) or not query.text.strip():
        raise MemoryRlmError("the query is empty; give some words or a question")
    if query.mode not in MODES:
        raise MemoryRlmError(f"mode must be one of {', '.join(MODES)}; got {query.mode!r}")
    check_limit(query.limit)
    text = well_formed(query.text.strip()[:10_000])
    filters = _filters(project, db, query)
    wanted = max(_CANDIDATES, 2 * query.limit)
    if phrases := words.phrases(text):
        scores = fulltext.best_matches(db, phrases, filters, wanted)
        events = history.by_numbers(db, scores)
    else:
        events = fulltext.containing(db, text, filters, wanted)
        scores = {event.number: 1.0 for event in events}
    for event in events:
        scores[event.number] *= ranking.type_weight(project.config, event.type) ** _TYPE_INFLUENCE
    events.sort(key=lambda event: (-scores[event.number], -event.time))

    # A forked session repeats its parent's records, and a file is read many times.
    distinct: dict[tuple[str | None, str], Event] = {}
    for event in events:
        origin = None if event.type == kinds.FILE_READ else event.source_id or event.id
        distinct.setdefault((origin, event.text), event)
    best = list(distinct.values())[: query.limit]

    notices = []
    if query.mode == "semantic":
        notices.append("No embedding model is available, so this is a keyword search.")
    if lag := fulltext.lag(db):
        notices.append(f"The index lacks the latest {counted(lag, 'event')}; the database is busy.")
    return Results([_hit(e, scores[e.number], phrases or [text]) for e in best], notices)


def _hit(event: Event, score: float, phrases: list[str]) -> Hit:
    return Hit(
        id=event.id,
        kind=event.type,
        text=event.text,
        snippet=snippet(event.text, phrases),
        session_id=event.session_id,
        source_id=event.source_id,
        time=quoting.iso_time(event.time),
        files=event.files,
        branch=event.branch,
        speaker=quoting.speaker(event),
        score=float(f"{score:.4g}"),
    )
