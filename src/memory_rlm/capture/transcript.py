"""Stream a transcript file into the store, from where the last reading left off."""

from __future__ import annotations

import os
import time
import zlib

from memory_rlm.capture import cursors, off_sessions
from memory_rlm.capture.fields import (
    MAX_OBJECT_BYTES,
    file_of,
    head_records,
    lines_of,
    parse_object,
)
from memory_rlm.capture.records import RecordReader
from memory_rlm.core import switch
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import BY_HOOK, REQUEST
from memory_rlm.core.paths import launch_folder_of
from memory_rlm.core.text import well_formed
from memory_rlm.core.times import parse_timestamp
from memory_rlm.store import archive, events, forks, marks, tombstones
from memory_rlm.store.database import Transaction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from sqlite3 import Connection
    from typing import Any, BinaryIO

    from memory_rlm.capture.agents.common import SessionReader
    from memory_rlm.capture.agents.sources import Source
    from memory_rlm.core.event import Event
    from memory_rlm.core.project import Project

_BATCH = 200
_BUFFER_BYTES = 1 << 16
# A session's own first records are not quite in the order of their times.
_SKEW_SECONDS = 0.5
_MAX_PROBLEMS_KEPT = 20
_UNFINISHED = "; it may still be being written"


class Reading:
    """What came of reading one file."""

    __slots__ = ("added", "bad_lines", "paused", "problems", "seen", "unknown")

    def __init__(self) -> None:
        self.added = self.seen = self.bad_lines = self.paused = self.unknown = 0
        self.problems: list[str] = []

    def skip(self, line_number: int, error: Exception) -> None:
        self.bad_lines += 1
        if len(self.problems) < _MAX_PROBLEMS_KEPT:
            self.problems.append(f"line {line_number}: {error}")


class Batch:
    """The events of `size` bytes of a file, its bad lines, and the cursor to go on from."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.rewinds: list[tuple[str, float, float]] = []
        # Commands as they were typed, each with the text that a hook may have stored in its place.
        self.expansions: list[tuple[Event, str]] = []
        self.skipped: list[tuple[int, Exception]] = []
        self.cursor: dict[str, Any] = {}
        self.size = 0
        # How many records were of a type that we do not know.
        self.unknown = 0
        # Where the records have no times of their own, the latest that any can have.
        self.undated_until = 0.0


def launch_folder(path: str) -> str:
    """Where the session began. A subagent's file goes by its parent's."""
    for record in head_records(path):
        cwd, session = record.get("cwd"), record.get("sessionId")
        if isinstance(cwd, str) and cwd and "\0" not in cwd:
            if os.path.basename(path).startswith("agent-") and str(session)[:6] != "agent-":
                folder = os.path.dirname(path).partition(f"{os.sep}{session}{os.sep}")[0]
                parent = os.path.join(folder, f"{os.path.basename(str(session))}.jsonl")
                if os.path.isfile(parent):
                    return launch_folder(parent)
            return well_formed(launch_folder_of(cwd, path))
    return ""


def _checksum_before(file: BinaryIO, offset: int) -> int:
    """Tells whether the file is still the one that was read up to `offset`."""
    position = file.tell()
    file.seek(max(offset - 1024, 0))
    checksum = zlib.crc32(file.read(min(offset, 1024)))
    file.seek(position)
    return checksum


def of_other_agent(path: str) -> Source | None:
    if file_of(path) == path and not path.endswith(".json"):
        with open(path, "rb") as file:
            first = file.readline(_BUFFER_BYTES)
        if first.startswith((b'{"type":"queue-operation"', b'{"parentUuid"')):
            return None  # Claude Code's hooks need not load the adapters.
    from memory_rlm.capture.agents import sources

    return sources.at(path)


def _first_cursor(path: str) -> dict[str, Any]:
    session = well_formed(os.path.basename(path).removesuffix(".jsonl"))
    carried = {"session": session, "time": os.path.getmtime(path)}
    return {"launch": launch_folder(path), "offset": 0, "line": 0, "carried": carried}


def _reader(project: Project, cursor: dict[str, Any]) -> RecordReader | SessionReader:
    if "client" not in cursor:
        return RecordReader(project, cursor["launch"], dict(cursor["carried"]))
    from memory_rlm.capture.agents import sources

    return sources.reader(project, cursor)


def _events_of(reader: RecordReader | SessionReader, record: dict[str, Any]) -> list[Event]:
    """A fork's copies name their origin, or are older than the record that its file begins with."""
    found = reader.read(record)
    if not isinstance(reader, RecordReader):
        return found
    if "began" not in reader.carried and isinstance(stamp := record.get("timestamp"), str):
        reader.carried["began"] = parse_timestamp(stamp) or 0
    for event in found:
        if "forkedFrom" in record or event.time < reader.carried.get("began", 0) - _SKEW_SECONDS:
            event.detail[forks.COPIED] = 1
    return found


def batches(
    project: Project, path: str, cursor: dict[str, Any], deadline: float = float("inf")
) -> Iterator[Batch]:
    """From `cursor` on, without the database. At `deadline`, by the monotonic clock, it stops."""
    path = os.path.realpath(path)
    is_resumed = bool(cursor.get("launch") and cursor["offset"])
    if is_resumed:
        with open(path, "rb") as known:
            is_resumed = cursor["checksum"] == _checksum_before(known, cursor["offset"])
    if not is_resumed:
        source = of_other_agent(path)
        if source and source.document is not None:
            yield from _batches_of_document(project, source, cursor, deadline)
            return
        cursor = source.first_cursor(project) if source else _first_cursor(path)
    with open(path, "rb", _BUFFER_BYTES) as file:
        reader = _reader(project, cursor)

        def closed(batch: Batch) -> Batch:
            checksum = _checksum_before(file, cursor["offset"])
            batch.cursor = {**cursor, "checksum": checksum, "size": file.tell()}
            batch.rewinds, reader.rewinds = reader.rewinds, []
            if not isinstance(reader, RecordReader):
                batch.unknown, reader.unknown = reader.unknown, 0
                batch.expansions, reader.expansions = reader.expansions, []
                batch.undated_until = 0 if reader.is_dated else os.path.getmtime(path)
            return batch

        batch = Batch()
        file.seek(cursor["offset"])
        for number, line in enumerate(lines_of(file), cursor["line"] + 1):
            try:
                if not line.isspace():
                    batch.events += _events_of(reader, parse_object(line))
            except (BadInput, ValueError) as error:
                # Only its words: the error itself would keep the whole line in memory.
                is_whole = line.endswith(b"\n") or len(line) > MAX_OBJECT_BYTES
                ending = "" if is_whole else _UNFINISHED
                batch.skipped.append((number, BadInput(f"{error}{ending}")))
            # A last line without its end may still be being written.
            if reader.settled and line.endswith(b"\n"):
                cursor.update(offset=file.tell(), line=number, carried=dict(reader.carried))
            batch.size += len(line)
            if len(batch.events) + len(batch.skipped) >= _BATCH:
                yield closed(batch)
                batch = Batch()
            if time.monotonic() > deadline:
                break
        yield closed(batch)


def _batches_of_document(
    project: Project, source: Source, cursor: dict[str, Any], deadline: float
) -> Iterator[Batch]:
    """A session that is not a file of lines is read again, from its last turns if it can be."""
    from memory_rlm.capture.agents import sources

    changed = cursors.modified(source.path)
    if "modified" not in cursor or source.document:
        cursor = source.first_cursor(project)
    reader, batch = sources.reader(project, cursor), Batch()
    batch.cursor = cursor | {"modified": changed, "carried": reader.carried}
    for number, record in enumerate(source.records(reader.carried.get("since", 0)), 1):
        try:
            batch.events += reader.read(record)
        except (BadInput, ValueError) as error:
            batch.skipped.append((number, BadInput(str(error))))
        if time.monotonic() > deadline:
            batch.cursor["modified"] = None
            break
    batch.unknown, batch.expansions = reader.unknown, reader.expansions
    batch.size = os.path.getsize(source.path) if source.document else 0
    yield batch


def _hooks_have_prompts(db: Connection, session_id: str) -> bool:
    query = (
        "SELECT 1 FROM sessions s JOIN events e INDEXED BY events_by_session"
        " ON e.session = s.number WHERE s.id = ? AND e.type = ? AND e.seen & ? LIMIT 1"
    )
    return db.execute(query, (session_id, REQUEST, BY_HOOK)).fetchone() is not None


def store(
    project: Project,
    db: Connection,
    path: str,
    read_batches: Iterable[Batch],
    advance: Callable[[int], None] | None = None,
) -> Reading:
    """`advance` is told of each batch's size, once it is stored."""
    path = os.path.realpath(path)
    reading = Reading()
    pauses, off = switch.pauses(), off_sessions.Filter(db, path)
    for batch in read_batches:
        for number, error in batch.skipped:
            reading.skip(number, error)
        until = batch.undated_until
        allowed = [
            event
            for event in batch.events
            if not any(a <= max(event.time, until) and event.time <= b for a, b in pauses)
        ]
        allowed = off.allowed(allowed, is_dated=not until)
        reading.unknown += batch.unknown
        reading.seen += len(batch.events)
        reading.paused += len(batch.events) - len(allowed)
        # Records without times would only bring disorder into what the hooks have stored.
        if until and allowed and _hooks_have_prompts(db, allowed[0].session_id):
            allowed = []
        allowed = archive.without_archived(project, allowed)
        with Transaction(db):
            forgotten = tombstones.load(project, db)
            allowed = [e for e in allowed if not tombstones.covers_event(forgotten, e)]
            carried = batch.cursor["carried"]
            if tombstones.covers_branch(forgotten, carried.get("branch"), 0):
                carried["branch"] = None
            for event in allowed:
                if tombstones.covers_branch(forgotten, event.branch, event.time):
                    event.branch = None
                if event.agent:
                    marks.follow_main_thread(db, event)
            for typed, expanded in batch.expansions:
                if typed in allowed:
                    from memory_rlm.capture import templates

                    templates.replace_stored(db, typed, expanded)
            reading.added += events.add(db, allowed)
            for rewind in batch.rewinds:
                marks.rewind(db, *rewind)
            cursors.save(db, path, batch.cursor)
        if advance:
            advance(batch.size)
    return reading


def read(project: Project, db: Connection, path: str, deadline: float = float("inf")) -> Reading:
    """Store what lies after the file's cursor."""
    cursor = cursors.load(db, os.path.realpath(path))
    return store(project, db, path, batches(project, path, cursor, deadline))


def read_new(project: Project, db: Connection, path: str, deadline: float = float("inf")) -> None:
    """The unread part of a transcript, with problems going to the log."""
    try:
        if cursors.has_changed(db, path):
            for problem in read(project, db, path, deadline=deadline).problems:
                level = "debug" if problem.endswith(_UNFINISHED) else "warning"
                project.log(level, f"skipped in {path}, {problem}")
    except OSError as error:
        project.log("warning", f"cannot read {path}: {error.strerror}")
    except BadInput as error:
        project.log("warning", str(error))


def read_marks(project: Project, db: Connection, path: str) -> None:
    """For events that were stored without their senders and rewinds. Nothing is added."""
    for batch in batches(project, path, {}):
        with Transaction(db):
            events.add_marks(db, batch.events)
            for rewind in batch.rewinds:
                marks.rewind(db, *rewind)
