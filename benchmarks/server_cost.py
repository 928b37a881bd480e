"""What the MCP server costs: the time to `tools/list`, and memory and processor time at rest."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from measuring import Bench, Row, in_turn, program, ratio_row
from scratch import Scratch

_EMPTY_SERVER = "from mcp.server.mcpserver import MCPServer; MCPServer('empty').run()"
AS_CLAUDE_CODE = {"CLAUDE_CODE_SESSION_ID": "benchmark"}
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}
_IDLE_SECONDS = 10


def send(server: subprocess.Popen[bytes], **message: Any) -> Any:
    server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"] if "id" in message else None


@contextmanager
def listed(
    place: Scratch, command: list[str], extra: dict[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """A server that has just listed its tools."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=place.project,
        env=place.environment | extra,
    ) as server:
        send(server, id=1, method="initialize", params=_HELLO)
        send(server, method="notifications/initialized")
        send(server, id=2, method="tools/list")
        yield server


def installed(place: Scratch) -> list[str]:
    entry = json.loads((place.home / ".claude.json").read_text())["mcpServers"]["memory-rlm"]
    return [entry["command"], *entry["args"]]


def _family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [pid, *(member for child in children for member in _family(child))]


def processor_seconds(pid: int) -> float:
    """Of the server and its children, to the nanosecond."""
    threads = (t for member in _family(pid) for t in Path(f"/proc/{member}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def resident_megabytes(pid: int) -> float:
    pages = (Path(f"/proc/{member}/statm").read_text().split()[1] for member in _family(pid))
    return sum(map(int, pages)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def _launch_milliseconds(
    bench: Bench, place: Scratch, command: list[str], extra: dict[str, str]
) -> float:
    start = time.perf_counter()
    with listed(place, command, extra) as server:
        taken = time.perf_counter() - start
        return 1000 * (processor_seconds(server.pid) if bench.by_processor else taken)


def launch(bench: Bench) -> Iterator[Row]:
    with bench.project(min(bench.sizes)) as place:
        place.run("index")
        ways = {
            "empty": ([sys.executable, "-c", _EMPTY_SERVER], {}),
            "memory-rlm-mcp": ([program("memory-rlm-mcp")], {}),
            "memory-rlm serve": ([program("memory-rlm"), "serve"], {}),
            "as Claude Code starts it": (installed(place), AS_CLAUDE_CODE),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for run in range(max(bench.runs // 4, 1)):
            for name in in_turn(list(ways), run):
                times[name].append(_launch_milliseconds(bench, place, *ways[name]))
    floor = times.pop("empty")
    for name, taken in times.items():
        yield ratio_row(f"Launch to tools/list, {name}", taken, floor, 1.15)


def _busy_share(pid: int, seconds: float) -> float:
    before = processor_seconds(pid)
    time.sleep(seconds)
    return 100 * (processor_seconds(pid) - before) / seconds


def idle(bench: Bench) -> Iterator[Row]:
    """As Claude Code starts it, watching the code and a folder of documents, after one search."""
    with bench.project(max(bench.sizes)) as place:
        place.run("documents", "attach", str(Path(__file__).resolve().parents[1] / "docs"))
        place.run("index")
        with listed(place, installed(place), AS_CLAUDE_CODE) as server:
            search = {"name": "memory_search", "arguments": {"query": bench.histories.prompts[0]}}
            if send(server, id=3, method="tools/call", params=search).get("isError"):
                sys.exit("the server cannot search")
            share = partial(_busy_share, server.pid)
            # The watchers begin by looking at every file.
            for _ in range(10):
                if share(1.5) < 2:
                    break
            busy = share(_IDLE_SECONDS)
            detail = f"resident, summed over {len(_family(server.pid))} processes"
            yield Row(
                "Server memory, idle", resident_megabytes(server.pid), "MB", 105, detail, in_0_4=105
            )
            yield Row("Server CPU, idle", busy, "%", 0.5, f"of one core, over {_IDLE_SECONDS} s")
