"""Parse the client's JSON and read its fields, whose types cannot be taken on trust."""

from __future__ import annotations

import json
import os

from memory_rlm.core.errors import BadInput
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO

MAX_OBJECT_BYTES = 64 * 1024 * 1024
_HEAD_LINES = 500
_DECODER = json.JSONDecoder(strict=False, parse_constant=str)


def parse_object(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_OBJECT_BYTES:
        raise BadInput(f"longer than {MAX_OBJECT_BYTES >> 20} MB")
    try:
        record = _DECODER.decode(data.decode("utf-8", "replace").removeprefix("\ufeff"))
    except RecursionError:
        raise BadInput("nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"not valid JSON ({error})") from None
    if not isinstance(record, dict):
        raise BadInput("not a JSON object")
    return record


def lines_of(file: BinaryIO) -> Iterator[bytes]:
    """An overlong line is given cut short, and the rest of it is passed over."""
    while line := file.readline(MAX_OBJECT_BYTES + 1):
        rest = line
        while len(line) > MAX_OBJECT_BYTES and rest and not rest.endswith(b"\n"):
            rest = file.readline(1 << 20)
        yield line


def head_records(path: str) -> Iterator[dict[str, Any]]:
    with open(path, "rb") as file:
        for _, line in zip(range(_HEAD_LINES), lines_of(file), strict=False):
            try:
                yield parse_object(line)
            except BadInput:
                continue


def file_of(path: str) -> str:
    """A session within a database is named `FILE.db#ID`."""
    file, mark, session = path.rpartition(".db#")
    return f"{file}.db" if mark and os.sep not in session else path


def text_field(fields: dict[str, Any], name: str, required: bool = False) -> str:
    value = fields.get(name)
    if value is None and not required:
        return ""
    if not isinstance(value, str):
        found = "missing" if value is None else f"{type(value).__name__}, not text"
        raise BadInput(f"{name} is {found}")
    return value


def label_field(fields: dict[str, Any], name: str) -> str | None:
    """An id or a branch name."""
    label = fields.get(name)
    if isinstance(label, str) and label.isascii():
        return label[:300] or None
    return well_formed(text_field(fields, name)[:300]) or None


def path_field(fields: dict[str, Any], name: str) -> str:
    path = text_field(fields, name)
    try:
        if b"\0" not in os.fsencode(path):
            return path
    except UnicodeEncodeError:
        pass
    raise BadInput(f"{name} is not a path")


def object_field(fields: dict[str, Any], name: str) -> dict[str, Any]:
    value = fields.get(name)
    if not isinstance(value, dict):
        found = "missing" if value is None else f"{type(value).__name__}, not an object"
        raise BadInput(f"{name} is {found}")
    return value


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def content_text(content: object) -> str:
    """The text of message content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    blocks = [block for block in objects(content) if block.get("type") == "text"]
    return "\n".join(text_field(block, "text") for block in blocks)
