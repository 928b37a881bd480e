"""How the jobs that a user can start grow, from a usual memory to one ten times as large."""

import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from measuring import Bench, Row, children_seconds, settle
from scratch import Scratch

_USUAL, _FACTOR = 10_000, 10
# Sorting and b-trees grow a little faster than their input, and one run is not exact.
_TARGET = 13
# In this order, on one memory. HOME stands for a scratch folder.
_JOBS = (
    "index --rebuild",
    "index",
    "distill --all",
    "consolidate",
    "doctor",
    "status",
    "overview",
    "log --since 100w",
    "log --open",
    "sessions",
    "review --json",
    "graph nodes",
    "share --all --dry-run",
    "export --format markdown HOME/pack.md",
    "export HOME/export.jsonl",
    "import HOME/export.jsonl",
    "backup",
    "restore",
    "forget e5000",
    "forget --yes --pattern deprecated",
    "prune --older-than 1h --apply",
)


def _seconds(place: Scratch, job: str) -> float:
    words = [word.replace("HOME", str(place.home)) for word in job.split()]
    start = children_seconds()
    done = subprocess.run(
        [sys.executable, "-m", "memory_rlm", *words],
        cwd=place.project,
        env=place.environment,
        capture_output=True,
        text=True,
    )
    # `doctor` fails for what it finds.
    if done.returncode and job != "doctor":
        sys.exit(f"{job} failed: {done.stderr}")
    settle()
    return children_seconds() - start


def measure(bench: Bench) -> Iterator[Row]:
    times = []
    for size in (_USUAL, _USUAL * _FACTOR):
        with bench.project(size) as place:
            times.append(list(map(partial(_seconds, place), _JOBS)))
    for job, usual, large in zip(_JOBS, *times, strict=True):
        name = job.replace("HOME/", "")
        detail = f"{large:.2f} s against {usual:.2f} s of processor time"
        yield Row(f"Ten times the events, {name}", large / usual, "x", _TARGET, detail)


def _forget(place: Scratch, number: int) -> float:
    start = time.perf_counter()
    place.run("forget", f"e{number}")
    taken = time.perf_counter() - start
    with closing(sqlite3.connect(place.database)) as db:
        if db.execute("SELECT 1 FROM events WHERE number = ?", [number]).fetchone():
            sys.exit(f"e{number} is still there")
    return taken


def forgetting(bench: Bench) -> Iterator[Row]:
    for size in (bench.sizes[0], *bench.sizes[1:][-1:]):
        name, before = bench.histories.name(size), 25 if size == 1_000_000 else None
        with bench.project(size) as place:
            taken = _forget(place, size // 2)
            yield Row(f"forget one event, {name}", taken, "s", 10, in_0_4=before)
            place.run("backup")
            taken = _forget(place, size // 3)
            yield Row(f"forget one event, with a backup, {name}", taken, "s", 10)
