"""Take what is forgotten out of the wiki's pages, and name those that are a person's to change."""

import os
import re
from collections.abc import Iterable
from contextlib import nullcontext
from sqlite3 import Connection

from memory_rlm.core import generated
from memory_rlm.core.event import Event
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import exact_key
from memory_rlm.documents.escaping import unescaped
from memory_rlm.notes.wiki import folder as wiki_folder
from memory_rlm.store import pieces
from memory_rlm.store.erasure import Erasure, Target

_WAIT_SECONDS = 60
_MIN_TEXT_CHARS = 12
_EMPTY_SECTION = r"(?m)^## .*\n+(?=## |\Z)"


class Traces:
    """By what a line is known to come from the forgotten items."""

    def __init__(self, project: Project, target: Target) -> None:
        self.project = project
        self.target = target
        self.folders = wiki_folder.known(project)
        self.ids: set[str] = set()
        self.texts: set[str] = set()

    def add(self, db: Connection, plan: Erasure) -> None:
        """Before the plan is carried out, which removes the events' work."""
        if self.folders:
            self._add_notes(plan.notes)
            self._add_events(db, plan.touched_events)
            self.ids.update(note.id for note in plan.trimmed_notes)

    def _add_notes(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self.ids.add(note.id)
            # A teammate's pages know a shared note by another id.
            for text in (note.text, *(version["text"] for version in note.earlier)):
                self._add_text(text)
            self._add_command(note.command)

    def _add_events(self, db: Connection, events: list[Event]) -> None:
        own = pieces.by_numbers(db, pieces.of_events(db, (e.number for e in events)).values())
        # A work may have had the number of any of its pieces.
        for piece in pieces.by_numbers(db, {piece.work for piece in own}, "work"):
            self.ids.add(f"w{piece.number}")
        for event in events:
            self._add_command(event.command)

    def _add_text(self, text: str) -> None:
        if len(key := exact_key(text[:200])) >= _MIN_TEXT_CHARS:
            self.texts.add(key)

    def _add_command(self, command: str) -> None:
        if command:
            self.ids.add(command)

    def _is_in(self, line: str) -> bool:
        if line.startswith(generated.WIKI_MARKER):
            return False
        text = unescaped(line)
        if self.target.matches(text) or self.ids.intersection(re.findall("`([^`]+)`", line)):
            return True
        key = exact_key(text)
        return any(each in key for each in self.texts)

    def erase(self, dry_run: bool) -> list[str]:
        """Return what the person should know."""
        if not self.folders:
            return []
        lock = nullcontext(True) if dry_run else self.project.try_lock("wiki", _WAIT_SECONDS)
        with lock as is_held:
            warnings = [each for folder in self.folders for each in self._erase_in(folder, dry_run)]
        if not is_held:
            warnings.append("`memory-rlm wiki` is running and may write it again; run it once more")
        return warnings

    def _erase_in(self, folder: str, dry_run: bool) -> list[str]:
        warnings = []
        for file in wiki_folder.pages(folder):
            lines = file.text.split("\n")
            holding = set(filter(self._is_in, lines))
            if not holding:
                continue
            path = wiki_folder.shown(self.project, os.path.join(folder, file.name))
            if not file.is_ours:
                warnings.append(f"{path} draws on it and was edited, so change it yourself")
                continue
            if not dry_run:
                kept = "\n".join(line for line in lines if line not in holding)
                kept = re.sub(r"\n{3,}", "\n\n", re.sub(_EMPTY_SECTION, "", kept)).strip() + "\n"
                try:
                    wiki_folder.write(folder, file.name, kept, sources="forgotten")
                except OSError as error:
                    warnings.append(f"{path} could not be cleaned ({error}); delete it to be sure")
                    continue
            verb = "would lose" if dry_run else "has lost"
            warnings.append(f"{path} {verb} the lines from it; git keeps what was committed")
        return warnings
