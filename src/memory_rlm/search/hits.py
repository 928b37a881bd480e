"""What a search is asked, and what it gives."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from memory_rlm.capture import quoting
from memory_rlm.code.index import Definition
from memory_rlm.core.event import Event
from memory_rlm.core.note import Note
from memory_rlm.notes import formatting
from memory_rlm.search.snippets import snippet

CODE = "code"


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
    branch: str | None = None
    author: str | None = None
    agent: str | None = None
    min_score: float = 0
    min_confidence: float = 0
    # The session that asks, which alone sees the notes that reach only it.
    asker: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Neighbour:
    """A node of the knowledge graph next to `of`, the node that stands for a hit."""

    id: str
    relation: str
    of: str
    text: str


class WorkHeading(TypedDict):
    """The work that a hit is from. A list of work also says what it concluded and left open."""

    id: str
    title: str
    time: str
    state: str
    # The later work or the commit that undid this part of it.
    revised_by: str | None
    outcome: str | None
    left_open: list[str]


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
    # Of a document's section: its file, its line and the headings above it.
    place: str | None = None
    author: str | None = None
    neighbours: list[Neighbour] = field(default_factory=list)
    work: WorkHeading | None = None
    # Set in a search across projects, except on the user's notes, which belong to none.
    project: str | None = None
    # The coding agent in which an event happened.
    agent: str | None = None


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    notices: list[str]
    # The mode that answered, and why there are no hits if there are none.
    mode: str
    reason: str = ""

    def as_json(self, most: int | None = None) -> dict[str, Any]:
        results = [asdict(hit) for hit in self.hits[:most]]
        return {
            "results": results,
            "mode": self.mode,
            "notices": self.notices,
            "reason": self.reason,
        }


def of_event(event: Event, score: float, excerpt: str, work: WorkHeading | None = None) -> Hit:
    return Hit(
        id=event.id,
        kind=event.type,
        text=event.text,
        snippet=excerpt,
        session_id=event.session_id,
        source_id=event.source_id,
        time=quoting.iso_time(event.time),
        files=event.files,
        branch=event.branch,
        speaker=quoting.speaker(event),
        score=round(score, 4),
        work=work,
        agent=event.client,
    )


def of_note(note: Note, score: float, phrases: list[str]) -> Hit:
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
        score=round(score, 4),
        status=note.status,
        freshness=note.here.freshness,
        cautions=formatting.cautions(note),
        author=note.author or None,
    )


def of_definition(each: Definition, score: float, phrases: list[str]) -> Hit:
    text = f"{each.kind} {each.full_name}: {each.signature}\n{each.doc}".strip()
    return Hit(
        id=f"{each.file}:{each.line}",
        kind=CODE,
        text=text,
        snippet=snippet(text, phrases),
        session_id=None,
        source_id=None,
        time=quoting.iso_time(each.changed),
        files=[each.file],
        branch=None,
        speaker=CODE,
        score=round(score, 4),
    )
