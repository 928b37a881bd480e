"""Time the installed capture hook against the least that a Python hook could do.

python benchmarks/hook_speed.py [--runs N] [--history FOLDER_OF_TRANSCRIPTS]
"""

import argparse
import json
import os
import shlex
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from typing import Any

from scratch import Scratch, scratch

MINIMAL_HOOK = """
import json, sqlite3, sys
payload = json.load(sys.stdin)
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA synchronous = NORMAL")
text = json.dumps(payload.get("tool_input") or payload["prompt"])
db.execute("INSERT INTO events VALUES (?)", [text])
db.commit()
db.close()
"""
SOURCE = "".join(
    f"def price_{n}(cart, key):\n    return cart.items[key].price * {n}\n\n\n" for n in range(80)
)
TEST_OUTPUT = (
    "".join(f"tests/test_cart.py::test_price_{n} PASSED\n" for n in range(60)) + "60 passed"
)


def payloads(place: Scratch, run: int) -> dict[str, dict[str, Any]]:
    path = str(place.project / "src" / "cart.py")
    common = {
        "session_id": "benchmark",
        "cwd": str(place.project),
        "transcript_path": str(place.home / "benchmark.jsonl"),
        "prompt_id": f"turn-{run}",
    }

    def call(name: str, given: dict[str, Any], response: dict[str, Any]) -> dict[str, Any]:
        fields = {"tool_name": name, "tool_input": given, "tool_response": response}
        return common | fields | {"hook_event_name": "PostToolUse", "tool_use_id": f"{name}-{run}"}

    edit = {
        "file_path": path,
        "old_string": "cart.items[key].price * 40",
        "new_string": f"cart.cents(key) * {run}",
    }
    prompt = f"Round the total of order {run} to cents, and never use floats for money."
    return {
        "prompt": common | {"hook_event_name": "UserPromptSubmit", "prompt": prompt},
        "read": call("Read", {"file_path": path}, {"file": {"content": SOURCE}}),
        "edit": call("Edit", edit, {"originalFile": SOURCE}),
        "command": call("Bash", {"command": "pytest -v 2>&1 | tail -70"}, {"stdout": TEST_OUTPUT}),
    }


def milliseconds(place: Scratch, command: str, payload: dict[str, Any]) -> float:
    data = json.dumps(payload).encode()
    start = time.perf_counter()
    subprocess.run(
        command,
        shell=True,
        input=data,
        env=place.environment,
        cwd=place.project,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return (time.perf_counter() - start) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--history", help="transcripts to import first")
    options = parser.parse_args()
    with scratch() as place:
        place.run("install")
        place.run("config", "set", "log.level", "error")
        place.run("config", "set", "--project", "capture.exclude_paths", '["vendor/", "*.sql"]')
        if options.history:
            place.run("import", os.path.abspath(options.history))
        settings = json.loads((place.home / ".claude" / "settings.json").read_text())
        ours = settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
        script, store = place.home / "minimal.py", place.home / "minimal.db"
        script.write_text(MINIMAL_HOOK)
        with closing(sqlite3.connect(store)) as db:
            db.executescript(
                "PRAGMA journal_mode = WAL; CREATE VIRTUAL TABLE events USING fts5(text)"
            )
        minimal = shlex.join([sys.executable, "-I", "-S", str(script), str(store)])

        before = json.loads(place.run("status", "--json"))["events"]
        times: dict[str, dict[str, list[float]]] = {}
        for run in range(options.runs):
            for name, payload in payloads(place, run).items():
                for command in (minimal, ours)[:: 1 if run % 2 else -1]:
                    taken = milliseconds(place, command, payload)
                    times.setdefault(name, {}).setdefault(command, []).append(taken)
        stored = json.loads(place.run("status", "--json"))["events"] - before
        if stored != options.runs * len(times):
            sys.exit(f"only {stored} events were stored, so the times mean nothing")

    print(
        f"{'event':10}{'minimal':>10}{'memory-rlm':>12}{'ratio':>8}   (medians of {options.runs})"
    )
    for name, taken in times.items():
        floor, actual = statistics.median(taken[minimal]), statistics.median(taken[ours])
        print(f"{name:10}{floor:7.1f} ms{actual:9.1f} ms{actual / floor:7.2f}x")


if __name__ == "__main__":
    main()
