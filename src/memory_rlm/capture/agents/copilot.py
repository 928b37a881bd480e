"""GitHub Copilot CLI. A session is the `events.jsonl` in a folder that is named after it."""

from __future__ import annotations

import os

from memory_rlm.capture.agents import common
from memory_rlm.capture.agents.common import mapping, number
from memory_rlm.capture.fields import label_field, path_field, text_field
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders
from memory_rlm.core.event import SCRIPT, SDK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.event import Event

HOOKS = {
    "sessionStart": "SessionStart",
    "userPromptSubmitted": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "agentStop": "Stop",
    "sessionEnd": "SessionEnd",
}
# fmt: off
_FAMILIES = (
    "abort", "assistant", "hook", "model", "permission", "session", "skill", "subagent", "system",
    "tool", "user",
)
# fmt: on
# These are known by their text and their record, so they wait for the transcript.
_SPOKEN = ("ask_user", "task")
# The system prompt has one of these where a person is there, and neither for the SDK's scripts.
_PERSONS_SECTIONS = ("<ask_user>", "<self_documentation>")
_MAX_SHUTDOWN_BYTES = 1 << 17


def _sessions_folder() -> str:
    return os.path.join(common.home_of("COPILOT_HOME", ".copilot"), "session-state")


def _shell(command: str, text: str, cwd: str) -> Call:
    """The last line tells how the command ended."""
    printed, _, last = text.rstrip().rpartition("\n")
    if not (last.startswith("<") and last.endswith(">")):
        return common.shell(command, text, None, cwd)
    status = number(last[:-1].rpartition("exit code ")[2])
    return common.shell(command, printed, status, cwd, running=status is None)


def _calls(name: str, arguments: object, text: str, cwd: str) -> list[Call]:
    given = mapping(arguments)
    text = text.partition(f'\n\nTool "{name}" succeeded. Additional guidance')[0]
    if name == "str_replace_editor":
        name = text_field(given, "command")
    if name in ("bash", "powershell"):
        return [_shell(text_field(given, "command"), common.without_ours(text), cwd)]
    if name in ("edit", "str_replace"):
        path = path_field(given, "path")
        return [common.edit(path, cwd, given.get("old_str"), given.get("new_str"))]
    if name == "create":
        path = path_field(given, "path")
        return [common.on_file("Write", path, cwd, content=given.get("file_text"))]
    if name == "view":
        return [common.on_file("Read", path_field(given, "path"), cwd)]
    if name == "apply_patch":
        from memory_rlm.capture.agents import patches

        return patches.calls(text_field(given, "input") if given else str(arguments), cwd)
    if name == "update_todo":
        lines = (line.strip() for line in text_field(given, "todos").splitlines())
        states = {"- [ ]": "pending", "- [x]": "completed"}
        items = [{"text": li[5:], "status": states[li[:5]]} for li in lines if li[:5] in states]
        return [common.todos(items, "text")]
    if name == "exit_plan_mode":
        return [common.plan(text_field(given, "summary"))]
    if name == "task":
        return [common.report(None, text)] if given.get("mode") != "background" else []
    if name == "ask_user" and text.startswith(("User responded: ", "User selected: ")):
        answer = text.partition(": ")[2]
        options = [{"label": answer}] if text.startswith("User selected") else []
        question = {"question": given.get("question") or given.get("message"), "options": options}
        return [common.answers([question], [answer])]
    return []


def payload(event: str, fields: dict[str, Any]) -> Payload:
    session = label_field(fields, "sessionId") or ""
    path = os.path.join(_sessions_folder(), os.path.basename(session), "events.jsonl")
    named = {"hook_event_name": HOOKS[event], "session_id": session}
    named["transcript_path"] = fields.get("transcriptPath") or path
    named["source"] = "resume" if fields.get("source") == "resume" else "startup"
    found = Payload(fields | named, "copilot")
    found.shows_messages = False
    # A subagent's hooks pose as a session that has no folder. Its parent's transcript has it all.
    if "agentId" in fields or not os.path.isdir(os.path.dirname(found.transcript_path)):
        found.prompt = ""
        return found
    found.is_transcript_late = True
    if (name := text_field(fields, "toolName")) and name not in _SPOKEN:
        result = mapping(fields.get("toolResult"))
        text = text_field(result, "textResultForLlm")
        calls = _calls(name, fields.get("toolArgs"), text, found.cwd)
        if event == "postToolUseFailure" or result.get("resultType") == "failure":
            calls = common.failed(calls, text_field(fields, "error") or text)
        elif result.get("resultType") != "success":
            calls = []
        found.calls = common.keyed(calls)
    return found


def output(event: str, context: str, message: str) -> dict[str, Any]:
    return {"additionalContext": context}


def is_closed(path: str, since: float) -> bool:
    """Whether its last record, written after `since`, is the one that ends a session."""
    if not os.path.isfile(path) or os.path.getmtime(path) < since:
        return False
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _MAX_SHUTDOWN_BYTES, 0))
        last = file.read().rstrip().rpartition(b"\n")[2]
    return b'"session.shutdown"' in last


def find(places: list[str]) -> list[str]:
    """Early versions kept each session in a file beside where its folder now is."""
    paths = (os.path.join(_sessions_folder(), n) for n in folders.names_in(_sessions_folder()))
    files = (p if p.endswith(".jsonl") else os.path.join(p, "events.jsonl") for p in paths)
    return sorted(filter(os.path.isfile, files))


def launch_folder(path: str, records: Iterable[dict[str, Any]], places: list[str]) -> str:
    for record in records:
        data = mapping(record.get("data"))
        if cwd := path_field(mapping(data.get("context")), "cwd"):
            return cwd
        if data.get("infoType") == "folder_trust":
            return text_field(data, "message").removeprefix("Folder ").partition(" has been ")[0]
    return ""


class Reader(common.SessionReader):
    client = "copilot"
    _last_prompt: tuple[Event, ...] = ()

    @property
    def settled(self) -> bool:
        """Who sent a prompt may be in a record that is not written yet."""
        return not (self.open_calls or self._last_prompt)

    def read(self, record: dict[str, Any]) -> list[Event]:
        self.set_time(record.get("timestamp"))
        kind, data = str(record.get("type")), mapping(record.get("data"))
        record_id = label_field(record, "id")
        agent = label_field(record, "agentId") or label_field(data, "parentToolCallId")
        self.carried["agent"] = agent
        if kind in ("session.start", "session.resume", "session.context_changed"):
            place = mapping(data.get("context")) or data
            self.carried["session"] = label_field(data, "sessionId") or self.carried["session"]
            self.carried.update(cwd=path_field(place, "cwd"), branch=label_field(place, "branch"))
        elif kind == "user.message" and not agent:
            # A source marks what a skill, a schedule or the client itself has sent.
            if data.get("source") in (None, "user") and not data.get("isAutopilotContinuation"):
                typed = common.without_ours(text_field(data, "content"))
                sent = text_field(data, "transformedContent").partition("</current_datetime>")[2]
                events = self.prompt(typed, record_id, sent)
                self._last_prompt = tuple(events)
                return events
        elif kind == "system.message" and not agent:
            return self._learn_sender(text_field(data, "content"))
        elif kind == "assistant.message":
            self._last_prompt = ()
            return self.reply(text_field(data, "content"), record_id)
        elif kind == "session.title_changed":
            return self.title(text_field(data, "title"))
        elif kind == "tool.execution_start":
            call_id, name = label_field(data, "toolCallId") or "", text_field(data, "toolName")
            self.open_call(call_id, name, data)
        elif kind == "tool.execution_complete":
            return self._finish(label_field(data, "toolCallId") or "", data)
        elif kind in ("abort", "session.shutdown"):
            self.open_calls.clear()
        elif kind.partition(".")[0] not in _FAMILIES:
            return self.skip_unknown()
        return []

    def _learn_sender(self, system_prompt: str) -> list[Event]:
        """Only this tells of a script, and it may follow the prompt, which is then given again."""
        sender = None if any(section in system_prompt for section in _PERSONS_SECTIONS) else SDK
        if "You are running in non-interactive mode" in system_prompt[:500]:
            sender = SCRIPT
        self.carried["sender"] = sender
        for event in self._last_prompt:
            event.detail.pop("sender", None)
            if sender:
                event.detail["sender"] = sender
        return list(self._last_prompt) if sender else []

    def _finish(self, call_id: str, data: dict[str, Any]) -> list[Event]:
        if call_id not in self.open_calls:
            return []
        name, start, started = self.open_calls.pop(call_id)
        text = text_field(mapping(data.get("result")), "content")
        calls = _calls(name, start.get("arguments"), text, self.cwd)
        if data.get("success") is False:
            error = mapping(data.get("error"))
            if error.get("code") in ("rejected", "denied"):
                return []
            calls = common.failed(calls, text_field(error, "message"))
        return self.ran(common.keyed(calls, call_id), started)
