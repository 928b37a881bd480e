"""OpenCode. Our plugin sends the hooks.

Its sessions are rows of a database, where one is named `opencode.db#ID`. Older versions kept a tree
of JSON files, and `opencode export` writes one object.
"""

from __future__ import annotations

import os
import sqlite3
import time

from memory_rlm.capture.agents import common
from memory_rlm.capture.agents.common import mapping, number
from memory_rlm.capture.fields import label_field, objects, path_field, text_field
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders
from memory_rlm.core.errors import BadInput
from memory_rlm.core.event import SCRIPT
from memory_rlm.core.text import tag_content
from memory_rlm.store import database

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from memory_rlm.capture.call import Call
    from memory_rlm.core.event import Event

HOOKS = {
    name: name for name in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
}
# fmt: off
_IDLE_PARTS = (
    "agent", "compaction", "file", "patch", "reasoning", "retry", "snapshot", "step-finish",
    "step-start", "subtask",
)
# fmt: on
_NO_QUESTIONS = {"permission": "question", "pattern": "*", "action": "deny"}
_NOT_RUN = ("rejected permission", "dismissed this question", "Tool execution aborted")
_OPENING_SECONDS = 0.2


def _data_folder() -> str:
    return os.path.join(common.home_of("XDG_DATA_HOME", ".local", "share"), "opencode")


def _words(parts: object) -> str:
    """Synthetic parts hold attached files, the client's reminders and what we injected.

    A command's text is its template, on which our plugin notes the line that the person typed.
    """
    for part in objects(parts):
        if command := text_field(mapping(part.get("metadata")), "memoryRlmTyped"):
            return command
    typed = (p for p in objects(parts) if p.get("type") == "text" and not p.get("synthetic"))
    return "\n".join(text_field(part, "text") for part in typed if not part.get("ignored"))


def _calls(name: str, state: dict[str, Any], cwd: str) -> list[Call]:
    given, facts = mapping(state.get("input")), mapping(state.get("metadata"))
    text, path = common.without_ours(text_field(state, "output")), path_field(given, "filePath")
    if name == "bash":
        command, status = text_field(given, "command"), number(facts.get("exit"))
        cwd = os.path.join(cwd, folder) if (folder := path_field(given, "workdir")) else cwd
        return [common.shell(command, text.removeprefix("(no output)"), status, cwd)]
    if name == "edit":
        original = mapping(facts.get("filediff")).get("before")
        return [common.edit(path, cwd, given.get("oldString"), given.get("newString"), original)]
    if name == "write":
        return [common.on_file("Write", path, cwd, content=given.get("content"))]
    if name == "read":
        return [common.on_file("Read", path, cwd)]
    if name in ("apply_patch", "patch"):
        from memory_rlm.capture.agents import patches

        return patches.calls(text_field(given, "patchText"), cwd)
    if name == "todowrite":
        return [common.todos(given.get("todos"), "content")]
    if name == "task":
        result = tag_content(text, "task_result") or text
        return [common.report(label_field(facts, "sessionId"), result)]
    if name == "question" and isinstance(chosen := facts.get("answers"), list):
        said = [", ".join(map(str, each)) if isinstance(each, list) else "" for each in chosen]
        return [common.answers(given.get("questions"), said)]
    return []


def payload(event: str, fields: dict[str, Any]) -> Payload:
    own, parent = label_field(fields, "sessionID"), label_field(fields, "parentID")
    named = {
        "hook_event_name": event,
        "session_id": parent or own,
        "agent_id": parent and own,
        "prompt": _words(fields.get("parts")),
        "transcript_path": f"{os.path.join(_data_folder(), 'opencode.db')}#{own}",
    }
    found = Payload(fields | named, "opencode")
    found.shows_messages = False
    if event == "PostToolUse":
        calls = _calls(text_field(fields, "tool"), mapping(fields.get("state")), found.cwd)
        found.calls = common.keyed(calls)
    return found


def output(event: str, context: str, message: str) -> dict[str, Any]:
    return {"context": context}


def _query(path: str, query: str, *values: object) -> list[Any]:
    """The client's database is only ever read, which fails while it makes or removes its log."""
    deadline = time.monotonic() + _OPENING_SECONDS
    while True:
        try:
            db = database.open_read_only(path)
            try:
                return db.execute(query, values).fetchall()
            finally:
                db.close()
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            is_passing = code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
            if not (is_passing and os.path.isfile(path) and time.monotonic() < deadline):
                raise BadInput(f"{path} cannot be read as OpenCode's database ({error})") from None
            time.sleep(0.01)


def is_database(path: str) -> bool:
    query = "SELECT 1 FROM sqlite_master WHERE name IN ('session', 'message', 'part')"
    try:
        return len(_query(path, query)) == 3
    except BadInput:
        return False


def sessions_in(path: str) -> list[str]:
    return [f"{path}#{row[0]}" for row in _query(path, "SELECT id FROM session ORDER BY rowid")]


def find(places: list[str]) -> list[str]:
    top = _data_folder()
    names = (n for n in folders.names_in(top) if n.startswith("opencode") and n.endswith(".db"))
    databases = filter(is_database, (os.path.join(top, name) for name in sorted(names)))
    found = [session for path in databases for session in sessions_in(path)]
    # The client leaves its files behind when it moves their sessions to the database.
    moved = {f"{session.rpartition('#')[2]}.json" for session in found}
    return found + [
        os.path.join(parent, name)
        for parent, _, names in sorted(os.walk(os.path.join(top, "storage", "session")))
        for name in sorted(names)
        if name.endswith(".json") and name not in moved
    ]


def launch_folder(path: str, records: Iterable[dict[str, Any]], places: list[str]) -> str:
    return path_field(mapping(next(iter(records), {}).get("session")), "directory")


def last_change(path: str) -> float:
    """Of a session in the database."""
    file, _, session = path.rpartition("#")
    query = (
        "SELECT max(time_updated, coalesce((SELECT max(time_updated) FROM message"
        " WHERE session_id = ?1), 0)) FROM session WHERE id = ?1"
    )
    return next(((number(row[0]) or 0) / 1000 for row in _query(file, query, session)), 0)


def _rows(path: str, since: float) -> Iterator[dict[str, Any]]:
    file, _, session = path.rpartition("#")
    query = "SELECT parent_id, directory, title, time_created, permission FROM session WHERE id = ?"
    for parent, directory, title, created, rules in _query(file, query, session):
        info = {"id": session, "parentID": parent, "directory": directory}
        info |= mapping(f'{{"permission": {rules or "null"}}}')
        yield {"session": info | {"time": {"created": created}}}
        query = (
            "SELECT id, data FROM message WHERE session_id = ? AND time_created >= ?"
            " ORDER BY time_created, id"
        )
        for message, data in _query(file, query, session, since * 1000 - 1000):
            rows = _query(file, "SELECT data FROM part WHERE message_id = ? ORDER BY id", message)
            yield {"info": mapping(data) | {"id": message}, "parts": [mapping(*r) for r in rows]}
        yield {"title": title}


def _files_in(storage: str, kind: str, owner: object) -> list[dict[str, Any]]:
    folder = os.path.join(storage, kind, os.path.basename(str(owner)))
    paths = (os.path.join(folder, name) for name in sorted(folders.names_in(folder)))
    return [mapping(folders.read_text(path)) for path in paths]


def records_in(path: str, document: dict[str, Any], since: float) -> Iterator[dict[str, Any]]:
    """The session, its messages with their parts, and its title."""
    if not document:
        yield from _rows(path, since)
        return
    info = mapping(document.get("info")) or document
    yield {"session": info}
    if "messages" in document:
        yield from objects(document["messages"])
    else:
        storage = os.path.dirname(os.path.dirname(os.path.dirname(path)))
        for message in _files_in(storage, "message", info.get("id")):
            yield {"info": message, "parts": _files_in(storage, "part", message.get("id"))}
    yield {"title": info.get("title")}


class Reader(common.SessionReader):
    client = "opencode"

    def read(self, record: dict[str, Any]) -> list[Event]:
        if "session" in record:
            info = mapping(record["session"])
            own, parent = label_field(info, "id"), label_field(info, "parentID")
            self.carried["session"] = parent or own or self.carried["session"]
            self.carried["agent"] = parent and own
            # `opencode run` forbids questions, since nobody is there to answer.
            is_script = _NO_QUESTIONS in objects(info.get("permission"))
            self.carried["sender"] = SCRIPT if is_script else None
            self.set_time(mapping(info.get("time")).get("created"))
            self.carried["created"] = self.carried["time"] if "time" in info else 0
            return []
        if "title" in record:
            title = text_field(record, "title")
            return [] if title.startswith("New session - ") else self.title(title)
        info = mapping(record.get("info"))
        self.set_time(mapping(info.get("time")).get("created"))
        # A fork begins with copies of its original's messages.
        if self.carried["time"] < self.carried.get("created", 0):
            return []
        if info.get("role") == "user":
            # A prompt may be queued while the turn before it goes on, so that one is read again.
            if self.carried["time"] > (before := self.carried.get("prompted", 0)):
                self.carried.update(since=before, prompted=self.carried["time"])
            return self.prompt(_words(record.get("parts")), label_field(info, "id"))
        if info.get("role") != "assistant":
            return self.skip_unknown()
        if info.get("summary") is True:
            return []
        is_complete = "completed" in mapping(info.get("time"))
        parts = objects(record.get("parts"))
        return [event for part in parts for event in self._part(part, is_complete)]

    def _part(self, part: dict[str, Any], is_complete: bool) -> list[Event]:
        kind, state = part.get("type"), mapping(part.get("state"))
        times = mapping((state or part).get("time"))
        self.set_time(times.get("start"))
        started = self.carried["time"]
        if kind == "text":
            return self.reply(_words([part]), None) if is_complete or "end" in times else []
        if kind != "tool":
            return [] if kind in _IDLE_PARTS else self.skip_unknown()
        error = text_field(state, "error")
        if state.get("status") not in ("completed", "error") or any(n in error for n in _NOT_RUN):
            return []
        self.set_time(times.get("end"))
        calls = _calls(text_field(part, "tool"), state, self.cwd)
        if state["status"] == "error":
            calls = common.failed(calls, error)
        # Some providers give many calls one id.
        return self.ran(common.keyed(calls, f"{label_field(part, 'callID')}:{started}"), started)
