"""The folders that the user has attached.

The list lies in the user's data folder, so nothing that a repository holds can add to it.
"""

import json
import os
import re
import time
from typing import NamedTuple

from memory_rlm.core import folders
from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project, is_catch_all
from memory_rlm.core.text import well_formed
from memory_rlm.documents import host_folder
from memory_rlm.store import backups


class Folder(NamedTuple):
    name: str
    path: str
    since: float

    @property
    def problem(self) -> str:
        if not os.path.isdir(self.path):
            return "is not there"
        # A checkout can put a link in the place of a folder.
        return "" if os.path.realpath(self.path) == self.path else "has become a symbolic link"


def list_file(project: Project) -> str:
    return os.path.join(project.state_folder, backups.ATTACHED_FILE)


def _overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def listed(project: Project) -> list[Folder]:
    """The user's folders, and Claude Code's memory unless one of those covers it."""
    own, path = _saved(project), host_folder.find(project)
    if not path or any(_overlap(path, each.path) or each.name == host_folder.NAME for each in own):
        return own
    return [*own, Folder(host_folder.NAME, path, 0)]


def _saved(project: Project) -> list[Folder]:
    try:
        with open(list_file(project), "rb") as file:
            return [
                Folder(name, os.path.normpath(os.path.join(project.root, path)), float(since))
                for name, (path, since) in sorted(json.load(file).items())
            ]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError, AttributeError):
        raise MemoryRlmError(
            f"{list_file(project)} is damaged; delete it and attach the folders again"
        ) from None


def _save(project: Project, attached: list[Folder]) -> None:
    """A folder within the project moves with it."""
    root = project.root
    entries = {
        name: [os.path.relpath(path, root) if is_within(path, root) else path, since]
        for name, path, since in attached
    }
    folders.write_atomically(list_file(project), json.dumps(entries, indent=2))


def checked_folder(given: str) -> str:
    path = os.path.realpath(os.path.expanduser(given))
    if not os.path.isdir(path):
        raise MemoryRlmError(
            f"{given} {'is not a folder' if os.path.exists(path) else 'does not exist'}"
        )
    if is_catch_all(path):
        raise MemoryRlmError(f"{path} holds everything else; choose a folder within it")
    return path


def checked_name(name: str | None, folder: str) -> str:
    if (name or os.path.basename(folder)) == host_folder.NAME:
        raise MemoryRlmError(f"the name {host_folder.NAME!r} is taken; choose another with --name")
    if name is None:
        return re.sub(r"[^\w .-]+", "-", well_formed(os.path.basename(folder)))[:64].strip() or "-"
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise MemoryRlmError(
            f"{name[:80]!r} cannot name documents: use up to 64 letters, digits, spaces, ., - and _"
        )
    return name


def add(project: Project, path: str, name: str | None, taken: set[str]) -> Folder:
    """Attach a folder. Attaching it again changes nothing."""
    new = Folder(checked_name(name, path), path, time.time())
    with project.lock("attached", timeout=60):
        attached = _saved(project)
        for other in attached:
            if other.path == path and name in (None, other.name):
                return other
            if _overlap(path, other.path):
                raise MemoryRlmError(
                    f"{other.path} is attached as {other.name!r}, so its files would be found "
                    "twice; detach it first"
                )
        if new.name in taken | {other.name for other in attached}:
            raise MemoryRlmError(f"the name {new.name!r} is taken; choose another with --name")
        _save(project, [*attached, new])
    return new


def remove(project: Project, name_or_path: str) -> Folder | None:
    path = os.path.realpath(os.path.expanduser(name_or_path))
    with project.lock("attached", timeout=60):
        attached = listed(project)
        meant = [each for each in attached if each.name == name_or_path]
        meant += [each for each in attached if each.path == path]
        saved = _saved(project)
        if meant and meant[0] in saved:
            _save(project, [each for each in saved if each != meant[0]])
        if meant and meant[0].path == host_folder.find(project):
            host_folder.detach(project)
    return next(iter(meant), None)
