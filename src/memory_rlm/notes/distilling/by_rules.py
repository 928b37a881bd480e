"""The distiller that needs no LLM."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from memory_rlm.capture import authorship
from memory_rlm.core.event import CODE_EDIT, EXPLANATION, REQUEST, Event
from memory_rlm.core.note import ACTIVE, SUGGESTED, Evidence, Note
from memory_rlm.core.text import counted
from memory_rlm.notes.distilling import outcomes, statements
from memory_rlm.notes.wording import plain, subject_of, topic_words

_RETRACTION = (
    r"(?i)\b(?:i was wrong|my mistake|take that back|scratch that|on second "
    r"thought|revert(?:ed|ing)?|correction)\b"
)
_MAX_NOTES_PER_MESSAGE = 12
_MIN_ECHO = 30
_MAX_ECHOED_REPLIES = 20


def is_taken_back(quote: str, source: Event, events: list[Event]) -> bool:
    """Whether the assistant, later in the session, retracts something on the same topic."""
    topic = topic_words(quote)
    return any(
        event.type == EXPLANATION
        and event.time > source.time
        and re.search(_RETRACTION, event.text)
        and topic & topic_words(event.text)
        for event in events
    )


def _is_echo(quote: str, prompt: Event, replies: list[Event]) -> bool:
    """Whether the person may have copied it from what the assistant wrote."""
    if len(quote) < _MIN_ECHO:
        return False
    passage = plain(quote).rstrip(".")
    end = bisect_left(replies, prompt.time, key=lambda reply: reply.time)
    latest = replies[max(end - _MAX_ECHOED_REPLIES, 0) : end]
    return any(passage in plain(reply.text) for reply in latest)


def _statements(event: Event, replies: list[Event]) -> list[statements.Statement]:
    if event.type == REQUEST:
        found = statements.from_user(authorship.typed(event))
        for statement in found:
            # An answer leans on its question, unless it says itself that it lasts.
            leans = "question" in event.detail and not statement.is_outspoken
            if leans or _is_echo(statement.quote, event, replies):
                statement.is_certain = False
        return found
    is_reply = event.type == EXPLANATION and not event.agent and not event.is_rewound
    if is_reply and re.search("because|since|so that", event.text):
        choices = statements.from_assistant(event.text)
        return [choice for choice in choices if not is_taken_back(choice.quote, event, replies)]
    return []


def said_in(event: Event, replies: list[Event]) -> Iterator[Note]:
    """The notes that a prompt or reply gives. `replies` are its session's, oldest first."""
    basis = "user" if event.type == REQUEST else "assistant"
    for statement in _statements(event, replies)[:_MAX_NOTES_PER_MESSAGE]:
        yield Note(
            statement.kind,
            statement.quote,
            [Evidence(basis, event.time, statement.quote, [event.number], event.session_id)],
            subject=subject_of(statement.quote),
            reason=statement.reason,
            confidence=0.9 if statement.is_certain else 0.6,
            branch=event.branch,
            state=ACTIVE if statement.is_certain else SUGGESTED,
        )


def notes_from(events: list[Event], after: int) -> list[Note]:
    """The notes that a session's events give, but for those that rest on events up to `after`."""
    events = [event for event in events if not event.is_rewound]
    proven = [*outcomes.project_commands(events), *outcomes.fixes(events)]
    replies = [event for event in events if event.type == EXPLANATION]
    found = [note for event in events if event.number > after for note in said_in(event, replies)]
    found += [note for note in proven if max(note.evidence[0].events) > after]
    return sorted(found, key=lambda note: note.created)


def summary_of(events: list[Event]) -> str:
    events = [event for event in events if not event.is_rewound]
    requests = [authorship.gist(event) for event in events if event.type == REQUEST]
    replies = [event.text for event in events if event.type == EXPLANATION and not event.agent]
    files = list(
        dict.fromkeys(p for event in events if event.type == CODE_EDIT for p in event.files)
    )
    opening = next((text for text in requests if len(text) > 25), requests[0] if requests else "")
    parts = [f"Asked: {_start_of(opening)}"] if opening else []
    if files:
        more = ", …" if len(files) > 4 else ""
        parts.append(f"Edited {counted(len(files), 'file')}: {', '.join(files[:4])}{more}")
    parts += [f"Ended with: {_start_of(text)}" for text in replies[-1:]]
    return " | ".join(parts)


def _start_of(text: str) -> str:
    line = " ".join(text[:2000].split())
    return line if len(line) <= 160 else line[:160].rpartition(" ")[0] + "…"
