"""Recall at the moment of need, and its receipts."""

import pytest
from support.sandbox import context_of

from memory_rlm import Memory

QUESTION = "the invoice export is timing out for large customers again"
ERROR = (
    'Exit code 1\n  File "/home/{0}/app/db.py", line {1}\n'
    "2026-0{1}-01 10:00:0{1} PoolError: pool exhausted, /tmp/{0}.sock"
)


@pytest.fixture
def past(box):
    box.prompt("Why does the invoice export time out for large customers?", "old")
    box.reply("It loaded every row at once. Streaming the rows in batches mended it.", "old")
    box.prompt("Now make the login page blue", "old")
    box.reply("The login page is blue now, in both of the themes.", "old")
    return box


def test_a_prompt_recalls_the_conclusion_once_until_compaction(past):
    payload = past.payload("UserPromptSubmit", prompt=QUESTION, prompt_id="first")
    text = context_of(past.run_hook(payload))
    assert "Why does the invoice export" in text and "Streaming the rows" in text
    assert "login" not in text and len(text) <= 1500
    assert past.prompt(QUESTION) == {}
    past.briefing("compact", "s1")
    assert "Streaming the rows" in context_of(past.prompt(QUESTION))
    assert past.prompt(QUESTION, "old") == {}


@pytest.mark.parametrize(
    "prompt",
    ["yes", "continue", "commit this", "Port the shader compiler to Metal for large scenes"],
)
def test_silence(past, prompt):
    assert past.prompt(prompt) == {}


@pytest.mark.parametrize(
    "setting", ["on_prompt = false", "session_chars = 100", "prompt_chars = 0"]
)
def test_switches_and_budgets(past, setting):
    past.configure(f"[recall]\n{setting}")
    assert past.prompt(QUESTION) == {}


def test_at_most_three_and_nothing_that_the_briefing_gave(box):
    for number in range(6):
        box.remember(f"Invoice export fact {number}")
    assert context_of(box.prompt("mend the invoice export")).count("\n- ") == 3
    box.briefing(session="briefed")
    assert box.prompt("mend the invoice export", "briefed") == {}


def test_the_first_touch_of_a_file(box):
    box.write("cart.py", "x = 1\n")
    box.remember("Prices here are in cents", "--file", "cart.py")
    given = {"file_path": str(box.root / "cart.py")}
    assert box.tool("Read", {"file_path": "other.py"}) == {}
    assert "in cents" in context_of(box.tool("Read", given))
    assert box.edit("cart.py", "1", "2") == {}
    before = box.run_hook(
        box.payload("PreToolUse", "s2", tool_name="Edit", tool_input=given), "pre-tool-use"
    )
    assert "in cents" in context_of(before) and "permissionDecision" not in str(before)


@pytest.mark.parametrize("distilled", [True, False])
def test_a_failure_recalls_its_mend_whatever_the_paths_and_numbers(box, distilled):
    box.bash("make serve", error=ERROR.format("ann", 3), session="old")
    box.edit("conf.py", "POOL = 1", "POOL = 10", session="old")
    box.bash("make serve", session="old")
    if distilled:
        box.distilled()
    box.remember(
        "Retrying on PoolError does not help when the pool is exhausted", "--kind", "dead_end"
    )
    assert box.bash("make serve", error="Exit code 1\nKeyError: region", session="new") == {}
    text = context_of(box.bash("python app.py", error=ERROR.format("bo", 7), session="new"))
    assert text.count("POOL = 10") == 1 and "does not help" in text
    assert box.bash("python app.py", error=ERROR.format("bo", 8), session="new") == {}


def test_a_subagent_gets_the_rules_and_the_map(box):
    box.write("cart.py", "def order_total():\n    pass\n")
    box.cli("index")
    box.prompt("Never push to main in this repo.")
    box.distilled()
    box.remember("A mere fact")
    text = context_of(box.hook("SubagentStart", agent_id="a", agent_type="Explore"))
    assert "Never push to main" in text and "`cart.py`: order_total" in text and "mere" not in text
    assert box.hook("SubagentStart", agent_id="summariser", agent_type="") == {}


def test_the_receipt(past):
    past.remember("The invoice export is for large customers only")
    for session in "abc":
        past.prompt(f"Rename the {session}-team's dashboard", session)
    briefing = past.briefing(session="s1")
    past.prompt(QUESTION)
    start, prompt = past.json("why")["injections"]
    assert (start["moment"], start["chars"]) == ("startup", len(briefing))
    assert start["items"][0]["factors"]["weight"] == 1.5
    assert {item["ids"][-1]: item["left_out"] for item in prompt["items"]} == {
        "e2": "",
        "n1": "had already",
    }
    past.cli("forget", "--pattern", "streaming")
    assert "[e2] (no longer in the memory)" in past.cli("why").stdout
    assert past.files_holding("streaming") == []


def test_the_sessions_own_words_do_not_make_a_topic_familiar(past):
    past.prompt("Port the shader compiler to Metal for large scenes")
    assert past.prompt("Is the Metal shader compiler fast on large scenes?") == {}


@pytest.mark.parametrize(
    ("mended", "other"),
    [
        ("Error: Cannot find module './config/db'", "Error: Cannot find module '@aws/s3'"),
        ("HTTP Error 401: refused by server", "HTTP Error 503: refused by server"),
    ],
)
def test_another_error_of_the_same_wording_recalls_nothing(box, mended, other):
    box.bash("node app.js", error=mended, session="old")
    box.edit("app.js", "a", "b", session="old")
    box.bash("node app.js", session="old")
    assert box.bash("node app.js", error=other) == {}
    assert "editing app.js" in context_of(box.bash("node app.js", error=mended))


def test_a_reversed_note_brings_its_successor(box):
    box.remember("We moved to Postgres", "--supersede", box.remember("The jobs queue uses Redis"))
    text = context_of(box.prompt("add a worker to the Redis jobs queue"))
    assert "moved to Postgres" in text and "uses Redis" not in text


def test_a_young_memory_recalls_despite_new_words(past):
    prompt = "invoice export for large customers is slow, please profile it"
    assert "Streaming the rows" in context_of(past.prompt(prompt))


def test_a_large_memorys_common_words_do_not_count_as_missing(past, monkeypatch):
    monkeypatch.setattr("memory_rlm.search.matching._HURRIED_ROWS", (3,))
    for number in range(5):
        past.reply(f"The nightly branch build of rows {number}", "later")
    [hit] = Memory(past.root).search("streaming rows batches", limit=1)
    assert hit.id == "e2" and hit.score > 0.75


def test_a_folders_note_comes_with_the_first_of_its_files(box):
    for path in ("text/pay/card.py", "text/pay/cash.py", "text/payroll.py"):
        box.write(path, "x = 1\n")
    box.remember("Cards are charged on dispatch", "--file", "text/pay/card.py")
    box.remember("Amounts are in cents", "--file", "text/pay/", "--kind", "convention")

    def read(path, session):
        return context_of(box.tool("Read", {"file_path": str(box.root / path)}, session=session))

    assert read("text/payroll.py", "s1") == ""
    told = read("text/pay/card.py", "s1")
    assert told.index("on dispatch") < told.index("in cents")
    assert read("text/pay/cash.py", "s1") == ""
    assert "in cents" in read("text/pay/cash.py", "s2")
    assert "in cents" in box.cli("history", "text/pay/cash.py").stdout
