"""Checks of the user's own files: the team vault, attached folders and their links."""

from collections.abc import Iterator
from sqlite3 import Connection

from memory_rlm.core.document import LINKED
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.documents import indexing, library, links
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.notes.vault import folder
from memory_rlm.setup.health.findings import Finding, ok

_MAX_VAULT_PROBLEMS = 50
_MAX_FAULTS = 20


def vault(project: Project, db: Connection) -> Iterator[Finding]:
    if not folder.exists(project):
        return
    from memory_rlm.notes.vault import sync

    sync.bring_up_to_date(project, db)
    problems = folder.problems(project, db)
    for text in problems[:_MAX_VAULT_PROBLEMS]:
        yield Finding("vault", "problem", text, "edit the file; its note stays as it was till then")
    if more := len(problems[_MAX_VAULT_PROBLEMS:]):
        yield Finding("vault", "problem", f"and {more:,} more", "fix those above, and look again")
    if not problems:
        count = len(folder.Listing(project).files)
        yield ok("vault", f"{counted(count, 'file')} in {folder.shown(project)}")


def _listed(check: str, faults: list[links.Fault], fix: str) -> Iterator[Finding]:
    """List faults as warnings only, since a link to a note yet to be written is usual."""
    texts = [str(fault) for fault in faults[:_MAX_FAULTS]]
    if more := len(faults) - len(texts):
        texts.append(f"and {more:,} more; `memory-rlm documents check` lists all")
    for text in texts[:-1]:
        yield Finding(check, "warning", text)
    if texts:
        yield Finding(check, "warning", texts[-1], fix)


def documents(project: Project, db: Connection) -> Iterator[Finding]:
    notices = indexing.refresh(project, db)
    for each in library.collections(project, db):
        if each.problem:
            fix = f"bring it back, or run `memory-rlm documents detach '{each.name}'`"
            yield Finding("documents", "warning", f"{each.folder} {each.problem}", fix)
        elif each.name == LINKED:
            yield ok("documents", f"{counted(each.documents, 'document')} linked from the vault")
        else:
            text = f"{each.name}: {counted(each.documents, 'document')}, {each.kind}"
            yield ok("documents", text)
    for notice in notices:
        yield Finding("documents", "warning", notice, "run `memory-rlm index`")
    with DocumentIndex(project) as index:
        yield from _listed("documents", links.unreadable(index), "correct those files")
        if not notices:
            yield from _listed("links", links.broken(project, index), "correct those links")
