"""Which of an editor's files may be seen, and their text without its secrets."""

from __future__ import annotations

import os

from memory_rlm.capture import privacy
from memory_rlm.core import redact, switch
from memory_rlm.core.checkout import find_checkout, is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed

# The Lua plugin has the same limit, and sends no larger buffer.
MAX_BUFFER_BYTES = 1_000_000


def why_off(project: Project) -> str:
    """Why nothing passes from the editor to an agent. Empty if it does."""
    if switch.is_asked_off():
        return f"the memory is off here ({switch.OFF_VARIABLE})"
    if switch.is_off():
        return "the memory is turned off; `memory-rlm enable` turns it on"
    return _why_excluded(project)


def _why_excluded(project: Project) -> str:
    if "capture" in project.config.stopped:
        return "the settings have an error, which `memory-rlm doctor` shows"
    if project.excludes(project.work_folder):
        return "this project is in capture.exclude_projects"
    return ""


def require_on(project: Project) -> None:
    if reason := why_off(project):
        raise MemoryRlmError(reason)


def path_within(project: Project, name: str) -> str | None:
    """A file's path in this checkout. None if it leads outside, or into another repository."""
    top = project.work_folder
    if "\0" in name or not is_within(real := os.path.realpath(os.path.join(top, name)), top):
        return None
    checkout = find_checkout(os.path.dirname(real))
    if checkout and checkout.folder != top and is_within(checkout.folder, top):
        return None
    return os.path.relpath(real, top).replace(os.sep, "/")


def is_withheld(project: Project, name: str) -> bool:
    """A link is withheld for its own name as well as for its target's."""
    top = project.work_folder
    named = os.path.normpath(os.path.join(top, name))
    folder, base = os.path.split(named)
    forms = {named, os.path.join(os.path.realpath(folder), base), os.path.realpath(named)}
    paths = [each.removeprefix(top + os.sep).replace(os.sep, "/") for each in forms]
    globs = privacy.normalised_globs(project.config, [top, project.root])
    return any(map(privacy.is_secret_file, forms)) or any(
        privacy.matches_any(globs, path) for path in paths
    )


def exposed_path(project: Project, name: str) -> str:
    """The path of a file whose text may be seen. Any other is refused."""
    if reason := _why_excluded(project):
        raise MemoryRlmError(reason)
    if (path := path_within(project, name)) is None:
        raise MemoryRlmError("that file is not in this project")
    if is_withheld(project, name):
        raise MemoryRlmError("that file is withheld: it is secret, or in capture.exclude_paths")
    return path


def focused_path(project: Project) -> str | None:
    """For showing. The settings may have changed since the editor recorded it."""
    paths = project.focused_files()
    if not paths or why_off(project) or is_withheld(project, paths[0]):
        return None
    return paths[0]


def redacted_lines(project: Project, lines: list[str]) -> list[str]:
    """Give it the whole buffer: a line may be secret only because of those around it."""
    text = well_formed("\n".join(lines))
    return redact.line_for_line(text, project.config.capture_secret_patterns).split("\n")


def redacted_words(project: Project, text: str, limit: int) -> str:
    return redact.scrub(text, limit, project.config.capture_secret_patterns)
