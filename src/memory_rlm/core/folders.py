"""The user's own folders, and private files within them."""

from __future__ import annotations

import json
import os
import sys
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

APP = "memory-rlm"
# In a project's state folder, one for each checkout.
PREPARED_BRIEFINGS = "briefing-*.json"
# In a checkout's folder within `editors_folder`.
SELECTION = "selection.json"
PACKAGE_PARENT = os.path.abspath(os.path.join(__file__, "..", "..", ".."))


def home() -> str:
    return os.path.expanduser("~")


def _user_folder(xdg_variable: str, xdg_default: str) -> str:
    base = os.environ.get(xdg_variable, "")
    if not os.path.isabs(base):
        if sys.platform == "win32":
            base = os.environ.get("LOCALAPPDATA") or os.path.join(home(), "AppData", "Local")
        elif sys.platform == "darwin":
            base = os.path.join(home(), "Library", "Application Support")
        else:
            base = os.path.join(home(), xdg_default)
    return os.path.join(base, APP)


def user_config_file() -> str:
    return os.path.join(_user_folder("XDG_CONFIG_HOME", ".config"), "config.toml")


def data_folder() -> str:
    return _user_folder("XDG_DATA_HOME", ".local/share")


def user_notes_file() -> str:
    return os.path.join(data_folder(), "user.db")


def scopes_folder() -> str:
    return os.path.realpath(os.path.join(data_folder(), "scopes"))


def editors_folder() -> str:
    return os.path.join(data_folder(), "editors")


def claude_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home(), ".claude")


def is_matched(path: str, glob: str, at_any_depth: bool) -> bool:
    """Whether the glob names the path or a folder above it. Both use forward slashes."""
    path, glob = f"/{path.strip('/')}/", f"/{glob.strip('/')}/"
    if path.startswith(glob) or (at_any_depth and glob in path):
        return True
    if "*" not in glob and "?" not in glob and "[" not in glob:
        return False
    from fnmatch import fnmatchcase

    start = "*" if at_any_depth else ""
    return any(fnmatchcase(path, f"{start}{form}*") for form in {glob, glob.replace("/**/", "/")})


def make_private_folder(path: str) -> None:
    # os.makedirs gives its mode to the last folder only.
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        if parent != path:
            make_private_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates files which only their owner can read."""
    return os.open(path, flags, 0o600)


def write_atomically(path: str, text: str) -> None:
    """Replace a file whole or not at all. A link is followed and an existing mode is kept."""
    path = os.path.realpath(path)
    make_private_folder(os.path.dirname(path))
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "wb", opener=open_private) as file:
            file.write(text.encode(errors="surrogateescape"))
        if os.path.exists(path):
            os.chmod(temporary, os.stat(path).st_mode & 0o777)
        os.replace(temporary, path)
    finally:
        remove(temporary)


def checksum(text: str) -> str:
    """Eight hex digits that stand for a path or a message in a file's name."""
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def read_text(path: str) -> str:
    """A small file of ours or git's, without its last line break. Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="surrogateescape").rstrip("\r\n")
    except (OSError, ValueError):
        return ""


def read_json(path: str) -> dict[str, Any]:
    """An object that we wrote. Empty if it cannot be read."""
    try:
        return dict(json.loads(read_text(path) or "{}"))
    except (ValueError, TypeError):
        return {}


def stamp(path: str) -> list[int] | None:
    """Size, times and inode, which differ once a file has changed. None if there is no file."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return [0] if os.path.islink(path) else None
    except OSError:
        return [0]  # Something is there, and cannot be read.
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def remove(path: str) -> None:
    try:  # noqa: SIM105 - contextlib is too slow to import for a hook
        os.unlink(path)
    except FileNotFoundError:
        pass


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
