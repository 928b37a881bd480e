"""Search a memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from memory_rlm import event as kinds
from memory_rlm import paths, times
from memory_rlm.errors import MemoryRlmError
from memory_rlm.event import Event
from memory_rlm.note import ACTIVE, EXPIRED, Note
from memory_rlm.note import KINDS as NOTE_KINDS
from memory_rlm.project import Project
from memory_rlm.recall import note_views, quoting, ranking
from memory_rlm.recall.checked import CheckedNotebook
from memory_rlm.recall.snippets import snippet
from memory_rlm.store import fulltext, history, sessions, words
from memory_rlm.store.code_index import CodeIndex
from memory_rlm.text import counted, well_formed

MODES = ("keyword", "semantic", "hybrid")
MOST_RESULTS = 1000
CODE = "code"
# Among other results, only a few symbols that have most of the query's words.
_MOST_MIXED_SYMBOLS = 3
_LEAST_SYMBOL_SHARE = 0.5
_SYMBOL_WEIGHT = 0.9
_CANDIDATES = 200
# BM25 decides; the type's weight only tips it towards conversation and away from command output.
_TYPE_INFLUENCE = 0.3
_INACTIVE_NOTE_FACTOR = 0.3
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
    status: str | None = None
    freshness: str | None = None
    cautions: list[str] = field(default_factory=list)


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
    # The session that asks, which alone sees the notes that reach only it.
    asker: str | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    notices: list[str]


def check_limit(limit: int, most: int = MOST_RESULTS) -> None:
    if not isinstance(limit, int) or not 1 <= limit <= most:
        raise MemoryRlmError(f"limit must be a whole number from 1 to {most}; got {limit!r}")


def stored_paths(project: Project, db: Connection, path: str) -> list[str]:
    return history.known_paths(db, paths.as_stored(project, path))


def _types(names: Sequence[str]) -> list[str]:
    types = [_TYPE_ALIASES.get(name, name) for name in names]
    for name in types:
        if name not in (*kinds.TYPES, CODE, "note", *NOTE_KINDS):
            raise MemoryRlmError(
                f"there is no type {name[:40]!r}; use {', '.join(kinds.TYPES)}, code, note, "
                "or a kind of note such as decision"
            )
    return [*types, *NOTE_KINDS] if "note" in types else types


def _filters(project: Project, db: Connection, query: Query) -> fulltext.Filters:
    return fulltext.Filters(
        session_id=sessions.resolve(db, well_formed(query.session)) if query.session else None,
        types=_types(query.types) or None,
        paths=stored_paths(project, db, query.file) if query.file else None,
        since=times.parse_past(query.since, "since") if query.since else None,
        until=times.parse_past(query.until, "until", end_of_day=True) if query.until else None,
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
    hits = [_hit(event, scores[event.number], phrases or [text]) for event in best]
    top = hits[0].score if hits else 1
    with CheckedNotebook(project, db) as book:
        # BM25 means little among a few notes, so they go by their share of the query's words.
        hits += [
            _note_hit(note, top * share * _note_weight(project, note), phrases)
            for note, share in book.matching(phrases)
            if _passes(project, note, filters, query)
        ]
    hits += _code_hits(project, query, filters, phrases, top)
    return Results(sorted(hits, key=lambda hit: -hit.score)[: query.limit], notices)


def _code_hits(
    project: Project, query: Query, filters: fulltext.Filters, phrases: list[str], top: float
) -> list[Hit]:
    asked_for = CODE in (filters.types or ())
    about_history = filters.types or query.session or query.since or query.until
    if not phrases or (about_history and not asked_for):
        return []
    path = paths.as_stored(project, query.file) if query.file else None
    with CodeIndex(project) as index:
        found = index.by_words(words.match_expression(phrases), None, query.limit + 30, path)
        matches = sorted(zip(found, index.shares(found, phrases), strict=True), key=lambda m: -m[1])
    if not asked_for:
        matches = [m for m in matches if m[1] >= _LEAST_SYMBOL_SHARE][:_MOST_MIXED_SYMBOLS]
    return [
        Hit(
            id=f"{each.file}:{each.line}",
            kind=CODE,
            text=(text := f"{each.kind} {each.full_name}: {each.signature}\n{each.doc}".strip()),
            snippet=snippet(text, phrases),
            session_id=None,
            source_id=None,
            time=quoting.iso_time(each.changed),
            files=[each.file],
            branch=project.branch(),
            speaker=CODE,
            score=float(f"{top * share * _SYMBOL_WEIGHT:.4g}"),
        )
        for each, share in matches
    ]


def _note_weight(project: Project, note: Note) -> float:
    active = 1 if note.status == ACTIVE else _INACTIVE_NOTE_FACTOR
    return (
        project.config.weights_decision
        * active
        * ranking.standing_here(note)
        * (0.8 + 0.2 * note.confidence)
    )


def _passes(project: Project, note: Note, filters: fulltext.Filters, query: Query) -> bool:
    path = paths.as_stored(project, query.file) if query.file else ""
    return (
        note.status != EXPIRED
        and note.is_visible_in(filters.session_id or query.asker)
        and (filters.types is None or note.kind in filters.types)
        and filters.session_id in (None, *(piece.session_id for piece in note.evidence))
        and (not path or note.is_about(path))
        and (filters.since or 0) <= note.confirmed
        and (filters.until is None or note.created < filters.until)
    )


def _note_hit(note: Note, score: float, phrases: list[str]) -> Hit:
    return Hit(
        id=note.id,
        kind=note.kind,
        text=note.text,
        snippet=snippet(note.full_text, phrases),
        session_id=note.session_id,
        source_id=None,
        time=quoting.iso_time(note.confirmed),
        files=note.all_files,
        branch=note.branch,
        speaker=note.basis,
        score=float(f"{score:.4g}"),
        status=note.status,
        freshness=note.here.freshness,
        cautions=note_views.cautions(note),
    )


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
