"""A hook's payload, and the events that it holds."""

from __future__ import annotations

import os
import time

from memory_rlm.capture.context import EventContext
from memory_rlm.capture.fields import label_field, object_field, path_field, text_field
from memory_rlm.core.checkout import find_checkout
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import BY_HOOK, Event
from memory_rlm.core.paths import launch_folder_of, roots_for
from memory_rlm.core.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.project import Project


_AFTER_A_TOOL = ("PostToolUse", "PostToolUseFailure")
_MAX_DURATION_MS = 1e9


class Payload:
    """What the client sends to a hook. Raises BadInput if a field has the wrong type.

    Only the fields that belong to the payload's event are read; the others stay empty.
    For another `client` than Claude Code, its adapter renames the fields and sets `calls`.
    """

    __slots__ = (
        "agent_id",
        "agent_type",
        "calls",
        "client",
        "custom_instructions",
        "cwd",
        "duration",
        "error",
        "failed",
        "hook",
        "is_interrupt",
        "is_transcript_late",
        "last_message",
        "prompt",
        "prompt_id",
        "session_id",
        "shows_messages",
        "source",
        "takes_context",
        "tool_input",
        "tool_name",
        "tool_response",
        "tool_use_id",
        "transcript_path",
    )

    def __init__(self, fields: dict[str, Any], client: str = "") -> None:
        self.client = client
        self.calls: list[Call] = []
        # Whether the client passes this hook's output on to the model, and to the person.
        self.takes_context = self.shows_messages = True
        # Whether the client may write the transcript only after the session's last hook.
        self.is_transcript_late = False
        self.hook = text_field(fields, "hook_event_name", required=True)
        self.session_id = label_field(fields, "session_id") or ""
        if not self.session_id:
            raise BadInput("session_id is missing")
        self.cwd = path_field(fields, "cwd")
        self.transcript_path = path_field(fields, "transcript_path")
        self.agent_id = label_field(fields, "agent_id")
        self.prompt_id = label_field(fields, "prompt_id")
        self.prompt = self.source = self.custom_instructions = ""
        self.agent_type = self.last_message = self.tool_name = self.error = ""
        self.tool_use_id: str | None = None
        self.tool_input: dict[str, Any] = {}
        self.tool_response: object = None
        self.failed = self.is_interrupt = False
        self.duration: float | None = None  # In seconds.

        if self.hook in _AFTER_A_TOOL and not client:
            self._read_finished_call(fields)
        elif self.hook == "PreToolUse" and isinstance(fields.get("tool_input"), dict):
            self.tool_use_id = label_field(fields, "tool_use_id")
            self.tool_input = fields["tool_input"]
        elif self.hook == "UserPromptSubmit":
            self.prompt = text_field(fields, "prompt", required=True)
        elif self.hook == "SessionStart":
            self.source = text_field(fields, "source")
        elif self.hook == "PreCompact":
            self.custom_instructions = text_field(fields, "custom_instructions").strip()
        if self.hook in ("SubagentStart", "SubagentStop"):
            self.agent_type = text_field(fields, "agent_type")
        if self.hook in ("Stop", "SubagentStop"):
            self.last_message = text_field(fields, "last_assistant_message")

    def _read_finished_call(self, fields: dict[str, Any]) -> None:
        self.tool_name = text_field(fields, "tool_name", required=True)
        self.tool_use_id = label_field(fields, "tool_use_id")
        self.tool_input = object_field(fields, "tool_input")
        self.tool_response = fields.get("tool_response")
        self.failed = self.hook == "PostToolUseFailure" or bool(fields.get("error"))
        if self.failed:
            self.error = text_field(fields, "error")
        self.is_interrupt = fields.get("is_interrupt") is True
        duration = fields.get("duration_ms")
        if isinstance(duration, int | float) and 0 <= duration < _MAX_DURATION_MS:
            self.duration = duration / 1000


def context_of(project: Project, payload: Payload) -> EventContext:
    cwd = payload.cwd or project.work_folder
    launch_folder = launch_folder_of(cwd, payload.transcript_path)
    # The agent may have moved into another worktree of the same repository, or reach into one.
    cwd = next((call.cwd for call in payload.calls if call.cwd), cwd)
    roots = roots_for(project, launch_folder, cwd)
    checkout = find_checkout(os.path.realpath(cwd))
    branch = checkout.branch() if checkout and checkout.folder in roots else project.branch()
    context = EventContext(
        project,
        roots,
        payload.session_id,
        time.time(),
        BY_HOOK,
        branch and well_formed(branch),
        payload.agent_id,
        payload.prompt_id,
    )
    context.client = payload.client
    return context


def _from_call(context: EventContext, payload: Payload) -> list[Event]:
    from memory_rlm.capture import tools
    from memory_rlm.capture.call import Call

    if payload.client:
        return [event for call in payload.calls for event in tools.from_call(context, call)]
    call = Call(
        payload.tool_name,
        payload.tool_use_id,
        payload.tool_input,
        payload.error if payload.failed else payload.tool_response,
        payload.failed,
        payload.cwd,
        None if payload.duration is None else context.time - payload.duration,
    )
    return tools.from_call(context, call)


def to_events(context: EventContext, payload: Payload) -> list[Event]:
    if payload.hook in _AFTER_A_TOOL:
        return [] if payload.is_interrupt else _from_call(context, payload)

    from memory_rlm.capture import messages

    if not payload.client:
        context.sender = messages.sender_at(os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""))
    if payload.hook == "UserPromptSubmit":
        return messages.from_prompt(context, payload.prompt)
    if payload.custom_instructions:
        return messages.from_prompt(context, f"/compact {payload.custom_instructions}")
    if payload.hook == "Stop":
        return messages.reply(context, payload.last_message)
    # A subagent without a type is the client's own summariser.
    if payload.hook == "SubagentStop" and payload.agent_type:
        return messages.report(context, context.agent, payload.last_message)
    return []


def file_to_be_touched(context: EventContext, payload: Payload) -> str:
    """The file that a tool is about to read or edit, if any."""
    if payload.hook != "PreToolUse":
        return ""
    given = payload.tool_input
    path = text_field(given, "file_path") or text_field(given, "notebook_path")
    return path and context.path(path)
