"""`--prose`, through the real SDK, against a local server."""

import json

import pytest
from support.local_server import serving
from support.wiki import CAUSE, pages, written

from memory_rlm.documents import markdown

RULE = "Never keep money in floats; `Price` holds 2 decimals as whole cents."


class Model:
    """Unless it is given `sentences`, it repeats each source."""

    def __init__(self):
        self.sent = []
        self.sentences = self.reply = None
        self.status = 200
        self.meanwhile = lambda: None

    def answer(self, _, request):
        self.sent.append(request["messages"][-1]["content"])
        self.meanwhile()
        sources = map(json.loads, self.sent[-1].splitlines())
        repeated = [each | {"quote": each["text"]} for each in sources]
        text = self.reply or json.dumps({"sentences": self.sentences or repeated})
        body = {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        body["usage"] = {"prompt_tokens": 700, "completion_tokens": 30}
        return self.status, "application/json", json.dumps(body)


@pytest.fixture
def llm(box):
    model = Model()
    with serving(model.answer) as address:
        box.configure(f'[llm]\nprovider = "openai"\nbase_url = "{address}"')
        box.remember(RULE, "--kind", "convention")
        yield model


def test_prose_needs_a_configured_llm(box):
    refusal = box.cli("wiki", "--prose", status=1, env={"OPENAI_API_KEY": "made-up"}).stderr
    assert "--prose needs an LLM" in refusal and pages(box) == {}


def test_only_what_is_asked_for_and_has_changed_is_sent(shop, llm):
    plain = written(shop)
    cost = shop.cli("wiki", "--prose", "--dry-run").stdout
    assert "Would send 3 pages to openai" in cost and "Held back 2 sources" in cost
    assert llm.sent == [] and pages(shop) == plain
    assert CAUSE in written(shop, "--prose")["area-shop-billing.md"]
    assert len(llm.sent) == 3 and "refund is paid" not in str(llm.sent)
    assert shop.json("status")["llm"]["input_tokens"] == 3 * 700

    llm.sent.clear()
    retold = written(shop, "--prose", "--imported")
    assert len(llm.sent) == 3 and CAUSE in str(llm.sent)
    llm.sent.clear()
    assert written(shop, "--prose") == written(shop) == retold != plain
    shop.remember("Tabs are never used.", "--kind", "convention")
    assert shop.json("wiki", "--prose")["written"] == ["conventions.md"] and len(llm.sent) == 1


def test_a_sentence_stays_only_if_its_source_bears_it_out(box, llm):
    def sentence(text, quote="Never keep money in floats", source=1):
        return {"source": source, "quote": quote, "text": text}

    good = "# Money is never kept in [floats](cents)."
    llm.sentences = [
        sentence(good),
        sentence("Money is never kept in floats.", quote="Floats are banned outright"),
        sentence("Money is never kept in floats.", source=2),
        sentence("Deployments never happen on Fridays."),
        sentence("Keep money in floats."),
        sentence("Never keep money in floats; `Price` holds 4 decimals."),
        sentence("Never keep money in floats; `Amount` holds whole cents."),
        {"source": "one"},
    ]
    assert "Dropped 7 sentences" in box.cli("wiki", "--prose").stdout
    [paragraph] = markdown.prose_runs(pages(box)["conventions.md"])[-1]
    assert paragraph.startswith(f"{good} (saved explicitly, ") and paragraph.endswith("`n1`)")
    assert paragraph.count("`n1`") == 1
    box.cli("forget", "n1")
    assert "floats" not in pages(box)["conventions.md"]


@pytest.mark.parametrize(("status", "reply"), [(401, None), (200, "Sure!"), (200, "{}")])
def test_if_the_llm_fails_the_lists_are_written_and_it_is_asked_again(box, llm, status, reply):
    llm.status, llm.reply = status, reply
    assert "conventions.md: " in box.cli("wiki", "--prose", status=1).stderr
    assert "- “Never keep money" in pages(box)["conventions.md"]
    llm.status, llm.reply = 200, None
    assert "\nNever keep money" in written(box, "--prose")["conventions.md"]


def test_an_edit_while_the_llm_answers_is_kept(box, llm):
    text = written(box)["conventions.md"] + "Mine.\n"
    llm.meanwhile = lambda: box.write("docs/wiki/conventions.md", text)
    found = written(box, "--prose")
    assert found["conventions.md"] == text and "retelling" in found["conventions.proposed.md"]
