"""Checks of the database, its indexes, its queue and what it holds."""

import os
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from sqlite3 import Connection

from memory_rlm.code import files as code_files
from memory_rlm.code import indexer
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import folders
from memory_rlm.core.errors import NoEmbeddings
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.notes import cleanup
from memory_rlm.notes.providers import embeddings
from memory_rlm.search.coverage import Coverage, EventSet
from memory_rlm.setup.health import findings
from memory_rlm.setup.health.findings import FIX, RESTORE, Finding, ok
from memory_rlm.store import damage, fulltext, notes, project_db, spool, vectors
from memory_rlm.store.notes import Notebook
from memory_rlm.worker import foreground, main
from memory_rlm.worker import queue as jobs

_SECRETS_SECONDS = 10
_IDS_SHOWN = 8
# The index follows at the end of each turn, so a turn's worth of lag is usual.
_USUAL_LAG = 300
_FINISH = "`memory-rlm index` finishes it now"


def files(project: Project) -> Iterator[Finding]:
    path = project.store_path
    if project_db.was_lost(project):
        yield findings.removed_database(project)
    elif not os.path.exists(path):
        yield ok("database", "this project has no memory yet")
    elif not damage.is_sound(path, thorough=True):
        fix = f"{RESTORE}, which sets the damaged file aside"
        yield Finding("database", "problem", f"{path} is damaged", fix)
    elif not (os.access(path, os.W_OK) and os.access(os.path.dirname(path), os.W_OK)):
        fix = "make it and its folder writable"
        yield Finding("database", "problem", f"{path} is read-only", fix)
    else:
        yield ok("database", f"{path} is sound ({os.path.getsize(path) / 1e6:.1f} MB)")
        if os.name == "posix" and os.stat(path).st_mode & 0o077:
            repair = partial(_make_private, path)
            yield Finding("database", "warning", f"other users can read {path}", FIX, repair)
    own_notes = folders.user_notes_file()
    if os.path.exists(own_notes) and not damage.is_sound(own_notes, thorough=True):
        yield findings.unusable_user_notes(f"{own_notes} is damaged")


def _make_private(path: str) -> None:
    for each in filter(os.path.exists, (path, f"{path}-wal", f"{path}-shm")):
        os.chmod(each, 0o600)


def indexes(project: Project, db: Connection) -> Iterator[Finding]:
    def rebuild() -> None:
        fulltext.clear(db)
        fulltext.update(db)
        notes.reindex(db)

    def catch_up() -> None:
        spool.drain(project, db)
        fulltext.update(db)

    lag = fulltext.lag(db)
    if not fulltext.is_sound(db):
        yield Finding("index", "problem", "the full-text index is damaged", FIX, rebuild)
    elif lag > _USUAL_LAG:
        yield Finding("index", "warning", f"{counted(lag, 'event')} behind", FIX, catch_up)
    else:
        yield ok(
            "index",
            f"still being built, with {counted(lag, 'event')} to index" if lag else "up to date",
        )
    yield _work(db)
    if waiting := spool.waiting(project):
        text = f"{counted(len(waiting), 'file')} of events in {spool.folder(project)}"
        yield Finding("spool", "warning", text, FIX, catch_up)
    with CodeIndex(project) as index:
        (file_count, symbols), complete = index.counts(), index.get("complete")
    holds = f"{counted(symbols, 'symbol')} in {counted(file_count, 'file')}"
    if complete:
        yield ok("code", holds)
    elif not code_files.is_indexable(project):
        yield ok("code", indexer.why_not_indexed(project))
    elif file_count:
        yield ok("code", f"still being built, with {holds} so far; {_FINISH}")
    else:
        yield ok("code", "not indexed yet; `memory-rlm index` does it now")


def _work(db: Connection) -> Finding:
    undivided, unlinked = foreground.work_left(db)
    left = [f"{counted(undivided, 'session')} to divide"] if undivided else []
    if unlinked:
        left.append(f"{counted(unlinked, 'piece')} to link")
    if not left:
        return ok("work", "up to date")
    return ok("work", f"still being built, with {' and '.join(left)}; {_FINISH}")


def _run_jobs(project: Project) -> None:
    """On a connection of its own, as the worker would."""
    with closing(project_db.connect(project)) as db:
        jobs.revive(db)
        main.run(project, db)


def queue(project: Project, db: Connection) -> Iterator[Finding]:
    waiting = jobs.queued(db)
    with project.try_lock("worker") as is_idle:
        pass
    repair = partial(_run_jobs, project)
    stuck = [job for job in waiting if job.error or (job.attempts and is_idle)]
    for job in stuck:
        yield findings.failed_job(job, repair)
    if not stuck and waiting and is_idle:
        text = f"{counted(len(waiting), 'job')} waiting, and no worker is running"
        yield Finding("jobs", "warning", text, FIX, repair)
    elif not stuck:
        yield ok("jobs", f"{counted(len(waiting), 'job')} in hand" if waiting else "none waiting")


def secrets(project: Project, db: Connection) -> Iterator[Finding]:
    def redact() -> str:
        with Notebook(db) as book:
            return "; ".join(
                ["change them where they were issued", *cleanup.remove_leaks(project, book)]
            )

    with Notebook(db) as book:
        found = cleanup.find_leaks(project, book, _SECRETS_SECONDS)
    if found.ids:
        kinds = ", ".join(sorted(set(found.secrets.values())))
        ids = ", ".join(found.ids[:_IDS_SHOWN])
        if len(found.ids) > _IDS_SHOWN:
            ids += ", …"
        text = f"{counted(len(found.ids), 'item')} with a secret ({kinds}): {ids}"
        yield Finding("secrets", "problem", text, f"{FIX} to redact them, in backups too", redact)
    elif found.is_complete:
        yield ok("secrets", "none found")
    else:
        yield ok("secrets", "none so far; run `memory-rlm doctor` again to read on")


def vector_coverage(project: Project, db: Connection) -> Iterator[Finding]:
    try:
        embedder = embeddings.configured(project)
    except NoEmbeddings:
        return
    with vectors.opened(project) as store:
        space = vectors.Space(store, embedder.name)
        embedded = EventSet(item for item, _ in space.chunks(vectors.EVENTS))
        covered = Coverage(db, space.reach()[0], embedded)
    with project.try_lock("vectors") as is_idle:
        pass
    if not is_idle:
        yield ok("vectors", f"still being built: {covered}")
    elif not covered.is_partial:
        yield ok("vectors", str(covered))
    else:
        fix = "run `memory-rlm index`"
        if embedder.provider != "local":
            fix += "; imported history is sent only with --send-imported"
        yield Finding("vectors", "warning", str(covered), fix)
