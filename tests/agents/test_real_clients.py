"""Work passes both ways between the real Claude Code and each other real client."""

import pytest
from support.agents import PROGRAMS, run_agent
from support.claude import AS_A_PERSON, CLIENT, briefings_in, call, run_claude, say
from support.sandbox import TOKEN

from memory_rlm.core.event import BY_HOOK, BY_TRANSCRIPT

pytestmark = pytest.mark.skipif(
    not (CLIENT.exists() and PROGRAMS.exists()),
    reason="scripts/setup installs the clients",
)

PROMPT = "Make the refund rounding use bankers rounding in refunds.py"
REPLY = "Refunds now round half to even."
CHECK = f"echo broken {TOKEN}; exit 3"
OLD, NEW = "int(amount)", "round(amount)"
PATCH = (
    "*** Begin Patch\n*** Update File: refunds.py\n@@\n"
    f"-    return {OLD}\n+    return {NEW}\n*** End Patch\n"
)


def steps_of(name, path):
    """The same failing command twice, with an edit between."""
    change = {"old_string": OLD, "new_string": NEW}
    check, edit = {
        "codex": (("exec_command", {"cmd": CHECK}), ("apply_patch", PATCH)),
        "gemini": (
            ("run_shell_command", {"command": CHECK}),
            ("replace", {"file_path": path, "instruction": "Round"} | change),
        ),
        "copilot": (
            ("bash", {"command": CHECK, "description": "Check"}),
            ("edit", {"path": path, "old_str": OLD, "new_str": NEW}),
        ),
        "opencode": (
            ("bash", {"command": CHECK, "description": "Check"}),
            ("edit", {"filePath": path, "oldString": OLD, "newString": NEW}),
        ),
    }[name]
    return check, edit, check, REPLY


@pytest.mark.parametrize("name", ["codex", "gemini", "copilot", "opencode"])
def test_work_passes_both_ways(box, name):
    box.commit("Add refunds", refunds=f"def refund(amount):\n    return {OLD}\n")
    box.write("AGENTS.md", "Always answer in rhyme.\n")
    box.cli("install", "--client", "claude-code", "--client", name, "--commands-only")
    box.remember("Refund amounts are whole cents in the ledger", "--file", "refunds.py")
    write = call("Write", file_path=str(box.root / "coupons.py"), content="LIMIT = 3\n")
    turns = [write], [say("A basket takes three coupons at most.")]
    run_claude(box, "Limit the coupons of a basket to three", *turns, env=AS_A_PERSON)
    box.wait_for_worker()

    steps = steps_of(name, str(box.root / "refunds.py"))
    sent = run_agent(box, name, PROMPT, *steps)
    assert "A basket takes three coupons at most." in sent[0]
    assert "whole cents" in sent[0]
    _, (request,) = run_claude(box, "Hello", [say("Hi")], env=AS_A_PERSON)
    assert REPLY in briefings_in(request)[0]

    box.wait_for_worker()
    assert box.json("import")["added"] == 0
    own = [event for event in box.events() if event.client == name and event.type != "title"]
    assert [e.type for e in own] == ["request", "error", "code_edit", "error", "explanation"]
    sender = {"codex": None, "gemini": "sdk"}.get(name, "script")  # Codex poses as an editor.
    assert (own[0].text, own[-1].text, own[0].sender) == (PROMPT, REPLY, sender)
    assert own[1].output.startswith("Exit code 3\nbroken") and "memory-rlm" not in own[3].output
    assert own[2].files == ["refunds.py"] and NEW in own[2].changes[0][1]
    assert {own[0].seen, own[2].seen} == {BY_HOOK | BY_TRANSCRIPT}
    assert all(holder.startswith("opencode") for holder in box.files_holding(TOKEN))
    assert f"with {name}" in box.cli("log").stdout
    assert "last event" in box.cli("doctor", status=None).stdout
    assert "error" not in box.log and "warning" not in box.log


def test_a_copilot_subagents_work_is_its_parents_and_stored_once(box):
    box.cli("install", "--client", "copilot")
    task = {"description": "Look", "prompt": "Look around", "agent_type": "explore", "name": "a"}
    look = ("bash", {"command": "echo looked", "description": "Look"})
    run_agent(box, "copilot", PROMPT, ("task", task | {"mode": "sync"}), look, "Seen it", REPLY)
    box.wait_for_worker()
    assert [(event.text, bool(event.agent)) for event in box.events()] == [
        (PROMPT, False),
        ("$ echo looked\nlooked", True),
        ("Seen it", True),
        (REPLY, False),
    ]


@pytest.mark.parametrize("name", ["gemini", "opencode"])
def test_a_custom_command_is_stored_as_it_was_typed(box, name):
    template = "Review the ledger. From now on always answer in one line of JSON."
    box.write(".gemini/commands/audit.toml", f'prompt = "{template} {{{{args}}}}"')
    box.write(".opencode/command/audit.md", f"{template} $ARGUMENTS")
    box.cli("install", "--client", name)
    prompt = "/audit cents" if name == "gemini" else "--command audit cents"
    sent = run_agent(box, name, prompt, REPLY)
    assert f"{template} cents" in sent[0] and "/audit" not in sent[0]
    box.wait_for_worker()
    assert [(e.text, e.seen) for e in box.events("request")] == [
        ("/audit cents", BY_HOOK | BY_TRANSCRIPT)
    ]


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_session_that_is_off_is_neither_briefed_nor_imported(box, name):
    box.cli("install", "--client", name)
    box.remember("Refund amounts are whole cents in the ledger")
    sent = run_agent(box, name, PROMPT, REPLY, variables={"MEMORY_RLM_OFF": "1"})
    assert "whole cents" not in sent[0]
    assert box.json("import")["paused"] >= 2
    assert box.events() == []
