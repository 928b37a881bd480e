"""A briefing's sections about work: what is open on this branch, then what was concluded."""

import re
from itertools import islice

from memory_rlm.briefing.layout import Item, Section
from memory_rlm.briefing.leading_notes import LeadingNotes
from memory_rlm.capture import authorship
from memory_rlm.capture.quoting import age, clipped, one_line, quote, speaker, summary
from memory_rlm.core.event import CLAUDE_CODE, REQUEST, Event, short_id
from memory_rlm.store import history, pieces, sessions
from memory_rlm.store.pieces import Piece
from memory_rlm.work import building, concluding, describing, phrasing, session_state, titles
from memory_rlm.work.log import DISCUSSED, EDITED, UNDONE, Log, Work
from memory_rlm.work.turns import plan_text

# Of the works that are told in full.
_SHARES = (0.26, 0.14, 0.1)
_MAX_OPEN_HERE = 2
_MAX_TITLES = 6
_MAX_CONSIDERED = 20
_MAX_OPEN_ITEMS = 4
_REQUESTS_AT_AN_END = 6
# What was left open this long before the latest work has been given up, or was done by hand.
_OPEN_FOR_SECONDS = 14 * 86400


def _not_yet_stored(log: Log, since: float) -> list[tuple[Work, Piece]]:
    """The last piece of the latest sessions, if the database could not be written to."""
    latest = pieces.undivided_sessions(log.db)[:2]
    unknown = set(latest).intersection(sessions.recent(log.db, 3, scripted=False) if latest else ())
    derived = (building.derive(log.db, each, since) for each in latest if each in unknown)
    return [(Work(log.db, [piece]), piece) for found in derived for piece, *_ in found[-1:]]


def _candidates(log: Log, known: LeadingNotes, since: float) -> list[tuple[Work, Piece]]:
    """However many sessions scripts have run since, those of people come first."""
    ahead = known.now + sessions.SKEW_SECONDS
    begun = islice(log.latest(since, ahead, scripted=False), _MAX_CONSIDERED)
    found = [
        *_not_yet_stored(log, since),
        # What is ahead of the clock, which has since been set back, must not lead until then.
        *sorted(begun, key=lambda each: each[1].ended > ahead),
        *islice(log.latest(max(since, ahead), scripted=False), _MAX_TITLES),
        *islice(log.latest(since), _MAX_TITLES),
    ]
    own = {
        work.id: (work, piece)
        for work, piece in found[::-1]
        if piece.session_id != known.session_id
    }
    ordered = [
        own[work_id] for work_id in dict.fromkeys(work.id for work, _ in found) if work_id in own
    ]
    telling = [each for each in ordered if not each[0].is_slight or each[1].left_open]
    return telling or ordered[:1]


def _requests(log: Log, work: Work, last: Piece, since: float) -> list[Event]:
    """Of its first and last pieces. An answer, such as "the second one", means nothing alone."""
    own = {piece.number: piece for piece in (work.pieces[0], last)}.values()
    said = [event for piece in own for event in pieces.events_of(log.db, piece, [REQUEST])]
    requests = session_state.SessionState(said).telling_requests()
    requests = [e for e in requests if "question" not in e.detail and e.time > since]
    # A bare slash command, or a paste alone, says less about the work than what else was asked.
    while len(requests) > 1 and re.fullmatch(r"/\S+", requests[0].text):
        del requests[0]
    # Telling a paste is slow, and those in the middle are not shown.
    ends = {*requests[:_REQUESTS_AT_AN_END], *requests[-_REQUESTS_AT_AN_END:]}
    pasted = {event.number for event in ends if authorship.author(event) == authorship.PASTED}
    return [event for event in requests if event.number not in pasted] or requests


def _said(label: str, event: Event, text: str, limits: tuple[int, ...], position: float) -> Item:
    forms = (f"{label}: {quote(text, limit, event.id)}" for limit in limits)
    return Item(*forms, position=position, ids=[event.id])


def _asked(label: str, request: Event, limits: tuple[int, ...], position: float) -> Item:
    who = speaker(request)
    return _said(
        label if who == "user" else who, request, authorship.gist(request), limits, position
    )


def _findings(
    log: Log, work: Work, last: Piece, known: LeadingNotes, limits: tuple[int, ...]
) -> list[Item]:
    """What was concluded, the cause that was found, and a later word if there was one."""
    main = work.main if work.main.conclusion else last
    finding = next((piece.finding for piece in work.pieces if piece.reason), None)
    wanted = {last.last_reply: "assistant's last reply", main.conclusion: "assistant concluded"}
    if work.reason and finding not in (main.conclusion, work.pieces[0].request):
        wanted[finding] = "assistant found"
    items = []
    for event in history.by_numbers(log.db, filter(None, wanted)):
        is_cause = event.number == finding and event.number != main.conclusion
        text = work.reason if is_cause else phrasing.gist(concluding.text_of(event), 2 * limits[-1])
        is_closing = event.number not in (finding, main.conclusion)
        if text and not known.stands_for(event) and not (is_closing and len(text) < 40):
            label = "planned" if is_cause and plan_text(event) else wanted[event.number]
            forms = (f"{label}: “{clipped(text, n)[0]}” [{event.id}]" for n in limits)
            items.append(Item(*forms, position=2.5 + is_closing - 0.1 * is_cause, ids=[event.id]))
    return sorted(items, key=lambda item: abs(item.position - 2.5))


def _left_open(log: Log, work: Work) -> list[Item]:
    """That a request got no answer shows by itself."""
    left = [each for each in log.left_open(work) if each[0] != describing.UNANSWERED]
    items = []
    for kind, text, number in left[:_MAX_OPEN_ITEMS]:
        if kind == describing.FAILING:
            line = f"left failing: {summary(history.get(log.db, f'e{number}'), 160)}"
        else:
            label = "left open" if kind == describing.TO_DO else f"left open, {kind}"
            line = f"{label}: “{clipped(text, 160)[0]}”"
        items.append(Item(line, position=5))
    if more := left[_MAX_OPEN_ITEMS:]:
        items.append(Item(f"left open: {len(more)} more [{work.id}]", position=5))
    return items


def _edited(paths: list[str], most: int) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return one_line(f"edited: {', '.join(f'`{path}`' for path in paths[:most])}{more}")


def _items(
    log: Log, work: Work, last: Piece, requests: list[Event], known: LeadingNotes, detailed: bool
) -> list[Item]:
    """Most wanted first; `position` puts them in the order asked, done, left open."""
    limits = (200, 400, 700) if detailed else (160, 280)
    first, later = (
        requests[:1],
        [e for e in requests[1:] if len(e.text.encode()) > 12 or e is requests[-1]],
    )
    items = [_asked("user began" if later else "user asked", event, limits, 0) for event in first]
    findings = _findings(log, work, last, known, limits)
    items += [*findings[:1], *_left_open(log, work)]
    items += [_asked("user's last request", event, limits, 2) for event in later[-1:]]
    if work.files:
        items.append(
            Item(_edited(work.files, 4), _edited(work.files, 8 if detailed else 5), position=4)
        )
    between = later[:-1][-(3 if detailed else 1) :]
    between = [event for event in between if phrasing.subject_words(event.text[:300])]
    return (
        items
        + findings[1:]
        + [_asked("user, later", e, limits, 1 + i / 10) for i, e in enumerate(between)]
    )


def _facts(log: Log, work: Work, last: Piece, now: float) -> str:
    facts = [age(last.ended, now)]
    if last.branch:
        facts.append(f"on {last.branch}")
    if later := log.successor(work):
        facts.append(f"revised by [{later.id}]")
    elif work.state not in (DISCUSSED, EDITED):
        facts.append(work.state)
    if last.is_scripted:
        facts.append("run by a script")
    if last.agent != CLAUDE_CODE:
        facts.append(f"with {last.agent}")
    return ", ".join(facts)


def _section(
    log: Log, work: Work, last: Piece, known: LeadingNotes, since: float, place: int
) -> Section | None:
    said = _requests(log, work, last, since)
    requests = [event for event in said if not known.stands_for(event)]
    items = _items(log, work, last, requests, known, detailed=not place)
    written, author, _ = sessions.summary(log.db, last.session_id)
    if written and author == "llm" and not since and not known.was_reversed_in(said):
        items.insert(2, Item(f"a model's summary: “{one_line(written)}”", position=-1))
    # A title in the words of a note says nothing new, and misleads if that note was reversed.
    is_noted = work.pieces[0].title_rank <= titles.TASK and said[:1] != requests[:1]
    is_old_news = work.pieces[0].title_rank <= titles.TASK and work.started < since
    title = "" if is_noted or is_old_news else f"“{work.title}” "
    heading = f"{'Open' if log.left_open(work) else 'Lately'}: {title}[{work.id}]"
    heading += f", session {short_id(last.session_id)}, {_facts(log, work, last, known.now)}"
    if not items:
        return None
    more = max(len(requests) - len(items), 0)
    title, name = one_line(heading), f"Work {work.id}"
    return Section(
        title, items, _SHARES[place], "other item", more=more, name=name, time=last.ended
    )


def _title_line(log: Log, work: Work, last: Piece, now: float) -> Item:
    line = one_line(f"“{work.title}” [{work.id}], {_facts(log, work, last, now)}")
    longer = f"{line}: “{clipped(work.outcome, 140)[0]}”" if work.outcome else line
    return Item(line, longer, time=last.ended)


def sections(log: Log, known: LeadingNotes, since: float) -> list[Section]:
    """With `since`, only the work that went on after it."""
    found = _candidates(log, known, since)
    branch = log.project.branch()
    open_here = [
        (work, last)
        for work, last in found
        if last.branch == branch
        and last.is_scripted <= found[0][1].is_scripted
        and 0 <= found[0][1].ended - last.ended < _OPEN_FOR_SECONDS
        and log.left_open(work)
    ][:_MAX_OPEN_HERE]
    told: list[Section] = []
    listed: list[Item] = []
    for work, last in [*open_here, *(each for each in found if each not in open_here)]:
        is_undone = work.state in UNDONE
        if len(told) < len(_SHARES) and not is_undone:
            told += filter(None, [_section(log, work, last, known, since, len(told))])
        elif len(listed) < _MAX_TITLES and not known.has_noted(work.pieces[0].request):
            listed.append(_title_line(log, work, last, known.now))
    return [*told, Section("Other work, the latest first", listed, 0.1)]
