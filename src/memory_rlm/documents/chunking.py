"""Divide a document into sections by its headings."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from memory_rlm.core.document import Content, Document, Section, digest
from memory_rlm.documents import front_matter, markdown
from memory_rlm.documents.front_matter import FrontMatter, FrontMatterError

SECTION_CHARS = 4000
_HEADING_CHARS = 300
_FENCED_HEAD = re.compile(r"\s*---[ \t]*\n.*?^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_CONFLICT = re.compile("^<{7} ", re.MULTILINE)


def head_of(document: Document, text: str) -> tuple[Document, FrontMatter]:
    """A file with broken front matter or conflict markers is still searched."""
    try:
        head = front_matter.split(text)
    except FrontMatterError as error:
        document = replace(document, problem=error.problem, problem_line=error.line)
        end = match.end() if (match := _FENCED_HEAD.match(text)) else 0
        head = FrontMatter({}, text[end:], text.count("\n", 0, end) + 1)
    if (conflict := _CONFLICT.search(text)) and "\n=======\n" in text[conflict.start() :]:
        line = text.count("\n", 0, conflict.start()) + 1
        document = replace(document, problem="git's conflict markers", problem_line=line)
    return document, head


def _parts(lines: list[str], start: int, end: int, blocks: set[int]) -> Iterator[tuple[int, str]]:
    """Cut between blocks where possible, else between lines, else between words."""
    text = "\n".join(lines[start - 1 : end - 1])
    position, line = 0, start
    while len(text) - position > SECTION_CHARS:
        window = text[position : position + SECTION_CHARS]
        ends = [match.end() for match in re.finditer("\n", window)]
        between_blocks = [at for count, at in enumerate(ends, 1) if line + count in blocks]
        choices = (*between_blocks[-1:], *ends[-1:], window.rfind(" ") + 1, SECTION_CHARS)
        cut = next(at for at in choices if at > SECTION_CHARS // 4)
        yield line, window[:cut]
        position, line = position + cut, line + window.count("\n", 0, cut)
    line_end = "\n" if start < end <= len(lines) else ""
    yield line, text[position:] + line_end


def _sections(document: Document, text: str, found: markdown.Structure) -> list[Section]:
    lines = text.split("\n")
    marks = [(1, 0, "", 1), *found.headings, (len(lines) + 1, 0, "", 0)]
    above: list[tuple[int, str]] = []
    sections: dict[str, Section] = {}
    repeats: dict[tuple[str, ...], int] = {}
    prefix = document.id
    for (start, level, words, after), (end, next_level, _, _) in pairwise(marks):
        if level:
            above = [*(each for each in above if each[0] < level), (level, words[:_HEADING_CHARS])]
        path = tuple(words for _, words in above)
        is_bare = next_level > level and not "".join(lines[after - 1 : end - 1]).strip()
        for line, part in _parts(lines, start, end, found.block_starts):
            # An id rests on the headings alone, so it outlasts edits above and within it. One that
            # can be written to rests on the text too, so that nobody replaces what they never saw.
            version = [part.rstrip("\n")] if document.is_linked else []
            while part:
                repeats[path] = repeats.get(path, 0) + 1
                section_id = f"{prefix}-{digest(*path, str(repeats[path]), *version)[:6]}"
                if section_id not in sections:
                    bare = is_bare or not part.strip()
                    sections[section_id] = Section(section_id, [*path], line, part, [], bare)
                    break
    ordered = list(sections.values())
    starts = [section.line for section in ordered]
    for line, anchor in found.anchors:
        ordered[bisect_right(starts, line) - 1].anchors.append(anchor)
    return ordered


def read(document: Document, text: str) -> Content:
    """Divide a redacted text into sections which, joined, give it back."""
    document, head = head_of(document, text)
    found = markdown.structure(head.body, head.body_line)
    first_heading = next((words for _, level, words, _ in found.headings[:1] if level == 1), "")
    stem = posixpath.splitext(posixpath.basename(document.path))[0]
    document = replace(
        document,
        title=(head.text("title") or first_heading or stem)[:_HEADING_CHARS],
        aliases=head.aliases,
        tags=head.tags,
    )
    properties = markdown.links_in_properties(text[: len(text) - len(head.body)])
    return Content(document, _sections(document, text, found), properties + found.links)
