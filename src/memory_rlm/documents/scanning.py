"""Which files of a folder are read, and their text as it may be stored."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from memory_rlm.capture import privacy
from memory_rlm.code import walking
from memory_rlm.core import generated, redact
from memory_rlm.core.checkout import ancestors
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed
from memory_rlm.documents import decoding

MAX_BYTES = 5_000_000
_ENDINGS = (".md", ".markdown")
# Hidden folders, such as .obsidian, .trash and .git, are skipped too.
_DEPENDENCIES = frozenset(("__pycache__", "bower_components", "node_modules", "site-packages"))


class Unreadable(MemoryRlmError):
    """The file gives no text."""


@dataclass
class Listing:
    """By path within the folder."""

    documents: dict[str, os.stat_result] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_ENDINGS)


def is_skipped(name: str) -> bool:
    return name.startswith(".") or name in _DEPENDENCIES


def scan(project: Project, top: str, only: Collection[str] = ()) -> Listing:
    """List a folder, or just its files `only`. No symbolic link is followed."""
    listing = Listing()
    on_the_way = {each for path in only for each in ancestors(path)}
    roots = [project.work_folder, project.root]
    excluded = privacy.normalised_globs(project.config, roots)
    base = next((top[len(r) :] for r in roots if f"{top}{os.sep}".startswith(r + os.sep)), top)
    base = base.replace(os.sep, "/")
    # The team's shared notes are found as notes.
    shared = tuple(
        os.path.realpath(os.path.join(r, project.config.vault_folder)) + os.sep for r in roots
    )

    def is_wanted(path: str, entry: os.DirEntry[str]) -> bool:
        if (
            (only and path not in on_the_way)
            or is_skipped(entry.name)
            or privacy.is_secret_file(path)
        ):
            return False
        if privacy.matches_any(excluded, f"{base}/{path}"):
            return False
        if path != well_formed(path):
            listing.problems[well_formed(path)] = "its name is not valid UTF-8"
            return False
        return True

    unreadable: dict[str, str] = {}
    for path, entry, rules in walking.walk(top, is_wanted, unreadable):
        if not is_wanted(path, entry):
            continue
        is_shared = os.path.normpath(entry.path).startswith(shared)
        if is_shared or not is_markdown(path) or not entry.is_file(follow_symlinks=False):
            listing.attachments.append(path)
        elif not walking.is_ignored(rules, path):
            try:
                listing.documents[path] = entry.stat(follow_symlinks=False)
            except OSError as error:
                listing.problems[path] = error.strerror or str(error)
    listing.problems |= {prefix or ".": reason for prefix, reason in unreadable.items()}
    return listing


def read_bytes(path: str) -> bytes:
    """Of a file that is too long, just enough to tell."""

    def not_following(name: str, flags: int) -> int:
        return os.open(name, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))

    try:
        with open(path, "rb", opener=not_following) as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from error


def read_text(project: Project, path: str) -> str | None:
    return text_of(project, read_bytes(path))


def text_of(project: Project, data: bytes) -> str | None:
    """A file's redacted text, with every line where it was. None for our own output."""
    if generated.is_generated(data):
        return None
    if len(data) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES // 1_000_000} MB")
    text = decoding.decode(data)
    if "\0" in text:
        raise Unreadable("it is not text")
    return redact.line_for_line(well_formed(text), project.config.capture_secret_patterns)
