"""Attach, import, list and remove collections of documents."""

import os
from dataclasses import dataclass, field
from sqlite3 import Connection

from memory_rlm.capture import importer
from memory_rlm.core.checkout import is_within
from memory_rlm.core.document import LINKED
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import attached, indexing, scanning
from memory_rlm.documents import index as document_index
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.store import backups, documents, tombstones
from memory_rlm.store.database import Transaction
from memory_rlm.store.documents import Copy

ATTACHED, IMPORTED = "attached", "imported"
# The memory's write lock is held for this much text at a time.
_BATCH_CHARS = 1_000_000


@dataclass(frozen=True)
class Collection:
    name: str
    kind: str
    folder: str | None
    documents: int
    sections: int
    problem: str = ""


@dataclass
class Imported:
    name: str
    added: int = 0
    changed: int = 0
    known: int = 0
    forgotten: int = 0
    problems: list[str] = field(default_factory=list)


def collections(project: Project, db: Connection) -> list[Collection]:
    with DocumentIndex(project) as index:
        counts = index.counts()
    found = [
        Collection(each.name, ATTACHED, each.path, *counts.get(each.name, (0, 0)), each.problem)
        for each in attached.listed(project)
    ]
    if LINKED in counts:
        found.append(Collection(LINKED, "linked", project.work_folder, *counts[LINKED]))
    return found + [
        Collection(name, IMPORTED, None, *counts.get(name, (0, 0)))
        for name in documents.origins(db)
    ]


def _check_allowed(project: Project, folder: str) -> None:
    if project.excludes(folder):
        raise MemoryRlmError(f"{folder} or this project is in capture.exclude_projects")


def attach(project: Project, db: Connection, given: str, name: str | None = None) -> Collection:
    path = attached.checked_folder(given)
    _check_allowed(project, path)
    folder = attached.add(project, path, name, set(documents.origins(db)))
    indexing.update(project, db)
    return next(each for each in collections(project, db) if each.name == folder.name)


def detach(project: Project, db: Connection, name_or_path: str) -> attached.Folder:
    folder = attached.remove(project, name_or_path)
    if not folder:
        raise _unknown(project, db, name_or_path, ATTACHED)
    indexing.update(project, db)
    document_index.erase(project, [])
    return folder


def _unknown(project: Project, db: Connection, name: str, kind: str) -> MemoryRlmError:
    if name != LINKED and any(each.name == name for each in collections(project, db)):
        other, command = (IMPORTED, "remove") if kind == ATTACHED else (ATTACHED, "detach")
        return MemoryRlmError(f"{name!r} is {other}; use `memory-rlm documents {command}`")
    return MemoryRlmError(f"nothing is {kind} as {name[:200]!r}; see `memory-rlm documents list`")


def _is_markdown_file(path: str) -> bool:
    return scanning.is_markdown(path) and os.path.isfile(os.path.expanduser(path))


def is_markdown(project: Project, path: str) -> bool:
    """Whether a path means Markdown to import, and not transcripts with Markdown beside them."""
    if not os.path.isdir(path):
        return _is_markdown_file(path)
    if not os.path.isdir(os.path.join(path, ".obsidian")) and importer.importable_in(path):
        return False
    return bool(scanning.scan(project, os.path.realpath(path)).documents)


def _name_for(project: Project, db: Connection, folder: str, origin: str, given: str | None) -> str:
    """Only a name that the user gives may take in a second folder, which can overwrite files."""
    origins = documents.origins(db)
    earlier = next((name for name, known in origins.items() if origin in known), None)
    name = earlier if earlier and given is None else attached.checked_name(given, folder)
    for each in attached.listed(project):
        if is_within(folder, each.path):
            raise MemoryRlmError(f"{each.path} is attached as {each.name!r}; detach it first")
    is_others = name in origins and given is None and not earlier
    if is_others or name in {each.name for each in attached.listed(project)}:
        raise MemoryRlmError(
            f"the name {name!r} is taken; choose one with `memory-rlm documents import --name`"
        )
    return name


def import_folder(
    project: Project, db: Connection, given: str, name: str | None = None
) -> Imported:
    """Again, it takes new and changed files, and keeps those that the folder has lost.

    A single file is copied as a part of its folder.
    """
    if _is_markdown_file(given):
        folder, only = os.path.split(os.path.realpath(os.path.expanduser(given)))
    else:
        folder, only = attached.checked_folder(given), ""
    _check_allowed(project, folder)
    origin = documents.origin_of(folder)
    report = Imported(_name_for(project, db, folder, origin, name))
    listing = scanning.scan(project, folder, [only] if only else [])
    if only and not listing.documents:
        raise MemoryRlmError(f"{given} is hidden, ignored, excluded or a shared note")
    if not listing.documents:
        raise MemoryRlmError(f"{given} holds no Markdown file that may be read")
    report.problems = [f"{path}: {problem}" for path, problem in listing.problems.items()]
    known, forgotten = documents.stamps(db), tombstones.load(project, db)
    batch = [
        Copy(report.name, path, origin, 0, None)
        for path in listing.attachments
        if (report.name, path) not in known
    ]
    size = 0
    for path, status in sorted(listing.documents.items()):
        try:
            text = scanning.read_text(project, os.path.join(folder, path))
        except scanning.Unreadable as error:
            report.problems.append(f"{path}: {error}")
            continue
        if text is None:
            continue
        copy, old = Copy(report.name, path, origin, status.st_mtime, text), (report.name, path)
        if copy.is_among(forgotten):
            report.forgotten += 1
        elif known.get(old) == copy.stamp:
            report.known += 1
        else:
            if old in known and not report.changed:
                backups.take_before(project, db, "import")
            report.changed += old in known
            report.added += old not in known
            batch.append(copy)
            size += len(text)
        if size > _BATCH_CHARS:
            documents.put(db, batch)
            batch, size = [], 0
    documents.put(db, batch)
    indexing.update(project, db)
    return report


def copies_in(project: Project, db: Connection, name: str) -> list[str]:
    """The ids of an imported collection's files."""
    if name not in documents.origins(db):
        raise _unknown(project, db, name, IMPORTED)
    return [copy.id for copy in documents.every(db) if copy.collection == name]


def remove(project: Project, db: Connection, name: str) -> str:
    """Return the backup that still holds the copy."""
    ids = copies_in(project, db, name)
    backup = backups.take_before(project, db, "removal")
    with Transaction(db):
        documents.delete(db, ids)
    indexing.update(project, db)
    document_index.erase(project, [])
    return backup
