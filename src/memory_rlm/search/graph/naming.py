"""Find the node that a person or an agent means."""

import difflib
import re
from collections.abc import Callable

from memory_rlm.code import lookup
from memory_rlm.core import paths
from memory_rlm.core.document import split_id
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.text import well_formed
from memory_rlm.search import ids
from memory_rlm.search.graph import model
from memory_rlm.search.graph.model import file_id, name_of, symbol_id
from memory_rlm.search.graph.network import Graph
from memory_rlm.store.edges import entity_key, session_key

_MAX_CANDIDATES = 8
_MIN_PREFIX_LENGTH = 4


def _notes(graph: Graph, name: str) -> list[str]:
    """By id, or by a subject that is no entity."""
    if (note_id := name.strip("[]").lower()) in graph.notes:
        return [note_id]
    key = entity_key(name)
    return [] if key in graph.entities else [note.id for note in graph.subjects.get(key, ())]


def _entities(graph: Graph, name: str) -> list[str]:
    return [key for key in [entity_key(name)] if key in graph.entities]


def _documents(graph: Graph, name: str) -> list[str]:
    """By the id that a search gives, the end of its path, its title or an alias."""
    documents = graph.documents.items()
    if parts := split_id(name):
        return [node_id for node_id, each in documents if each.id == parts[0]]
    starts = {each.partition("-")[0] for each in ids.documents_starting(graph.project, name)}
    if starts:
        return [node_id for node_id, each in documents if each.id in starts]
    wanted, path = name.casefold(), paths.as_stored(graph.project, name)
    endings = f"/{wanted}", f"/{wanted}.md"
    return [
        node_id
        for node_id, each in documents
        if each.project_path == path or f"/{each.name}".casefold().endswith(endings)
    ] or [
        node_id
        for node_id, each in documents
        if wanted in map(str.casefold, [each.title, *each.aliases])
    ]


def _known_paths(graph: Graph) -> set[str]:
    return {*graph.code.files, *(name_of(i) for i in graph.adjacent if i.startswith("file:"))}


def _files(graph: Graph, name: str) -> list[str]:
    path, known = paths.as_stored(graph.project, name), _known_paths(graph)
    found = [path] if path in known else [each for each in known if each.endswith(f"/{path}")]
    return [file_id(each) for each in found]


def _symbols(graph: Graph, name: str) -> list[str]:
    """`total`, `Cart.total`, `cart.py#Cart.total`, or `cart.py:12` as a search gives it."""
    if place := re.fullmatch(r"(.+):([0-9]{1,9})", name):
        outlines = (graph.code.outline(name_of(each)) for each in _files(graph, place[1]))
        holders = ([s for s in each if s.line <= int(place[2]) <= s.end_line] for each in outlines)
        found = [each[-1] for each in holders if each]
    else:
        found = lookup.exactly(graph.code.index, name)
        found = [each for each in found if name.endswith(each.name)] or found
    if not found and "#" in name:
        path, _, symbol = name.partition("#")
        inside = [s for each in _files(graph, path) for s in graph.code.outline(name_of(each))]
        found = [s for s in inside if s.full_name == symbol] or [
            s for s in inside if s.name == symbol
        ]
    return [symbol_id(each.file, each.full_name) for each in found]


def _sessions(graph: Graph, name: str) -> list[str]:
    if name in graph.sessions:
        return [session_key(name)]
    is_long = len(name) >= _MIN_PREFIX_LENGTH
    return [session_key(each) for each in graph.sessions if is_long and each.startswith(name)]


def _commits(graph: Graph, name: str) -> list[str]:
    prefix = name.lower()
    if len(prefix) < _MIN_PREFIX_LENGTH:
        return []
    found = [node_id for node_id, each in graph.commits.items() if each.hash.startswith(prefix)]
    if not found and (older := graph.code.commit(prefix)):
        graph.add_commit(older)
        return [older.id]
    return found


_FINDERS: dict[str, Callable[[Graph, str], list[str]]] = {
    model.NOTE: _notes,
    model.ENTITY: _entities,
    model.DOCUMENT: _documents,
    model.FILE: _files,
    model.SYMBOL: _symbols,
    model.SESSION: _sessions,
    model.COMMIT: _commits,
}


def candidates(graph: Graph, typed: str) -> list[str]:
    typed = well_formed(typed).replace("\0", "").strip()
    if (note_id := typed.strip("[]").lower()) in graph.notes:
        return [note_id]
    kind, colon, name = typed.partition(":")
    if colon and kind in _FINDERS and not name.startswith(":"):
        is_id = typed in graph.documents or (kind == model.SYMBOL and graph.code.definition(typed))
        if is_id:
            return [typed]
        if name.strip() and (found := _FINDERS[kind](graph, name.strip())):
            return sorted(set(found))
        return [typed] if typed in graph.adjacent else []
    # A name that someone chose comes before the code's namesakes.
    found = _entities(graph, typed)
    if typed and not found:
        found = [each for finder in _FINDERS.values() for each in finder(graph, typed)]
    twins = {file_id(graph.documents[i].project_path or "") for i in found if i in graph.documents}
    return sorted(set(found) - twins)


def similar(graph: Graph, typed: str) -> list[str]:
    wanted = re.split("[:/#]", typed)[-1].casefold()[:80]
    known = [*graph.entities, *graph.documents, *map(file_id, sorted(_known_paths(graph)))]
    names = {name_of(each).rpartition("/")[2].casefold(): each for each in reversed(known)}
    close = difflib.get_close_matches(wanted, names, 3, 0.75)
    close += sorted(name for name in names if wanted in name)[:3]
    symbols = lookup.find(graph.code.index, wanted, None, 3)
    found = [names[name] for name in close] + [symbol_id(s.file, s.full_name) for s in symbols]
    return list(dict.fromkeys(found))


def resolve(graph: Graph, typed: str) -> str:
    """The id of the one node that goes by this name."""
    found = candidates(graph, typed)
    if len(found) == 1:
        return found[0]
    shown = repr(typed[:80])
    if found:
        more = len(found) - _MAX_CANDIDATES
        listed = ", ".join(found[:_MAX_CANDIDATES]) + (f" and {more} more" if more > 0 else "")
        raise MemoryRlmError(f"{shown} could be {listed}; give one of these ids")
    plain = well_formed(typed).replace("\0", "").strip()
    if re.search(r"\w$", plain) and (close := similar(graph, plain)):
        raise MemoryRlmError(f"there is no node {shown}; the closest are {', '.join(close)}")
    raise MemoryRlmError(
        f"there is no node {shown}; give a note's id, a path, the name of a symbol, entity or "
        "document, or the start of a session's id or a commit's hash"
    )
