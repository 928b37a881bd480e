"""What is read from one source file."""

from typing import NamedTuple

MAX_SIGNATURE = 200
MAX_DOC = 400


class Symbol(NamedTuple):
    name: str
    kind: str
    # The dotted names of the enclosing definitions.
    parent: str | None
    signature: str
    doc: str
    # From 1. The first line is the name's, so decorators come before it.
    line: int
    end_line: int


class Parsed(NamedTuple):
    symbols: list[Symbol]
    imports: list[str]


def one_line(text: bytes, limit: int) -> str:
    line = " ".join(text.decode("utf-8", "replace").split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
