"""Choose the words that say what came of a piece of work."""

from __future__ import annotations

import re

from memory_rlm.core.event import BASH_CMD, Event
from memory_rlm.store import passages
from memory_rlm.work import phrasing, titles
from memory_rlm.work.turns import Turn

_TRAILER = r"(?im)^(?:[a-z]+(?:-[a-z]+)+: .*|\W*generated with .*)$"
_READ_CHARS = 600
_MIN_MESSAGE_WORDS = 4
# The share of a subject's words that a text must have to be about it.
_ON_SUBJECT, _NEAR_SUBJECT = 0.4, 0.25


def text_of(event: Event) -> str:
    """A reply, or the body of a commit's or pull request's message."""
    if event.type != BASH_CMD:
        return event.text
    message = passages.prose(event).strip()
    if "git commit" in event.command:
        message = message.partition("\n")[2]
    return re.sub(_TRAILER, "", message).strip()


def _share(subject: set[str], text: str) -> float:
    return len(subject & phrasing.subject_words(text[:_READ_CHARS])) / max(len(subject), 1)


def _messages(turns: list[Turn], title: set[str]) -> list[Event]:
    """The commits and pull requests whose messages explain the title, the nearest to it first."""
    shares = {}
    for event in (e for turn in turns for e in turn.events if e.type == BASH_CMD):
        if len(phrasing.subject_words(text_of(event)[:_READ_CHARS])) >= _MIN_MESSAGE_WORDS:
            message = passages.prose(event).strip()
            subject = message.partition("\n")[0]
            if "git commit" not in event.command or titles.of_commit(subject):
                shares[event] = _share(title, subject) + _share(title, message)
    return sorted((e for e in shares if shares[e] >= 2 * _ON_SUBJECT), key=lambda e: -shares[e])


def _reports(turns: list[Turn], subject: set[str]) -> list[Turn]:
    """The first turn that edited did what was asked, unless it failed or a later one did more."""
    chosen: list[Turn] = []
    best = 0.0, 0
    for turn in turns:
        if not (turn.edits and turn.conclusion):
            continue
        fitness = _share(subject, turn.conclusion.text), len(turn.edits)
        if not chosen or phrasing.says_it_failed(turn.asked):
            is_better = True
        else:
            is_better = fitness >= best and not chosen[0].is_handed_plan
        if is_better:
            chosen.insert(0, turn)
            best = fitness
    return chosen


def _is_about(subject: set[str], turn: Turn, least_share: float) -> bool:
    said = turn.conclusion.text if turn.conclusion else ""
    return not subject or _share(subject, said) >= least_share


def correction(turns: list[Turn]) -> Turn | None:
    """A change of course after all that was done is the last word."""
    doing = [t for t in turns if t.edits] or [t for t in turns if t.has_subject] or turns[:1]
    last_turns = turns[max(turns.index(doing[-1]), 1) :]
    return next((t for t in last_turns[::-1] if phrasing.changes_course(t.asked)), None)


def candidates(turns: list[Turn], title: str) -> list[Event]:
    """Best first. Of work that broke off among its edits there may be none."""
    opening = next((phrasing.subject_words(t.asked[:200]) for t in turns if t.has_subject), set())
    named = phrasing.subject_words(title)
    if editing := [index for index, turn in enumerate(turns) if turn.edits]:
        found = _messages(turns, named)
        later = turns[editing[0] :][::-1]
        ending = _reports(turns, named or opening)
        ending += [turn for turn in later if _is_about(named or opening, turn, _ON_SUBJECT)]
    else:
        found = []
        asking = [turn for turn in turns if turn.has_subject]
        ending = [
            turn
            for turn in asking[::-1]
            if _is_about(opening, turn, _NEAR_SUBJECT) or phrasing.refers_back(turn.asked)
        ]
        ending += [*asking[:1], *turns[::-1]]
    return found + [turn.conclusion for turn in ending if turn.conclusion]
