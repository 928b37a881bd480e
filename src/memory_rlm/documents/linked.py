"""The documents that the vault links to in this checkout.

A link comes from the repository, which may be anybody's, so it is checked each time it is used.
"""

import os
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from sqlite3 import Connection

from memory_rlm.capture import privacy
from memory_rlm.core import git
from memory_rlm.core.checkout import ancestors, is_within
from memory_rlm.core.document import LINKED, id_of
from memory_rlm.core.project import Project
from memory_rlm.documents import attached, instructions, link_files, scanning
from memory_rlm.store import documents, tombstones, vault

# A collection and a path in it.
Key = tuple[str, str]


def place_of(project: Project, path: str) -> str:
    return os.path.normpath(os.path.join(project.work_folder, path))


def _refusal(project: Project, path: str) -> str:
    """Why a normalised path cannot be linked, in the cases that have a plain reason."""
    parts = path.split("/")
    if link_files.is_address(path) or re.search(r"[\0-\x1f]", path):
        return "is not the path of a file"
    if parts[0] == ".." or re.match(r"/|~|\w:", path):
        return "is outside the repository; a link's path starts at the top of the checkout"
    if not scanning.is_markdown(path):
        return "is not Markdown"
    if instructions.is_named_as_such(path):
        return "holds an agent's instructions"
    if any(map(scanning.is_skipped, parts)):
        return "is hidden, or in a hidden folder or a dependency"
    place = project.work_folder
    for part in parts:
        place = os.path.join(place, part)
        if not os.path.lexists(place):
            return "does not exist"
        # On Windows, a junction is no link to `islink`.
        if os.path.islink(place) or os.path.realpath(place) != place:
            return "is behind a symbolic link, which is not followed"
        if os.path.lexists(os.path.join(place, ".git")):
            return "belongs to another repository"
    if is_within(place, os.path.realpath(place_of(project, project.config.vault_folder))):
        return "is in the vault itself"
    if project.excludes(place):
        return "is in capture.exclude_projects"
    return "" if os.path.isfile(place) else "is not a file"


def refusals(project: Project, paths: Collection[str]) -> dict[str, str]:
    """The reason for each of these paths that a link may not name."""
    found = {path: reason for path in paths if (reason := _refusal(project, path))}
    rest = set(paths) - found.keys()
    if not rest:
        return found
    # The listing has the names as they are on disk, so no other spelling gets past a rule.
    listed = scanning.scan(project, project.work_folder, rest).documents
    # Only git knows what the user ignores outside the repository's own files.
    asked = "".join(f"./{path}\0" for path in listed)
    ignored = git.run(project.work_folder, "check-ignore", "-z", "--stdin", stdin=asked) or ""
    allowed = listed.keys() - {path.removeprefix("./") for path in ignored.split("\0")}
    for path in rest - allowed:
        if privacy.is_secret_file(path):
            found[path] = "is a secret file"
        else:
            found[path] = "is ignored by git, in capture.exclude_paths, or spelt otherwise on disk"
    return found


def text_of(project: Project, data: bytes) -> str:
    """A source's redacted text. Raises Unreadable."""
    text = scanning.text_of(project, data)
    if text is None:
        raise scanning.Unreadable("it is a wiki page or a context pack, which memory-rlm wrote")
    if (head := link_files.head_in(data)) and not link_files.has_own_text(head):
        raise scanning.Unreadable("it is a link itself")
    return text


class Twins:
    """Finds a file of the checkout among the attached and imported ones, from any worktree."""

    def __init__(self, project: Project, db: Connection) -> None:
        self._tops = {project.root, *(project.checkout.worktrees() if project.checkout else ())}
        self._attached = attached.listed(project)
        self._origins = documents.origins(db)
        self._forgotten = tombstones.load(project, db)
        self._imported: dict[str, list[str]] = {}

    def _imported_from(self, folder: str) -> list[str]:
        if folder not in self._imported:
            origin = documents.origin_of(folder)
            self._imported[folder] = [n for n, known in self._origins.items() if origin in known]
        return self._imported[folder]

    def of(self, path: str) -> dict[Key, float]:
        """Each other name that the file may have, with the time since which it has had it."""
        found: dict[Key, float] = {}
        for top in self._tops if self._attached or self._origins else ():
            place = os.path.normpath(os.path.join(top, path))
            for folder in ancestors(place)[1:]:
                inner = place[len(folder) :].lstrip(os.sep).replace(os.sep, "/")
                found |= {(name, inner): 0 for name in self._imported_from(folder)}
                found |= {(a.name, inner): a.since for a in self._attached if a.path == folder}
        return found

    def is_forgotten(self, path: str) -> bool:
        """Under any of its names."""
        if not self._forgotten:
            return False
        names = {(LINKED, path): 0, **self.of(path)}
        return any(self._forgotten.get(id_of(*key), -1) >= since for key, since in names.items())


@dataclass
class Links:
    # The paths that may be read, each once however many links name it.
    sources: list[str] = field(default_factory=list)
    broken: list[tuple[vault.LinkFile, str]] = field(default_factory=list)
    # The source that an attached or imported file is the same as.
    twins: dict[Key, str] = field(default_factory=dict)


def listed(project: Project, db: Connection, document_id: str | None = None) -> Links:
    """All the links that the vault had when it was last read, or those to one document."""
    twins = Twins(project, db)
    files = [
        each
        for each in vault.link_files(db, project.work_folder)
        if document_id in (None, id_of(LINKED, each.target)) and not twins.is_forgotten(each.target)
    ]
    targets = {each.target for each in files}
    refused = refusals(project, targets)
    sources = sorted(targets - refused.keys())
    return Links(
        sources,
        [(each, refused[each.target]) for each in files if each.target in refused],
        {key: path for path in sources for key in twins.of(path)},
    )


def shown_path(project: Project, link: vault.LinkFile) -> str:
    return posixpath.normpath(f"{project.config.vault_folder}/{link.path}")
