"""Complete the start of an id. An event, a note or a work has a number, which is always whole."""

import re
from sqlite3 import Connection

from memory_rlm.core import document, git
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.store import sessions

_MAX_NAMED = 5
_DOCUMENT_START = re.compile(r"(d[0-9a-f]{3,10})(-[0-9a-f]{1,6})?")


def bare(typed: str) -> str:
    """Without the brackets that it was printed in."""
    return well_formed(typed).strip().strip("[],")


def documents_starting(project: Project, start: str) -> list[str]:
    """The ids of documents, or of sections if it has a hyphen."""
    if not (parts := _DOCUMENT_START.fullmatch(start.lower())):
        return []
    with DocumentIndex(project) as index:
        found = [each.id for each in index.documents() if each.id.startswith(parts[1])]
        if parts[2]:
            sections = [section.id for each in found for section in index.outline(each)]
            return [each for each in sections if parts[2] in each]
    return found


def commits_starting(project: Project, start: str) -> list[str]:
    if not (project.checkout and re.fullmatch(r"[0-9a-fA-F]{4,64}", start)):
        return []
    objects = git.run(project.work_folder, "rev-parse", f"--disambiguate={start.lower()}") or ""
    return [
        each
        for each in objects.split()
        if (git.run(project.work_folder, "cat-file", "-t", each) or "").strip() == "commit"
    ]


def only(start: str, found: dict[str, list[str]]) -> str | None:
    """The one id among those of each kind. Several are an error that names them."""
    named = [f"{kind} {each}" for kind, ids in found.items() for each in ids]
    if len(named) > 1:
        more = " and more" if len(named) > _MAX_NAMED else ""
        listed = ", ".join(named[:_MAX_NAMED])
        raise MemoryRlmError(f"{start[:80]!r} could be {listed}{more}; give more of the id")
    return next((each for ids in found.values() for each in ids), None)


def complete(project: Project, db: Connection, start: str) -> str | None:
    """The id of the document, session or commit that begins so."""
    own = sessions.starting_with(db, start)
    if start in own or document.split_id(start):
        return start
    return only(
        start,
        {
            "document": documents_starting(project, start),
            "session": own,
            "commit": commits_starting(project, start),
        },
    )
