"""Cut the part of a text that shows why it matched."""

import re

from memory_rlm.recall.quoting import one_line, within_quotes

_LEAD = 60
_MOST_MATCHES = 300


def _pattern(phrase: str) -> str:
    """Loose enough to find the other forms of a word that the index's stemmer accepts."""
    stems = [re.sub(r"(?<=\w{4})(?:ing|ed|es|s|y|e)$", "", word) for word in phrase.split()]
    start = r"\b" if len(phrase) < 4 and phrase.isascii() and phrase.isalnum() else ""
    return start + r"\w{0,3}\W{0,3}".join(re.escape(stem) for stem in stems)


def snippet(text: str, phrases: list[str], width: int = 280) -> str:
    line = within_quotes(one_line(text))
    if len(line) <= width:
        return line
    matches = sorted(
        (match.start(), index)
        for index, phrase in enumerate(phrases)
        for _, match in zip(
            range(_MOST_MATCHES // len(phrases)),
            re.finditer(_pattern(phrase), line, re.IGNORECASE),
            strict=False,
        )
    )

    def phrases_shown(start: int) -> int:
        return len({index for at, index in matches if start <= at < start + width - _LEAD})

    best = max((at for at, _ in matches), key=phrases_shown, default=0)
    start = 0 if best <= 2 * _LEAD else min(best - _LEAD, len(line) - width)
    if start and (space := line.find(" ", start, start + 20)) >= 0:
        start = space + 1
    end = start + width
    return ("…" if start else "") + line[start:end].rstrip() + ("…" if end < len(line) else "")
