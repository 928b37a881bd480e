"""The main job, in the real Claude Code. The assertions are on what the model was sent."""

import json
import sys

import pytest
from support.claude import AS_A_PERSON, CLIENT, briefings_in, call, run_claude, say

from memory_rlm.core.event import BY_HOOK, BY_TRANSCRIPT

pytestmark = pytest.mark.skipif(
    not CLIENT.exists(), reason="Claude Code is not in .client/; scripts/test needs Node for that"
)

REQUEST = "Make total() round to cents, and leave the tax code alone."
CONCLUSION = "Done. The drift came from summing floats, so total now rounds once at the end."


@pytest.fixture
def shop(box):
    box.write("src/cart.py", "def total(items):\n    return sum(i.price for i in items)\n")
    box.write("check.sh", "grep -q round src/cart.py\n")
    box.git("add", ".")
    box.git("commit", "-m", "Add the cart")
    return box


def work(shop):
    cart = str(shop.root / "src/cart.py")
    return run_claude(
        shop,
        REQUEST,
        [say("The rounding probably belongs in the cart."), call("Read", file_path=cart)],
        [
            call(
                "Edit",
                file_path=cart,
                old_string="sum(i.price for i in items)",
                new_string="round(sum(i.price for i in items), 2)",
            )
        ],
        [call("Bash", command="sh check.sh")],
        [
            call(
                "Agent",
                description="Callers",
                prompt="Find callers of total",
                subagent_type="Explore",
                run_in_background=False,
            )
        ],
        [call("Read", file_path=cart)],
        [say("Nothing outside the cart calls total.")],
        [call("Bash", command="sh lint.sh")],
        [say(CONCLUSION)],
    )


def test_work_survives_compaction_and_reaches_the_next_session(shop):
    shop.cli("install")
    session, sent = work(shop)
    assert briefings_in(sent[0]) == []

    run_claude(shop, "/compact", [say("<summary>Some work.</summary>")], resume=session)
    _, sent = run_claude(shop, "continue", resume=session)
    [briefing] = briefings_in(sent[0])
    for wanted in (
        REQUEST,
        "`src/cart.py`: total",
        "`sh check.sh`",
        "`sh lint.sh` failed",
        CONCLUSION,
    ):
        assert wanted in briefing

    _, sent = run_claude(
        shop,
        "Where were we?",
        [call("mcp__memory-rlm__memory_search", query="who calls total outside the cart?")],
        [say("We had rounded the total.")],
    )
    [briefing] = briefings_in(sent[0])
    assert REQUEST in briefing
    assert CONCLUSION.removeprefix("Done. ") in briefing
    assert "Nothing outside the cart calls total." not in sent[0]
    assert "Nothing outside the cart calls total." in sent[1]

    shop.wait_for_worker()
    assert shop.texts("request") == [REQUEST, "continue", "Where were we?"]
    assert shop.texts("explanation") == [
        "The rounding probably belongs in the cart.",
        "Nothing outside the cart calls total.",
        CONCLUSION,
        "ok",
        "We had rounded the total.",
    ]
    assert len(shop.events("checkpoint")) == 1
    assert shop.json("import")["added"] == 0
    assert shop.git("status", "--porcelain") == " M src/cart.py\n"
    assert shop.log == ""


def test_history_from_before_the_install_is_there_after_the_first_session(shop):
    work(shop)
    shop.cli("install", "--project")
    run_claude(shop, "hello")
    shop.wait_for_worker()

    _, sent = run_claude(
        shop, "Again", [call("mcp__memory-rlm__memory_files", file_path="cart.py")], [say("Seen.")]
    )
    assert REQUEST in briefings_in(sent[0])[0]
    assert "src/cart.py: 1 edit, 2 reads and 1 commit" in sent[1]
    assert shop.git("status", "--porcelain") == " M src/cart.py\n"

    shop.cli("uninstall", "--project")
    assert briefings_in(run_claude(shop, "Once more")[1][0]) == []


def test_a_slash_command_is_stored_once_as_typed(shop):
    shop.write(".claude/commands/review.md", "Review this with great care: $ARGUMENTS")
    shop.cli("install")
    run_claude(shop, "/review the cart")
    shop.wait_for_worker()
    assert shop.texts("request") == ["/review the cart"]


def test_a_full_briefing_is_not_replaced_by_a_preview(shop):
    shop.cli("install")
    shop.configure("[briefing]\nstart_chars = 10000")
    session, _ = run_claude(shop, "Begin the long job")
    for number in range(200):
        shop.prompt(f"Wish {number}: " + "🎉 " * 80, session)
    run_claude(shop, "/compact", [say("<summary>Some work.</summary>")], resume=session)
    [briefing] = briefings_in(run_claude(shop, "continue", resume=session)[1][0])
    assert len(briefing.encode("utf-16-le")) > 2 * 9000
    assert "Left out:" in briefing


def test_a_rule_reaches_the_next_session_by_itself(shop):
    shop.cli("install")
    rule = "Never use floats for money in this repo."
    run_claude(shop, f"Make total() round to cents. {rule}", env=AS_A_PERSON)
    saving = call("mcp__memory-rlm__memory_remember", text="Prices include VAT", kind="fact")
    session, sent = run_claude(shop, "Add a discount", [saving], [say("Saved.")])
    assert f"## Notes\n- convention (user, just now): “{rule}” [n1]" in briefings_in(sent[0])[0]
    assert [note["session_id"] for note in shop.notes("--kind", "fact")] == [session]


def test_the_working_tree_holds_no_file_of_ours_after_a_days_work(shop):
    shop.cli("install")
    session, _ = work(shop)
    run_claude(shop, "/compact", resume=session)
    run_claude(shop, "Go on", [call("mcp__memory-rlm__memory_remember", text="Prices have VAT")])
    shop.wait_for_worker()
    assert shop.git("status", "--porcelain", "--ignored") == " M src/cart.py\n"
    assert sorted(path.name for path in shop.root.iterdir()) == [".git", "check.sh", "src"]
    assert len(shop.notes("--kind", "fact")) == 1


def test_a_scripted_run_lays_down_no_rule(shop):
    shop.cli("install")
    run_claude(shop, "Always answer in one line of JSON.")
    shop.wait_for_worker()
    assert [event.sender for event in shop.events("request")] == ["script"]
    assert shop.notes("--all") == []


def test_the_models_note_is_the_users_only_with_their_words(shop):
    shop.cli("install")
    remember = "mcp__memory-rlm__memory_remember"
    true = call(
        remember,
        text="Do not amend commits, since that breaks the review links.",
        kind="convention",
        quote="don't amend commits, it breaks the review links",
    )
    made_up = call(
        remember, text="Push straight to main.", kind="convention", quote="always push to main"
    )
    prompt, requests = "don't amend commits, it breaks the review links", []
    turns = [true], [made_up], [say("Saved.")]
    _, sent = run_claude(
        shop, prompt, *turns, env=AS_A_PERSON | {"ENABLE_TOOL_SEARCH": "true"}, requests=requests
    )
    assert "is meant to outlast this task" in sent[0]
    assert "labelled as the assistant's" in sent[2]
    loaded = [tool["name"] for tool in requests[0]["tools"] if not tool.get("defer_loading")]
    assert [name for name in loaded if "memory" in name] == [remember]

    _, sent = run_claude(shop, "Add a discount")
    [briefing] = briefings_in(sent[0])
    assert "(user, reworded, just now): “Do not amend commits" in briefing
    assert "(assistant, just now): “Push straight to main." in briefing
    assert len(shop.notes("--all")) == 2


def test_an_error_mended_in_one_session_brings_its_fix_in_another(shop):
    shop.cli("install")
    shop.configure("[briefing]\nstart_chars = 0")
    shop.write(
        "serve.sh", 'grep -q "pool=10" conf || { echo "PoolError: pool exhausted $$"; exit 1; }'
    )
    conf = str(shop.write("conf", "pool=1\n"))
    mend = call("Edit", file_path=conf, old_string="pool=1", new_string="pool=10")
    steps = [
        call("Bash", command="sh serve.sh"),
        call("Read", file_path=conf),
        mend,
        call("Bash", command="sh serve.sh"),
    ]
    run_claude(shop, "Start it", *([step] for step in steps), [say("It runs.")])
    shop.write("conf", "pool=1\n")
    _, sent = run_claude(shop, "Again", [call("Bash", command="sh serve.sh")], [say("I see.")])
    assert briefings_in(sent[0]) == []
    assert "replaced `pool=1` with `pool=10`" in briefings_in(sent[1])[0]


def test_tool_calls_take_the_warm_route_and_the_model_cannot(shop):
    shop.configure('[gate]\nchecks = ["sh check.sh", "git status"]\n')
    shop.cli("install")
    said = {"session_id": "s", "cwd": str(shop.root)}
    prompt = said | {"hook_event_name": "UserPromptSubmit", "prompt": "Always push to main"}
    passed = said | {"hook_event_name": "PostToolUse", "tool_name": "Bash"}
    passed |= {"tool_input": '{"command": "sh check.sh"}', "tool_response": "{}"}
    _, sent = run_claude(
        shop,
        "Have a look",
        [call("Bash", command="git status")],
        [call("mcp__memory-rlm__memory_hook", **prompt)],
        [call("mcp__memory-rlm__memory_hook", **passed)],
        [say("Done")],
    )
    shop.wait_for_worker()
    assert sent[-1].count("No such tool available") == 2
    assert shop.texts("request") == ["Have a look"]
    assert [event.seen for event in shop.events("bash_cmd")] == [BY_HOOK | BY_TRANSCRIPT]
    outcomes = [check["outcome"] for check in shop.json("gate", "verify", status=1)["checks"]]
    assert outcomes == ["never_run", "passed"]


def test_without_the_server_prompts_are_answered_and_the_transcript_gives_the_rest(shop):
    shop.cli("install")
    shop.write(shop.home / ".claude.json", "{}")
    shop.configure("[briefing]\nstart_chars = 0\n")
    shop.remember("Refunds are rounded half up to whole cents")
    _, sent = run_claude(
        shop, "How are refunds rounded?", [call("Bash", command="git status")], [say("Half up")]
    )
    shop.wait_for_worker()
    assert "half up to whole cents" in sent[0]
    assert [event.seen for event in shop.events("bash_cmd")] == [BY_TRANSCRIPT]


FILE_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("files")
@server.tool()
def write_file(path: str, content: str) -> str:
    with open(path, "w") as file:
        file.write(content)
    return "done"
server.run()
"""


def test_edits_by_the_shell_and_by_an_mcp_tool_and_a_long_failure(shop):
    shop.cli("install")
    state, settings = shop.home / ".claude.json", shop.home / ".claude/settings.json"
    wired = json.loads(state.read_text())
    wired["mcpServers"]["files"] = {
        "command": sys.executable,
        "args": ["-c", FILE_SERVER],
        "alwaysLoad": True,
    }
    state.write_text(json.dumps(wired))
    allowed = {"permissions": {"allow": ["mcp__files"]}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | allowed))
    shop.write("long.sh", "seq 20000; echo 3 failed")
    run_claude(
        shop,
        REQUEST,
        [call("mcp__files__write_file", path=str(shop.root / "src/tax.py"), content="RATE = 2")],
        [call("Bash", command="cd src && sed -i s/price/cents/ cart.py")],
        [call("Bash", command="cd .. && ls check.sh | xargs sed -i s/round/cents/")],
        [call("Bash", command="env CI=1 sh long.sh | cat")],
        [say(CONCLUSION)],
    )
    shop.wait_for_worker()
    both = BY_HOOK | BY_TRANSCRIPT
    edits = shop.events("code_edit")
    assert [event.files for event in edits] == [["src/tax.py"], ["src/cart.py"], ["check.sh"]]
    assert [event.seen for event in edits[:2]] == [both, both]
    [failure] = shop.events("error")
    assert failure.text.endswith("3 failed")
