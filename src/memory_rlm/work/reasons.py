"""Why an edit or a commit was made: its request, the reasoning, and what was rejected."""

from __future__ import annotations

import re
from sqlite3 import Connection

from memory_rlm.capture import authorship
from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import EXPLANATION, REQUEST, Event
from memory_rlm.store import passages, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import phrasing, turns
from memory_rlm.work.turns import Turn

_CHARS = 420
_MAX_REJECTED = 4
_TURNED_DOWN = (
    r"(?i)\b(?:rejected|ruled out|decided against|considered\b.{0,80}\bbut|tried\b.{0,80}\bbut|"
    r"(?:did not|didn't|won't|wouldn't|would not) work|not worth|alternative\w* (?:was|would)|"
    r"(?:chose|picked|went with|opted|decided|use[ds]?|kept)\b.{0,80}"
    r"\b(?:over|rather than|instead of)\b.{0,120}\b(?:because|since|as|which|so)|"
    r"(?:chose|went with|opted)\b.{0,80}\b(?:over|instead|rather)|"
    r"(?:did not|didn't|not) (?:use|choose|pick|go with)\b.{0,80}\b(?:because|since|as))\b"
)
_OBJECTS = r"(?i)^\W*(?:no|nope|don'?t|do not|stop|wait|not)\b|\b(?:instead|rather|don'?t want)\b"

# An event, with the words that are taken from it.
Said = tuple[Event, str]


def turns_of(db: Connection, own: list[Piece]) -> list[Turn]:
    return [turn for piece in own for turn in turns.of(pieces.events_of(db, piece))]


def rejected_in(found: list[Turn]) -> list[Said]:
    """The person's objections come before what the assistant says it passed over."""
    objections, passed_over = [], []
    for event in (event for turn in found for event in turn.events):
        if event.type == REQUEST and (typed := authorship.typed(event)):
            # What is said to a plan is as often a go-ahead.
            is_refusal = event.detail.get("rejected") not in (None, "ExitPlanMode")
            if is_refusal or (len(typed) > 20 and re.search(_OBJECTS, typed[:300])):
                objections.append((event, clipped(typed, 220)[0]))
        elif turns.plan_text(event) or (event.type == EXPLANATION and not event.agent):
            said = (s for s in phrasing.sentences(event.text) if re.search(_TURNED_DOWN, s))
            passed_over += [(event, clipped(s, 220)[0]) for s in said if s.endswith(".")]
    distinct = {text: (event, text) for event, text in [*objections[-2:], *passed_over]}
    return list(distinct.values())[:_MAX_REJECTED]


def _from_plan(events: list[Event], deed: Event) -> list[Said]:
    """How the last plan before it begins, and what that says of the edited file."""
    plans = [event for event in events if event.time <= deed.time and turns.plan_text(event)]
    names = [path.rpartition("/")[2] for path in deed.files]
    found = []
    for plan in plans[-1:]:
        about = [text for _, text in passages.of(plan)[1:] if any(name in text for name in names)]
        found += [(plan, phrasing.gist(turns.plan_text(plan), _CHARS))]
        found += [(plan, clipped(text, _CHARS)[0]) for text in about[:1]]
    return found


class Reasons:
    """`deed` is an edit or a commit, and `own` are the pieces of its work."""

    def __init__(self, db: Connection, own: list[Piece], deed: Event) -> None:
        every = turns_of(db, own)
        until = [turn for turn in every if turn.events[0].time <= deed.time]
        if not deed.files:
            # A commit is for the edits before it.
            while len(until) > 1 and not until[-1].edits and any(turn.edits for turn in until):
                until.pop()
        asking = [turn for turn in until if turn.has_subject] or until
        # The work's first request, and the one that led to the deed.
        leading = dict.fromkeys([*asking[:1], *asking[-1:]])
        self.requests = [turn.request for turn in leading if turn.request]
        since = until[until.index(asking[-1]) :] if asking else []
        said = [e for turn in since for e in turn.replies if e.time <= deed.time]
        causes = [(reply, phrasing.cause_in(reply.text, _CHARS)) for reply in said]
        remarks = [
            (reply, phrasing.gist(reply.text, _CHARS))
            for reply in said
            if not phrasing.is_narration(reply.text) or " because " in reply.text
        ]
        reasoning = [each for each in causes if each[1]][-1:] or remarks[-1:]
        reasoning += _from_plan([event for turn in until for event in turn.events], deed)
        closing = until[-1].conclusion if until else None
        if closing and closing.time > deed.time - (0 if deed.files else float("inf")):
            reasoning.append((closing, phrasing.gist(closing.text, _CHARS)))
        self.reasoning: list[Said] = list(
            {text: (e, text) for e, text in reasoning if text}.values()
        )
        self.rejected = rejected_in(until[-6:])
