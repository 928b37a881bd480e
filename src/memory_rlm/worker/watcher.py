"""Keep code, documents and vectors indexed while a server runs. One server does each."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from memory_rlm.code import files, index, indexer
from memory_rlm.core import log, switch
from memory_rlm.core.errors import MemoryRlmError, NoEmbeddings
from memory_rlm.core.project import Project, find_project
from memory_rlm.core.text import well_formed
from memory_rlm.documents import attached, indexing, scanning
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding
from memory_rlm.store import database, project_db, sessions
from memory_rlm.store.access import opened
from memory_rlm.worker import queue

_QUIET_MS = 200
_MAX_DELAY_MS = 1000
# The client's first requests should not compete with a look at every file.
_HEAD_START_SECONDS = 0.5
_STANDBY_SECONDS = 2
_TURN_SECONDS, _RETRY_SECONDS = 1, 300


class _Code:
    name = "code"
    idle_ms = 500

    def lock(self, project: Project) -> str:
        return f"watch-{index.key_of(project)}"

    def folders(self, project: Project) -> list[str]:
        config = project.config
        if config.code_mode == "watch" and files.is_indexable(project) and not config.errors:
            return [project.work_folder]
        return []

    def matters(self, path: str) -> bool:
        return files.SKIPPED_FOLDERS.isdisjoint(path.split(os.sep))

    def update(self, project: Project, is_first: bool, stop: threading.Event) -> None:
        if self.folders(project):
            indexer.update(project, rank=is_first, stop=stop.is_set)


class _Documents:
    name = "documents"
    idle_ms = 1000

    def lock(self, project: Project) -> str:
        return "watch-documents"

    def folders(self, project: Project) -> list[str]:
        try:
            return [folder.path for folder in attached.listed(project) if not folder.problem]
        except MemoryRlmError:
            return []

    def matters(self, path: str) -> bool:
        # An editor writes its own state in the folder all the time.
        return not any(map(scanning.is_skipped, path.removesuffix(".gitignore").split(os.sep)))

    def update(self, project: Project, is_first: bool, stop: threading.Event) -> None:
        with opened(project) as db:
            indexing.update(project, db, stop=stop.is_set)


def _follow(
    watched: _Code | _Documents, project: Project, tops: list[str], stop: threading.Event
) -> None:
    """Update the index after each change, until the folders to watch are others."""
    from watchfiles import watch

    def matters(_: object, path: str) -> bool:
        inner = next((path[len(top) :] for top in tops if path.startswith(top + os.sep)), "")
        return watched.matters(inner)

    rounds = watch(
        *tops,
        watch_filter=matters,
        step=_QUIET_MS,
        debounce=_MAX_DELAY_MS,
        stop_event=stop,
        rust_timeout=watched.idle_ms,
        yield_on_timeout=True,
        ignore_permission_denied=True,
        raise_interrupt=False,
    )
    # The first round comes once the watch is in place, so no change can slip in before it.
    for number, changes in enumerate(rounds):
        if switch.is_off() or watched.folders(project) != tops:
            return
        if changes or number == 0:
            # Looking at every file, not only those named, follows a branch switch or a lost event.
            try:
                watched.update(Project(project.work_folder), number == 0, stop)
            except MemoryRlmError as error:
                project.log("warning", f"cannot index the {watched.name}: {error}")
        # A folder that is put in the place of another is not watched yet.
        if any(path in tops for _, path in changes):
            return


def _run(watched: _Code | _Documents, folder: str, stop: threading.Event) -> None:
    if stop.wait(_HEAD_START_SECONDS):
        return
    try:
        project = find_project(folder)
        while not stop.is_set():
            if not switch.is_off() and (tops := watched.folders(project)):
                # A folder may go between the look and the watch.
                with project.try_lock(watched.lock(project)) as held, suppress(FileNotFoundError):
                    if held:
                        _follow(watched, project, tops, stop)
            stop.wait(_STANDBY_SECONDS)
    except Exception:
        log.crash(f"the watcher of the {watched.name} has stopped")


def _embed_latest(project: Project, may_hand_over: bool) -> bool:
    """Return whether that was left to the worker, which fetches the model and does long work."""
    embedder = embeddings.configured(project)
    with closing(project_db.connect(project)) as db:
        if embedding.add_latest(project, db, embedder) or not may_hand_over:
            return False
        if not sessions.count(db):
            return False
        queue.enqueue(db, queue.EMBED, well_formed(project.work_folder))
    queue.start_worker(project)
    return True


def _follow_turns(folder: str, stop: threading.Event) -> None:
    """What was there before the server started is the worker's."""
    try:
        project = find_project(folder)
        known, was_handed_over = database.stamp_of(project.store_path), False
        while not stop.wait(_TURN_SECONDS):
            if (stamp := database.stamp_of(project.store_path)) == known or not stamp[0]:
                continue
            known, project = stamp, Project(project.work_folder)
            if switch.is_off() or switch.is_asked_off() or project.config.errors:
                continue
            try:
                was_handed_over |= _embed_latest(project, not was_handed_over)
            except NoEmbeddings:
                continue
            except (MemoryRlmError, OSError, sqlite3.Error) as error:
                project.log("warning", f"cannot make the vectors of new turns: {error}")
                stop.wait(_RETRY_SECONDS)
    except MemoryRlmError:
        pass  # There is no such project, and each tool says so.
    except Exception:
        log.crash("the watcher of new turns has stopped")


@contextmanager
def watching(folder: str) -> Iterator[None]:
    stop = threading.Event()
    threads = [
        threading.Thread(target=_run, args=(watched, folder, stop), daemon=True)
        for watched in (_Code(), _Documents())
    ]
    threads.append(threading.Thread(target=_follow_turns, args=(folder, stop), daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(5)
