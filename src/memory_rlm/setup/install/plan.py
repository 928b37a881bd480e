"""Work out every edit to other clients' files before any is written."""

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from memory_rlm.core import launch
from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project, has_memory, is_catch_all
from memory_rlm.setup.install import agent_hooks, clients, jsonc, rules, toml
from memory_rlm.setup.install.claude_code import SERVER_NAME
from memory_rlm.setup.install.clients import Client
from memory_rlm.setup.install.health import words_of
from memory_rlm.setup.install.text_file import BACKUP_SUFFIX, Malformed, TextFile

SERVER, RULES, HOOKS = "the MCP server", "the rules", "the hooks"
_LOADERS = {"json": jsonc.load_strictly, "jsonc": jsonc.load, "toml": toml.load}
_EDITORS = {"json": jsonc, "jsonc": jsonc, "toml": toml}
_ADDRESS_KEYS = {"url", "serverUrl", "httpUrl"}


class NoProject(MemoryRlmError):
    """The client opens no folder, and the user stands in none."""


@dataclass
class Edit:
    file: TextFile
    part: str


def _locate(client: Client, text: str) -> tuple[tuple[str, ...], dict[str, Any] | None]:
    """The keys that lead to our entry, and the entry if it is there."""
    keys: tuple[str, ...] = (client.key,)
    servers = _LOADERS[client.syntax](text).get(client.key, {})
    if not isinstance(servers, dict):
        raise Malformed(f'"{client.key}" should hold servers by name')
    nested = servers.get("servers")
    # OpenCode 2 keeps them one level down.
    is_nested = client.command_is_list and isinstance(nested, dict) and "type" not in nested
    if is_nested and SERVER_NAME not in servers:
        keys, servers = (*keys, "servers"), servers["servers"]
    entry = servers.get(SERVER_NAME)
    if SERVER_NAME in servers and not isinstance(entry, dict):
        raise Malformed(f'"{client.key}.{SERVER_NAME}" should describe a server')
    return (*keys, SERVER_NAME), entry


def entry_in(client: Client, file: TextFile) -> dict[str, Any] | None:
    with file.parsing():
        return _locate(client.reading(file.path), file.text)[1]


def target_of(entry: object) -> list[str]:
    """The option by which an entry chooses its memory."""
    pairs = pairwise(words_of(entry))
    return next(([*pair] for pair in pairs if pair[0] in ("--project", "--scope")), [])


def is_remote(entry: dict[str, Any]) -> bool:
    return not _ADDRESS_KEYS.isdisjoint(entry)


def _with_entry(client: Client, text: str, wanted: dict[str, Any]) -> str:
    editor = _EDITORS[client.syntax]
    keys, entry = _locate(client, text)
    if entry is None:
        return str(editor.put(text, keys, wanted))
    for name, value in wanted.items():
        if entry.get(name) != value:
            text = editor.put(text, (*keys, name), value)
    return text


def _remove_entry(client: Client, file: TextFile) -> None:
    keys, entry = _locate(client, file.text)
    if entry is None:
        return
    # Only a backup knows whether an empty table, or the file itself, was there before.
    for earlier in file.earlier_texts():
        try:
            if SERVER_NAME not in earlier and _with_entry(client, earlier, entry) == file.text:
                file.text = earlier
                return
        except Malformed:
            continue
    is_plain = entry.keys() <= {"command", "args", *client.defaults}
    file.was_only_ours = is_plain and _with_entry(client, "", entry) == file.text
    file.text = _EDITORS[client.syntax].drop(file.text, keys)


class Plan:
    """Edits for the user, or with `for_project` for the project in which the user stands."""

    def __init__(self, project: Project, for_project: bool) -> None:
        self._here = project
        self._project = project if for_project else None
        self._edits: dict[str, Edit] = {}
        self.remarks: list[str] = []

    @property
    def edits(self) -> list[Edit]:
        return [edit for edit in self._edits.values() if edit.file.changed]

    def _open(self, path: str, part: str) -> TextFile:
        real = os.path.realpath(path)
        if real not in self._edits:
            self._edits[real] = Edit(TextFile(path), part)
        elif part == HOOKS and self._edits[real].part == SERVER:
            self._edits[real].part = f"{HOOKS} and {SERVER}"
        return self._edits[real].file

    def _holding(self, path: str, part: str) -> TextFile | None:
        """The file, if it speaks of us. One that does not need not even be valid."""
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            return self._open(path, part) if SERVER_NAME.encode() in file.read() else None

    def settings(self, client: Client) -> list[TextFile]:
        """The files that hold our entry, or else the one that should."""
        paths = clients.resolve(client.level(self._project).files, self._project)
        if client.name == "vscode" and agent_hooks.stand_in(agent_hooks.path_of("copilot", None)):
            paths = paths[:1]  # The entry in Copilot's file is Copilot CLI's own.
        files = filter(None, (self._holding(path, SERVER) for path in dict.fromkeys(paths)))
        wired = [file for file in files if entry_in(client, file) is not None]
        return wired or [self._open(clients.settings_file(paths), SERVER)]

    def _target(self, client: Client, previous: list[str], scope: str | None) -> list[str]:
        reach, root = client.level(self._project).reach, self._here.root
        if self._project and is_catch_all(root):
            raise MemoryRlmError(
                f"{root} holds many projects: run this inside one, or leave out --project"
            )
        if scope is not None:
            return ["--scope", scope]
        if previous and not (reach == "pinned" and self._project):
            return previous
        if reach != "pinned":
            return [] if reach == "told" else ["--project", reach]
        is_project = self._project or self._here.checkout or has_memory(root)
        if is_catch_all(root) or not is_project:
            raise NoProject(
                f"{client.title} opens no folder: run this inside the project whose memory it "
                "should use, or give it a memory of its own with --scope NAME"
            )
        return ["--project", self._here.work_folder]

    def add_server(self, client: Client, scope: str | None = None, keep: bool = False) -> None:
        """With `keep`, an entry goes on opening the memory that it opens now."""
        for file in self.settings(client):
            entry = entry_in(client, file) or {}
            if is_remote(entry):
                self.remarks.append(f"{client.title} reaches memory-rlm over HTTP; left as it is.")
                continue
            previous = target_of(entry)
            target = previous if keep and previous else self._target(client, previous, scope)
            words = [*launch.command("memory_rlm.server.main"), *target]
            wanted = {name: value for name, value in client.defaults.items() if name not in entry}
            wanted |= {"command": words[0], "args": words[1:]}
            if client.command_is_list:
                wanted["command"] = [wanted["command"], *wanted.pop("args")]
            with file.parsing():
                file.text = _with_entry(client.reading(file.path), file.text, wanted)
            if target and not target[1].startswith("${"):
                self.remarks.append(f"{client.title} opens the {target[0][2:]} {target[1]}.")
            level = client.level(self._project)
            if file.changed and level.may_not_tell and not target:
                self.remarks.append(
                    f"If {client.title}'s tools answer that they have no project, "
                    "install with --project there."
                )
            if file.changed and level.advice:
                self.remarks.append(level.advice)

    def add_hooks(self, client: Client) -> None:
        """Hooks record the project that the client works in, so its server must open that too."""
        if client.name not in agent_hooks.HOOKS:
            return
        entries = [entry_in(client, file) or {} for file in self.settings(client)]
        if any(is_remote(entry) or target_of(entry)[:1] == ["--scope"] for entry in entries):
            self._remove_hooks(client)
            self.remarks.append(f"{client.title} gets no hooks, since it opens another memory.")
            return
        file = self._open(agent_hooks.path_of(client.name, self._project), HOOKS)
        before = file.text
        with file.parsing():
            agent_hooks.add(client.name, file, for_project=self._project is not None)
        if file.text != before and (advice := agent_hooks.HOOKS[client.name].advice):
            self.remarks.append(advice)

    def _remove_hooks(self, client: Client) -> None:
        if client.name not in agent_hooks.HOOKS:
            return
        path = agent_hooks.path_of(client.name, self._project)
        if not agent_hooks.stand_in(path):
            return
        is_shared = path in clients.resolve(client.level(self._project).files, self._project)
        file = self._open(path, HOOKS)
        earlier = [text for text in file.earlier_texts() if not agent_hooks.are_in(text)] + [""]
        with file.parsing():
            if is_shared and (entry := entry_in(client, file)):
                for text in earlier[:]:
                    with suppress(Malformed):
                        earlier.append(_with_entry(client, text, entry))
            agent_hooks.remove(client.name, file, earlier)

    def add_rules(self, client: Client) -> None:
        level = client.level(self._project)
        if not level.rules:
            other = " for the user; add --project" if client.project.rules else ""
            self.remarks.append(f"{client.title} has no rules file{other}.")
            return
        file = self._open(clients.rules_file(clients.resolve(level.rules, self._project)), RULES)
        with file.parsing():
            rules.add(file, client.name, level.rules_header)

    def remove(self, client: Client) -> None:
        """The rules go with the server, since they name its tools."""
        level = client.level(self._project)
        shares_file = self._project and level.files == client.user.files
        files = self.settings(client)
        self._remove_hooks(client)
        for file in files:
            pinned = target_of(entry_in(client, file)) == ["--project", self._here.work_folder]
            if pinned or not shares_file:
                with file.parsing():
                    _remove_entry(client.reading(file.path), file)
        for path in clients.resolve(level.rules, self._project):
            if holder := self._holding(path, RULES):
                with holder.parsing():
                    rules.remove(holder, client.name, level.rules_header)

    def keep_out_of_git(self) -> list[str]:
        """Hide backups, and new files that name this machine's paths.

        Return the files with such an entry that were there before, and so may be committed.
        """
        project, exposed = self._here, []
        for edit in self.edits:
            if not project.checkout or not is_within(edit.file.path, project.work_folder):
                continue
            path = os.path.join(project.root, os.path.relpath(edit.file.path, project.work_folder))
            if edit.file.existed:
                project.checkout.exclude(path + BACKUP_SUFFIX)
                if edit.part != RULES:
                    exposed.append(edit.file.path)
            elif edit.part != RULES:
                project.checkout.exclude(path)
        return exposed
