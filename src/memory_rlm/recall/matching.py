"""Score events against a query's words. A turn is read together with its neighbours."""

import math
from collections.abc import Collection
from sqlite3 import Connection

from memory_rlm.store import fulltext, history, words

# How much a word counts if it stands one or two turns away, before or after.
NEIGHBOUR_WEIGHTS = {-2: 0.45, -1: 0.7, 1: 0.45, 2: 0.3}
_CANDIDATES = 80
_ROWS_PER_PHRASE = 3000
# In a large memory, a word found in this share of events tells little and costs much.
_LARGE = 20_000
_TOO_COMMON = 0.02


class Matches:
    """For each phrase, its weight (rarer is heavier) and how strongly each event has it."""

    def __init__(
        self,
        db: Connection,
        phrases: list[str],
        filters: fulltext.Filters,
        besides: Collection[int] = (),
    ) -> None:
        """The events in `besides` count as not being there."""
        self.total = total = max(fulltext.size(db), 1)
        counts = {phrase: fulltext.count(db, words.forms(phrase)) for phrase in phrases}
        self.weights = {
            p: math.log(1 + (total - min(n, total) + 0.5) / (n + 0.5)) for p, n in counts.items()
        }
        wanted = [phrase for phrase in phrases if counts[phrase]]
        if total > _LARGE:
            rarest = sorted(wanted, key=lambda phrase: counts[phrase])[:1]
            wanted = [
                phrase for phrase in wanted if counts[phrase] <= _TOO_COMMON * total
            ] or rarest
        self.strengths = {
            phrase: fulltext.strengths(db, words.forms(phrase), filters, _ROWS_PER_PHRASE)
            for phrase in wanted
        }
        # A word that was not looked up must not count as missing.
        self.weights = {p: w for p, w in self.weights.items() if p in wanted or not counts[p]}
        self.own: dict[int, float] = {}
        for phrase, found in self.strengths.items():
            for number in besides:
                found.pop(number, None)
            for number, strength in found.items():
                self.own[number] = self.own.get(number, 0) + self.weights[phrase] * strength

    def is_known(self, phrase: str) -> bool:
        return bool(self.strengths.get(phrase))

    def strengths_in(self, numbers: list[int]) -> dict[str, float]:
        """The phrases that these events have between them."""
        best = {p: max(found.get(n, 0) for n in numbers) for p, found in self.strengths.items()}
        return {phrase: strength for phrase, strength in best.items() if strength}

    def coverage(self, numbers: list[int]) -> float:
        """Their share of the query's weight."""
        had = sum(self.weights[phrase] for phrase in self.strengths_in(numbers))
        return had / (sum(self.weights.values()) or 1)

    def with_neighbours(self, number: int, neighbours: dict[int, int]) -> float:
        """Each phrase counts once, where it counts most, so neighbours add what the turn lacks."""
        places = [
            (number, 1.0),
            *((n, NEIGHBOUR_WEIGHTS[offset]) for offset, n in neighbours.items()),
        ]
        return sum(
            self.weights[phrase] * max(found.get(n, 0) * weight for n, weight in places)
            for phrase, found in self.strengths.items()
        )


def best(scores: dict[int, float], count: int = _CANDIDATES) -> list[int]:
    return sorted(scores, key=lambda number: (-scores[number], -number))[:count]


def neighbourhoods(db: Connection, numbers: list[int]) -> dict[int, dict[int, int]]:
    """For each of these events and the turns next to them, the turns around it by offset."""
    found: dict[int, dict[int, int]] = {}
    for number in numbers:
        before, after = history.turns_around(db, number, 3)
        line = dict(enumerate([*before, number, *after], -len(before)))
        for centre in (-1, 0, 1):
            if centre in line:
                found[line[centre]] = {
                    o: line[centre + o] for o in NEIGHBOUR_WEIGHTS if centre + o in line
                }
    return found
