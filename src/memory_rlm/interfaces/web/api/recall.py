"""Routes for sessions and their events, for search, and for what is injected."""

import math

from memory_rlm.briefing import compose, receipts
from memory_rlm.briefing.layout import Item, Section
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import TYPES
from memory_rlm.interfaces.render import timeline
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
from memory_rlm.store.notes import Notebook

_SOURCES = ("startup", "resume", "compact")
_MAX_LEFT_OUT = 5
_EXCERPT_CHARS = 160


def list_sessions(call: Call, limit: Limit = 50, offset: Count = 0) -> Json:
    with call.memory.open() as db:
        ids = sessions.recent(db, offset + limit)[offset:]
        return {
            "sessions": [timeline.session(db, each) for each in ids],
            "total": sessions.count(db),
        }


def one_session(
    call: Call, type: Texts = (), limit: Limit = 100, page: Page = 1, around: str = ""
) -> Json:
    types = list({one_of("type", name, TYPES) for name in type} or TYPES)
    with call.memory.open() as db:
        with looking_up():
            session = timeline.session(db, sessions.resolve(db, call.id))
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


def _item(item: Item, section: Section, left_out: str = "") -> Json:
    return item.entry(left_out, section.title) | {"text": item.forms[max(item.chosen, 0)]}


def _section(section: Section) -> Json:
    missing = [item for item in section.items if item.chosen < 0]
    items = [_item(item, section) for item in section.shown()]
    items += [_item(item, section, "no room") for item in missing[:_MAX_LEFT_OUT]]
    return {"title": section.title, "items": items, "left_out": len(missing) + section.more}


def preview(call: Call, source: str = "startup", session: str = "") -> Json:
    source = one_of("source", source, _SOURCES)
    with call.memory.work() as log:
        db = log.db
        with looking_up():
            session_id = sessions.resolve(db, session) if session else ""
        if source != "startup" and not session:
            session_id = compose.latest_session(db)
        text, sections = compose.compose(call.project, db, session_id, source)
    return {
        "text": text,
        "chars": len(text),
        "budget": compose.budget(call.project, source),
        "session_id": session_id or None,
        "sections": [_section(section) for section in sections if section.items],
    }


def injections(call: Call, session: str = "", limit: Limit = 10) -> Json:
    with call.memory.open() as db, Notebook(db) as book:
        with looking_up():
            session_id = sessions.resolve(db, session) if session else None
        found = receipts.latest(db, session_id, limit)
        for item in (item for each in found for item in each["items"]):
            ids = item["ids"]
            item["text"] = timeline.excerpt(book, ids[-1], _EXCERPT_CHARS) if ids else None
    return timeline.injections(found)


ROUTES = (
    route("/sessions", GET=list_sessions),
    route("/sessions/{id:path}", GET=one_session),
    route("/events/{id}", GET=event),
    route("/search", GET=search),
    route("/briefing", GET=preview),
    route("/injections", GET=injections),
)
