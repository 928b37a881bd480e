"""What hooks do beyond capture, at the turning points of a session. Each returns its context."""

from __future__ import annotations

import os
import sqlite3

from memory_rlm import jobs, notices
from memory_rlm.capture import discover, transcript
from memory_rlm.capture.fields import text_field
from memory_rlm.event import CHECKPOINT
from memory_rlm.store import database, events, fulltext, sessions
from memory_rlm.store import jobs as queue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.capture.scene import Scene
    from memory_rlm.project import Project

# More unread transcript than this is left to the worker. Compaction is slow anyway.
_TURN_BYTES = 2_000_000
_COMPACTION_BYTES = 15_000_000


def _hand_over(project: Project, db: sqlite3.Connection, kind: str, argument: str = "") -> None:
    queue.enqueue(db, kind, argument)
    jobs.start_worker(project)


def _catch_up(
    project: Project, db: sqlite3.Connection, payload: dict[str, Any], budget: int
) -> None:
    session_path = text_field(payload, "transcript_path")
    for path in discover.of_session(session_path):
        try:
            unread = transcript.unread_bytes(db, path)
            budget -= unread
            if budget < 0:
                _hand_over(project, db, jobs.READ_TRANSCRIPT, session_path)
                return
            if unread:
                for problem in transcript.read(project, db, path).problems:
                    project.log("info", f"skipped in {path}, {problem}")
        except OSError as error:
            project.log("warning", f"cannot read {path}: {error}")


def briefing(
    project: Project, db: sqlite3.Connection, scene: Scene, payload: dict[str, Any]
) -> str:
    from memory_rlm.recall.briefing import for_session

    return for_session(project, db, scene.session_id, text_field(payload, "source"))


def _start(project: Project, db: sqlite3.Connection, scene: Scene, payload: dict[str, Any]) -> str:
    source = text_field(payload, "source")
    if source in ("compact", "resume"):
        _catch_up(project, db, payload, _COMPACTION_BYTES if source == "compact" else _TURN_BYTES)
    context = briefing(project, db, scene, payload)
    sessions.mark_started(db, scene.session_id, scene.time)
    notices.settle(project, "store")
    if source != "compact":
        database.keep_track(project)
        if project.config.capture_import_history:
            queue.enqueue(db, jobs.IMPORT_HISTORY)
        jobs.start_worker(project)
    return context


def _stop(project: Project, db: sqlite3.Connection, scene: Scene, payload: dict[str, Any]) -> str:
    _catch_up(project, db, payload, _TURN_BYTES)
    if fulltext.update_one_batch(db):
        _hand_over(project, db, jobs.UPDATE_INDEX)
    return ""


def _before_compaction(
    project: Project, db: sqlite3.Connection, scene: Scene, payload: dict[str, Any]
) -> str:
    from memory_rlm.recall import after_compaction

    _catch_up(project, db, payload, _COMPACTION_BYTES)
    text, files, quoted = after_compaction.checkpoint(db, scene.session_id)
    events.add(db, [scene.event(CHECKPOINT, text, None, files, {"quotes": quoted})])
    return ""


def _end(project: Project, db: sqlite3.Connection, scene: Scene, payload: dict[str, Any]) -> str:
    sessions.mark_ended(db, scene.session_id, scene.time)
    if os.path.isfile(path := text_field(payload, "transcript_path")):
        _hand_over(project, db, jobs.READ_TRANSCRIPT, path)
    return ""


STEPS = {
    "SessionStart": _start,
    "Stop": _stop,
    "PreCompact": _before_compaction,
    "SessionEnd": _end,
}
