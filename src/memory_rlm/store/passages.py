"""Divide what was written in words into passages, each short enough to be one search result.

A passage is known by a key that holds its event's number. Every other event is found whole, and
its key is its number.
"""

from __future__ import annotations

import re

from memory_rlm.core.event import (
    BASH_CMD,
    CODE_EDIT,
    EXPLANATION,
    NEW_TEXT_MARK,
    PLAN,
    REQUEST,
    TITLE,
    Event,
)

FIRST_KEY = 1 << 48
_PER_EVENT = 256
MAX_CHARS = 560
# A heading begins a new passage, unless that would leave less than this before it.
_MIN_CHARS = 220
_MESSAGE = r"(?s)\b((?:git commit|gh pr create)\b[^\n]*)<<-?\W*(\w+)\W*?\n(.*?)\n\s*\2\b"
_TRAILER = r"(?i)|[\w-]+-(?:by|id|checkpoint|session): .*|\W*generated with \[.*"
_PROSE_FILES = (".md", ".mdx", ".rst", ".adoc")


def key_of(number: int, index: int = 0) -> int:
    return FIRST_KEY + number * _PER_EVENT + index


def event_of(key: int) -> int:
    return key if key < FIRST_KEY else (key - FIRST_KEY) // _PER_EVENT


def index_of(key: int) -> int:
    return 0 if key < FIRST_KEY else key % _PER_EVENT


def event_sql(key: str) -> str:
    """`event_of`, as an SQL expression."""
    return f"iif({key} < {FIRST_KEY}, {key}, ({key} - {FIRST_KEY}) / {_PER_EVENT})"


def is_all_prose(event: Event) -> bool:
    return event.type in (REQUEST, EXPLANATION, TITLE) or (event.type == PLAN and event.is_plain)


def prose(event: Event) -> str:
    """A prompt, reply or plan, a document as it was written, or a commit's or PR's message."""
    if is_all_prose(event):
        question = event.detail.get("question")
        return f"Asked: {question}\nAnswer: {event.text}" if question else event.text
    is_written = event.type == CODE_EDIT and event.text.startswith("Wrote ")
    if is_written and any(path.endswith(_PROSE_FILES) for path in event.files):
        return event.text.partition(NEW_TEXT_MARK)[2]
    return "\n".join(message_of(event)).strip()


def message_of(event: Event) -> tuple[str, str]:
    """From a here-document: a commit's subject and body, or a pull request's body."""
    found = event.type == BASH_CMD and "<<" in event.command and re.search(_MESSAGE, event.command)
    if not found:
        return "", ""
    lines = found[3].strip().split("\n")
    is_commit = found[1].rfind("git commit") > found[1].rfind("gh pr create")
    subject = lines.pop(0) if is_commit else ""
    while lines and re.fullmatch(_TRAILER, lines[-1].strip()):
        lines.pop()
    return subject, "\n".join(lines).strip()


def _cut(line: str) -> list[str]:
    """A long line in parts that end with a sentence, or else with a word."""
    parts, start = [], 0
    while len(line) - start > MAX_CHARS:
        low, high = start + _MIN_CHARS, start + MAX_CHARS
        ends = (line.rfind(mark, low, high) for mark in (". ", "。", " "))
        end = next((at + 1 for at in ends if at > 0), high)
        parts.append(line[start:end].strip())
        start = end
    return [*parts, line[start:].strip()]


def split(text: str) -> list[tuple[str, str]]:
    """Each passage, on one line, after the heading that it continues under."""
    if len(text) <= MAX_CHARS:
        return [("", " ".join(text.split()))] if text.strip() else []
    found: list[tuple[str, str]] = []
    above = heading = passage = ""
    in_code = False
    for raw in text.splitlines():
        if not (line := " ".join(raw.split())):
            continue
        in_code ^= line[:3] == "```"
        is_heading = line[0] == "#" and not in_code and line.lstrip("#")[:1] == " "
        for part in filter(None, _cut(line)) if len(line) > MAX_CHARS else (line,):
            is_full = len(passage) + len(part) >= MAX_CHARS
            if len(passage) >= _MIN_CHARS and (is_full or is_heading):
                found.append((above, passage))
                above, passage = "" if is_heading else heading, ""
            passage = f"{passage} {part}" if passage else part
        if is_heading:
            heading = line.lstrip("# ")[:100]
    found.append((above, passage))
    if len(found) > _PER_EVENT:
        found[_PER_EVENT - 1 :] = [("", " ".join(each for _, each in found[_PER_EVENT - 1 :]))]
    return found


def of(event: Event) -> list[tuple[str, str]]:
    return split(prose(event))


def texts(event: Event) -> dict[int, str]:
    """By key, each passage as it is indexed and embedded."""
    return {
        key_of(event.number, index): f"{heading}: {passage}" if heading else passage
        for index, (heading, passage) in enumerate(of(event))
    }
