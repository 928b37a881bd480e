"""Fit a briefing's sections into a budget."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

from memory_rlm.core.text import counted, utf16_length

HOST_LIMIT = 10_000
_OPENING = "<memory-rlm>"
_CLOSING = "</memory-rlm>"
_FOOTER = (
    "memory_search finds more; memory_get gives any [id] whole.\n"
    "Call memory_remember for a lasting rule or correction (quote the user), a settled decision "
    "with its reason, or an approach given up."
)
_FOOTER_RESERVE = len(_FOOTER) + 162
_RUNNERS_UP = 5


class Item:
    """One line, in forms from the shortest to the fullest. Lines are shown by `position`.

    For the receipt, `ids` name what it shows and `factors` multiply to its score. `time` is the
    moment whose age it gives, if it gives one.
    """

    __slots__ = ("chosen", "factors", "forms", "ids", "position", "time")

    def __init__(
        self,
        *forms: str,
        position: float = 0,
        ids: Sequence[str] = (),
        factors: dict[str, float] | None = None,
        time: float | None = None,
    ) -> None:
        self.time = time
        self.forms = list(dict.fromkeys(forms))
        self.position = position
        self.ids = list(ids)
        self.factors = factors or {}
        self.chosen = -1

    @property
    def score(self) -> float:
        return math.prod(self.factors.values())

    def entry(self, left_out: str, section: str = "") -> dict[str, object]:
        return {
            "ids": self.ids,
            "section": section,
            "chars": len(self.forms[max(self.chosen, 0)]),
            "score": round(self.score, 2) if self.factors else None,
            "factors": {name: round(value, 2) for name, value in self.factors.items()},
            "left_out": left_out,
        }


class Section:
    """Items come most wanted first. `share` is the part of the budget that it can count on.

    `noun` names the items in the line about what was left out; a `capped` section gets no more
    than its share. `more` counts further items, which had no hope of room. `name` stands for the
    title in a receipt, which must hold nothing that may have to be forgotten, such as a branch.
    `time` is the moment whose age the title gives.
    """

    __slots__ = ("capped", "items", "more", "name", "noun", "share", "time", "title")

    def __init__(
        self,
        title: str,
        items: Sequence[Item],
        share: float,
        noun: str = "",
        capped: bool = False,
        more: int = 0,
        name: str = "",
        time: float | None = None,
    ) -> None:
        self.time = time
        self.name = name or title
        self.more = more
        self.title = title
        self.items = items
        self.share = share
        self.noun = noun
        self.capped = capped

    def least_size(self) -> int:
        return sum(len(item.forms[0]) + 3 for item in self.items)

    def shown(self) -> list[Item]:
        return sorted((i for i in self.items if i.chosen >= 0), key=lambda item: item.position)


def within_reach(items: Iterable[Item], budget: int) -> list[Item]:
    """The first items that could fit, and the runners-up that a receipt names."""
    taken: list[Item] = []
    rest = iter(items)
    for item in rest:
        taken.append(item)
        if (budget := budget - len(item.forms[0]) - 3) < 0:
            break
    return [*taken, *islice(rest, _RUNNERS_UP)]


class _Filler:
    def __init__(self, room: int) -> None:
        self.room = room
        self.taken: set[str] = set()

    def add(self, section: Section, allowance: float) -> None:
        """Take items in their shortest form, stopping at the first that does not fit."""
        heading = 0 if section.shown() else utf16_length(section.title) + 5
        for item in section.items:
            if item.chosen >= 0 or item.forms[0] in self.taken:
                continue
            cost = heading + utf16_length(item.forms[0]) + 3
            if cost > min(allowance, self.room):
                return
            item.chosen, heading = 0, 0
            self.taken.update(item.forms)
            self.room -= cost
            allowance -= cost

    def lengthen(self, section: Section, step: int) -> None:
        for item in section.items:
            if item.chosen == step - 1 and step < len(item.forms):
                cost = utf16_length(item.forms[step]) - utf16_length(item.forms[step - 1])
                if cost <= self.room:
                    item.chosen = step
                    self.room -= cost


def _left_out(sections: Sequence[Section], unlisted: dict[str, int]) -> str:
    missing: dict[str, int] = {}
    shown = {form for section in sections for item in section.shown() for form in item.forms}
    for section in sections:
        count = len({item.forms[0] for item in section.items} - shown) + section.more
        if count and section.noun:
            missing[section.noun] = missing.get(section.noun, 0) + count
    missing |= {noun: count for noun, count in unlisted.items() if count > 0}
    parts = [counted(count, noun) for noun, count in missing.items()]
    if len(", ".join(parts)) > _FOOTER_RESERVE - len(_FOOTER) - 16:
        parts = [counted(sum(missing.values()), "item")]
    return f"Left out: {', '.join(parts)}. " if parts else ""


def tagged(*lines: str) -> str:
    return "\n".join([_OPENING, *lines, _CLOSING])


def render(
    intro: str,
    sections: Sequence[Section],
    budget: int,
    unlisted: dict[str, int],
    compact: bool = False,
) -> str:
    """The briefing, within `budget` UTF-16 units; empty if nothing fits.

    `unlisted` counts, by noun, what never became an item. `compact` does without the last line.
    """
    frame = utf16_length(_OPENING + intro + _CLOSING) + (2 if compact else _FOOTER_RESERVE)
    total = min(budget, HOST_LIMIT) - frame
    filler = _Filler(total)
    # If all the shares come to more than the whole, the later sections must not go without.
    claimed = sum(min(section.share * total, section.least_size()) for section in sections)
    for section in sections:
        filler.add(section, section.share * total * min(total / max(claimed, 1), 1))
    growing = [section for section in sections if not section.capped]
    for section in growing:
        filler.add(section, total)
    for step in (1, 2):
        for section in growing:
            filler.lengthen(section, step)

    lines = []
    for section in sections:
        if items := section.shown():
            lines += [
                "",
                f"## {section.title}",
                *(f"- {item.forms[item.chosen]}" for item in items),
            ]
    if not lines:
        return ""
    if compact:
        return tagged(intro, *filter(None, lines))
    footer = _left_out(sections, unlisted) + _FOOTER
    return tagged(intro, *lines, "", footer)


def entries_of(sections: Sequence[Section]) -> list[dict[str, object]]:
    """After `render`, what was shown and the first few that were not. Lines without ids add up."""
    entries = []
    for section in sections:
        title = section.name
        entries += [item.entry("", title) for item in section.shown() if item.ids]
        if others := [item.forms[item.chosen] for item in section.shown() if not item.ids]:
            entries.append(Item("".join(others)).entry("", title))
        missing = [item for item in section.items if item.chosen < 0 and item.ids]
        entries += [item.entry("no room", title) for item in missing[:_RUNNERS_UP]]
    return entries


def dated_lines(sections: Sequence[Section]) -> dict[str, float]:
    """After `render`, each line that gives an age, with the moment that it is counted from."""
    times = {f"## {section.title}": section.time for section in sections}
    times |= {f"- {i.forms[i.chosen]}": i.time for section in sections for i in section.shown()}
    return {line: time for line, time in times.items() if time is not None}
