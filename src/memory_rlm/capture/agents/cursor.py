"""Cursor. Its transcripts have no ids and no results, and at most each prompt's minute."""

from __future__ import annotations

import os
import re

from memory_rlm.capture.agents import common
from memory_rlm.capture.agents.common import mapping, number
from memory_rlm.capture.fields import content_text, object_field, objects, path_field, text_field
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders
from memory_rlm.core.text import tag_content, well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.event import Event

HOOKS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "afterFileEdit": "PostToolUse",
    "afterAgentResponse": "Stop",
    "sessionEnd": "SessionEnd",
}
_TAKING_CONTEXT = ("sessionStart", "postToolUse")
_STAMP = r"(\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d) ([AP])M \(UTC(?:([+-]\d\d?)(?::(\d\d))?)?\)"
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()


def _calls(name: str, arguments: object, printed: object, cwd: str) -> list[Call]:
    given = mapping(arguments)
    path = path_field(given, "path") or path_field(given, "file_path")
    if name == "Shell":
        result = mapping(printed)
        streams = (text_field(result, stream) for stream in ("stdout", "output", "stderr"))
        text = "\n".join(filter(None, streams))
        cwd = path_field(given, "working_directory") or path_field(given, "cwd") or cwd
        status = number(result.get("exitCode"))
        return [common.shell(text_field(given, "command"), text, status, cwd)]
    if name in ("Read", "ReadFile"):
        return [common.on_file("Read", path, cwd)]
    if name == "Write":
        return [common.on_file("Write", path, cwd, content=given.get("contents"))]
    if name == "StrReplace":
        return [common.edit(path, cwd, given.get("old_string"), given.get("new_string"))]
    if name == "ApplyPatch" and isinstance(arguments, str):
        from memory_rlm.capture.agents import patches

        return patches.calls(arguments, cwd)
    if name == "TodoWrite" and not given.get("merge"):
        return [common.todos(given.get("todos"), "content")]
    return [common.plan(text_field(given, "plan"))] if name == "CreatePlan" else []


def payload(event: str, fields: dict[str, Any]) -> Payload:
    roots = fields.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else fields.get("cwd")
    if isinstance(root, str) and root[2:3] == ":":
        root = root.removeprefix("/")  # On Windows it is the path of a URL.
    named = {
        "hook_event_name": HOOKS[event],
        "session_id": fields.get("conversation_id") or fields.get("session_id"),
        "prompt_id": fields.get("generation_id"),
        "cwd": root,
        "source": "startup",
        "last_assistant_message": fields.get("text"),
        "transcript_path": fields.get("transcript_path") if event == "sessionEnd" else None,
    }
    found = Payload(fields | named, "cursor")
    found.shows_messages, found.takes_context = False, event in _TAKING_CONTEXT
    name, cwd = text_field(fields, "tool_name"), path_field(fields, "cwd") or found.cwd
    calls = []
    if event == "afterFileEdit":
        path, edits = path_field(fields, "file_path"), fields.get("edits")
        calls = [common.on_file("Edit", path, cwd, {"originalFile": None}, edits=edits)]
    elif event == "postToolUse" and name not in ("Write", "StrReplace", "ApplyPatch"):
        calls = _calls(name, fields.get("tool_input"), fields.get("tool_output"), cwd)
    elif event == "postToolUseFailure" and fields.get("failure_type") != "permission_denied":
        calls = _calls(name, fields.get("tool_input"), None, cwd)
        calls = common.failed(calls, text_field(fields, "error_message"))
    found.calls = [] if fields.get("is_interrupt") is True else common.keyed(calls)
    return found


def output(event: str, context: str, message: str) -> dict[str, Any]:
    return {"additional_context": context}


def _folder_name(place: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", place).strip("-").lower()


def find(places: list[str]) -> list[str]:
    top = os.path.join(folders.home(), ".cursor", "projects")
    projects = set(map(_folder_name, places))
    return [
        os.path.join(parent, name)
        for project in sorted(folders.names_in(top))
        if _folder_name(project) in projects
        for parent, _, names in sorted(os.walk(os.path.join(top, project, "agent-transcripts")))
        for name in sorted(names)
        if name.endswith(".jsonl")
    ]


def launch_folder(path: str, records: Iterable[dict[str, Any]], places: list[str]) -> str:
    name = os.path.basename(path.partition(f"{os.sep}agent-transcripts{os.sep}")[0])
    return next((place for place in places if _folder_name(place) == _folder_name(name)), "")


def _iso_time(stamp: str) -> str | None:
    """From "Monday, Aug 24, 2026, 3:01 PM (UTC-5)"."""
    found = re.search(_STAMP, stamp[:100])
    if not found or found[1] not in _MONTHS:
        return None
    month, day, year, hour, minute, half, zone, zone_minutes = found.groups()
    clock = f"{int(hour) % 12 + (12 if half == 'P' else 0):02}:{minute}"
    offset = f"{int(zone or 0):+03}:{zone_minutes or '00'}"
    return f"{year}-{_MONTHS.index(month) + 1:02}-{int(day):02}T{clock}{offset}"


class Reader(common.SessionReader):
    client = "cursor"
    is_dated = False

    def read(self, record: dict[str, Any]) -> list[Event]:
        carried, role = self.carried, record.get("role")
        if role not in ("user", "assistant"):
            return [] if record.get("type") == "turn_ended" else self.skip_unknown()
        if carried["folder"] == "subagents" and not carried.get("agent"):
            carried.update(agent=carried["session"], session=well_formed(carried["above"]))
        content = object_field(record, "message").get("content")
        text = content_text(content)
        carried["count"] = carried.get("count", 0) + 1
        record_id = f"{carried.get('agent') or carried['session']}:{carried['count']}"
        carried["time"] += 0.01
        if role == "user":
            before = carried["time"]
            self.set_time(_iso_time(tag_content(text.partition("<user_query>")[0], "timestamp")))
            if before - 60 < carried["time"] < before:
                carried["time"] = before  # Two prompts within a minute keep their order.
            # What stands around the query is the client's: rules, open files and the like.
            if text.lstrip().startswith("<"):
                text = tag_content(text, "user_query")
            return self.prompt(common.without_ours(text), record_id)
        events = self.reply(text.replace("[REDACTED]", ""), record_id)
        for index, block in enumerate(objects(content)):
            if block.get("type") == "tool_use":
                calls = _calls(text_field(block, "name"), block.get("input"), None, self.cwd)
                events += self.ran(common.keyed(calls, f"{record_id}:{index}"))
        return events
