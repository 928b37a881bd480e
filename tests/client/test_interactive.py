"""What a person sees in the interactive Claude Code, and that the model sees none of it."""

import pytest
from support.claude import CLIENT, call, say
from support.interactive import interactive_claude

pytestmark = pytest.mark.skipif(
    not CLIENT.exists(), reason="Claude Code is not in .client/; scripts/test needs Node for that"
)

RULE = "From now on, always use pnpm for installing packages."


def test_the_person_sees_the_memory_at_work(box):
    cart = box.write("cart.py", "TOTAL = 0\n")
    box.remember("Refunds are rounded half up to whole cents")
    box.remember("Totals are kept as integers", "--file", "cart.py")
    box.configure("[briefing]\nstart_chars = 0\n")
    box.cli("install", "--statusline")
    with interactive_claude(box) as terminal:
        terminal.wait_for("memory-rlm: recording this session")
        terminal.wait_for_server()
        terminal.enter(
            "How are refunds rounded?",
            [call("Read", file_path=str(cart))],
            # Were it not allowed, the client would stop here to ask.
            [call("mcp__memory-rlm__memory_search", query="refunds")],
            [call("mcp__memory-rlm__memory_decisions")],
            [say("Half up.")],
        )
        terminal.wait_for("Half up.")
        assert "recalled n1 “Refunds are rounded half up to whole cents”" in terminal.text
        assert "Read says: memory-rlm: recalled n2 “Totals are kept" in terminal.text
        assert "`memory-rlm dismiss n2`" in terminal.text

        terminal.enter(RULE, [say("Noted.")])
        terminal.wait_for(f"saved n3 “{RULE}” · to undo: `memory-rlm dismiss n3`")
        terminal.enter(
            "/memory-rlm:remember The shop opens at nine",
            [call("mcp__memory-rlm__memory_remember", text="The shop opens at nine", kind="fact")],
            [say("Kept.")],
        )
        terminal.wait_for("saved n4 “The shop opens at nine”")
        assert "Call the tool memory_remember with the text below" in terminal.sent[-1]

        terminal.enter("/compact", [say("<summary>Refunds.</summary>")])
        terminal.wait_for("SessionStart:compact says: memory-rlm: recording, and briefed Claude")
        terminal.enter("Go on", [say("Going on.")])
        terminal.wait_for("Going on.")
        terminal.wait_for("memory: 4 notes · 2 recalled · 2 saved")
        assert "import" not in terminal.text and "PreCompact" not in terminal.text
        terminal.leave()

    assert "Totals are kept as integers" in terminal.sent[1]
    for ours in ("memory-rlm: ", "memory-rlm dismiss", "import main", "2 recalled"):
        assert not any(ours in request for request in terminal.sent)
    box.wait_for_worker()
    assert len(box.events("checkpoint")) == 1 and len(box.notes()) == 4
    assert box.log == ""


def test_a_session_that_is_off_leaves_nothing_and_gets_nothing(box):
    cart = box.write("cart.py", "TOTAL = 0\n")
    box.remember("Totals are kept as integers", "--file", "cart.py")
    box.cli("install", "--statusline")
    with interactive_claude(box, env={"MEMORY_RLM_OFF": "1"}) as terminal:
        terminal.wait_for("memory-rlm: off for this session")
        terminal.wait_for("memory: off")
        terminal.wait_for_server()
        terminal.enter(
            "How are totals kept, Zanzibar?",
            [call("Read", file_path=str(cart))],
            [call("mcp__memory-rlm__memory_search", query="totals")],
            [say("No idea, Zanzibar.")],
        )
        terminal.wait_for("No idea, Zanzibar.")
        terminal.leave()
    assert "turned memory off" in terminal.sent[-1] and "integers" not in terminal.sent[-1]

    [transcript] = box.transcripts_folder().glob("*.jsonl")
    fork = ("--resume", transcript.stem, "--fork-session")
    with interactive_claude(box, *fork) as terminal:
        terminal.wait_for("briefed Claude, with 1 note")
        terminal.enter("Carry on", [say("Carrying on.")])
        terminal.wait_for("Carrying on.")
        terminal.leave()
    box.wait_for_worker()
    assert box.json("import")["added"] == 0
    transcript.unlink()
    assert box.json("import")["added"] == 0
    assert box.texts() == ["Carry on", "Carrying on."]
    assert box.files_holding("Zanzibar") == []
