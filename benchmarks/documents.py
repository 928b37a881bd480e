"""Attach a made-up vault of 2,000 files: the first index, an unchanged one, and the watcher.

    python benchmarks/documents.py

Embeddings are off. The server's idle time is read from /proc, so this runs on Linux.
"""

import os
import random
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from scratch import Scratch, scratch

from memory_rlm.core.project import Project
from memory_rlm.documents.index import DocumentIndex

FILES = 2000
RUNS = 5
IDLE_SECONDS = 10


def write_vault(folder: Path, files: int = FILES) -> int:
    """Each file has front matter, four sections and four links. Return the bytes written."""
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioubdgklmnprst", k=6)) for _ in range(5000)]
    size = 0
    for number in range(files):
        text = f"---\ntags: [{words[number % 50]}]\naliases: [N{number}]\n---\n# Note {number}\n"
        for part in range(4):
            prose = " ".join(words[int(5000 ** chance.random()) - 1] for _ in range(100))
            text += f"\n## Part {part}\n\n{prose} [[Note {chance.randrange(files)}#Part 1]]\n"
        path = folder / f"topic {number % 40}" / f"Note {number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_text(text)
    return size


def timed(place: Scratch, what: str, *arguments: str, runs: int = RUNS) -> None:
    walls, processor = [], []
    for _ in range(runs):
        start, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        place.run(*arguments)
        walls.append(time.monotonic() - start)
        processor.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    print(f"{what}: {statistics.median(walls):.2f} s, CPU {statistics.median(processor):.2f} s")


def watch(place: Scratch, vault: Path) -> None:
    os.environ.clear()
    os.environ.update(place.environment)
    project = Project(str(place.project))
    command = [sys.executable, "-m", "memory_rlm", "serve", "--project", str(place.project)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as server:

        def seconds_until_read(name: str) -> float:
            (vault / name).write_text("New.")
            start = time.monotonic()
            while time.monotonic() < start + 60:
                with DocumentIndex(project) as index:
                    if ("vault", name) in index.stamps():
                        return time.monotonic() - start
                time.sleep(0.05)
            raise TimeoutError(name)

        def ticks() -> int:
            return sum(map(int, Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]))

        seconds_until_read("first.md")
        delays = [seconds_until_read(f"new {number}.md") for number in range(RUNS)]
        print(f"a new file is indexed after: {statistics.median(delays):.2f} s")
        time.sleep(2)
        before = ticks()
        time.sleep(IDLE_SECONDS)
        used = (ticks() - before) / os.sysconf("SC_CLK_TCK")
        print(f"the server's CPU in {IDLE_SECONDS} idle seconds: {used:.2f} s")


def main() -> None:
    with scratch() as place:
        vault = place.home / "vault"
        print(f"{FILES:,} files, {write_vault(vault) / 1e6:.1f} MB")
        place.run("config", "set", "embedding.provider", "none")
        timed(place, "`index` with nothing attached", "index")
        timed(place, "first index (`documents attach`)", "documents", "attach", str(vault), runs=1)
        timed(place, "`index`, unchanged", "index")
        timed(place, "`search`", "search", "note 77 part")
        timed(place, "`documents check`", "documents", "check", runs=1)
        watch(place, vault)


if __name__ == "__main__":
    main()
