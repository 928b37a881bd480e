"""Open one database file: create, recognise and migrate it."""

from __future__ import annotations

import os
import sqlite3
import time

from memory_rlm.core import folders, lock
from memory_rlm.core.errors import DamagedStore, StoreError
from memory_rlm.store import schema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PATIENT_SECONDS = 10.0
_READ_ONLY_WAIT_SECONDS = 1.0
_MIN_SQLITE = (3, 35)
_BAD_HEADER = "unsupported file format"


class FileConnection(sqlite3.Connection):
    # The path that was opened, and the file that lay there.
    origin: tuple[str, os.stat_result] | None = None
    # Whether this connection found the file missing or empty, and began the memory.
    is_new = False


class IsolatedConnection(FileConnection):
    """To a scope's or another project's database, with which the user-wide notes are not joined."""


class Transaction:
    """Takes the write lock at once, so that what is read inside stays true. May be nested."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.outermost = not db.in_transaction

    def __enter__(self) -> None:
        if self.outermost:
            self.db.execute("BEGIN IMMEDIATE")

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self.outermost:
            try:
                if error is None:
                    self.db.commit()
            finally:
                self.db.rollback()


def yield_to_writers() -> None:
    """Between transactions that follow closely: a waiting writer only looks now and then."""
    time.sleep(0.01)


def uri(path: str, options: str) -> str:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file:{escaped}?{options}"


def is_foreign(path: str) -> bool:
    """Whether another program made this database. Looking leaves every byte of it alone."""
    # Ours is marked before it has a WAL, so this must be asked first.
    has_wal = os.path.exists(path + "-wal")
    try:
        db = sqlite3.connect(uri(path, "mode=ro&immutable=1"), uri=True, isolation_level=None)
        try:
            # One reading of the header: a file in the making can grow, and shrink again.
            db.execute("BEGIN")
            application = db.execute("PRAGMA application_id").fetchone()[0]
            has_tables = db.execute("PRAGMA schema_version").fetchone()[0]
        finally:
            db.close()
    except sqlite3.Error:
        return False
    # A WAL beside an emptied file is a leftover.
    in_use = has_tables or (has_wal and os.path.exists(path) and os.path.getsize(path))
    return bool(in_use and application != schema.APPLICATION_ID)


def path_of(db: sqlite3.Connection) -> str:
    return os.fsdecode(
        db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]
    )


def stamp_of(path: str) -> list[object]:
    """It differs once the database is written to. Merely opening one makes an empty WAL."""
    log = folders.stamp(f"{path}-wal")
    return [folders.stamp(path), log if log and log[0] else None]


def is_replaced(db: sqlite3.Connection) -> bool:
    """Whether the file was set aside or removed after it was opened."""
    origin = db.origin if isinstance(db, FileConnection) else None
    try:
        return origin is not None and not os.path.samestat(os.stat(origin[0]), origin[1])
    except FileNotFoundError:
        return True


def describe(error: sqlite3.Error | OSError, path: str) -> StoreError:
    if isinstance(error, OSError):
        return StoreError(f"cannot use {path}: {error.strerror or error}")
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error) == _BAD_HEADER:
        return DamagedStore(f"{path} is damaged ({error})")
    return StoreError(f"cannot use {path}: {error}")


def require_sqlite() -> None:
    if sqlite3.sqlite_version_info < _MIN_SQLITE:
        raise StoreError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed; "
            "install memory-rlm with a newer Python"
        )


def _is_of_scope(path: str) -> bool:
    return path.startswith(folders.scopes_folder() + os.sep)


def open_file(
    path: str,
    timeout: float = PATIENT_SECONDS,
    before_migrating: Callable[[int], None] | None = None,
) -> FileConnection:
    """Open or create the file, and migrate an older format.

    `before_migrating` gets the old version under the write lock, so only one process calls it.
    """
    with lock.on_files_of(path, timeout):
        if not os.path.exists(path):
            os.close(folders.open_private(path, os.O_CREAT | os.O_RDWR))
        kind = IsolatedConnection if _is_of_scope(path) else FileConnection
        db = sqlite3.connect(
            path, timeout=timeout, isolation_level=None, check_same_thread=False, factory=kind
        )
        try:
            db.origin = path, os.stat(path)
            if format_version(db, path) < len(schema.MIGRATIONS):
                with Transaction(db):
                    version = format_version(db, path)
                    db.is_new = version == 0
                    if before_migrating and 0 < version < len(schema.MIGRATIONS):
                        before_migrating(version)
                    migrate(db, path)
            _use_wal(db, timeout)
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA secure_delete = ON")
        except UnicodeDecodeError:
            db.close()
            raise DamagedStore(f"{path} is damaged (malformed database schema)") from None
        except BaseException:
            db.close()
            raise
    return db


def open_read_only(path: str) -> sqlite3.Connection:
    """Open another project's database: nothing is created, changed or left beside it.

    A file at rest is read without a lock, so trust what was read only if its stamp is unchanged.
    """
    # Even with mode=ro, SQLite makes a WAL and its index for a file that is at rest, and writes
    # to the index of one that is in use.
    logs = filter(None, (folders.stamp(path + suffix) for suffix in ("-wal", "-journal")))
    in_use = any(size or os.path.exists(path + "-shm") for size, *_ in logs)
    return sqlite3.connect(
        uri(path, "mode=ro&readonly_shm=1" if in_use else "mode=ro&immutable=1"),
        uri=True,
        timeout=_READ_ONLY_WAIT_SECONDS,
        isolation_level=None,
        factory=IsolatedConnection,
    )


def open_empty(isolated: bool = False) -> sqlite3.Connection:
    """A stand-in for a memory that does not exist yet, so that reading creates no file."""
    require_sqlite()
    kind = IsolatedConnection if isolated else sqlite3.Connection
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, factory=kind)
    migrate(db, ":memory:")
    return db


def format_version(db: sqlite3.Connection, path: str) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(schema.MIGRATIONS):
        raise StoreError(f"{path} is from a newer release (format {version}); upgrade memory-rlm")
    return version


def is_in_current_format(db: sqlite3.Connection) -> bool:
    try:
        return bool(db.execute("PRAGMA user_version").fetchone()[0] == len(schema.MIGRATIONS))
    except sqlite3.Error:
        return False


def require_current_format(db: sqlite3.Connection, path: str) -> None:
    if (version := format_version(db, path)) < len(schema.MIGRATIONS):
        raise StoreError(
            f"{path} has an older format ({version}); "
            "`memory-rlm status` inside that project brings it up to date"
        )


def migrate(db: sqlite3.Connection, path: str) -> None:
    # A new file is marked before it turns to WAL, so its header alone identifies it.
    with Transaction(db):
        for migration in schema.MIGRATIONS[format_version(db, path) :]:
            migration(db)
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")


def _use_wal(db: sqlite3.Connection, timeout: float) -> None:
    # SQLite does not always wait for this lock by itself.
    deadline = time.monotonic() + timeout
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def make_durable(db: sqlite3.Connection) -> None:
    """Commits are not synced one by one; a synced one takes those before it along."""
    db.execute("PRAGMA synchronous = FULL")
    set_meta(db, "synced", time.time())
    db.execute("PRAGMA synchronous = NORMAL")


def get_meta(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else default


def set_meta(db: sqlite3.Connection, key: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
