"""One corpus's vectors in memory, at a byte a number. A change reads only the changed items."""

import zlib
from functools import cached_property
from typing import Any

import numpy

from memory_rlm.store import passages
from memory_rlm.store.vectors import Space

_ITEMS_PER_READ = 1000
# Widened to floats, this many rows stay in the processor's cache.
_ROWS_PER_PRODUCT = 256


class _Block:
    """The rows of one read. They are never copied, so a change needs no second matrix."""

    def __init__(self, rows: list[tuple[str, bytes]]) -> None:
        self.items = [item for item, _ in rows]
        exact = numpy.frombuffer(b"".join(vector for _, vector in rows), "<f2")
        exact = exact.astype(numpy.float32).reshape(len(rows), -1)
        self.steps = numpy.maximum(numpy.abs(exact).max(axis=1), 1e-9) / 127
        self.numbers = numpy.rint(exact / self.steps[:, None]).astype(numpy.int8)

    def times(self, vector: Any) -> Any:
        starts = range(0, len(self.items), _ROWS_PER_PRODUCT)
        parts = (self.numbers[start : start + _ROWS_PER_PRODUCT] for start in starts)
        return numpy.concatenate([p.astype(numpy.float32) @ vector for p in parts]) * self.steps


class Matrix:
    def __init__(self) -> None:
        self._state: object = None
        self._probe: bytes | None = None
        self._blocks: list[_Block] = []
        self._items: list[str] = []
        # By item, a checksum of its digests.
        self._held: dict[str, int] = {}

    @cached_property
    def events(self) -> set[int]:
        """The events that have vectors, if the items are the keys of passages."""
        return {passages.event_of(int(item)) for item in self._held}

    def follow(self, space: Space, corpus: str, state: object) -> None:
        """Read the vectors that changed. `state` differs whenever the file may have changed."""
        if state == self._state:
            return
        stored: dict[str, int] = {}
        for item, key in space.chunks(corpus):
            stored[item] = zlib.crc32(key, stored.get(item, 0))
        probe = space.probe()
        changed = {
            item
            for item, checksum in self._held.items()
            if stored.get(item) != checksum or probe != self._probe
        }
        blocks = self._blocks = [b for b in self._blocks if changed.isdisjoint(b.items)]
        # The last block is read again while it is small, or each change would add one.
        if blocks and len(blocks[-1].items) < _ITEMS_PER_READ:
            blocks.pop()
        kept = {item for block in blocks for item in block.items}
        missing = [item for item in stored if item not in kept]
        vars(self).pop("events", None)
        self._state, self._probe, self._held = None, probe, stored
        for start in range(0, len(missing), _ITEMS_PER_READ):
            if rows := space.rows(corpus, missing[start : start + _ITEMS_PER_READ]):
                blocks.append(_Block(rows))
        self._items = [item for block in blocks for item in block.items]
        self._state = state

    def nearest(self, vector: Any, floor: float, count: int) -> dict[str, float]:
        """From 0 at the likeness `floor` to 1. An item is as near as its nearest chunk."""
        if not self._items:
            return {}
        likeness = numpy.concatenate([block.times(vector) for block in self._blocks])
        rows = likeness.argpartition(max(len(likeness) - count, 0))[-count:]
        rows = rows[likeness[rows].argsort()]
        values = numpy.minimum((likeness[rows] - floor) / (1 - min(floor, 0.99)), 1)
        pairs = zip(rows.tolist(), values.tolist(), strict=True)
        return {self._items[row]: value for row, value in pairs if value > 0}
