"""What the suite's measures share: a row of the table, a working project, and timing in turn."""

import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from histories import Histories
from scratch import Scratch, scratch

T = TypeVar("T")
_PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Row:
    measure: str
    value: float
    unit: str
    target: float | None = None
    detail: str = ""
    at_least: bool = False
    # What was measured on that release, where it was.
    in_0_4: float | None = None

    @property
    def holds(self) -> bool:
        if self.target is None:
            return True
        return self.value >= self.target if self.at_least else self.value <= self.target


@dataclass
class Bench:
    histories: Histories
    sizes: Sequence[int]
    runs: int
    by_processor: bool = False

    @contextmanager
    def project(self, size: int = 0) -> Iterator[Scratch]:
        """A copy of the team's code, the product installed, and a history of `size` events."""
        adopt_orphans()
        with scratch() as place:
            shutil.copytree(
                self.histories.team / "repo", place.project, symlinks=True, dirs_exist_ok=True
            )
            subprocess.run(["git", "status", "-s"], cwd=place.project, capture_output=True)
            place.run("install")
            # Otherwise the worker would embed the whole history while other things are timed.
            place.run("config", "set", "embedding.provider", "none")
            if size:
                self.histories.put(size, place)
                os.sync()  # Or the first commit that is timed would wait for the whole copy.
            try:
                yield place
            finally:
                settle()

    def milliseconds(self, action: Callable[[], object]) -> float:
        clock = children_seconds if self.by_processor else time.perf_counter
        start = clock()
        action()
        return (clock() - start) * 1000


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def ratio_row(measure: str, ours: list[float], floor: list[float], target: float | None) -> Row:
    actual, least = statistics.median(ours), statistics.median(floor)
    return Row(measure, actual / least, "x", target, f"{actual:.1f} ms against {least:.1f} ms")


def in_turn(contenders: Sequence[T], run: int) -> Sequence[T]:
    """Each goes first equally often."""
    first = run % len(contenders)
    return [*contenders[first:], *contenders[:first]]


def hook_command(place: Scratch) -> str:
    settings = json.loads((place.home / ".claude" / "settings.json").read_text())
    return settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]


def program(name: str) -> str:
    return os.path.join(os.path.dirname(sys.executable), name)


def adopt_orphans() -> None:
    """Make detached workers children of this process, so that they can be waited for."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot adopt detached processes")


def settle() -> None:
    """Wait for the worker, which would otherwise slow whatever is timed next."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
