"""The work log and `blame`, as text and as plain values."""

import time
from itertools import groupby
from typing import Any

from memory_rlm.capture import authorship, quoting
from memory_rlm.capture.quoting import clipped, local_time, one_line, speaker
from memory_rlm.core.event import CLAUDE_CODE, Event, short_id
from memory_rlm.core.text import counted
from memory_rlm.store.pieces import Piece
from memory_rlm.work import reasons, titles
from memory_rlm.work.blame import Source
from memory_rlm.work.log import REVERTED, Log, Work

_MAX_LISTED = 4


def as_json(log: Log, work: Work, piece: Piece) -> dict[str, Any]:
    """The session and the time are those of `piece`."""
    later = log.successor(work)
    return {
        "id": work.id,
        "title": work.title,
        "session_id": piece.session_id,
        "time": quoting.iso_time(piece.ended),
        "outcome": work.outcome,
        "files": work.files,
        "commits": [commit.id for commit in work.commits],
        "state": work.state,
        "branch": piece.branch,
        "started": quoting.iso_time(work.started),
        "sessions": list(dict.fromkeys(each.session_id for each in work.pieces)),
        "authors": log.authors(work),
        "agents": work.agents,
        "pull_request": work.pull_request,
        "left_open": [f"{kind}: {text}" for kind, text, _ in log.left_open(work)],
        "revised_by": later.id if later else work.reverted_by,
    }


def standing(log: Log, work: Work) -> str:
    """Its state, with what undid it."""
    if work.state == REVERTED:
        return f"reverted by {(work.reverted_by or '')[:8]}"
    if later := log.successor(work):
        return f"revised by “{later.title}” [{later.id}]"
    return work.state


def open_lines(log: Log, work: Work) -> list[str]:
    return [
        f"{kind}: “{clipped(text, 200)[0]}”" + (f" [e{number}]" if number else "")
        for kind, text, number in log.left_open(work)
    ]


def _entry(log: Log, work: Work, last: Piece, since: float) -> str:
    facts = [standing(log, work)]
    if last.is_scripted:
        facts.append("run by a script")
    if work.pull_request:
        facts.append(f"PR #{work.pull_request}")
    if len(work.commits) == 1:
        facts.append(work.commits[0].id[:8])
    elif work.commits:
        facts.append(counted(len(work.commits), "commit"))
    if work.agents != [CLAUDE_CODE]:
        facts.append(f"with {' and '.join(work.agents)}")
    lines = [one_line(f"- {work.title} ({', '.join(facts)}) [{work.id}]")]
    # Of work that began earlier, a stand-up wants what was done in the period.
    is_whole = work.main.ended >= since and work.main.started <= last.ended
    if outcome := (work.outcome if is_whole else last.outcome):
        lines.append(f"  “{clipped(outcome, 200)[0]}”")
    steps = (p.title for p in work.pieces[1:] if p.title_rank >= titles.TASK and p.ended >= since)
    others = [title for title in dict.fromkeys(steps) if title != work.title]
    lines += [f"  - also: {title}" for title in others[-_MAX_LISTED:]]
    left = open_lines(log, work)
    lines += [f"  - open, {line}" for line in left[:_MAX_LISTED]]
    if len(left) > _MAX_LISTED:
        lines.append(f"  - and {len(left) - _MAX_LISTED} more open")
    return "\n".join(lines)


def _day(piece: Piece) -> str:
    return time.strftime("%a %Y-%m-%d", time.localtime(piece.ended))


def entries(log: Log, listed: list[tuple[Work, Piece]], since: float = 0) -> list[str]:
    """By day and branch, the latest first. An entry holds the headings above it."""
    found: list[str] = []
    for day, of_day in groupby(listed, lambda each: _day(each[1])):
        by_branch: dict[str | None, list[str]] = {}
        for work, piece in of_day:
            by_branch.setdefault(piece.branch, []).append(_entry(log, work, piece, since))
        for branch, (first, *others) in by_branch.items():
            heading = one_line(f"{day}, on {branch}" if branch else day)
            found += [f"\n{heading}\n{first}" if found else f"{heading}\n{first}", *others]
    return found


def heading(log: Log, work: Work, piece: Piece) -> str:
    parts = [f"[{work.id}] “{work.title}”", standing(log, work), local_time(piece.ended)]
    parts.append(f"session {short_id(piece.session_id)}")
    if piece.branch:
        parts.append(f"on {piece.branch}")
    parts += [f"by {name}" for name in log.authors(work)[:1]]
    return one_line(", ".join([*parts, f"with {piece.agent}"]))


def said_line(event: Event, text: str) -> str:
    return f"{speaker(event)}: “{text}” [{event.id}]"


def blame_as_json(log: Log, sources: list[Source]) -> dict[str, Any]:
    found: dict[str, dict[str, Any]] = {}
    for source in sources:
        work = log.of(source.piece)
        why = reasons.Reasons(log.db, work.pieces, source.event)
        found.setdefault(
            work.id,
            as_json(log, work, source.piece)
            | {
                "evidence": source.evidence,
                "event": source.event.id,
                "requests": [clipped(authorship.gist(each), 1000)[0] for each in why.requests],
                "reasoning": [text for _, text in why.reasoning],
                "rejected": [text for _, text in why.rejected],
            },
        )
    return {"work": list(found.values())}


def blame_entries(log: Log, sources: list[Source], target: str) -> list[str]:
    """The best source with its reasons, and the others by name."""
    if not sources:
        return [f"No recorded work is known to be behind {clipped(target, 200)[0]}."]
    found: list[str] = []
    for source in sources:
        work = log.of(source.piece)
        lines = [heading(log, work, source.piece), f"  It {source.evidence} [{source.event.id}]."]
        if not found:
            why = reasons.Reasons(log.db, work.pieces, source.event)
            asked = [(each, clipped(authorship.gist(each), 400)[0]) for each in why.requests]
            for title, said in (
                ("Asked", asked),
                ("Why", why.reasoning),
                ("Rejected", why.rejected),
            ):
                if said:
                    lines += [f"  {title}:", *(f"  - {said_line(*each)}" for each in said)]
            lines += [f"  It undid [{each.id}] “{each.title}”." for each in log.predecessors(work)]
        found.append("\n".join(lines))
    return found
