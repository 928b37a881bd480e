"""What notes cost: distilling many rules, and saving one through the running server."""

import json
import random
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing

import server_cost
from measuring import Bench, Row, children_seconds

from memory_rlm.core.event import BY_HOOK, REQUEST, Event
from memory_rlm.store import database, events, words

# By the number of rules: the target, and the time that 0.4.0 took.
_SECONDS = {100: (None, 0.7), 1000: (5, 48), 10_000: (50, None)}
_RULES_IN_A_SESSION = 100
_WORDINGS = (
    "Always use {} {} for the {} {}.",
    "Never put the {} {} in a {} {}.",
    "From now on, check the {} {} before each {} {}.",
)


def rules(bench: Bench, count: int) -> list[str]:
    """In the team's own words, so that some are in many rules and most in few."""
    chance = random.Random(count)
    said = chance.sample(bench.histories.sample.running_text, 20 * count)
    said = [w for w in said if w.isalpha() and w.islower() and w not in words.STOP_WORDS]
    return [chance.choice(_WORDINGS).format(*chance.sample(said, 4)) for _ in range(count)]


def distilling(bench: Bench) -> Iterator[Row]:
    for count, (target, before) in _SECONDS.items():
        with bench.project() as place:
            place.run("remember", "The memory has begun")
            start = time.time() - count * 60
            prompts = [
                Event(f"s{n // _RULES_IN_A_SESSION}", start + n * 60, REQUEST, text, seen=BY_HOOK)
                for n, text in enumerate(rules(bench, count))
            ]
            with closing(database.open_file(str(place.database))) as db:
                events.add(db, prompts)
            place.run("index")
            began = children_seconds()
            place.run("distill")
            taken = children_seconds() - began
            notes = json.loads(place.run("notes", "--all", "--json"))["notes"]
        if len(notes) < count / 2:
            sys.exit(f"{count} rules gave only {len(notes)} notes, so the time means nothing")
        detail = f"processor time; {len(notes):,} notes"
        yield Row(f"Distilling {count:,} rules", taken, "s", target, detail, in_0_4=before)


def saving(bench: Bench) -> Iterator[Row]:
    size = bench.histories.real_size
    with bench.project(size) as place:
        place.run("index")
        command, times = server_cost.installed(place), []
        with server_cost.listed(place, command, server_cost.AS_CLAUDE_CODE) as server:
            for text in rules(bench, bench.runs + 1):
                call = {"name": "memory_remember", "arguments": {"text": text}}
                start = time.perf_counter()
                result = server_cost.send(server, id=3, method="tools/call", params=call)
                times.append(1000 * (time.perf_counter() - start))
                if result.get("isError"):
                    sys.exit(f"the note was not saved: {result['content'][0]['text']}")
        measured = f"Saving a note, {place.database.stat().st_size / 1e6:.0f} MB real memory"
    detail = f"median over MCP; the day's first, with its backup, {times[0]:.0f} ms"
    yield Row(measured, statistics.median(times[1:]), "ms", 10, detail, in_0_4=170)
