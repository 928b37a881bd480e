"""The Markdown that agents obey. A link must not be a way to change it."""

import os
import re
from collections.abc import Iterator

from memory_rlm.core import folders, git
from memory_rlm.core.checkout import ancestors, is_within
from memory_rlm.core.project import Project

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
_NAME = re.compile(
    r"(?i)(?:(?:claude|agents?|gemini|skill)(?:\.local|\.override)?|copilot-instructions"
    r"|.*\.(?:instructions|prompt|agent|chatmode))\.md"
)
_IMPORT = re.compile(r"(?<![\w@])@((?:\\ |\S)+?\.(?:md|markdown))\b", re.IGNORECASE)
_MAX_BYTES = 1_000_000


def is_named_as_such(path: str) -> bool:
    return bool(_NAME.fullmatch(os.path.basename(path)))


def _entry_points(project: Project, place: str) -> Iterator[str]:
    """What an agent may load by itself. Each keeps its settings and rules in a hidden folder."""
    top = project.work_folder
    for folder in [folders.claude_folder(), *ancestors(os.path.dirname(place))]:
        yield from (os.path.join(folder, name) for name in _NAMES)
    for folder in (folders.claude_folder(), os.path.join(top, ".claude")):
        # A checkout may itself lie within such a folder.
        if is_within(folder, top):
            yield folder
        for name in ("CLAUDE.md", "rules", "commands", "agents", "skills"):
            yield os.path.join(folder, name)
            for parent, below, files in os.walk(os.path.join(folder, name)):
                yield from (os.path.join(parent, each) for each in below + files)
    listed = git.run(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    for path in listed.split("\0"):
        if is_named_as_such(path) or "/." in f"/{path}":
            yield os.path.join(top, path)


def _imports(path: str) -> list[str]:
    if not (path.lower().endswith((".md", ".markdown")) and os.path.isfile(path)):
        return []
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            words = re.findall(r"(?:\\ |\S){1,1000}", file.read(_MAX_BYTES))
    except OSError:
        return []
    named = (name for word in words if "\0" not in word for name in _IMPORT.findall(word))
    return [os.path.expanduser(name.replace("\\ ", " ")) for name in named]


def loaded_through(project: Project, place: str) -> str | None:
    """The file or folder that makes `place` instructions, by an `@` import or a symbolic link."""
    pending = [(path, path) for path in _entry_points(project, place)]
    seen = set()
    while pending:
        origin, path = pending.pop()
        real = os.path.realpath(path)
        # Some file systems ignore case.
        if is_within(place.casefold(), real.casefold()):
            return origin
        if path in seen:
            continue
        seen.add(path)
        for name in _imports(path):
            for folder in {os.path.dirname(path), os.path.dirname(real)}:
                imported = os.path.realpath(os.path.join(folder, name))
                if is_within(imported, project.work_folder):
                    pending.append((origin, imported))
    return None
