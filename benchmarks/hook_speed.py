"""The hook command, and a search at the terminal, against the least that a hook could do."""

import json
import re
import shlex
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from measuring import Bench, Row, hook_command, in_turn, program, ratio_row, settle
from scratch import Scratch

from memory_rlm.store import database, fulltext, history, sessions
from memory_rlm.work import building

Payload = dict[str, Any]

_CAPTURE_TARGET = 1.3
MINIMAL_HOOK = """
import json, sqlite3, sys
payload = json.load(sys.stdin)
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA synchronous = NORMAL")
text = json.dumps(payload.get("tool_input") or payload.get("prompt"))
db.execute("INSERT INTO events VALUES (?)", [text])
db.commit()
db.close()
"""
ACTIVITY = r"(?:memory-rlm: (?:recording|recalled|saved|also saved)\b.*\n?)*"
SOURCE = "".join(
    f"def price_{n}(cart, key):\n    return cart.items[key].price * {n}\n\n\n" for n in range(80)
)
TEST_OUTPUT = (
    "".join(f"tests/test_cart.py::test_price_{n} PASSED\n" for n in range(60)) + "60 passed"
)


class Pair:
    """Both hooks, run through a shell as the client runs them."""

    def __init__(self, bench: Bench, place: Scratch, size: int) -> None:
        self.bench, self.place, self.size = bench, place, size
        self.is_real = size == bench.histories.real_size
        script, store = place.home / "minimal.py", place.home / "minimal.db"
        script.write_text(MINIMAL_HOOK)
        with closing(sqlite3.connect(store)) as db:
            db.executescript(
                "PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE events USING fts5(text)"
            )
        self.minimal = shlex.join([sys.executable, "-I", "-S", str(script), str(store)])
        self.ours = hook_command(place)
        self.answers: list[str] = []

    def run(self, command: str, payload: Payload) -> None:
        place = self.place
        common = {"cwd": str(place.project), "transcript_path": str(place.home / "none.jsonl")}
        output = subprocess.run(
            command,
            shell=True,
            input=json.dumps(common | payload).encode(),
            env=place.environment,
            cwd=place.project,
            check=True,
            stdout=subprocess.PIPE,
        ).stdout
        answer = json.loads(output or "{}")
        if not re.fullmatch(ACTIVITY, answer.get("systemMessage", "")):
            sys.exit(f"the hook is in trouble: {answer['systemMessage']}")
        if "hookSpecificOutput" in answer:
            self.answers.append(answer["hookSpecificOutput"]["additionalContext"])

    def row(
        self,
        name: str,
        payload_of: Callable[[int], Payload],
        runs: int,
        target: float | None,
        in_0_4: float | None = None,
    ) -> Row:
        times: dict[str, list[float]] = {self.ours: [], self.minimal: []}
        self.answers.clear()
        for run in range(runs):
            for command in in_turn(list(times), run):
                action = partial(self.run, command, payload_of(run))
                times[command].append(self.bench.milliseconds(action))
                settle()
        row = ratio_row(f"{name}, {self.bench.histories.name(self.size)}", *times.values(), target)
        row.in_0_4 = in_0_4 if self.is_real else None
        return row

    def memory(self) -> closing[sqlite3.Connection]:
        return closing(database.open_file(str(self.place.database)))


def _start(session_id: str, source: str) -> Payload:
    return {"hook_event_name": "SessionStart", "session_id": session_id, "source": source}


def _call(place: Scratch, kind: str, run: int) -> Payload:
    path = str(place.project / "src" / "cart.py")
    edit = {"old_string": "cart.items[key].price * 40", "new_string": f"cart.cents(key) * {run}"}
    tool, given, response = {
        "read": ("Read", {"file_path": path}, {"file": {"content": SOURCE}}),
        "edit": ("Edit", {"file_path": path} | edit, {"originalFile": SOURCE}),
        "command": ("Bash", {"command": "git diff src | head -200"}, {"stdout": SOURCE}),
        "test run": ("Bash", {"command": "pytest -v 2>&1 | tail -70"}, {"stdout": TEST_OUTPUT}),
    }[kind]
    return {
        "hook_event_name": "PostToolUse",
        "session_id": "capture",
        "tool_name": tool,
        "tool_use_id": f"{kind}-{run}",
        "tool_input": given,
        "tool_response": response,
    }


def _capture(pair: Pair) -> Iterator[Row]:
    runs = pair.bench.runs
    kinds = ("read", "edit", "command", "test run") if pair.is_real else ("edit",)
    for kind in kinds:
        calls = partial(_call, pair.place, kind)
        yield pair.row(f"Capture hook, {kind}", calls, runs, _CAPTURE_TARGET)
    with pair.memory() as db:
        if (stored := history.count_in_session(db, "capture")) != len(kinds) * runs:
            sys.exit(f"only {stored} events were stored, so the times mean nothing")
        fulltext.update(db)
        building.update(db)


def _prompts(pair: Pair) -> Iterator[Row]:
    prompts = pair.bench.histories.prompts

    def prompt(run: int) -> Payload:
        """A session of its own for each, so that none has used up its budget of recall."""
        text = prompts[run % len(prompts)]
        return {"hook_event_name": "UserPromptSubmit", "session_id": f"ask-{run}", "prompt": text}

    row = pair.row("Prompt hook with recall", prompt, pair.bench.runs, 1.8, in_0_4=1.8)
    row.detail += f"; {len(pair.answers)} of {pair.bench.runs} recalled something"
    yield row


def _briefings(pair: Pair, earlier: list[str]) -> Iterator[Row]:
    """Sessions of the history are resumed, with others' work to catch up on, and compacted."""

    def after_an_edit(run: int) -> Payload:
        (pair.place.project / "notes.txt").write_text(str(time.time()))
        return _start(f"edited-{run}", "startup")

    target = 2 if pair.size < 1_000_000 else 2.5
    starts: dict[str, Callable[[int], Payload]] = {
        "startup": lambda run: _start(f"new-{run}", "startup"),
        "startup after an edit": after_an_edit,
        "resume": lambda run: _start(earlier[-1 - run], "resume"),
        "compact": lambda run: _start(earlier[run], "compact"),
    }
    runs = min(max(pair.bench.runs // 4, 1), len(earlier) - 1)
    for name, payload_of in starts.items():
        before = 4.8 if name.startswith("startup") else None
        yield pair.row(f"Briefing, {name}", payload_of, runs, target, before)
        if len(pair.answers) != runs:
            sys.exit(f"only {len(pair.answers)} of {runs} starts were briefed ({name})")


def _command(pair: Pair) -> Row:
    """The first words of real prompts, as someone would type them."""
    bench, place, times = pair.bench, pair.place, ([], [])
    for prompt in bench.histories.prompts[: bench.runs // 2]:
        search = [program("memory-rlm"), "search", "--mode", "keyword", "--", *prompt.split()[:4]]
        run = partial(subprocess.run, cwd=place.project, env=place.environment, check=True)
        times[0].append(bench.milliseconds(partial(run, search, capture_output=True)))
        times[1].append(bench.milliseconds(partial(pair.run, pair.minimal, {"prompt": prompt})))
    return ratio_row(f"search --mode keyword, {bench.histories.name(pair.size)}", *times, 3)


def measure(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        with bench.project(size) as place:
            place.run("config", "set", "--project", "capture.exclude_paths", '["vendor/", "*.sql"]')
            pair = Pair(bench, place, size)
            with pair.memory() as db:
                earlier = sessions.recent(db, 48)
            # The first session has the code indexed and the day's backup taken.
            pair.run(pair.ours, _start("first", "startup"))
            settle()
            yield from _briefings(pair, earlier)
            yield from _capture(pair)
            yield from _prompts(pair)
            if pair.is_real:
                yield _command(pair)
