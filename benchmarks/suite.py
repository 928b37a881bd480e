"""Measure the product against each of its targets for speed, memory and size. Needs Linux.

python benchmarks/suite.py TEAM [--cache FOLDER] [--sizes N ...] [--measures NAME ...]

The status is 1 if a target is missed. docs/performance.md gives the method.
"""

import argparse
import os
import platform
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import agent_hooks
import client_delay
import database_size
import first_day
import growth
import hook_speed
import import_speed
import installed_size
import note_speed
import search_speed
import server_cost
import write_lock
from histories import Histories
from measuring import Bench, Row

_LINE = "{:62}{:>10}  {:12}{:8}{:9}{}"


def _client(bench: Bench) -> Iterator[Row]:
    with bench.project(min(bench.sizes)) as place:
        for way, delay in client_delay.measure(place, max(bench.runs // 12, 1)).items():
            target = 5 if way == "as installed" else None
            yield Row(f"Delay of a tool call in the real client, {way}", delay, "ms", target)


MEASURES: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "client": _client,
    "hooks": hook_speed.measure,
    "agents": agent_hooks.measure,
    "search": search_speed.measure,
    "distilling": note_speed.distilling,
    "saving": note_speed.saving,
    "launch": server_cost.launch,
    "idle": server_cost.idle,
    "import": import_speed.measure,
    "first-day": first_day.measure,
    "forget": growth.forgetting,
    "growth": growth.measure,
    "size": database_size.measure,
    "installed": installed_size.measure,
    "lock": write_lock.measure,
}


def _line(row: Row) -> str:
    unit = row.unit if row.unit in ("x", "%") else f" {row.unit}"
    value = f"{row.value:.2f}" if row.value < 10 else f"{row.value:,.0f}"
    target = verdict = ""
    if row.target is not None:
        target = f"{'>=' if row.at_least else '<='} {row.target:g}{unit}"
        verdict = "holds" if row.holds else "MISSED"
    before = "" if row.in_0_4 is None else f"{row.in_0_4:g}{unit}"
    return _LINE.format(row.measure, value + unit, target, verdict, before, row.detail).rstrip()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("team", type=Path, help="has code in repo/ and transcripts in claude/")
    parser.add_argument("--cache", type=Path, help="keep the generated histories here")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000], metavar="N")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--runs", type=int, default=40, help="of a hook; slower things get fewer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--processor-time",
        action="store_true",
        help="time hooks, launch and import by it, for tuning on a busy machine",
    )
    options = parser.parse_args()
    if not all((options.team / name).is_dir() for name in ("repo", "claude")):
        parser.error(f"{options.team} needs the folders repo/ and claude/")
    if min(options.sizes, default=1000) < 1000 or options.runs < 1:
        parser.error("a size must be 1000 or more, and the runs 1 or more")
    return options


def main() -> None:
    options = _options()
    start, missed = time.monotonic(), 0
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        histories = Histories(options.team, options.cache or Path(folder), options.seed)
        sizes = [histories.real_size, *options.sizes]
        bench = Bench(histories, sizes, options.runs, options.processor_time)
        print(_LINE.format("Measure", "Now", "Target", "", "0.4.0", "Baseline and detail"))
        for name in options.measures:
            for row in MEASURES[name](bench):
                print(_line(row), flush=True)
                missed += not row.holds
    print(f"\nTargets missed: {missed}. The run took {time.monotonic() - start:.0f} s.")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
