"""Read JSON with comments and trailing commas, and change one member without touching the rest."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from memory_rlm.setup.install.text_file import Malformed, newline_of

_SPACE = " \t\r\n"
_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*+"|-?\d[\d.eE+-]*|true|false|null')


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    children: list["_Node"] = field(default_factory=list)
    key: str | None = None
    key_start: int = 0
    comma: int | None = None

    def member(self, key: str) -> "_Node | None":
        """Of a repeated key, readers take the last."""
        return next((child for child in reversed(self.children) if child.key == key), None)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _invalid(text: str, at: int, expected: str) -> Malformed:
    line = text.count("\n", 0, min(at, len(text.rstrip()))) + 1
    return Malformed(f"line {line} is not valid JSON (expected {expected})")


def _scalar(text: str, at: int) -> _Node:
    token = _SCALAR.match(text, at)
    try:
        return _Node(at, token.end() if token else at, json.loads(token[0] if token else ""))
    except ValueError:
        raise _invalid(text, at, "a value") from None


def _member(text: str, at: int) -> _Node:
    if not text.startswith('"', at):
        raise _invalid(text, at, 'a name in double quotes, or "}"')
    key = _scalar(text, at)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise _invalid(text, colon, '":"')
    node = _value(text, _skip(text, colon + 1))
    node.key, node.key_start = key.value, at
    return node


def _value(text: str, at: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[at : at + 1])
    if closer is None:
        return _scalar(text, at)
    node, at = _Node(at), _skip(text, at + 1)
    while not text.startswith(closer, at):
        child = _member(text, at) if closer == "}" else _value(text, at)
        node.children.append(child)
        at = _skip(text, child.end)
        if text.startswith(",", at):
            child.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise _invalid(text, at, f'"," or "{closer}"')
    node.end = at + 1
    if closer == "}":
        node.value = {child.key: child.value for child in node.children}
    else:
        node.value = [child.value for child in node.children]
    return node


def _root(text: str) -> _Node:
    start = _skip(text, 0)
    if not text.startswith("{", start):
        raise _invalid(text, start, "an object")
    try:
        root = _value(text, start)
    except RecursionError:
        raise _invalid(text, start, "less deep nesting") from None
    if (rest := _skip(text, root.end)) < len(text):
        raise _invalid(text, rest, "the end of the file")
    return root


def _is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def load(text: str) -> dict[str, Any]:
    return {} if _is_blank(text) else dict(_root(text).value)


def load_strictly(text: str) -> dict[str, Any]:
    """For a client that takes neither comments nor trailing commas."""
    try:
        data = json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        raise Malformed(f"line {error.lineno} is not valid JSON ({error.msg})") from None
    if not isinstance(data, dict):
        raise _invalid(text, _skip(text, 0), "an object")
    return data


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str, root: _Node) -> str:
    return (root.children and _indent_at(text, root.children[0].key_start)) or "  "


def _written(value: object, unit: str, line_start: str) -> str:
    dumped = json.dumps(value, indent=unit, ensure_ascii=False)
    # A lone surrogate can only stand in JSON as an escape.
    return dumped.encode("utf-8", "backslashreplace").decode().replace("\n", line_start)


def put(text: str, keys: tuple[str, ...], value: object) -> str:
    """Set a member, making the objects above it as needed."""
    newline = newline_of(text)
    if _is_blank(text):
        text += (newline if text and not text.endswith("\n") else "") + "{}" + newline
    node = root = _root(text)
    unit = _unit(text, root)
    while keys and (child := node.member(keys[0])):
        node, keys = child, keys[1:]
    if not keys:
        new = _written(value, unit, newline + _indent_at(text, node.key_start))
        return text[: node.start] + new + text[node.end :]

    for key in reversed(keys[1:]):
        value = {key: value}
    outer = _indent_at(text, node.start)
    last = node.children[-1] if node.children else None
    has_lines = last and "\n" in text[node.start : last.key_start]
    indent = _indent_at(text, last.key_start) if last and has_lines else outer + unit
    # After any comments, so that each stays beside what it speaks of.
    at = len(text[: node.end - 1].rstrip(_SPACE))
    if "\n" in text[at : node.end]:
        at += len(text[at : node.end - 1].splitlines()[0])
    new = f"{newline}{indent}{json.dumps(keys[0])}: {_written(value, unit, newline + indent)}"
    if last and last.comma is not None:
        new += ","
    if "\n" not in text[at : node.end]:
        new += newline + outer
    text = text[:at] + new + text[at:]
    return f"{text[: last.end]},{text[last.end :]}" if last and last.comma is None else text


def drop(text: str, keys: tuple[str, ...]) -> str:
    """Remove a member, with its comma and its line."""
    parent: _Node | None = _root(text)
    for key in keys[:-1]:
        parent = parent.member(key) if parent else None
    node = parent.member(keys[-1]) if parent else None
    if parent is None or node is None:
        return text
    return drop(_cut(text, parent, node), keys)


def _cut(text: str, parent: _Node, node: _Node) -> str:
    before, after = text[: node.key_start or node.start], text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(parent.children) > 1 and (comma := parent.children[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    # The line break before it may end a comment, so it goes only if another follows.
    if re.match(r"[ \t]*\r?\n", after):
        before = re.sub(r"\r?\n\Z", "", before.rstrip(" \t"))
    return before + after


def _find(text: str, keys: tuple[str, ...]) -> _Node | None:
    node: _Node | None = None if _is_blank(text) else _root(text)
    for key in keys:
        node = node.member(key) if node else None
    return node


def append(text: str, keys: tuple[str, ...], item: object) -> str:
    """Add to a list, on lines of its own. The list is made if need be."""
    node = _find(text, keys)
    if not (node and node.children):
        return put(text, keys, [item])
    last = node.children[-1]
    line_start = newline_of(text) + _indent_at(text, last.start)
    new = _written(item, _unit(text, _root(text)), line_start)
    return f"{text[: last.end]},{line_start}{new}{text[last.end :]}"


def drop_item(text: str, keys: tuple[str, ...], index: int) -> str:
    node = _find(text, keys)
    return _cut(text, node, node.children[index]) if node else text


def extend(text: str, keys: tuple[str, ...], items: list[str]) -> str:
    """Add to a list, laid out like its last item. The list is made if need be."""
    node = _find(text, keys)
    if not (node and node.children):
        return put(text, keys, items)
    last = node.children[-1]
    gap = text[len(text[: last.start].rstrip(_SPACE)) : last.start] or " "
    added = "".join(f",{gap}{json.dumps(item)}" for item in items)
    return text[: last.end] + added + text[last.end :]


def without(text: str, keys: tuple[str, ...], items: list[str]) -> str:
    """The reverse of `extend`, for a list without comments."""
    for item in map(json.dumps, items):
        node = _find(text, keys)
        children = node.children if node else []
        found = [at for at, child in enumerate(children) if text[child.start : child.end] == item]
        if not found:
            continue
        if at := found[-1]:
            text = text[: children[at - 1].end] + text[children[at].end :]
        elif children[1:]:
            text = text[: children[0].start] + text[children[1].start :]
        else:
            text = put(text, keys, [])
    return text
