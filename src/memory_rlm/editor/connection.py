"""Call the Lua plugin over Neovim's own socket, and never wait long for it."""

import errno
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import anyio.from_thread

from memory_rlm.core import editors
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.editor import extra

_ANSWER_SECONDS = 0.6
_LOOK_SECONDS = 0.2
_GRACE_SECONDS = 0.6
# The only Lua that is ever sent. All else is an argument.
_ENTRY = "return require('memory-rlm.agent').handle(...)"
# After many calls a stopped editor takes no more connections, which shows only on using one.
_SOCKET_IS_FULL = (errno.ENOTCONN, errno.EINVAL)
_HANGS = (
    "Neovim does not answer: it is stopped, busy, or waiting at a prompt such as "
    "“Press ENTER”. Ask the user to look at it."
)


class Connection:
    def __init__(self, socket: str) -> None:
        from pynvim.msgpack_rpc import socket_session
        from pynvim.msgpack_rpc.event_loop import base

        # It takes the thread that imported it for the main one, and would set signals there.
        base.main_thread = threading.main_thread()
        self._session = socket_session(socket)
        self._session.error_wrapper = lambda error: MemoryRlmError(f"Neovim: {error[1][:300]}")

    def close(self) -> None:
        """pynvim closes its loop too soon, which leaves the socket open until it is collected."""
        loop = self._session.loop
        loop._transport.abort()
        loop._loop.call_soon(loop.stop)
        loop._loop.run_forever()
        self._session.close()

    @contextmanager
    def _within(self, seconds: float) -> Iterator[None]:
        """pynvim has no timeouts, but its loop can be stopped."""
        is_late = False

        def stop() -> None:
            nonlocal is_late
            is_late = True
            self._session.stop()

        timer = self._session.loop._loop.call_later(seconds, stop)
        try:
            yield
        except (OSError, EOFError) as error:
            hangs = is_late or getattr(error, "errno", None) in _SOCKET_IS_FULL
            raise MemoryRlmError(_HANGS if hangs else "Neovim has closed") from None
        finally:
            timer.cancel()

    def call(self, action: str, **arguments: object) -> dict[str, Any]:
        """An editor that wakes up after the deadline drops the request."""
        deadline = time.time() + _ANSWER_SECONDS
        with self._within(_ANSWER_SECONDS):
            reply = self._session.request("nvim_exec_lua", _ENTRY, [action, arguments, deadline])
        if "error" in reply:
            raise MemoryRlmError(reply["error"])
        return dict(reply)

    def await_person(self, action: str, seconds: float, **arguments: object) -> tuple[str, str]:
        """Show something, and return the outcome with any words that the person typed."""
        channel = self._channel()
        self.call(action, channel=channel, seconds=seconds, **arguments)
        # The editor keeps the time too, and takes no answer after it.
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        while time.monotonic() < deadline:
            # If the agent is interrupted, the connection closes and the editor withdraws the item.
            anyio.from_thread.check_cancelled()
            with self._within(_LOOK_SECONDS):
                if message := self._session.next_message():
                    outcome, words = message.args
                    return outcome, words
        return "expired", ""

    def _channel(self) -> int:
        with self._within(_ANSWER_SECONDS):
            return int(self._session.request("nvim_get_api_info")[0])


def connect(project: Project) -> closing[Connection]:
    """To the editor that was focused last in this checkout."""
    if not extra.is_installed():
        raise MemoryRlmError(f"pynvim is not installed; the user should {extra.how_to_install()}")
    for editor in editors.running(project.editor_folder, project.work_folder):
        try:
            return closing(Connection(editor.socket))
        except (FileNotFoundError, ConnectionRefusedError):
            continue  # It was killed, and its process id is another's now.
        except OSError:
            raise MemoryRlmError(_HANGS) from None
    raise MemoryRlmError("no Neovim with the memory-rlm plugin has this project open")
