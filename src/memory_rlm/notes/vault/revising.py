"""Change some fields of a vault file, and leave every other byte as its writer put it.

A note holds its file's text redacted, so nothing of the note is written back but what has changed.
"""

from collections import defaultdict, deque
from dataclasses import replace

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import decoding, front_matter
from memory_rlm.documents.front_matter import FrontMatter, FrontMatterError
from memory_rlm.notes.vault import file_format
from memory_rlm.notes.vault.file_format import NAMES, Entry, item_of


class CannotRevise(MemoryRlmError):
    """The change cannot be made without losing something that the file holds."""


def _items(project: Project, head: FrontMatter, name: str, old: Entry, new: Entry) -> list[str]:
    """Items that stay keep their spelling, and so do those that the note never had."""
    before, after = getattr(old, name), getattr(new, name)
    written = head.tags if name == "tags" else head.items(*NAMES[name])
    read = {each: item_of(project, name, each) for each in written}
    kept = [each for each in written if read[each] in after or read[each] not in before]
    return kept + [each for each in after if each not in read.values()]


def _as_written(project: Project, head: FrontMatter, old: Entry, new: Entry) -> Entry:
    """`new`, with the file's own words in what it keeps of a changed field."""
    new = replace(new)
    for name in ("tags", "files", "symbols"):
        if getattr(new, name) != getattr(old, name):
            setattr(new, name, _items(project, head, name, old, new))
    for name in ("text", "subject", "reason"):
        before, after = getattr(old, name), getattr(new, name)
        if name == "text":
            written = head.body.strip() or head.text(*NAMES["subject"])
        else:
            written = head.text(*NAMES[name])
        if before != after and written != before:
            if not after.startswith(f"{before}\n"):
                raise CannotRevise("holds text that the memory leaves out, which would be lost")
            setattr(new, name, written + after.removeprefix(before))
    return new


def _revised_text(source: str, head: FrontMatter, old: Entry, new: Entry) -> str:
    changed = [name for name in NAMES if getattr(old, name) != getattr(new, name)]
    lines = [f"{line}\n" for line in source.split("\n")[: head.body_line - 1]]
    if changed and not lines:
        lines = ["---\n", "---\n"]
    starts = [*sorted(line - 1 for line in head.lines.values()), len(lines) - 1]
    added = ""
    for name in changed:
        block = file_format.block(name, new)
        for start in (head.lines[key] - 1 for key in NAMES[name] if key in head.lines):
            end = next(each for each in starts if each > start)
            kept = [line if line[:1] in ("#", "\n") else "" for line in lines[start + 1 : end]]
            lines[start:end], block = [block, *kept], ""
        added += block
    body = head.body
    if old.text != new.text:
        words = body.strip()
        body = body.replace(words, new.text, 1) if words else f"\n{new.text}\n"
    revised = "".join([*lines[:-1], added, *lines[-1:], body])

    # Front matter in an unusual shape, such as on one line, does not bear editing by lines.
    keys = {key for name in changed for key in NAMES[name]}
    others = [
        {key: value for key, value in each.fields.items() if key not in keys}
        for each in (head, front_matter.split(revised))
    ]
    if others[0] != others[1]:
        raise FrontMatterError("another field would change", 1)
    return revised


def _encoded_like(data: bytes, source: str, revised: str) -> bytes:
    """In the file's encoding. Lines that it had keep their bytes and their ends."""
    known: defaultdict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(source.split("\n")):
        known[line].append(number)
    lines = [known[line].popleft() if known[line] else line for line in revised.split("\n")]
    return decoding.encoded_like(data, lines)


def revise(project: Project, data: bytes, old: Entry, new: Entry) -> bytes:
    """Change a file's bytes, which were read as `old`, to say `new`. Raises CannotRevise."""
    source = decoding.decode(data)
    head = front_matter.split(source)
    try:
        revised = _revised_text(source, head, old, _as_written(project, head, old, new))
        return _encoded_like(data, source, revised)
    except (FrontMatterError, StopIteration):
        raise CannotRevise("has front matter that cannot be changed line by line") from None
    except UnicodeError:
        encoding = decoding.encoding_of(data)
        raise CannotRevise(f"is saved as {encoding}, which cannot hold the change") from None
