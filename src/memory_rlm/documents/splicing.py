"""Add to a document or replace one section's text, and leave every other byte.

People and agents see a document redacted. A line that they give back as they saw it keeps its
real bytes, and a line with hidden text is never replaced or removed.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from memory_rlm.capture.quoting import inert
from memory_rlm.core import redact
from memory_rlm.core.document import Document, Section
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import chunking, decoding, linked, markdown

_TOML_HEAD = re.compile(r"\+\+\+[ \t]*\n.*?^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s")
_ROW = re.compile(r"\s*\|")
_CONTEXT_LINES = 2
_BY_HAND = "edit the file itself"


@dataclass(frozen=True)
class Splice:
    data: bytes
    # The changed section as it is afterwards.
    section_id: str
    # A unified diff's hunk of the redacted text. Empty if nothing changes.
    diff: list[str]


def _trimmed(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    if not filled:
        raise MemoryRlmError("the text is empty")
    return lines[filled[0] : filled[-1] + 1]


def _as_seen(lines: list[str]) -> list[str]:
    """As `show` quotes them."""
    return [inert(line).rstrip() for line in lines]


def _layout(document: Document, text: str) -> tuple[int, list[tuple[int, int, str, int]]]:
    """The number of lines of front matter, and the headings."""
    head = chunking.head_of(document, text)[1]
    toml = _TOML_HEAD.match(text)
    size = toml[0].count("\n") + 1 if toml else min(head.body_line - 1, text.count("\n") + 1)
    headings = markdown.structure(head.body, head.body_line).headings
    return size, [each for each in headings if each[0] > size]


class Source:
    """A linked document as it is on disk. Lines count from 0 here, and from 1 in a heading."""

    def __init__(self, project: Project, document: Document, data: bytes) -> None:
        self._project = project
        self._document = document
        self._data = data
        text = linked.text_of(project, data)
        self.sections = chunking.read(document, text).sections
        self._shown = text.split("\n")
        self._real = decoding.decode(data).split("\n")
        self._body, self._headings = _layout(document, text)

    def _given(self, text: str) -> list[str]:
        if re.search("[\0\ud800-\udfff]", text):
            raise MemoryRlmError("the text holds a NUL or bytes that are not UTF-8")
        return _trimmed(re.split(r"\r*\n|\r", text))

    def append(self, section: Section | None, text: str) -> Splice:
        """Add at the end of the document, or before the heading that follows a section."""
        later = [line - 1 for line, *_ in self._headings if section and line > section.line]
        end = min(later, default=len(self._real))
        while end > self._body and not self._real[end - 1].strip():
            end -= 1
        return self._insert(end, self._given(text))

    def _insert(self, at: int, new: list[str]) -> Splice:
        """As a block of its own, unless it continues a list or a table."""
        above = self._real[at - 1] if at else ""
        continues = any(kind.match(above) and kind.match(new[0]) for kind in (_ITEM, _ROW))
        before = [""] if above.strip() and not continues else []
        after = [""] if "".join(self._real[at : at + 1]).strip() else []
        return self._splice(at, at, [*before, *new, *after])

    def update(self, section: Section, text: str) -> Splice:
        """Replace a section's own text. Its heading stays unless the text begins with one."""
        new, old = self._given(text), section.text.removesuffix("\n").split("\n")
        start, end = section.line - 1, section.line - 1 + len(old)
        if self._shown[start:end] != old or end < self._body:
            raise MemoryRlmError(f"that section is cut within a line or front matter; {_BY_HAND}")
        if start < self._body:
            new, start = self._without_front_matter(new, start), self._body
        for line, level, words, after in self._headings:
            if line == section.line:
                first = markdown.structure("\n".join(new)).headings[:1]
                own = [h for h in first if h[0] == 1 and (h[1] <= level or h[2] == words)]
                if not own:
                    start = after - 1
                elif own[0][3] > len(new) and "".join(self._shown[after - 1 : end]).strip():
                    raise MemoryRlmError("the text is only a heading; give the section's text too")
        while end > start and not self._shown[end - 1].strip():
            end -= 1
        while start < end and not self._shown[start].strip():
            start += 1
        return self._splice(start, end, new) if start < end else self._insert(start, new)

    def _without_front_matter(self, new: list[str], start: int) -> list[str]:
        head = _trimmed(self._shown[start : self._body])
        if _as_seen(new[: len(head)]) == _as_seen(head):
            return _trimmed(new[len(head) :])
        if new[0].strip() in ("---", "+++"):
            raise MemoryRlmError(f"that would change the front matter; {_BY_HAND}")
        return new

    def _matched(self, start: int, end: int, new: list[str]) -> list[int | str]:
        """The new lines, with the number of the old one for each that stays."""
        lines: list[int | str] = [*new]
        old = _as_seen(self._shown[start:end])
        for at, to, size in SequenceMatcher(None, old, _as_seen(new), False).get_matching_blocks():
            lines[to : to + size] = range(start + at, start + at + size)
        for number in sorted(set(range(start, end)).difference(lines)):
            if self._real[number] != self._shown[number]:
                raise MemoryRlmError(
                    f"line {number + 1} holds a secret or private text, which would be lost; "
                    f"give that line as it is shown, or {_BY_HAND}"
                )
        fresh = "\n".join(line if isinstance(line, str) else "" for line in lines)
        if secret := redact.first_secret(fresh, self._project.config.capture_secret_patterns):
            raise MemoryRlmError(f"the text holds a secret ({secret[0]})")
        return lines

    def _splice(self, start: int, end: int, new: list[str]) -> Splice:
        middle = self._matched(start, end, new)
        lines = [*range(start), *middle, *range(end, len(self._real))]
        try:
            data = decoding.encoded_like(self._data, lines)
        except UnicodeError:
            encoding = decoding.encoding_of(self._data)
            raise MemoryRlmError(f"it is saved as {encoding}, which cannot hold the text") from None
        text = linked.text_of(self._project, data)
        if text.split("\n") != [self._shown[n] if isinstance(n, int) else n for n in lines]:
            raise MemoryRlmError(f"that would change what is private or secret; {_BY_HAND}")
        self._check_layout(text, lines, range(start, end))
        first = start + next(at for at, line in enumerate(new) if line.strip())
        sections = chunking.read(self._document, text).sections
        changed = [each for each in sections if each.line - 1 <= first][-1]
        diff = self._diff(start, end, middle) if data != self._data else []
        return Splice(data, changed.id, diff)

    def _check_layout(self, text: str, lines: list[int | str], replaced: range) -> None:
        body, headings = _layout(self._document, text)
        if body != self._body:
            raise MemoryRlmError(f"that would change the front matter; {_BY_HAND}")
        kept = {lines[line - 1] for line, *_ in headings}
        for line, _, words, _ in self._headings:
            if line - 1 not in replaced and line - 1 not in kept:
                raise MemoryRlmError(
                    f"the text would swallow the heading {words[:60]!r}; is a code block left open?"
                )

    def _diff(self, start: int, end: int, middle: list[int | str]) -> list[str]:
        # What follows the final newline is no line.
        count = len(self._shown) - (not self._shown[-1])
        first, last = max(start - _CONTEXT_LINES, 0), min(end + _CONTEXT_LINES, count)
        lines = [*range(first, start), *middle, *range(end, last)]
        old: list[int | str] = [*range(first, last)]
        hunk = [f"@@ -{first + 1},{len(old)} +{first + 1},{len(lines)} @@"]
        for tag, a, b, c, d in SequenceMatcher(None, old, lines, False).get_opcodes():
            sign = " " if tag == "equal" else "-"
            hunk += [sign + line for line in self._shown[first + a : first + b]]
            hunk += [f"+{line}" for line in lines[c:d] if tag != "equal"]
        return hunk
