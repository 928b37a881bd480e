"""Append to a linked document or update one of its sections, in the source file itself."""

import os
import stat
from dataclasses import dataclass
from sqlite3 import Connection

from memory_rlm.core.document import LINKED, Document, Section, split_id
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import instructions, linked, scanning, splicing
from memory_rlm.notes.drafts import Draft, within_limit
from memory_rlm.notes.vault import sync, writing

_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Edit:
    action: str
    # From the top of the checkout.
    path: str
    section_id: str
    diff: list[str]


def _source_of(project: Project, db: Connection, document_id: str) -> str:
    """The path of a linked document that may be written now."""
    sync.bring_up_to_date(project, db)
    links = linked.listed(project, db, document_id)
    for link, reason in links.broken:
        raise MemoryRlmError(f"{link.target} {reason}")
    if not links.sources:
        raise MemoryRlmError(
            f"{document_id} is no linked document of this checkout, and others are only read; "
            "`memory-rlm documents import --link` links one"
        )
    [path] = links.sources
    place = linked.place_of(project, path)
    if origin := instructions.loaded_through(project, place):
        shown = origin.removeprefix(project.work_folder + os.sep)
        raise MemoryRlmError(f"{path} is part of an agent's instructions, through {shown}")
    status = os.lstat(place)
    if not (status.st_mode & stat.S_IWUSR and os.access(place, os.W_OK)):
        raise MemoryRlmError(f"{path} is read-only")
    if status.st_nlink > 1:
        raise MemoryRlmError(f"{path} has another name (a hard link), which would not follow")
    return path


def _section(source: splicing.Source, document_id: str, section_id: str) -> Section:
    for section in source.sections:
        if section.id == section_id:
            return section
    raise MemoryRlmError(
        f"it has no section {section_id} now, since that has changed or gone; "
        f"read {document_id} again for the present text and ids"
    )


def _spliced(
    source: splicing.Source, action: str, document_id: str, section_id: str | None, text: str
) -> splicing.Splice:
    section = _section(source, document_id, section_id) if section_id else None
    if action == "append":
        return source.append(section, text)
    if not section:
        raise MemoryRlmError(
            "a whole document is never replaced; append to it, or update one of the sections "
            f"that showing {document_id} lists"
        )
    return source.update(section, text)


def edit(
    project: Project, db: Connection, action: str, item_id: str, draft: Draft, dry_run: bool
) -> Edit:
    """`item_id` is that of a document or a section. The file decides, never the index."""
    ids = split_id(item_id)
    if not ids:
        raise MemoryRlmError(f"{item_id[:40]!r} is not the id of a document or a section")
    if action not in ("append", "update") or not draft.text or draft != Draft(draft.text):
        raise MemoryRlmError("a document takes the action append or update, with a text alone")
    text, document_id = within_limit("text", draft.text), ids[0]
    with project.lock("linked", _WAIT_SECONDS):
        path = _source_of(project, db, document_id)
        place = linked.place_of(project, path)

        def check_again() -> None:
            _source_of(project, db, document_id)
            if scanning.read_bytes(place) != data:
                raise MemoryRlmError("it has just changed; try again")

        try:
            data = scanning.read_bytes(place)
            source = splicing.Source(project, Document(LINKED, path), data)
            splice = _spliced(source, action, *ids, text)
            if splice.diff and not dry_run:
                writing.write_file(place, splice.data, check_again)
        except (MemoryRlmError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise MemoryRlmError(f"{path} was not changed: {cause}") from error
    return Edit(action, path, splice.section_id, splice.diff)
