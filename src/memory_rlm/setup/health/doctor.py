"""Run every check, and the safe fixes."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from memory_rlm.capture.quoting import one_line
from memory_rlm.core import log
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.setup.health import (
    capture_checks,
    file_checks,
    legacy_checks,
    setup_checks,
    store_checks,
)
from memory_rlm.setup.health.findings import Finding, failed_llm, lost_memory
from memory_rlm.store import database, project_db

_FAILURES = (MemoryRlmError, OSError, sqlite3.Error)
_OF_PROJECT = (
    setup_checks.installation,
    setup_checks.config,
    setup_checks.clients,
    setup_checks.editor,
    setup_checks.gate,
    setup_checks.providers,
    store_checks.files,
    legacy_checks.carry_over,
)
_OF_DATABASE = (
    lost_memory,
    capture_checks.hooks,
    store_checks.indexes,
    store_checks.vector_coverage,
    store_checks.queue,
    failed_llm,
    store_checks.secrets,
    # The vault is read first, since it has the links to documents.
    file_checks.vault,
    file_checks.documents,
)


@dataclass
class Report:
    findings: list[Finding]
    fixed: list[str] = field(default_factory=list)

    @property
    def is_healthy(self) -> bool:
        return all(finding.level != "problem" for finding in self.findings)

    def as_dict(self) -> dict[str, Any]:
        findings = [finding.as_dict() for finding in self.findings]
        return {"healthy": self.is_healthy, "findings": findings, "fixed": self.fixed}

    def lines(self) -> list[str]:
        rows = [("fixed", "", text) for text in self.fixed]
        for finding in self.findings:
            rows.append((finding.level, finding.check, finding.text))
            if finding.fix:
                rows.append(("", "", f"Fix: {finding.fix}"))
        levels = [finding.level for finding in self.findings]
        counts = [counted(levels.count(n), n) for n in ("problem", "warning") if n in levels]
        fixable = sum(finding.repair is not None for finding in self.findings)
        ending = f"; `memory-rlm doctor --fix` takes on {fixable}." if fixable else "."
        summary = " and ".join(counts) + ending if counts else "All is well."
        return [*(f"{a:<9}{b:<12}{one_line(text)}" for a, b, text in rows), "", summary]


def _guarded(check: Callable[..., Iterator[Finding]], *arguments: object) -> Iterator[Finding]:
    """One check's failure must not hide the others."""
    try:
        yield from check(*arguments)
    except _FAILURES as error:
        fix = f"fix what else is reported; {log.path()} may say more"
        yield Finding(check.__name__, "problem", f"cannot be checked: {error}", fix)


def _findings(project: Project, db: sqlite3.Connection | None) -> list[Finding]:
    found = [finding for check in _OF_PROJECT for finding in _guarded(check, project)]
    if db:
        for check in _OF_DATABASE:
            found += _guarded(check, project, db)
    return found


def _repair(findings: list[Finding]) -> dict[str, Finding]:
    """Return the findings that were taken on, by what there is to say of each."""
    done = {}
    for finding in findings:
        if finding.repair:
            try:
                remark = finding.repair()
            except _FAILURES as error:
                log.write("error", f"doctor: {finding.check}: {error}")
            else:
                text = f"{finding.check}: {finding.text}"
                done[f"{text}; {remark}" if remark else text] = finding
    return done


def examine(project: Project, fix: bool = False) -> Report:
    """The database is opened as it is, since catching up first would hide any lag."""
    try:
        db = (
            project_db.connect(project)
            if project_db.exists(project) and not project_db.was_lost(project)
            else database.open_empty()
        )
    except _FAILURES as error:
        found = _findings(project, None)
        if not any(f.check == "database" and f.level == "problem" for f in found):
            found = [finding for finding in found if finding.check != "database"]
            found.append(Finding("database", "problem", str(error), "remove that cause"))
        return Report(found)
    with closing(db):
        found = _findings(project, db)
        if not (done := _repair(found) if fix else {}):
            return Report(found)
    # Opened anew, since a fix may have begun the memory.
    found = examine(project).findings
    left = {(finding.check, finding.level) for finding in found}
    return Report(found, [text for text, old in done.items() if (old.check, old.level) not in left])
