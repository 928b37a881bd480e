"""Place the notes about a file in an editor's buffer, which may differ from the file on disk."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from memory_rlm.code.languages import language_of
from memory_rlm.memory import Memory
from memory_rlm.notes import formatting

if TYPE_CHECKING:
    from memory_rlm.code.syntax import Symbol

_MAX_NOTES = 200


def _symbols(path: str, lines: list[str]) -> list[Symbol]:
    from memory_rlm.code import symbols

    language = language_of(path)
    return symbols.parse(language, "\n".join(lines).encode()).symbols if language else []


def _full_name(symbol: Symbol) -> str:
    return f"{symbol.parent}.{symbol.name}" if symbol.parent else symbol.name


def symbol_around(path: str, lines: list[str], first: int, last: int) -> str | None:
    """The name of the innermost symbol that holds these lines."""
    around = [each for each in _symbols(path, lines) if each.line <= first <= last <= each.end_line]
    return _full_name(min(around, key=lambda s: s.end_line - s.line)) if around else None


def placed(memory: Memory, path: str, lines: list[str]) -> list[dict[str, Any]]:
    """Each active note with the first and last lines of its symbols. One on the file has none."""
    with memory.reading() as book:
        notes = [n for n in book.naming(path) if n.is_active and n.is_visible_in(None)]
    notes = [note for note in notes if note.covers(path)][-_MAX_NOTES:]
    names = {
        note.id: {a["symbol"] for a in note.anchors or () if a["file"] == path and a["symbol"]}
        or set(note.symbols if path in note.files else ())
        for note in notes
    }
    defined = _symbols(path, lines) if any(names.values()) else []
    now = time.time()
    return [
        {
            "id": note.id,
            "text": formatting.line(note, now),
            "is_in_doubt": bool(formatting.cautions(note)),
            "spans": [
                [each.line, each.end_line]
                for each in defined
                if names[note.id] & {each.name, _full_name(each)}
            ],
        }
        for note in notes
    ]
