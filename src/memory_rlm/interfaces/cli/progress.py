"""Say on standard error that long work goes on: in one line on a terminal, else now and then."""

import shutil
import sys
import threading
import time
from contextlib import suppress
from typing import ClassVar, Self

import click

from memory_rlm.interfaces.cli import terminal

# The seconds before the first word, and between two.
ON_TERMINAL = (0.5, 0.2)
IN_PIPE = (3.0, 10.0)
_TICK_SECONDS = 0.2


class Progress:
    """Call it with a step and how far that is. Work that ends soon prints nothing."""

    _lock: ClassVar = threading.RLock()
    # The width of the line that is on the screen.
    _shown: ClassVar[int] = 0

    def __init__(self, step: str) -> None:
        self._text = step
        self._redraws = sys.stderr.isatty() and not terminal.is_dumb()
        delay, self._interval = ON_TERMINAL if self._redraws else IN_PIPE
        self._started = time.monotonic()
        self._due = self._started + delay
        self._ended = threading.Event()
        # It goes on through a step that cannot count, such as rewriting the database.
        self._clock = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        self._print_if_due()
        self._clock.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._clock.join()
        self.clear()

    def __call__(self, step: str, done: int = 0, total: int = 0) -> None:
        """An empty step keeps it silent, as while a question is asked."""
        with self._lock:
            self._text = step
            if total:
                self._text += f", {min(100 * done // total, 100)}%"
            elif done:
                self._text += f", {done:,} so far"
            if not step:
                self.clear()
            self._print_if_due()

    @classmethod
    def clear(cls) -> None:
        with cls._lock:
            if cls._shown:
                click.echo(f"\r{' ' * cls._shown}\r", err=True, nl=False)
                cls._shown = 0

    @classmethod
    def interrupt(cls, line: str) -> None:
        """Print a line of its own on standard error."""
        with cls._lock:
            cls.clear()
            click.echo(line, err=True)

    def _tick(self) -> None:
        while not self._ended.wait(_TICK_SECONDS):
            self._print_if_due()

    def _print_if_due(self) -> None:
        # The work must go on though nobody reads this any more.
        with self._lock, suppress(OSError):
            now = time.monotonic()
            if not self._text or now < self._due:
                return
            self._due = now + self._interval
            line = f"{self._text} ({now - self._started:.0f} s)"
            if self._redraws:
                line = line[: shutil.get_terminal_size().columns - 1]
                click.echo(f"\r{line.ljust(Progress._shown)}", err=True, nl=False)
                Progress._shown = len(line)
            else:
                click.echo(f"memory-rlm: {line}", err=True)
