"""Read an export, a backup or an archive into a memory."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from sqlite3 import Connection
from typing import Any

from memory_rlm.capture.fields import lines_of, parse_object
from memory_rlm.capture.transcript import Reading
from memory_rlm.core.errors import BadInput
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.core.text import map_strings, well_formed
from memory_rlm.store import backups, cleaned, tombstones, transfer
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook
from memory_rlm.store.recovery import restoring

_BATCH = 300
_NO_CUT = 10**7


def _redacted(project: Project, record: transfer.Record) -> transfer.Record:
    """The file may have been edited, or written before a pattern was added."""

    def clean(text: str) -> str:
        return scrub(text, _NO_CUT, project.config.capture_secret_patterns)

    text, detail = record.get("text"), record.get("detail")
    length = detail.get("command_length") if isinstance(detail, dict) else None
    redacted: transfer.Record = map_strings(record, clean, change_key=well_formed)
    # A command and its output are redacted apart, so that the length between them stays true.
    if isinstance(text, str) and isinstance(length, int) and length > 0:
        command = clean(text[2 : 2 + length])
        redacted["text"] = clean(text[:2]) + command + clean(text[2 + length :])
        redacted["detail"]["command_length"] = len(command)
    return redacted


def read(project: Project, db: Connection, path: str, is_database: bool) -> tuple[Reading, int]:
    """What came of the events, and the number of notes added."""
    reading = Reading()
    with ExitStack() as stack:
        items: Iterator[bytes | transfer.Record]
        if is_database:
            items = transfer.records(stack.enter_context(restoring.opened_copy(path)))
        else:
            items = lines_of(stack.enter_context(open(path, "rb")))
        backups.take_before(project, db, "import")
        loader = transfer.Loader(stack.enter_context(Notebook(db)), tombstones.load(project, db))
        numbered: Iterator[tuple[int, Any]] = enumerate(items, 1)
        while batch := list(islice(numbered, _BATCH)):
            with Transaction(db):
                for number, item in batch:
                    try:
                        if not isinstance(item, bytes):
                            loader.load(_redacted(project, item))
                        elif item.strip():
                            loader.load(_redacted(project, parse_object(item)))
                    except (BadInput, RecursionError) as error:
                        reading.skip(number, error)
    # The file may hold outputs that today's rules withhold.
    cleaned.reset(db)
    reading.added, reading.seen = loader.events_added, loader.events_seen
    return reading, loader.notes_added
