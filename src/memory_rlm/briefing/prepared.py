"""A new session's briefing, composed ahead. It holds while nothing that it rests on has changed."""

from __future__ import annotations

import os
import time
from sqlite3 import Connection

from memory_rlm import __version__
from memory_rlm.briefing import host_files, receipts
from memory_rlm.capture.quoting import age
from memory_rlm.core import folders
from memory_rlm.core.text import utf16_length
from memory_rlm.store import database, sessions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.core.project import Project


def path_of(project: Project) -> str:
    name = folders.PREPARED_BRIEFINGS.replace("*", folders.checksum(project.work_folder))
    return os.path.join(project.state_folder, name)


def state_of(project: Project, databases: list[str], paths: list[str]) -> str:
    """It changes with the release, the settings, what the host says, and any of these files."""
    settings = [__version__, project.work_folder, project.store_path, vars(project.config)]
    stamps = [*map(database.stamp_of, databases), *map(folders.stamp, paths)]
    return folders.checksum(ascii([settings, stamps]) + host_files.read(project))


def load(project: Project) -> dict[str, Any]:
    """Empty unless it still holds."""
    kept = folders.read_json(path_of(project))
    is_recent = kept.get("version") == __version__ and kept["time"] <= time.time() < kept["until"]
    if is_recent and kept["state"] == state_of(project, kept["databases"], kept["paths"]):
        return kept
    return {}


def inject(project: Project, db: Connection, session_id: str, source: str) -> str | None:
    """As `compose.inject` would answer, or None if that has to be asked."""
    is_new = source in ("startup", "clear") and sessions.informed_until(db, session_id) is None
    if not (is_new and (kept := load(project))):
        return None
    # It was composed with no file in focus. Only one that a note is about changes the ranking.
    if any(path in kept["noted_files"] for path in project.focused_files()):
        return None
    now, lines = time.time(), kept["text"].split("\n")
    for index, then in kept["dated"]:
        lines[index] = lines[index].replace(age(then, kept["time"]), age(then, now))
    text = "\n".join(lines)
    if utf16_length(text) > kept["budget"]:
        return None
    if text:
        receipts.add(db, session_id, None, source, now, len(text), kept["entries"])
    return text
