"""Find the transcripts that belong to a project."""

import os

from memory_rlm.capture import cursors
from memory_rlm.capture.fields import file_of
from memory_rlm.core import folders, identity
from memory_rlm.core.auto_memory import NAME_LIMIT, chosen_name
from memory_rlm.core.checkout import ancestors, find_checkout, is_within
from memory_rlm.core.errors import BadInput
from memory_rlm.core.paths import transcript_folder_name
from memory_rlm.core.project import Project, has_memory, is_catch_all


def transcripts_in(folder: str) -> list[str]:
    """Sessions come before their subagents."""
    return [
        os.path.join(parent, name)
        for parent, _, names in sorted(os.walk(folder))
        for name in sorted(names, key=lambda name: (name.startswith("agent-"), name))
        if name.endswith(".jsonl")
    ]


def of_session(path: str) -> list[str]:
    """A session's transcript and its subagents'."""
    if not os.path.isfile(file_of(path)):
        return []
    return [path, *transcripts_in(os.path.join(path.removesuffix(".jsonl"), "subagents"))]


def _is_chosen(name: str) -> bool:
    """Whether CLAUDE_CODE_PROJECT_DIR_NAME named the folder, and no path from `/` or `C:\\`."""
    return name == chosen_name() or not (name.startswith("-") or name[1:3] == "--")


def candidates(project: Project) -> list[str]:
    """Transcripts in folders whose names fit. Names are lossy, so `belongs` has the last word."""
    places = project.checkout.worktrees() if project.checkout else [project.root]
    places += identity.former_roots(project.state_folder)
    names = [transcript_folder_name(place)[:NAME_LIMIT].lower() for place in places]
    top = os.path.join(folders.claude_folder(), "projects")
    return [
        path
        for folder in folders.names_in(top)
        if _is_chosen(folder) or any(f"{folder.lower()}-".startswith(f"{name}-") for name in names)
        for path in transcripts_in(os.path.join(top, folder))
    ]


def _after_moves(project: Project, launch: str, path: str) -> str:
    """Where a session's launch folder is now. Another project may have taken its old place."""
    for root, moved in identity.former_roots(project.state_folder).items():
        if is_within(launch, root) and cursors.modified(path) <= moved:
            return project.root + launch[len(root) :]
    return launch


def all_candidates(project: Project) -> list[str]:
    """Claude Code's and the other agents'."""
    from memory_rlm.capture.agents import sources

    paths = candidates(project) + sources.candidates(project)
    return [path for path in paths if os.path.isfile(file_of(path))]


def belongs(project: Project, path: str) -> bool:
    from memory_rlm.capture import transcript

    try:
        source = transcript.of_other_agent(path)
    except (BadInput, OSError) as error:
        project.log("warning", f"cannot tell whose session this is: {error}")
        return False
    launch = source.launch_folder(project) if source else transcript.launch_folder(path)
    if not launch or project.excludes(launch):
        return False
    if is_within(launch, project.root) and cursors.modified(path) < identity.arrival(project.root):
        return False  # It is of the project that had this path before.
    # A transcript that was filed under this project after its folder moved.
    own_name = transcript_folder_name(project.root)
    if own_name in path.split(os.sep) and not transcript_folder_name(launch).startswith(own_name):
        return True
    launch = _after_moves(project, os.path.realpath(launch), path)
    if checkout := find_checkout(launch):
        return checkout.main_folder == project.root
    if launch == project.root:
        return True
    if project.checkout or is_catch_all(project.root) or not is_within(launch, project.root):
        return False
    between = [folder for folder in ancestors(launch) if len(folder) > len(project.root)]
    return not any(has_memory(folder) for folder in between)


def of_project(project: Project) -> list[str]:
    return [path for path in all_candidates(project) if belongs(project, path)]
