"""Import the files and folders that the user names, or the project's own transcripts."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import TYPE_CHECKING

from memory_rlm.capture import agents, cursors, discover, exports, transcript
from memory_rlm.capture.agents import opencode, sources
from memory_rlm.capture.fields import file_of, head_records
from memory_rlm.capture.rust import carry_over
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import OLD_STORE, Project
from memory_rlm.store import documents, fulltext, legacy_files, transfer

if TYPE_CHECKING:
    from memory_rlm.capture.parallel import Pool

TRANSCRIPT = "Claude Code transcript"
EXPORT = "memory-rlm export"
DATABASE = "memory-rlm database"
MARKDOWN = "Markdown folder"
LEGACY = "Rust memory-rlm database"
SESSIONS = {client: f"{title} session" for client, title in agents.TITLES.items()}
_TRANSCRIPTS = (TRANSCRIPT, *SESSIONS.values())
_BOOKKEEPING_TYPES = ("summary", "file-history-snapshot")


@dataclass
class Report:
    formats: dict[str, int] = field(default_factory=dict)
    added: int = 0
    notes: int = 0
    documents: int = 0
    known: int = 0
    paused: int = 0
    bad_lines: int = 0
    unknown: int = 0
    problems: list[str] = field(default_factory=list)
    carried: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    @property
    def has_transcripts(self) -> bool:
        return any(kind in _TRANSCRIPTS for kind in self.formats)


def expand(project: Project, given: Sequence[str]) -> list[str]:
    if not given:
        return discover.of_project(project)
    found = []
    for path in given:
        if not os.path.exists(path):
            raise MemoryRlmError(f"{path} does not exist")
        if _is_opencode_database(path):
            # It holds the sessions of every project.
            inside = [s for s in opencode.sessions_in(path) if discover.belongs(project, s)]
            if not inside:
                raise MemoryRlmError(f"{path} holds no OpenCode session of this project")
            found += inside
            continue
        inside = importable_in(path) if os.path.isdir(path) else discover.of_session(path)
        if not inside:
            raise MemoryRlmError(f"{path} holds no .jsonl file and no Markdown")
        found += inside
    return list(dict.fromkeys(os.path.abspath(path) for path in found))


def _is_opencode_database(path: str) -> bool:
    return path.endswith(".db") and os.path.isfile(path) and opencode.is_database(path)


def importable_in(folder: str) -> list[str]:
    documents = [
        os.path.join(parent, name)
        for parent, _, names in sorted(os.walk(folder))
        for name in sorted(names)
        if name.endswith(".json") and sources.is_document(os.path.join(parent, name))
    ]
    return discover.transcripts_in(folder) + documents + _legacy_files_in(folder)


def _legacy_files_in(folder: str) -> list[str]:
    """The Rust memory-rlm began a database wherever the agent stood."""
    name = os.path.basename(OLD_STORE)
    found = [os.path.join(parent, name) for parent, _, names in os.walk(folder) if name in names]
    return sorted(filter(legacy_files.is_rust_database, found))


def detect_format(path: str) -> str:
    if file_of(path) != path:
        return SESSIONS["opencode"]
    with open(path, "rb") as file:
        start = file.read(64)
    if start.startswith(b"SQLite format 3"):
        return LEGACY if legacy_files.is_rust_database(path) else DATABASE
    if not json.detect_encoding(start).startswith("utf-8"):
        raise MemoryRlmError(f"{path} is not UTF-8 text; save it as UTF-8")
    if source := transcript.of_other_agent(path):
        return SESSIONS[source.client]
    for record in head_records(path):
        if record.get("format") == transfer.FORMAT:
            if record.get("version") != transfer.VERSION:
                raise MemoryRlmError(f"{path} is from a newer release; upgrade memory-rlm")
            return EXPORT
        kind = record.get("type")
        if kind in _BOOKKEEPING_TYPES or (kind and ("sessionId" in record or "message" in record)):
            return TRANSCRIPT
    if not start.strip():
        return TRANSCRIPT
    raise MemoryRlmError(
        f"{path} is not a Claude Code transcript or an export (JSON Lines), "
        f"nor a session of {', '.join(agents.TITLES.values())}"
    )


def _batches(project: Project, path: str) -> Iterator[transcript.Batch]:
    if detect_format(path) in _TRANSCRIPTS:
        yield from transcript.batches(project, path, {})


def run(
    project: Project,
    db: Connection,
    paths: Sequence[str],
    advance: Callable[[int], None],
    pool: Pool,
) -> Report:
    """A file that cannot be read is reported, and the rest go on."""
    report = Report()

    def index_and_advance(size: int) -> None:
        fulltext.update(db)  # while the next batch is being read
        advance(size)

    read = partial(_batches, project)
    batches_of_each = pool.read_ahead(read, paths) if len(paths) > 1 else map(read, paths)
    for path, batches in zip(paths, batches_of_each, strict=True):
        try:
            kind = detect_format(path)
            if kind in _TRANSCRIPTS:
                reading = transcript.store(project, db, path, batches, index_and_advance)
            elif kind == LEGACY:
                reading = _read_legacy(project, db, path, report)
                advance(os.path.getsize(path))
            else:
                before = documents.count(db)
                reading, notes = exports.read(project, db, path, is_database=kind == DATABASE)
                report.notes += notes
                report.documents += documents.count(db) - before
                advance(os.path.getsize(path))
        except (MemoryRlmError, OSError) as error:
            report.refused.append(
                f"{path}: {error.strerror}" if isinstance(error, OSError) else str(error)
            )
            continue
        report.formats[kind] = report.formats.get(kind, 0) + 1
        report.added += reading.added
        report.known += reading.seen - reading.added - reading.paused
        report.paused += reading.paused
        report.unknown += reading.unknown
        report.bad_lines += reading.bad_lines
        report.problems += [f"{path}, {problem}" for problem in reading.problems]
    return report


def _read_legacy(project: Project, db: Connection, path: str, report: Report) -> transcript.Reading:
    reading = transcript.Reading()
    counts, reading.added = carry_over.read(project, db, path)
    reading.seen = reading.added + counts[carry_over.KNOWN]
    report.notes += counts["knowledge"]
    report.carried.append(
        f"{path}: {carry_over.summary(counts)}. The file itself stays unredacted."
    )
    return reading


def read_grown(project: Project, db: Connection) -> list[str]:
    """Read on in the project's known transcripts. Return the new ones, if the config allows."""
    known, new = set(cursors.known_paths(db)), []
    for path in discover.all_candidates(project):
        if os.path.realpath(path) in known:
            transcript.read_new(project, db, path)
        elif project.config.capture_import_history and discover.belongs(project, path):
            new.append(path)
    return new


def catch_up(project: Project, db: Connection) -> None:
    for path in read_grown(project, db):
        transcript.read_new(project, db, path)
