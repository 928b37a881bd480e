"""What hooks do beyond capture, at the turning points of a session."""

from __future__ import annotations

import os
import sqlite3
import time

from memory_rlm.capture import cursors, discover, enclosing
from memory_rlm.capture.fields import file_of
from memory_rlm.code import heads
from memory_rlm.core import folders, notices
from memory_rlm.core.event import CHECKPOINT, UNNAMED_AGENT
from memory_rlm.core.text import well_formed
from memory_rlm.hooks import coverage
from memory_rlm.store import database, events, history, marks, sessions
from memory_rlm.worker import queue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.context import EventContext
    from memory_rlm.capture.payloads import Payload
    from memory_rlm.core.project import Project

# What is unread after this long is left to the worker. Compaction is slow anyway.
_TURN_SECONDS = 0.2
_COMPACTION_SECONDS = 1.0
_WORK_SECONDS = 0.5
_MAX_EVENTS_DISTILLED = 2000
_MAX_PROMPT_CHARS = 60_000
# In `meta`. Another agent may write its reply only after its last hook, so a briefing looks again.
_LATE_TRANSCRIPT = "late_transcript"
_UPKEEP = (
    queue.DISTIL,
    queue.UPDATE_INDEX,
    queue.BACK_UP,
    queue.INDEX_CODE,
    queue.INDEX_DOCUMENTS,
    queue.ASK_LLM,
    queue.EMBED,
)


def _hand_over(project: Project, db: sqlite3.Connection, *kinds: str) -> None:
    """Queue jobs of these kinds and the sessions that were skipped, and start the worker."""
    with database.Transaction(db):
        for kind in kinds:
            if kind in (queue.UPDATE_INDEX, queue.INDEX_CODE, queue.EMBED):
                queue.enqueue(db, kind, well_formed(project.work_folder))
            else:
                queue.enqueue(db, kind)
    for marker, path in coverage.skipped_transcripts(project).items():
        queue.enqueue(db, queue.READ_TRANSCRIPT, path)
        folders.remove(marker)
    queue.start_worker(project)


def _catch_up(project: Project, db: sqlite3.Connection, session_path: str, seconds: float) -> None:
    """Read what is new in a session's transcripts, and leave to the worker what takes longer."""
    deadline = time.monotonic() + seconds
    for path in discover.of_session(session_path):
        if not cursors.has_changed(db, path):
            continue
        from memory_rlm.capture import transcript

        transcript.read_new(project, db, path, deadline)
        if time.monotonic() > deadline:
            queue.enqueue(db, queue.READ_TRANSCRIPT, session_path)
            _hand_over(project, db)
            return


def capture_gap(project: Project, db: sqlite3.Connection, payload: Payload) -> str:
    """What to tell the person if hooks missed the session before this one."""
    previous = coverage.last_briefed(db, payload.session_id)
    if payload.client or not previous or payload.source == "compact":
        return ""
    if payload.transcript_path:
        folder = os.path.dirname(payload.transcript_path)
        path = os.path.join(folder, f"{os.path.basename(previous)}.jsonl")
        _catch_up(project, db, path, _TURN_SECONDS)
    if silent := coverage.silent_hooks(db, previous):
        return (
            f"capture has stopped: nothing came from the {' or '.join(silent)} hook in the last "
            "session, which was read from its transcript instead. `memory-rlm doctor` shows why."
        )
    notices.settle(project, "capture")
    return ""


def _start(
    project: Project, db: sqlite3.Connection, context: EventContext, payload: Payload
) -> str:
    source = payload.source
    if source in ("compact", "resume"):
        seconds = _COMPACTION_SECONDS if source == "compact" else _TURN_SECONDS
        _catch_up(project, db, payload.transcript_path, seconds)
    if source == "compact" and not payload.client and not _has_checkpoint(db, context.session_id):
        _save_checkpoint(db, context)
    briefing = None
    if source != "compact":
        _catch_up(project, db, database.get_meta(db, _LATE_TRANSCRIPT, ""), _TURN_SECONDS)
        enclosing.catch_up(project, db)
        if not payload.client:
            from memory_rlm.briefing import prepared

            briefing = prepared.inject(project, db, context.session_id, source)
    if briefing is None:
        briefing = _compose(project, db, payload, context.session_id)
    sessions.mark_started(db, context.session_id, context.time)
    heads.record(project, db, context.time)
    notices.settle(project, "store")
    if source != "compact":
        project.register()  # The repository may have been given an origin.
        _hand_over(project, db, queue.IMPORT_HISTORY, *_UPKEEP)
    return briefing


def _compose(project: Project, db: sqlite3.Connection, payload: Payload, session_id: str) -> str:
    from memory_rlm.briefing.compose import inject
    from memory_rlm.store import fulltext
    from memory_rlm.work import building, commits

    is_compaction = payload.source == "compact"
    _update_notes(project, db, latest_sessions=0 if is_compaction else 2)
    fulltext.update_one_batch(db)
    if building.update(db, _WORK_SECONDS) and not is_compaction:
        commits.update(project, db, _TURN_SECONDS)
    return inject(project, db, session_id, payload.source, not payload.client)


def _update_notes(project: Project, db: sqlite3.Connection, latest_sessions: int) -> None:
    """After `/clear` or a crash, the worker has not yet made the notes for this briefing."""
    from memory_rlm.notes.distilling import progress
    from memory_rlm.store.notes import Notebook

    with Notebook(db) as book:
        if database.get_meta(db, marks.NOTES_IN_DOUBT):
            from memory_rlm.notes.distilling import judging

            judging.catch_up(book)
        for session_id in progress.pending(db, progress.RULES, latest_sessions):
            if history.is_small(db, session_id, _MAX_EVENTS_DISTILLED, _MAX_PROMPT_CHARS):
                from memory_rlm.notes.distilling.distiller import Distiller

                Distiller(project, book).by_rules(session_id)


def _stop(project: Project, db: sqlite3.Connection, context: EventContext, payload: Payload) -> str:
    from memory_rlm.store import fulltext
    from memory_rlm.work import building

    _catch_up(project, db, payload.transcript_path, _TURN_SECONDS)
    if payload.client and payload.transcript_path:
        database.set_meta(db, _LATE_TRANSCRIPT, well_formed(payload.transcript_path))
    heads.record(project, db, context.time)
    if fulltext.update_one_batch(db) or not building.update(db, _TURN_SECONDS):
        _hand_over(project, db, queue.UPDATE_INDEX)
    return ""


def _has_checkpoint(db: sqlite3.Connection, session_id: str) -> bool:
    """Whether a PreCompact hook, as earlier releases installed, saved one for this compaction."""
    from memory_rlm.briefing import receipts

    since = receipts.compacted_at(db, session_id)
    return any(event.time > since for event in history.of_session(db, session_id, [CHECKPOINT]))


def _save_checkpoint(db: sqlite3.Connection, context: EventContext) -> None:
    from memory_rlm.briefing import after_compaction

    text, files, quoted = after_compaction.checkpoint(db, context.session_id)
    events.add(db, [context.event(CHECKPOINT, text, None, files, {"quotes": quoted})])


def _before_compaction(
    project: Project, db: sqlite3.Connection, context: EventContext, payload: Payload
) -> str:
    _catch_up(project, db, payload.transcript_path, _COMPACTION_SECONDS)
    _save_checkpoint(db, context)
    return ""


def _end(project: Project, db: sqlite3.Connection, context: EventContext, payload: Payload) -> str:
    sessions.mark_ended(db, context.session_id, context.time)
    heads.record(project, db, context.time)
    if payload.is_transcript_late:
        queue.enqueue(db, queue.AWAIT_TRANSCRIPT, well_formed(payload.transcript_path))
    elif os.path.isfile(file_of(payload.transcript_path)):
        queue.enqueue(db, queue.READ_TRANSCRIPT, payload.transcript_path)
    _hand_over(project, db, *_UPKEEP)
    return ""


def _subagent(
    project: Project, db: sqlite3.Connection, context: EventContext, payload: Payload
) -> str:
    if not (project.config.recall_on_subagent and payload.agent_type):
        return ""
    from memory_rlm.briefing.recall import Recall

    return Recall(project, db, context.session_id, context.agent or UNNAMED_AGENT).on_subagent()


# Each returns the text to inject.
STEPS = {
    "SubagentStart": _subagent,
    "SessionStart": _start,
    "Stop": _stop,
    "PreCompact": _before_compaction,
    "SessionEnd": _end,
}
