"""Which edit added or removed which line of code. Lines are kept only as checksums."""

from __future__ import annotations

import json
import zlib
from sqlite3 import Connection

from memory_rlm.core.event import CODE_EDIT, Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# A shorter line, such as `} else {`, could be anyone's.
_MIN_CHARS = 8


def bare(lines: Iterable[str]) -> set[str]:
    """The lines that are long enough to recognise, without what formatters change."""
    squeezed = ("".join(line.split()).replace("'", '"').rstrip(",;") for line in lines)
    return {line for line in squeezed if len(line) >= _MIN_CHARS}


def checksums(path: str, added: set[str], removed: set[str]) -> set[int]:
    """Positive for an added line, negative for a removed one. A file is known by its last name."""
    seed = zlib.crc32(path.rpartition("/")[2].encode(errors="replace"))
    sides = ((1, added - removed), (-1, removed - added))
    return {sign * zlib.crc32(line.encode(), seed) for sign, lines in sides for line in lines}


def changed_by(event: Event) -> tuple[set[str], set[str]]:
    """The lines that an edit added, and those that it removed."""
    old, new = (
        set("\n".join(texts).split("\n")) for texts in zip(("", ""), *event.changes, strict=True)
    )
    old, new = bare(old - new), bare(new - old)
    return new - old, old - new


def of_event(event: Event) -> set[int]:
    if event.type != CODE_EDIT or not event.files:
        return set()
    return checksums(event.files[0], *changed_by(event))


def add(db: Connection, rows: list[tuple[int, int]]) -> None:
    """Each is a line's checksum and its event's number."""
    db.executemany("INSERT OR IGNORE INTO edited_lines VALUES (?, ?)", sorted(rows))


def remove(db: Connection, event: Event) -> None:
    rows = [(line, event.number) for line in of_event(event)]
    db.executemany("DELETE FROM edited_lines WHERE line = ? AND event = ?", rows)


def edits_of(db: Connection, lines: Iterable[int], until: float) -> list[tuple[int, int, float]]:
    """For each edit of one of the lines up to a time: the line, the event's number and its time."""
    query = (
        "SELECT line, event, e.time FROM json_each(?) j CROSS JOIN edited_lines ON line = j.value"
        " CROSS JOIN events e ON e.number = event"
        " WHERE e.time <= ? AND json_extract(e.detail, '$.rewound') IS NULL"
    )
    return db.execute(query, (json.dumps(list(lines)), until)).fetchall()
