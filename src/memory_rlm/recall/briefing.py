"""Choose the briefing for the way in which a session starts."""

import time
from sqlite3 import Connection

from memory_rlm.project import Project
from memory_rlm.recall import after_compaction, at_start
from memory_rlm.recall.checked import CheckedNotebook
from memory_rlm.recall.known import Known
from memory_rlm.store import sessions

_GIT_SECONDS = 0.5


def for_session(project: Project, db: Connection, session_id: str, source: str) -> str:
    now = time.time()
    with CheckedNotebook(project, db, _GIT_SECONDS) as book:
        known = Known(project, book.all(), session_id, now)
    if source == "compact":
        return after_compaction.build(project, db, known)
    since = sessions.informed_until(db, session_id) if source == "resume" else None
    return at_start.build(project, db, known, now, since or 0)
