"""Index this Python's standard library: what is found, how fast, and in how much memory.

    python benchmarks/code_index.py

Memory and the watcher's idle time are read from /proc, so this runs on Linux.
"""

import ast
import json
import os
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import sysconfig
import time
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import tree_sitter_python
from scratch import Scratch, scratch
from tree_sitter import Language, Parser

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
RUNS = 3


def expected(files: list[Path], top: Path) -> set[tuple[str, str, int]]:
    warnings.simplefilter("ignore")
    found = set()
    for path in files:
        with suppress(SyntaxError, ValueError):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            name = path.relative_to(top).as_posix()
            found |= {(name, n.name, n.lineno) for n in nodes if isinstance(n, DEFINITIONS)}
    return found


def query(place: Scratch, sql: str) -> list[tuple[str, str, int]]:
    [path] = place.home.rglob("code-*.db")
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def parse_alone(files: list[Path]) -> float:
    parser, start = Parser(Language(tree_sitter_python.language())), time.perf_counter()
    for path in files:
        parser.parse(path.read_bytes())
    return time.perf_counter() - start


def start(place: Scratch, *arguments: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "memory_rlm", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=place.project, env=place.environment, **pipes)


def megabytes(pid: int) -> float:
    """Resident memory of a process and all below it."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(p.read_text() for p in Path(f"/proc/{pid}/task").glob("*/children"))
        return pages * resource.getpagesize() / 1e6 + sum(
            megabytes(int(c)) for c in children.split()
        )
    return 0


def index(place: Scratch, *arguments: str) -> tuple[float, float, float]:
    """Elapsed seconds, CPU seconds and peak megabytes."""
    cpu, began, peak = sum(os.times()[2:4]), time.perf_counter(), 0.0
    with start(place, "index", *arguments) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit("indexing failed")
    return time.perf_counter() - began, sum(os.times()[2:4]) - cpu, peak


def seconds_until(condition: Callable[[], object]) -> float:
    began = time.perf_counter()
    while not condition():
        if time.perf_counter() - began > 60:
            sys.exit("the watcher did not notice")
        time.sleep(0.02)
    return time.perf_counter() - began


def watch(place: Scratch) -> tuple[list[float], float]:
    """The delays from a save to its symbol, and the share of a core that an idle server takes."""

    def cpu_seconds() -> float:
        ticks = Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    with start(place, "serve") as server:
        time.sleep(5)
        delays = []
        for number in range(10):
            with (place.project / "argparse.py").open("a") as file:
                file.write(f"\ndef just_saved_{number}(): pass\n")
            sql = f"SELECT 1 FROM symbols WHERE name = 'just_saved_{number}'"
            delays.append(seconds_until(lambda sql=sql: query(place, sql)))
        time.sleep(2)
        before = cpu_seconds()
        time.sleep(10)
        return delays, (cpu_seconds() - before) / 10


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    with scratch() as place:
        place.run("config", "set", "embedding.provider", "none")
        for path in library.rglob("*.py"):
            if "site-packages" not in path.parts:
                copy = place.project / path.relative_to(library)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        files = sorted(place.project.rglob("*.py"))
        runs = [
            (parse_alone(files), *index(place, "--rebuild"), index(place)[0]) for _ in range(RUNS)
        ]
        alone, first, cpu, memory, again = map(statistics.median, zip(*runs, strict=True))
        wanted = expected(files, place.project)
        sql = "SELECT path, name, line FROM symbols JOIN files ON files.number = file"
        found = wanted & set(query(place, sql))
        symbols = json.loads(place.run("status", "--json"))["symbols"]
        delays, idle = watch(place)
    print(f"{len(files):,} files, {symbols:,} symbols; medians of {RUNS} runs")
    print(
        f"found at ast's line  {len(found):,} of {len(wanted):,} ({len(found) / len(wanted):.2%})"
    )
    print(f"tree-sitter alone    {alone:.2f} s")
    print(
        f"first index          {first:.2f} s ({first / alone:.2f}x); CPU "
        f"{cpu:.2f} s ({cpu / alone:.2f}x)"
    )
    print(f"peak memory          {memory:.0f} MB, all processes together")
    print(f"nothing changed      {again:.2f} s ({again / first:.1%} of the first)")
    print(f"save to symbol       {statistics.median(delays):.2f} s, at worst {max(delays):.2f} s")
    print(f"idle server          {idle:.2%} of a core")


if __name__ == "__main__":
    main()
