"""Where another agent's session lies: in JSON Lines, in one JSON object, or in a database."""

from __future__ import annotations

import os

from memory_rlm.capture import agents
from memory_rlm.capture.fields import MAX_OBJECT_BYTES, file_of, head_records, parse_object
from memory_rlm.core.errors import BadInput
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from memory_rlm.capture.agents.common import SessionReader
    from memory_rlm.core.project import Project

_DOCUMENT_SIGNS = (b'"sessionId"', b'"ses_')


class Source:
    """`document` is the session as one object, empty for a database, and None for JSON Lines."""

    def __init__(self, path: str, client: str, document: dict[str, Any] | None) -> None:
        self.path = path
        self.client = client
        self.document = document

    def records(self, since: float = 0) -> Iterator[dict[str, Any]]:
        """Of JSON Lines only the first. What is older than `since` may be left out."""
        if self.document is None:
            yield from head_records(self.path)
            return
        yield from agents.adapter(self.client).records_in(self.path, self.document, since)

    def launch_folder(self, project: Project) -> str:
        adapter = agents.adapter(self.client)
        try:
            return well_formed(adapter.launch_folder(self.path, self.records(), places(project)))
        except BadInput:
            return ""

    def first_cursor(self, project: Project) -> dict[str, Any]:
        """The names and the time are for a session that does not state its own."""
        *_, above, folder, name = ["", "", *well_formed(self.path).split(os.sep)]
        session = folder if name == "events.jsonl" else os.path.splitext(name)[0]
        status = os.stat(file_of(self.path))
        times = [status.st_mtime, getattr(status, "st_birthtime", status.st_mtime)]
        if folder == session:
            times.append(os.path.getmtime(os.path.dirname(self.path)))
        carried = {"session": session, "folder": folder, "above": above, "time": min(times)}
        carried["path"] = well_formed(self.path)
        place = {"launch": self.launch_folder(project), "offset": 0, "line": 0, "checksum": 0}
        return place | {"client": self.client, "carried": carried}


def reader(project: Project, cursor: dict[str, Any]) -> SessionReader:
    made: SessionReader = agents.adapter(cursor["client"]).Reader(
        project, cursor["launch"], dict(cursor["carried"])
    )
    return made


def places(project: Project) -> list[str]:
    return project.checkout.worktrees() if project.checkout else [project.root]


def at(path: str) -> Source | None:
    """None if the file is of none of these agents. Raises BadInput if it is one object, cut off."""
    if file_of(path) != path:
        return Source(path, "opencode", {})
    with open(path, "rb") as file:
        start = file.read(400)
        is_document = path.endswith(".json") or start.partition(b"\n")[0].strip() == b"{"
        if is_document and any(sign in start for sign in _DOCUMENT_SIGNS):
            try:
                document = parse_object(start + file.read(MAX_OBJECT_BYTES))
            except BadInput as error:
                if start.partition(b"\n")[0].strip() == b"{":
                    raise BadInput(f"{path} is {error}") from None
            else:
                if (client := agents.client_of(document)) in ("gemini", "opencode"):
                    return Source(path, str(client), document)
    for record in head_records(path):
        if (client := agents.client_of(record)) and client != "opencode":
            return Source(path, client, None)
        if "format" in record or ("type" in record and "sessionId" in record):
            break
    return None


def is_document(path: str) -> bool:
    """Whether a `.json` file holds a session."""
    try:
        with open(path, "rb") as file:
            start = file.read(400)
        return any(sign in start for sign in _DOCUMENT_SIGNS) and at(path) is not None
    except BadInput:
        return True  # It is refused by name when it is read.
    except OSError:
        return False


def candidates(project: Project) -> list[str]:
    """The sessions on this machine that may be the project's."""
    found = []
    for client in agents.TITLES:
        try:
            found += agents.adapter(client).find(places(project))
        except BadInput as error:
            project.log("warning", str(error))
    return found
