"""Which passages, events and pieces of work have a query's words, and how much each word counts."""

import math
from collections.abc import Collection, Iterable
from operator import itemgetter
from sqlite3 import Connection

from memory_rlm.search import ranking
from memory_rlm.search.postings import Postings, single_words
from memory_rlm.store import fulltext, passages, pieces, words
from memory_rlm.work.phrasing import EVERYDAY

# How many passages, and how many other events, the rarest phrases of a query may have together.
_MAX_ROWS = (10_000, 3000)
# In a hook, someone is waiting.
_HURRIED_ROWS = (5000,)
_MAX_PHRASES, _SAMPLED_ROWS = 24, 20
_MAX_PIECES = 3000
# Other forms are looked for only if the word itself is in fewer rows than this.
_FEW_ROWS = 300
# What a question may say, whatever it asks about.
_ASKING = frozenset(
    """behind came cause caused choose chose come couldn decide decided decision didn doesn end
    ended ever handle handled happen happened happens isn made never pick picked problem rather
    reason reasoning settle settled sometimes turned wasn weren whether wrong""".split()
)


def _rarest(db: Connection, phrases: list[str]) -> list[str]:
    """Of a long query. Unknown phrases keep their share, since they show a match to be partial."""
    if len(phrases) <= _MAX_PHRASES:
        return phrases
    counts = dict.fromkeys(phrases, 0.0)
    for phrase in phrases:
        for prose in (True, False):
            keys = fulltext.having(db, words.match_expression([phrase]), prose, _SAMPLED_ROWS)
            counts[phrase] += fulltext.count_from(db, keys, _SAMPLED_ROWS)
    known = sorted(filter(counts.get, phrases), key=counts.__getitem__)
    known = known[: math.ceil(_MAX_PHRASES * len(known) / len(phrases))]
    return [*known, *(phrase for phrase in phrases if not counts[phrase])][:_MAX_PHRASES]


class Matches:
    """`weights` add up to 1, and a rarer phrase has more. A row's share is of those that it has."""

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
        self.db = db
        limits = _HURRIED_ROWS if hurry else _MAX_ROWS
        self._sorts = [Postings(db, not n, limit, filters) for n, limit in enumerate(limits)]
        self._expressions: dict[str, str] = {}
        english = words.is_english(text)
        for phrase in _rarest(db, phrases):
            self._look_up(phrase, words.forms(phrase, english))
        for sort in self._sorts:
            sort.complete()
        # By phrase, those of `besides` that have it.
        self.absent_events: dict[str, set[int]] = {}
        self._leave_out({passages.key_of(n, index) for n in besides for index in range(4)})
        self.counts = {phrase: self._count(phrase) for phrase in self._expressions}

        self.total = total = max(fulltext.size(db), *self.counts.values(), 1)
        weights = {
            phrase: math.log(1 + (total - count + 0.5) / (count + 0.5))
            * (ranking.PLAIN_WORD_WEIGHT if phrase in _ASKING or phrase in EVERYDAY else 1)
            for phrase, count in self.counts.items()
        }
        self.weights = {
            phrase: weight / sum(weights.values()) for phrase, weight in weights.items()
        }
        # By row, a bit for each phrase that it has in any form, and for each that it has as typed.
        self._bits: dict[int, int] = {}
        self._exact_bits: dict[int, int] = {}
        self._weights_by_bits: dict[int, float] = {}

    def _look_up(self, phrase: str, forms: list[str]) -> None:
        exact = words.match_expression([form for form in forms if form[-1] != "*"])
        self._expressions[phrase] = exact
        for sort in self._sorts:
            sort.look_up(phrase, exact)
        if forms[-1][-1] == "*" and sum(sort.counts[phrase] for sort in self._sorts) < _FEW_ROWS:
            self._expressions[phrase] = words.match_expression(forms)
            for sort in self._sorts:
                sort.look_up_others(phrase, f'{words.match_expression(forms[-1:])} NOT "{phrase}"')

    def _leave_out(self, keys: set[int]) -> None:
        prose = self._sorts[0]
        for phrase, rows in prose.rows.items():
            prose.other_rows[phrase] -= keys
            if absent := rows & keys:
                rows -= absent
                prose.counts[phrase] -= len(absent)
                self.absent_events[phrase] = set(map(passages.event_of, absent))

    def _count(self, phrase: str) -> float:
        in_prose, *in_others = (sort.counts[phrase] for sort in self._sorts)
        # Code repeats a name many times over for each time that someone speaks of it.
        count = in_prose + ranking.TOOL_ROW_WEIGHT * sum(in_others)
        return count or sum(len(sort.other_rows[phrase]) for sort in self._sorts)

    def leading(self, count: int, prose: bool = True) -> dict[int, float]:
        """The shares of the `count` best passages, or other events, and of some more."""
        return self._sorts[not prose].scores(self.weights, ranking.OTHER_FORM_WEIGHT, count)

    def consider(self, keys: set[int]) -> None:
        """The methods below know only of these rows."""
        self._bits, self._exact_bits = dict.fromkeys(keys, 0), dict.fromkeys(keys, 0)
        for place, phrase in enumerate(self.weights):
            for sort in self._sorts:
                for key in keys & sort.rows[phrase]:
                    self._exact_bits[key] |= 1 << place
                for key in keys & sort.other_rows[phrase]:
                    self._bits[key] |= 1 << place
        for key, bits in self._exact_bits.items():
            self._bits[key] |= bits

    def _phrases(self, bits: int) -> set[str]:
        return {phrase for place, phrase in enumerate(self.weights) if bits >> place & 1}

    def _weight(self, bits: int) -> float:
        if bits not in self._weights_by_bits:
            self._weights_by_bits[bits] = self.weight_of(self._phrases(bits))
        return self._weights_by_bits[bits]

    def found_in(self, keys: Iterable[int]) -> set[str]:
        bits = 0
        for key in keys:
            bits |= self._bits[key]
        return self._phrases(bits)

    def own(self, key: int) -> float:
        return self.share([(key, 1)])

    def share(self, places: list[tuple[int, float]]) -> float:
        """Of the query, in rows with a weight each. A phrase counts once, where it counts most."""
        total, seen = 0.0, 0
        for key, factor in sorted(places, key=itemgetter(1), reverse=True):
            if new := self._bits[key] & ~seen:
                seen |= new
                exact = new & self._exact_bits[key]
                total += factor * self._weight(exact)
                if exact != new:
                    total += factor * self._weight(new ^ exact) * ranking.OTHER_FORM_WEIGHT
        return total

    def weight_of(self, phrases: Iterable[str]) -> float:
        return math.fsum(self.weights.get(phrase, 0) for phrase in phrases)

    def rarity(self, phrase: str) -> float:
        """From 0 for a phrase that is everywhere to about 1 for one that is in a single row."""
        return math.log((self.total + 1) / (self.counts[phrase] + 0.5)) / math.log(self.total + 2)

    @property
    def single_words(self) -> list[str]:
        return single_words(list(self.weights))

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
