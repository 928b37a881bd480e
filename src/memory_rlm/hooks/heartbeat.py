"""When each hook last ran in a project, and which of two installations answers a payload."""

from __future__ import annotations

import os
import time
import zlib

from memory_rlm.core import folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.payloads import Payload
    from memory_rlm.core.project import Project

# The client starts all of an event's hooks together, and gives up on ours after this long.
_SAME_EVENT_SECONDS = 10
_READ_BYTES = 4096
_MAX_BYTES = 64_000


def _folder(project: Project, client: str) -> str:
    return os.path.join(project.state_folder, f"hooks-{client}" if client else "hooks")


def _digest(value: object) -> bytes:
    return b"%08x" % zlib.crc32(ascii(value).encode())


def _key(payload: Payload) -> bytes:
    """The same for one event on every route, and in every release."""
    texts = (
        payload.session_id,
        payload.agent_id,
        payload.tool_use_id,
        payload.prompt_id,
        payload.source,
        payload.prompt,
        payload.last_message,
    )
    fields: list[object] = [text[:2000] if text else None for text in texts]
    fields.append(None if payload.tool_use_id else payload.tool_input or None)
    fields += [(call.id, call.text[:2000]) for call in payload.calls[:1]]
    return _digest(fields)


def claim(project: Project, payload: Payload, route: str) -> bool:
    """Record that the hook ran. False if another route, such as the plugin, has this payload.

    Each route appends a line and the first one wins, so no hook waits for a lock.
    """
    if not (payload.hook.isascii() and payload.hook.isalpha()):
        return True
    key, mine, now = _key(payload), _digest(route), int(time.time())
    try:
        folder = _folder(project, payload.client)
        folders.make_private_folder(folder)
        path = os.path.join(folder, payload.hook)
        with open(path, "a+b", buffering=0, opener=folders.open_private) as file:
            file.write(b"%s %s %d\n" % (key, mine, now))
            size = file.tell()
            file.seek(max(size - _READ_BYTES, 0))
            lines = [line.split() for line in file.read().splitlines() if line.startswith(key)]
            if size > _MAX_BYTES and len(lines) == 1:
                file.truncate(0)
                file.write(b"%s %s %d\n" % (key, mine, now))
        routes = [by for _, by, when in lines if abs(now - int(when)) <= _SAME_EVENT_SECONDS]
    except (OSError, ValueError):
        return True
    return routes[:1] in ([], [mine])


def last_seen(project: Project, client: str = "") -> dict[str, float]:
    folder = _folder(project, client)
    return {name: os.path.getmtime(os.path.join(folder, name)) for name in folders.names_in(folder)}
