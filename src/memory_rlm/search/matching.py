"""Which passages, events and pieces of work have a query's words, and how much each word counts."""

import math
from collections.abc import Collection, Iterable
from sqlite3 import Connection

from memory_rlm.search import ranking
from memory_rlm.store import fulltext, passages, pieces, words
from memory_rlm.work.phrasing import EVERYDAY

# Of a commoner word, only the rows that also have a rarer one are read.
_MAX_ROWS = 8000
# In a hook, someone is waiting.
_HURRIED_ROWS = 2500
_MAX_RARE_PHRASES = 12
_MAX_PIECES = 3000
# Other forms are looked for only if the word itself is in fewer rows than this.
_FEW_ROWS = 300
# What a question may say, whatever it asks about.
_ASKING = frozenset(
    """behind came cause caused choose chose come couldn decide decided decision didn doesn end
    ended ever handle handled happen happened happens isn made never pick picked problem rather
    reason reasoning settle settled sometimes turned wasn weren whether wrong""".split()
)


class Matches:
    """`weights` add up to 1, and a rarer phrase has more. `own` is each row's share of them."""

    def __init__(
        self,
        db: Connection,
        text: str,
        phrases: list[str],
        filters: fulltext.Filters,
        hurry: bool = False,
        besides: Collection[int] = (),
    ) -> None:
        """With `hurry`, only passages are looked at, and fewer of them.

        The passages of the events in `besides` count as not being there.
        """
        self._absent = {passages.key_of(n, index) for n in besides for index in range(4)}
        self.db = db
        self._limit = _HURRIED_ROWS if hurry else _MAX_ROWS
        self._ranges = (True,) if hurry else (True, False)
        self._filters = filters
        english = words.is_english(text)
        self._expressions: dict[str, str] = {}
        self.counts: dict[str, float] = {}
        # By phrase, those of `besides` that have it.
        self.absent_events: dict[str, set[int]] = {}
        # By phrase, the rows that have it, and those that have only another form of it.
        self._rows: dict[str, set[int]] = {}
        self._other_rows: dict[str, set[int]] = {}
        cut_short = [p for p in phrases if not self._look_up(p, words.forms(p, english))]
        self._complete(cut_short)

        self.total = total = max(fulltext.size(db), *self.counts.values(), 1)
        weights = {
            phrase: math.log(1 + (total - count + 0.5) / (count + 0.5))
            * (ranking.PLAIN_WORD_WEIGHT if phrase in _ASKING or phrase in EVERYDAY else 1)
            for phrase, count in self.counts.items()
        }
        self.weights = {
            phrase: weight / sum(weights.values()) for phrase, weight in weights.items()
        }
        self.own: dict[int, float] = {}
        for phrase, weight in self.weights.items():
            self._add(self._rows[phrase], weight)
            self._add(self._other_rows[phrase], weight * ranking.OTHER_FORM_WEIGHT)

    def _read(self, expression: str, filters: fulltext.Filters | None = None) -> list[list[int]]:
        return [
            fulltext.having(self.db, expression, prose, self._limit, filters)
            for prose in self._ranges
        ]

    def _look_up(self, phrase: str, forms: list[str]) -> bool:
        """Return whether all its rows were read."""
        exact = words.match_expression([form for form in forms if form[-1] != "*"])
        self._expressions[phrase] = exact
        found = self._read(exact)
        others: list[int] = []
        if forms[-1][-1] == "*" and sum(map(len, found)) < _FEW_ROWS:
            self._expressions[phrase] = words.match_expression(forms)
            only_others = f'{words.match_expression(forms[-1:])} NOT "{phrase}"'
            others = [key for keys in self._read(only_others, self._filters) for key in keys]
        counts = [fulltext.count_from(self.db, keys, self._limit) for keys in found]
        if absent := self._absent.intersection(found[0]):
            counts[0] -= len(absent)
            self.absent_events[phrase] = set(map(passages.event_of, absent))
        others = [key for key in others if key not in self._absent]
        # Code repeats a name many times over for each time that someone speaks of it.
        self.counts[phrase] = counts[0] + ranking.TOOL_ROW_WEIGHT * sum(counts[1:]) or len(others)
        if self._filters.is_narrowing:
            found = self._read(exact, self._filters)
        self._rows[phrase], self._other_rows[phrase] = (
            set().union(*found) - self._absent,
            set(others),
        )
        return all(len(keys) < self._limit for keys in found)

    def _complete(self, common: list[str]) -> None:
        """The newest rows of a common word are read. Add the older ones that could matter."""
        known = [phrase for phrase, count in self.counts.items() if count]
        known.sort(key=self.counts.__getitem__)
        for phrase in common:
            # Rows that have only common words are too many to matter.
            rarer = [each for each in known if each not in common] or known[: known.index(phrase)][
                :1
            ]
            if either := " OR ".join(self._expressions[p] for p in rarer[:_MAX_RARE_PHRASES]):
                both = f"({self._expressions[phrase]}) AND ({either})"
                self._rows[phrase].update(*self._read(both, self._filters))

    def _add(self, keys: set[int], weight: float) -> None:
        own = self.own
        for key in keys:
            own[key] = own.get(key, 0) + weight

    def found_in(self, keys: Iterable[int]) -> set[str]:
        keys = set(keys)
        rows = self._rows
        return {
            p
            for p in rows
            if not (keys.isdisjoint(rows[p]) and keys.isdisjoint(self._other_rows[p]))
        }

    def share(self, places: list[tuple[int, float]]) -> float:
        """Of the query, in rows with a weight each. A phrase counts once, where it counts most."""
        places = sorted((each for each in places if each[0] in self.own), key=lambda each: -each[1])
        total = 0.0
        for phrase, weight in self.weights.items():
            rows, others = self._rows[phrase], self._other_rows[phrase]
            for key, factor in places:
                if key in rows or key in others:
                    total += weight * factor * (1 if key in rows else ranking.OTHER_FORM_WEIGHT)
                    break
        return total

    def weight_of(self, phrases: Iterable[str]) -> float:
        return math.fsum(self.weights.get(phrase, 0) for phrase in phrases)

    def rarity(self, phrase: str) -> float:
        """From 0 for a phrase that is everywhere to about 1 for one that is in a single row."""
        return math.log((self.total + 1) / (self.counts[phrase] + 0.5)) / math.log(self.total + 2)

    @property
    def single_words(self) -> list[str]:
        """In a script without spaces, every phrase is several of the index's words."""
        return [phrase for phrase in self.weights if " " not in phrase] or list(self.weights)

    def phrases_by_piece(self, columns: str) -> dict[int, set[str]]:
        """Those that each piece has in its `subject`, its `conclusion`, or both."""
        found: dict[int, set[str]] = {}
        for phrase, expression in self._expressions.items():
            for number in pieces.with_words(self.db, f"{columns}: ({expression})", _MAX_PIECES):
                found.setdefault(number, set()).add(phrase)
        return found


def best(scores: dict[int, float], count: int) -> list[int]:
    """The newer of two equals comes first."""
    least = sorted(scores.values())[-count] if 0 < count < len(scores) else -math.inf
    leading = sorted([key for key, score in scores.items() if score >= least], reverse=True)
    return sorted(leading, key=scores.__getitem__, reverse=True)[:count]


def best_of_each_sort(scores: dict[int, float], count: int, whole_events: int) -> list[int]:
    """A long edit has many words by chance, so events do not compete with passages here."""
    prose = {key: score for key, score in scores.items() if key >= passages.FIRST_KEY}
    others = {key: score for key, score in scores.items() if key < passages.FIRST_KEY}
    return best(prose, count) + best(others, whole_events)
