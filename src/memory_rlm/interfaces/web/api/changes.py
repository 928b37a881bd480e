"""Tell a page that the memory has changed, as server-sent events."""

import hashlib
import os
import threading
import time
from collections.abc import AsyncIterator

import anyio
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from memory_rlm.code import index
from memory_rlm.core import folders, switch
from memory_rlm.core.project import Project
from memory_rlm.documents import index as document_index
from memory_rlm.notes.vault import folder as vault_folder
from memory_rlm.notes.wiki import folder as wiki_folder
from memory_rlm.setup.install import claude_code
from memory_rlm.store import spool

_LOOK_SECONDS = 0.25
_SETTLING_SECONDS = 2


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Every reader makes and removes an empty WAL, which must not count as a change.
    return (status.st_mtime_ns, status.st_size) if status.st_size else None


def _database_stamps(project: Project) -> list[tuple[int, int] | None]:
    files = [project.store_path, folders.user_notes_file(), index.path_of(project)]
    files.append(document_index.path_of(project))
    return [_stamp(path + ending) for path in files for ending in ("", "-wal")]


def is_settled(project: Project) -> bool:
    """File times are coarse, and a commit shows after its write: a new stamp may hide a change."""
    latest = max((stamp[0] for stamp in _database_stamps(project) if stamp), default=0)
    return time.time() - latest / 1e9 > _SETTLING_SECONDS


def state_of(project: Project) -> list[object]:
    """From the files' times and sizes, so that no database is opened or held open."""
    stamps = _database_stamps(project)
    outside: list[object] = [vault_folder.glance(project), project.branch(), switch.is_off()]
    outside.append(_stamp(wiki_folder.record_path(project)))
    wiring = [_stamp(claude_code.settings_path(owner)) for owner in (None, project)]
    return [*stamps, _stamp(spool.folder(project)), *outside, *wiring, *project.focused_files()]


def header_for(state: list[object]) -> dict[str, str]:
    """By it a page knows whether anything changed between an answer and the start of its stream."""
    return {"Memory-State": hashlib.blake2b(ascii(state).encode(), digest_size=8).hexdigest()}


async def _events(
    project: Project, seen: list[object], stopping: threading.Event
) -> AsyncIterator[str]:
    yield "event: ready\ndata: {}\n\n"
    while not stopping.is_set():
        await anyio.sleep(_LOOK_SECONDS)
        if (state := state_of(project)) != seen:
            seen = state
            yield "event: change\ndata: {}\n\n"


def stream(request: Request) -> Response:
    project = Project(request.app.state.folder)
    seen = state_of(project)
    events = _events(project, seen, request.app.state.stopping)
    return StreamingResponse(events, headers=header_for(seen), media_type="text/event-stream")


ROUTES = (Route("/api/changes", stream),)
