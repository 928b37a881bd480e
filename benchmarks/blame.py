"""How often `blame` names a session that a team's own recorder linked to a commit.

    python benchmarks/blame.py TEAM_FOLDER...

Each folder holds commits.json, which maps a commit to its sessions. A commit counts as right if the
first work's `session_id` is one of them. Of each commit's lines that are left, one is drawn.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

import teams
from scratch import Scratch, enter, scratch

from memory_rlm import Memory
from memory_rlm.work import blame

TIMED = 10


def surviving_lines(repository: Path, commits: dict[str, list[str]]) -> dict[str, str]:
    """By `FILE:LINE`, its commit. One line is drawn for each commit."""

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True)
        return done.stdout.decode(errors="replace")

    places: dict[str, list[str]] = {}
    for path in sorted(
        set(git("log", "--no-walk", "--format=", "--name-only", *commits).split("\n"))
    ):
        if (repository / path).is_file():
            for commit, line in re.findall(
                r"(?m)^(\w{40}) \d+ (\d+)", git("blame", "-p", "--", path)
            ):
                places.setdefault(commit, []).append(f"{path}:{line}")
    chance = random.Random(1)
    return {chance.choice(places[commit]): commit for commit in commits if commit in places}


def main() -> None:
    with scratch() as place:
        enter(place)
        for team in (Path(each).resolve() for each in sys.argv[1:]):
            project = teams.imported(place, team)
            linked = json.loads((team / "commits.json").read_bytes())
            known = {path.stem for path in team.glob("claude/*.jsonl")}
            linked = {commit: own for commit, own in linked.items() if known.intersection(own)}
            lines = surviving_lines(team / "repo", linked)
            for kind, targets in (("commits", {each: each for each in linked}), ("lines", lines)):
                tally = Counter[str]()
                with Memory(project).work() as log:
                    for target, commit in targets.items():
                        for source in blame.of(log, target)[:1]:
                            tally["answered"] += 1
                            tally["right"] += source.piece.session_id in linked[commit]
                seconds = []
                for target in list(targets)[:TIMED]:
                    started = time.perf_counter()
                    Scratch(place.home, team / "repo").run("blame", target)
                    seconds.append(time.perf_counter() - started)
                print(
                    f"{team.name:32}{len(targets):4} {kind:8} right {tally['right']:3}, answered "
                    f"{tally['answered']:3}; {median(seconds):.2f} s, at most {max(seconds):.2f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
