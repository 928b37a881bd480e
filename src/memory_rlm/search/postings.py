"""The rows of the full-text index that have each phrase of a query.

However large the memory, a bounded number is read: the newest of every phrase, all of the rarest
phrases, and of the common ones those that also have a rare one.
"""

import math
from sqlite3 import Connection

from memory_rlm.store import fulltext

# Of the rows that the rarest phrases may have together, each phrase has this share at first.
_NEWEST_SHARE = 1 / 12
_MAX_RARE_PHRASES = 12


class Postings:
    """Those of passages, or without `prose` of the other events."""

    def __init__(
        self, db: Connection, prose: bool, max_rows: int, filters: fulltext.Filters
    ) -> None:
        self._db, self._prose, self._max_rows, self._filters = db, prose, max_rows, filters
        self._newest = math.ceil(max_rows * _NEWEST_SHARE)
        self._expressions: dict[str, str] = {}
        self._common: list[str] = []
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
            self._common.append(phrase)

    def look_up_others(self, phrase: str, expression: str) -> None:
        self.other_rows[phrase] = set(self._read(expression, self._newest))

    def complete(self) -> None:
        """Add the older rows that could matter. Those with only common phrases are too many."""
        by_rarity = sorted(filter(self.rows.get, self.rows), key=self.counts.__getitem__)
        rare, room = [], self._max_rows
        for phrase in by_rarity:
            expression = self._expressions[phrase]
            if phrase not in self._common:
                rare.append(expression)
                room -= len(self.rows[phrase])
            elif self.counts[phrase] <= room or not rare:
                keys = self._read(expression, self._max_rows)
                if not self._filters.is_narrowing:
                    self.counts[phrase] = fulltext.count_from(self._db, keys, self._max_rows)
                self.rows[phrase].update(keys)
                rare.append(expression)
                room -= len(keys)
            else:
                both = f"({expression}) AND ({' OR '.join(rare[:_MAX_RARE_PHRASES])})"
                self.rows[phrase].update(self._read(both, 3 * self._newest))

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
