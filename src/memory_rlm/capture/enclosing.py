"""Take over what sessions started in a folder above a repository did to that repository.

Each such edit is copied with its request and reply, so that the repository's own memory has it.
"""

from __future__ import annotations

import os
import sqlite3
from functools import partial

from memory_rlm.core import identity
from memory_rlm.core.checkout import ancestors
from memory_rlm.core.event import CODE_EDIT
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.store import database, events, history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.core.event import Event

# In an event's detail: the name of the state folder of the project that it was copied from.
COPIED_FROM = "copied_from"


def _above(project: Project) -> list[Project]:
    if not project.checkout or project.excludes(project.root):
        return []
    roots = filter(identity.is_on_record, ancestors(project.root)[1:])
    found = (Project(root, read_only=True) for root in roots)
    return [outer for outer in found if os.path.exists(outer.store_path)]


def _prefix(project: Project, outer: Project) -> str:
    return os.path.relpath(project.root, outer.root).replace(os.sep, "/") + "/"


def _edits(project: Project, outer: Project, source: sqlite3.Connection, after: int) -> list[Event]:
    prefix = _prefix(project, outer)
    clauses = (
        "WHERE e.type = ? AND e.time >= ? AND e.number >= ? AND EXISTS"
        " (SELECT 1 FROM json_each(e.files) WHERE instr(value, ?) = 1) ORDER BY e.number"
    )
    return history.select(
        source, clauses, [CODE_EDIT, identity.arrival(project.root), after, prefix]
    )


def has_work_on(project: Project) -> bool:
    for outer in _above(project):
        source = database.open_read_only(outer.store_path)
        try:
            if _edits(project, outer, source, 0):
                return True
        except sqlite3.Error as error:
            project.log("warning", f"cannot read {outer.store_path}: {error}")
        finally:
            source.close()
    return False


def _copy(
    project: Project, db: sqlite3.Connection, outer: Project, source: sqlite3.Connection
) -> None:
    from memory_rlm.capture import messages, privacy
    from memory_rlm.store import fulltext, rewriting, tombstones

    excluded = privacy.normalised_globs(project.config, [project.root])
    name, prefix = os.path.basename(outer.state_folder), _prefix(project, outer)
    # The last edit is read again, since its turn may have had no reply yet.
    edits = _edits(project, outer, source, database.get_meta(db, f"copied:{name}", 0))
    turns: dict[int, Event] = {}
    for edit in edits:
        edit.files = [path.removeprefix(prefix) for path in edit.files if path.startswith(prefix)]
        if not any(privacy.matches_any(excluded, path) for path in edit.files):
            edit.text = edit.text.replace(prefix, "", 1)
            request = history.request_before(source, edit)
            reply = request and history.last_reply_to(source, request)
            turns |= {event.number: event for event in (request, edit, reply) if event}
    if not edits:
        return
    last, copies = edits[-1].number, [turns[number] for number in sorted(turns)]
    # The project above knows nothing of this one's own patterns.
    redacted = partial(
        scrub, limit=messages.PROMPT_LIMIT, patterns=project.config.capture_secret_patterns
    )
    copies = [rewriting.of_event(event, redacted) or event for event in copies]
    for event in copies:
        event.number, event.detail[COPIED_FROM] = 0, name
    with database.Transaction(db):
        forgotten = tombstones.load(project, db)
        events.add(db, [e for e in copies if not tombstones.covers_event(forgotten, e)])
        database.set_meta(db, f"copied:{name}", last)
    fulltext.update(db)


def catch_up(project: Project, db: sqlite3.Connection) -> None:
    for outer in _above(project):
        source = database.open_read_only(outer.store_path)
        try:
            _copy(project, db, outer, source)
        except sqlite3.Error as error:
            project.log("warning", f"cannot copy from {outer.store_path}: {error}")
        finally:
            source.close()


def copies_from(db: sqlite3.Connection, name: str) -> list[Event]:
    return history.select(db, f"WHERE json_extract(e.detail, '$.{COPIED_FROM}') = ?", [name])
