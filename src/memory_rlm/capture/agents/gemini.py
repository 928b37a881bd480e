"""Gemini CLI. A session is a header with records, or in older versions one JSON object."""

from __future__ import annotations

import os

from memory_rlm.capture.agents import common
from memory_rlm.capture.agents.common import mapping, number
from memory_rlm.capture.fields import label_field, objects, path_field, text_field
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders
from memory_rlm.core.event import SDK
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.event import Event

# PreCompress is left out: it fires before every request, whether or not anything is compressed.
HOOKS = {
    "SessionStart": "SessionStart",
    "BeforeAgent": "UserPromptSubmit",
    "AfterTool": "PostToolUse",
    "AfterAgent": "Stop",
    "SessionEnd": "SessionEnd",
}
_OWN_OPENINGS = (
    "System: Please continue.",
    "System: Potential loop detected",
    "I ran the following shell command",
    "This is the Gemini CLI.",
)
_TRAILERS = ("Error: ", "Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")
_IDLE_TYPES = ("info", "warning", "error")


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = objects(content if isinstance(content, list) else [content])
    return "".join(text_field(part, "text") for part in parts if not part.get("thought"))


def _words(prompt: str) -> str:
    words = common.without_ours(prompt).partition("--- Content from referenced files ---")[0]
    is_own = words.strip().startswith(_OWN_OPENINGS) or "</state_snapshot>" in words
    return "" if is_own or words.strip() == "Please continue." else words


def _beside_chats(path: str, name: str) -> str:
    """A file of the client's for the session's project. Empty for a copy that lies elsewhere."""
    top = path.rpartition(f"{os.sep}chats{os.sep}")[0]
    return top and os.path.join(top, name)


def _shell(command: str, text: str, cwd: str) -> Call:
    """The exit status stands in the text, and only if it is not 0."""
    text = common.without_ours(text).strip()
    text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    lines, status, is_running = text.split("\n"), 0, "Output: " not in text
    while len(lines) > 1 and lines[-1].startswith(_TRAILERS):
        name, _, value = lines[-1].partition(": ")
        if name == "Error" and value != "(none)":
            break
        status = number(value) or 0 if name == "Exit Code" else status
        lines.pop()
    printed = "\n".join(lines).partition("Output: ")[2].removeprefix("(empty)")
    return common.shell(command, printed, status, cwd, is_running)


def _calls(name: str, given: dict[str, Any], text: str, shown: object, cwd: str) -> list[Call]:
    path = path_field(given, "file_path") or path_field(given, "absolute_path")
    original = mapping(shown).get("originalContent")
    if name == "run_shell_command":
        folder = path_field(given, "dir_path") or path_field(given, "directory")
        cwd = os.path.join(cwd, folder) if folder else cwd
        return [_shell(text_field(given, "command"), text, cwd)]
    if name == "replace":
        return [common.edit(path, cwd, given.get("old_string"), given.get("new_string"), original)]
    if name == "write_file":
        result = {"originalFile": original}
        return [common.on_file("Write", path, cwd, result, content=given.get("content"))]
    if name == "read_file":
        return [common.on_file("Read", path, cwd)]
    if name == "write_todos":
        return [common.todos(given.get("todos"), "description")]
    if name == "invoke_agent" and "Termination Reason: GOAL" in text:
        return [common.report(None, common.without_ours(text).partition("\nResult:\n")[2])]
    if name == "ask_user":
        said = mapping(mapping(common.without_ours(text)).get("answers"))
        asked = objects(given.get("questions"))
        return [common.answers(asked, [text_field(said, str(n)) for n in range(len(asked))])]
    return []


def payload(event: str, fields: dict[str, Any]) -> Payload:
    found = Payload(fields | {"hook_event_name": HOOKS[event]}, "gemini")
    found.prompt = _words(found.prompt)
    # `prompt_response` runs all of a turn's replies together; the transcript has them apart.
    if event == "AfterAgent" and not found.transcript_path:
        found.last_message = text_field(fields, "prompt_response")
    name = text_field(fields, "tool_name")
    if event == "AfterTool":
        given, result = mapping(fields.get("tool_input")), mapping(fields.get("tool_response"))
        text = _text(result.get("llmContent"))
        calls = _calls(name, given, text, result.get("returnDisplay"), found.cwd)
        if error := text_field(mapping(result.get("error")), "message"):
            calls = common.failed(calls, error)
        found.calls = common.keyed(calls)
    return found


def output(event: str, context: str, message: str) -> dict[str, Any]:
    injected = {"hookEventName": event, "additionalContext": context}
    return {"hookSpecificOutput": context and injected, "systemMessage": message}


def find(places: list[str]) -> list[str]:
    top = os.path.join(common.home_of("GEMINI_CLI_HOME"), ".gemini", "tmp")
    return [
        os.path.join(parent, name)
        for project in sorted(folders.names_in(top))
        for parent, _, names in sorted(os.walk(os.path.join(top, project, "chats")))
        for name in sorted(names)
        if name.endswith((".json", ".jsonl"))
    ]


def launch_folder(path: str, records: Iterable[dict[str, Any]], places: list[str]) -> str:
    """Older versions kept only a digest of the folder's path."""
    import hashlib

    if named := folders.read_text(_beside_chats(path, ".project_root")).strip():
        return named
    digest = next(iter(records), {}).get("projectHash")
    return next((p for p in places if hashlib.sha256(os.fsencode(p)).hexdigest() == digest), "")


def records_in(path: str, document: dict[str, Any], since: float) -> Iterator[dict[str, Any]]:
    yield {name: value for name, value in document.items() if name != "messages"}
    yield from objects(document.get("messages"))
    yield {"$set": {"summary": document.get("summary")}}


class Reader(common.SessionReader):
    client = "gemini"

    def read(self, record: dict[str, Any]) -> list[Event]:
        if "sessionId" in record:
            own = label_field(record, "sessionId") or self.carried["session"]
            if record.get("kind") == "subagent":
                self.carried.update(agent=own, session=well_formed(self.carried["folder"]))
            else:
                self.carried["session"] = own
            self.set_time(record.get("startTime"))
        elif "$set" in record:
            changed = mapping(record["$set"])
            events = [e for each in objects(changed.get("messages")) for e in self._message(each)]
            return events + self.title(text_field(changed, "summary"))
        elif not ("$patch" in record or "$rewindTo" in record):
            return self._message(record)
        return []

    def _message(self, message: dict[str, Any]) -> list[Event]:
        """The client writes a message again whenever one of its calls moves on."""
        self.set_time(message.get("timestamp"))
        kind, message_id = message.get("type"), label_field(message, "id")
        if kind == "user":
            return self._prompt(message, message_id)
        if kind != "gemini":
            return [] if kind in _IDLE_TYPES else self.skip_unknown()
        events, started = (
            self.reply(_text(message.get("content")), message_id),
            self.carried["time"],
        )
        for call in objects(message.get("toolCalls")):
            if call.get("status") in ("success", "error"):
                self.set_time(call.get("timestamp"))
                events += self.ran(self._finished(call), started)
        return events

    def _prompt(self, message: dict[str, Any], message_id: str | None) -> list[Event]:
        words, shown = _words(_text(message.get("content"))), _text(message.get("displayContent"))
        if words and not self.carried.get("is_typed"):
            self.carried["is_typed"] = self._is_typed((shown or words).strip())
            # An editor's prompts are not logged either, so a second one shows that a person speaks.
            self.carried["sender"] = None if self.carried["is_typed"] else SDK
        return self.prompt(shown if words and shown[:1] == "/" else words, message_id, words)

    def _is_typed(self, text: str) -> bool:
        """The client logs each line that is entered at its own prompt, and none that `-p` sends."""
        if not (log := _beside_chats(self.carried.get("path", ""), "logs.json")):
            return True
        lines = objects(mapping(f'{{"lines": {folders.read_text(log)}}}').get("lines"))
        # After `/clear` it goes on logging under the id of the session before.
        session = self.carried["session"]
        return any(li.get("sessionId") == session or li.get("message") == text for li in lines)

    def _finished(self, call: dict[str, Any]) -> list[Call]:
        first = next(iter(objects(call.get("result"))), {})
        response = mapping(mapping(first.get("functionResponse")).get("response"))
        name, given = text_field(call, "name"), mapping(call.get("args"))
        text = text_field(response, "output")
        calls = _calls(name, given, text, call.get("resultDisplay"), self.cwd)
        if call["status"] == "error":
            calls = common.failed(calls, common.without_ours(text_field(response, "error")))
        return common.keyed(calls, label_field(call, "id") or str(self.carried["time"]))
