"""Codex. Its sessions are `rollout-*.jsonl`, whose records were bare items in early versions."""

from __future__ import annotations

import os

from memory_rlm.capture.agents import common
from memory_rlm.capture.agents.common import mapping, number
from memory_rlm.capture.fields import label_field, objects, parse_object, path_field, text_field
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import SCRIPT, SDK
from memory_rlm.core.text import replace_spans, tag_content

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.event import Event

# fmt: off
HOOKS = {name: name for name in (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact", "SessionEnd",
)}
_IDLE_ITEMS = (
    "reasoning", "web_search_call", "tool_search_call", "tool_search_output", "ghost_snapshot",
    "image_generation_call", "compaction", "compacted", "world_state", "token_usage_record",
)
_OWN_OPENINGS = (
    "# AGENTS.md instructions", "<turn_aborted>", "<skill>", "<user_shell_command>",
    "<user_action>", "<subagent_notification>", "<hook_prompt",
)
# fmt: on
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_SENDERS = {"codex_exec": SCRIPT, "codex_sdk_ts": SDK}
_STATUS_LINES = ("Process exited with code ", "Exit code: ")
_RUNNING_LINE = "Process running with session ID "
_TAIL_BYTES = 256 * 1024
_MAX_TURNS_KEPT = 100


def _words(prompt: str) -> str:
    if prompt.startswith(("# Context from my IDE setup", "# Files mentioned by the user")):
        prompt = prompt.rpartition("## My request for Codex:")[2]
    return "" if prompt.lstrip().startswith(_OWN_OPENINGS) else common.without_ours(prompt)


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (text_field(block, "text") for block in objects(content))))


def _result(output: str) -> tuple[str, int | None, str]:
    """A tool's own output, its exit status, and the id of its process if that is still running."""
    if "metadata" in (early := mapping(output)):
        return text_field(early, "output"), number(mapping(early["metadata"]).get("exit_code")), ""
    head, mark, body = output.partition("\nOutput:\n")
    status, process = None, ""
    for line in head.split("\n")[:6]:
        if line.startswith(_STATUS_LINES):
            status = number(line.rpartition(" ")[2])
        elif line.startswith(_RUNNING_LINE):
            process = line.removeprefix(_RUNNING_LINE)
    return body if mark else output, status, process


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    if len(command) > 2 and command[-2] in ("-c", "-lc", "-Command"):
        return str(command[-1])
    import shlex

    return shlex.join(map(str, command))


def _folder(item: dict[str, Any], default: str) -> str:
    folder = path_field(item, "cwd")
    if folder.startswith("file://"):
        folder = folder[8:] if folder[9:10] == ":" else folder[7:]
        if "%" in folder:
            first, *escaped = folder.encode(errors="replace").split(b"%")
            parts = (bytes.fromhex(part[:2].decode()) + part[2:] for part in escaped)
            folder = (first + b"".join(parts)).decode(errors="replace")
    return folder or default


def _executed(item: dict[str, Any], cwd: str) -> list[Call]:
    if (status := number(item.get("exit_code"))) is None:
        return []
    command, output = _command_line(item.get("command")), text_field(item, "aggregated_output")
    return [common.shell(command, output, status, _folder(item, cwd))]


def _calls(name: str, given: dict[str, Any], output: str, cwd: str) -> list[Call]:
    text, status, process = _result(output)
    cwd = os.path.join(cwd, path_field(given, "workdir")).removesuffix(os.sep) or cwd
    command = given.get("cmd") or given.get("command")
    if isinstance(command, list) and command[:1] == ["apply_patch"]:
        name, given = "apply_patch", {"input": command[-1]}
    elif (line := _command_line(command)).startswith("apply_patch <<"):
        name, given = "apply_patch", {"input": line}
    if name == "apply_patch":
        from memory_rlm.capture.agents import patches

        edits = patches.calls(text_field(given, "input"), cwd)
        if status == 0 or text.startswith("Success"):
            return edits
        return common.failed(edits, text) if status or "failed" in text[:60] else []
    if name in _SHELLS and (process or status is not None):
        return [common.shell(_command_line(command), text, status, cwd, bool(process))]
    if name == "update_plan" and text.startswith("Plan updated"):
        return [common.todos(given.get("plan"), "step")]
    if name == "request_user_input":
        by_id, asked = mapping(mapping(text).get("answers")), objects(given.get("questions"))
        chosen = (mapping(by_id.get(str(each.get("id")))).get("answers") for each in asked)
        said = ["\n".join(map(str, each)) if isinstance(each, list) else "" for each in chosen]
        return [common.answers(asked, said)]
    return []


def _recorded_command(path: str, call_id: str, cwd: str) -> list[Call]:
    """The hook is told no exit status. A command that is not in the rollout yet waits for it."""
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
            lines = file.read().split(b"\n")
        for line in reversed(lines):
            if b'"CommandExecution"' in line and call_id.encode() in line:
                item = mapping(mapping(parse_object(line).get("payload")).get("item"))
                if item.get("id") == call_id:
                    return _executed(item, cwd)
    except (OSError, ValueError, BadInput):
        pass
    return []


def payload(event: str, fields: dict[str, Any]) -> Payload:
    fields = fields | {"hook_event_name": HOOKS[event], "prompt_id": fields.get("turn_id")}
    found = Payload(fields, "codex")
    found.prompt = _words(found.prompt)
    if found.transcript_path:
        found.last_message = ""  # The rollout has it, with its plan.
    if event == "PostToolUse":
        name, given = text_field(fields, "tool_name"), mapping(fields.get("tool_input"))
        call_id = label_field(fields, "tool_use_id") or ""
        if name == "Bash":
            calls = _recorded_command(found.transcript_path, call_id, found.cwd)
        else:
            given = given | {"input": given.get("command")}
            calls = _calls(name, given, _text(fields.get("tool_response")), found.cwd)
        found.calls = common.identified(calls, call_id)
    return found


def output(event: str, context: str, message: str) -> dict[str, Any]:
    injected = {"hookEventName": event, "additionalContext": context}
    return {"hookSpecificOutput": context and injected, "systemMessage": message}


def _name_of(thread: str) -> str:
    """Titles are kept apart from the rollouts, and the last one counts."""
    index = os.path.join(common.home_of("CODEX_HOME", ".codex"), "session_index.jsonl")
    rows = (mapping(line) for line in folders.read_text(index).split("\n") if thread in line)
    names = [text_field(row, "thread_name") for row in rows if row.get("id") == thread]
    return names[-1] if names else ""


def find(places: list[str]) -> list[str]:
    home = common.home_of("CODEX_HOME", ".codex")
    return [
        os.path.join(parent, name)
        for top in ("archived_sessions", "sessions")
        for parent, _, names in sorted(os.walk(os.path.join(home, top)))
        for name in sorted(names)
        if name.startswith("rollout-") and name.endswith(".jsonl")
    ]


def launch_folder(path: str, records: Iterable[dict[str, Any]], places: list[str]) -> str:
    for record in records:
        if record.get("type") in ("session_meta", "turn_context"):
            return path_field(mapping(record.get("payload")), "cwd")
        text = _text(record.get("content"))
        if text.startswith("<environment_context>"):
            early = text.partition("Current working directory: ")[2].partition("\n")[0]
            return tag_content(text, "cwd") or early
    return ""


class Reader(common.SessionReader):
    client = "codex"

    def read(self, record: dict[str, Any]) -> list[Event]:
        self.set_time(record.get("timestamp"))
        kind, body = record.get("type"), mapping(record.get("payload"))
        if kind == "session_meta" or (kind is None and "id" in record):
            self._begin(body or record)
        elif kind == "turn_context":
            self.carried["cwd"] = path_field(body, "cwd")
            self.carried["turn"] = label_field(body, "turn_id") or self.carried.get("turn")
        elif kind == "event_msg":
            events = self._event(body)
            return [] if self._is_inherited() else events
        elif "record_type" not in record and kind not in _IDLE_ITEMS:
            is_bare = kind != "response_item"
            if is_bare:
                self.carried["time"] += 0.001  # These have no time of their own.
            events = self._item(record if is_bare else body, is_bare)
            return [] if self._is_inherited() else events
        return []

    def _begin(self, meta: dict[str, Any]) -> None:
        if "thread" in self.carried:
            return  # A fork repeats that of its original.
        own = label_field(meta, "id") or self.carried["session"]
        self.carried.update(thread=own, session=own, forked=bool(meta.get("forked_from_id")))
        self.carried["branch"] = label_field(mapping(meta.get("git")), "branch")
        self.carried["sender"] = _SENDERS.get(str(meta.get("originator")))
        if isinstance(source := meta.get("source"), dict) and "custom" not in source:
            spawn = mapping(mapping(source.get("subagent")).get("thread_spawn"))
            parent = label_field(meta, "session_id") or label_field(spawn, "parent_thread_id")
            self.carried.update(session=parent or own, agent=own)

    def _is_inherited(self) -> bool:
        """Ids begin with their time, so the turns that a fork copied sort before its own id."""
        turn = self.carried.get("turn")
        return bool(self.carried.get("forked") and turn and turn < self.carried["thread"])

    def _prompt(self, text: str) -> list[Event]:
        events = self.prompt(_words(text), None)
        if events and not self._is_inherited():
            earlier = self.carried.get("prompts", [])[-_MAX_TURNS_KEPT:]
            self.carried["prompts"] = [*earlier, self.carried["time"]]
        return events

    def _event(self, event: dict[str, Any]) -> list[Event]:
        kind = event.get("type")
        if kind == "user_message":
            return self._prompt(text_field(event, "message"))
        if kind == "item_completed":
            return self._completed(mapping(event.get("item")))
        if kind == "thread_name_updated":
            return self.title(text_field(event, "thread_name"))
        if kind == "thread_rolled_back" and (count := number(event.get("num_turns"))):
            if prompts := self.carried.get("prompts"):
                began = prompts[-abs(count) :][0]
                self.rewinds.append((self.carried["session"], began, self.carried["time"]))
                self.carried["prompts"] = prompts[: -abs(count)]
        elif kind in ("task_started", "task_complete", "turn_aborted"):
            events = self._left_running()
            self.carried["turn"] = label_field(event, "turn_id")
            if agent := self.carried.get("agent"):
                events += self.ran([common.report(agent, text_field(event, "last_agent_message"))])
            elif kind == "task_complete":
                events += self.title(_name_of(self.carried["session"]))
            return events
        return []

    def _completed(self, item: dict[str, Any]) -> list[Event]:
        kind, item_id = item.get("type"), label_field(item, "id") or ""
        if kind == "UserMessage":
            return self._prompt(_text(item.get("content")))
        if kind == "CommandExecution" and (calls := _executed(item, self.cwd)):
            _, _, started = self.open_calls.pop(item_id, ("", {}, None))
            return self.ran(common.identified(calls, item_id), started)
        # A patch that a script of the model's applied has no call of its own.
        is_applied = kind == "FileChange" and item.get("status") == "completed"
        if not is_applied or item_id in self.open_calls:
            return []
        from memory_rlm.capture.agents import patches

        calls = []
        for path, change in mapping(item.get("changes")).items():
            change = mapping(change)
            lines = text_field(change, "unified_diff").splitlines()
            lines = lines or [f"+{line}" for line in text_field(change, "content").splitlines()]
            calls.append(patches.change(text_field(change, "type"), path, lines, self.cwd))
        return self.ran(common.identified(calls, item_id))

    def _item(self, item: dict[str, Any], is_bare: bool) -> list[Event]:
        kind = item.get("type")
        if kind == "message":
            if item.get("role") == "assistant":
                return self._reply(_text(item.get("content")))
            # Elsewhere these hold the client's own text too, and an event has what was typed.
            if is_bare and item.get("role") == "user":
                return self._prompt(_text(item.get("content")))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            given = mapping(item.get("arguments") or item.get("action")) or dict(item)
            name = text_field(item, "name") or "local_shell"
            self.open_call(label_field(item, "call_id") or "", name, given)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            result = item.get("output")
            result = result.get("content") if isinstance(result, dict) else result
            return self._finish(label_field(item, "call_id") or "", _text(result))
        elif kind not in _IDLE_ITEMS:
            return self.skip_unknown()
        return []

    def _reply(self, text: str) -> list[Event]:
        plan = tag_content(text, "proposed_plan")
        events = self.reply(replace_spans(text, "<proposed_plan>", "</proposed_plan>"), None)
        return events + self.ran([common.plan(plan)] if plan else [])

    def _finish(self, call_id: str, result: str) -> list[Event]:
        """A slow command's output and status come with the calls that poll it."""
        if call_id not in self.open_calls:
            return []
        name, given, started = self.open_calls.pop(call_id)
        text, status, process = _result(result)
        if name == "write_stdin":
            polled = str(given.get("session_id"))
            running = (i for i, call in self.open_calls.items() if call[1].get("process") == polled)
            if not (call_id := next(running, "")) or not (process or status is not None):
                return []
            name, given, started = self.open_calls.pop(call_id)
            text = text_field(given, "output") + text
            result = f"Exit code: {status}\nOutput:\n{text}"
        if process and name in _SHELLS:
            self.open_calls[call_id] = name, given | {"process": process, "output": text}, started
            return []
        return self.ran(common.identified(_calls(name, given, result, self.cwd), call_id), started)

    def _left_running(self) -> list[Event]:
        left, self.open_calls = self.open_calls, {}
        events = []
        for call_id, (name, given, _) in left.items():
            if "process" in given:
                result = f"{_RUNNING_LINE}0\nOutput:\n{given.get('output')}"
                events += self.ran(
                    common.identified(_calls(name, given, result, self.cwd), call_id)
                )
        return events
