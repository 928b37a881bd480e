"""Two installations act once, and a stop in capture is told."""

import json
import os
import shutil
import subprocess
import time

from support.sandbox import context_of, problems_in
from support.transcripts import Transcript

from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders, launch
from memory_rlm.hooks import heartbeat
from memory_rlm.hooks.handler import handle


def by_both(box, payload):
    routes = [os.environ, os.environ | {"CLAUDE_PLUGIN_ROOT": "/plugins/memory-rlm"}]
    running = [box.start_hook(env=env) for env in routes]
    for process in running:
        process.stdin.write(json.dumps(payload).encode())
    for process in running:
        process.stdin.close()
    outputs = [process.stdout.read() for process in running]
    assert [process.wait() for process in running] == [0, 0]
    return [context_of(json.loads(output)) for output in outputs if output]


def test_the_plugin_beside_manual_hooks_stores_and_injects_once(box):
    box.remember("Prices are kept in cents", "--kind", "convention")
    [briefing] = by_both(box, box.payload("SessionStart", source="startup"))
    assert "cents" in briefing
    by_both(box, box.payload("UserPromptSubmit", prompt="Add a basket"))
    by_both(box, box.payload("PreCompact"))
    [briefing] = by_both(box, box.payload("SessionStart", source="compact"))
    assert "Add a basket" in briefing
    assert [event.type for event in box.events()] == ["request", "checkpoint"]
    box.wait_for_worker()


def test_another_route_takes_what_the_first_never_saw(box):
    for number in range(3):
        for route in ("plugin", "manual")[number % 2 :]:
            handle(box.payload("UserPromptSubmit", prompt=f"Step {number}"), str(box.root), route)
    assert box.texts() == ["Step 0", "Step 1", "Step 2"]


def test_the_record_stays_small_and_keeps_deciding(box):
    project = box.project
    for number in range(3000):
        call = {"tool_name": "Read", "tool_input": {}, "tool_use_id": str(number)}
        payload = Payload(box.payload("PostToolUse", **call))
        assert heartbeat.claim(project, payload, "plugin")
        assert not heartbeat.claim(project, payload, "manual")
    assert os.path.getsize(os.path.join(project.state_folder, "hooks", "PostToolUse")) < 70_000
    assert list(heartbeat.last_seen(project)) == ["PostToolUse"]


def session(box, name, hooks_work):
    """Return what the person is told at its start."""
    record = Transcript(box.transcripts_folder(), box.root, name, start=time.time() + 60)
    told = box.hook("SessionStart", name, source="startup", transcript_path=str(record.path))
    box.wait_for_worker()
    record.user(f"Tidy up in {name}")
    call = record.call("Bash", {"command": "make"}, "done")
    record.assistant("Tidied.", "end_turn")
    box.prompt(f"Tidy up in {name}", name)
    if hooks_work:
        box.bash("make", "done", session=name, tool_use_id=call)
    return problems_in(told)


def test_a_hook_that_fell_silent_is_told_at_the_next_start_once(box):
    assert session(box, "first", hooks_work=True) == ""
    assert session(box, "second", hooks_work=False) == ""
    told = session(box, "third", hooks_work=False)
    assert "capture has stopped" in told and "the PostToolUse hook" in told
    assert session(box, "fourth", hooks_work=True) == ""
    assert session(box, "fifth", hooks_work=False) == ""
    assert "capture has stopped" in session(box, "sixth", hooks_work=True)


def test_a_broken_installation_is_told_at_the_start_and_only_then(box, tmp_path):
    shutil.copytree(os.path.join(folders.PACKAGE_PARENT, "memory_rlm"), tmp_path / "memory_rlm")
    (tmp_path / "memory_rlm/store/events.py").write_text("import a_package_that_is_gone\n")
    command = [*launch.command("memory_rlm.hooks", stdlib_only=True)[:-1], tmp_path, "hook"]

    def run(payload):
        data = json.dumps(payload)
        return subprocess.run(command, input=data, capture_output=True, text=True, check=True)

    told = json.loads(run(box.payload("SessionStart")).stdout)["systemMessage"]
    assert "capture has stopped (ModuleNotFoundError" in told
    assert run(box.payload("UserPromptSubmit", prompt="Hello")).stdout == ""
