"""Bring a checkout's code index up to date."""

import glob
import json
import os
import sqlite3
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from memory_rlm.code import files, grammars, importance
from memory_rlm.code import index as code_index
from memory_rlm.code.index import CodeIndex, Source
from memory_rlm.code.languages import LANGUAGES, language_of
from memory_rlm.core.errors import ConfigError
from memory_rlm.core.project import Project
from memory_rlm.store import cleaned, derived
from memory_rlm.store.database import Transaction

# Raise this to have every file read again while the index keeps its history.
_FORMAT = 3
_BATCH = 100
_FILES_PER_PROCESS = 40
_MAX_PROCESSES = 3


@dataclass
class Update:
    read: int = 0
    removed: int = 0
    problems: list[str] = field(default_factory=list)


def _chosen_languages(project: Project) -> set[str]:
    spellings = {"c++": "cpp", "c#": "csharp"}
    chosen = {spellings.get(name.lower(), name.lower()) for name in project.config.code_languages}
    if unknown := chosen - set(LANGUAGES):
        raise ConfigError(f"code.languages: {min(unknown)!r} is none of {', '.join(LANGUAGES)}")
    return chosen or set(LANGUAGES)


def _read_all(project: Project, sources: list[Source]) -> Generator[list[Source], None, None]:
    """In batches. The next one is read while the caller stores the last."""
    from concurrent.futures import ThreadPoolExecutor
    from queue import SimpleQueue

    from memory_rlm.code.reader import Reader

    chosen = _chosen_languages(project)
    count = min(1 + len(sources) // _FILES_PER_PROCESS, os.cpu_count() or 1, _MAX_PROCESSES)
    readers = [
        Reader(project.work_folder, project.config.capture_secret_patterns) for _ in range(count)
    ]
    idle: SimpleQueue[Reader] = SimpleQueue()
    for reader in readers:
        idle.put(reader)

    def read(source: Source) -> Source:
        language = language_of(source.path)
        wanted = language in chosen or (source.path.endswith(".h") and "c" in chosen)
        reader = idle.get()
        try:
            return reader.read(source, language if wanted else None)
        finally:
            idle.put(reader)

    pool = ThreadPoolExecutor(count)
    try:
        waiting: Iterator[Source] = iter(())
        for start in range(0, len(sources) + _BATCH, _BATCH):
            done, waiting = waiting, pool.map(read, sources[start : start + _BATCH])
            yield list(done)
    finally:
        pool.shutdown(cancel_futures=True)
        for reader in readers:
            reader.close()


def _clear(db: sqlite3.Connection, path: str, when: float, kept: set[tuple[str, str]]) -> None:
    """Delete a file's symbols. Hashes that are not `kept` go to `former`, the file's under ""."""
    query = "SELECT number, digest FROM files WHERE path = ?"
    number, digest = db.execute(query, [path]).fetchone()
    before = set(db.execute("SELECT name, fingerprint FROM symbols WHERE file = ?", [number]))
    if digest is not None:
        before.add(("", digest))
    # The same text may be read differently, by another grammar, and that is no change to it.
    if ("", digest) not in kept:
        ended = [(path, name, fingerprint, when) for name, fingerprint in before - kept]
        db.executemany("INSERT INTO former VALUES (?, ?, ?, ?)", ended)
    symbols = "SELECT number FROM symbols WHERE file = ?"
    db.execute(f"DELETE FROM symbol_words WHERE rowid IN ({symbols})", [number])
    db.execute("DELETE FROM symbols WHERE file = ?", [number])
    db.execute("DELETE FROM mentions WHERE rowid = ?", [number])


def _remove(db: sqlite3.Connection, path: str, when: float) -> None:
    _clear(db, path, when, kept=set())
    db.execute("DELETE FROM files WHERE path = ?", [path])


def _store(db: sqlite3.Connection, source: Source) -> None:
    """Add or replace a file. A look-up may wait for this, so it does without sqlite-utils."""
    if db.execute("SELECT 1 FROM files WHERE path = ?", [source.path]).fetchone():
        kept = {(symbol["name"], symbol["fingerprint"]) for symbol in source.symbols}
        _clear(db, source.path, source.modified, {*kept, ("", source.digest or "")})
    [[file]] = db.execute(
        "INSERT INTO files (path, stamp, digest, since, first_seen, language, imports)"
        " VALUES (:path, :stamp, :digest, :modified, :modified, :language, :imports)"
        " ON CONFLICT DO UPDATE SET stamp = :stamp, digest = :digest, language = :language,"
        " imports = :imports, since = iif(digest IS :digest, since, :modified) RETURNING number",
        vars(source) | {"imports": json.dumps(source.imports)},
    )
    if source.mentions:
        db.execute("INSERT INTO mentions (rowid, names) VALUES (?, ?)", (file, source.mentions))
    [[first]] = db.execute("SELECT coalesce(max(number), 0) + 1 FROM symbols")
    rows = [each | {"number": n, "file": file} for n, each in enumerate(source.symbols, first)]
    db.executemany(
        "INSERT INTO symbols VALUES (:number, :file, :name, :kind, :parent,"
        " :signature, :doc, :line, :end_line, :fingerprint)",
        rows,
    )
    db.executemany(
        "INSERT INTO symbol_words (rowid, name, rest)"
        " VALUES (:number, :words, coalesce(:parent, '') || ' ' || :doc)",
        rows,
    )


def _update(project: Project, index: CodeIndex, stop: Callable[[], bool]) -> Update:
    config = project.config
    # Files are read again once a missing grammar is there.
    chosen, without = sorted(_chosen_languages(project)), grammars.languages_without()
    options = json.dumps([chosen, config.capture_secret_patterns, _FORMAT, without])
    present, known, now = files.scan(project), index.files(), time.time()
    same_options = index.get("options") == options
    updated = index.get("complete")
    stale = [
        Source(
            path,
            files.stamp_of(status),
            status.st_mtime if path in known else files.arrival(status, updated, now),
        )
        for path, status in present.items()
        if not same_options or path not in known or known[path][0] != files.stamp_of(status)
    ]
    result = Update(read=len(stale), removed=len(known.keys() - present.keys()))
    if not stale and not result.removed and same_options:
        return result
    with Transaction(index.db):
        index.put("ranked", False)
        for path in known.keys() - present.keys():
            _remove(index.db, path, now)
        index.drop_history(now)
        if not same_options:
            index.forget_stamps()
            index.put("options", options)
    with closing(_read_all(project, stale)) as batches:
        for batch in batches:
            with Transaction(index.db):
                for source in batch:
                    _store(index.db, source)
            result.problems += [source.problem for source in batch if source.problem]
            if stop():
                return result
    index.put("complete", now)
    return result


def update(
    project: Project,
    wait: float = 3600,
    rebuild: bool = False,
    rank: bool = True,
    stop: Callable[[], bool] = lambda: False,
) -> Update | None:
    """Update the index. None if there is none, or another process has it for `wait` seconds."""
    if not files.is_indexable(project):
        return None

    def work() -> Update:
        with CodeIndex(project, create=True) as index:
            done = _update(project, index, stop)
            if rank and not index.get("ranked"):
                index.set_ranks(importance.of_files(index))
        return done

    with project.try_lock(code_index.key_of(project), timeout=wait) as held:
        if not held:
            return None
        result = derived.update(code_index.path_of(project), work, rebuild)
    for problem in result.problems:
        project.log("warning", problem)
    return result


def refresh(project: Project, wait: float = 3) -> None:
    """Update the index before an answer, unless the user runs `index` by hand."""
    if project.config.code_mode == "watch":
        update(project, wait, rank=False)


def why_not_indexed(project: Project) -> str:
    if project.config.code_mode == "off":
        return "code.mode is off, so no code is indexed"
    return "no code is indexed in the home folder, at / or in an excluded project"


def drop_outdated(project: Project) -> list[str]:
    """Drop the text that older rules of redaction let into any index. Return the problems."""
    problems = []
    for path in glob.glob(os.path.join(glob.escape(project.state_folder), "code-*.db")):
        name = os.path.basename(path).rpartition("-")[0]
        with project.try_lock(name, timeout=600) as held:
            if not (held and _drop_texts(path)):
                problems.append(f"{path} is in use")
    return problems


def _drop_texts(path: str) -> bool:
    """Its texts go and every file will be read again. The hashes, which notes rest on, stay."""
    try:
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as index:
            if not cleaned.is_due(index):
                return True
            with Transaction(index):
                index.execute("UPDATE files SET stamp = ''")
                index.execute("UPDATE symbols SET signature = name, doc = ''")
                index.execute("UPDATE symbol_words SET rest = ''")
                index.execute("DELETE FROM mentions")
            if not derived.wipe_free_space(index, "symbol_words", "mentions"):
                return False
            cleaned.mark(index)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            return False
        derived.discard(path)
    return True
