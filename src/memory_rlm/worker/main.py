"""The worker: one per project at most."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing

from memory_rlm.capture import cursors, discover, importer, transcript
from memory_rlm.capture.parallel import BYTES_WORTH_FORKING, Pool
from memory_rlm.code import index, indexer
from memory_rlm.core import environments, folders, log, switch
from memory_rlm.core.errors import DamagedStore, MemoryRlmError, NoEmbeddings, StoreError
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.documents import indexing
from memory_rlm.notes import anchoring, cleanup, upkeep
from memory_rlm.notes.checked import settle_branches
from memory_rlm.notes.distilling import judging
from memory_rlm.notes.distilling.distiller import Distiller
from memory_rlm.store import (
    backups,
    cleaned,
    damage,
    database,
    fulltext,
    project_db,
    sessions,
    spool,
)
from memory_rlm.store.notes import Notebook
from memory_rlm.store.recovery import salvage
from memory_rlm.work import building
from memory_rlm.worker import merging, preparing, queue, recovering

_MAX_DATABASES = 3
_CLOSING_SECONDS = 5


def _catch_up(project: Project, db: sqlite3.Connection, session_path: str) -> None:
    for path in discover.of_session(session_path):
        transcript.read_new(project, db, path)


def _await_transcript(project: Project, db: sqlite3.Connection, path: str) -> None:
    """Copilot CLI buffers its records, and a short session's may all follow its last hook."""
    from memory_rlm.capture.agents import copilot

    ended = sessions.ended_at(db, os.path.basename(os.path.dirname(path)))
    deadline = time.monotonic() + _CLOSING_SECONDS
    while ended and not copilot.is_closed(path, ended) and time.monotonic() < deadline:
        time.sleep(0.05)
    _catch_up(project, db, path)


def _import_history(project: Project, db: sqlite3.Connection, _: str) -> None:
    new = importer.read_grown(project, db)
    size = sum(stamp[0] for stamp in map(folders.stamp, new) if stamp)
    if size < BYTES_WORTH_FORKING:
        for path in new:
            transcript.read_new(project, db, path)
        return
    from memory_rlm.worker import foreground

    with Pool() as pool:
        report = importer.run(project, db, new, lambda _: None, pool)
        foreground.catch_up(project, db, lambda *_: None, pool)
        foreground.distil(project, db, lambda *_: None, pool)
    for problem in report.problems + report.refused:
        project.log("warning", f"skipped {problem}")


def _read_marks(project: Project, db: sqlite3.Connection, _: str) -> None:
    for path in filter(os.path.isfile, cursors.known_paths(db)):
        transcript.read_marks(project, db, path)
    with Notebook(db) as book:
        judging.catch_up(book)


def _salvage(project: Project, db: sqlite3.Connection, _: str) -> None:
    salvage.finish(project, db)


def _clean(project: Project, db: sqlite3.Connection, _: str) -> None:
    if problems := cleanup.clean(project, db):
        raise StoreError(f"old secrets may be left: {problems[0]}")


def _distil(project: Project, db: sqlite3.Connection, _: str) -> None:
    with Notebook(db) as book:
        Distiller(project, book).run_rules()
        upkeep.merge_exact_repeats(book)


def _update_index(project: Project, db: sqlite3.Connection, work_folder: str) -> None:
    building.catch_up(Project(work_folder) if os.path.isdir(work_folder) else project, db)


def _index_code(project: Project, db: sqlite3.Connection, work_folder: str) -> None:
    if not os.path.isdir(work_folder):
        return
    project = Project(work_folder)
    index.discard_orphans(project)
    if project.config.code_mode == "watch":
        indexer.update(project)
    anchoring.tie_pending(project, db, wait=600)
    settle_branches(project, db)


def _index_documents(project: Project, db: sqlite3.Connection, _: str) -> None:
    indexing.update(project, db)


def _ask_llm(project: Project, db: sqlite3.Connection, _: str) -> None:
    with Notebook(db) as book:
        Distiller(project, book).run_llm()
    anchoring.tie_pending(project, db, wait=600)


def _back_up(project: Project, db: sqlite3.Connection, _: str) -> None:
    with backups.locked(project), Notebook(db) as book:
        backups.take_daily_of(project, book.databases())


def _embed(project: Project, db: sqlite3.Connection, work_folder: str) -> None:
    from memory_rlm.notes.providers import embeddings
    from memory_rlm.search import embedding

    if not os.path.isdir(work_folder) or not sessions.count(db):
        return
    project = Project(work_folder)
    try:
        embedder = embeddings.configured(project)
    except NoEmbeddings:
        return

    def others_wait() -> bool:
        return any(job.kind != queue.EMBED and not job.attempts for job in queue.queued(db))

    _, finished = embedding.build(project, db, embedder, should_pause=others_wait)
    if not finished:
        queue.enqueue(db, queue.EMBED, work_folder)


# In the order in which they run: what is read is distilled, and the LLM may keep us waiting.
_HANDLERS: dict[str, Callable[[Project, sqlite3.Connection, str], None]] = {
    queue.SALVAGE: _salvage,
    queue.CARRY_OVER: lambda project, db, argument: merging.finish(project, db),
    queue.CLEAN: _clean,
    queue.READ_TRANSCRIPT: _catch_up,
    queue.AWAIT_TRANSCRIPT: _await_transcript,
    queue.IMPORT_HISTORY: _import_history,
    queue.READ_MARKS: _read_marks,
    queue.UPDATE_INDEX: _update_index,
    queue.DISTIL: _distil,
    queue.BACK_UP: _back_up,
    queue.INDEX_CODE: _index_code,
    queue.INDEX_DOCUMENTS: _index_documents,
    queue.ASK_LLM: _ask_llm,
    queue.EMBED: _embed,
}
# These wait, untried, while the plugin is still installing the third-party packages.
_NEED_PACKAGES = (queue.INDEX_CODE, queue.INDEX_DOCUMENTS, queue.ASK_LLM, queue.EMBED)


def _due(db: sqlite3.Connection, failed: set[tuple[str, str]]) -> list[queue.Job]:
    """A job that may have killed a worker goes last, so that it holds up no other."""
    due = [
        job
        for kind in _HANDLERS
        if not (kind in _NEED_PACKAGES and environments.packages_are_missing())
        for job in queue.queued(db)
        if job.kind == kind
        and job.attempts < queue.MAX_ATTEMPTS
        and (job.kind, job.argument) not in failed
    ]
    return sorted(due, key=lambda job: job.attempts > 1 and not job.error)


def _may_be_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return isinstance(database.describe(error, ""), DamagedStore)
    return isinstance(error, DamagedStore)


def _attempt(project: Project, db: sqlite3.Connection, job: queue.Job) -> bool:
    queue.begin(db, job)
    try:
        _HANDLERS[job.kind](project, db, job.argument)
        fulltext.update(db)
    except Exception as error:
        if _may_be_damage(error) and recovering.replace_damaged(project, thorough=True):
            return False
        if isinstance(error, MemoryRlmError | OSError | sqlite3.Error):
            project.log("error", f"job {job.kind} failed: {error}")
        else:
            log.crash(f"job {job.kind}")
        queue.fail(db, job, scrub(str(error), 300))
        return False
    queue.finish(db, job)
    project.log("info", f"job {job.kind} is done")
    return True


def run(project: Project, db: sqlite3.Connection) -> None:
    """Empty the queue. A job that fails waits for the next worker."""
    failed: set[tuple[str, str]] = set()
    # Looking again after the lock is released catches a job whose own worker found it taken.
    while not database.is_replaced(db) and _due(db, failed):
        with project.try_lock("worker") as held:
            if not held:
                return
            spool.drain(project, db)
            if cleaned.is_due(db):
                queue.enqueue(db, queue.CLEAN)
            if damage.unsalvaged(project):
                queue.enqueue(db, queue.SALVAGE)
            while not database.is_replaced(db) and (due := _due(db, failed)):
                project.reload_config()
                if "capture" in project.config.stopped:
                    return
                if not _attempt(project, db, due[0]):
                    failed.add((due[0].kind, due[0].argument))


def _serve(project: Project) -> None:
    """It goes on with the successor of a damaged file, whose own worker found the lock taken."""
    for _ in range(_MAX_DATABASES):
        if not project_db.exists(project) or project_db.was_lost(project):
            return
        db = None
        try:
            with closing(db := project_db.connect(project)):
                run(project, db)
                is_replaced = database.is_replaced(db)
                is_idle = not is_replaced and all(job.error for job in queue.queued(db))
            if is_idle:
                preparing.prepare_briefing(project)
            if not is_replaced:
                return
        except (sqlite3.Error, DamagedStore) as error:
            if not (_may_be_damage(error) or (db and database.is_replaced(db))):
                raise
            recovering.replace_damaged(project, thorough=True)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    try:
        project = Project(sys.argv[1])
        if not (switch.is_off() or "capture" in project.config.stopped):
            if queue.SUSPECT_DAMAGE in sys.argv[2:]:
                recovering.replace_damaged(project, thorough=True)
            _serve(project)
    except Exception:
        log.crash("worker")
