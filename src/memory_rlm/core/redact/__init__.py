"""Remove secrets and private spans from text before it is written anywhere.

The modules that judge a find are imported only when the text gives cause, to keep hooks quick.
"""

from __future__ import annotations

import re

from memory_rlm.core.redact.table import IN_CONTEXT, MIN_TOKEN_LENGTH, STEMS, TOKENS
from memory_rlm.core.redact.table import SECRETS as SECRETS
from memory_rlm.core.text import replace_spans, well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from memory_rlm.core.redact.table import Row

    Span = tuple[int, int, str]

# Raise this when the rules here or in capture/privacy.py hide more: what is stored is then cleaned.
VERSION = 2
_CUT_MARGIN = 4096
_CONTEXT = 300
_TOKEN_TRIGGERS = {trigger for row in TOKENS for trigger in row[1]}
_CONTEXT_TRIGGERS = {trigger for row in IN_CONTEXT for trigger in row[1]}


def _private_spans(text: str) -> list[Span]:
    if not any(start in text for start in ("<priv", "<Priv", "<PRIV")):
        return []
    from memory_rlm.core.redact import blocks

    return blocks.private_spans(text)


def has_unclosed_private(text: str) -> bool:
    return any(end > len(text) for _, end, _ in _private_spans(text + "\n"))


def _key_blocks(text: str) -> list[Span]:
    if "PRIVATE KEY" not in text and "kind: Secret" not in text:
        return []
    from memory_rlm.core.redact import blocks

    return [*blocks.key_blocks(text), *blocks.manifest_values(text)]


def is_hidden_in(document: str, passage: str) -> bool:
    """Whether the passage holds something that only the rest of the document shows to be secret."""
    start = document.find(passage) if passage else -1
    if start < 0:
        return False
    end = start + len(passage)
    spans = [*_private_spans(document), *_key_blocks(document)]
    if any(a < start < b or a < end < b or (a, b) == (start, end) for a, b, _ in spans):
        return True
    # The name that gives a value away stands shortly before it.
    offset = max(start - _CONTEXT, 0)
    around = document[offset : min(end, start + _CONTEXT) + _CONTEXT]
    found = [(a + offset, b + offset) for a, b, _ in _tokens(around, ())]
    first = next((max(a, start) for a, b in sorted(found) if a < end and b > start), None)
    if first is None or first > start + _CONTEXT:
        return False
    return not any(a <= first - start < b for a, b, _ in _tokens(passage[: 2 * _CONTEXT], ()))


def private_lines(document: str) -> set[int]:
    """The numbers of the lines that a private span touches."""
    numbers: set[int] = set()
    line, position = 1, 0
    for start, end, _ in _private_spans(document):
        first = line + document.count("\n", position, start)
        line, position = first + document.count("\n", start, end), end
        numbers.update(range(first, line + 1))
    return numbers


def _by_table(text: str, rows: Sequence[Row], present: set[str]) -> Iterator[Span]:
    if not present:
        return
    for kind, triggers, pattern, _ in rows:
        if present.isdisjoint(triggers):
            continue
        for match in re.finditer(pattern, text, re.ASCII):
            group = next(iter(match.re.groupindex), 0)
            if group in (0, "token"):
                yield *match.span(group), kind
                continue
            from memory_rlm.core.redact import values

            value = match[group].rstrip(".,;)") if group == "guess" else match[group]
            value = value.strip(values.QUOTES)
            is_likely = group == "value" or values.looks_like_password(value)
            if is_likely and not values.is_placeholder(value):
                start = text.index(value, match.start(group))
                yield start, start + len(value), kind


def _by_name(text: str, lowered: str) -> Iterator[Span]:
    from memory_rlm.core.redact import names

    long_value = range(0)
    for name in names.find(text, lowered):
        from memory_rlm.core.redact import named

        # Reading on from each name within a long value would take quadratic time.
        if name[0] not in long_value:
            for start, end in named.beside(text, *name):
                long_value = range(start, end) if end - start > _CONTEXT else long_value
                yield start, end, "secret"


def _masked(text: str) -> str:
    """The words of our own marks must not count as telling names."""
    if "[redacted " not in text:
        return text
    return re.sub(r"(?<=\[)redacted [\w ]{1,20}(?=\])", lambda mark: "." * len(mark[0]), text)


def _tokens(text: str, patterns: Sequence[str]) -> Iterator[Span]:
    masked = _masked(text)
    # The dotted capital I is the one letter whose lower case is longer.
    lowered = masked.replace("\u0130", "i").lower()
    long_words = " ".join([word for word in lowered.split() if len(word) >= MIN_TOKEN_LENGTH])
    if long_words:
        yield from _by_table(masked, TOKENS, set(filter(long_words.__contains__, _TOKEN_TRIGGERS)))
    yield from _by_table(masked, IN_CONTEXT, set(filter(lowered.__contains__, _CONTEXT_TRIGGERS)))
    if any(map(lowered.__contains__, STEMS)):
        yield from _by_name(masked, lowered)
    for pattern in patterns:
        for match in re.finditer(pattern, masked):
            if match[0]:
                yield *match.span(), "secret"


def _replace(text: str, spans: list[Span], keep_lines: bool = False) -> str:
    kept = []
    position = 0
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if start >= position:
            kept += [
                text[position:start],
                "[private]" if kind == "private" else f"[redacted {kind}]",
            ]
        if keep_lines:
            kept.append("\n" * text.count("\n", max(start, position), end))
        position = max(position, end)
    return "".join([*kept, text[position:]])


def first_secret(text: str, patterns: Sequence[str] = ()) -> tuple[str, int] | None:
    """The kind and line number of the first secret in `text`."""
    spans = [*_key_blocks(text), *_tokens(text, patterns)]
    if not spans:
        return None
    start, _, kind = min(spans, key=lambda span: span[0])
    return kind, text.count("\n", 0, start) + 1


def remaining_secrets(text: str, patterns: Sequence[str] = ()) -> list[Span]:
    """In stored text, which may hold our own marks."""
    masked = _masked(text)
    spans = [*_key_blocks(masked), *_tokens(masked, patterns)]
    return [(a, b, kind) for a, b, kind in spans if masked[a:b] == text[a:b]]


def without_remaining_secrets(text: str, patterns: Sequence[str] = ()) -> str:
    return _replace(text, remaining_secrets(text, patterns))


def line_for_line(text: str, patterns: Sequence[str] = ()) -> str:
    """A whole document without its secrets and private spans, each line keeping its number."""
    spans = [*_private_spans(text), *remaining_secrets(text, patterns)]
    return _replace(text, spans, keep_lines=True)


def scrub(text: str, limit: int, patterns: Sequence[str] = ()) -> str:
    """Make text fit to store: no secrets, valid UTF-8, and only head and tail beyond `limit`."""
    if not text:
        return text
    text = replace_spans(text, "<memory-rlm>", "</memory-rlm>")
    text = _replace(text, [*_private_spans(text), *_key_blocks(text)])

    def redacted(part: str) -> str:
        return well_formed(_replace(part, list(_tokens(part, patterns))))

    half = limit // 2
    if len(text) <= limit + 2 * _CUT_MARGIN:
        text = redacted(text)
        if len(text) <= limit:
            return text
        head, tail = text[:half], text[-half:]
    else:
        # Look beyond each cut, so that a secret which straddles it is still recognised.
        reach = half + _CUT_MARGIN
        head = redacted(text[:reach])[: -_CUT_MARGIN // 2][:half]
        tail = redacted(text[-reach:])[_CUT_MARGIN // 2 :][-half:]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters cut …]\n{tail}"
