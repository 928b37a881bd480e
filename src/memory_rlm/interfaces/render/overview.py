"""Where a project's memory stands, on one page."""

import time
from sqlite3 import Connection
from typing import NamedTuple

from memory_rlm.capture.quoting import age, clipped, one_line
from memory_rlm.core import git
from memory_rlm.core.event import CLAUDE_CODE, TYPES
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.interfaces.render import work_log
from memory_rlm.memory import Memory
from memory_rlm.notes import formatting, tasks
from memory_rlm.setup import status
from memory_rlm.store import activity, sessions
from memory_rlm.store.fulltext import Filters
from memory_rlm.work import listing

_MAX_LISTED = 5
_MAX_CONSIDERED = 200


def _git_state(project: Project) -> str:
    if not project.checkout:
        return "not a repository"
    head = git.run(project.work_folder, "log", "-1", "--format=%h %s")
    changes = git.run(project.work_folder, "status", "--porcelain")
    parts = [f"on {project.branch() or 'a detached HEAD'}"]
    if head:
        parts.append(f"at “{clipped(head, 100)[0]}”")
    if changes is not None:
        parts.append(counted(len(changes.splitlines()), "uncommitted change"))
    return ", ".join(parts)


class SessionEntry(NamedTuple):
    id: str
    age: str
    agent: str
    summary: str

    def line(self) -> str:
        said = f": “{clipped(self.summary, 600)[0]}”" if self.summary else ""
        agent = "" if self.agent == CLAUDE_CODE else f", with {self.agent}"
        return one_line(f"- {self.id}, {self.age}{agent}{said}")


def session_entry(db: Connection, session_id: str) -> SessionEntry:
    text, _, last_active = sessions.summary(db, session_id)
    first = activity.page_of_session(db, session_id, TYPES, 0, 1)
    agent = first[0].client if first else CLAUDE_CODE
    return SessionEntry(session_id, age(last_active, time.time()), agent, text or "")


def build(memory: Memory) -> str:
    project = memory.project
    with memory.reading() as book:
        session_id = memory.session(book.db)
        report = status.collect(project, book.db)
        work = tasks.listed(book)
        latest = sorted(book.latest_knowledge(_MAX_CONSIDERED), key=lambda note: -note.updated)
        recent_sessions = [session_entry(book.db, s).line() for s in sessions.recent(book.db, 3)]
    with memory.work() as log:
        latest_work = listing.select(log, Filters(), _MAX_LISTED)
        recent_work = [f"- {work_log.heading(log, *each)}" for each in latest_work]
    handoffs = [note for note in work if note.kind == "handoff"]
    recent = [note for note in latest if note.is_active and note.is_visible_in(session_id)]
    to_do = [note for note in work if note.kind != "handoff" and note.is_visible_in(session_id)]
    counts = [counted(report[f"{name}s"], name) for name in ("session", "event", "note", "symbol")]
    if report["documents"]:
        counts.append(counted(report["documents"], "document"))
    lines = [
        f"Project: {project.root}",
        f"This session: {session_id or 'unknown'}",
        f"Git: {_git_state(project)}",
        f"Memory: {', '.join(counts)}; {len(to_do)} open tasks or debt",
        f"Index lag: {counted(report['index_lag'], 'event')}; "
        f"{counted(report['undistilled_sessions'], 'session')} to distil",
        *(f"Problem: {problem}" for problem in report["problems"]),
    ]
    lines = [one_line(line) for line in lines]
    for title, entries in (
        ("Recent notes", formatting.listing(recent[:_MAX_LISTED])),
        ("Open handoffs", formatting.listing(handoffs[:_MAX_LISTED])),
        ("Recent work", recent_work),
        ("Recent sessions", recent_sessions),
    ):
        if entries:
            lines += [f"{title}:", *entries]
    return "\n".join(lines)
