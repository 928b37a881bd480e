"""Replay a real team's history in time order, and print what each prompt would have recalled.

    python benchmarks/prompts.py TEAM_FOLDER [--vectors]

The output is for reading: whether an injection helps or misleads takes judgement.
"""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

import teams
from scratch import enter, scratch

from memory_rlm.briefing import on_prompt
from memory_rlm.briefing.recall import Recall
from memory_rlm.capture.quoting import clipped
from memory_rlm.core.errors import ProviderError
from memory_rlm.core.event import REQUEST, Event
from memory_rlm.core.project import Project
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding, semantic
from memory_rlm.store import events, fulltext, history
from memory_rlm.store.access import opened
from memory_rlm.work import building


def replay(project: Project, recorded: list[Event], vectors: bool) -> None:
    def ask(_: str, text: str) -> dict[str, Any] | None:
        with suppress(ProviderError):
            return semantic.of_prompt(project, text)
        return None

    prompts = injections = 0
    begun: set[str] = set()
    with opened(project, create=True) as db:
        for event in recorded:
            is_prompt = event.type == REQUEST and event.is_plain
            is_opening = is_prompt and event.session_id not in begun
            if is_prompt:
                fulltext.update(db)
                building.update(db)
            if is_opening and vectors:
                embedding.build(project, db, embeddings.configured(project))
            event.number = 0
            events.add(db, [event])
            if is_prompt:
                recall = Recall(project, db, event.session_id, None)
                recall.now = event.time
                text = on_prompt.inject(recall, event, ask if vectors else None)
                begun.add(event.session_id)
                prompts, injections = prompts + 1, injections + bool(text)
                if text:
                    label = "first prompt" if is_opening else "later prompt"
                    print(f"{injections}. {label}: {clipped(event.text, 260)[0]}")
                    print(*text.splitlines()[3:-1], sep="\n", end="\n\n")
    print(f"{injections} injections for {prompts} prompts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("team", type=Path)
    parser.add_argument("--vectors", action="store_true")
    options = parser.parse_args()
    team = options.team.resolve()
    with scratch() as place:
        enter(place)
        with opened(teams.imported(place, team)) as db:
            recorded = history.select(db, "ORDER BY e.time, e.number")
        replay(
            teams.project_stored_at(place, team, "replay.db", vectors=options.vectors),
            recorded,
            options.vectors,
        )


if __name__ == "__main__":
    main()
