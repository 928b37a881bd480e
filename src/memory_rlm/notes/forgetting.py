"""Forget: remove an item and every copy that we made of it."""

import glob
import json
import os
import re
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from memory_rlm.capture import enclosing, importer
from memory_rlm.capture.rust import erasing as legacy_erasing
from memory_rlm.core import folders, identity
from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError, StoreError
from memory_rlm.core.event import Event
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.core.whole_words import UNSPACED, WholeWords
from memory_rlm.documents import indexing
from memory_rlm.editor import selection
from memory_rlm.notes.drafts import folder_path
from memory_rlm.notes.editing import Editor
from memory_rlm.notes.vault import folder as folder_of_vault
from memory_rlm.notes.vault.writing import KEPT, KEPT_NOTICE, REMOVED, Writer
from memory_rlm.notes.wiki.erasing import Traces
from memory_rlm.store import (
    archive,
    backups,
    database,
    erasure,
    legacy_files,
    notes,
    project_db,
    registry,
    relocation,
    spool,
    tombstones,
    vectors,
)
from memory_rlm.store.database import Transaction
from memory_rlm.store.erasure import Erasure, Target
from memory_rlm.store.notes import Notebook

_MIN_PATTERN_LENGTH = 3
# A pattern that takes more items than this is erased only after a yes.
MAX_UNASKED = 10
_LEGACY_WAIT_SECONDS = 600
_MAX_THREADS = 4
# In the project's state folder: the runs of checks, and which branches were found merged.
_CACHES = (os.path.join("checks", "*.json"), "*-verdicts.json")

# It is told how many files are wiped, and of how many.
Report = Callable[[int, int], None]


@dataclass
class Forgotten:
    events: list[Event] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    passages: int = 0
    # The names of imported and attached documents, by id.
    documents: dict[str, str] = field(default_factory=dict)
    edges: int = 0
    # The events whose vectors must go: those that are erased or trimmed.
    vectors_of: list[int] = field(default_factory=list)
    # Rows in the backup of a Rust memory-rlm's database. Most repeat an event or a note.
    old_rows: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def is_wide(self) -> bool:
        items = len(self.events) + len(self.notes) + len(self.documents) + self.edges
        return max(items, self.old_rows) > MAX_UNASKED


def of_pattern(pattern: str, regex: bool = False) -> Target:
    text = pattern.strip()
    compiled: re.Pattern[str] | WholeWords
    try:
        compiled = re.compile(text, re.IGNORECASE) if regex else WholeWords(text)
    except re.error as error:
        raise MemoryRlmError(
            f"the pattern is not a valid regular expression: {error.msg}"
        ) from None
    # Two characters are a whole name in Chinese.
    if len(text) + len(UNSPACED.findall(text)) < _MIN_PATTERN_LENGTH or compiled.search(""):
        raise MemoryRlmError("that pattern would match nearly everything; give a longer one")
    return Target(pattern=compiled)


def needing_consent(project: Project, book: Notebook, target: Target) -> Forgotten | None:
    """What would go, if a pattern takes so much that the person must see it first."""
    if not target.pattern:
        return None
    preview = forget(project, book, target, dry_run=True)
    return preview if preview.is_wide else None


def forget(
    project: Project,
    book: Notebook,
    target: Target,
    dry_run: bool = False,
    report: Report = lambda *_: None,
) -> Forgotten:
    """Erase the target. No backup is taken first, since it would keep what is to go."""
    if not dry_run or target.pattern:
        # What is still unread must be stored to be recognised, or it would arrive later.
        spool.drain(project, book.db)
        importer.catch_up(project, book.db)
    return _Eraser(project, book, target, dry_run, report).run()


class _Eraser:
    def __init__(
        self, project: Project, book: Notebook, target: Target, dry_run: bool, report: Report
    ) -> None:
        self.report = report
        self.project = project
        self.book = book
        self.target = target
        self.dry_run = dry_run
        self.result = Forgotten()
        # The events and notes of every database, for finding the old rows that they came from.
        self._erased = Erasure()
        self._inside_words = 0
        self._wiki = Traces(project, target)
        # The backups from which something was deleted, and whose free space may still hold it.
        self._backups: list[str] = []

    def run(self) -> Forgotten:
        project, book, target, result = self.project, self.book, self.target, self.result
        files = indexing.attached_matches(project, book.db, target)
        result.documents = {file.id: file.name for file in files if not file.same_as}
        # A linked document's imported copy goes with it.
        target.documents |= {file.id for file in files if file.same_as}
        target.attached = [file.name for file in files]
        with backups.locked(project):
            for db in book.databases():
                self._in_memory(db)
            result.warnings += clean_copies(project, self._in_copy)
            if not self.dry_run:
                self._in_caches()
                self._wipe()
            self._in_selections()
            self._in_legacy_backups()
            if not self.dry_run and (target.pattern or target.documents):
                result.warnings += indexing.erase(project, book.db, files, list(result.documents))
        if not self.dry_run:
            self._in_repositories_below()
        result.warnings += self._wiki.erase(self.dry_run)
        result.warnings += self._what_is_left()
        return result

    def _in_memory(self, db: sqlite3.Connection) -> None:
        target, result = self.target, self.result
        seen = erasure.look_ahead(db, target)
        with Transaction(db):
            plan = erasure.plan(db, target, seen)
            self._count(plan)
            self._wiki.add(db, plan)
            result.vectors_of += [event.number for event in plan.touched_events]
            result.edges += len(plan.edges)
            result.passages += len(plan.trimmed_events) + len(plan.trimmed_notes)
            result.passages += len(plan.branches) + len(plan.commits)
            self._count_inside_words(db, plan, seen)
            for note in plan.notes:
                self._release_file(note)
            if self.dry_run:
                return
            whole = map(tombstones.of_session, target.sessions)
            self._carry_out(db, plan, [*whole, *target.documents.intersection(result.documents)])

    def _wipe(self) -> None:
        """Each file is written anew, which takes long, so they are done side by side."""
        result, databases = self.result, self.book.databases()
        note_uids = [note.uid for note in result.notes]
        of_events = bool(self._erased.events or self.target.pattern or self.target.sessions)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            own = [pool.submit(erasure.wipe_free_space, db, of_events) for db in databases]
            own_vectors = pool.submit(vectors.forget, self.project, result.vectors_of, note_uids)
            copies = {
                pool.submit(erasure.wipe_backup, path, of_events): path for path in self._backups
            }
            jobs: list[Future[Any]] = [*own, own_vectors, *copies]
            for done, _ in enumerate(as_completed(jobs), 1):
                self.report(done, len(jobs))
        own_vectors.result()
        if False in [job.result() for job in own]:
            result.warnings.append(
                "another process is reading the memory, so its log keeps the text until that ends"
            )
        for job, path in copies.items():
            if error := job.exception():
                result.warnings.append(_not_cleaned(path, error))

    def _count(self, plan: Erasure) -> None:
        self.result.events += plan.events
        self.result.notes += plan.notes
        self.result.documents |= {copy.id: copy.name for copy in plan.copies}

    def _count_inside_words(
        self, db: sqlite3.Connection, plan: Erasure, seen: erasure.Candidates
    ) -> None:
        if isinstance(self.target.pattern, WholeWords):
            widened, doomed = self.target.widened, {note.uid for note in plan.notes}
            self._inside_words += len(set(seen.numbers) - {event.number for event in plan.events})
            self._inside_words += sum(
                note.uid not in doomed and widened.matches(note.full_text, note.subject, note.tags)
                for note in notes.select(db)
            )

    def _carry_out(self, db: sqlite3.Connection, plan: Erasure, digests: list[str]) -> None:
        tombstones.add(self.project, self.book.db, plan.digests() + digests)
        of_user = [tombstones.of_uid(note.uid) for note in plan.notes if note.reach == "user"]
        if any(note.reach == "user" for note in plan.trimmed_notes):
            of_user += map(tombstones.of_wording, plan.wordings)
        tombstones.add_for_user(dict.fromkeys(of_user, time.time()))
        erasure.carry_out(db, self.target, plan)
        self._erased.events += plan.touched_events
        self._erased.notes += plan.notes

    def _release_file(self, note: Note) -> None:
        if not note.shared:
            return
        path = folder_of_vault.shown(self.project, note.shared["path"])
        warn = self.result.warnings.append
        try:
            fate = Writer(self.project, self.book, self.dry_run).release_file(note)
        except (MemoryRlmError, OSError) as error:
            warn(f"{path} could not be removed ({error}); delete it to be sure")
            return
        if fate == KEPT:
            warn(f"{path} {KEPT_NOTICE}")
        elif fate == REMOVED:
            verb = "would be" if self.dry_run else "is"
            warn(f"{path} {verb} removed here; git keeps what was committed")

    def _in_copy(self, path: str, db: sqlite3.Connection) -> None:
        result = self.result
        # The archive holds events that the memory no longer has, and after a loss a backup does.
        adds = path == archive.path(self.project) or not (result.events or result.notes)
        if self.dry_run and not adds:
            return
        plan = erasure.plan(db, self.target)
        if adds:
            self._count(plan)
        if not self.dry_run:
            result.documents |= {copy.id: copy.name for copy in plan.copies}
            self._carry_out(db, plan, [])
            # Another project may have the user's backups open.
            if os.path.dirname(path) != backups.folder_of(self.project):
                erasure.wipe_free_space(db)
            # One that lacks an event never had it. A note, though, may have moved out.
            elif result.notes or result.documents or not (plan.is_empty and self.target.events):
                self._backups.append(path)

    def _in_caches(self) -> None:
        """Each of these files is made again when it is needed."""
        if not self.target.pattern:
            return
        for name in _CACHES:
            for path in glob.glob(os.path.join(glob.escape(self.project.state_folder), name)):
                with suppress(OSError, ValueError):
                    with open(path, "rb") as file:
                        content = json.load(file)
                    if self.target.matches(content):
                        folders.remove(path)

    def _in_selections(self) -> None:
        for file, texts in selection.waiting(self.project).items():
            if self.target.matches(texts):
                verb = "would be" if self.dry_run else "is"
                self.result.warnings.append(f"the selection left for the next prompt {verb} erased")
                if not self.dry_run:
                    folders.remove(file)

    def _in_legacy_backups(self) -> None:
        for path in legacy_files.backups(self.project):
            try:
                with self.project.lock("legacy", _LEGACY_WAIT_SECONDS):
                    rows = legacy_erasing.erase(path, self.target, self._erased, self.dry_run)
                self.result.old_rows += rows
            except (sqlite3.Error, StoreError) as error:
                self.result.warnings.append(_not_cleaned(path, error))

    def _in_repositories_below(self) -> None:
        """They have copied the turns that edited their files."""
        root, source = self.project.root, os.path.basename(self.project.state_folder)
        erased = {(event.session_id, event.time) for event in self._erased.events}
        if not erased:
            return
        for entry in registry.entries():
            if entry.root == root or not is_within(entry.root, root) or entry.is_missing:
                continue
            below = Project(entry.root)
            if not os.path.exists(below.store_path):
                continue
            with closing(project_db.connect(below)) as db, Notebook(db) as book:
                for copy in enclosing.copies_from(db, source):
                    if (copy.session_id, copy.time) in erased:
                        _Eraser(below, book, Target(events=[copy]), False, self.report).run()

    def _what_is_left(self) -> list[str]:
        project = self.project
        unreadable = glob.glob(glob.escape(project.store_path) + ".damaged-*")
        unreadable += relocation.left_behind(project)
        unreadable += glob.glob(os.path.join(glob.escape(spool.folder(project)), "*"))
        waiting = spool.waiting(project)
        warnings = [
            f"{path} may hold a copy; delete it to be sure"
            for path in unreadable
            if path not in waiting
        ]
        if self.book.problem:
            warnings.append(self.book.problem)
        if self._inside_words:
            warnings.append(
                f"the text is also part of a longer word in {counted(self._inside_words, 'item')}; "
                "`memory-rlm forget --regex --pattern` takes those too"
            )
        if self.target.matches(project.branch()):
            warnings.append("the branch that is checked out has it in its name; rename the branch")
        return warnings


def _not_cleaned(path: str, error: BaseException) -> str:
    return f"{path} could not be cleaned ({error}); delete it to be sure"


def clean_copies(project: Project, clean: Callable[[str, sqlite3.Connection], object]) -> list[str]:
    """Pass the archive and each backup to `clean`, and return what may be left.

    Unfinished backups are removed, so hold the backups' lock.
    """
    # Those of every project, since each may quote the user's own notes.
    states = os.path.join(glob.escape(identity.projects_folder()), "*")
    for briefing in glob.glob(os.path.join(states, f"{folders.PREPARED_BRIEFINGS}*")):
        folders.remove(briefing)
    paths, warnings = [archive.path(project), *legacy_files.incoming(project)], []
    for folder in map(backups.folder_of, [project] if project.scope else [project, None]):
        paths += [backup.path for backup in backups.listed(folder)]
        for unfinished in glob.glob(os.path.join(glob.escape(folder), "*.partial*")):
            folders.remove(unfinished)
    for path in filter(os.path.exists, paths):
        try:
            with closing(database.open_file(path)) as db:
                clean(path, db)
        except (sqlite3.Error, StoreError) as error:
            warnings.append(_not_cleaned(path, error))
    return warnings


def delete_folder(editor: Editor, folder: str, with_notes: bool) -> int:
    """Its notes move up to the folder above, or are forgotten. Return how many there were."""
    folder = folder_path(folder)
    if not with_notes:
        return editor.move_folder(folder, folder.rpartition("/")[0])
    return len(forget(editor.project, editor.book, Target(notes=editor.notes_in(folder))).notes)
