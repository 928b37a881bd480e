"""Routes for the work log, and the names that work gives to sessions."""

import math
from collections import defaultdict
from itertools import islice

from starlette.exceptions import HTTPException

from memory_rlm.capture import authorship
from memory_rlm.capture.quoting import clipped, iso_time, speaker
from memory_rlm.core.event import REQUEST, Event
from memory_rlm.interfaces.render import timeline, work_log
from memory_rlm.interfaces.web.api.calls import Call, Count, Flag, Json, Limit, looking_up, route
from memory_rlm.search import filters as search_filters
from memory_rlm.search.hits import Query
from memory_rlm.store import pieces
from memory_rlm.store.fulltext import Filters
from memory_rlm.store.pieces import Piece
from memory_rlm.work import listing, phrasing, reasons
from memory_rlm.work.log import Log, Work
from memory_rlm.work.turns import Turn

_SAID_CHARS = 600
_MAX_ID_CHARS = 18


def _named(work: Work) -> Json:
    return {"id": work.id, "title": work.title}


def in_session(log: Log, session_id: str) -> list[Json]:
    """The oldest first, without greetings and chores."""
    works = dict.fromkeys(map(log.of, pieces.of_session(log.db, session_id)))
    return [_named(work) for work in works if not work.is_slight]


def session(log: Log, session_id: str) -> Json:
    """A session has the title of its first work, or else the start of its first prompt."""
    found, works = timeline.session(log.db, session_id), in_session(log, session_id)
    return found | {"work": works, "title": works[0]["title"] if works else found["title"]}


def _pieces_with(log: Log, words: list[str]) -> set[int]:
    """The pieces of each work that has all the words, in what it said, edited or committed."""
    subjects = defaultdict(list)
    query = (
        "SELECT s.id, l.time, c.subject FROM commit_links l JOIN commits c USING (id)"
        " JOIN sessions s ON s.number = l.session WHERE c.subject IS NOT NULL"
    )
    for session_id, moment, subject in log.db.execute(query):
        subjects[session_id].append((moment, subject))
    every = pieces.select(log.db, "")
    texts: dict[int, list[str]] = defaultdict(list)
    for p in every:
        texts[p.work] += [p.title, p.asked, p.outcome, p.branch or "", *p.files]
        texts[p.work] += [text for at, text in subjects[p.session_id] if p.started <= at <= p.ended]
    whole = {work: "\n".join(parts).casefold() for work, parts in texts.items()}
    return {p.number for p in every if all(word in whole[p.work] for word in words)}


def _page(
    log: Log, filters: Filters, only_open: bool, offset: int, limit: int
) -> tuple[list[tuple[Work, Piece]], bool]:
    """The works of one page, and whether there are more."""
    if filters.pieces == []:
        return [], False
    found = listing.select(log, filters, offset + limit + 1, only_open)
    # Pages are cut in the order in which works are found, so that none is on two of them.
    until = filters.until or math.inf
    found.sort(key=lambda each: -max(p.ended for p in each[0].pieces if p.started < until))
    page = sorted(found[offset : offset + limit], key=lambda each: -each[1].ended)
    return page, len(found) > offset + limit


def listed(
    call: Call,
    query: str = "",
    since: str | None = None,
    until: str | None = None,
    branch: str | None = None,
    file: str | None = None,
    author: str | None = None,
    agent: str | None = None,
    open: Flag = False,
    limit: Limit = 30,
    offset: Count = 0,
) -> Json:
    asked = Query(
        "", since=since, until=until, branch=branch, file=file, author=author, agent=agent
    )
    with call.memory.work() as log:
        filters = search_filters.of(log, asked)
        if words := query.casefold().split():
            matching = _pieces_with(log, words)
            if filters.pieces is not None:
                matching.intersection_update(filters.pieces)
            filters.pieces = list(matching)
        page, more = _page(log, filters, open, offset, limit)
        branches = log.db.execute(
            "SELECT branch FROM pieces WHERE branch IS NOT NULL"
            " GROUP BY branch ORDER BY max(ended) DESC"
        )
        return {
            "work": [work_log.as_json(log, work, piece) for work, piece in page],
            "more": more,
            "branches": [name for (name,) in branches],
            "pending_sessions": len(pieces.undivided_sessions(log.db)),
        }


def _said(event: Event, text: str) -> Json:
    return {
        "id": event.id,
        "kind": event.type,
        "time": iso_time(event.time),
        "speaker": speaker(event),
        "text": clipped(text, _SAID_CHARS)[0],
    }


def _exchange(turn: Turn) -> list[Json]:
    said = [_said(each, authorship.gist(each)) for each in turn.events if each.type == REQUEST]
    if last := turn.conclusion:
        said.append(_said(last, phrasing.gist(last.text, _SAID_CHARS) or last.text))
    return said


def one(call: Call, turns: Count = 20) -> Json:
    """The conversation has the first `turns`, since a work may hold many thousand events."""
    number = call.id.removeprefix("w")
    if not number.isdecimal() or len(number) > _MAX_ID_CHARS:
        raise HTTPException(404, f"{call.id[:40]!r} is not the id of a work, such as w12")
    with call.memory.work() as log:
        with looking_up():
            work = log.get(call.id)
        later = log.successor(work)
        plans = {piece.plan: piece.plan_title for piece in work.pieces if piece.plan}
        every = (turn for piece in work.pieces for turn in reasons.turns_of(log.db, [piece]))
        exchanges = list(islice(filter(None, map(_exchange, every)), turns + 1))
        return {
            "work": work_log.as_json(log, work, work.last),
            "reason": work.reason,
            "left_open": [
                {"kind": kind, "text": text, "event": event and f"e{event}"}
                for kind, text, event in log.left_open(work)
            ],
            "plans": [{"event": f"e{event}", "title": title} for event, title in plans.items()],
            "commits": [{"id": each.id, "subject": each.subject} for each in work.commits],
            "revised_by": later and _named(later),
            "undid": [_named(each) for each in log.predecessors(work)],
            "conversation": [said for exchange in exchanges[:turns] for said in exchange],
            "more": len(exchanges) > turns,
        }


ROUTES = (route("/work", GET=listed), route("/work/{id}", GET=one))
