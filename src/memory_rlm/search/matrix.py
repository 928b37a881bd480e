"""One corpus's vectors in memory: the latest at a byte a number, and older ones at a bit."""

from typing import Any

import numpy

from memory_rlm.search.coverage import EventSet
from memory_rlm.store.vectors import EVENTS, Space

_ROWS_PER_BLOCK = 4000
_MAX_FINE_ROWS = 25_000
# Of the older rows, so many are read again to be compared exactly.
_SHORTLIST = 500
# Widened to floats, this many rows stay in the processor's cache.
_ROWS_PER_PRODUCT = 256


def _floats(rows: list[tuple[str, bytes]]) -> Any:
    numbers = numpy.frombuffer(b"".join(vector for _, vector in rows), "<f2")
    return numbers.astype(numpy.float32).reshape(len(rows), -1)


def _signs(rows: Any) -> Any:
    """A bit for each number, as one column of 64-bit words for each row."""
    padded = numpy.pad(rows > 0, ((0, 0), (0, -rows.shape[1] % 64)))
    return numpy.packbits(padded, axis=1).view(numpy.uint64).T.copy()


def _largest(values: Any, count: int) -> Any:
    return values.argpartition(max(len(values) - count, 0))[-count:]


class _Block:
    """The rows of one read. They are never copied, so an addition needs no second matrix."""

    def __init__(self, rows: list[tuple[str, bytes]]) -> None:
        self.items = numpy.array([item.encode() for item, _ in rows])
        exact = _floats(rows)
        self.steps = numpy.maximum(numpy.abs(exact).max(axis=1), 1e-9) / 127
        self.numbers = numpy.rint(exact / self.steps[:, None]).astype(numpy.int8)

    def likeness(self, vector: Any) -> Any:
        starts = range(0, len(self.items), _ROWS_PER_PRODUCT)
        parts = (self.numbers[start : start + _ROWS_PER_PRODUCT] for start in starts)
        return numpy.concatenate([p.astype(numpy.float32) @ vector for p in parts]) * self.steps


class _CoarseBlock:
    def __init__(self, block: _Block) -> None:
        self.items, self.signs = block.items, _signs(block.numbers)

    def likeness(self, signs: Any) -> Any:
        return -numpy.bitwise_count(self.signs ^ signs).sum(axis=0, dtype=numpy.int16)


def _best(blocks: list[Any], query: Any, count: int) -> list[tuple[str, float]]:
    if not blocks:
        return []
    likeness = numpy.concatenate([block.likeness(query) for block in blocks])
    rows = _largest(likeness, count)
    starts = numpy.cumsum([0, *(len(block.items) for block in blocks)])
    owners = starts.searchsorted(rows, "right") - 1
    places = zip(owners.tolist(), (rows - starts[owners]).tolist(), strict=True)
    items = [blocks[owner].items[row].decode() for owner, row in places]
    return list(zip(items, likeness[rows].tolist(), strict=True))


class Matrix:
    def __init__(self) -> None:
        self._revision: object = None
        self._last = ""
        self._blocks: list[_Block] = []
        self._coarse: list[_CoarseBlock] = []
        self.events = EventSet()

    def follow(self, space: Space, corpus: str) -> None:
        """Read what was appended, or all again after any other change."""
        if (revision := space.revision(corpus)) != self._revision:
            self._blocks, self._coarse, self.events = [], [], EventSet()
            self._revision, self._last = revision, ""
        found = space.rows_after(corpus, self._last)
        while rows := found.fetchmany(_ROWS_PER_BLOCK):
            self._blocks.append(_Block(rows))
            self._last = rows[-1][0]
            if corpus == EVENTS:
                self.events.add(item for item, _ in rows)
            while sum(len(block.items) for block in self._blocks) > _MAX_FINE_ROWS:
                self._coarse.append(_CoarseBlock(self._blocks.pop(0)))

    def nearest(
        self, space: Space, corpus: str, vector: Any, floor: float, count: int
    ) -> dict[str, float]:
        found = _best(self._blocks, vector, count)
        shortlist = [item for item, _ in _best(self._coarse, _signs(vector[None]), _SHORTLIST)]
        found += stored_likeness(space, corpus, shortlist, vector)
        return nearness(sorted(found, key=lambda pair: pair[1])[-count:], floor)

    @property
    def is_coarse(self) -> bool:
        return bool(self._coarse)


def stored_likeness(
    space: Space, corpus: str, items: list[str], vector: Any
) -> list[tuple[str, float]]:
    """Of each of these items' chunks, least alike first."""
    if not (rows := items and space.rows(corpus, items)):
        return []
    found = zip((item for item, _ in rows), (_floats(rows) @ vector).tolist(), strict=True)
    return sorted(found, key=lambda pair: pair[1])


def nearness(ascending: list[tuple[str, float]], floor: float) -> dict[str, float]:
    """From 0 at the likeness `floor` to 1. An item is as near as its nearest chunk."""
    scale = 1 - min(floor, 0.99)
    return {item: min((value - floor) / scale, 1) for item, value in ascending if value > floor}
