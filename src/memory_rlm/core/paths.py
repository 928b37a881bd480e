"""Make the paths in payloads, transcripts and queries relative to a project."""

from __future__ import annotations

import os
import re

from memory_rlm.core import folders
from memory_rlm.core.checkout import ancestors, find_checkout
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.core.project import Project

_WORKTREE_HOMES = (".claude/worktrees/", ".worktrees/")
_HOME = r"(?<![\w.~/-])(?:/home|/Users|/mnt/\w/Users|[A-Za-z]:[\\/]+Users)[\\/]+[\w.-]*\w"


def transcript_folder_name(launch_folder: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else "-" for c in launch_folder)


def forward_slashes(path: str) -> str:
    if path[1:3] in (":\\", ":/"):
        return path[0].upper() + path[1:].replace("\\", "/")
    return path.replace("\\", "/") if path.startswith("\\\\") else path


def launch_folder_of(cwd: str, transcript_path: str) -> str:
    """`cwd` follows the agent's `cd`, but a transcript's folder is named after the start."""
    # Editors on Windows spell the drive in lower case.
    names = transcript_path.lower().replace("\\", "/").split("/")[-4:-1]
    # A name is as long as its folder's path.
    candidates = [path for path in ancestors(forward_slashes(cwd)) if len(path) in map(len, names)]
    return next((path for path in candidates if transcript_folder_name(path).lower() in names), cwd)


def roots_for(project: Project, launch_folder: str, cwd: str) -> list[str]:
    """The folders that paths are made relative to, in the order in which they are tried."""
    roots = [project.work_folder, project.root]
    own = relative(launch_folder, roots) != forward_slashes(launch_folder)
    if not own:
        # The history of another clone, or from another machine.
        checkout = find_checkout(launch_folder) if os.path.isdir(launch_folder) else None
        roots.append(checkout.folder if checkout else launch_folder)
    here = find_checkout(cwd) if project.checkout and os.path.isabs(cwd) else None
    if here and project.checkout and here.common_dir == project.checkout.common_dir:
        roots.append(here.folder)
    return sorted({root for root in roots if root}, key=len, reverse=True)


def relative(path: str, roots: list[str]) -> str:
    """A path relative to the first root that holds it. A path outside them all stays absolute."""
    path = forward_slashes(path)
    if "/." in path:
        path = os.path.normpath(path).replace(os.sep, "/")
    inside = _below(path, roots)
    if inside is None and os.path.isabs(path) and "\0" not in path:
        inside = _below(forward_slashes(os.path.realpath(well_formed(path))), roots)
    if inside is None:
        return path.removeprefix("./")
    for home in _WORKTREE_HOMES:
        if inside.startswith(home):
            return inside.removeprefix(home).partition("/")[2] or "."
    return inside or "."


def _below(path: str, roots: list[str]) -> str | None:
    for root in roots:
        prefix = forward_slashes(root).rstrip("/") + "/"
        start = (path + "/")[: len(prefix)]
        if start == prefix or (prefix[1:3] == ":/" and start.lower() == prefix.lower()):
            return path[len(prefix) :]
    return None


def as_stored(project: Project, path: str) -> str:
    """A path that a person or an agent gave."""
    path = well_formed(path.strip())
    return relative(path, roots_for(project, project.root, path)).replace("\\", "/").rstrip("/")


def without_local_paths(project: Project, text: str) -> str:
    """For text that others read: the project's paths relative, and any home folder as ~."""
    for root in (project.work_folder, project.root):
        if root in text:
            text = re.sub(rf"{re.escape(root)}[/\\](?=[\w.])", "", text)
            text = re.sub(rf"{re.escape(root)}(?![\w-])", ".", text)
    if len(home := folders.home()) > 1:
        text = re.sub(rf"(?<![\w.-]){re.escape(home)}(?![\w-])", "~", text)
    return re.sub(_HOME, "~", text.replace("file:///", "/"))
