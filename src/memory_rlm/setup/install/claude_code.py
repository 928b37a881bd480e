"""Claude Code's hooks and MCP server entry. Its files are edited without running `claude`."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_rlm import hooks
from memory_rlm.capture import mcp_edits, tools
from memory_rlm.core import folders, launch
from memory_rlm.core.paths import forward_slashes
from memory_rlm.core.project import Project
from memory_rlm.hooks.warm import calls
from memory_rlm.setup.install import jsonc
from memory_rlm.setup.install.health import words_of
from memory_rlm.setup.install.text_file import Refusal, TextFile

NAME = "claude-code"
TITLE = "Claude Code"
SERVER_NAME = "memory-rlm"
ON_WINDOWS = sys.platform == "win32"
_EDITING = "|".join(f"[{verb[0].upper()}{verb[0]}]{verb[1:]}" for verb in mcp_edits.VERBS)
# Not PreCompact: the client shows that hook's command line to the person and to the model.
HOOK_MATCHERS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    # A plain list matches whole names only. As a regular expression, it needs its anchors.
    "PostToolUse": f"^(?:{'|'.join(tools.CONVERTERS)})$|^mcp__.*__.*(?:{_EDITING})",
    "PostToolUseFailure": None,
    "Stop": None,
    "SubagentStart": None,
    "SubagentStop": None,
    "SessionEnd": None,
}
_TIMEOUT_SECONDS = 10
# The client holds a prompt back for this long if the server is still starting.
_PROMPT_TIMEOUT_SECONDS = 3
# Earlier versions refuse a settings file that holds such a hook.
_FIRST_WITH_TOOL_HOOKS = (2, 1, 118)
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)")
_PACKAGE = "@anthropic-ai/claude-code"
_OUR_COMMAND = re.compile(
    r"from memory_rlm\.hooks import main"
    rf"|(?:^|[/\\\s\"'])memory[-_]rlm(?:\.exe)?[\"']? (?:{'|'.join(hooks.COMMANDS)})\s*$"
)


class SettingsFile(TextFile):
    """One of Claude Code's JSON files. `data` is what it held when it was opened."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        with self.parsing():
            self.data = jsonc.load_strictly(self.text)

    def table(self, *keys: str) -> dict[str, Any]:
        """The object that these keys lead to, or an empty one."""
        table = self.data
        for key in keys:
            table = table.get(key, {})
            if not isinstance(table, dict):
                raise Refusal(self.path, f'"{key}" should be a JSON object')
        return table

    def update(self, keys: tuple[str, ...], wanted: dict[str, Any]) -> None:
        """Make that object equal to `wanted`, member by member. If it becomes empty, it goes."""
        present = self.table(*keys)
        with self.parsing():
            if present and not wanted:
                self.text = jsonc.drop(self.text, keys)
                return
            for name, value in wanted.items():
                if name not in present or present[name] != value:
                    self.text = jsonc.put(self.text, (*keys, name), value)
            for name in present.keys() - wanted.keys():
                self.text = jsonc.drop(self.text, (*keys, name))


def hook_command(name: str = "hook") -> str:
    """A shell line, which every version of the client takes.

    On Windows its shell is Git Bash, or PowerShell if there is none.
    """
    command = launch.command("memory_rlm.hooks", stdlib_only=True)
    words = [word.replace(os.sep, "/") for word in [*command, name]]
    return launch.line_for_both_shells(words) if ON_WINDOWS else shlex.join(words)


def words_in(line: str) -> list[str]:
    """The reverse of `hook_command`."""
    return shlex.split(line.rpartition("<#\nexec ")[2].removesuffix(" #>"))


def _entries(event: str, command: str, server: str | None) -> list[dict[str, Any]]:
    cold = {"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}
    if not server or event not in calls.FIELDS:
        return [cold]
    warm = {"type": "mcp_tool", "server": server, "tool": calls.TOOL}
    entry = warm | {"input": calls.templates(event), "timeout": _TIMEOUT_SECONDS}
    # A prompt cannot wait for the transcript, so the command stands by. The first to arrive acts.
    if event == "UserPromptSubmit":
        return [cold, entry | {"timeout": _PROMPT_TIMEOUT_SECONDS}]
    return [entry]


def hook_groups(command: str, server: str | None = None) -> dict[str, dict[str, Any]]:
    """With the name of a server, the frequent events are sent to it."""
    return {
        name: {
            **({"matcher": matcher} if matcher else {}),
            "hooks": _entries(name, command, server),
        }
        for name, matcher in HOOK_MATCHERS.items()
    }


def server_entry() -> dict[str, Any]:
    program, *arguments = launch.command("memory_rlm.server.main")
    return {"type": "stdio", "command": program, "args": arguments}


def settings_path(project: Project | None) -> str:
    """A project's hooks name this machine's paths, so they go in its untracked settings."""
    if project:
        return os.path.join(project.work_folder, ".claude", "settings.local.json")
    return os.path.join(folders.claude_folder(), "settings.json")


def state_path() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or folders.home(), ".claude.json")


def state_keys(folder: str) -> list[str]:
    """A project's keys in the state file. A terminal starts the client in C:, an editor in c:."""
    path = forward_slashes(folder)
    return [path, path[0].lower() + path[1:]] if path[1:3] == ":/" else [path]


def is_turned_off(project: Project, state: SettingsFile, server: str = SERVER_NAME) -> bool:
    keys = {*state_keys(project.root), *state_keys(project.work_folder)}
    return any(_turns_off(state.table("projects", key), server) for key in keys)


def is_detected() -> bool:
    signs = (folders.claude_folder(), state_path())
    return any(map(os.path.exists, signs)) or bool(shutil.which("claude"))


def is_ours(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    if entry.get("type") == "mcp_tool":
        return (entry.get("server"), entry.get("tool")) == (SERVER_NAME, calls.TOOL)
    return bool(_OUR_COMMAND.search(" ".join(words_of(entry))))


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        entries = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(entries, list) or not any(map(is_ours, entries)):
            kept.append(group)
        elif others := [entry for entry in entries if not is_ours(entry)]:
            kept.append({**group, "hooks": others})
    return kept


def _set_hooks(settings: SettingsFile, wanted: dict[str, dict[str, Any]]) -> None:
    table = dict(settings.table("hooks"))
    for name in dict.fromkeys([*table, *wanted]):
        groups = table.get(name, [])
        if not isinstance(groups, list):
            raise Refusal(settings.path, f'"hooks.{name}" should be a list')
        others = _without_ours(groups)
        if name in wanted:
            in_place = [group for group in groups if group != wanted[name]] == others
            if not in_place or groups.count(wanted[name]) != 1:
                table[name] = [*others, wanted[name]]
        elif others != groups:
            table[name] = others
            if not others:
                del table[name]
    settings.update(("hooks",), table)


def _set_server(state: SettingsFile, keys: tuple[str, ...], wired: bool) -> None:
    servers = dict(state.table(*keys))
    previous = servers.get(SERVER_NAME)
    if wired:
        servers[SERVER_NAME] = (previous if isinstance(previous, dict) else {}) | server_entry()
    else:
        servers.pop(SERVER_NAME, None)
    state.update(keys, servers)


def _turns_off(entry: object, server: str) -> bool:
    """Whether `/mcp` has turned the server off in this entry of the state file's projects."""
    names = entry.get("disabledMcpServers") if isinstance(entry, dict) else None
    return isinstance(names, list) and server in names


def _is_off_anywhere(state: SettingsFile) -> bool:
    """There, each hook that went through the server would show an error."""
    entries = state.table("projects").items()
    return any(_turns_off(entry, SERVER_NAME) and os.path.isdir(key) for key, entry in entries)


def is_warm(project: Project | None) -> bool:
    return calls.TOOL in str(SettingsFile(settings_path(project)).data.get("hooks"))


def plan(project: Project | None, wired: bool, warm: bool = False) -> list[SettingsFile]:
    """Both files as they should be, for the user or one project. Nothing is written yet."""
    settings, state = SettingsFile(settings_path(project)), SettingsFile(state_path())
    # Copilot CLI reads a project's settings too, and rejects the file over one `mcp_tool` hook.
    server = SERVER_NAME if warm and not project and not _is_off_anywhere(state) else None
    _set_hooks(settings, hook_groups(hook_command(), server) if wired else {})
    if project:
        for key in state_keys(project.root):
            _set_server(state, ("projects", key, "mcpServers"), wired)
    else:
        _set_server(state, ("mcpServers",), wired)
    return [settings, state]


def _version() -> str:
    """The native installer and Homebrew put it in the path, and npm in the package's manifest."""
    found = shutil.which("claude")
    if not found:
        return ""
    program = Path(found).resolve()
    for folder in (*program.parents[:2], program.parent / "node_modules" / _PACKAGE):
        with suppress(OSError, ValueError, LookupError, TypeError):
            manifest = json.loads((folder / "package.json").read_bytes())
            if manifest["name"] == _PACKAGE:
                return str(manifest["version"])
    return next((name for name in program.parts[-2:] if _VERSION.fullmatch(name)), "")


def has_tool_hooks() -> bool:
    """True also if the version cannot be told."""
    parts = _VERSION.match(_version())
    return not parts or tuple(map(int, parts.groups())) >= _FIRST_WITH_TOOL_HOOKS
