"""The rows of the full-text index that have each phrase of a query.

However large the memory, a bounded number is read: the newest of every phrase, all of the rarest
phrases, and of the common ones those that also have a rare one.
"""

import math
from sqlite3 import Connection

from memory_rlm.store import fulltext

# Of the rows that the rarest phrases may have together, each phrase has this share at first.
_NEWEST_SHARE = 1 / 12
_MAX_RARE_PHRASES, _MAX_COMMON_PHRASES = 6, 6


def single_words(phrases: list[str]) -> list[str]:
    """Or all: in a script without spaces, every phrase is several of the index's words."""
    return [phrase for phrase in phrases if " " not in phrase] or phrases


class Postings:
    """Those of passages, or without `prose` of the other events."""

    def __init__(
        self, db: Connection, prose: bool, max_rows: int, filters: fulltext.Filters
    ) -> None:
        self._db, self._prose, self._max_rows, self._filters = db, prose, max_rows, filters
        self._newest = math.ceil(max_rows * _NEWEST_SHARE)
        self._expressions: dict[str, str] = {}
        self._cut_short: list[str] = []
        # By phrase: the rows that have it, those that have only another form of it, and how many
        # have it whatever the filters.
        self.rows: dict[str, set[int]] = {}
        self.other_rows: dict[str, set[int]] = {}
        self.counts: dict[str, float] = {}

    def _read(self, expression: str, limit: int) -> list[int]:
        return fulltext.having(self._db, expression, self._prose, limit, self._filters)

    def look_up(self, phrase: str, expression: str) -> None:
        keys = fulltext.having(self._db, expression, self._prose, self._newest)
        self.counts[phrase] = fulltext.count_from(self._db, keys, self._newest)
        if self._filters.is_narrowing:
            keys = self._read(expression, self._newest)
        self._expressions[phrase] = expression
        self.rows[phrase], self.other_rows[phrase] = set(keys), set()
        if len(keys) == self._newest:
            self._cut_short.append(phrase)

    def look_up_others(self, phrase: str, expression: str) -> None:
        self.other_rows[phrase] = set(self._read(expression, self._newest))

    def complete(self) -> None:
        """Add the older rows that could matter. Those with only common phrases are too many."""
        rare: list[str] = []
        common, room = [], self._max_rows
        for phrase in sorted(filter(self.rows.get, self.rows), key=self.counts.__getitem__):
            if phrase in self._cut_short:
                if rare and self.counts[phrase] > room:
                    common.append(phrase)
                    continue
                self._read_on(phrase)
            rare.append(phrase)
            room -= len(self.rows[phrase])
        # A phrase of several words is slow to look up, and those words are phrases too.
        anchors = single_words(rare)[:_MAX_RARE_PHRASES]
        either = " OR ".join(self._expressions[phrase] for phrase in anchors)
        for phrase in single_words(common)[:_MAX_COMMON_PHRASES]:
            both = f"({self._expressions[phrase]}) AND ({either})"
            self.rows[phrase].update(self._read(both, 3 * self._newest))
        for phrase in rare:
            for word in set(phrase.split()).intersection(common):
                self.rows[word] |= self.rows[phrase]

    def _read_on(self, phrase: str) -> None:
        keys = self._read(self._expressions[phrase], self._max_rows)
        self.rows[phrase].update(keys)
        if not self._filters.is_narrowing:
            self.counts[phrase] = fulltext.count_from(self._db, keys, self._max_rows)

    def scores(
        self, weights: dict[str, float], other_factor: float, count: int
    ) -> dict[int, float]:
        """The sum of its phrases' weights, for each row that could be among the `count` best."""
        scores: dict[int, float] = {}
        left, is_open = math.fsum(weights.values()), True
        for phrase in sorted(weights, key=lambda phrase: -weights[phrase]):
            # A row that had none of the heavier phrases can get no more than what is left.
            if is_open and len(scores) >= count:
                is_open = left >= sorted(scores.values())[-count]
            for rows, factor in ((self.rows[phrase], 1), (self.other_rows[phrase], other_factor)):
                weight, known = weights[phrase] * factor, rows.intersection(scores)
                for key in known:
                    scores[key] += weight
                if is_open:
                    scores.update(dict.fromkeys(rows - known, weight))
            left -= weights[phrase]
        return scores
