"""Choose the briefing for the way in which a session starts."""

import time
from sqlite3 import Connection

from memory_rlm.project import Project
from memory_rlm.recall import after_compaction, at_start
from memory_rlm.store import sessions


def for_session(project: Project, db: Connection, session_id: str, source: str) -> str:
    if source == "compact":
        return after_compaction.build(project, db, session_id)
    since = sessions.informed_until(db, session_id) if source == "resume" else None
    return at_start.build(project, db, session_id, time.time(), since or 0)
