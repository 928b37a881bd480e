"""Carry a database of the Rust memory-rlm over. Safe to interrupt and to repeat."""

import json
import os
import sqlite3
from collections import Counter
from contextlib import closing
from sqlite3 import Connection

from memory_rlm.capture import discover, transcript
from memory_rlm.capture.fields import lines_of, parse_object
from memory_rlm.capture.records import RecordReader
from memory_rlm.capture.rust.rows import Converter, LeftOut, time_in
from memory_rlm.capture.rust.source import BEFORE_FIRST_ROW, TABLES, Row, Source
from memory_rlm.core import folders, switch
from memory_rlm.core.errors import BadInput, DamagedStore, MemoryRlmError
from memory_rlm.core.event import BY_LEGACY, CHECKPOINT, PLAN, REQUEST, Event
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.store import (
    database,
    events,
    history,
    legacy_files,
    legacy_twins,
    notes,
    spool,
    tombstones,
)
from memory_rlm.store.database import Transaction, get_meta, set_meta
from memory_rlm.store.legacy_twins import MARK

KNOWN = "already known"
_BATCH = 200
_PATIENT_SECONDS = 600
_NOUNS = {"turns": "turn", "knowledge": "note", "plans": "plan", "sessions": "session"}
_TIME_COLUMNS = {"turns": "timestamp", "sessions": "started_at"}
_QUOTED_PROMPTS, _QUOTED_CHARS = 50, 60


def summary(counts: Counter[str]) -> str:
    """Counts are by table for what was carried, and by reason for the rest."""
    carried = ", ".join(counted(counts[table], noun) for table, noun in _NOUNS.items())
    rest = [f"{counted(n, 'row')} {why}" for why, n in counts.items() if n and why not in _NOUNS]
    return "; ".join([carried, *rest])


class _Conversion:
    """Adds the rows of one Rust database to a memory, and counts what came of them."""

    def __init__(self, project: Project, db: Connection, path: str) -> None:
        self.project, self.db, self.path = project, db, path
        self.counts: Counter[str] = Counter()
        self.events_added = 0
        self._pauses = switch.pauses()
        query = f"SELECT json_extract(detail, '$.{MARK}') FROM events WHERE seen & {BY_LEGACY}"
        self._marks = {row[0] for row in db.execute(query)}
        self._forgotten: dict[str, float] = {}
        self._ghosts: dict[str, list[Event]] = {}
        self._transcripts: dict[str, str] | None = None

    def run(self, progress_key: str | None = None) -> None:
        """With a key, the position is saved in `meta` with each batch, and a later run resumes."""
        # `forget` changes the file, and its rows' positions with it.
        version = (folders.stamp(self.path) or [])[:2]
        progress = json.loads(get_meta(self.db, progress_key or "", "{}"))
        if progress.get("version") != version:
            progress = {"version": version, "positions": {}, "counts": {}}
        self.counts.update(progress["counts"])
        damaged = []
        with closing(Source(self.path)) as self._source:
            sessions = self._source.rows("sessions")
            self._convert = Converter(self.project, sessions, os.path.getmtime(self.path))
            for table in TABLES:
                try:
                    self._carry_table(table, progress_key, progress)
                except sqlite3.DatabaseError as error:
                    if not isinstance(database.describe(error, self.path), DamagedStore):
                        raise
                    damaged.append(table)
        if damaged:
            raise MemoryRlmError(
                f"{self.path} is damaged in {' and '.join(damaged)}; read {summary(self.counts)}"
            )

    def _carry_table(self, table: str, key: str | None, progress: Row) -> None:
        if table == "knowledge":
            self._knowledge = {row.get("id"): row for row in self._source.rows(table)}
        positions = progress["positions"]
        while rows := self._source.rows(table, positions.get(table, BEFORE_FIRST_ROW), _BATCH):
            positions[table] = rows[-1]["position"]
            self._carry_batch(table, rows, key, progress)
        if orphans := self._source.orphans(table):
            self.counts[f"left out (files of missing {table})"] = orphans

    def _carry_batch(self, table: str, rows: list[Row], key: str | None, progress: Row) -> None:
        # Redacting is the slow part, and is done while hooks are free to write.
        converted = []
        for row in rows:
            try:
                converted.append((row, self._converted(table, row)))
            except LeftOut as reason:
                self.counts[f"left out ({reason})"] += 1
        with Transaction(self.db):
            self._forgotten = tombstones.load(self.project, self.db)
            for row, item in converted:
                try:
                    if isinstance(item, Note):
                        is_new = self._add_note(item)
                    elif table == "sessions":
                        is_new = self._add_session(row, item)
                    else:
                        is_new = self._add_event(item, may_have_twin=table == "turns")
                except LeftOut as reason:
                    self.counts[f"left out ({reason})"] += 1
                    continue
                self.counts[table if is_new else KNOWN] += 1
                if is_new and not time_in(row, _TIME_COLUMNS.get(table, "created_at")):
                    self.counts["given an estimated time"] += 1
            if key:
                set_meta(self.db, key, json.dumps(progress | {"counts": self.counts}))

    def _converted(self, table: str, row: Row) -> Event | Note:
        if table == "knowledge":
            return self._convert.note(row, self._knowledge.get(row.get("superseded_by")))
        if table == "sessions":
            return self._convert.summary(row)
        convert = self._convert.turn if table == "turns" else self._convert.plan
        return convert(row, self._source.children(table, row))

    def _add_note(self, note: Note) -> bool:
        if known := notes.by_uid(self.db, note.uid):
            if known.is_active and not note.is_active and known.updated <= note.updated:
                known.state, known.superseded_by = note.state, note.superseded_by
                notes.save(self.db, known)
            return False
        until = self._forgotten.get(tombstones.of_session(note.session_id or ""), 0)
        if note.created <= until or tombstones.covers_note(self._forgotten, note):
            raise LeftOut("forgotten")
        notes.save(self.db, note)
        return True

    def _add_session(self, row: Row, said: Event) -> bool:
        if tombstones.of_session(said.session_id) in self._forgotten:
            raise LeftOut("forgotten")
        started = time_in(row, "started_at") or said.time
        number = events.session_number(self.db, said.session_id, started)
        text = ""
        try:
            if said.text and self._add_event(said, may_have_twin=False):
                text = said.text
        except LeftOut as reason:
            self.counts[f"left out ({reason})"] += 1
        self.db.execute(
            "UPDATE sessions SET started = min(started, ?), summary = coalesce(summary, ?),"
            " ended = coalesce(ended, iif(briefed IS NULL, ?, NULL)) WHERE number = ?",
            (started, text or None, time_in(row, "ended_at"), number),
        )
        return True

    def _add_event(self, event: Event, may_have_twin: bool) -> bool:
        mark = event.detail[MARK]
        if mark in self._marks:
            return False
        if any(start <= event.time <= end for start, end in self._pauses):
            raise LeftOut("capture was disabled")
        if self._forgotten and self._is_forgotten(event):
            raise LeftOut("forgotten")
        self._marks.add(mark)
        session = events.session_number(self.db, event.session_id, event.time)
        if may_have_twin and (twin := legacy_twins.find(self.db, session, event)):
            detail = json.dumps(twin.detail | {MARK: mark}, separators=(",", ":"))
            query = "UPDATE events SET seen = seen | ?, detail = ? WHERE number = ?"
            self.db.execute(query, (BY_LEGACY, detail, twin.number))
            return False
        if event.type == CHECKPOINT:
            # So that forgetting a prompt also takes the checkpoints which repeat it.
            prompts = history.of_session(
                self.db, event.session_id, [REQUEST], limit=_QUOTED_PROMPTS
            )
            event.detail["quotes"] = [
                prompt.number for prompt in prompts if prompt.text[:_QUOTED_CHARS] in event.text
            ]
        events.append(self.db, session, event)
        self.events_added += 1
        return True

    def _is_forgotten(self, event: Event) -> bool:
        if tombstones.covers_event(self._forgotten, event):
            return True
        if event.session_id not in self._ghosts:
            self._ghosts[event.session_id] = self._forgotten_in_transcript(event.session_id)
        ghosts = self._ghosts[event.session_id]
        if event.type in (CHECKPOINT, PLAN) and any(
            ghost.type in (REQUEST, PLAN) and ghost.text[:_QUOTED_CHARS] in event.text
            for ghost in ghosts
        ):
            return True
        return legacy_twins.nearest(event, ghosts) is not None

    def _forgotten_in_transcript(self, session_id: str) -> list[Event]:
        """A forgotten tool call is known by its id alone, which only the transcript explains."""
        if self._transcripts is None:
            self._transcripts = {os.path.basename(p): p for p in discover.candidates(self.project)}
        found: list[Event] = []
        for path in discover.of_session(self._transcripts.get(f"{session_id}.jsonl", "")):
            carried = {"session": session_id, "time": 0}
            reader = RecordReader(self.project, transcript.launch_folder(path), carried)
            with open(path, "rb") as file:
                for line in lines_of(file):
                    try:
                        read = reader.read(parse_object(line))
                    except (BadInput, ValueError):
                        continue
                    found += [e for e in read if tombstones.covers_event(self._forgotten, e)]
        return found


def read(project: Project, db: Connection, path: str) -> tuple[Counter[str], int]:
    """A stray copy, which is left as it is. Return the counts and the number of new events."""
    with project.lock("legacy", _PATIENT_SECONDS):
        conversion = _Conversion(project, db, path)
        try:
            conversion.run()
        except sqlite3.Error as error:
            raise database.describe(error, path) from error
    return conversion.counts, conversion.events_added


def carry_over(project: Project, db: Connection) -> None:
    """Convert each waiting database, and record what came of it."""
    with project.try_lock("legacy", _PATIENT_SECONDS) as held:
        if held:
            spool.drain(project, db)
            for path in legacy_files.unfinished(project):
                _carry_backup(project, db, path)


def _carry_backup(project: Project, db: Connection, path: str) -> None:
    conversion = _Conversion(project, db, path)
    try:
        conversion.run(f"legacy:{os.path.basename(path)}")
    except (MemoryRlmError, sqlite3.Error, OSError) as error:
        project.log("error", f"cannot carry {path} over: {error}")
        legacy_files.set_record(project, path, legacy_files.FAILED, error=str(error))
        return
    # The person will be told that the backup can go, so the rows must be on the disk.
    database.make_durable(db)
    done = summary(conversion.counts)
    legacy_files.set_record(project, path, legacy_files.DONE, summary=done)
    project.log("info", f"carried {path} over: {done}")
