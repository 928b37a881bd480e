"""How often one search answers a teammate's question about a real team's history.

    python benchmarks/questions.py QUESTIONS_FOLDER TEAM_FOLDER... [--modes keyword hybrid]

QUESTIONS_FOLDER holds NAME.questions.json for each team: a list with `question`, `sessions` and
`answer`. A question is answered if an `answer` string is in the first 6,000 characters of a default
`memory_search`, and placed if one of `sessions` is among its first three. The baseline is FTS5 over
600-character chunks of prompts, replies and plans, with the request in a second column.
"""

import argparse
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import teams
from scratch import Scratch, enter, scratch

from memory_rlm import Memory
from memory_rlm.core.event import EXPLANATION, PLAN, REQUEST
from memory_rlm.core.project import Project
from memory_rlm.interfaces.mcp.tools import memory_search
from memory_rlm.store import history, words
from memory_rlm.store.access import opened

READ_CHARS = 6000
CHUNK_CHARS = 600


def chunked(project: Project) -> Callable[[str], str]:
    plain = sqlite3.connect(":memory:")
    plain.execute(
        "CREATE VIRTUAL TABLE t USING fts5(session UNINDEXED, text, request, tokenize=porter)"
    )
    request = ""
    with opened(project) as db:
        for event in history.select(db, "ORDER BY e.session, e.time"):
            request = event.text[:300] if event.type == REQUEST else request
            if event.type in (REQUEST, EXPLANATION, PLAN):
                text = " ".join(event.text.split())
                for start in range(0, len(text), CHUNK_CHARS):
                    row = event.session_id[:8], text[start : start + CHUNK_CHARS], request
                    plain.execute("INSERT INTO t VALUES (?, ?, ?)", row)

    def search(question: str) -> str:
        asked = set(re.findall(r"\w+", question.lower())) - words.STOP_WORDS
        query = "SELECT session, text FROM t(?) ORDER BY bm25(t, 0, 1, 0.3) LIMIT 30"
        rows = plain.execute(query, [" OR ".join(f'"{word}"' for word in sorted(asked))])
        return "\n".join(f", session {session}, {text}" for session, text in rows)

    return search


def judge(question: dict[str, list[str]], text: str) -> Counter[str]:
    sessions = list(dict.fromkeys(re.findall(r", session ([0-9a-f]{8})\b", text)))[:3]
    return Counter(
        questions=1,
        answered=any(answer in text[:READ_CHARS] for answer in question["answer"]),
        placed=any(session[:8] in sessions for session in question["sessions"]),
    )


def report(name: str, tallies: dict[str, Counter[str]]) -> None:
    for method, tally in tallies.items():
        cells = (f"{key} {tally[key]:3}/{tally['questions']:<3}" for key in ("answered", "placed"))
        print(f"{name:32}{method:10}{'   '.join(cells)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("teams", type=Path, nargs="+")
    parser.add_argument("--modes", nargs="+", default=["keyword", "hybrid"])
    options = parser.parse_args()
    totals: dict[str, Counter[str]] = {}
    with scratch() as place:
        enter(place)
        for team in map(Path.resolve, options.teams):
            project = teams.imported(place, team, vectors="hybrid" in options.modes)
            if "hybrid" in options.modes:
                Scratch(place.home, team / "repo").run("index")
            tallies = {method: Counter[str]() for method in ("chunks", *options.modes)}
            baseline = chunked(project)
            for each in json.loads(
                (options.questions / f"{team.name}.questions.json").read_bytes()
            ):
                tallies["chunks"] += judge(each, baseline(each["question"]))
                for mode in options.modes:
                    found = memory_search(Memory(project), each["question"], mode=mode)
                    tallies[mode] += judge(each, found)
            report(team.name, tallies)
            totals = {method: totals.get(method, Counter()) + t for method, t in tallies.items()}
    report("all", totals)


if __name__ == "__main__":
    main()
