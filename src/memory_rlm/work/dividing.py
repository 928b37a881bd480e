"""Divide a session's turns where the subject changes."""

from __future__ import annotations

import re
from itertools import takewhile

from memory_rlm.store.words import stem
from memory_rlm.work import phrasing, reversals, titles
from memory_rlm.work.turns import Turn, plan_text

_LONG_PAUSE_SECONDS = 4 * 3600
_PAUSE_SECONDS = 1800
_TURNS_AHEAD = 3
_UNFAMILIAR = 0.2
_ANNOUNCES_NEW = (
    r"(?i)\b(?:new|next|different|another|separate) (?:task|topic|feature|bug|subject)\b|"
    r"^\W*(?:\w+\W+)?(?:unrelated|separately|something (?:else|different)|switching gears)"
)


class _Stretch:
    """The turns of the piece that is being formed."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.files: set[str] = set()
        self.opening: set[str] = set()
        self.is_committed = False
        # The one on which it last edited or committed.
        self.branch: str | None = None

    def add(self, turn: Turn) -> None:
        self.turns.append(turn)
        self.files.update(turn.files)
        if turn.has_subject and not self.opening:
            self.opening = phrasing.subject_words(turn.asked[:200])
        self.is_committed = turn.has_commit or (self.is_committed and not turn.edits)
        if turn.edits or turn.has_commit or not self.files:
            self.branch = turn.events[-1].branch or self.branch

    def _familiarity(self, turn: Turn) -> float:
        """The share of a request's words that these turns have used."""
        said = [each.last_reply.text[:3000] for each in self.turns[-4:] if each.last_reply]
        known = phrasing.subject_words(" ".join([*said, *self.files]))
        return len(turn.subject & known.union(*(t.subject for t in self.turns))) / len(turn.subject)

    def _is_taken_back_by(self, turn: Turn) -> bool:
        things = reversals.taken_back(turn.sentences[:2])
        return any(self.opening.issuperset(map(stem, thing)) for thing in things)

    def _plans_anew(self, turn: Turn) -> bool:
        def planned(turns: list[Turn]) -> set[str]:
            texts = (plan_text(event) for each in turns for event in each.events)
            return set(map(titles.of_plan, filter(None, texts)))

        return bool((new := planned([turn])) and new - planned(self.turns))

    def ends_before(self, turn: Turn, ahead: list[Turn]) -> bool:
        """`ahead` are the turn and the go-aheads and follow-ups after it."""
        if turn.is_handed_plan:
            return bool(self.files)
        if self.files and not turn.edits and self._plans_anew(turn):
            return True
        if not turn.has_subject or not (self.opening or self.files):
            return False
        if re.search(_ANNOUNCES_NEW, turn.asked[:120]):
            return True
        if self.files and self._is_taken_back_by(turn):
            return True
        branch = turn.events[0].branch or self.branch
        if branch == self.branch and titles.is_named_for_its_work(branch):
            is_planned = any(plan_text(event) for each in ahead for event in each.events)
            return is_planned and bool(self.files)
        pause = turn.events[0].time - self.turns[-1].events[-1].time
        signs = self.is_committed + (pause > _PAUSE_SECONDS) + (pause > _LONG_PAUSE_SECONDS)
        signs += branch != self.branch
        if _follows_up(turn):
            return False
        familiarity = self._familiarity(turn)
        if not (turn.task or signs or familiarity < _UNFAMILIAR):
            return False
        coming_files = next((each.files for each in ahead if each.files), [])
        if self.files and coming_files:
            if self.files.isdisjoint(coming_files):
                return familiarity < 0.4 + 0.15 * signs
            return familiarity < 0.2 * signs
        if not (turn.task or coming_files) or familiarity > 0.15 + 0.1 * signs:
            return False
        # A question in passing has an answer that stays with the subject.
        answer = turn.last_reply.text[:1500] if turn.last_reply else ""
        return len(self.opening & phrasing.subject_words(answer)) <= signs


def _follows_up(turn: Turn) -> bool:
    is_next_task = turn.task and re.match(r"(?i)and|so\b|then", turn.asked)
    return not turn.has_subject or (phrasing.refers_back(turn.asked) and not is_next_task)


def divide(turns: list[Turn]) -> list[list[Turn]]:
    stretches = [_Stretch()]
    for index, turn in enumerate(turns):
        following = takewhile(_follows_up, turns[index + 1 : index + _TURNS_AHEAD])
        if index and stretches[-1].ends_before(turn, [turn, *following]):
            stretches.append(_Stretch())
        stretches[-1].add(turn)
    return [stretch.turns for stretch in stretches if stretch.turns]
