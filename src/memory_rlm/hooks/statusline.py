"""A segment for Claude Code's status line. It starts like a hook, and writes nothing."""

from __future__ import annotations

import os
import sqlite3
import sys

from memory_rlm.briefing import receipts
from memory_rlm.capture import fields
from memory_rlm.core import folders, switch
from memory_rlm.core.errors import BadInput, StoreError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.store import database

_NOTES = (
    "SELECT count(*), total(json_extract(fields, '$.evidence[0].session_id') = ?) FROM notes"
    " WHERE state = 'active'"
    " AND coalesce(json_extract(fields, '$.expires') > 0 + strftime('%s'), 1)"
)


def _counts(project: Project, session_id: str) -> list[str]:
    notes = saved = recalled = 0
    is_hooked = False
    for path in filter(os.path.exists, (project.store_path, folders.user_notes_file())):
        db = database.open_read_only(path)
        try:
            active, own = db.execute(_NOTES, [session_id]).fetchone()
            notes, saved = notes + active, saved + int(own)
            given = receipts.given_since(db, session_id, 0)
            recalled += len({i for at, ids in given if at not in receipts.BRIEFINGS for i in ids})
            is_hooked |= bool(
                db.execute("SELECT 1 FROM sessions WHERE id = ?", [session_id]).fetchone()
            )
        finally:
            db.close()
    parts = [counted(notes, "note")]
    if recalled:
        parts.append(f"{recalled} recalled")
    if saved:
        parts.append(f"{saved} saved")
    if session_id and not is_hooked:
        parts.append("no hook has run yet")
    return parts


def segment(data: bytes) -> str:
    """`data` is the client's JSON. Without any, the segment is for the current folder."""
    status = fields.parse_object(data) if data.strip() else {}
    session_id = fields.label_field(status, "session_id") or ""
    if switch.is_off() or switch.is_asked_off() or switch.is_session_off(session_id):
        return "memory: off"
    workspace = fields.object_field(status, "workspace") if "workspace" in status else {}
    folder = fields.path_field(workspace, "project_dir") or fields.path_field(status, "cwd") or "."
    project = Project(folder, read_only=True)
    if project.excludes(os.path.realpath(folder)):
        return "memory: off in this project"
    if "capture" in project.config.stopped:
        return "memory: stopped; run memory-rlm doctor"
    try:
        return f"memory: {' · '.join(_counts(project, session_id))}"
    except (sqlite3.Error, OSError, StoreError):
        return "memory: cannot be read just now"


def main() -> None:
    try:
        text = segment(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
    except BadInput as error:
        sys.exit(f"memory-rlm: statusline takes Claude Code's JSON on standard input: {error}")
    sys.stdout.buffer.write(f"{text}\n".encode())
