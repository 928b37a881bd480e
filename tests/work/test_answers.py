"""Search, recall and briefings, as they are built from work."""

import pytest
from support.mcp_client import ask
from support.sandbox import context_of

from memory_rlm import Memory

REDIS = "cache = RedisCache(host='cache')\ncache.expire_after(300)\ncache.warm_up_on_start()\n"


@pytest.fixture
def cause(box, session):
    past = session("old", days_ago=30)
    past.user("The nightly settlement job hangs, please investigate")
    past.assistant("Let me look at the nightly settlement job and why it hangs.")
    filler = "\n\n".join(f"## Part {n}\n" + "Nothing of note stands here. " * 12 for n in range(9))
    past.assistant(
        f"{filler}\n\nThe root cause is that settlement takes the ledger lock twice.\n\n{filler}"
    )
    past.write("settle.py", "with reentrant_lock(ledger): settle()\n")
    past.assistant("All tests pass. Let me know if you need anything else!")
    box.cli("import")
    return box


def test_the_passage_that_answers_stands_under_its_work(cause):
    text = ask(cause, "memory_search", query="why did the settlement job hang?")
    heading, _, passage = text.splitlines()[:3]
    assert heading.startswith("[w1] “The nightly settlement job hangs") and "session old" in heading
    assert "ledger lock twice" in passage and len(passage) < 2000


def test_recall_gives_the_cause_and_not_the_narration_from_a_first_prompt(cause):
    text = context_of(cause.prompt("the nightly settlement job hangs again"))
    assert "ledger lock twice" in text and "Let me" not in text


@pytest.mark.parametrize(
    ("prompt", "is_recalled"),
    [
        ("the nightly settlement job hangs again", True),
        ("does settlement take the ledger lock twice?", True),
        ("is there a lock on the ledger?", False),
        ("could we do that for the nightly settlement job?", False),
    ],
)
def test_a_later_prompt_recalls_only_work_that_it_is_about(cause, prompt, is_recalled):
    cause.prompt("add a CSV export for orders")
    assert ("ledger lock twice" in context_of(cause.prompt(prompt))) == is_recalled


def test_a_weak_note_does_not_come_before_the_answer(cause):
    for number in range(12):
        cause.remember(f"Job {number} runs on worker {number} of pool {number * 7}")
    assert Memory(cause.root).search("why did the settlement job hang?")[0].session_id == "old"


def test_a_score_does_not_depend_on_the_other_results(cause):
    whole, half = (Memory(cause.root).search(q)[0].score for q in ("ledger lock", "ledger giraffe"))
    assert whole > 0.75 and half < 0.6


def test_an_id_finds_its_item(cause):
    note = cause.remember("Prices are in cents")
    assert [Memory(cause.root).search(each)[0].id for each in ("e3", note, "w1")] == [
        "e3",
        note,
        "e1",
    ]


@pytest.mark.parametrize("by", ["words", "lines"])
def test_the_later_word_comes_first(box, session, by):
    files = {"cache": REDIS} if by == "lines" else {}
    session("first", 9).turn(
        "How should we cache product pages?",
        "We will use Redis for product pages, with a five minute expiry.",
        **files,
    )
    later = session("second", 7)
    if by == "lines":
        later.turn(
            "Simplify operations for the storefront",
            "It uses an LRU in the process.",
            cache="lru = LruCache(size=500)\n",
        )
    else:
        later.turn("Drop Redis, and cache pages in the process", "An LRU in the process it is.")
    box.cli("import")
    found = Memory(box.root).search("redis expiry of product pages")
    assert found[0].session_id == "second"
    assert (
        next(hit for hit in found if hit.session_id == "first").work["revised_by"]
        == found[0].work["id"]
    )
    text = context_of(box.prompt("change the Redis expiry for product pages"))
    assert text.index("LRU") < text.index("undid") < text.index("Redis for product pages")


@pytest.mark.parametrize(
    ("request_text", "undoes"),
    [
        ("Take the Redis session cache out again", True),
        ("We decided against Redis for the session cache", True),
        ("Switch the session cache to Memcached", True),
        ("Should we drop the Redis session cache?", False),
        ("Write a runbook on how to roll back the Redis session cache", False),
        ("Remove the debug logging from the Redis session cache", False),
    ],
)
def test_only_a_decision_takes_work_back(session, logged, request_text, undoes):
    session("first", 5).turn("Add a Redis session cache", "Sessions are in Redis.", cache=REDIS)
    session("second", 2).turn(request_text, "Understood.", other="something_else = True\n")
    assert (logged()[-1]["state"] == "revised") == undoes


def test_writing_another_plan_into_the_same_file_undoes_nothing(session, logged):
    steps = "".join(f"Step {n} of caching the sessions\n" for n in range(6))
    first = session("first", 5)
    first.user("Add a Redis session cache")
    first.write("docs/plan.md", f"# Session cache\n{steps}")
    first.write("cache.py", REDIS)
    second = session("second", 2)
    second.user("Add a CSV export for orders")
    second.write("docs/plan.md", "# Order export\nWrite the rows as CSV\n")
    second.write("export.py", "rows = csv_rows()\n")
    assert [work["state"] for work in logged()] == ["edited", "edited"]


def test_a_word_of_a_capitalised_title_is_no_name(session, logged):
    first = session("first", 5)
    first.turn("Add Code Duplication Tooling For Validation", "It runs in CI.", dupl=REDIS)
    later = "Consolidate the validation code and remove duplication"
    session("second", 2).turn(later, "There is one validator.", other="check = validator()\n")
    assert [work["state"] for work in logged()] == ["edited", "edited"]


def test_a_change_of_course_within_a_session_is_the_last_word(box, session):
    past = session("first", 5).turn("Store avatars in S3", "Avatars are in S3.", av="s3_bucket()\n")
    past.turn("actually no, keep them local", "They go to /var/media.", av="local_disk()\n")
    box.cli("import")
    assert "/var/media" in Memory(box.root).search("where are avatars stored")[0].text
    text = context_of(box.prompt("resize the avatars that we store in S3"))
    assert "/var/media" in text and "are in S3" not in text


def test_a_revert_by_hand_is_told(box, session, logged):
    session("first").turn("Cache product pages in Redis", "They are cached.", cache=REDIS)
    box.commit("Cache product pages")
    box.git("revert", "--no-edit", "HEAD")
    assert logged()[0]["state"] == "reverted"
    assert "reverted by" in box.cli("search", "product pages").stdout
    box.git("revert", "--no-edit", "HEAD")
    assert logged()[0]["state"] == "committed"


def test_filters_by_branch_author_and_agent(box, session):
    session("a", 2, "tax").turn(
        "Round the invoice totals", "Totals are rounded.", tax="total = round_to_cents(total)\n"
    )
    box.git("add", "-A")
    box.git("commit", "-qm", "Round", "--author", "Robin <robin@example.com>")
    session("b", 1).turn("Explain the invoice totals", "Totals include shipping.")
    box.cli("import")

    def found(**filters):
        return {hit.session_id for hit in Memory(box.root).search("totals", **filters)}

    assert found(branch="tax") == found(author="robin") == {"a"}
    assert (found(agent="claude"), found(agent="codex")) == ({"a", "b"}, set())
    assert "the latest are claude-code" in ask(box, "memory_search", query="totals", agent="codex")


def test_a_period_lists_its_work_or_says_that_it_is_empty(cause):
    cause.remember("We did the last release by hand")
    assert (
        "nothing was recorded in that time"
        in cause.cli("search", "what did we do yesterday?").stdout
    )
    assert "Nothing was recorded on" in cause.cli("search", "settlement yesterday").stdout
    assert "nightly settlement" in cause.cli("search", "what did we do in the last 40 days").stdout


def test_a_briefing_begins_with_what_is_open_on_this_branch(box, session):
    waiting = session("a", 3)
    waiting.user("Migrate the billing tables")
    waiting.call("TodoWrite", {"todos": [{"content": "Drop the old columns", "status": "pending"}]})
    waiting.assistant("The invoices are copied to the new tables.")
    session("b", 1).turn("Why is the login slow?", "Each login hashes the password twice.")
    box.cli("import")
    text = box.briefing()
    wanted = (
        "Open: “Migrate the billing tables”",
        "Drop the old",
        "Lately: “Why is the login slow?”",
        "twice",
    )
    assert [text.index(each) for each in wanted] == sorted(text.index(each) for each in wanted)


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("Откати миграцию заказов", "миграция"),
        ("Откати миграцию заказов", "заказами"),
        ("Prüfe die Rechnungen", "Rechnung"),
        ("Prüfe die Rechnung", "Rechnungen"),
        ("Lösche den Kunden", "Kunde"),
        ("Revisa las facturas pendientes", "pendiente"),
        ("Popraw migrację zamówień", "migracja"),
    ],
)
def test_other_forms_of_a_word(box, stored, query):
    box.prompt(stored)
    box.prompt("Something else entirely")
    note = box.remember(f"{stored}!")
    assert {hit.id for hit in Memory(box.root).search(query)} == {"e1", note}
