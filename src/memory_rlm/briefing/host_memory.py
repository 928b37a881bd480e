"""What Claude Code itself tells the model: CLAUDE.md and its kin, and the host's own memory."""

import os
import re
from functools import cached_property

from memory_rlm.core import auto_memory, folders
from memory_rlm.core.checkout import ancestors
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.notes.wording import contradicts, is_narrower, is_negative, topic_words

_MAX_BYTES = 200_000
_MAX_FILES = 50
# The host loads only so much of its memory's index.
_MEMORY_LINES = 200
_MEMORY_CHARS = 25_000
_MIN_SHARE = 0.8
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


def _texts(project: Project) -> list[str]:
    user = folders.claude_folder()
    paths = [os.path.join(top, name) for top in ancestors(project.work_folder) for name in _NAMES]
    paths += [os.path.join(user, "CLAUDE.md"), *_rules_in(user)]
    paths += _rules_in(os.path.join(project.work_folder, ".claude"))
    texts: dict[str, str] = {}
    while paths and len(texts) < _MAX_FILES:
        path = os.path.realpath(paths.pop(0))
        text = "" if path in texts else _read(path)
        # A rule with `paths` is loaded only when such a file is touched.
        if text and not re.match(r"---\n(?:.+\n)*?paths:", text):
            texts[path] = text
            imports = re.findall(r"(?<!\S)@([\w~./-]*\w)", text) if "@" in text else []
            paths += [os.path.join(os.path.dirname(path), os.path.expanduser(i)) for i in imports]
    return [*texts.values(), _memory_index(project)]


def _memory_index(project: Project) -> str:
    folder = auto_memory.folder(project.root, auto_memory.chosen_name())
    text = _read(os.path.join(folder, "MEMORY.md"))
    if not (text and auto_memory.is_enabled(project.work_folder)):
        return ""
    return "\n".join(text.splitlines()[:_MEMORY_LINES])[:_MEMORY_CHARS]


def _agree(sentence: str, text: str) -> bool:
    if is_negative(sentence) != is_negative(text):
        return False
    return not (contradicts(sentence, text) or is_narrower(sentence, text))


class HostMemory:
    """The files are read when first asked about. Without a project, the host says nothing."""

    def __init__(self, project: Project | None) -> None:
        self._project = project

    @cached_property
    def _text(self) -> str:
        return "\n\n".join(_texts(self._project)) if self._project else ""

    @cached_property
    def _sentences(self) -> list[str]:
        unwrapped = re.sub(r"(?<=[\w,])\n *(?=[a-z(])", " ", self._text).lower()
        return [part for line in unwrapped.splitlines() for part in line.split(". ")]

    def has_command(self, command: str) -> bool:
        text = self._text
        if command not in text:
            return False
        places = re.finditer(re.escape(command), text)
        return any(re.match(r"`|\s*(?:$|\n|#|&&)", text[each.end() :][:80]) for each in places)

    def says(self, note: Note) -> bool:
        """Whether one sentence has nearly all of the note's words, and takes the same side."""
        if note.command:
            return self.has_command(note.command)
        words = topic_words(note.text[:600]) if self._text.strip() else frozenset()
        if len(words) < 2:
            return False
        # Every figure, and every word of a short note, must be there.
        spare = int(len(words) * (1 - _MIN_SHARE) + 1e-9)
        rarest = sorted(words, key=len, reverse=True)[: spare + 1]
        for sentence in self._sentences:
            if any(word in sentence for word in rarest):
                own = topic_words(sentence)
                missing = words - own
                is_same = len(missing) <= spare and not (missing and own - words)
                if is_same and _agree(sentence, note.text):
                    return True
        return False
