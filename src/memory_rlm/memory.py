"""The one memory that the command line, the MCP server, the web API and Python all open and ask.

A command uses one or two of its methods, so each imports what only it needs.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from memory_rlm.capture import enclosing
from memory_rlm.capture.quoting import one_line
from memory_rlm.core import notices
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import READ_ONLY, Project, find_project
from memory_rlm.core.text import well_formed
from memory_rlm.notes.checked import CheckedNotebook
from memory_rlm.notes.vault import folder as vault_folder
from memory_rlm.search.hits import Hit, Query, Results
from memory_rlm.store import (
    access,
    damage,
    database,
    fulltext,
    legacy_files,
    marks,
    project_db,
    sessions,
    vault,
)
from memory_rlm.store.notes import Notebook
from memory_rlm.work import building, commits
from memory_rlm.work.log import Log
from memory_rlm.worker import merging, queue

if TYPE_CHECKING:
    from memory_rlm.notes import forgetting
    from memory_rlm.notes.drafts import Draft
    from memory_rlm.notes.editing import Editor
    from memory_rlm.notes.ledger import Outcome
    from memory_rlm.notes.vault import write_through
    from memory_rlm.search.graph import network

__all__ = ["Hit", "Memory", "MemoryRlmError"]

SESSION_VARIABLE = "CLAUDE_CODE_SESSION_ID"
_MAX_VAULT_WARNINGS = 5
_WORK_SECONDS = 2


class Memory:
    """The memory of the project that holds `path`. It keeps no file open between calls.

    Only `Memory(path).search` is public; the rest serves the interfaces and may change.
    `over_http` says that the caller is not the session that started this process, `by_assistant`
    that it is a model, and `warn` receives what the person should be told on opening.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | Project = ".",
        *,
        over_http: bool = False,
        by_assistant: bool = False,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        self.project = path if isinstance(path, Project) else find_project(os.fspath(path))
        self.session_hint = None if over_http else os.environ.get(SESSION_VARIABLE)
        self._by_assistant = by_assistant
        self._warn = warn

    def search(
        self,
        query: str,
        limit: int = 10,
        mode: str = "hybrid",
        *,
        types: Sequence[str] = (),
        session: str | None = None,
        file: str | None = None,
        since: str | None = None,
        until: str | None = None,
        branch: str | None = None,
        author: str | None = None,
        agent: str | None = None,
        min_score: float = 0,
        min_confidence: float = 0,
    ) -> list[Hit]:
        """The best matches first. The filters are those of `memory-rlm search`."""
        # A program may keep this object for long, so the settings are read again.
        found = Memory(self.project.work_folder).find(
            query,
            limit=limit,
            mode=mode,
            types=[types] if isinstance(types, str) else types,
            session=session,
            file=file,
            since=since,
            until=until,
            branch=branch,
            author=author,
            agent=agent,
            min_score=min_score,
            min_confidence=min_confidence,
        )
        return found.hits

    def find(
        self, text: str, in_projects: Sequence[str] = (), neighbours: bool = False, **options: Any
    ) -> Results:
        """Search this memory, or those of the named projects. `options` are fields of `Query`."""
        from memory_rlm.search.query import search

        with self.work() as log:
            db = log.db
            query = Query(text, asker=self.session(db), **options)
            if in_projects:
                from memory_rlm.search import across_projects

                names = list(in_projects)
                return across_projects.search_projects(self.project, names, query, neighbours)
            found = search(self.project, db, query)
            if neighbours:
                from memory_rlm.search.graph import formatting

                return formatting.with_neighbours(self.project, db, found, query.asker)
            return found

    def dismiss(
        self, ids: Sequence[str], undo: bool = False, dry_run: bool = False
    ) -> list[Outcome]:
        """Drop notes, or with `undo` bring them back."""
        from memory_rlm.notes import review

        change = review.restore if undo else review.dismiss
        with self.editing() as editor:
            return change(editor.book, ids, dry_run)

    def edit_document(
        self, action: str, item_id: str, draft: Draft, dry_run: bool = False
    ) -> write_through.Edit:
        """Append to a linked document, or update one of its sections."""
        from memory_rlm.notes.vault import write_through

        self.require_writable()
        with self.open() as db:
            return write_through.edit(self.project, db, action, item_id, draft, dry_run)

    def forget(
        self,
        item_id: str | Sequence[str] | None = None,
        session: str | None = None,
        pattern: str | None = None,
        *,
        regex: bool = False,
        dry_run: bool = False,
        confirm: Callable[[forgetting.Forgotten], None] | None = None,
        report: forgetting.Report = lambda *_: None,
    ) -> forgetting.Forgotten:
        """Erase for good. Several ids, as a list or in one string, take one rewrite of the files.

        If a pattern takes much, `confirm` sees it first and raises to refuse.
        """
        from memory_rlm.notes import forgetting
        from memory_rlm.search import targets

        named = item_id.replace(",", " ").split() if isinstance(item_id, str) else item_id or ()
        with self.editing() as editor:
            target = targets.to_forget(self.project, editor.book, named, session, pattern, regex)
            if confirm and not dry_run:
                preview = forgetting.needing_consent(self.project, editor.book, target)
                if preview:
                    confirm(preview)
            return forgetting.forget(self.project, editor.book, target, dry_run, report)

    def other(self, name: str) -> tuple[Memory, str]:
        """The read-only memory of an opted-in project (or this one), and that project's name."""
        from memory_rlm.search import projects

        entry = projects.reach(self.project, name)
        project = projects.to_read(self.project, entry)
        return (self if project is self.project else Memory(project)), entry.name

    def session(self, db: sqlite3.Connection) -> str | None:
        """The id of the session that asks. Another project's memory has none."""
        return None if self.project.read_only else sessions.current(db, self.session_hint)

    def require_writable(self) -> None:
        if self.project.read_only:
            raise MemoryRlmError(READ_ONLY)

    @contextmanager
    def open(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        """Open the database, brought up to date. Without `create`, a missing one reads as empty."""
        project = self.project
        if create:
            self.require_writable()
        with access.opened(project, create or _has_content_waiting(project)) as db:
            if not project.read_only:
                _catch_up(project, db)
            if self._warn:
                for text in _warnings(project, db):
                    self._warn(text)
            yield db

    @contextmanager
    def work(self, seconds: float = _WORK_SECONDS) -> Iterator[Log]:
        """Open the work log. What takes longer than `seconds` to derive is left to the worker."""
        with self.open() as db:
            if not self.project.read_only:
                _derive_work(self.project, db, seconds)
            yield Log(self.project, db)

    @contextmanager
    def reading(self) -> Iterator[CheckedNotebook]:
        """Open the notes for showing, checked against the code and the branch."""
        with self.open() as db, (book := CheckedNotebook(self.project, db)):
            yield book

    @contextmanager
    def editing(
        self, create: bool = False, dry_run: bool = False, in_session: bool = True
    ) -> Iterator[Editor]:
        """Open the notes for changing. Forgetting a session takes what was saved `in_session`."""
        from memory_rlm.notes.editing import Editor

        self.require_writable()
        with self.open(create and not dry_run) as db, Notebook(db) as book:
            session = self.session(db) if in_session else None
            editor = Editor(self.project, book, session, dry_run, self._by_assistant)
            yield editor
            if editor.needs_backup:
                queue.enqueue(db, queue.BACK_UP)
                queue.start_worker(self.project)

    @contextmanager
    def graph(self, create: bool = False) -> Iterator[network.Graph]:
        """Open the knowledge graph."""
        from memory_rlm.notes.vault import sync
        from memory_rlm.search.graph import network

        with self.open(create) as db:
            if self.project.read_only:
                sync.overlay(self.project, db)
            with network.opened(self.project, db, self.session(db)) as graph:
                yield graph


def _has_content_waiting(project: Project) -> bool:
    """Whether a team vault or an enclosing project's work calls for a database here."""
    if project.read_only:
        return False
    if vault_folder.exists(project):
        return True
    return not project_db.exists(project) and enclosing.has_work_on(project)


def _catch_up(project: Project, db: sqlite3.Connection) -> None:
    """Take in what a damaged database, an old one and the vault hold. Failures are logged."""
    if database.path_of(db):
        enclosing.catch_up(project, db)
    try:
        if damage.unsalvaged(project):
            from memory_rlm.store.recovery import salvage

            salvage.finish(project, db)
            fulltext.update(db)
    except (sqlite3.Error, OSError) as error:
        project.log("error", f"cannot salvage the damaged database: {error}")
    try:
        merging.finish(project, db)
    except (sqlite3.Error, OSError) as error:
        project.log("error", f"cannot carry the old database over: {error}")
    try:
        if vault_folder.exists(project) or vault.is_in_use(db):
            from memory_rlm.notes.vault import sync

            sync.bring_up_to_date(project, db)
    except (sqlite3.OperationalError, OSError) as error:
        project.log("error", f"cannot read the vault: {error}")
    try:
        if database.get_meta(db, marks.NOTES_IN_DOUBT):
            from memory_rlm.notes.distilling import judging

            with Notebook(db) as book:
                judging.catch_up(book)
    except sqlite3.OperationalError as error:
        project.log("error", f"cannot judge the notes again: {error}")


def _derive_work(project: Project, db: sqlite3.Connection, seconds: float) -> None:
    try:
        with access.impatient(db):
            if not (building.update(db, 10 * seconds) and commits.update(project, db, seconds)):
                queue.enqueue(db, queue.UPDATE_INDEX, well_formed(project.work_folder))
                queue.start_worker(project)
    except sqlite3.OperationalError as error:
        project.log("warning", f"cannot bring the work log up to date: {error}")


def _warnings(project: Project, db: sqlite3.Connection) -> Iterator[str]:
    """The notices that have not been shown yet, and the vault's first problems."""
    yield from notices.take(project) + legacy_files.news(project)
    problems = vault_folder.problems(project, db)
    yield from map(one_line, problems[:_MAX_VAULT_WARNINGS])
    if len(problems) > _MAX_VAULT_WARNINGS:
        yield "`memory-rlm doctor` lists more problems in the vault"
