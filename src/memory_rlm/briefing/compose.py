"""Choose the briefing for the way in which a session starts."""

import time
from sqlite3 import Connection

from memory_rlm.briefing import receipts
from memory_rlm.briefing.host_memory import HostMemory
from memory_rlm.briefing.layout import HOST_LIMIT, Section, entries_of
from memory_rlm.briefing.leading_notes import LeadingNotes
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import ACTIVE
from memory_rlm.core.project import Project
from memory_rlm.notes.checked import CheckedNotebook
from memory_rlm.store import notes as stored
from memory_rlm.store import sessions

_GIT_SECONDS = 0.5


def for_session(
    project: Project, db: Connection, session_id: str, source: str, for_claude_code: bool = True
) -> str:
    """A preview, of which no receipt is kept. Other agents have not read CLAUDE.md."""
    return compose(project, db, session_id, source, for_claude_code)[0]


def latest_session(db: Connection) -> str:
    """The one that a preview resumes or compacts, unless another is named."""
    if not (recent := sessions.recent(db, 1)):
        raise MemoryRlmError("no session is recorded yet")
    return recent[0]


def budget(project: Project, source: str) -> int:
    config = project.config
    wanted = config.briefing_compact_chars if source == "compact" else config.briefing_start_chars
    return min(wanted, HOST_LIMIT)


def inject(
    project: Project, db: Connection, session_id: str, source: str, for_claude_code: bool = True
) -> str:
    text, sections = compose(project, db, session_id, source, for_claude_code)
    # A compaction is recorded in any case, since the budget of recall starts again from it.
    if text or source == receipts.COMPACTION:
        moment = source if source in receipts.BRIEFINGS else "startup"
        receipts.add(db, session_id, None, moment, time.time(), len(text), entries_of(sections))
    return text


def compose(
    project: Project,
    db: Connection,
    session_id: str,
    source: str,
    for_claude_code: bool = True,
    now: float | None = None,
    with_focus: bool = True,
) -> tuple[str, list[Section]]:
    """The text, and the sections that show what was chosen for it. Nothing is recorded."""
    now = now or time.time()
    with CheckedNotebook(project, db, _GIT_SECONDS) as book:
        notes = book.foremost()
        unloaded = sum(stored.count(each, ACTIVE) for each in book.databases())
        unloaded -= sum(note.state == ACTIVE for note in notes)
        host = HostMemory(project if for_claude_code else None)
        focused = project.focused_files() if with_focus else []
        known = LeadingNotes(project, notes, session_id, now, host, unloaded, focused)
    if source == "compact":
        from memory_rlm.briefing import after_compaction

        return after_compaction.build(project, db, known)
    from memory_rlm.briefing import at_start

    since = sessions.informed_until(db, session_id) if source == "resume" else None
    return at_start.build(project, db, known, now, since or 0)
