"""The hooks of the agents other than Claude Code: where they go, and in what shape."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memory_rlm.capture import agents
from memory_rlm.core import folders, launch
from memory_rlm.core.project import Project
from memory_rlm.setup.install import clients, jsonc
from memory_rlm.setup.install.text_file import Malformed, TextFile

Table = dict[str, list[Any]]

_TIMEOUT_SECONDS = 10
_CODEX_END_SECONDS = 3  # The most that it allows.
_PLUGIN = Path(__file__).with_name("opencode_plugin.js")
_PLUGIN_COMMAND = re.compile(r"^const \[program, \.\.\.words\] = (\[.*\]);$", re.MULTILINE)
_OURS = re.compile(
    r"from memory_rlm\.hooks import main|// Written by `memory-rlm install"
    rf"|memory[-_]rlm(?:\.\w+)?'? '?hook'? '?(?:{'|'.join(agents.TITLES)})\b"
)


@dataclass(frozen=True)
class Hooks:
    user: str
    project: str
    advice: str = ""
    # By event, the tools that it is wanted for.
    matchers: dict[str, str] = field(default_factory=dict)
    has_version: bool = False


HOOKS = {
    "codex": Hooks(
        "{codex}/hooks.json",
        "{project}/.codex/hooks.json",
        "Codex runs no hook until you trust it: start Codex and review them under /hooks.",
        {"PostToolUse": "^(Bash|apply_patch|update_plan)$"},
    ),
    "gemini": Hooks(
        "{gemini}/settings.json",
        "{project}/.gemini/settings.json",
        "Gemini CLI runs hooks only in folders that you have trusted.",
        {"AfterTool": "^(run_shell_command|replace|write_file|read_file|write_todos)$"},
    ),
    "copilot": Hooks(
        "{copilot}/hooks/memory-rlm.json",
        "{project}/.github/hooks/memory-rlm.json",
        has_version=True,
    ),
    "opencode": Hooks(
        "{xdg}/opencode/plugins/memory-rlm.js", "{project}/.opencode/plugins/memory-rlm.js"
    ),
    "cursor": Hooks(
        "{home}/.cursor/hooks.json",
        "{project}/.cursor/hooks.json",
        "Cursor does not wait for the briefing, so a prompt that is sent at once may lack it.",
        {"postToolUse": "Shell|Read|TodoWrite|CreatePlan"},
        has_version=True,
    ),
}


def path_of(client: str, project: Project | None) -> str:
    hooks = HOOKS[client]
    return clients.resolve((hooks.project if project else hooks.user,), project)[0]


def are_in(text: str) -> bool:
    return bool(_OURS.search(text))


def stand_in(path: str) -> bool:
    return are_in(folders.read_text(path))


def is_wired(project: Project, client: str) -> bool:
    return any(stand_in(path_of(client, owner)) for owner in (None, project))


def _words(client: str) -> list[str]:
    return [*launch.command("memory_rlm.hooks", stdlib_only=True), "hook", client]


def _for_powershell(words: list[str]) -> str:
    quoted = ("'" + re.sub("(['‘’])", r"\1\1", word) + "'" for word in words)
    return f"& {' '.join(quoted)}; exit 0"


def _entry(client: str, event: str, for_project: bool) -> dict[str, Any]:
    words = [*_words(client), event, *(["project"] if for_project else [])]
    line = shlex.join(word.replace(os.sep, "/") for word in words)
    if client == "copilot":
        lines = {"bash": line, "powershell": _for_powershell(words)}
        return {"type": "command", **lines, "timeoutSec": _TIMEOUT_SECONDS}
    timeout = _TIMEOUT_SECONDS
    if client == "gemini":
        # It takes any status above 1, such as that of a missing program, for a refusal.
        line, timeout = f"{line} || true", timeout * 1000
    elif (client, event) == ("codex", "SessionEnd"):
        timeout = _CODEX_END_SECONDS
    if sys.platform == "win32":
        line = _for_powershell(words)
    entry = {"type": "command", "command": line, "timeout": timeout}
    if client == "gemini":
        entry["name"] = "memory-rlm"
    matcher = HOOKS[client].matchers.get(event)
    group = {"matcher": matcher} if matcher else {}
    return group | (entry if client == "cursor" else {"hooks": [entry]})


def _table(text: str) -> Table:
    table = jsonc.load(text).get("hooks", {})
    if not isinstance(table, dict):
        raise Malformed('"hooks" should be a JSON object')
    return table


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and are_in(str(entry.get("command") or entry.get("bash")))


def _entries(item: object) -> list[Any]:
    """An item of an event's list is an entry, or a group of them."""
    inner = item.get("hooks") if isinstance(item, dict) else None
    return inner if isinstance(inner, list) else [item]


def _others(items: list[Any]) -> Iterator[Any]:
    for item in items:
        kept = [entry for entry in _entries(item) if not _is_ours(entry)]
        if kept == _entries(item):
            yield item
        elif kept:
            yield item | {"hooks": kept}


def _ours(text: str) -> dict[str, Any]:
    return {
        event: item
        for event, items in _table(text).items()
        for item in (items if isinstance(items, list) else [])
        if any(map(_is_ours, _entries(item)))
    }


def _with_only(text: str, event: str, items: list[Any], others: list[Any]) -> str:
    """The others keep their comments, unless an entry of ours has been moved in among them."""
    if any(other not in items for other in others):
        return jsonc.put(text, ("hooks", event), others)
    for index in reversed(range(len(items))):
        if items[index] not in others:
            text = jsonc.drop_item(text, ("hooks", event), index)
    return text


def _with_hooks(client: str, text: str, wanted: dict[str, Any]) -> str:
    """The text with these items, by event, as the only ones of ours."""
    table = _table(text)
    if wanted and HOOKS[client].has_version and "version" not in jsonc.load(text):
        text = jsonc.put(text, ("version",), 1)
    for event in dict.fromkeys([*wanted, *_ours(text)]):
        items = table.get(event, [])
        if not isinstance(items, list):
            raise Malformed(f'"hooks.{event}" should be a list')
        others = list(_others(items))
        if event not in wanted and not others:
            text = jsonc.drop(text, ("hooks", event))
        elif event not in wanted:
            text = _with_only(text, event, items, others)
        elif [item for item in items if item not in others] != [wanted[event]]:
            text = _with_only(text, event, items, others)
            text = jsonc.append(text, ("hooks", event), wanted[event])
    return text


def add(client: str, file: TextFile, for_project: bool) -> None:
    if client != "opencode":
        events = agents.adapter(client).HOOKS
        wanted = {event: _entry(client, event, for_project) for event in events}
        file.text = _with_hooks(client, file.text, wanted)
    elif file.text.strip() and not are_in(file.text):
        raise Malformed("it is not our plugin; give it another name")
    else:
        plugin = _PLUGIN.read_text(encoding="utf-8")
        plugin = plugin.replace("[/* level */]", json.dumps(["project"] if for_project else []))
        file.text = plugin.replace("[/* command */]", json.dumps(_words(client)))


def remove(client: str, file: TextFile, earlier: list[str]) -> None:
    """`earlier` is what the file may have held before. Only that knows of an empty table."""
    if client == "opencode":
        file.text, file.was_only_ours = "", True
        return
    present = _ours(file.text)
    for text in earlier:
        with suppress(Malformed):
            if _with_hooks(client, text, present) == file.text:
                file.text, file.was_only_ours = text, not text
                return
    file.text = _with_hooks(client, file.text, {})
    if not _table(file.text):
        file.text = jsonc.drop(file.text, ("hooks",))


def command_in(client: str, project: Project | None) -> list[str]:
    """The words of a hook that is wired. Empty if there is none."""
    if client not in HOOKS or not stand_in(path := path_of(client, project)):
        return []
    file = TextFile(path)
    with file.parsing():
        try:
            if client == "opencode":
                return [
                    str(w)
                    for found in _PLUGIN_COMMAND.findall(file.text)
                    for w in json.loads(found)
                ]
            for item in _ours(file.text).values():
                entry = next(filter(_is_ours, _entries(item)))
                return shlex.split(str(entry.get("command") or entry["bash"]).removeprefix("& "))
        except ValueError as error:
            raise Malformed(str(error)) from None
    return []
