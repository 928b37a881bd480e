"""How the jobs that a user can start grow, from a usual memory to one ten times as large."""

import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing

import documents
import vault
from measuring import Bench, Row, children_seconds, settle
from scratch import Scratch, scratch

_USUAL_EVENTS, _USUAL_FILES, _FACTOR = 10_000, 200, 10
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
    "wiki --out HOME/wiki",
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
    # These fail for what they find.
    if done.returncode and job not in ("doctor", "documents check"):
        sys.exit(f"{job} failed: {done.stderr}")
    settle()
    return children_seconds() - start


def _of_events(bench: Bench, factor: int) -> dict[str, float]:
    with bench.project(_USUAL_EVENTS * factor) as place:
        return {f"events, {job.replace('HOME/', '')}": _seconds(place, job) for job in _JOBS}


def _of_files(bench: Bench, factor: int) -> dict[str, float]:
    """The code is the team's, several times over."""
    with scratch() as place:
        place.run("config", "set", "embedding.provider", "none")
        for copy in range(factor):
            ignored = shutil.ignore_patterns(".*")
            shutil.copytree(
                bench.histories.team / "repo", place.project / str(copy), ignore=ignored
            )
        times = {"source files, index": _seconds(place, "index")}
        documents.write_vault(place.home / "vault", _USUAL_FILES * factor)
        for job in ("documents attach HOME/vault", "documents check", "documents detach vault"):
            times[f"documents, {job.split()[1]}"] = _seconds(place, job)
        vault.write_vault(place, _USUAL_FILES * factor)
        times["shared notes, first reading"] = _seconds(place, "notes")
        times["shared notes, consolidate"] = _seconds(place, "consolidate")
    return times


def measure(bench: Bench) -> Iterator[Row]:
    for jobs in (_of_events, _of_files):
        usual, large = (jobs(bench, factor) for factor in (1, _FACTOR))
        for name in usual:
            detail = f"{large[name]:.2f} s against {usual[name]:.2f} s of processor time"
            yield Row(f"Ten times the {name}", large[name] / usual[name], "x", _TARGET, detail)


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
