"""Hybrid search, with the real default model and with providers played by a local server."""

import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from support.local_server import serving
from support.mcp_client import over_stdio
from support.transcripts import Transcript

from memory_rlm import Memory
from memory_rlm.search import embedding, periods
from memory_rlm.store import vectors

ANSWER = "Customers were charged twice because the webhook was delivered two times."
PARAPHRASE = "duplicate payments for buyers"


@pytest.fixture
def local(box, model):
    box.reply(ANSWER)
    box.reply("The login page is blue.", "other")
    return box


def test_meaning_finds_what_words_cannot(local):
    before = local.json("search", PARAPHRASE)
    assert (before["results"], before["mode"]) == ([], "keyword")
    assert "no vectors yet" in before["notices"][0]
    local.remember("Shoppers must never be billed two times")
    local.write("pay.py", 'def dedupe(c):\n    """Drop a repeated charge of a buyer."""\n')
    local.hook("SessionEnd")
    local.wait_for_worker()
    memory = Memory(local.root)
    assert {hit.kind for hit in memory.search(PARAPHRASE, mode="semantic")} == {
        "explanation",
        "fact",
        "code",
    }
    assert (
        "Nothing relevant: nothing has these words or is near"
        in local.cli("search", "tulip gardening").stdout
    )
    local.reply(ANSWER, "again")
    assert local.json("index")["vectors_made"] == 0

    with closing(sqlite3.connect(vectors.path_of(local.project))) as db:
        [(vector,)] = db.execute(
            "SELECT vector FROM vectors WHERE digest = ?", [vectors.digest(ANSWER)]
        )
    local.cli("forget", "--pattern", "charged twice")
    assert vector not in Path(vectors.path_of(local.project)).read_bytes()


def test_vectors_follow_a_move_and_serve_other_projects(local):
    local.write("pay.py", 'def dedupe(c):\n    """Drop a repeated charge of a buyer."""\n')
    local.cli("index")
    local.cli("projects", "opt-in")
    local.cli("projects", "move", "shop", local.root.with_name("store"))
    query = ("search", PARAPHRASE, "--mode", "semantic", "--in", "store")
    found = local.json(*query, cwd=local.home)["results"]
    assert {hit["kind"] for hit in found} == {"explanation", "code"}


def test_a_document_is_found_by_meaning_until_it_is_detached(local):
    local.cli("documents", "attach", local.write("wiki/a.md", f"# Double billing\n{ANSWER}").parent)
    local.cli("index")
    assert Memory(local.root).search(PARAPHRASE, mode="keyword") == []
    [hit] = Memory(local.root).search(PARAPHRASE, types="document")
    assert hit.files == ["wiki/a.md"]
    before = local.json("embedding", "stats")["models"][0]["vectors"]
    local.cli("documents", "detach", "wiki")
    assert local.json("embedding", "stats")["models"][0]["vectors"] == before - 1


def test_eval_similarity_and_consolidation(local):
    queries = local.write("q.jsonl", json.dumps({"query": PARAPHRASE, "expected": "e1"}))
    scores = local.json("embedding", "eval", "--queries", queries)["results"]
    assert [(row["mode"], row["mrr"]) for row in scores] == [
        ("keyword", 0),
        ("semantic", 1),
        ("hybrid", 1),
    ]
    assert float(local.cli("embedding", "similarity", "a cat", "a cat").stdout) == pytest.approx(1)
    for text in (
        "Passwords are hashed with bcrypt",
        "Stored user passwords get hashed using the bcrypt algorithm",
        "Passwords are not hashed with bcrypt",
    ):
        local.remember(text)
    report = local.cli("consolidate").stdout
    assert "[n2]" in report and "[n3]" not in report


def test_a_running_server_embeds_new_turns_and_notes(local):
    local.cli("index")

    async def use(client):
        async def is_found(query, text):
            found = await client.call_tool("memory_search", {"query": query, "mode": "semantic"})
            return text in found.content[0].text

        assert await is_found(PARAPHRASE, "charged twice")
        local.reply("The walrus has two long tusks.", "later")
        local.remember("Releases go out on Tuesdays")
        deadline = time.monotonic() + 60
        for query, text in (("arctic animal teeth", "walrus"), ("weekday we ship", "Tuesdays")):
            while not await is_found(query, text):
                assert time.monotonic() < deadline
                await asyncio.sleep(0.2)

    over_stdio(local, use)
    assert local.log == "" and not local.workers()


class Provider:
    def __init__(self):
        self.inputs, self.salt, self.status = [], "", 200

    def answer(self, path, request):
        self.inputs += request["input"]
        rows = [[0.0] * 256 for _ in request["input"]]
        for row, text in zip(rows, request["input"], strict=True):
            for word in text.lower().split():
                row[zlib.adler32(f"{self.salt}{request['model']}{word}".encode()) % 251] += 1
        data = [{"index": index, "embedding": row} for index, row in enumerate(rows)]
        return self.status, "application/json", json.dumps({"data": data})


@pytest.mark.parametrize("name", ["ollama", "openai", "gemini"])
def test_a_provider(box, name):
    provider = Provider()
    old = Transcript(box.home, box.root)
    old.user("An imported walrus")
    box.cli("import", old.path)
    box.prompt("A live walrus")
    with serving(provider.answer) as address:
        settings = f'[embedding]\nprovider = "{name}"\nbase_url = "{address}"'
        box.write(".claude/memory-rlm.toml", settings)
        box.cli("index")
        assert provider.inputs == []
        box.cli("config", "approve")
        box.cli("index")
        sent = " ".join(provider.inputs)
        assert "A live walrus" in sent and "An imported walrus" not in sent
        assert box.json("index", "--send-imported")["vectors_made"] == 1
        assert box.json("search", "walrus")["mode"] == "hybrid"
        provider.salt = "another model"
        assert "has changed" in box.json("search", "walrus")["notices"][0]
        provider.status = 401
        failing = box.json("search", "walrus")
    assert (failing["mode"], len(failing["results"])) == ("keyword", 2)
    assert len(Memory(box.root).search("walrus")) == 2
    box.write(".claude/memory-rlm.toml", "")
    assert box.json("embedding", "stats")["models"][0]["vectors"] == 2
    assert box.cli("embedding", "clean").stdout == "Dropped 2 vectors.\n"


def test_of_many_events_what_the_latest_work_concluded_is_embedded_first(box, monkeypatch):
    monkeypatch.setattr(embedding, "_FEW_EVENTS", 2)
    monkeypatch.setattr(embedding, "_BATCH", 1)
    said = []
    for subject in ("walrus", "quokka"):
        reply = f"The {subject} parser skipped the last line, because it waited for a line break."
        said.append([f"Fix the {subject} parser", "Let me look:", reply])
        box.prompt(said[-1][0], subject)
        box.reply(said[-1][1], subject)
        box.reply(said[-1][2], subject)
    provider = Provider()
    with serving(provider.answer) as address:
        box.configure(f'[embedding]\nprovider = "openai"\nbase_url = "{address}"')
        box.cli("index")
    order = [text for text in provider.inputs if text in said[0] + said[1]]
    assert order == [said[1][2], said[1][0], said[0][2], said[0][0], "Let me look:"]


def test_documents_go_to_a_provider_only_on_request(box):
    provider = Provider()
    box.cli("documents", "attach", box.write("wiki/a.md", "A private walrus").parent)
    with serving(provider.answer) as address:
        box.configure(f'[embedding]\nprovider = "ollama"\nbase_url = "{address}"')
        box.cli("index")
        assert provider.inputs and "walrus" not in " ".join(provider.inputs)
        assert box.json("index", "--send-imported")["vectors_made"] == 1
        box.cli("index")
        assert box.json("search", "private walrus", "--mode", "semantic")["results"]


def test_search_answers_when_the_model_cannot_be_fetched(box):
    box.prompt("A walrus")
    offline = {"CONTEXTMEM_EMBEDDING_PROVIDER": "local", "HF_HUB_OFFLINE": "1"}
    assert "cannot be fetched" in box.cli("index", env=offline).stderr
    assert len(box.json("search", "walrus", env=offline)["results"]) == 1
    assert "no local model" in box.refusal("embedding", "use", "nonesuch")


def test_search_answers_without_the_extra(box):
    box.prompt("A walrus")
    code = (
        "import sys; sys.modules['fastembed'] = None; from memory_rlm.__main__ import main; main()"
    )
    environment = os.environ | {"CONTEXTMEM_EMBEDDING_PROVIDER": "local"}
    command = [sys.executable, "-c", code, "search", "walrus"]
    output = subprocess.check_output(command, cwd=box.root, env=environment, text=True)
    assert "A walrus" in output and "need the extra" in output


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("yesterday", (3, 17), (3, 18)),
        ("last week", (3, 9), (3, 17)),
        ("on 2 March", (3, 2), (3, 3)),
        ("in February 2026", (2, 1), (3, 1)),
        ("last Friday", (3, 13), (3, 14)),
    ],
)
def test_periods(words, start, end):
    rest, period = periods.split(f"the bug {words}", datetime(2026, 3, 18, 12).timestamp())
    assert (rest.strip(), period) == (
        "the bug",
        tuple(datetime(2026, *day).timestamp() for day in (start, end)),
    )


def test_dates_scores_budgets_and_folding(box):
    old = Transcript(box.home, box.root, start=time.time() - 7 * 86400)
    old.user("Mend the cart, please")
    box.cli("import", old.path)
    for session in "abc":
        box.prompt("Mend the cart", session)
    memory = Memory(box.root)
    assert [hit.text for hit in memory.search("cart")] == ["Mend the cart", "Mend the cart, please"]
    assert memory.search("cart last week")[0].session_id == "t1"
    assert [hit.session_id for hit in memory.search("what did we do last week")] == ["t1"]
    assert (
        "under the least score"
        in box.json("search", "cart zebra quark", "--min-score", "0.9")["reason"]
    )
    assert len(box.cli("search", "cart", "--max-chars", "200").stdout) <= 201


def test_a_model_gets_the_prefixes_that_it_was_trained_with(box):
    provider = Provider()
    box.prompt("A walrus")
    with serving(provider.answer) as address:
        box.configure(f'[embedding]\nprovider = "ollama"\nbase_url = "{address}"')
        box.cli("index")
        assert box.json("search", "walrus")["mode"] == "hybrid"
        assert {"search_document: A walrus", "search_query: walrus"} <= set(provider.inputs)
        # Vectors that were made without them are not mixed in.
        with vectors.opened(box.project) as db:
            db.execute("DELETE FROM meta WHERE key LIKE 'prefix %'")
        assert box.json("search", "walrus")["mode"] == "keyword"
        assert box.json("index")["vectors_made"] == 1


def test_the_few_events_that_have_vectors_are_not_favoured(box):
    with serving(Provider().answer) as address:
        box.configure(f'[embedding]\nprovider = "openai"\nbase_url = "{address}"')
        box.prompt("the walrus tusk", "early")
        for number in range(6):
            box.prompt(f"an early matter {number}", f"a{number}")
        box.cli("index")
        for number in range(62):
            box.prompt(f"a later matter {number}", f"b{number}")
        box.prompt("the walrus tusk broke", "late")
        found = box.json("search", "walrus tusk broke")
        assert (found["mode"], found["results"][0]["session_id"]) == ("hybrid", "late")
        assert "only 7 of 70 events have vectors" in found["notices"][0]
        assert "only 7 of 70 events have vectors" in box.cli("doctor", status=None).stdout
        box.cli("index")
        assert " 70 of 70 events have vectors" in box.cli("doctor", status=None).stdout
