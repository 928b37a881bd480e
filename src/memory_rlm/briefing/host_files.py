"""The files that Claude Code gives the model: CLAUDE.md and its kin, and the host's own memory."""

import os
import re

from memory_rlm.core import auto_memory, folders
from memory_rlm.core.checkout import ancestors
from memory_rlm.core.project import Project

_MAX_BYTES = 200_000
_MAX_FILES = 50
# The host loads only so much of its memory's index.
_MEMORY_LINES = 200
_MEMORY_CHARS = 25_000
_NAMES = ("CLAUDE.md", "CLAUDE.local.md", os.path.join(".claude", "CLAUDE.md"))


def _read(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_BYTES)
    except OSError:
        return ""


def _rules_in(claude_folder: str) -> list[str]:
    walk = os.walk(os.path.join(claude_folder, "rules"))
    return [
        os.path.join(top, name) for top, _, names in walk for name in names if name[-3:] == ".md"
    ]


def read(project: Project) -> str:
    user = folders.claude_folder()
    paths = [os.path.join(top, name) for top in ancestors(project.work_folder) for name in _NAMES]
    paths += [os.path.join(user, "CLAUDE.md"), *_rules_in(user)]
    paths += _rules_in(os.path.join(project.work_folder, ".claude"))
    texts: dict[str, str] = {}
    while paths and len(texts) < _MAX_FILES:
        path = os.path.realpath(paths.pop(0))
        text = "" if path in texts else _read(path)
        # A rule with `paths` is loaded only when such a file is touched.
        if text and not (text[:3] == "---" and re.match(r"---\n(?:.+\n)*?paths:", text)):
            texts[path] = text
            imports = re.findall(r"@(?<!\S@)([\w~./-]*\w)", text) if "@" in text else []
            paths += [os.path.join(os.path.dirname(path), os.path.expanduser(i)) for i in imports]
    return "\n\n".join([*texts.values(), _memory_index(project)])


def _memory_index(project: Project) -> str:
    folder = auto_memory.folder(project.root, auto_memory.chosen_name())
    text = _read(os.path.join(folder, "MEMORY.md"))
    if not (text and auto_memory.is_enabled(project.work_folder)):
        return ""
    return "\n".join(text.splitlines()[:_MEMORY_LINES])[:_MEMORY_CHARS]
