"""The size and health of a memory."""

import os
from sqlite3 import Connection
from typing import Any

from memory_rlm import __version__
from memory_rlm.capture.quoting import iso_time
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import log, switch
from memory_rlm.core.note import SUGGESTED
from memory_rlm.core.project import Project
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.notes.distilling import progress
from memory_rlm.notes.providers.llm import configured
from memory_rlm.notes.vault import folder
from memory_rlm.setup.health import findings, legacy_checks
from memory_rlm.setup.health.findings import Finding
from memory_rlm.store import damage, database, fulltext, history, notes, project_db, sessions, spool
from memory_rlm.store.notes import Notebook
from memory_rlm.worker import queue as jobs

_MAX_VAULT_PROBLEMS = 3


def capture_state(project: Project) -> str:
    if switch.is_off():
        return "disabled"
    return "excluded" if project.excludes(project.work_folder) else "on"


def _problems(project: Project, db: Connection, book: Notebook) -> list[str]:
    """Those of the doctor's findings that are quick to find."""
    found: list[Finding | str] = [*project.config.warnings]
    for job in jobs.queued(db):
        if job.is_given_up or (job.error and job.kind != jobs.ASK_LLM):
            found.append(findings.failed_job(job))
    found += [each for each in legacy_checks.carry_over(project) if each.level != "ok"]
    if project_db.was_lost(project):
        found.append(findings.removed_database(project))
    found += findings.lost_memory(project, db)
    found += findings.failed_llm(project, db)
    if book.problem:
        found.append(findings.unusable_user_notes(book.problem))
    found += folder.problems(project, db)[:_MAX_VAULT_PROBLEMS]
    for aside in damage.kept(project):
        if aside in damage.unsalvaged(project):
            found.append(f"{aside} is damaged and is not yet salvaged; keep it for now")
        else:
            fix = "delete it once you have checked the memory"
            found.append(f"{aside} is damaged and was salvaged; {fix}")
    return [str(each) for each in found]


def collect(project: Project, db: Connection) -> dict[str, Any]:
    path = project.store_path
    by_type = history.counts_by_type(db)
    last = sessions.last_activity(db)
    llm = configured(project)
    llm_error = database.get_meta(db, "llm_error") if llm else None
    with Notebook(db) as book:
        active = book.count_active()
        suggested = sum(notes.count(each, SUGGESTED) for each in book.databases())
        problems = _problems(project, db, book)
    with DocumentIndex(project) as library:
        documents = sum(files for files, _ in library.counts().values())
    with CodeIndex(project) as index:
        (source_files, symbols), code_indexed = index.counts(), index.get("complete")
    return {
        "version": __version__,
        "project": project.root,
        "database": path,
        "bytes": sum(os.path.getsize(p) for p in (path, f"{path}-wal") if os.path.exists(p)),
        "capture": capture_state(project),
        "events": sum(by_type.values()),
        "events_by_type": by_type,
        "sessions": sessions.count(db),
        "notes": active,
        "suggested_notes": suggested,
        "documents": documents,
        "undistilled_sessions": len(progress.pending(db, progress.RULES)),
        "llm": {"provider": llm and llm.provider, "model": llm and llm.model, "error": llm_error}
        | progress.usage(db),
        "symbols": symbols,
        "source_files": source_files,
        "code_indexed": code_indexed and iso_time(code_indexed),
        "last_event": last and iso_time(last),
        "index_lag": fulltext.lag(db),
        "spooled": len(spool.waiting(project)),
        "jobs": len(jobs.queued(db)),
        "log": log.path(),
        "problems": problems,
    }
