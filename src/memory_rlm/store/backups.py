"""Rolling backups in the user's data folder.

A name holds the time, the reason and the memory's id. A memory that was begun after a loss has
another id, so its backups never push out those of the lost one. Once the clock has been set back,
the time is followed by a count of such jumps, so that the last backup taken is still the latest.
"""

import os
import sqlite3
import time
from contextlib import AbstractContextManager, closing, suppress
from typing import NamedTuple

from memory_rlm.core import folders
from memory_rlm.core.errors import DamagedStore
from memory_rlm.core.project import Project
from memory_rlm.store import damage, database
from memory_rlm.store.database import get_meta

DAILY = "daily"
LOCK = "backups"
_KEPT = {DAILY: 7, "manual": 10}
_KEPT_OF_OTHER_REASONS = 3
# Up to this size, the day's backup is renewed after each session.
_SMALL_BYTES = 50_000_000
_ABANDONED_SECONDS = 3600
ATTACHED_FILE = "attached.json"


class Backup(NamedTuple):
    path: str
    stamp: str
    reason: str
    memory_id: str

    @property
    def order(self) -> tuple[int, str]:
        moment, _, jumps = self.stamp.partition("+")
        return int(jumps) if jumps.isdecimal() else 0, moment


def folder_of(project: Project | None) -> str:
    """Where a project's backups lie, or those of the user's own notes."""
    return os.path.join(project.state_folder if project else folders.data_folder(), "backups")


def locked(project: Project) -> AbstractContextManager[bool]:
    """Held while copies are made or cleaned, so that none keeps what is being forgotten."""
    return project.lock(LOCK, timeout=600)


def listed(folder: str) -> list[Backup]:
    """Oldest first."""
    names = (
        name.removesuffix(".db").split("_")
        for name in folders.names_in(folder)
        if name.endswith(".db")
    )
    found = (
        Backup(os.path.join(folder, "_".join(parts) + ".db"), *parts)
        for parts in names
        if len(parts) == 3
    )
    return sorted(found, key=lambda backup: backup.order)


def copy_to(db: sqlite3.Connection, path: str, only_if_sound: bool = False) -> None:
    partial = f"{path}.{os.getpid()}.partial"
    try:
        os.close(folders.open_private(partial, os.O_CREAT | os.O_WRONLY))
        with closing(sqlite3.connect(partial)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        if only_if_sound and not damage.is_sound(partial, thorough=True):
            raise DamagedStore(f"{database.path_of(db)} is damaged, so it was not backed up")
        os.replace(partial, path)
    finally:
        folders.remove(partial)


def _next_stamp(folder: str) -> str:
    now = time.time()
    moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now)) + f".{int(now % 1 * 1000):03}"
    jumps, latest = max((backup.order for backup in listed(folder)), default=(0, ""))
    jumps += moment < latest
    return f"{moment}+{jumps}" if jumps else moment


def _remove_abandoned(folder: str) -> None:
    """Copies whose makers were killed."""
    for name in folders.names_in(folder):
        with suppress(OSError):
            path = os.path.join(folder, name)
            if (
                ".partial" in name
                and abs(time.time() - os.path.getmtime(path)) > _ABANDONED_SECONDS
            ):
                os.unlink(path)


def take(folder: str, db: sqlite3.Connection, reason: str) -> str:
    folders.make_private_folder(folder)
    _remove_abandoned(folder)
    stamp, memory_id = _next_stamp(folder), get_meta(db, "memory_id")
    path = os.path.join(folder, f"{stamp}_{reason}_{memory_id}.db")
    earlier = [b for b in listed(folder) if (b.reason, b.memory_id) == (reason, memory_id)]
    # These push out older ones unasked, so a damaged copy must not be among them.
    copy_to(db, path, only_if_sound=reason == DAILY)
    same_day = [b for b in earlier if reason == DAILY and b.stamp[:8] == stamp[:8]]
    others = [backup for backup in earlier if backup not in same_day]
    for old in same_day + others[: -(_KEPT.get(reason, _KEPT_OF_OTHER_REASONS) - 1)]:
        if old.path != path:
            folders.remove(old.path)
    return path


def take_before(project: Project, db: sqlite3.Connection, reason: str) -> str:
    """Ahead of a large change. It waits for whatever is being forgotten."""
    with locked(project):
        return take(folder_of(project), db, reason)


def of_today(folder: str, db: sqlite3.Connection) -> Backup | None:
    """The daily one, unless a restore has since given the memory's rows other numbers."""
    wanted = (time.strftime("%Y%m%d", time.gmtime()), DAILY, get_meta(db, "memory_id"))
    for backup in listed(folder):
        if (backup.stamp[:8], backup.reason, backup.memory_id) == wanted:
            with suppress(sqlite3.Error), closing(database.open_read_only(backup.path)) as copy:
                if get_meta(copy, "absorbed") == get_meta(db, "absorbed"):
                    return backup
    return None


def is_small(db: sqlite3.Connection) -> bool:
    query = "SELECT page_count * page_size <= ? FROM pragma_page_count, pragma_page_size"
    return bool(db.execute(query, [_SMALL_BYTES]).fetchone()[0])


def take_daily(folder: str, db: sqlite3.Connection) -> None:
    memory_id, everything = get_meta(db, "memory_id"), listed(folder)
    [has_content] = db.execute(
        "SELECT EXISTS (SELECT 1 FROM events) OR EXISTS (SELECT 1 FROM notes)"
        " OR EXISTS (SELECT 1 FROM documents)"
    ).fetchone()
    if has_content and (is_small(db) or not of_today(folder, db)):
        take(folder, db, DAILY)
    # Of the memories that came before this one, the last backup of the last few is enough.
    former = [backup for backup in everything if backup.memory_id != memory_id]
    last_of_each = sorted({b.memory_id: b for b in former}.values(), key=lambda b: b.order)
    for backup in former:
        if backup not in last_of_each[-_KEPT[DAILY] :] and backup.reason == DAILY:
            folders.remove(backup.path)


def take_daily_of(project: Project, databases: list[sqlite3.Connection]) -> None:
    """Of the project's database and, if it follows, the user's."""
    for owner, db in zip((project, None), databases, strict=False):
        take_daily(folder_of(owner), db)


def mark_absorbed(db: sqlite3.Connection, other: sqlite3.Connection) -> None:
    """Record that `db` holds the other memory, whose backups then count as its own."""
    absorbed = [get_meta(each, "absorbed", "") for each in (db, other)]
    database.set_meta(db, "absorbed", " ".join([*absorbed, get_meta(other, "memory_id")]))


def of_lost_memory(project: Project, db: sqlite3.Connection) -> Backup | None:
    """The last backup of an earlier memory of this project that has not been restored."""
    own = [get_meta(db, "memory_id"), *get_meta(db, "absorbed", "").split()]
    return next((b for b in reversed(listed(folder_of(project))) if b.memory_id not in own), None)
