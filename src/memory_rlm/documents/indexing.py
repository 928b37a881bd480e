"""Bring the index of documents up to date, and forget documents in it."""

from __future__ import annotations

import json
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from sqlite3 import Connection
from typing import TYPE_CHECKING

from memory_rlm.code import files
from memory_rlm.core import redact
from memory_rlm.core.checkout import is_within
from memory_rlm.core.document import LINKED, Content, Document, digest, id_of
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted, well_formed
from memory_rlm.documents import attached, scanning
from memory_rlm.documents import index as document_index
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.store import derived, documents, tombstones, vault

if TYPE_CHECKING:
    from memory_rlm.store.erasure import Target

# Raise this to have every file read again.
_FORMAT = 1
_BATCH = 100
_REFRESH_SECONDS = 3
# A collection and a path, a stamp that changes with the file, and a way to read it.
_Source = tuple[tuple[str, str], str, Callable[[], Content]]


@dataclass
class Update:
    read: int = 0
    removed: int = 0
    is_complete: bool = True


def _unread(collection: str, path: str, problem: str = "") -> Content:
    return Content(Document(collection, path, is_attachment=True, problem=problem))


def _parsed(document: Document, text: str) -> Content:
    """Most searches find nothing to read, and need not load the parsers."""
    from memory_rlm.documents import chunking

    return chunking.read(document, text)


def _read_file(project: Project, folder: attached.Folder, path: str, modified: float) -> Content:
    place = os.path.join(folder.path, path)
    try:
        text = scanning.read_text(project, place)
    except scanning.Unreadable as error:
        return _unread(folder.name, path, str(error))
    if text is None:
        return _unread(folder.name, path)
    document = Document(folder.name, path, modified)
    if is_within(place, project.root):
        in_project = os.path.relpath(place, project.root).replace(os.sep, "/")
        document = replace(document, project_path=well_formed(in_project))
    return _parsed(document, text)


def _read_copy(project: Project, db: sqlite3.Connection, collection: str, path: str) -> Content:
    copy = documents.get(db, collection, path)
    if not copy or copy.text is None:
        return _unread(collection, path)
    text = redact.line_for_line(copy.text, project.config.capture_secret_patterns)
    return _parsed(Document(collection, path, copy.modified), text)


def _own_sources(project: Project, db: sqlite3.Connection) -> Iterator[_Source]:
    for key, stamp in documents.stamps(db).items():
        yield key, stamp, partial(_read_copy, project, db, *key)
    forgotten = tombstones.load(project, db)
    for folder in attached.listed(project):
        name = folder.name
        listing = scanning.Listing() if folder.problem else scanning.scan(project, folder.path)
        for path in listing.attachments:
            yield (name, path), "name", partial(_unread, name, path)
        for path, problem in listing.problems.items():
            yield (name, path), problem, partial(_unread, name, path, problem)
        for path, status in listing.documents.items():
            if forgotten and forgotten.get(id_of(name, path), -1) >= folder.since:
                continue
            read = partial(_read_file, project, folder, path, status.st_mtime)
            yield (name, path), files.stamp_of(status), read


def _read_linked(project: Project, path: str) -> Content:
    from memory_rlm.documents import linked

    place = linked.place_of(project, path)
    try:
        text = linked.text_of(project, scanning.read_bytes(place))
        return _parsed(Document(LINKED, path, os.path.getmtime(place), project_path=path), text)
    except (scanning.Unreadable, OSError) as error:
        return _unread(LINKED, path, str(error))


def _content_stamp(place: str) -> str:
    """Worktrees take turns in the index. By its times, a file would be parsed at every turn."""
    try:
        data = scanning.read_bytes(place)
    except scanning.Unreadable as error:
        return str(error)
    return f"{len(data)}-{zlib.crc32(data):08x}-{zlib.adler32(data):08x}"


def _sources(project: Project, db: sqlite3.Connection) -> Iterator[_Source]:
    """A linked document is read in place of its attached or imported twin, whose name stays."""
    if not vault.link_files(db, project.work_folder):
        yield from _own_sources(project, db)
        return
    from memory_rlm.documents import linked

    links = linked.listed(project, db)
    for path in links.sources:
        stamp = _content_stamp(linked.place_of(project, path))
        yield (LINKED, path), stamp, partial(_read_linked, project, path)
    for link, reason in links.broken:
        path, problem = linked.shown_path(project, link), f"its link {link.target[:200]} {reason}"
        file = Document(LINKED, path, is_attachment=True, problem=problem, problem_line=link.line)
        yield (LINKED, path), f"{link.line} {problem}", partial(Content, file)
    for key, stamp, read in _own_sources(project, db):
        if source := links.twins.get(key):
            twin = Document(*key, project_path=source, is_attachment=True)
            yield key, f"linked {source}", partial(Content, twin)
        else:
            yield key, stamp, read


def _rules(project: Project) -> str:
    return digest(json.dumps([_FORMAT, redact.VERSION, project.config.capture_secret_patterns]))


def drop_outdated(project: Project) -> bool:
    """Empty an index that was read by other rules of redaction. Return whether that is sure."""
    path = document_index.path_of(project)
    if not os.path.exists(path):
        return True

    def work() -> bool:
        with DocumentIndex(project, create=True) as index:
            index.clear_if_rules_differ(_rules(project))
            return index.wipe_free_space()

    with project.try_lock(document_index.LOCK, timeout=600) as held:
        return held and derived.update(path, work, rebuild=False)


def _update(
    project: Project, db: sqlite3.Connection, index: DocumentIndex, stop: Callable[[], bool]
) -> Update:
    index.clear_if_rules_differ(_rules(project))
    known = index.stamps()
    present = {key: (stamp, read) for key, stamp, read in _sources(project, db)}
    result = Update()
    if gone := known.keys() - present.keys():
        result.removed = index.remove([id_of(*key) for key in gone])
    stale = (source for key, source in present.items() if known.get(key) != source[0])
    while batch := list(islice(stale, _BATCH)):
        if result.read and stop():
            result.is_complete = False
            break
        contents = [(stamp, read()) for stamp, read in batch]
        index.store(contents)
        result.read += sum(not content.document.is_attachment for _, content in contents)
    return result


def update(
    project: Project,
    db: sqlite3.Connection,
    wait: float = 3600,
    rebuild: bool = False,
    stop: Callable[[], bool] = lambda: False,
) -> Update:
    """The memory is only read. It is incomplete if another process is still at it after `wait`."""
    path = document_index.path_of(project)
    if project.read_only:
        return Update()
    is_in_use = os.path.exists(path) or attached.listed(project) or documents.origins(db)
    if not (is_in_use or vault.link_files(db, project.work_folder)):
        return Update()

    def work() -> Update:
        with DocumentIndex(project, create=True) as index:
            return _update(project, db, index, stop)

    with project.try_lock(document_index.LOCK, timeout=wait) as held:
        return derived.update(path, work, rebuild) if held else Update(is_complete=False)


def refresh(project: Project, db: sqlite3.Connection) -> list[str]:
    """Update the index for a few seconds at most, and return warnings for the asker."""
    deadline = time.monotonic() + _REFRESH_SECONDS
    try:
        done = update(project, db, _REFRESH_SECONDS, stop=lambda: time.monotonic() > deadline)
    except (MemoryRlmError, OSError, sqlite3.Error) as error:
        return [f"The documents may be out of date: {error}."]
    return [] if done.is_complete else ["Some documents are unread; `memory-rlm index` reads all."]


def attached_matches(project: Project, db: Connection, target: Target) -> list[Document]:
    """The attached and linked files to forget. A linked one comes with its twins."""
    if not (target.pattern or target.documents):
        return []
    update(project, db)
    names = {LINKED, *(folder.name for folder in attached.listed(project))}
    with DocumentIndex(project) as index:

        def text_of(file: Document) -> str:
            return "".join(section.text for section in index.sections(file.id))

        files = index.files()
        found = [
            file
            for file in files
            if (file.collection in names or file.same_as)
            and (
                file.id in target.documents
                or (target.pattern and target.matches(file.path, text_of(file)))
            )
        ]
    sources = {file.path if file.is_linked else file.same_as for file in found} - {None}
    same = [file for file in files if (file.path if file.is_linked else file.same_as) in sources]
    return list({file.id: file for file in found + same}.values())


def erase(project: Project, db: Connection, files: list[Document], ids: list[str]) -> list[str]:
    """Forget `ids` and return warnings. `files`, attached or linked, are only left unread."""
    warnings = []
    if files:
        tombstones.add(project, db, [file.id for file in files])
    linked = sum(file.is_linked for file in files)
    others = sum(not (file.is_linked or file.same_as) for file in files)
    for count, kind in ((others, "attached file"), (linked, "linked file")):
        if count:
            warnings.append(
                f"{counted(count, kind)} will not be read again, but "
                f"{'is' if count == 1 else 'are'} unchanged on disk"
            )
    if not document_index.erase(project, [*ids, *(file.id for file in files)]):
        warnings.append("another process is reading the documents, so their log keeps the text")
    return warnings
