"""What the adapters share: their tools as Claude Code's calls, and the base of their readers."""

from __future__ import annotations

import os
import zlib

from memory_rlm.capture.call import Call
from memory_rlm.capture.context import EventContext
from memory_rlm.capture.fields import objects, parse_object, text_field
from memory_rlm.core import folders
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import BY_TRANSCRIPT, CALL_KEY_MARK, TITLE
from memory_rlm.core.paths import roots_for
from memory_rlm.core.text import replace_spans

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.core.event import Event
    from memory_rlm.core.project import Project

_MAX_OPEN_CALLS = 200
_TITLE_LIMIT = 300
_YEAR_3000 = 32_503_680_000
# For these, status 1 is an answer.
_ASKING = ("grep", "rg", "diff", "test", "[")


def mapping(value: object) -> dict[str, Any]:
    """An object, which a client may have written as JSON text. Anything else is an empty one."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return parse_object(value.encode(errors="replace"))
        except BadInput:
            return {}
    return value if isinstance(value, dict) else {}


def number(value: object) -> int | None:
    if isinstance(value, str) and len(value) < 12 and value.removeprefix("-").isdecimal():
        return int(value)
    return value if type(value) is int else None


def home_of(variable: str, *default: str) -> str:
    """A client's folder, which an environment variable may have moved."""
    value = os.environ.get(variable, "")
    return value if os.path.isabs(value) else os.path.join(folders.home(), *default)


def without_ours(text: str) -> str:
    """Clients keep what a hook injected within the prompt or the result that it followed."""
    for tag in ("hook_context", "memory-rlm"):
        text = replace_spans(text, f"<{tag}>", f"</{tag}>")
    return text


def shell(command: str, output: str, status: int | None, cwd: str, running: bool = False) -> Call:
    if status == 1 and any(program in command for program in _ASKING):
        from memory_rlm.core import shell_syntax

        commands, _ = shell_syntax.parse(command[:9000])
        is_asking = commands and commands[-1].words and commands[-1].words[0] in _ASKING
        if is_asking and not (output.strip() and "&&" in command):
            status = 0
    name = "PowerShell" if cwd[1:2] == ":" else "Bash"
    stdout = f"Exit code {status}\n{output}" if status else output
    result = {"stdout": stdout, "interrupted": running}
    call = Call(name, None, {"command": command}, result, bool(status), cwd)
    call.lacks_status = status is None
    return call


def on_file(name: str, path: str, cwd: str, result: object = None, **given: object) -> Call:
    if not path:
        raise BadInput("a file's path is missing")
    if not (os.path.isabs(path) or path[1:2] == ":"):
        path = os.path.join(cwd, path)
    # The file may be in another worktree than the session.
    folder = os.path.dirname(path) or cwd
    return Call(name, None, {"file_path": path, **given}, result, False, folder)


def edit(path: str, cwd: str, old: object, new: object, original: object = None) -> Call:
    """Without the file's earlier text, the file as it is now must show that nothing is private."""
    return on_file("Edit", path, cwd, {"originalFile": original}, old_string=old, new_string=new)


def todos(items: object, text_name: str) -> Call:
    listed = [
        {"content": text_field(item, text_name), "status": text_field(item, "status")}
        for item in objects(items)
        if item.get("status") != "cancelled"
    ]
    return Call("TodoWrite", None, {"todos": listed}, None, False)


def plan(text: str) -> Call:
    return Call("ExitPlanMode", None, {"plan": text}, None, False)


def report(agent: str | None, text: str) -> Call:
    return Call("Agent", None, {}, {"agentId": agent, "content": text}, False)


def answers(questions: object, given: list[str]) -> Call:
    """`given` has the person's answer to each question in turn."""
    asked = [text_field(question, "question") for question in objects(questions)]
    result = {"answers": dict(zip(asked, given, strict=False))}
    return Call("AskUserQuestion", None, {"questions": questions}, result, False)


def failed(calls: list[Call], error: str) -> list[Call]:
    """The tool as a whole failed. What follows an edit's first line of error quotes the file."""
    for call in calls[:1]:
        is_command = "command" in call.input
        call.failed, call.result = True, {}
        call.text = error if is_command else error.partition("\n")[0]
    return calls[:1]


def identified(calls: list[Call], call_id: str | None) -> list[Call]:
    """A patch is several calls under one id."""
    for index, call in enumerate(calls):
        call.id = call_id and (f"{call_id}:{index}" if index else call_id)
    return calls


def keyed(calls: list[Call], record_id: str = "") -> list[Call]:
    """Where hooks give no id, a call is paired with its record by its command or its file."""
    for call in calls:
        subject = call.input.get("command") or os.path.basename(call.file_path(required=False))
        kind = "Edit" if call.name == "Write" else call.name
        call.id = f"{record_id}{CALL_KEY_MARK}{zlib.crc32(ascii((kind, subject)).encode()):08x}"
    return calls


class SessionReader:
    """Reads a session's records in order. From a settled point, another goes on with `carried`."""

    client = ""
    # Whether the records tell when each thing happened.
    is_dated = True

    def __init__(self, project: Project, launch_folder: str, carried: dict[str, Any]) -> None:
        self.project = project
        self.launch_folder = launch_folder
        self.carried = carried
        self.open_calls: dict[str, tuple[str, dict[str, Any], float]] = {}
        self.rewinds: list[tuple[str, float, float]] = []
        self.expansions: list[tuple[Event, str]] = []
        self.unknown = 0
        self._roots: dict[str, list[str]] = {}

    @property
    def settled(self) -> bool:
        return not self.open_calls

    @property
    def cwd(self) -> str:
        return str(self.carried.get("cwd") or self.launch_folder or self.project.work_folder)

    def read(self, record: dict[str, Any]) -> list[Event]:
        raise NotImplementedError

    def set_time(self, stamp: object) -> None:
        """From ISO 8601 text or from milliseconds. Without either, the time stays."""
        from memory_rlm.core.times import parse_timestamp

        if stamp is None:
            return
        time = parse_timestamp(stamp) if isinstance(stamp, str) else None
        if isinstance(stamp, int | float) and 1e11 < stamp < _YEAR_3000 * 1000:
            time = stamp / 1000
        if time is None or not 0 < time < _YEAR_3000:
            raise BadInput("timestamp is not a time")
        self.carried["time"] = time

    def context(self, cwd: str = "") -> EventContext:
        carried, cwd = self.carried, cwd or self.cwd
        if cwd not in self._roots:
            self._roots[cwd] = roots_for(self.project, self.launch_folder or self.cwd, cwd)
        context = EventContext(
            self.project,
            self._roots[cwd],
            carried["session"],
            carried["time"],
            BY_TRANSCRIPT,
            carried.get("branch"),
            carried.get("agent"),
            carried.get("turn"),
        )
        context.client, context.sender = self.client, carried.get("sender")
        return context

    def skip_unknown(self) -> list[Event]:
        self.unknown += 1
        return []

    def open_call(self, call_id: str, name: str, given: dict[str, Any]) -> None:
        self.open_calls[call_id] = name, given, self.carried["time"]
        if len(self.open_calls) > _MAX_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]

    def ran(self, calls: list[Call], started: float | None = None) -> list[Event]:
        from memory_rlm.capture import tools

        events = []
        for call in calls:
            call.started = started
            events += tools.from_call(self.context(call.cwd), call)
        return events

    def prompt(self, text: str, record_id: str | None, sent: str = "") -> list[Event]:
        """`sent` is what the model and the hooks were given, which for a command is not `text`."""
        from memory_rlm.capture import messages

        context = self.context()
        events = messages.from_prompt(context, text, record_id)
        if events:
            self.carried["asked"] = True
            if sent and not sent.lstrip().startswith(text.strip()):
                expanded = context.clean(messages.typed_words(sent), messages.PROMPT_LIMIT)
                self.expansions.append((events[-1], expanded))
        if any("[private]" in event.text for event in events):
            self.carried["private"] = True
        return events

    def reply(self, text: str, record_id: str | None) -> list[Event]:
        """A subagent's running commentary is not kept."""
        from memory_rlm.capture import messages

        return [] if self.carried.get("agent") else messages.reply(self.context(), text, record_id)

    def title(self, text: str, source: str = "client") -> list[Event]:
        """A model has written it from the prompts as they were typed, private spans included."""
        if not (text.strip() and self.carried.get("asked")) or self.carried.get("private"):
            return []
        context = self.context()
        checksum = zlib.crc32(f"{context.session_id} {source} {text}".encode(errors="replace"))
        text = context.clean(text.strip(), _TITLE_LIMIT)
        return [context.event(TITLE, text, f"title:{checksum}", None, {"source": source})]
