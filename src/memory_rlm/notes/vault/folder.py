"""Where the vault is and what lies in it. A hook can afford this module."""

from __future__ import annotations

import os
import stat
import zlib

from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project, is_catch_all
from memory_rlm.store import vault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

_ENDINGS = (".md", ".markdown")
# Raise this to have every vault read again.
_FORMAT = 1


def place_of(project: Project, path: str = "") -> str:
    return os.path.normpath(os.path.join(project.work_folder, project.config.vault_folder, path))


def shown(project: Project, path: str = "") -> str:
    """A path in the vault, as the person would type it at the top of the checkout."""
    return f"{project.config.vault_folder}/{path}".rstrip("/")


def exists(project: Project) -> bool:
    return os.path.isdir(place_of(project)) and not (project.scope or is_catch_all(project.root))


def top_of(project: Project) -> str:
    """The vault's real folder. Raises if the project can have none, or a link leads away."""
    if project.scope or is_catch_all(project.root):
        raise MemoryRlmError("a vault needs a project's folder; a scope or a home folder has none")
    top, work = os.path.realpath(place_of(project)), os.path.realpath(project.work_folder)
    if top == work or not is_within(top, work) or ".git" in top[len(work) :].lower().split(os.sep):
        raise MemoryRlmError(f"{shown(project)} leads out of the repository's files, to {top}")
    return top


def _stamp(parts: object) -> str:
    data = ascii(parts).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _is_wanted(_: str, entry: os.DirEntry[str]) -> bool:
    return not entry.name.startswith(".") and entry.name.lower() != "readme.md"


class Listing:
    """`files` and `skipped` have paths within the vault. Links inside it are never followed."""

    def __init__(self, project: Project) -> None:
        self.files: list[str] = []
        self.skipped: dict[str, str] = {}
        self.top = ""
        self._times: list[object] = []
        # Taken first, so that a change during the walk shows next time.
        glanced = glance(project)
        try:
            if exists(project):
                self.top = top_of(project)
                self._list()
        except MemoryRlmError:
            self.skipped[""] = "leads out of the repository's files, so it is not read"
        self.stamps = [glanced, _stamp([_FORMAT, self.top, self.files, self._times, self.skipped])]

    def _list(self) -> None:
        from memory_rlm.code.walking import walk

        unreadable: dict[str, str] = {}
        for path, entry, _ in walk(self.top, _is_wanted, unreadable, gitignore=False):
            if not _is_wanted(path, entry):
                continue
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue  # git is at work.
            if stat.S_ISLNK(status.st_mode):
                self.skipped[path] = "is a link, which is not followed"
            elif stat.S_ISREG(status.st_mode) and path.lower().endswith(_ENDINGS):
                self.files.append(path)
                self._times += status.st_mtime_ns, status.st_ctime_ns, status.st_size
        for prefix, reason in unreadable.items():
            self.skipped[prefix.rstrip("/")] = f"cannot be read: {reason}"


def glance(project: Project) -> str:
    """A stamp of the vault's top two levels of folders. Whatever git does there changes it."""
    place = place_of(project)
    try:
        with os.scandir(place) as entries:
            below = sorted((e.name, e.stat().st_mtime_ns) for e in entries if e.is_dir())
        return _stamp([place, os.stat(place).st_mtime_ns, below])
    except OSError:
        return "none"


def may_have_changed(project: Project, db: Connection, thorough: bool) -> bool:
    """Whether the vault needs reading. Only a thorough look sees a file edited in place."""
    seen = vault.stamps(db, project.work_folder)
    return seen != Listing(project).stamps if thorough else seen[0] != glance(project)


def problems(project: Project, db: Connection) -> list[str]:
    """What the last reading could not use, each with its file and line."""
    return [
        f"{shown(project, path)}{f':{line}' if line else ''}: {text}"
        for path, line, text in vault.problems(db)
    ]
