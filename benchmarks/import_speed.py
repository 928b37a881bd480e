"""How fast `import` reads real transcripts, and whether its memory grows with them."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import Bench, Row, adopt_orphans, program
from scratch import Scratch, scratch

# With only the session's id changed, a copy would be a fork, and be stored once.
_IDS = rb'"(?:sessionId|uuid|parentUuid)": ?"|"toolu_'


def repeat_transcripts(source: Path, target: Path, megabytes: int) -> int:
    """Copy them under new ids until there are enough. Return the bytes written."""
    files = {path.relative_to(source): path.read_bytes() for path in source.rglob("*.jsonl")}
    written = copy = 0
    while written < megabytes * 1e6:
        copy += 1
        for name, data in files.items():
            path = target / str(copy) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            written += path.write_bytes(re.sub(_IDS, rb"\g<0>%d-" % copy, data))
            if written >= megabytes * 1e6:
                break
    return written


def _import(bench: Bench, files: list[Path]) -> tuple[float, float, dict[str, Any]]:
    """The seconds taken, with start-up, work and notes; the peak of memory in MB; the report."""
    adopt_orphans()
    with scratch() as empty:
        place = Scratch(empty.home, bench.histories.team / "repo")
        place.run("config", "set", "embedding.provider", "none")
        # Linux would count this process's own peak as a direct child's, but not a shell's child's.
        command = ["sh", "-c", '"$@" & echo $!', "sh", program("memory-rlm"), "import", "--json"]
        start = time.perf_counter()
        output = subprocess.check_output(
            [*command, *files],
            cwd=place.project,
            env=place.environment,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        taken = time.perf_counter() - start
        pid, _, printed = output.partition("\n")
        usage = os.wait4(int(pid), 0)[2]
    report = json.loads(printed)
    if report["refused"] or report["added"] <= report["known"]:
        sys.exit(f"the import stored too little for its time to mean anything: {report}")
    taken = usage.ru_utime + usage.ru_stime if bench.by_processor else taken
    return taken, usage.ru_maxrss / 1000, report


def _megabytes(files: list[Path]) -> float:
    return sum(path.stat().st_size for path in files) / 1e6


def measure(bench: Bench) -> Iterator[Row]:
    files = sorted(bench.histories.transcripts.rglob("*.jsonl"))
    tenth = files[::10]
    _, small_peak, _ = _import(bench, tenth)
    taken, peak, report = _import(bench, files)
    few, many = _megabytes(tenth), _megabytes(files)
    detail = f"{many:.0f} MB, {report['added']:,} events, {report['notes']} notes"
    yield Row(
        "Import, with work and notes", many / taken, "MB/s", 50, detail, at_least=True, in_0_4=23
    )
    detail = f"{peak:.0f} MB for {many:.0f} MB against {small_peak:.0f} MB for {few:.0f} MB"
    yield Row("Import, peak memory for ten times the input", peak / small_peak, "x", 1.2, detail)
