"""Routes for sessions and their events, and for search."""

import math

from memory_rlm.capture.quoting import clipped
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import TYPES
from memory_rlm.interfaces.render import reports, timeline
from memory_rlm.interfaces.web.api import work
from memory_rlm.interfaces.web.api.calls import (
    Call,
    Count,
    Flag,
    Json,
    Limit,
    Page,
    Texts,
    looking_up,
    route,
)
from memory_rlm.notes.drafts import one_of
from memory_rlm.search import completion
from memory_rlm.store import activity, history, sessions

_PREVIEWED_EVENTS = 20
_PREVIEW_CHARS = 160


def list_sessions(call: Call, limit: Limit = 50, offset: Count = 0) -> Json:
    with call.memory.work() as log:
        ids = sessions.recent(log.db, offset + limit)[offset:]
        return {
            "sessions": [work.session(log, each) for each in ids],
            "total": sessions.count(log.db),
        }


def one_session(
    call: Call, type: Texts = (), limit: Limit = 100, page: Page = 1, around: str = ""
) -> Json:
    types = list({one_of("type", name, TYPES) for name in type} or TYPES)
    with call.memory.work() as log:
        db = log.db
        with looking_up():
            session = work.session(log, sessions.resolve(db, call.id))
        total = sum(session["events_by_type"].get(name, 0) for name in types)
        pages = max(math.ceil(total / limit), 1)
        if around:
            with looking_up():
                wanted = history.get(db, around)
            if wanted.session_id != session["id"]:
                raise MemoryRlmError(f"{wanted.id} belongs to another session")
            page = activity.count_before(db, wanted, types) // limit + 1
        elif page == "last":
            page = pages
        found = activity.page_of_session(db, session["id"], types, (page - 1) * limit, limit)
    events = [timeline.event(each) for each in found]
    return {"session": session, "events": events, "total": total, "page": page, "pages": pages}


def event(call: Call) -> Json:
    with call.memory.open() as db, looking_up():
        return {"event": timeline.event(history.get(db, call.id))}


def search(
    call: Call,
    query: str = "",
    partial: Flag = False,
    limit: Limit = 10,
    mode: str = "hybrid",
    type: Texts = (),
    session: str | None = None,
    file: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Json:
    """With `partial`, the query's last word may be unfinished."""
    if partial:
        with call.memory.open() as db:
            query = completion.completed(db, query)
    found = call.memory.find(
        query,
        limit=limit,
        mode=mode,
        types=type,
        session=session,
        file=file,
        since=since,
        until=until,
    )
    return {"query": query} | found.as_json()


def _forget(call: Call, dry_run: bool, item_id: str | None, session: str | None) -> Json:
    result = call.memory.forget(item_id, session, dry_run=dry_run)
    told = reports.forgotten_as_json(item_id or session, result, dry_run)
    told["amount"] = reports.amount_forgotten(result)
    if dry_run:
        items = [(note.id, note.kind, note.text) for note in result.notes]
        items += [(each.id, each.type, each.text) for each in result.events[:_PREVIEWED_EVENTS]]
        told["preview"] = [
            {"id": each, "kind": kind, "text": clipped(text, _PREVIEW_CHARS)[0]}
            for each, kind, text in items
        ]
    return told


def forget_event(call: Call, dry_run: Flag = False) -> Json:
    with call.memory.open() as db, looking_up():
        event_id = history.get(db, call.id).id
    return _forget(call, dry_run, event_id, None)


def forget_session(call: Call, dry_run: Flag = False) -> Json:
    with call.memory.open() as db, looking_up():
        session_id = sessions.resolve(db, call.id)
    return _forget(call, dry_run, None, session_id)


ROUTES = (
    route("/sessions", GET=list_sessions),
    route("/sessions/{id:path}", GET=one_session, DELETE=forget_session),
    route("/events/{id}", GET=event, DELETE=forget_event),
    route("/search", GET=search),
)
