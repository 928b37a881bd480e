"""Other agents' hooks and their wiring. Cursor cannot be run, so its payloads follow its docs."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from properties.strategies import spoilt, texts
from support import agent_sessions as samples
from support.agent_sessions import COMMAND, NEW, OLD, PROMPT, REPLY
from support.sandbox import REPOSITORY, start_deferred_workers, wait_until

from memory_rlm import hooks
from memory_rlm.capture import agents
from memory_rlm.core import launch
from memory_rlm.core.errors import BadInput
from memory_rlm.setup.install import agent_hooks, jsonc
from memory_rlm.worker import queue


def send(client, event, fields, *level):
    return hooks._run("hook", [client, event, *level], json.dumps(fields).encode())


def payloads(client, root):
    """Of a session with a prompt, a failing command and an edit, with their events."""
    cwd, path = {"cwd": str(root)}, f"{root}/refunds.py"
    run, change = {"command": COMMAND}, {"old_string": OLD, "new_string": NEW}
    if client == "cursor":
        base = {"conversation_id": "cur-1", "generation_id": "g", "workspace_roots": [str(root)]}
        printed = json.dumps({"exitCode": 1, "stdout": "1 failed"})
        own = [
            ("beforeSubmitPrompt", {"prompt": PROMPT, "attachments": []}),
            ("postToolUse", {"tool_name": "Shell", "tool_input": run, "tool_output": printed}),
            ("afterFileEdit", {"file_path": path, "edits": [change]}),
            ("afterAgentResponse", {"text": REPLY}),
        ]
    elif client == "gemini":
        base, result = {"session_id": "gemini-1", **cwd}, {"llmContent": "Output: 1\nExit Code: 1"}
        shell = {"tool_name": "run_shell_command", "tool_input": run, "tool_response": result}
        own = [
            ("BeforeAgent", {"prompt": f"<hook_context>Ours</hook_context>\n\n{PROMPT}"}),
            ("AfterTool", shell),
            ("AfterTool", {"tool_name": "replace", "tool_input": change | {"file_path": path}}),
        ]
    elif client == "copilot":
        base = {"sessionId": "copilot-1", **cwd}
        (Path.home() / ".copilot/session-state/copilot-1").mkdir(parents=True, exist_ok=True)
        result = {"resultType": "success", "textResultForLlm": "1\n<exited with exit code 1>"}
        edit = {"path": path, "old_str": OLD, "new_str": NEW}
        own = [
            ("userPromptSubmitted", {"prompt": PROMPT}),
            (
                "postToolUse",
                {"toolName": "bash", "toolArgs": json.dumps(run), "toolResult": result},
            ),
            ("postToolUse", {"toolName": "edit", "toolArgs": edit, "toolResult": result}),
        ]
    elif client == "codex":
        base, patch = {"session_id": "codex-1", **cwd}, {"command": samples.PATCH}
        edit = {"tool_name": "apply_patch", "tool_input": patch, "tool_response": "Success."}
        own = [
            ("UserPromptSubmit", {"prompt": PROMPT}),
            ("PostToolUse", {"tool_name": "Bash", "tool_input": run, "tool_use_id": "c1"}),
            ("PostToolUse", edit | {"tool_use_id": "c3"}),
        ]
    else:
        base, edit = {"sessionID": "ses_shop", **cwd}, {"input": {"patchText": samples.PATCH}}
        own = [
            ("UserPromptSubmit", {"parts": [{"type": "text", "text": PROMPT}]}),
            ("PostToolUse", {"tool": "bash", "state": {"input": run, "metadata": {"exit": 1}}}),
            ("PostToolUse", {"tool": "apply_patch", "state": edit}),
        ]
    return [(event, base | fields) for event, fields in own]


@pytest.mark.parametrize("client", agents.TITLES)
def test_two_wirings_and_an_import_store_each_event_once(box, client):
    box.write("refunds.py", f"{NEW}\n")
    for event, fields in payloads(client, box.root):
        send(client, event, fields)
        send(client, event, fields, "project")
    [session] = {event.session_id for event in box.events()}
    samples.lay_out(box, box.root)
    box.cli("import")
    assert box.json("import")["added"] == 0
    own = [e for e in box.events() if e.session_id == session and e.type != "title"]
    assert [e.type for e in own] == ["request", "error", "code_edit", "explanation"]
    assert (own[0].text, own[2].changes, own[0].client) == (PROMPT, [(OLD, NEW)], client)


@pytest.mark.parametrize("client", ["gemini", "copilot"])
def test_a_commands_template_gives_way_to_the_line_that_was_typed(box, client):
    template = "Review the ledger. From now on always answer in one line of JSON."
    event, fields = payloads(client, box.root)[0]
    send(client, event, fields | {"prompt": template})
    assert "one line of JSON" in box.briefing()
    sent = f"<current_datetime>Now</current_datetime>\n\n{template}\n\n{samples.OURS}"
    record = {
        "gemini": {"type": "user", "content": template, "displayContent": "/audit cents"},
        "copilot": {
            "type": "user.message",
            "data": {"content": "/audit cents", "transformedContent": sent},
        },
    }[client] | {"id": "r", "timestamp": time.time() * 1000}
    records = [getattr(samples, client)(box.root)[0], record]
    box.cli("import", box.write(box.home / "a.jsonl", samples.as_lines(records)))
    assert [(e.id, e.text) for e in box.events()] == [("e1", "/audit cents")]
    assert "JSON" not in box.briefing(session="next")
    assert "[e1]" in box.cli("search", "audit").stdout
    assert "[e1]" not in box.cli("search", "ledger").stdout


def test_an_edit_in_another_worktree_is_of_the_projects_file(box):
    other = box.root.parent / "shop-fix"
    box.git("worktree", "add", "-q", str(other))
    box.write(other / "refunds.py", f"{NEW}\n")
    patch = samples.PATCH.replace("refunds.py", str(other / "refunds.py"))
    event, fields = payloads("codex", box.root)[2]
    send("codex", event, fields | {"session_id": "live", "tool_input": {"command": patch}})
    text = samples.as_lines(samples.codex(box.root))
    text = text.replace(json.dumps(samples.PATCH), json.dumps(patch))
    box.cli("import", box.write(box.home / "a.jsonl", text))
    edits = [(edit.files, edit.changes) for edit in box.events("code_edit")]
    assert edits == [(["refunds.py"], [(OLD, NEW)])] * 2


def test_a_forgotten_call_without_an_id_does_not_come_back_from_the_transcript(box):
    for event, fields in payloads("copilot", box.root):
        send("copilot", event, fields)
    box.cli("forget", box.events("error")[0].id, "--yes")
    box.cli("import", box.write(box.home / "a.jsonl", samples.as_lines(samples.copilot(box.root))))
    assert box.texts("error") == [] and box.texts("explanation") == [REPLY]


def test_a_copilot_subagents_prompt_is_not_the_persons(box):
    for event, fields in payloads("copilot", box.root):
        send("copilot", event, fields | {"sessionId": "its-own-id"})
    assert box.events() == []


def test_a_reply_that_is_written_after_the_last_hook_is_in_the_next_briefing(box):
    event, fields = payloads("copilot", box.root)[0]
    send("copilot", event, fields)
    send("copilot", "agentStop", fields)
    send("copilot", "sessionEnd", fields)
    path = box.home / ".copilot/session-state/copilot-1/events.jsonl"
    path.write_text(samples.as_lines(samples.copilot(box.root)))
    assert REPLY in box.briefing()


@pytest.mark.parametrize("earlier", ["", '{"type": "session.shutdown", "data": {}}\n'])
def test_the_worker_waits_for_records_that_copilot_writes_after_its_last_hook(box, earlier):
    event, fields = payloads("copilot", box.root)[0]
    path = box.home / ".copilot/session-state/copilot-1/events.jsonl"
    records = samples.copilot(box.root)
    if earlier:
        path.write_text(samples.as_lines(records[:1]) + earlier)
    send("copilot", event, fields)
    send("copilot", "sessionEnd", fields)
    start_deferred_workers()

    def is_begun():
        with box.db() as db:
            return any(job.attempts for job in queue.queued(db))

    wait_until(is_begun)
    time.sleep(0.3)
    with path.open("a") as file:
        file.write(samples.as_lines([*records, {"type": "session.shutdown", "data": {}}]))
    box.wait_for_worker()
    assert box.texts("explanation") == [REPLY]


def test_vscode_and_copilot_cli_are_wired_apart(box):
    box.cli("install", "--client", "copilot")
    assert "Code/User/mcp.json" in box.cli("install", "--client", "vscode").stdout
    box.cli("uninstall", "--client", "vscode")
    assert "memory-rlm" in (box.home / ".copilot/mcp-config.json").read_text()


@pytest.mark.installer
def test_the_line_for_windows_runs_in_powershell(box):
    if not (pwsh := REPOSITORY / ".tools/bin/pwsh").exists():
        pytest.skip("PowerShell is not in .tools/")
    box.cli("install", "--client", "copilot")
    event, fields = payloads("copilot", box.root)[0]
    [entry] = json.loads(Path(agent_hooks.path_of("copilot", None)).read_text())["hooks"][event]
    command = [pwsh, "-NoProfile", "-Command", entry["powershell"]]
    env = {"HOME": str(box.home), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    subprocess.run(command, input=json.dumps(fields), text=True, env=env, check=True)
    assert box.texts() == [PROMPT]


def test_cursors_installed_hooks_brief_it_and_its_work_reaches_claude_code(box):
    rule = "Refund amounts are whole cents in the ledger"
    box.remember(rule)
    box.write("CLAUDE.md", f"{rule}.\n")
    box.write("refunds.py", f"{NEW}\n")
    assert "does not wait" in box.cli("install", "--client", "cursor").stdout
    assert "Cursor: no event in this project yet" in box.cli("doctor", status=None).stdout
    wired = json.loads((box.home / ".cursor/hooks.json").read_text())
    assert wired["version"] == 1

    def fire(event, fields):
        [entry] = wired["hooks"][event]
        options = {"cwd": box.home / ".cursor", "input": json.dumps(fields), "text": True}
        return subprocess.check_output(entry["command"], shell=True, **options)

    session = payloads("cursor", box.root)
    assert rule in json.loads(fire("sessionStart", session[0][1]))["additional_context"]
    assert [fire(*each) for each in session] == [""] * 4
    box.wait_for_worker()
    briefing = box.briefing()
    assert REPLY in briefing and rule not in briefing  # Claude Code has read CLAUDE.md.
    assert "Cursor: last event just now (Stop)" in box.cli("doctor", status=None).stdout
    assert fire("beforeSubmitPrompt", {"conversation_id": "x", "prompt": "No folder is open"}) == ""
    assert "cursor names no folder" in box.log


@pytest.mark.parametrize("client", agents.TITLES)
@settings(max_examples=40)
@given(data=st.data())
def test_a_spoilt_payload_is_stored_or_refused_as_bad_input(box, client, data):
    event, fields = data.draw(st.sampled_from(payloads(client, box.root)))
    place = {name: fields[name] for name in ("cwd", "workspace_roots") if name in fields}
    with suppress(BadInput):
        output = send(client, event, data.draw(spoilt([fields], texts("<", "{", "\n"))) | place)
        assert output.keys().isdisjoint(("decision", "continue", "permission", "systemMessage"))


@pytest.mark.parametrize("client", agents.TITLES)
def test_a_hook_imports_little(box, client):
    box.prompt("This fills the config's cache")
    program, *words = launch.command("memory_rlm.hooks", stdlib_only=True)
    event, fields = payloads(client, box.root)[2]
    command = [program, "-X", "importtime", *words, "hook", client, event]
    done = subprocess.run(command, input=json.dumps(fields), capture_output=True, text=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert imported.isdisjoint({"pathlib", "typing", "subprocess", "dataclasses", "hashlib"})
    assert (done.returncode, len(box.events("code_edit"))) == (0, 1)


@pytest.mark.parametrize("client", ["codex", "gemini", "cursor"])
def test_the_users_own_hooks_stay_and_uninstall_restores_their_file(box, client):
    event = next(iter(agents.adapter(client).HOOKS))
    own = {"command": "./mine.sh"}
    item = own if client == "cursor" else {"hooks": [own]}
    before = json.dumps({"hooks": {event: [item]}}, indent="\t")
    path = box.write(agent_hooks.path_of(client, None), before)
    box.cli("install", "--client", client)
    assert "nothing to change" in box.cli("install", "--client", client).stdout
    assert json.loads(path.read_text())["hooks"][event][0] == item
    box.cli("uninstall", "--client", client)
    assert path.read_text() == before

    box.cli("install", "--client", client)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"added": "since"}))
    box.cli("uninstall", "--client", client)
    left = json.loads(path.read_text())
    assert (left["hooks"], left["added"]) == ({event: [item]}, "since")


def test_comments_among_the_users_own_hooks_stay(box):
    own = '{"hooks": [{"command": "./mine.sh" /* why */}]}'
    text = f'{{"hooks": {{"AfterTool": [ // mine\n  {own} // and after\n]}}}}'
    path = box.write(agent_hooks.path_of("gemini", None), text)
    for command in ("install", "install", "uninstall"):
        box.cli(command, "--client", "gemini")
        text = path.read_text()
        assert all(part in text for part in ("// mine\n", own, "// and after\n"))
        assert len(jsonc.load(text)["hooks"]["AfterTool"]) == 1 + (command == "install")
        # Our entries are now out of date, and no backup tells what to restore.
        path.write_text(text.replace(sys.executable, "/gone/python") + "// since\n")


@pytest.mark.parametrize("client", agents.TITLES)
def test_hooks_of_a_program_that_is_gone_are_mended_and_a_scope_gets_none(box, client):
    box.cli("install", "--client", client, "--no-hooks")
    assert not agent_hooks.is_wired(box.project, client)
    box.cli("install", "--client", client)
    path = box.home / agent_hooks.path_of(client, None)
    good = path.read_text()
    path.write_text(good.replace(sys.executable, "/gone/python"))
    if client == "gemini":  # It would take the shell's 127 for a refusal of the prompt.
        [group] = json.loads(path.read_text())["hooks"]["BeforeAgent"]
        assert subprocess.run(group["hooks"][0]["command"], shell=True).returncode == 0
    assert "/gone/python is gone" in box.cli("doctor", status=None).stdout
    box.cli("doctor", "--fix", status=None)
    assert path.read_text() == good
    assert "gets no hooks" in box.cli("install", "--client", client, "--scope", "chats").stdout
    assert not agent_hooks.is_wired(box.project, client)
