"""Write real teams' wikis with no LLM: the time, the size, and whether every link leads somewhere.

Usage: wiki.py TEAM_FOLDER...
"""

import os
import shutil
import sys
from pathlib import Path

import teams
from scratch import Scratch, enter, scratch

from memory_rlm.documents import markdown


def processor_seconds(place: Scratch, *arguments: str) -> float:
    before = os.times()
    place.run(*arguments)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def measure(team: Path) -> str:
    with scratch() as place:
        enter(place)
        # Files are linked only from a wiki inside the repository, so it is written in a copy.
        copy = place.project / team.name
        shutil.copytree(team / "repo", copy / "repo", symlinks=True)
        (copy / "claude").symlink_to(team / "claude")
        teams.imported(place, copy)
        inside, folder = Scratch(place.home, copy / "repo"), copy / "repo/docs/wiki"
        inside.run("index")
        seconds = processor_seconds(inside, "wiki")
        pages = {path: path.read_text() for path in folder.glob("*.md")}
        shutil.rmtree(folder)
        inside.run("wiki")
        is_same = pages == {path: path.read_text() for path in folder.glob("*.md")}
        links = [link for text in pages.values() for link in markdown.links_in(text)]
        broken = sum(not (folder / link.target).exists() for link in links)
    return (
        f"{team.name}: {seconds:.1f} s of processor time, {len(pages)} pages, {len(links)} links, "
        f"{broken} broken, {'the same' if is_same else 'different'} when written again"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(measure(Path(argument).resolve()))
