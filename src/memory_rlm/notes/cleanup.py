"""Redact secrets that were stored before a pattern knew them.

`clean` applies the built-in rules once after they change. Each database records how far it has got,
so a run that is killed is taken up where it stopped. The user's own patterns are applied only on
request, by `remove_leaks`: a mistyped one must not be able to wreck the history unasked.
"""

import glob
import json
import math
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from memory_rlm.capture import privacy
from memory_rlm.capture.context import EventContext
from memory_rlm.code import indexer
from memory_rlm.code.gate import runs
from memory_rlm.core import folders, redact, shell
from memory_rlm.core.event import CHECKPOINT, CODE_EDIT, Event
from memory_rlm.core.project import Project
from memory_rlm.documents import indexing
from memory_rlm.notes import forgetting
from memory_rlm.store import (
    backups,
    cleaned,
    database,
    documents,
    edges,
    erasure,
    fulltext,
    history,
    notes,
    rewriting,
    spool,
    tombstones,
    vectors,
)
from memory_rlm.store.database import Transaction, get_meta, set_meta
from memory_rlm.store.notes import Notebook

# In `meta`: the last event that was read; old bytes may be left in it.
_PROGRESS, _NEEDS_WIPE = "redacted_through", "redacted_unwiped"
# In `meta`: the last event up to which `find_leaks` found nothing.
_CHECKED = "secrets_checked"
_BATCH = 100
_MIN_PASSAGE_LENGTH = 6


def clean(project: Project, db: sqlite3.Connection) -> list[str]:
    """Return what could not be cleaned yet. If there is any, the work stays due."""
    if project.read_only or not cleaned.is_due(db):
        return []
    spool.drain(project, db)
    with Notebook(db) as book:
        problems = _in_every_copy(project, book, partial(_clean_database, project))
        if book.problem:
            problems.append(book.problem)
    problems += indexer.drop_outdated(project)
    if not indexing.drop_outdated(project):
        problems.append("the index of documents is in use")
    _clean_unreadable_spool(project)
    runs.remove_secrets(project)
    for problem in problems:
        project.log("warning", f"old secrets may be left: {problem}")
    if not problems:
        cleaned.mark(db)
    return problems


@dataclass
class Leaks:
    ids: list[str] = field(default_factory=list)
    # Each secret with its kind. Only the kinds are ever shown.
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    is_complete: bool = True


def find_leaks(project: Project, book: Notebook, seconds: float = math.inf) -> Leaks:
    """Look for stored secrets. Events found clean are not read again until the patterns change."""
    patterns, db, leaks = project.config.capture_secret_patterns, book.db, Leaks()
    deadline = time.monotonic() + seconds

    def noting(text: str) -> str:
        spans = redact.remaining_secrets(text, patterns)
        leaks.secrets.update((text[start:end], kind) for start, end, kind in spans)
        return "" if spans else text

    rules = zlib.crc32(ascii((redact.VERSION, list(patterns))).encode())
    checked_by, number = json.loads(database.get_meta(db, _CHECKED, "[0, 0]"))
    number = clean_through = number if checked_by == rules else 0
    while batch := history.after_number(db, number, _BATCH):
        if time.monotonic() > deadline:
            leaks.is_complete = False
            break
        leaks.ids += [event.id for event in batch if rewriting.of_event(event, noting)]
        number = batch[-1].number
        clean_through = clean_through if leaks.ids else number
    try:
        database.set_meta(db, _CHECKED, json.dumps([rules, clean_through]))
    except sqlite3.OperationalError as error:
        project.log("warning", f"cannot record how far secrets were looked for: {error}")
    leaks.ids += [note.id for note in book.all() if rewriting.of_note(note, noting)]
    leaks.ids += [copy.id for copy in rewriting.of_documents(db, noting)]
    return leaks


def remove_leaks(project: Project, book: Notebook) -> list[str]:
    """Redact them in the memory and in every copy of it. Return what may still hold one."""
    secrets, patterns = find_leaks(project, book).secrets, project.config.capture_secret_patterns

    def clean_database(db: sqlite3.Connection, is_memory: bool) -> bool:
        _clean_events(project, db, rewriting.events_holding(db, secrets), is_memory, patterns)
        _clean_the_rest(project, db, patterns)
        return erasure.wipe_free_space(db)

    return _in_every_copy(project, book, clean_database)


def _in_every_copy(
    project: Project, book: Notebook, clean_database: Callable[[sqlite3.Connection, bool], bool]
) -> list[str]:
    """Clean the memory, the user's notes, the archive and the backups. Return the problems."""
    problems = []

    def clean_one(path: str, db: sqlite3.Connection) -> None:
        if not clean_database(db, db is book.db):
            problems.append(f"another process is reading {path}, so its log keeps the old text")

    # Held throughout, so that nothing is forgotten while the memory and its copies differ.
    with backups.locked(project):
        for db in book.databases():
            clean_one(database.path_of(db), db)
        uncleaned = forgetting.clean_copies(project, clean_one)
    return problems + uncleaned


def _clean_database(project: Project, db: sqlite3.Connection, is_memory: bool) -> bool:
    """Apply the built-in rules. Return whether the old bytes are gone too."""
    if not cleaned.is_due(db, cleaned.FILE_KEY):
        return True
    version, number = json.loads(get_meta(db, _PROGRESS, "[0, 0]"))
    number = number if version == redact.VERSION else 0
    while batch := history.after_number(db, number, _BATCH):
        number = batch[-1].number
        _clean_events(project, db, batch, is_memory, ())
        set_meta(db, _PROGRESS, json.dumps([redact.VERSION, number]))
    _clean_the_rest(project, db, ())
    if get_meta(db, _NEEDS_WIPE) and not erasure.wipe_free_space(db):
        return False
    with Transaction(db):
        set_meta(db, _NEEDS_WIPE, None)
        cleaned.mark(db, cleaned.FILE_KEY)
    return True


def _redacted(context: EventContext, event: Event, patterns: Sequence[str]) -> Event | None:
    """The event as capture would store it today, or None if that is as it is."""
    fields = event.as_dict()
    if event.command:
        command, output = privacy.guard_command(context, event.command, event.output)
        output = privacy.guard_output(context, output)
        if not command:
            fields["text"] = f"A command on a private file {privacy.WITHHELD}"
            fields["detail"] = {k: v for k, v in event.detail.items() if k != "command_length"}
        elif output != event.output:
            fields["text"] = f"$ {command}\n{output}"
    elif (
        event.type == CODE_EDIT and event.changes and any(map(privacy.is_secret_file, event.files))
    ):
        fields["text"] = f"{event.text.split()[0]} {event.files[0]} {privacy.WITHHELD}"
        fields["detail"] = {k: v for k, v in event.detail.items() if k != "symbols"}
    guarded = Event(**fields)
    rewrite = partial(redact.without_remaining_secrets, patterns=patterns)
    new = rewriting.of_event(guarded, rewrite) or guarded
    return new if new.as_dict() != event.as_dict() else None


def _clean_events(
    project: Project,
    db: sqlite3.Connection,
    batch: list[Event],
    is_memory: bool,
    patterns: Sequence[str],
) -> None:
    context = EventContext(project, [], "", 0, 0, None, None, None)
    context.excluded_globs = []
    # The slow reading is done while hooks are free to write.
    changed = [event.number for event in batch if _redacted(context, event, patterns)]
    if not changed:
        return
    if is_memory:
        vectors.forget(project, changed, [])
    with Transaction(db):
        for event in history.by_numbers(db, changed):
            if new := _redacted(context, event, patterns):
                if is_memory and new.command != event.command:
                    _keep_forgotten(project, db, event.command, patterns)
                _replace(db, event, new)
                _clean_quotations(project, db, event, new)
    database.yield_to_writers()


def _replace(db: sqlite3.Connection, old: Event, new: Event) -> None:
    fulltext.rewrite(db, old, new)
    set_meta(db, _NEEDS_WIPE, 1)


def _keep_forgotten(
    project: Project, db: sqlite3.Connection, command: str, patterns: Sequence[str]
) -> None:
    """Keep a command forgotten: it is known by a digest of its text, which is about to change."""
    plain = re.sub(shell.VERBOSITY, "", shell.essence(command))
    forgotten = tombstones.load(project, db)
    digests = [
        tombstones.of_command(redact.without_remaining_secrets(step, patterns))
        for step in [plain, plain.partition(" && ")[2], *plain.split(" && ")]
        if tombstones.of_command(step) in forgotten
    ]
    if digests:
        tombstones.add(project, db, digests)


def _clean_quotations(project: Project, db: sqlite3.Connection, old: Event, new: Event) -> None:
    """Redact an event's secrets where a note, checkpoint or summary repeats them out of context."""
    passages = [old.text[a:b] for a, b, _ in redact.remaining_secrets(old.text)]
    # A password such as `postgres` is an ordinary word elsewhere.
    passages = [passage for passage in passages if not passage.isalpha()]
    if new.text.endswith(privacy.WITHHELD):
        passages += [line.strip() for line in old.output.split("\n")]
    passages = [p for p in passages if len(p) >= _MIN_PASSAGE_LENGTH and p not in new.text]
    if not passages:
        return
    passages.sort(key=len, reverse=True)

    def without_passages(text: str) -> str:
        for passage in passages:
            text = text.replace(passage, "[redacted secret]")
        return text

    citing = (
        "WHERE EXISTS (SELECT 1 FROM json_each(fields, '$.evidence') piece,"
        " json_each(piece.value, '$.events') cited WHERE cited.value = ?)"
    )
    for note in notes.select(db, citing, old.number):
        if changed := rewriting.of_note(note, without_passages):
            vectors.forget(project, [], [note.uid])
            notes.save(db, changed)
    for checkpoint in history.of_session(db, old.session_id, [CHECKPOINT]):
        if rewritten := rewriting.of_event(checkpoint, without_passages):
            _replace(db, checkpoint, rewritten)
    query = "SELECT summary FROM sessions WHERE id = ? AND summary IS NOT NULL"
    for (summary,) in db.execute(query, [old.session_id]).fetchall():
        update = "UPDATE sessions SET summary = ? WHERE id = ?"
        db.execute(update, (without_passages(summary), old.session_id))


def _clean_the_rest(project: Project, db: sqlite3.Connection, patterns: Sequence[str]) -> None:
    """Documents, notes, summaries and edges. No file of the vault is touched."""
    line_for_line = partial(redact.line_for_line, patterns=patterns)
    for copy in list(rewriting.of_documents(db, line_for_line)):
        with Transaction(db):
            # It may have been imported again, or removed, since it was read.
            now = documents.get(db, copy.collection, copy.path)
            if now and now.text:
                documents.put(db, [replace(now, text=line_for_line(now.text))])
                set_meta(db, _NEEDS_WIPE, 1)
    # Every text is read once before the transaction, which then only looks the results up.
    rewrite = cache(partial(redact.without_remaining_secrets, patterns=patterns))
    uids = [note.uid for note in notes.select(db) if rewriting.of_note(note, rewrite)]
    texts = [row[0] for row in db.execute("SELECT summary FROM sessions WHERE summary NOT NULL")]
    texts += [part for edge in edges.every(db) for part in edge[:3]]
    if [text for text in texts if rewrite(text) != text] or uids:
        list(rewriting.of_documents(db, rewrite))
        vectors.forget(project, [], uids)
        with Transaction(db):
            rewriting.apply(db, rewrite)
            set_meta(db, _NEEDS_WIPE, 1)


def _clean_unreadable_spool(project: Project) -> None:
    """These files are JSON that was cut short, and are kept only for the person to look at."""
    for path in glob.glob(os.path.join(glob.escape(spool.folder(project)), "*.unreadable")):
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read()
        if (redacted := redact.without_remaining_secrets(text)) != text:
            folders.write_atomically(path, redacted)
