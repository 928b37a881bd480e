"""The editors that have a checkout open. Each keeps a small file, and only that is read here."""

from __future__ import annotations

import os
import sys

from memory_rlm.core import folders

_PIPES = "\\\\.\\pipe\\"


class Editor:
    """`path` is its focused file. It is empty if there is none, or if that file is withheld."""

    __slots__ = ("focused_at", "path", "pid", "root", "socket")

    def __init__(self, record: str) -> None:
        fields = folders.read_json(record)
        self.pid = int(fields["pid"])
        self.socket = str(fields["socket"])
        self.root = str(fields["root"])
        self.path = str(fields["path"])
        self.focused_at = float(fields["focused_at"])

    def is_running(self) -> bool:
        # On Windows a signal would interrupt the editor, and looking at its pipe would open it.
        if sys.platform == "win32":
            return self.socket.removeprefix(_PIPES) in folders.names_in(_PIPES)
        try:
            os.kill(self.pid, 0)
        except (OSError, OverflowError):
            return False
        return os.path.exists(self.socket)


def _recorded(folder: str) -> dict[str, Editor]:
    found = {}
    for name in folders.names_in(folder):
        if name.removesuffix(".json").isdigit():
            record = os.path.join(folder, name)
            try:
                found[record] = Editor(record)
            except (KeyError, TypeError, ValueError, OverflowError):
                continue
    return found


def running(folder: str, root: str) -> list[Editor]:
    """The one that was focused last comes first."""
    editors = [e for e in _recorded(folder).values() if e.root == root and e.is_running()]
    return sorted(editors, key=lambda editor: -editor.focused_at)


def remove_dead(folder: str) -> None:
    for record, editor in _recorded(folder).items():
        if not editor.is_running():
            folders.remove(record)
