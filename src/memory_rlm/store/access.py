"""Open a project's database as it is stored. `Memory.open` adds what the layers above hold."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from memory_rlm.core import folders
from memory_rlm.core.errors import ChangedWhileRead, ConfigError, StoreError
from memory_rlm.core.project import READ_ONLY, Project
from memory_rlm.store import database, fulltext, legacy_files, project_db, spool

_READER_PATIENCE_MS = 1500


@contextmanager
def opened(project: Project, create: bool = False) -> Iterator[sqlite3.Connection]:
    """The memory, with spooled events stored and indexed if it can be written now."""
    if project.config.errors:
        raise ConfigError(project.config.errors[0])
    path = project.store_path
    try:
        if project.read_only:
            with _read_only(project) as db:
                yield db
            return
        on_disk = (
            create
            or project_db.exists(project)
            or spool.waiting(project)
            or legacy_files.is_due(project)
        )
        with closing(
            project_db.connect(project) if on_disk else database.open_empty(bool(project.scope))
        ) as db:
            _bring_up_to_date(project, db)
            yield db
    except sqlite3.Error as error:
        raise database.describe(error, path) from error


@contextmanager
def _read_only(project: Project) -> Iterator[sqlite3.Connection]:
    """Another project's memory, as it is."""
    path = project.store_path
    if not (before := folders.stamp(path)):
        if project_db.exists(project):
            raise StoreError("`memory-rlm status` inside that project brings it up to date")
        raise StoreError(f"{path} is missing")
    try:
        with closing(database.open_read_only(path)) as db:
            database.require_current_format(db, path)
            yield db
    except sqlite3.Error as error:
        if folders.stamp(path) == before:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
                raise StoreError(READ_ONLY) from error
            raise
    if folders.stamp(path) != before:
        raise ChangedWhileRead(f"{path} was written to while it was read; try again")


@contextmanager
def impatient(db: sqlite3.Connection) -> Iterator[None]:
    """For writing what a reader can do without, if another process holds the lock."""
    db.execute(f"PRAGMA busy_timeout = {_READER_PATIENCE_MS}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {database.PATIENT_SECONDS * 1000:.0f}")


def _bring_up_to_date(project: Project, db: sqlite3.Connection) -> None:
    try:
        with impatient(db):
            spool.drain(project, db)
            fulltext.update(db)
    except sqlite3.OperationalError as error:
        project.log("warning", f"cannot bring the index up to date: {error}")
