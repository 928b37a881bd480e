"""Search other projects, read-only, and rank their hits together."""

import os
from dataclasses import replace

from memory_rlm.capture.quoting import one_line
from memory_rlm.core.errors import ChangedWhileRead, ConfigError, MemoryRlmError, StoreError
from memory_rlm.core.project import Project
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import projects
from memory_rlm.search import query as search
from memory_rlm.search.graph import formatting
from memory_rlm.search.hits import CODE, Hit, Query, Results
from memory_rlm.store import registry
from memory_rlm.store.access import opened
from memory_rlm.store.registry import Entry

_ATTEMPTS = 3


def _would_send_elsewhere(current: Project, other: Project) -> bool:
    """A query goes to no provider but the one that its own project uses."""
    try:
        theirs = embeddings.configured(other)
    except MemoryRlmError:
        return False
    try:
        return theirs.provider != "local" and theirs != embeddings.configured(current)
    except MemoryRlmError:
        return True


def _labelled(hit: Hit, entry: Entry, is_own: bool) -> Hit:
    if is_own:
        is_user_wide = hit.status is not None and hit.id.startswith("u")
        return hit if is_user_wide else replace(hit, project=entry.name)
    item_id = os.path.join(entry.root, hit.id) if hit.kind == CODE else f"{hit.id}@{entry.name}"
    near = [
        replace(
            each,
            id=projects.qualified_id(each.id, entry.name),
            of=projects.qualified_id(each.of, entry.name),
            text=projects.qualified(each.text, entry.name),
        )
        for each in hit.neighbours
    ]
    work = hit.work and hit.work.copy()
    if work:
        work["id"] = projects.qualified_id(work["id"], entry.name)
        work["revised_by"] = work["revised_by"] and projects.qualified_id(
            work["revised_by"], entry.name
        )
    return replace(hit, id=item_id, project=entry.name, neighbours=near, work=work)


def _search_once(project: Project, query: Query, neighbours: bool) -> Results:
    with opened(project) as db:
        found = search.search(project, db, query)
        return formatting.with_neighbours(project, db, found, query.asker) if neighbours else found


def _search_in(current: Project, entry: Entry, query: Query, neighbours: bool) -> Results:
    project = projects.to_read(current, entry)
    notices = []
    if project is not current:
        query = replace(query, asker=None)
        if query.mode != "keyword" and _would_send_elsewhere(current, project):
            query = replace(query, mode="keyword")
            notices.append("Keyword search only: its embedding provider is not this project's.")
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            found = _search_once(project, query, neighbours)
            break
        except ChangedWhileRead:
            if not attempts_left:
                raise
    hits = [_labelled(hit, entry, project is current) for hit in found.hits]
    return replace(found, hits=hits, notices=notices + found.notices)


def search_projects(
    current: Project, names: list[str], query: Query, neighbours: bool = False
) -> Results:
    """Search the named projects, or with `all` this one and every one that is opted in."""
    search.check(query)
    chosen = [projects.reach(current, name) for name in names if name != registry.ALL]
    chosen = projects.reachable(current) if registry.ALL in names else list(dict.fromkeys(chosen))
    answers: list[Results] = []
    refusals: list[MemoryRlmError] = []
    notices: dict[str, list[str]] = {}
    for entry in chosen:
        try:
            answers.append(_search_in(current, entry, query, neighbours))
            said = answers[-1].notices
        except (StoreError, ConfigError, OSError) as error:
            said = [f"Not searched: {error}."]
        except MemoryRlmError as error:
            # A session is in one project only; a filter that fits none is a mistake.
            refusals.append(error)
            said = []
        for notice in said:
            notices.setdefault(notice, []).append(entry.name)
    if refusals and not answers:
        raise refusals[0]
    lines = [one_line(f"({', '.join(where)}) {notice}") for notice, where in notices.items()]
    if registry.ALL in names and len(chosen) == 1:
        lines.append(
            "A scope is isolated, so only it was searched."
            if current.scope
            else "No other project is opted in; `memory-rlm projects opt-in` inside one does that."
        )
    hits = sorted((hit for found in answers for hit in found.hits), key=lambda hit: -hit.score)
    reason = "; ".join(dict.fromkeys(found.reason for found in answers))
    mode = query.mode if any(found.mode == query.mode for found in answers) else "keyword"
    return Results(
        hits[: query.limit], lines, mode, "" if hits else reason or "no project could be searched"
    )
