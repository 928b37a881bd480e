"""Whether Claude Code itself tells the model what a note says."""

import re
from functools import cached_property

from memory_rlm.briefing import host_files
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.notes.wording import contradicts, is_narrower, is_negative, topic_words

_MIN_SHARE = 0.8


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
        return host_files.read(self._project) if self._project else ""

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
