"""Hashes of code that can be checked against a file without a parser, as a hook must."""

import zlib

_CLOSERS = (b"}", b")", b"]", b"end", b"</")


def _hash(lines: list[bytes]) -> str:
    return format(zlib.crc32(b"\n".join(lines)), "08x")


def digest(source: bytes) -> str:
    """Of a whole file, whatever its line endings."""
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


def of_lines(lines: list[bytes]) -> str:
    """Of a definition: its length, its first line and the whole."""
    kept = _normalised(lines)
    return f"{len(kept)}:{_hash(kept[:1])}:{_hash(kept)}"


def find(fingerprint: str, name: str, source: bytes) -> tuple[bool, bool]:
    """Whether the source has the definition's first line, and whether it has it all unchanged."""
    length, heading, _ = fingerprint.split(":")
    lines = [line for line in source.split(b"\n") if line.strip()]
    word = name.encode().partition(b" ")[0]
    starts = [
        i for i, line in enumerate(lines) if word in line and _hash([line.strip()]) == heading
    ]
    for start in starts:
        end = start + int(length)
        body, following = lines[start:end], lines[end : end + 1]
        # Lines may have been added at the end of an indented body.
        grew = any(
            _indent(line) > _indent(body[0]) and not line.lstrip().startswith(b"#")
            for line in following
        )
        if of_lines(body) == fingerprint and (not grew or body[-1].lstrip().startswith(_CLOSERS)):
            return True, True
    return bool(starts), False
