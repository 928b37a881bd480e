"""The distiller that needs no LLM."""

import re
from collections.abc import Iterator

from memory_rlm.event import CODE_EDIT, EXPLANATION, REQUEST, Event
from memory_rlm.knowledge import outcomes, statements
from memory_rlm.knowledge.meaning import topic_words
from memory_rlm.note import Evidence, Note
from memory_rlm.text import counted

_RETRACTION = (
    r"(?i)\b(?:i was wrong|my mistake|take that back|scratch that|on second "
    r"thought|revert(?:ed|ing)?|correction)\b"
)
_MOST_NOTES_PER_MESSAGE = 12


def subject_of(text: str) -> str:
    words = [word.strip(".,:;!?()\"'`*") for word in text.split()]
    return " ".join([word for word in words if topic_words(word)][:4])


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


def _statements(event: Event, events: list[Event]) -> list[statements.Statement]:
    if event.type == REQUEST:
        return statements.from_user(event.text)
    if (
        event.type == EXPLANATION
        and not event.agent
        and re.search("because|since|so that", event.text)
    ):
        return [
            s
            for s in statements.from_assistant(event.text)
            if not is_taken_back(s.quote, event, events)
        ]
    return []


def _said(events: list[Event], after: int) -> Iterator[Note]:
    for event in events:
        if event.number <= after:
            continue
        basis = "user" if event.type == REQUEST else "assistant"
        for statement in _statements(event, events)[:_MOST_NOTES_PER_MESSAGE]:
            yield Note(
                statement.kind,
                statement.quote,
                [Evidence(basis, event.time, statement.quote, [event.number], event.session_id)],
                subject=subject_of(statement.quote),
                reason=statement.reason,
                confidence=statement.confidence,
                branch=event.branch,
            )


def notes_from(events: list[Event], after: int) -> list[Note]:
    """The notes that a session's events give, but for those that rest on events up to `after`."""
    proven = [*outcomes.project_commands(events), *outcomes.fixes(events)]
    found = [*_said(events, after), *(n for n in proven if max(n.evidence[0].events) > after)]
    return sorted(found, key=lambda note: note.created)


def summary_of(events: list[Event]) -> str:
    requests = [event.text for event in events if event.type == REQUEST]
    replies = [event.text for event in events if event.type == EXPLANATION and not event.agent]
    files = list(
        dict.fromkeys(p for event in events if event.type == CODE_EDIT for p in event.files)
    )
    opening = next((text for text in requests if len(text) > 25), requests[0] if requests else "")
    parts = [f"Asked: {_start_of(opening)}"] if opening else []
    if files:
        parts.append(
            f"Edited {counted(len(files), 'file')}: {', '.join(files[:4])}"
            + ", …" * (len(files) > 4)
        )
    parts += [f"Ended with: {_start_of(text)}" for text in replies[-1:]]
    return " | ".join(parts)


def _start_of(text: str) -> str:
    line = " ".join(text[:2000].split())
    return line if len(line) <= 160 else line[:160].rpartition(" ")[0] + "…"
