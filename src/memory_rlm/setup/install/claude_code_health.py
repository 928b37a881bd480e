"""What Claude Code's files say about our hooks, server and plugin."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from memory_rlm.core import environments, folders
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.setup.install import claude_code
from memory_rlm.setup.install.claude_code import SettingsFile, is_turned_off, words_in
from memory_rlm.setup.install.health import Wiring, install_advice, missing_part, reason, words_of

_wiring = partial(Wiring, claude_code.NAME, claude_code.TITLE)
_PLUGIN_SERVER = f"plugin:{claude_code.SERVER_NAME}:{claude_code.SERVER_NAME}"


def _settings_paths(project: Project) -> list[str]:
    """Each overrides those before it."""
    shared = os.path.join(project.work_folder, ".claude", "settings.json")
    paths = [claude_code.settings_path(None), shared, claude_code.settings_path(project)]
    return list({os.path.realpath(path): path for path in paths}.values())


def _enabling_plugin(files: list[SettingsFile]) -> SettingsFile | None:
    deciding: dict[str, SettingsFile | None] = {}
    for file in files:
        plugins = file.data.get("enabledPlugins")
        if not isinstance(plugins, dict):
            continue
        for name, enabled in plugins.items():
            if name.partition("@")[0] == claude_code.SERVER_NAME:
                deciding[name] = file if enabled else None
    return next(filter(None, deciding.values()), None)


def plugin_enabled_in(project: Project) -> str | None:
    """The settings file that turns our plugin on for this project."""
    files = []
    for path in _settings_paths(project):
        try:
            files.append(SettingsFile(path))
        except (MemoryRlmError, OSError):
            continue
    file = _enabling_plugin(files)
    return file.path if file else None


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _our_hooks(settings: SettingsFile) -> list[tuple[str, list[str] | None]]:
    """Each hook's event and command, which is None if it goes through the server."""
    found: list[tuple[str, list[str] | None]] = []
    for event, groups in settings.table("hooks").items():
        for group in _listed(groups):
            entries = _listed(group.get("hooks")) if isinstance(group, dict) else []
            for entry in filter(claude_code.is_ours, entries):
                if entry.get("type") == "mcp_tool":
                    found.append((event, None))
                    continue
                try:
                    words = words_of(entry) if "args" in entry else words_in(entry["command"])
                except (ValueError, AttributeError):
                    words = []
                found.append((event, words))
    return found


def _server(project: Project, state: SettingsFile) -> tuple[object, bool, str]:
    """The entry in force, whether it is the project's own, and its file."""
    own = state.table("projects", project.root.replace(os.sep, "/"), "mcpServers")
    if claude_code.SERVER_NAME in own:
        return own[claude_code.SERVER_NAME], True, state.path
    shared = SettingsFile(os.path.join(project.work_folder, ".mcp.json"))
    if entry := shared.table("mcpServers").get(claude_code.SERVER_NAME):
        return entry, True, shared.path
    return state.table("mcpServers").get(claude_code.SERVER_NAME), False, state.path


def _broken(for_project: bool, path: str, detail: str, fix: str = "") -> Wiring:
    """Unless another fix is given, installing again is the fix."""
    advice = fix or install_advice(for_project)
    return _wiring(for_project, path, "broken", detail, advice, can_rewire=not fix)


class _Installation:
    """`files` are the settings of the user, of the team and of this checkout, in that order."""

    def __init__(self, project: Project, files: list[SettingsFile], state: SettingsFile) -> None:
        self.project, self.files, self.state = project, files, state
        self.user = files[0]
        self.plugin = _enabling_plugin(files)
        self.hooks = {file: hooks for file in files if (hooks := _our_hooks(file))}
        self.server, self.is_own_server, self.server_path = _server(project, state)
        # The file that the installation as a whole is reported under.
        default = files[-1] if self.is_own_server else self.user
        self.main = self.plugin or next(iter(self.hooks), default)
        self.for_project = self.main is not self.user

    def wirings(self) -> list[Wiring]:
        if not (self.plugin or self.hooks or self.server):
            detail, fix = "no hooks and no MCP server", install_advice(False)
            return [_wiring(False, self.user.path, "absent", detail, fix, can_rewire=True)]
        checks = (
            self._hooks_off,
            self._cannot_start,
            self._incomplete,
            self._server_off,
            self._unfit_for_copilot,
        )
        if problems := [problem for check in checks for problem in check()]:
            return problems
        detail = "the plugin is enabled" if self.plugin else "hooks and MCP server"
        if self.plugin and self.hooks:
            detail += ", beside hooks from `memory-rlm install`; each event is handled once"
        return [_wiring(self.for_project, self.main.path, "wired", detail)]

    def _hooks_off(self) -> Iterator[Wiring]:
        deciding = (file for file in reversed(self.files) if "disableAllHooks" in file.data)
        file = next(deciding, self.user)
        if file.data.get("disableAllHooks"):
            detail = '"disableAllHooks" turns every hook off'
            fix = f'remove "disableAllHooks" from {file.path}'
            yield _broken(file is not self.user, file.path, detail, fix)

    def _cannot_start(self) -> Iterator[Wiring]:
        for file, hooks in self.hooks.items():
            commands = [words for _, words in hooks if words is not None]
            if gone := next(filter(None, map(missing_part, commands)), None):
                is_shared = file not in (self.user, self.files[-1])
                fix = f"correct or remove our hooks in {file.path}" if is_shared else ""
                detail = f"the hooks cannot start: {gone}"
                yield _broken(file is not self.user, file.path, detail, fix)
        if self.server and (gone := missing_part(words_of(self.server))):
            path = self.server_path
            fix = "" if path == self.state.path else f"correct or remove our entry in {path}"
            yield _broken(self.is_own_server, path, f"the MCP server cannot start: {gone}", fix)

    def _incomplete(self) -> Iterator[Wiring]:
        if self.plugin:
            data = os.path.join(folders.claude_folder(), "plugins", "data", "memory-rlm-memory-rlm")
            if trouble := environments.trouble_in(environments.plugin_data() or data):
                yield _broken(self.for_project, self.plugin.path, *trouble)
            return
        events = {event for hooks in self.hooks.values() for event, _ in hooks}
        if lacking := [name for name in claude_code.HOOK_MATCHERS if name not in events]:
            yield _broken(self.for_project, self.main.path, f"no hook for {', '.join(lacking)}")
        if not self.server:
            detail = "the hooks are there, but not the MCP server"
            yield _broken(self.for_project, self.state.path, detail)

    def _server_off(self) -> Iterator[Wiring]:
        detail = "the MCP server is turned off here, so the hooks that go through it fail"
        if self._is_warm(self.user) and is_turned_off(self.project, self.state):
            fix = "turn it on again with /mcp, or do without it: memory-rlm install --commands-only"
            yield _wiring(False, self.state.path, "broken", detail, fix, can_rewire=True)
        elif self.plugin and is_turned_off(self.project, self.state, _PLUGIN_SERVER):
            yield _broken(self.for_project, self.state.path, detail, "turn it on again with /mcp")

    def _is_warm(self, file: SettingsFile) -> bool:
        return any(words is None for _, words in self.hooks.get(file, []))

    def _unfit_for_copilot(self) -> Iterator[Wiring]:
        """Earlier releases wrote such hooks."""
        local = self.files[-1]
        if local is not self.user and self._is_warm(local):
            yield _broken(True, local.path, "Copilot CLI rejects this file over its mcp_tool hooks")


def survey(project: Project) -> list[Wiring]:
    """One wiring, or one for each thing that is wrong."""
    paths = [*_settings_paths(project), claude_code.state_path()]
    files: list[SettingsFile] = []
    path = paths[0]
    try:
        for path in paths:
            files.append(SettingsFile(path))
            files[-1].table("hooks")
        return _Installation(project, files[:-1], files[-1]).wirings()
    except (MemoryRlmError, OSError) as error:
        for_project = path not in (paths[0], paths[-1])
        return [_wiring(for_project, path, "unreadable", reason(error), "correct that file")]
