"""Text files as people and their editors save them."""

import re
from collections.abc import Sequence

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_WIDE = ["utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"]
_WESTERN = "cp1252"
_LEGACY = """cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 koi8_r cp932 euc_jp gb18030 big5
    cp949""".split()
_SAMPLE_BYTES = 65536
_LINE_END = r"(\r*\n|\r)"
# What Polish letters become if they are read as Western ones.
_SIGN_IN_A_WORD = re.compile("[A-Za-z][¹³¿][a-z]")


def _detect(sample: bytes, candidates: list[str]) -> str | None:
    """The likeliest of the candidates. A short text often fits several; then Western wins."""
    from charset_normalizer import from_bytes

    found = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False)
    if not found:
        return None
    matches = [match for match in found if not _SIGN_IN_A_WORD.search(str(match))] or list(found)
    best = matches[0]
    if any(_WESTERN in match.could_be_from_charset and not best < match for match in matches):
        return _WESTERN
    return best.encoding.replace("_", "-")


def _is_utf_8(data: bytes) -> bool:
    """Whether it is UTF-8, apart from a few stray bytes."""
    text = data.decode("utf-8", "ignore")
    stray = len(data) - len(text.encode())
    return not stray or len(re.findall("[^\0-\x7f]", text)) > 2 * stray


def encoding_of(data: bytes) -> str:
    """Exact for UTF-8 and for a byte order mark, and otherwise charset-normalizer's guess."""
    for encoding in [*_WIDE, "utf-8"]:
        if data.startswith("\ufeff".encode(encoding)):
            return encoding
    sample = data[:_SAMPLE_BYTES]
    # One stray NUL does not make a wide encoding.
    if sample.count(b"\0") > max(len(sample) // 50, 1) and (wide := _detect(sample, _WIDE)):
        return wide
    if _is_utf_8(data):
        return "utf-8"
    lines = [line for line in sample.split(b"\n") if not line.isascii()]
    return (lines and _detect(b"\n".join(lines), _LEGACY)) or _WESTERN


def _line_feeds(ends: re.Match[str]) -> str:
    return "\n" if ends[0].endswith("\n") else "\n" * len(ends[0])


def decode(data: bytes) -> str:
    """The text without a byte order mark, with line feeds for line ends. It never fails."""
    text = data.decode(encoding_of(data), "replace").lstrip("\ufeff").rstrip("\x1a")
    return re.sub("\r+\n?", _line_feeds, text) if "\r" in text else text


def encoded_like(data: bytes, lines: Sequence[int | str]) -> bytes:
    """New lines, saved as `data` is. A number keeps that line of it, from 0, with its line end.

    Raises UnicodeError if the result would not read back as it was meant.
    """
    encoding = encoding_of(data)
    errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
    whole = data.decode(encoding, errors)
    start = len(whole) - len(whole.lstrip("\ufeff"))
    inner = whole[start:].rstrip("\x1a")
    parts = [*re.split(_LINE_END, inner), ""]
    usual_end = parts[1] or "\n"
    pieces: list[str] = []
    for line in lines:
        own, end = parts[2 * line : 2 * line + 2] if isinstance(line, int) else (line, "")
        pieces += own, end or usual_end
    text = "".join([whole[:start], *pieces[:-1], whole[start + len(inner) :]])
    result, old = text.encode(encoding, errors), decode(data).split("\n")
    meant = "\n".join(old[line] if isinstance(line, int) else line for line in lines)
    if whole.encode(encoding, errors) != data or decode(result) != meant:
        raise UnicodeError
    return result
