"""The dashboard's server: its pages and the JSON API, behind the guards."""

import threading
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memory_rlm.interfaces.web import guards
from memory_rlm.interfaces.web.api import (
    briefing,
    changes,
    documents,
    graph,
    notes,
    overview,
    recall,
    review,
    wiki,
    work,
)
from memory_rlm.interfaces.web.api.calls import NotFound, answer
from memory_rlm.interfaces.web.api.graph import AnswerCache

_STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _files() -> dict[str, Path]:
    """By address. They hold nothing of the memory, so they need no token."""
    found = (path for path in _STATIC.rglob("*") if path.is_file())
    named = {f"/static/{path.relative_to(_STATIC).as_posix()}": path for path in found}
    return named | {"/": _STATIC / "index.html"}


def _file_route(address: str, path: Path) -> Route:
    async def endpoint(_: Request) -> Response:
        # They are small, and handing each read to a thread costs more than the read.
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES.get(path.suffix, "text/plain"))

    return Route(address, endpoint)


def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    more = error.more if isinstance(error, NotFound) else {}
    return answer({"error": error.detail, **more}, error.status_code, error.headers)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def add_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, add_headers)

    return wrapped


def application(folder: str, token: str, stopping: threading.Event) -> ASGIApp:
    """Setting `stopping` ends the streams of changes."""
    files = _files()
    parts = (overview, work, recall, briefing, notes, review, documents, graph, wiki, changes)
    routes = [route for part in parts for route in part.ROUTES]
    routes += [_file_route(address, path) for address, path in files.items()]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refusal})
    app.state.folder, app.state.stopping = folder, stopping
    app.state.undoables = {}
    app.state.cache = AnswerCache()
    threading.Thread(target=graph.prepare, args=[folder, app.state.cache], daemon=True).start()
    return _with_headers(guards.guarded(app, token, in_query=True, is_public=files.__contains__))
