"""One work or one session as a page: to read what happened, or to carry on from."""

from memory_rlm.capture import authorship, quoting
from memory_rlm.capture.quoting import block, clipped, local_time, one_line, speaker
from memory_rlm.core.event import REQUEST, Event, short_id
from memory_rlm.interfaces.render import work_log
from memory_rlm.store import history
from memory_rlm.store.pieces import Piece
from memory_rlm.work import concluding, phrasing, reasons, session_state, turns
from memory_rlm.work.log import Log, Work
from memory_rlm.work.turns import Turn

_MAX_FILES = 30


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", f"## {title}", *lines] if lines else []


def _bullets(lines: list[str]) -> list[str]:
    return [f"- {one_line(line)}" for line in lines]


def _facts(log: Log, work: Work) -> list[str]:
    sessions = dict.fromkeys(short_id(piece.session_id) for piece in work.pieces)
    facts = [f"State: {work_log.standing(log, work)}"]
    if work.branch:
        facts.append(f"Branch: {work.branch}")
    if work.pull_request:
        facts.append(f"Pull request: #{work.pull_request}")
    facts.append(f"When: {local_time(work.started)} to {local_time(work.ended)}")
    who = "".join(f"{name}, " for name in log.authors(work))
    facts.append(f"Who: {who}with {' and '.join(work.agents)}, in session {', '.join(sessions)}")
    facts += [f"It undid: “{each.title}” [{each.id}]" for each in log.predecessors(work)]
    return [f"# “{work.title}” [{work.id}]", *_bullets(facts)]


def _results(work: Work) -> list[str]:
    files = [f"`{path}`" for path in work.files[:_MAX_FILES]]
    if len(work.files) > _MAX_FILES:
        files.append(f"and {len(work.files) - _MAX_FILES} more")
    commits = [
        f"{c.id[:8]} “{clipped(c.subject, 120)[0]}”".removesuffix(" “”") for c in work.commits
    ]
    edited = _bullets([", ".join(files)] if files else [])
    return _section("Files edited", edited) + _section("Commits", _bullets(commits))


def _asked(event: Event, limit: int) -> str:
    question = event.detail.get("question")
    answering = f" (answering “{clipped(question, 160)[0]}”)" if question else ""
    said = quoting.request(event, limit).removesuffix(f" [{event.id}]")
    return f"{speaker(event)}: {said}{answering} [{event.id}]"


def _exchange(turn: Turn) -> list[str]:
    lines = [f"- {_asked(event, 400)}" for event in turn.events if event.type == REQUEST]
    for reply in reversed(turn.replies):
        if reply is not turn.conclusion and (cause := phrasing.cause_in(reply.text, 400)):
            lines.append(f"  - {work_log.said_line(reply, cause)}")
            break
    if last := turn.conclusion:
        said = phrasing.gist(last.text, 600) or clipped(last.text, 200)[0]
        lines.append(f"  - {work_log.said_line(last, said)}")
    return lines


def account(log: Log, work: Work, own: list[Piece] | None = None) -> list[str]:
    """Each request with its conclusion: of the whole work, or of these pieces of it."""
    plans = dict.fromkeys((p.plan_title, p.plan) for p in work.pieces if p.plan)
    exchanges = [
        line for t in reasons.turns_of(log.db, own or work.pieces) for line in _exchange(t)
    ]
    return [
        *_facts(log, work),
        *_section("Left open", _bullets(work_log.open_lines(log, work))),
        *_section("Plan", [f"- “{title}” [e{number}]" for title, number in list(plans)[-3:]]),
        *_results(work),
        *_section("Requests and conclusions", exchanges),
    ]


def _whole(event: Event, text: str, limit: int) -> list[str]:
    cut = f" (cut short; the rest is in [{event.id}])" if len(text) > limit else f" [{event.id}]"
    return [f"{speaker(event)}{cut}:", block(text[:limit])]


def handoff(log: Log, work: Work) -> list[str]:
    """What someone who has not seen the work needs, to carry on with it."""
    every = reasons.turns_of(log.db, work.pieces)
    events = [event for turn in every for event in turn.events]
    asked = [
        event
        for turn in every
        if turn.has_subject
        for event in turn.events
        if event.type == REQUEST
    ]
    asked = asked or [turn.request for turn in every if turn.request]
    plans = [event for event in events if turns.plan_text(event)][-1:]
    goal = [
        line for e in asked[:1] if e not in plans for line in _whole(e, authorship.gist(e), 1200)
    ]
    steering = [f"- {_asked(e, 300)}" for e in asked[1:] if not turns.plan_text(e)]
    concluded = history.by_numbers(
        log.db, filter(None, {work.main.conclusion, work.last.conclusion})
    )
    commands = session_state.working_commands(session_state.SessionState(events).actions)
    rejected = [f"- {work_log.said_line(*each)}" for each in reasons.rejected_in(every)]
    left = _bullets(work_log.open_lines(log, work)) or ["Nothing is known to be left open."]
    return [
        *_facts(log, work),
        "",
        "Quoted text is what was said then. Check it against the code before relying on it.",
        *_section("Goal", goal),
        *_section("Left open", left),
        *_section(
            "Where it stands",
            [line for e in concluded for line in _whole(e, concluding.text_of(e), 1500)],
        ),
        *_section("Cause found", [f"“{work.reason}”"] if work.reason else []),
        *_section("Later requests", steering[-12:]),
        *_section("Rejected", rejected),
        *_results(work),
        *_section("Commands that worked", _bullets([f"`{each[0]}`" for each in commands[:6]])),
        *_section("Plan", [line for e in plans for line in _whole(e, turns.plan_text(e), 4000)]),
    ]


def of_pieces(log: Log, own: list[Piece], as_handoff: bool) -> str:
    """A session's page. As a handoff, its last work comes first."""
    by_work: dict[Work, list[Piece]] = {}
    for piece in own:
        by_work.setdefault(log.of(piece), []).append(piece)
    if as_handoff:
        pages = [handoff(log, work) for work in reversed(by_work)]
    else:
        pages = [account(log, work, pieces) for work, pieces in by_work.items()]
    return "\n\n".join("\n".join(lines) for lines in pages)
