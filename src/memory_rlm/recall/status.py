"""The size and health of a memory."""

import os
from sqlite3 import Connection
from typing import Any

from memory_rlm import __version__, log, switch
from memory_rlm.project import Project
from memory_rlm.recall.quoting import iso_time
from memory_rlm.store import database, fulltext, history, jobs, sessions, spool


def _capture_state(project: Project) -> str:
    if switch.is_off():
        return "disabled"
    return "excluded" if project.excludes(project.work_folder) else "on"


def collect(project: Project, db: Connection) -> dict[str, Any]:
    path = database.location(project)
    by_type = history.counts_by_type(db)
    last = sessions.last_activity(db)
    queue = jobs.queued(db)
    problems = [
        *project.config.warnings,
        *(f"{j.kind} failed: {j.error}" for j in queue if j.error),
    ]
    if path != project.store_path:
        problems.append(f"{project.store_path} is another program's database and is left as it is")
    if database.was_lost(project):
        problems.append(f"{path} has been removed")
    return {
        "version": __version__,
        "project": project.root,
        "database": path,
        "bytes": sum(os.path.getsize(p) for p in (path, f"{path}-wal") if os.path.exists(p)),
        "capture": _capture_state(project),
        "events": sum(by_type.values()),
        "events_by_type": by_type,
        "sessions": sessions.count(db),
        "notes": 0,
        "symbols": 0,
        "last_event": last and iso_time(last),
        "index_lag": fulltext.lag(db),
        "spooled": len(spool.waiting(project)),
        "jobs": len(queue),
        "log": log.path(),
        "problems": problems,
    }
