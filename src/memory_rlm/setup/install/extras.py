"""What `install` gives Claude Code besides hooks and server: permissions, commands, a status line.

The user may have had any of these before, so what was added is recorded, and only that is removed.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from memory_rlm.core import folders
from memory_rlm.core.project import Project
from memory_rlm.setup.install import claude_code, jsonc
from memory_rlm.setup.install.claude_code import SERVER_NAME, SettingsFile
from memory_rlm.setup.install.text_file import Refusal

READ_ONLY_TOOLS = tuple(
    f"memory_{name}" for name in ("search", "files", "get", "symbols", "decisions", "overview")
)
# The same files as the plugin's.
COMMANDS = Path(__file__).with_name("commands")
_PREFIX = f"mcp__{SERVER_NAME}__"
_PLUGIN_PREFIX = f"mcp__plugin_{SERVER_NAME}_{SERVER_NAME}__"
_ALLOW = ("permissions", "allow")
_STATUS_LINE = "statusLine"


def _command_text(source: Path) -> str:
    text = source.read_text(encoding="utf-8").replace(f", {_PLUGIN_PREFIX}memory_setup", "")
    return text.replace(_PLUGIN_PREFIX, _PREFIX)


class Extras:
    """Edits the text of `settings`, which the caller saves. `save` writes the rest."""

    def __init__(self, settings: SettingsFile, project: Project | None) -> None:
        self._settings, self._project = settings, project
        name = folders.checksum(os.path.realpath(settings.path))
        self._record_path = os.path.join(folders.data_folder(), "installed", f"{name}.json")
        self._record: dict[str, Any] = folders.read_json(self._record_path)
        if not settings.existed:
            self._record = {"commands": self._record.get("commands", {})}
        self.commands_folder = os.path.join(os.path.dirname(settings.path), "commands", SERVER_NAME)
        # Each command's new text, or None to remove it.
        self._commands: dict[str, str | None] = {}
        # What is done, each as a verb and its object.
        self.changes: list[tuple[str, str]] = []
        self.remarks: list[str] = []

    def _allowed(self) -> list[Any]:
        rules = self._settings.table("permissions").get("allow", [])
        if not isinstance(rules, list):
            raise Refusal(self._settings.path, '"permissions.allow" should be a list')
        return rules

    def allow_tools(self) -> None:
        """A rule that the user took out again stays out."""
        settings, added = self._settings, self._record.get("allowed", [])
        known = [*self._allowed(), *added]
        tools = [tool for tool in READ_ONLY_TOOLS if _PREFIX + tool not in known]
        if not tools or f"mcp__{SERVER_NAME}" in known:
            return
        rules = [_PREFIX + tool for tool in tools]
        if "allow" not in settings.table("permissions"):
            self._record["made"] = _ALLOW if "permissions" in settings.data else _ALLOW[:1]
        settings.text = jsonc.extend(settings.text, _ALLOW, rules)
        self._record["allowed"] = added + rules
        what = f"the read-only tools to run without asking: {', '.join(tools)}"
        self.changes.append(("allow", what))

    def _disallow_tools(self) -> None:
        settings, added = self._settings, self._record.get("allowed", [])
        if not (added and (rules := [rule for rule in self._allowed() if rule in added])):
            return
        settings.text = jsonc.without(settings.text, _ALLOW, rules)
        made = tuple(self._record.get("made", ()))
        if made and rules == self._allowed():
            is_all = settings.table("permissions").keys() == {"allow"}
            settings.text = jsonc.drop(settings.text, made if is_all else _ALLOW)
        self.changes.append(("remove", "the permissions that `install` gave the read-only tools"))

    def _has_our_status_line(self) -> bool:
        present = self._settings.data.get(_STATUS_LINE)
        ours = self._record.get("status_line")
        return bool(ours) and isinstance(present, dict) and present.get("command") == ours

    def _file_with_status_line(self) -> str | None:
        """A project's own settings would hide the team's status line, and the user's."""
        files = [self._settings]
        if self._project:
            shared = os.path.join(os.path.dirname(self._settings.path), "settings.json")
            files += map(SettingsFile, (shared, claude_code.settings_path(None)))
        return next((file.path for file in files if _STATUS_LINE in file.data), None)

    def add_status_line(self, is_asked_for: bool) -> None:
        """One that was added earlier is pointed at this installation in any case."""
        settings, command = self._settings, claude_code.hook_command("statusline")
        if self._has_our_status_line():
            if command == self._record["status_line"]:
                return
            settings.text = jsonc.put(settings.text, (_STATUS_LINE, "command"), command)
        elif not is_asked_for:
            return
        elif path := self._file_with_status_line():
            self.remarks.append(
                f"The status line in {path} is left as it is. To add the memory to it, "
                "have its command pass its input to `memory-rlm statusline`."
            )
            return
        else:
            entry = {"type": "command", "command": command}
            settings.text = jsonc.put(settings.text, (_STATUS_LINE,), entry)
        self._record["status_line"] = command
        self.changes.append(("add", "the status line"))

    def set_commands(self, wanted: bool) -> None:
        """A file that the user wrote or changed is left alone."""
        written = self._record.setdefault("commands", {})
        for source in sorted(COMMANDS.glob("*.md")):
            path, text = Path(self.commands_folder, source.name), _command_text(source)
            present = path.read_bytes().decode(errors="replace") if path.exists() else None
            if present not in (None, text, written.get(source.name)):
                self.remarks.append(f"{path} is your own, and is left as it is.")
            elif wanted:
                written[source.name] = text
                if present != text:
                    self._commands[source.name] = text
            elif present is not None:
                self._commands[source.name] = None
        if names := [f"/{SERVER_NAME}:{Path(name).stem}" for name in self._commands]:
            what = f"the commands {', '.join(names)} in {self.commands_folder}"
            self.changes.append(("add" if wanted else "remove", what))

    def remove(self) -> None:
        self._disallow_tools()
        if self._has_our_status_line():
            self._settings.text = jsonc.drop(self._settings.text, (_STATUS_LINE,))
            self.changes.append(("remove", "the status line"))
        self.set_commands(wanted=False)
        self._record = {}

    def save(self) -> None:
        for name, text in self._commands.items():
            path = os.path.join(self.commands_folder, name)
            if text is None:
                folders.remove(path)
            else:
                folders.write_atomically(path, text)
        if self._record:
            folders.write_atomically(self._record_path, json.dumps(self._record))
            return
        folders.remove(self._record_path)
        if self._commands:
            with suppress(OSError):  # Only an empty folder goes.
                os.rmdir(self.commands_folder)
                os.rmdir(os.path.dirname(self.commands_folder))
