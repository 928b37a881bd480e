"""Which notes are shared, and what the database last saw of the vault.

Worktrees share one database but not their files. The shared notes mirror one vault at a time,
and a checkout whose vault has other content has them read again.
"""

from __future__ import annotations

import json
import zlib

from memory_rlm.store.database import Transaction, get_meta, set_meta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from memory_rlm.core.note import Sharing

_MIRROR = "vault"
_PROBLEMS = "vault_problems"


def _key(work_folder: str) -> str:
    return f"vault {zlib.crc32(work_folder.encode('utf-8', 'replace')):08x}"


class LinkFile:
    """A file in the vault, and the path in the checkout that its `link` names."""

    def __init__(self, path: str, line: int, target: str) -> None:
        self.path = path
        self.line = line
        self.target = target


def link_files(db: Connection, work_folder: str) -> list[LinkFile]:
    """Those of this checkout, as they were last read."""
    rows = json.loads(get_meta(db, f"{_key(work_folder)} links", "[]"))
    return [LinkFile(*row) for row in rows]


def put_link_files(db: Connection, work_folder: str, files: list[LinkFile]) -> None:
    rows = [[each.path, each.line, each.target] for each in files]
    set_meta(db, f"{_key(work_folder)} links", json.dumps(rows))


def is_in_use(db: Connection) -> bool:
    return get_meta(db, _MIRROR) is not None


def stamps(db: Connection, work_folder: str) -> list[str]:
    """Of this checkout's folders and of its files, if the notes mirror what it had then."""
    *seen, content = get_meta(db, _key(work_folder), "- - -").split()
    return seen if content == get_meta(db, _MIRROR) else ["", ""]


def mark_mirrored(
    db: Connection, work_folder: str, seen: list[str], content: str, problems: list[list[object]]
) -> None:
    with Transaction(db):
        set_meta(db, _key(work_folder), " ".join([*seen, content]))
        set_meta(db, _MIRROR, content)
        set_meta(db, _PROBLEMS, json.dumps(problems))


def mark_stale(db: Connection) -> None:
    set_meta(db, _MIRROR, "")
    set_meta(db, _PROBLEMS, "[]")


def erase_checkouts(db: Connection) -> None:
    """Drop all that was seen of each checkout, since a link's path may be what is forgotten."""
    db.execute("DELETE FROM meta WHERE key GLOB 'vault *'")
    mark_stale(db)


def problems(db: Connection) -> list[tuple[str, int, str]]:
    return [(path, line, text) for path, line, text in json.loads(get_meta(db, _PROBLEMS, "[]"))]


def links(db: Connection) -> list[tuple[str, str, Sharing]]:
    """The uid, state and file of every note that is or was shared."""
    rows = db.execute("SELECT uid, state, json_extract(fields, '$.shared') FROM notes")
    return [(uid, state, json.loads(shared)) for uid, state, shared in rows if shared]
