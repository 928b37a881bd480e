"""Claude Code's own memory of the project, which counts as an attached folder unless detached."""

import os
from contextlib import suppress

from memory_rlm.capture import discover
from memory_rlm.core import auto_memory, folders
from memory_rlm.core.project import Project, is_catch_all

NAME = "claude-memory"


def _record_file(project: Project) -> str:
    return os.path.join(project.state_folder, "claude-memory")


def _has_notes(folder: str) -> bool:
    """The client makes the folder long before it writes to it."""
    return any(name.endswith(".md") for name in folders.names_in(folder))


def _chosen_name(project: Project) -> str:
    """A command inherits the name from its session, and may be about another project."""
    if name := auto_memory.chosen_name():
        paths = discover.transcripts_in(os.path.join(folders.claude_folder(), "projects", name))
        if any(os.path.isfile(path) and discover.belongs(project, path) for path in paths):
            return name
    return ""


def find(project: Project) -> str | None:
    """The last one found is recorded, since a terminal may lack the session's variables."""
    record = _record_file(project)
    if project.scope or project.excludes(project.root) or os.path.exists(f"{record}-detached"):
        return None
    path = os.path.realpath(auto_memory.folder(project.root, _chosen_name(project)))
    recorded = folders.read_text(record)
    if is_catch_all(path) or not _has_notes(path):
        return recorded if recorded and _has_notes(recorded) else None
    if path != recorded and project.is_on_record and not project.read_only:
        with suppress(OSError):
            folders.write_atomically(record, path)
    return path


def detach(project: Project) -> None:
    folders.write_atomically(f"{_record_file(project)}-detached", "")
