"""The route for the knowledge graph, and the cache of its answers, which are slow to compute."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import NamedTuple

from memory_rlm.core.errors import MemoryRlmError, StoreError
from memory_rlm.core.note import ACTIVE
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed
from memory_rlm.interfaces.web.api import changes, work
from memory_rlm.interfaces.web.api.calls import Call, Count, Json, Limit, NotFound, Texts, route
from memory_rlm.memory import Memory
from memory_rlm.search.graph import formatting, model, naming, network, views, walking
from memory_rlm.work.log import Log

_MAX_ANSWERS = 16


class Answer(NamedTuple):
    value: Json
    # When it stops being true even if no file changes.
    until: float


class AnswerCache:
    def __init__(self) -> None:
        self._answers: dict[Hashable, tuple[object, Answer]] = {}
        # A call that arrives while its answer is being computed waits for it.
        self._lock = threading.Lock()

    def answer(self, project: Project, question: Hashable, compute: Callable[[], Answer]) -> Json:
        with self._lock:
            head = project.checkout.head() if project.checkout else None
            state = changes.state_of(project), head, dict(vars(project.config))
            is_settled = changes.is_settled(project)
            old_state, found = self._answers.pop(question, (None, None))
            if not found or old_state != state or found.until <= time.time():
                found = compute()
            if is_settled:
                self._answers[question] = state, found
            if len(self._answers) > _MAX_ANSWERS:
                del self._answers[next(iter(self._answers))]
            return found.value


def _with_titles(log: Log, nodes: list[Json]) -> list[Json]:
    """Name each session after its work."""
    for node in nodes:
        is_session = node["kind"] == model.SESSION
        if is_session and (works := work.in_session(log, model.name_of(node["id"]))):
            node["label"] = works[0]["title"]
    return nodes


def _connections(whole: network.Graph, log: Log, node_id: str) -> dict[str, list[Json]]:
    """Every neighbour by its kind, the most closely tied first, with the edges to it."""
    ties: dict[str, list[Json]] = {}
    for edge in sorted(set(whole.edges(node_id)), key=lambda e: (e.length, -e.weight, e)):
        ties.setdefault(edge.other(node_id), []).append(edge._asdict())
    ties.pop(node_id, None)
    nodes = [vars(whole.node(other)) | {"edges": edges} for other, edges in ties.items()]
    by_kind: dict[str, list[Json]] = {}
    for node in _with_titles(log, nodes):
        by_kind.setdefault(node["kind"], []).append(node)
    return by_kind


def _inspected(whole: network.Graph, log: Log, name: str) -> Json | None:
    """A node that has just been forgotten must not take the picture with it."""
    try:
        found = views.describe(whole, name)
    except MemoryRlmError:
        return None
    return {
        "node": _with_titles(log, [asdict(found.node)])[0],
        "text": found.text,
        "facts": found.facts,
        "relations": found.relations,
        "around": formatting.as_json(found.around),
        "connections": _connections(whole, log, found.node.id),
    }


def _resolved(whole: network.Graph, log: Log, name: str) -> str:
    """A name that fits several nodes, or none, is refused with those that may be meant."""
    try:
        return naming.resolve(whole, name)
    except StoreError:
        raise
    except MemoryRlmError as error:
        fitting = naming.candidates(whole, name)
        plain = well_formed(name).replace("\0", "").strip()
        meant = fitting or (naming.similar(whole, plain) if plain[-1:].isalnum() else [])
        nodes = _with_titles(log, [asdict(whole.node(each)) for each in meant])
        raise NotFound(str(error), {"ambiguous": bool(fitting), "suggestions": nodes}) from None


@dataclass(frozen=True)
class _Question:
    """The defaults are what the graph's page asks first."""

    limit: int = 60
    depth: int = 2
    kinds: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    around: str | None = None
    inspect: str | None = None


def _compute(
    project: Project, db: sqlite3.Connection, asker: str | None, asked: _Question
) -> Answer:
    # The watcher keeps the indexes current. Refreshing them here would signal a change each time.
    with network.opened(project, db, asker, refresh=False) as whole:
        wanted = walking.filter_of(whole, asked.kinds, asked.relations)
        log = Log(project, db)
        around = asked.around and _resolved(whole, log, asked.around)
        part = views.picture(whole, around, asked.limit, asked.depth, wanted)
        inspected = asked.inspect and _inspected(whole, log, asked.inspect)
        expiries = (note.expires for note in whole.notes.values() if note.status == ACTIVE)
        until = min(filter(None, expiries), default=math.inf)
        drawn = formatting.as_json(part)
        _with_titles(log, drawn["nodes"])
        return Answer(drawn | {"inspected": inspected}, until)


def _answer(memory: Memory, cache: AnswerCache, asked: _Question) -> Json:
    # Opening comes first, since it takes in what waits in the spool and the vault.
    with memory.open() as db:
        project, asker = memory.project, memory.session(db)
        return cache.answer(project, (asker, asked), lambda: _compute(project, db, asker, asked))


def prepare(folder: str, cache: AnswerCache) -> None:
    """Compute the first picture before it is asked for. A failure shows when it is."""
    with suppress(MemoryRlmError, sqlite3.Error, OSError):
        _answer(Memory(Project(folder), over_http=True), cache, _Question())


def picture(
    call: Call,
    limit: Limit = 200,
    depth: Count = 2,
    kind: Texts = (),
    relation: Texts = (),
    around: str | None = None,
    inspect: str | None = None,
) -> Json:
    """One call gives the inspected node too, so that the graph is put together only once."""
    asked = _Question(limit, depth, kind, relation, around, inspect)
    return _answer(call.memory, call.request.app.state.cache, asked)


ROUTES = (route("/graph", GET=picture),)
