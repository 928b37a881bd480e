"""Search results, and other lists that must fit into a reply."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from memory_rlm.capture.quoting import clipped, local_time, one_line
from memory_rlm.core.event import CLAUDE_CODE, short_id
from memory_rlm.core.note import ACTIVE, BASES
from memory_rlm.notes import formatting
from memory_rlm.search import hits
from memory_rlm.work.log import REVERTED, REVISED

REPLY_CHARS = 12_000
_MAX_OPEN_ITEMS = 4
_NOTE_CHARS = 55


def _left_out(count: int) -> str:
    return f"({count} more left out for size; narrow the request.)"


def bounded(entries: Iterable[str], budget: int | None = REPLY_CHARS) -> str:
    """Whole entries, as many as fit."""
    entries = list(entries)
    size = 0
    for index, entry in enumerate(entries):
        size += len(entry) + 1
        reserved = 0 if index == len(entries) - 1 else _NOTE_CHARS
        if budget and size + reserved > budget:
            return "\n".join([*entries[:index], _left_out(len(entries) - index)])
    return "\n".join(entries)


def heading(
    item_id: str,
    what: str,
    time: float,
    session: str | None,
    branch: str | None,
    agent: str | None = None,
) -> str:
    parts = [f"[{item_id}] {what}", local_time(time)]
    if session:
        parts.append(f"session {short_id(session)}")
    if branch:
        parts.append(f"on {branch}")
    if agent and agent != CLAUDE_CODE:
        parts.append(f"with {agent}")
    return one_line(", ".join(parts))


def _hit_heading(hit: hits.Hit) -> str:
    time = datetime.fromisoformat(hit.time).timestamp()
    if hit.kind == hits.CODE:
        return one_line(f"[{hit.id}] code")
    if hit.place:
        return one_line(f"[{hit.id}] document, {local_time(time)}, {clipped(hit.place, 240)[0]}")
    if hit.status:
        state = "" if hit.status == ACTIVE else f"{hit.status.upper()} "
        source = BASES[hit.speaker] + formatting.written_by(hit.author)
        what = ", ".join([f"{state}{hit.kind} note", source, *hit.cautions])
        title = heading(hit.id, what, time, None, None)
    elif hit.work:
        title = f"[{hit.id}] {hit.kind} by {hit.speaker}"
    else:
        title = heading(
            hit.id, f"{hit.kind} by {hit.speaker}", time, hit.session_id, hit.branch, hit.agent
        )
    return one_line(", ".join([title, *(p for p in hit.files[:3] if p not in hit.snippet)]))


def _work_lines(hit: hits.Hit, work: hits.WorkHeading) -> list[str]:
    time = datetime.fromisoformat(hit.time).timestamp()
    state = work["state"]
    if later := work["revised_by"]:
        state += f" by [{later}]" if state in (REVISED, REVERTED) else f", revised by [{later}]"
    lines = [
        heading(
            work["id"], f"“{work['title']}”, {state}", time, hit.session_id, hit.branch, hit.agent
        )
    ]
    if work["outcome"]:
        lines.append(f"  concluded: “{work['outcome']}”")
    return lines + [f"  open, {one_line(each)}" for each in work["left_open"][:_MAX_OPEN_ITEMS]]


def _entry(hit: hits.Hit, follows_its_work: bool) -> str:
    where = f", project {one_line(hit.project)}" if hit.project else ""
    near = "".join(f"\n  {each.text}" for each in hit.neighbours)
    text = f"{_hit_heading(hit)}{where}, score {hit.score:.2f}\n  “{hit.snippet}”{near}"
    if not hit.work:
        return text
    return "\n".join([*([] if follows_its_work else _work_lines(hit, hit.work)), f"  {text}"])


def _entries(found: list[hits.Hit]) -> list[str]:
    """A session's hits from one work stand together, where the best of them ranks."""
    groups: dict[object, list[hits.Hit]] = {}
    for hit in found:
        work = hit.work and (hit.work["id"], hit.work["time"], hit.session_id)
        groups.setdefault(work or hit.id, []).append(hit)
    return [_entry(hit, at > 0) for group in groups.values() for at, hit in enumerate(group)]


def fitting(found: hits.Results, budget: int | None) -> int:
    """How many of the hits fit."""
    count = len(found.hits)
    while budget and count and len("\n".join(_entries(found.hits[:count]))) >= budget:
        count -= 1
    return count


def results(found: hits.Results, budget: int | None = REPLY_CHARS) -> str:
    notices = "".join(f"{notice}\n" for notice in found.notices)
    if not found.hits:
        return bounded([f"Nothing relevant: {found.reason}.", *found.notices], budget)
    count = fitting(found, budget and max(budget - len(notices) - _NOTE_CHARS, 1))
    entries = _entries(found.hits[:count])
    if not count and budget:
        [entry] = _entries([replace(found.hits[0], work=None, neighbours=[])])
        entries, count = [f"{entry[: budget - _NOTE_CHARS - 5].removesuffix('”')}…”"], 1
    if count < len(found.hits):
        entries.append(_left_out(len(found.hits) - count))
    return bounded([*entries, *found.notices], budget)
