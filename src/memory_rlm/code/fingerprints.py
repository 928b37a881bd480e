"""Hashes of code that can be checked against a file without a parser, as a hook must."""

import re
import zlib

_CLOSERS = (b"}", b")", b"]", b"end", b"</")
_COMMENTS = (b"#", b"//", b"/*", b"*")
_DECORATOR = re.compile(rb"@[\w.:]+\s*(?:[(@#/]|$)|#\[|\[\[?[A-Za-z]")
_CONTAINER = re.compile(
    rb"\s*(?:[\w@()]+ )*(?:class|struct|impl|interface|trait|enum|object|module|mod|namespace"
    rb"|extension|record|protocol|def|function|func|fun|fn)[ <]"
)
_BASES = re.compile(rb"(\bclass [\w:]+).*")
# Stored fingerprints of Kotlin's properties may end before these.
_ACCESSOR = re.compile(rb"\s*(?:\w+ )?(?:@\w|get\(\)|set\(\w+\) *[{=])")
_MAX_DECORATOR_LINES = 80


def _hash(lines: list[bytes]) -> str:
    return format(zlib.crc32(b"\n".join(lines)), "08x")


def digest(source: bytes) -> str:
    """The hash of a whole file, whatever its line endings."""
    source = source.replace(b"\r\n", b"\n")
    return f"{len(source)}-{zlib.crc32(source):08x}"


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _normalised(lines: list[bytes]) -> list[bytes]:
    """Without blank lines, trailing space and the indentation of the first line."""
    margin = _indent(lines[0]) if lines else 0
    return [
        text[margin:] if text[:margin].isspace() else text
        for line in lines
        if (text := line.rstrip())
    ]


def _decorators(lines: list[bytes], start: int) -> list[bytes]:
    """The decorators, annotations and attributes directly above a line, the nearest first."""
    margin = _indent(lines[start])
    found: list[bytes] = []
    # What may turn out to be the arguments of one that takes several lines.
    pending: list[bytes] = []
    for line in reversed(lines[max(start - _MAX_DECORATOR_LINES, 0) : start]):
        text = line.strip()
        if _indent(line) == margin and _DECORATOR.match(text) and not text.endswith((b";", b"}")):
            found += [*pending, text]
            pending = []
        elif not text or text.startswith(_COMMENTS):
            continue
        elif (pending and _indent(line) > margin) or (
            text.endswith((b")", b"]")) and (_indent(line) > margin or text[:1] in b")]}")
        ):
            pending.append(text)
        else:
            break
    return found


def _of_body(lines: list[bytes]) -> list[str]:
    kept = _normalised(lines)
    return [str(len(kept)), _hash(kept[:1]), _hash(kept)]


def of_definition(lines: list[bytes], start: int, end: int) -> str:
    """Hash a definition: its length, its first line, the whole, and its decorators."""
    above = _decorators(lines, start) if start < len(lines) else []
    return ":".join([*_of_body(lines[start:end]), _hash(above)])


def may_belong_to(parent: str, lines: list[bytes], start: int) -> bool:
    """False if, by the indentation, the line is inside something of another name."""
    if not parent:
        return True
    word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(parent.rpartition(".")[2].encode()))
    if re.search(
        word.pattern + rb"(?:<.*>)?(?:::|\.)\S+\(", lines[start].partition(b"(")[0] + b"("
    ):
        return True  # Defined outside its type, as in `Cart::total()`.
    depth = own = _indent(lines[start])
    for line in reversed(lines[:start]):
        if not depth:
            break
        if line.strip() and _indent(line) < depth:
            if word.search(_BASES.sub(rb"\1", line)):
                return True
            is_prose = len(line.split()) > 5 and not re.search(rb"[({:]", line)
            if _CONTAINER.match(line) and not is_prose:
                depth = _indent(line)
    return depth == own


def find(fingerprint: str, name: str, parent: str, source: bytes) -> tuple[bool, bool]:
    """Whether the source has the definition's first line, and whether it has it all unchanged."""
    length, heading, whole, *above = fingerprint.split(":")
    word = name.encode().partition(b" ")[0]
    if word not in source:
        return False, False
    lines = source.split(b"\n")
    starts = [
        i
        for i, line in enumerate(lines)
        if word in line and _hash([line.strip()]) == heading and may_belong_to(parent, lines, i)
    ]
    for start in starts:
        # A stored fingerprint may lack the last part.
        if above and above[0] != _hash(_decorators(lines, start)):
            continue
        rest = [line for line in lines[start:] if line.strip()]
        body, following = rest[: int(length)], rest[int(length) :][:1]
        # Lines may have been added at the end of an indented body.
        grew = any(
            _indent(line) > _indent(body[0]) and not line.lstrip().startswith(b"#")
            for line in following
            if len(body) > 1 or not _ACCESSOR.match(line)
        )
        if _of_body(body)[2] == whole and (not grew or body[-1].lstrip().startswith(_CLOSERS)):
            return True, True
    return bool(starts), False


def of_path(path: str) -> str:
    return _hash([path.encode("utf-8", "replace")])[:6]
