"""Transcript records become events."""

from __future__ import annotations

import zlib

from memory_rlm.capture import messages, tools
from memory_rlm.capture.call import Call
from memory_rlm.capture.context import EventContext
from memory_rlm.capture.fields import content_text, label_field, object_field, objects, text_field
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import BY_TRANSCRIPT, REQUEST, SCHEDULER, TITLE, UNNAMED_AGENT, Event
from memory_rlm.core.paths import roots_for
from memory_rlm.core.text import tag_content
from memory_rlm.core.times import parse_timestamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.core.project import Project

_MAX_OPEN_CALLS = 200
_MAX_REWOUND_PROMPTS = 100
_MAX_REPLIES_KEPT = 2000
_TITLE_LIMIT = 300
# By a record's type, the field that holds a title and who wrote it.
_TITLES = {
    "ai-title": ("aiTitle", "client"),
    "custom-title": ("customTitle", "person"),
    "summary": ("summary", "summary"),
}


class RecordReader:
    """Reads a file's records in order. With `carried`, another can go on from a settled point."""

    def __init__(self, project: Project, launch_folder: str, carried: dict[str, Any]) -> None:
        self.project = project
        self.launch_folder = launch_folder
        self.carried = carried
        self.open_calls: dict[str, tuple[str, dict[str, Any], float]] = {}
        self.last_result_time = 0.0
        self.queued_prompts: list[str] = []
        self.typed_command = ""
        self.roots_by_cwd: dict[str, list[str]] = {}
        self.reply_times: dict[str | None, float] = {}
        # The session, start and end of each stretch that the person went back on.
        self.rewinds: list[tuple[str, float, float]] = []

    @property
    def settled(self) -> bool:
        """Nothing that was read is still waiting for a later record."""
        return not (self.open_calls or self.queued_prompts or self.typed_command)

    def read(self, record: dict[str, Any]) -> list[Event]:
        kind = str(record.get("type"))
        if kind == "user":
            return self._user(record)
        if kind == "assistant":
            return self._assistant(record)
        if kind == "queue-operation":
            return self._queue_operation(record)
        if kind in _TITLES:
            return self._title(record, *_TITLES[kind])
        attachment = record.get("attachment")
        if isinstance(attachment, dict) and attachment.get("type") == "queued_command":
            typed = _is_from_person(attachment) and _is_from_person(record)
            if typed or attachment.get("commandMode") == "task-notification":
                prompt = content_text(attachment.get("prompt"))
                return messages.from_prompt(
                    self._context(record), prompt, label_field(record, "uuid")
                )
        return []

    def _title(self, record: dict[str, Any], field: str, source: str) -> list[Event]:
        """These records have no time, and a summary may be of another session."""
        text = text_field(record, field).strip()
        # A model has written it from the prompts as they were typed.
        if not (text and self.carried.get("asked")) or self.carried.get("private"):
            return []
        context = self._context({})
        if source == "summary":
            context.time = self.reply_times.get(label_field(record, "leafUuid"), 0)
        checksum = zlib.crc32(f"{context.session_id} {source} {text}".encode(errors="replace"))
        text, detail = context.clean(text, _TITLE_LIMIT), {"source": source}
        return (
            [context.event(TITLE, text, f"title:{checksum}", None, detail)] if context.time else []
        )

    def _context(self, record: dict[str, Any]) -> EventContext:
        carried = self.carried
        if stamp := text_field(record, "timestamp"):
            if (time := parse_timestamp(stamp)) is None:
                raise BadInput("timestamp is not an ISO 8601 time")
            carried["time"] = time
        if "gitBranch" in record:
            branch = label_field(record, "gitBranch")
            carried["branch"] = None if branch == "HEAD" else branch
        carried["session"] = label_field(record, "sessionId") or carried["session"]
        cwd = text_field(record, "cwd") or self.launch_folder
        if cwd not in self.roots_by_cwd:
            self.roots_by_cwd[cwd] = roots_for(self.project, self.launch_folder, cwd)
        agent = (
            (label_field(record, "agentId") or UNNAMED_AGENT) if record.get("isSidechain") else None
        )
        context = EventContext(
            self.project,
            self.roots_by_cwd[cwd],
            carried["session"],
            carried["time"],
            BY_TRANSCRIPT,
            carried.get("branch"),
            agent,
            carried.get("turn"),
        )
        if _is_scheduled(record):
            context.sender = SCHEDULER
        elif record.get("promptSource") != "typed":
            context.sender = messages.sender_at(label_field(record, "entrypoint") or "")
        return context

    def _assistant(self, record: dict[str, Any]) -> list[Event]:
        message = object_field(record, "message")
        if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return []
        context = self._context(record)
        if not context.agent and record.get("parentUuid"):
            self.carried["last_reply"] = label_field(record, "uuid")
        for block in objects(message.get("content")):
            if block.get("type") == "tool_use":
                call = text_field(block, "name"), object_field(block, "input"), context.time
                self.open_calls[text_field(block, "id")] = call
                self.carried["used_tools"] = True
                if len(self.open_calls) > _MAX_OPEN_CALLS:
                    del self.open_calls[next(iter(self.open_calls))]
        text, uuid = content_text(message.get("content")), label_field(record, "uuid")
        if not text:
            return []
        if not context.agent:
            if len(self.reply_times) < _MAX_REPLIES_KEPT:
                self.reply_times[uuid] = context.time
            return messages.reply(context, text, uuid)
        # Keep a subagent's report, but not its running commentary or the client's warm-up chats.
        if message.get("stop_reason") == "end_turn" and self.carried.get("used_tools"):
            return messages.report(context, context.agent, text, uuid)
        return []

    def _user(self, record: dict[str, Any]) -> list[Event]:
        content = object_field(record, "message").get("content")
        uuid = label_field(record, "uuid")
        results = [block for block in objects(content) if block.get("type") == "tool_result"]
        text = content_text(content)
        starts_turn = not results and not record.get("isSidechain") and _is_from_person(record)
        if prompt_id := label_field(record, "promptId"):
            self.carried["turn"] = prompt_id
        elif starts_turn:
            self.carried["turn"] = uuid
        context = self._context(record)
        cwd = text_field(record, "cwd") or self.launch_folder

        events = []
        for block in results:
            structured = record.get("toolUseResult") if len(results) == 1 else None
            events += self._tool_result(context, block, structured, cwd)
        if starts_turn:
            self.open_calls.clear()
            self.queued_prompts = [prompt for prompt in self.queued_prompts if prompt != text]
        if text.startswith("<bash-input>"):
            self.typed_command = tag_content(text, "bash-input")
            return events
        command, self.typed_command = self.typed_command, ""
        if command and text.startswith("<bash-std"):
            streams = {name: tag_content(text, f"bash-{name}") for name in ("stdout", "stderr")}
            call = Call("Bash", uuid, {"command": command}, streams, False, cwd)
            status = tag_content(text, "bash-exit-code")
            call.failed, call.lacks_status = status not in ("", "0"), not status
            return tools.from_call(context, call)
        is_prompt = _is_from_person(record) or _is_scheduled(record)
        if text and (is_prompt or text.startswith("<task-notification>")):
            events += messages.from_prompt(context, text, uuid)
            self.carried["asked"] = True
            if any("[private]" in event.text for event in events):
                self.carried["private"] = True
        if text and not results and not context.agent and "parentUuid" in record:
            self._follow_tree(record, context, any(event.type == REQUEST for event in events))
        return events

    def _follow_tree(self, record: dict[str, Any], context: EventContext, is_prompt: bool) -> None:
        """After a rewind, a record hangs where an earlier prompt hung.

        Ancestry alone does not tell: the client also leaves gaps and stray branches in the tree.
        """
        parent, reply = label_field(record, "parentUuid"), self.carried.get("last_reply")
        uuid, prompts = label_field(record, "uuid"), self.carried.get("prompts", [])
        for index, (own, began, *places) in enumerate(prompts):
            if own == uuid:
                return
            # Every file has one root, so a second is a rewind only if the records form a tree.
            if parent in places and (parent or reply) and began < context.time:
                self.rewinds.append((context.session_id, began, context.time))
                prompts = prompts[:index]
                break
        if is_prompt:
            # Of prompts in a row, only the first follows that reply.
            is_first = reply and not any(reply in prompt for prompt in prompts[-1:])
            prompts = [*prompts, [uuid, context.time, parent, *([reply] if is_first else [])]]
        self.carried["prompts"] = prompts[-_MAX_REWOUND_PROMPTS:]

    def _tool_result(
        self, context: EventContext, block: dict[str, Any], structured: object, cwd: str
    ) -> list[Event]:
        call_id = text_field(block, "tool_use_id")
        if call_id not in self.open_calls:
            return []
        name, arguments, started = self.open_calls.pop(call_id)
        # Calls that were asked for together and that may write run one after another.
        started, self.last_result_time = max(started, self.last_result_time), context.time
        failed = block.get("is_error") is True
        call = Call(
            name, label_field(block, "tool_use_id"), arguments, structured, failed, cwd, started
        )
        call.text = content_text(block.get("content"))
        return tools.from_call(context, call)

    def _queue_operation(self, record: dict[str, Any]) -> list[Event]:
        """Some versions record a prompt that is typed in the middle of a turn only here."""
        operation, prompt = record.get("operation"), content_text(record.get("content"))
        if operation == "enqueue":
            self.queued_prompts.append(prompt)
        elif operation in ("dequeue", "remove") and self.queued_prompts:
            index = self.queued_prompts.index(prompt) if prompt in self.queued_prompts else 0
            prompt = self.queued_prompts.pop(index)
            if operation == "remove":
                return messages.from_prompt(self._context(record), prompt)
        else:
            self.queued_prompts.clear()
        return []


def _is_from_person(fields: dict[str, Any]) -> bool:
    origin = fields.get("origin")
    if isinstance(origin, dict) and origin.get("kind") not in (None, "human", "user"):
        return False
    if fields.get("commandMode", "prompt") != "prompt":
        return False
    return not (fields.get("isMeta") or fields.get("isCompactSummary"))


def _is_scheduled(record: dict[str, Any]) -> bool:
    return record.get("isMeta") is True and record.get("promptSource") == "system"
