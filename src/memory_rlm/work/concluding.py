"""Choose the words that say what came of a piece of work."""

from __future__ import annotations

from itertools import takewhile

from memory_rlm.core.event import BASH_CMD, Event
from memory_rlm.store import passages
from memory_rlm.work import phrasing, titles
from memory_rlm.work.turns import Turn, runs_commit

_READ_CHARS = 600
_MIN_MESSAGE_WORDS = 4
# The share of a subject's words that a text must have to be about it.
_ON_SUBJECT, _NEAR_SUBJECT = 0.4, 0.25


def text_of(event: Event) -> str:
    """A reply, or the body of a commit's or pull request's message."""
    return passages.message_of(event)[1] if event.type == BASH_CMD else event.text


def _share(subject: set[str], text: str) -> float:
    return len(subject & phrasing.subject_words(text[:_READ_CHARS])) / max(len(subject), 1)


def _messages(turns: list[Turn], title: set[str]) -> list[Event]:
    """The commits and pull requests whose messages explain the title, the nearest to it first."""
    shares: dict[Event, float] = {}
    last_commit = None
    for event in (e for turn in turns for e in turn.events if e.type == BASH_CMD):
        subject, body = passages.message_of(event)
        if runs_commit(event):
            if last_commit and subject and "--amend" in event.command:
                shares.pop(last_commit, None)
            last_commit = event
        is_made = event is last_commit if subject else "/pull/" in event.output
        if not is_made or (subject and not titles.of_commit(subject)):
            continue
        if len(phrasing.subject_words(body[:_READ_CHARS])) >= _MIN_MESSAGE_WORDS:
            opening = subject or body.partition("\n")[0]
            shares[event] = _share(title, opening) + _share(title, f"{subject}\n{body}")
    return sorted((e for e in shares if shares[e] >= 2 * _ON_SUBJECT), key=lambda e: -shares[e])


def _reports(turns: list[Turn], subject: set[str]) -> list[Turn]:
    """The first turn that edited did what was asked, unless a later one did more of it."""
    chosen: list[Turn] = []
    best = 0.0, 0
    for turn in turns:
        if turn.edits and turn.conclusion:
            fitness = _share(subject, turn.conclusion.text), len(turn.edits)
            if fitness >= best and not (chosen and chosen[0].is_handed_plan):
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
        # What was said of an attempt that failed no longer holds.
        retries = takewhile(lambda at: phrasing.says_it_failed(turns[at].asked), editing[1:])
        attempt = turns[max([editing[0], *retries]) :]
        found = _messages(attempt, named)
        ending = _reports(attempt, named or opening)
        ending += [turn for turn in attempt[::-1] if _is_about(named or opening, turn, _ON_SUBJECT)]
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
