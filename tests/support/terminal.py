"""Run a command in a real pseudo-terminal."""

import os
import select
import struct
import subprocess
import sys
from contextlib import suppress

import pytest

# With no delay before progress is shown, so that no test waits for it.
EAGER = """
from memory_rlm.interfaces.cli import main, progress
progress.ON_TERMINAL = progress.IN_PIPE = (0, 0)
main.main()
"""
# With no progress, so that what a test sees does not depend on how busy the machine is.
_PLAIN = """
from memory_rlm.__main__ import main
from memory_rlm.interfaces.cli import progress
progress.ON_TERMINAL = (float("inf"), 0)
main()
"""


def on_terminal(box, *words, size=(50, 100), env=None, answer=None, eager=False):
    """All that reaches the screen. `answer` is a text to wait for, and the keys to type then."""
    fcntl, termios = pytest.importorskip("fcntl"), pytest.importorskip("termios")
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", *size, 0, 0))
    process = subprocess.Popen(
        [sys.executable, "-c", EAGER if eager else _PLAIN, *words],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=box.root,
        env=os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"} | (env or {}),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    screen = b""
    try:
        # Linux ends a terminal's output with an error.
        with suppress(OSError):
            while select.select([ours], [], [], 60)[0] and (data := os.read(ours, 65536)):
                screen += data
                if answer and answer[0].encode() in screen:
                    os.write(ours, answer[1].encode())
                    answer = None
        process.wait(10)
    finally:
        process.kill()
        os.close(ours)
    return screen.decode().replace("\r\n", "\n")
