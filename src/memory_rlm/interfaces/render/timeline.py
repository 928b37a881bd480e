"""Sessions, events, injections and activity over time, as plain values."""

import difflib
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import Any

from memory_rlm.capture import authorship, quoting
from memory_rlm.capture.quoting import iso_time
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import CLAUDE_CODE, CODE_EDIT, FILE_READ, REQUEST, Event
from memory_rlm.store import activity, history
from memory_rlm.store.notes import Notebook, is_note_id

_TITLE_CHARS = 140
_MIN_TITLE_CHARS = 25
_MAX_STEPS = 100
_MAX_FILES = 10
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_STEPS = (_HOUR, _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)


def _bounds(since: float, now: float) -> tuple[list[float], timedelta]:
    """In local time, so that a day runs from midnight to midnight."""
    span = timedelta(seconds=now - since)
    step = next((step for step in _STEPS if span / step <= _MAX_STEPS), _STEPS[-1])
    end = datetime.fromtimestamp(now).replace(minute=0, second=0, microsecond=0)
    end = end + _HOUR if step == _HOUR else end.replace(hour=0) + _DAY
    bounds = [end.timestamp()]
    while bounds[-1] > since:
        bounds.append((end - len(bounds) * step).timestamp())
    return [since, *bounds[-2::-1]], step


def over_time(db: Connection, since: float | None) -> dict[str, Any]:
    """Without `since`, from the first event on, and for a day at least."""
    now = time.time()
    if since is None:
        since = min(activity.first_time(db) or now, now - _DAY.total_seconds())
    # Some platforms have no local time for the first days of 1970.
    since = min(max(since, 400 * _DAY.total_seconds()), now)
    bounds, step = _bounds(since, now)
    edits, reads = (activity.counts_by_file(db, kind, since) for kind in (CODE_EDIT, FILE_READ))
    busiest = sorted({*edits, *reads}, key=lambda p: (-edits.get(p, 0) - reads.get(p, 0), p))
    return {
        "step_seconds": int(step.total_seconds()),
        "steps": [
            {"start": iso_time(start), "events_by_type": counts}
            for start, counts in zip(bounds, activity.counts_between(db, bounds), strict=False)
        ],
        "files": [
            {"path": path, "edits": edits.get(path, 0), "reads": reads.get(path, 0)}
            for path in busiest[:_MAX_FILES]
        ],
        "injected": [
            {"moment": moment, "times": times, "chars": chars}
            for moment, times, chars in activity.injected(db, since)
        ],
    }


def session(db: Connection, session_id: str) -> dict[str, Any]:
    row = activity.session_row(db, session_id)
    counts = activity.counts_in_session(db, session_id)
    requests = activity.page_of_session(
        db, session_id, [REQUEST], 0, min(counts.get(REQUEST, 0), 3)
    )
    informative = [event for event in requests if len(event.text) > _MIN_TITLE_CHARS] or requests
    first = informative or activity.page_of_session(db, session_id, list(counts), 0, 1)
    return {
        "id": session_id,
        "title": quoting.clipped(authorship.gist(first[0]), _TITLE_CHARS)[0] if first else "",
        "summary": row.summary,
        "summary_by": row.summary_by,
        "branch": first[0].branch if first else None,
        "agent": first[0].client if first else CLAUDE_CODE,
        "started": iso_time(row.started),
        "last_active": iso_time(row.last_active),
        "ended": row.ended and iso_time(row.ended),
        "events": sum(counts.values()),
        "events_by_type": counts,
    }


def _diff(changes: Sequence[tuple[str, str]]) -> Iterator[str]:
    """An edit does not record where in the file it was, so hunks have no line numbers."""
    for old, new in changes:
        lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))
        yield from ("@@" if line.startswith("@@") else line for line in lines[2:])


def event(each: Event) -> dict[str, Any]:
    return {
        "id": each.id,
        "kind": each.type,
        "text": each.text,
        "session_id": each.session_id,
        "source_id": each.source_id,
        "time": iso_time(each.time),
        "files": each.files,
        "branch": each.branch,
        "speaker": quoting.speaker(each),
        "question": each.detail.get("question"),
        "command": each.command or None,
        "output": each.output if each.command else None,
        "diff": list(_diff(each.changes))[1:] if each.type == CODE_EDIT else None,
    }


def excerpt(book: Notebook, item_id: str, limit: int) -> str | None:
    """The start of a note's or an event's text, or None if it is no longer in the memory."""
    try:
        item = book.get(item_id) if is_note_id(item_id) else history.get(book.db, item_id)
    except MemoryRlmError:
        return None
    return quoting.clipped(item.text, limit)[0]


def injections(receipts: list[dict[str, Any]]) -> dict[str, Any]:
    return {"injections": [each | {"time": iso_time(each["time"])} for each in receipts]}
