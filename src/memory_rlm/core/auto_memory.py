"""Where Claude Code keeps the notes that it writes for itself, which it calls auto memory."""

import os

from memory_rlm.core import folders
from memory_rlm.core.paths import forward_slashes, transcript_folder_name

# The client shortens a longer name of a project's folder, and adds a hash.
NAME_LIMIT = 200


def _user_settings() -> dict[str, object]:
    return folders.read_json(os.path.join(folders.claude_folder(), "settings.json"))


def _custom_folder() -> str:
    """Only the user's own settings count, since a repository's could name any folder."""
    given = _user_settings().get("autoMemoryDirectory")
    path = os.path.expanduser(given) if isinstance(given, str) and "\0" not in given else ""
    return os.path.normpath(path) if os.path.isabs(path) else ""


def chosen_name() -> str:
    """The name that this session's folder was given. The client needs both variables for that."""
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "")
    is_valid = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
    return name if is_valid and os.environ.get("CLAUDE_CONFIG_DIR") else ""


def folder(root: str, name: str = "") -> str:
    """All worktrees and subfolders of a repository share it. It may not exist."""
    projects = os.path.join(folders.claude_folder(), "projects")
    name = name or transcript_folder_name(root)
    if len(name) > NAME_LIMIT:
        fitting = [n for n in folders.names_in(projects) if n.startswith(f"{name[:NAME_LIMIT]}-")]
        name = fitting[0] if len(fitting) == 1 else name
    return _custom_folder() or os.path.join(projects, name, "memory")


def is_enabled(work_folder: str) -> bool:
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true"):
        return False
    settings = _user_settings()
    for name in ("settings.json", "settings.local.json"):
        settings |= folders.read_json(os.path.join(work_folder, ".claude", name))
    return settings.get("autoMemoryEnabled") is not False


def holds(path: str) -> bool:
    """Whether a file lies in such a folder, of any project or machine."""
    path = forward_slashes(path)
    before, _, after = path.rpartition("/memory/")
    above = before.rpartition("/")[0]
    own = forward_slashes(os.path.join(folders.claude_folder(), "projects"))
    if after and (f"/{above}".endswith("/.claude/projects") or above == own):
        return True
    custom = _custom_folder() if os.path.isabs(path) else ""
    return bool(custom) and path.startswith(f"{forward_slashes(custom)}/")
