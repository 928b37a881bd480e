"""The user's projects: how each stands, and which of them another may read."""

import os
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

from memory_rlm.capture.quoting import iso_time, one_line
from memory_rlm.core.errors import MemoryRlmError, StoreError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.store import database, history, notes, project_db, registry, sessions
from memory_rlm.store.registry import Entry

_ID = r"[new]\d+|d[0-9a-f]{10}(?:-[0-9a-f]{6})?"
_QUALIFIED_ID = re.compile(rf"\[?({_ID})@(.+?)\]?", re.IGNORECASE)
# Quoted text comes first, so that what looks like an id inside it is left alone.
_SHOWN_ID = re.compile(rf"^>.*|“[^”\n]{{0,4000}}”|`[^`\n]*`|(?<!\S)\[({_ID})\]", re.MULTILINE)
_ISOLATED = "a scope is isolated, so it cannot read other projects"


@dataclass(frozen=True)
class Summary:
    """The counts are None where the database cannot be read, and `problem` says why."""

    name: str
    kind: str
    folder: str | None
    database: str
    current: bool
    opted_in: bool
    missing: bool
    sessions: int | None = None
    events: int | None = None
    notes: int | None = None
    last_activity: str | None = None
    problem: str | None = None

    def line(self) -> str:
        facts = ["this project"] if self.current else []
        if self.opted_in:
            facts.append("opted in")
        counts = {"session": self.sessions, "event": self.events, "note": self.notes}
        facts += [counted(count, noun) for noun, count in counts.items() if count is not None]
        facts += [f"last active {self.last_activity[:10]}"] if self.last_activity else []
        facts += [self.problem] if self.problem else []
        return one_line(f"- {self.name} ({self.folder}): {', '.join(facts)}")


def _summary(entry: Entry, current: Project) -> Summary:
    is_current = entry.state_folder == current.state_folder
    summary = Summary(
        name=entry.name,
        kind="scope" if entry.is_scope else "project",
        folder=entry.root or None,
        database=entry.database,
        current=is_current,
        opted_in=entry.opted_in,
        missing=entry.is_missing,
    )
    if not os.path.exists(summary.database):
        return replace(summary, problem="folder missing" if summary.missing else "no database")
    # SQLite would pass a read-only WAL index on to this process's writers.
    connect = sqlite3.connect if is_current else database.open_read_only
    try:
        with closing(connect(summary.database)) as db:
            note_count, last_noted = notes.tally(db)
            last = max(sessions.last_activity(db) or 0, last_noted)
            return replace(
                summary,
                sessions=sessions.count(db),
                events=sum(history.counts_by_type(db).values()),
                notes=note_count,
                last_activity=iso_time(last) if last else None,
                problem="folder missing" if summary.missing else None,
            )
    except sqlite3.Error as error:
        return replace(summary, problem=str(database.describe(error, "the database")))


def listed(current: Project) -> list[Summary]:
    """For the user: every project and scope on the list."""
    has_memory = project_db.exists(current)
    entries = registry.entries(current if has_memory else None)
    return [_summary(entry, current) for entry in entries if not entry.unlisted]


def reachable(current: Project) -> list[Entry]:
    """The current project first, then those that the user has opted in."""
    entries = registry.entries(current)
    own = [entry for entry in entries if entry.state_folder == current.state_folder]
    return own + [e for e in entries if e.opted_in and e not in own and not current.scope]


def listed_for_agent(current: Project) -> list[Summary]:
    """Only the projects that an agent may read. It is not told that others exist."""
    return [_summary(entry, current) for entry in reachable(current)]


def reach(current: Project, name: str) -> Entry:
    """The error is the same whether or not there is such a project."""
    if entry := registry.match(name.strip(), reachable(current)):
        return entry
    if current.scope:
        raise MemoryRlmError(_ISOLATED)
    raise MemoryRlmError(
        f"{name[:200]!r} is not a project that is opted in to be read from others; "
        "the user can run `memory-rlm projects opt-in` inside it"
    )


def to_read(current: Project, entry: Entry) -> Project:
    """`current` itself, or another project in which nothing can be written."""
    if entry.state_folder == current.state_folder:
        return current
    if entry.is_missing:
        raise StoreError(f"{entry.root} is missing; `memory-rlm projects move` follows a move")
    project = Project(entry.root, read_only=True)
    if project.root != entry.root:
        raise StoreError(f"{entry.root} has become part of another repository")
    return project


def split_id(item_id: str) -> tuple[str, str]:
    """`n12@api` is the item n12 of the project api. A plain id has no project."""
    parts = _QUALIFIED_ID.fullmatch(item_id.strip())
    return (parts[1], parts[2]) if parts else (item_id, "")


def qualified_id(item_id: str, name: str) -> str:
    """Add the project's name to an id. A path or a symbol stays as it is."""
    return f"{item_id}@{name}" if _QUALIFIED_ID.fullmatch(f"{item_id}@{name}") else item_id


def qualified(text: str, name: str) -> str:
    """Add the project's name to each id in a text, so that none is taken for one of ours."""
    name = one_line(name)
    return _SHOWN_ID.sub(lambda found: f"[{found[1]}@{name}]" if found[1] else found[0], text)


def labelled(answer: str, name: str) -> str:
    return f"In the project {one_line(name)}:\n{qualified(answer, name)}"
