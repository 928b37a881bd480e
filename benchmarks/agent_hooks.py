"""Each other agent's installed hook, against Claude Code's command hook for the same event."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from hook_speed import SOURCE
from measuring import Bench, Row, hook_command, in_turn, ratio_row, settle
from scratch import Scratch

from memory_rlm.capture import agents
from memory_rlm.store import database, history

_TARGET = 1.1
_COMMAND = "git diff src | head -200"
# By client, the event and the payload.
Hooks = dict[str, tuple[str, dict[str, Any]]]


def _prompt(text: str) -> Hooks:
    typed = {"prompt": text}
    return {
        "claude": ("UserPromptSubmit", typed),
        "codex": ("UserPromptSubmit", typed),
        "gemini": ("BeforeAgent", typed),
        "copilot": ("userPromptSubmitted", typed),
        "opencode": ("UserPromptSubmit", {"parts": [{"type": "text", "text": text}]}),
        "cursor": ("beforeSubmitPrompt", typed),
    }


def _command(place: Scratch, run: int) -> Hooks:
    line = f"{_COMMAND}{run}"
    given, rollout = {"command": line}, place.home / "rollout.jsonl"
    item = {"type": "CommandExecution", "id": f"c{run}", "exit_code": 0, **given}
    with rollout.open("a") as file:
        print(json.dumps({"payload": {"item": item | {"aggregated_output": SOURCE}}}), file=file)

    def call(name: str, **more: object) -> dict[str, Any]:
        return {"tool_name": name, "tool_input": given, "tool_use_id": f"c{run}", **more}

    ended = {"resultType": "success", "textResultForLlm": f"{SOURCE}<exited with exit code 0>"}
    state = {"input": given, "output": SOURCE, "metadata": {"exit": 0}}
    printed = {"llmContent": f"Output: {SOURCE}"}
    return {
        "claude": ("PostToolUse", call("Bash", tool_response={"stdout": SOURCE})),
        "codex": ("PostToolUse", call("Bash", tool_response=SOURCE, transcript_path=str(rollout))),
        "gemini": ("AfterTool", call("run_shell_command", tool_response=printed)),
        "copilot": ("postToolUse", {"toolName": "bash", "toolArgs": given, "toolResult": ended}),
        "opencode": ("PostToolUse", {"tool": "bash", "state": state}),
        "cursor": (
            "postToolUse",
            call("Shell", tool_output=json.dumps({"exitCode": 0, "stdout": SOURCE})),
        ),
    }


def _run(place: Scratch, line: str, client: str, event: str, fields: dict[str, Any]) -> None:
    ids = dict.fromkeys(("session_id", "sessionId", "sessionID"), client)
    payload = {"hook_event_name": event, "cwd": str(place.project), **ids, **fields}
    subprocess.run(
        line if client == "claude" else f"{line} {shlex.join([client, event])}",
        shell=True,
        input=json.dumps(payload).encode(),
        env=place.environment,
        cwd=place.project,
        check=True,
        stdout=subprocess.DEVNULL,
    )


def measure(bench: Bench) -> Iterator[Row]:
    with bench.project(bench.sizes[0]) as place:
        (place.home / ".copilot/session-state/copilot").mkdir(parents=True)
        line, prompts = hook_command(place), bench.histories.prompts
        kinds = {
            "command": partial(_command, place),
            "prompt": lambda run: _prompt(prompts[run % len(prompts)]),
        }
        for kind, hooks_of in kinds.items():
            times: dict[str, list[float]] = {client: [] for client in ["claude", *agents.TITLES]}
            for run in range(bench.runs):
                hooks = hooks_of(run)
                for client in in_turn(list(times), run):
                    action = partial(_run, place, line, client, *hooks[client])
                    times[client].append(bench.milliseconds(action))
                    settle()
            for client, title in agents.TITLES.items():
                name = f"{title} hook against Claude Code's, {kind}"
                yield ratio_row(name, times[client], times["claude"], _TARGET)
        with closing(database.open_file(str(place.database))) as db:
            if min(history.count_in_session(db, client) for client in times) <= bench.runs:
                sys.exit("some events were not stored, so the times mean nothing")
