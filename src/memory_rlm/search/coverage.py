"""Which events have vectors."""

from collections.abc import Iterable
from sqlite3 import Connection

from memory_rlm.core.event import ERROR, EXPLANATION, REQUEST
from memory_rlm.store import history, passages

_EMBEDDED_TYPES = (REQUEST, EXPLANATION, ERROR)
# Without a server, the running session's events have no vectors yet, which is not worth a word.
_USUAL_LAG = 50


class EventSet:
    """A byte for each event, since a set of a million numbers would take 60 MB."""

    def __init__(self, items: Iterable[str] = ()) -> None:
        self._flags = bytearray()
        self.add(items)

    def add(self, items: Iterable[str]) -> None:
        """The events of these keys of passages."""
        for item in items:
            number = passages.event_of(int(item))
            if number >= len(self._flags):
                self._flags += bytes(number + 1000 - len(self._flags))
            self._flags[number] = 1

    def __contains__(self, number: int) -> bool:
        return number < len(self._flags) and self._flags[number] == 1

    def __len__(self) -> int:
        return self._flags.count(1)


class Coverage:
    """`events` are those of the memory with that `lineage`."""

    def __init__(self, db: Connection, lineage: str, events: EventSet) -> None:
        self._events = events if lineage == history.lineage(db) else EventSet()
        self._count = len(self._events)
        self._total = max(history.count_of_types(db, _EMBEDDED_TYPES), self._count)
        self.share = self._count / self._total if self._total else 1

    @property
    def is_partial(self) -> bool:
        return self.share < 0.9 and self._total - self._count > _USUAL_LAG

    def lacks(self, number: int) -> bool:
        return number not in self._events

    def __str__(self) -> str:
        only = "only " if self.is_partial else ""
        return f"{only}{self._count:,} of {self._total:,} events have vectors"
