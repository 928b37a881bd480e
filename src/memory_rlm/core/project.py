"""A project: the folder that owns a memory, with its config."""

from __future__ import annotations

import json
import os

from memory_rlm import __version__
from memory_rlm.core import config, folders, identity, lock, log
from memory_rlm.core.checkout import ancestors, find_checkout
from memory_rlm.core.errors import MemoryRlmError, StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

STORE_NAME = "memory.db"
# Where releases up to 0.4.0 and the Rust memory-rlm kept the database, and where those releases
# began it if another program's lay there.
OLD_STORE, BESIDE = os.path.join(".claude", "memory-rlm.db"), "-2"
# In a state folder, this holds the path of the database once there has been one.
STORE_FILE = "store"
READ_ONLY = "another project can only be read from here; to change its memory, work in that project"


def scope_folder(name: str) -> str:
    """A scope is a memory without a project. This folder stands in for its root."""
    # Some file systems ignore case, so all are made to.
    name = name.lower()
    is_plain = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
    if not (is_plain and name[0].isalnum() and len(name) <= 64):
        raise MemoryRlmError(
            f"{name[:80]!r} cannot name a scope: use up to 64 of a-z, 0-9, - and _, "
            "beginning with a letter or digit"
        )
    return os.path.join(folders.scopes_folder(), name)


def scope_at(folder: str) -> str | None:
    parent, name = os.path.split(folder)
    return name if parent == folders.scopes_folder() else None


def is_catch_all(folder: str) -> bool:
    """The home folder and the file system's root hold other projects; they are not their parent."""
    return folder in (os.path.realpath(folders.home()), os.path.dirname(folder))


def _comparable(path: str) -> str:
    return os.path.normcase(path).replace(os.sep, "/")


def _load_config(root: str, state_folder: str, read_only: bool) -> config.Config:
    """Read the config through a cache, because parsing TOML would slow a hook.

    It never fails: what is wrong with the files is in the result's `errors`. API keys stay out of
    the cache, so they are left empty; `layers.api_key` gives them.
    """
    files = (
        folders.user_config_file(),
        config.project_file(root),
        config.approvals_file(state_folder),
    )
    stamps: list[object] = [folders.stamp(path) for path in files]
    stamps.append(os.path.exists(config.remembered_file(state_folder)) and not stamps[1])
    for key, setting in config.SETTINGS.items():
        if setting.variable and not key.endswith(".api_key"):
            stamps.append(os.environ.get(setting.variable))
    if not any(stamps):
        return config.Config({})
    stamps += [__version__, root]
    cache_file = os.path.join(state_folder, "config-cache.json")
    cache = folders.read_json(cache_file)
    if cache.pop("stamps", None) == stamps:
        return config.Config(**cache)

    from memory_rlm.core.config import layers

    merged = layers.merge(root, state_folder)
    values = {key: value for key, value in merged.values.items() if not key.endswith(".api_key")}
    cache = {"values": values, "errors": merged.errors, "warnings": merged.warnings}
    cache["stopped"] = sorted(merged.stopped)
    cache |= {"ignored": merged.ignored, "approval_request": merged.approval_request}
    try:
        if not read_only:
            layers.remember(state_folder, merged)
        if not read_only and os.path.isdir(state_folder):
            folders.write_atomically(cache_file, json.dumps(cache | {"stamps": stamps}))
    except OSError:
        pass  # The next hook parses the files again.
    return config.Config(**cache)


class Project:
    __slots__ = ("checkout", "config", "is_on_record", "read_only", "root", "scope", "state_folder")

    def __init__(self, launch_folder: str, read_only: bool = False) -> None:
        """Seen from another project, it is `read_only`: not even a cache or a lock is written."""
        self.read_only = read_only
        folder = os.path.realpath(launch_folder)
        self.scope = scope_at(folder)
        self.checkout = None if self.scope else find_checkout(folder)
        self.root = self.checkout.main_folder if self.checkout else folder
        self.state_folder, self.is_on_record = self.root, True
        if not self.scope:
            self.state_folder, self.is_on_record = identity.find(self.root, read_only)
        # What its file rules out must outlast the file, and follow the project.
        if not (self.is_on_record or read_only) and os.path.exists(config.project_file(self.root)):
            self.register()
        self.reload_config()

    def reload_config(self) -> None:
        self.config = _load_config(self.root, self.state_folder, self.read_only)

    def register(self) -> None:
        """Put it on record, so that its state follows it and passes to no other project."""
        try:
            if not self.scope:
                self.state_folder, self.is_on_record = identity.register(self.root), True
        except (OSError, StoreError) as error:
            log.write("warning", f"{self.root}: cannot put the project on record: {error}")

    def lock(self, name: str, timeout: float) -> lock.Lock:
        """One that is held, or raises."""
        if self.read_only:
            raise StoreError(READ_ONLY)
        return lock.held(self.state_folder, name, timeout)

    def try_lock(self, name: str, timeout: float = 0) -> AbstractContextManager[bool]:
        """Entering it gives whether it was had, which it never is if the project is read-only."""
        if self.read_only:
            from contextlib import nullcontext

            return nullcontext(False)
        return lock.attempt(self.state_folder, name, timeout)

    @property
    def work_folder(self) -> str:
        """The top of the working tree in use, which is not the root in a linked worktree."""
        return self.checkout.folder if self.checkout else self.root

    @property
    def store_path(self) -> str:
        if self.scope or not self.config.store_path:
            return os.path.join(self.state_folder, STORE_NAME)
        path = os.path.normpath(os.path.join(self.root, os.path.expanduser(self.config.store_path)))
        if not path.endswith((".db", ".sqlite", ".sqlite3")):
            path = os.path.join(path, os.path.basename(self.state_folder) + ".db")
        return path + BESIDE if os.path.exists(path + BESIDE) else path

    @property
    def editor_folder(self) -> str:
        """What editors leave for this checkout. It does not need the project to be on record."""
        return os.path.join(folders.editors_folder(), folders.checksum(self.work_folder))

    def focused_files(self) -> list[str]:
        """The file of the editor that was focused last here, if there is one."""
        if not folders.names_in(self.editor_folder):
            return []
        from memory_rlm.core import editors

        latest = editors.running(self.editor_folder, self.work_folder)[:1]
        return [editor.path for editor in latest if editor.path]

    def branch(self) -> str | None:
        return self.checkout.branch() if self.checkout else None

    def excludes(self, folder: str) -> bool:
        """Whether the config rules out sessions in `folder`, here or where the project was."""
        if not self.config.capture_exclude_projects:
            return False
        roots = [self.root, *identity.former_roots(self.state_folder)]
        places = [_comparable(path) for place in (folder, *roots) for path in ancestors(place)]
        for entry in self.config.capture_exclude_projects:
            glob = _comparable(os.path.realpath(os.path.join(self.root, os.path.expanduser(entry))))
            if any(folders.is_matched(place, glob, at_any_depth=False) for place in places):
                return True
        return False

    def log(self, level: str, message: str) -> None:
        log.write(level, f"{self.root}: {message}", self.config.log_level)


def find_project(folder: str) -> Project:
    """The project that a person standing in `folder` means."""
    folder = os.path.realpath(os.path.expanduser(folder))
    if scope_at(folder):
        return Project(folder)
    if not os.path.isdir(folder):
        raise MemoryRlmError(f"{folder} is not a folder")
    if find_checkout(folder) is None:
        for candidate in ancestors(folder):
            if is_catch_all(candidate):
                break
            if has_memory(candidate):
                return Project(candidate)
    return Project(folder)


def has_memory(folder: str) -> bool:
    if os.path.exists(os.path.join(folder, OLD_STORE)):
        return True
    return os.path.exists(os.path.join(identity.find(folder, read_only=True)[0], STORE_FILE))
