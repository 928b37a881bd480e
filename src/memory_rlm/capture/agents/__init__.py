"""Adapters for the coding agents other than Claude Code.

Each module has the same parts:

- `HOOKS`, from the client's events to ours, with `payload` and `output` for their two directions;
- `Reader`, which turns the records of a session into events;
- `find`, which lists sessions that may be of some folders, and `launch_folder`, which tells whose.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TITLES = {
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "copilot": "Copilot CLI",
    "opencode": "OpenCode",
    "cursor": "Cursor",
}
_CODEX_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_COPILOT_TYPES = ("session.", "user.", "assistant.", "tool.")


def adapter(client: str) -> Any:
    name = f"{__name__}.{client}"
    __import__(name)  # importlib would cost a hook more than the adapter does.
    return sys.modules[name]


def client_of(record: dict[str, Any]) -> str | None:
    """The agent that writes such a record, if it is one of these."""
    kind = record.get("type")
    if "payload" in record and kind in _CODEX_TYPES:
        return "codex"
    if "data" in record and str(kind).startswith(_COPILOT_TYPES):
        return "copilot"
    if kind == "gemini" or "$set" in record:
        return "gemini"
    if kind is not None:
        return None
    if "sessionId" in record and ("projectHash" in record or "messages" in record):
        return "gemini"
    if "record_type" in record or record.keys() >= {"id", "timestamp", "instructions"}:
        return "codex"
    if record.keys() >= {"info", "messages"} or record.keys() >= {"projectID", "directory"}:
        return "opencode"
    return "cursor" if "role" in record and "message" in record else None
