"""Tool calls become events. A hook and a transcript both arrive at `from_call`."""

from __future__ import annotations

import os
import zlib

from memory_rlm.capture import privacy
from memory_rlm.capture.fields import content_text, label_field, objects, text_field
from memory_rlm.core import event as kinds
from memory_rlm.core.redact import is_hidden_in, private_lines
from memory_rlm.core.text import without_colours

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.capture.context import EventContext
    from memory_rlm.core.event import Event

OUTPUT_LIMIT = 2000
_COMMAND_LIMIT = 4000
_EDIT_LIMIT = 16_000
_PLAN_LIMIT = 20_000
_MAX_EDITS = 100
_SHELLS = ("Bash", "PowerShell")
_MAX_FILE_BYTES = 20 * 1024 * 1024
# A shorter line could stand anywhere in a file.
_MIN_CONTEXT_CHARS = 20


def from_call(context: EventContext, call: Call) -> list[Event]:
    if "memory-rlm" in call.name or "memory_rlm" in call.name:
        return []
    if call.failed:
        return _failure(context, call)
    if call.name.startswith("mcp__"):
        from memory_rlm.capture import mcp_edits

        return _listed_edits(context, call, mcp_edits.edited_files(context, call))
    convert = CONVERTERS.get(call.name)
    return convert(context, call) if convert else []


def _failure(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.capture import messages

    if messages.is_rejection(context, call.name, call.text):
        return messages.from_rejection(context, call.name, call.text, call.id)
    # In these cases the client never ran the tool.
    if call.text.startswith(("<tool_use_error>", "[Request interrupted")):
        return []
    if call.name in _SHELLS:
        return _command(context, call)
    if call.name.startswith("mcp__"):
        from memory_rlm.capture import mcp_edits

        paths = mcp_edits.named_paths(call)
    else:
        paths = list(filter(None, [call.file_path(required=False)]))
    files = [context.path(path) for path in paths]
    if any(privacy.is_excluded(context, path) for path in files):
        return []
    message = privacy.WITHHELD if any(map(privacy.is_secret_file, paths)) else call.text
    text = f"{' on '.join([f'{call.name} failed', *files])}: {message}"
    return [context.event(kinds.ERROR, context.clean(text, OUTPUT_LIMIT), call.id, files)]


def _listed_edits(context: EventContext, call: Call, editors: dict[str, str]) -> list[Event]:
    """An edit for each file, by the program that made it. What it wrote is not known."""
    events = []
    for path, program in editors.items():
        if not privacy.is_excluded(context, path):
            source_id = call.id and f"{call.id}:{zlib.crc32(path.encode()):08x}"
            text = f"Edited {path} with {context.clean(program, 100)}"
            events.append(context.event(kinds.CODE_EDIT, text, source_id, [path]))
    return events


def _read_end(path: str) -> tuple[str, bool]:
    """A file's text, or its end if it is huge, and whether that is all. Empty if unreadable."""
    try:
        if not os.path.isfile(path):
            return "", False
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            is_whole = size <= _MAX_FILE_BYTES
            file.seek(0 if is_whole else size - 4 * OUTPUT_LIMIT)
            return file.read(_MAX_FILE_BYTES).decode("utf-8", "replace"), is_whole
    except OSError:
        return "", False


def _output(call: Call) -> tuple[str, str]:
    """What may be stored of a command's output, and the two ends by which it is judged."""
    stdout, stderr = (text_field(call.result, name) for name in ("stdout", "stderr"))
    if "stdout" not in call.result:
        stdout, stderr = call.text, ""
    path = text_field(call.result, "persistedOutputPath")
    if not path and stdout.startswith("<persisted-output>"):
        path = stdout[:5000].partition("saved to: ")[2].partition("\n")[0].strip()
    end = ""
    # An imported transcript could name any file.
    if os.path.basename(os.path.dirname(path)) == "tool-results" and not os.path.islink(path):
        saved, is_whole = _read_end(path)
        # Without the middle, there is no telling whether the end lies within a private span.
        stdout, end = (saved, "") if is_whole else (stdout, saved)
    output = "\n".join(filter(None, (stdout, stderr)))
    end = (end or output[OUTPUT_LIMIT:])[-OUTPUT_LIMIT:]
    return output, without_colours(f"{output[:OUTPUT_LIMIT]}\n{end}")


def _has_failed(call: Call, command: str, ends: str) -> bool:
    from memory_rlm.core import shell

    if call.failed:
        return True
    if call.lacks_status and shell.complains(text_field(call.result, "stderr")[-OUTPUT_LIMIT:]):
        return True
    # A failure piped through `tail` arrives as a success.
    is_hidden = call.lacks_status or shell.hides_status(command)
    return is_hidden and shell.failed_unseen(command, ends)


def _command(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.core import shell

    command = text_field(call.input, "command", required=True).strip()
    ours = "memory-rlm" in command and "memory-rlm" in shell.programs(command[:9000])
    if not command or (ours and not shell.does_project_work(command.replace("memory-rlm", "true"))):
        return []
    output, ends = _output(call)
    failed = _has_failed(call, command[:_COMMAND_LIMIT], ends)
    editors = {}
    if call.name == "PowerShell" or shell.may_edit_files(command):
        from memory_rlm.capture import shell_edits

        editors = shell_edits.edited_files(context, call, command, ends)
    if ours or call.result.get("isImage"):
        output = ""
    # The command holds what it wrote, and need not spell out the folder that it ran in.
    written = [path for path, program in editors.items() if program not in ("cp", "mv", "git mv")]
    if any(privacy.is_secret_file(path) or privacy.is_excluded(context, path) for path in written):
        command = ""
    run = _run(context, call, kinds.ERROR if failed else kinds.BASH_CMD, command, output)
    edits = _listed_edits(context, call, editors)
    for edit in edits:
        edit.time -= 0.00001  # It was made before the command ended.
    # A hook recalls for the last event: what fixed the failure, or else the notes on the file.
    return [*edits, run] if failed else [run, *edits]


def _run(context: EventContext, call: Call, kind: str, command: str, output: str) -> Event:
    command, output = privacy.guard_command(context, command, output)
    if not command:
        return context.event(kind, f"A command on a private file {privacy.WITHHELD}", call.id)
    command = context.clean(command, _COMMAND_LIMIT)
    output = context.clean(
        privacy.guard_output(context, without_colours(output)), OUTPUT_LIMIT
    ).strip()
    detail: dict[str, Any] = {"command_length": len(command)}
    if call.result.get("interrupted") or call.result.get("backgroundTaskId"):
        detail["unfinished"] = True
    return context.event(kind, f"$ {command}\n{output}".rstrip(), call.id, detail=detail)


def _read(context: EventContext, call: Call) -> list[Event]:
    path = context.path(call.file_path())
    if privacy.is_excluded(context, path):
        return []
    return [context.event(kinds.FILE_READ, f"Read {path}", call.id, [path])]


def _changes(call: Call) -> list[tuple[str, str]]:
    if call.name == "NotebookEdit":
        return [(text_field(call.result, "old_source"), text_field(call.input, "new_source"))]
    if call.name == "Write":
        return [(_original(call), text_field(call.input, "content"))]
    edits = objects(call.input.get("edits"))[:_MAX_EDITS] or [call.input]
    return [(text_field(edit, "old_string"), text_field(edit, "new_string")) for edit in edits]


def _original(call: Call) -> str:
    names = ("originalFile", "originalFileContents", "original_file")
    return next(filter(None, (text_field(call.result, name) for name in names)), "")


def _may_be_hidden(context: EventContext, call: Call, changes: list[tuple[str, str]]) -> bool:
    """Whether an edit may lie within a private span or a key."""
    if call.name == "Write":
        return False
    if _original(call) or call.result.get("originalFile", "") is not None:
        return any(is_hidden_in(_original(call), old) for old, _ in changes)
    # A transcript leaves out a large file's text, so the file as it is now must clear the edit.
    places = [
        call.file_path(),
        *(os.path.join(r, context.path(call.file_path())) for r in context.roots),
    ]
    document, is_whole = _read_end(next(filter(os.path.isfile, places), ""))
    document = document.replace("\r\n", "\n")
    if not is_whole:
        return True
    if private_lines(document) or "PRIVATE KEY" in document:
        return any(document.count(new) != 1 or is_hidden_in(document, new) for _, new in changes)
    if context.client and context.seen == kinds.BY_HOOK:
        # The file is as this edit left it.
        texts = (old.lower() for old, _ in changes)
        return any("private>" in old or "private key" in old for old in texts)
    # It has no span now. If the edit's place is gone, a span may have gone with it.
    hunks = objects(call.result.get("structuredPatch"))
    lines = [str(line)[1:] for hunk in hunks for line in _as_list(hunk.get("lines"))]
    if any("private>" in line.lower() for line in lines):
        return True
    landmarks = [*lines[:200], *(new for _, new in changes)]
    return not any(len(text) >= _MIN_CONTEXT_CHARS and text in document for text in landmarks)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _edit(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.capture import definitions

    path = context.path(call.file_path())
    if privacy.is_excluded(context, path):
        return []
    if call.result.get("deleted"):
        return [context.event(kinds.CODE_EDIT, f"Deleted {path}", call.id, [path])]
    text = f"{'Wrote' if call.name == 'Write' else 'Edited'} {path}"
    changes = _changes(call)
    hidden = _may_be_hidden(context, call, changes)
    if hidden or privacy.is_secret_file(path) or privacy.is_pack(context, path):
        return [context.event(kinds.CODE_EDIT, f"{text} {privacy.WITHHELD}", call.id, [path])]
    limit = max(_EDIT_LIMIT // len(changes), 1000)
    body = ""
    names = []
    for old, new in changes:
        names += definitions.changed_by(path, _original(call), old, new)
        body += kinds.OLD_TEXT_MARK + context.clean(old, limit) if old else ""
        body += kinds.NEW_TEXT_MARK + context.clean(new, limit)
    # A name that stood only in a private span must not survive it.
    names = [name for name in dict.fromkeys(names) if "[private]" not in body or name in body]
    names = [name for name in context.clean(" ".join(names), 2000).split() if name.isidentifier()]
    text += f" ({', '.join(names)})" if names else ""
    detail = {"symbols": names} if names else None
    return [context.event(kinds.CODE_EDIT, text + body, call.id, [path], detail)]


def _todo_line(status: str, subject: str) -> str:
    return f"{kinds.TODO_MARKS.get(status, '[ ]')} {' '.join(subject.split())}"


def _todo_list(context: EventContext, call: Call) -> list[Event]:
    lines = [
        _todo_line(text_field(todo, "status"), text_field(todo, "content"))
        for todo in objects(call.input.get("todos"))
    ]
    text = context.clean("\n".join(["To-do list", *lines]), _PLAN_LIMIT)
    return [context.event(kinds.PLAN, text, call.id, detail={"todos": True})]


def _task(context: EventContext, call: Call) -> list[Event]:
    if call.result.get("success") is False:
        return []
    created = call.result.get("task")
    number = created.get("id") if isinstance(created, dict) else call.input.get("taskId")
    status = text_field(call.input, "status") or ("pending" if call.name == "TaskCreate" else "")
    fields = {"task": str(number or call.id), "status": status}
    fields["subject"] = " ".join(text_field(call.input, "subject").split())
    detail = {name: context.clean(value, 500) for name, value in fields.items() if value}
    heading = f"Task {fields['task']} {status or 'updated'}"
    heading += f": {fields['subject']}" if fields["subject"] else ""
    text = f"{heading}\n{text_field(call.input, 'description')}".strip()
    return [context.event(kinds.PLAN, context.clean(text, _PLAN_LIMIT), call.id, detail=detail)]


def _plan(context: EventContext, call: Call) -> list[Event]:
    plan = text_field(call.result, "plan") or text_field(call.input, "plan")
    return [context.event(kinds.PLAN, context.clean(plan, _PLAN_LIMIT), call.id)] if plan else []


def _agent_report(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.capture import messages

    text = content_text(call.result.get("content")) if call.result else call.text
    return messages.report(context, label_field(call.result, "agentId"), text, call.id)


def _background_report(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.capture import messages

    task = call.result.get("task")
    if not isinstance(task, dict) or task.get("task_type") != "local_agent":
        return []
    if task.get("status") != "completed":
        return []
    text = text_field(task, "result")
    if "[Tool: " in text:  # The report follows a log of the agent's calls.
        text = text.rpartition("[Tool: ")[2].partition("\n")[2]
    text = text.rpartition("--- RESULT ---")[2]
    return messages.report(context, label_field(task, "task_id"), text, call.id)


def _answers(context: EventContext, call: Call) -> list[Event]:
    from memory_rlm.capture import messages

    answers, notes = call.result.get("answers"), call.result.get("annotations")
    asked = objects(call.input.get("questions"))
    options = [option for question in asked for option in objects(question.get("options"))]
    offered = list(filter(None, (text_field(option, "label") for option in options)))
    events = messages.request(context, text_field(call.result, "response"), call.id)
    if not isinstance(answers, dict):
        return events
    for question, answer in answers.items():
        note = notes.get(question) if isinstance(notes, dict) else None
        note = note if isinstance(note, dict) else {}
        if isinstance(answer, str) and answer != "[No preference]" and not note.get("unanswered"):
            remark = text_field(note, "notes")
            detail: dict[str, object] = {"question": context.clean(question, 500)}
            if not remark and any(answer.startswith(label) for label in offered):
                detail["offered"] = 1
            events += messages.request(context, f"{answer}\n{remark}", call.id, **detail)
    return events


CONVERTERS: dict[str, Callable[[EventContext, Call], list[Event]]] = {
    **dict.fromkeys(_SHELLS, _command),
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit", "Write"), _edit),
    "Read": _read,
    "TodoWrite": _todo_list,
    "TaskCreate": _task,
    "TaskUpdate": _task,
    "ExitPlanMode": _plan,
    "Agent": _agent_report,
    "Task": _agent_report,
    "TaskOutput": _background_report,
    "AskUserQuestion": _answers,
}
