"""Dividing sessions into work, joining it, and listing it."""

import json
import random
import time

import pytest
from support.mcp_client import ask
from support.sandbox import TOKEN

from memory_rlm.store import pieces

VAT = "def vat(cents):\n    return round_half_even(cents * RATE)\n"
EXPORT = "def export(rows):\n    return csv_writer().writerows(rows)\n"
PLAN = "# Plan: Stream the invoice export\n\n## Context\nLarge customers run out of memory.\n"


def titles(found):
    return [work["title"] for work in found]


def test_go_aheads_and_chores_belong_to_a_piece_and_never_name_one(box, session, logged):
    past = session("a", days_ago=1)
    past.turn("hi", "Hello! What shall we do?")
    past.turn("Can you fix the VAT rounding on invoices?", "I would round half to even. Shall I?")
    past.turn("yes, go ahead", "Done. VAT is now rounded half to even. All tests pass.", vat=VAT)
    past.user("commit and push")
    past.commit("wip")
    past.assistant("Committed.")
    past.turn("Now add a CSV export for orders", "Orders can be exported as CSV.", export=EXPORT)
    export, vat = logged()
    assert titles([vat, export]) == [
        "Fix the VAT rounding on invoices",
        "Add a CSV export for orders",
    ]
    assert (vat["outcome"], vat["files"]) == ("VAT is now rounded half to even.", ["vat.py"])
    assert (vat["commits"], vat["state"]) == ([box.git("rev-parse", "HEAD").strip()], "committed")
    assert (vat["authors"], vat["agents"], vat["session_id"]) == (["test"], ["claude-code"], "a")
    assert titles(logged("--open")) == [export["title"]]
    assert export["left_open"] == ["not committed: export.py"]
    box.commit("Write orders as CSV rows")
    assert logged("--open") == []


@pytest.mark.parametrize(
    "words",
    ["sounds reasonable, knock yourself out", "好的，继续吧", "/security-review", "да, давай"],
)
def test_small_talk_is_no_title(session, logged, words):
    session("a").turn(words, "Invoice totals are now rounded to whole cents.", vat=VAT)
    assert titles(logged()) == ["Invoice totals are now rounded to whole cents"]


@pytest.mark.parametrize(
    ("request_text", "title"),
    [
        (
            "the tests on main are failing. However, keep the slow ones",
            "The tests on main are failing",
        ),
        (
            "Make the invoice export stream its rows to the customer's browser, so that the "
            "largest accounts no longer exhaust the memory of the workers overnight",
            "Make the invoice export stream its rows to the customer's browser…",
        ),
    ],
)
def test_a_title_is_a_whole_clause_of_the_request(session, logged, request_text, title):
    session("a").turn(request_text, "The slow export is at fault.", vat=VAT)
    assert titles(logged()) == [title]


def test_a_scripts_sessions_on_one_branch_are_not_joined(session, logged):
    for days_ago, task in ((2, "Write FizzBuzz in Python"), (1, "Explain the borrow checker")):
        past = session(f"run-{days_ago}", days_ago, branch="kim/evals")
        past.common["entrypoint"] = "sdk-cli"
        past.turn(task, f"{task}: here it is.")
    assert titles(logged()) == ["Explain the borrow checker", "Write FizzBuzz in Python"]


def test_complaints_about_different_things_keep_their_own_titles(box, session, logged):
    past = session("a").turn("the login page crashes on umlauts", "It is UTF-8 now.", login=VAT)
    past.turn("customers want a CSV export", "There is an export.", export=EXPORT)
    box.commit("Write the order export as CSV rows")
    assert titles(logged()) == [
        "Write the order export as CSV rows",
        "The login page crashes on umlauts",
    ]


def test_a_plan_and_its_execution_are_one_work(box, session, logged):
    planning = session("a", days_ago=2)
    planning.user("the export dies for big accounts, have a look")
    planning.call("ExitPlanMode", {"plan": PLAN})
    [planned] = logged("--open")
    assert (planned["title"], planned["state"]) == ("Stream the invoice export", "planned")
    session("b").turn(f"Implement the following plan:\n\n{PLAN}", "It streams rows.", export=EXPORT)
    [work] = logged()
    assert (work["id"], work["sessions"], work["state"]) == (planned["id"], ["a", "b"], "edited")


def test_a_branch_is_one_work_until_it_is_squashed_in(box, session, logged):
    box.git("switch", "-qc", "csv-export")
    first = session("a", days_ago=2, branch="csv-export")
    first.turn("Add a CSV export for orders", "Orders can be exported.", export=EXPORT)
    first.commit("Export orders as CSV")
    second = session("b", days_ago=1, branch="csv-export")
    second.turn("address the review comments", "Renamed.", export=f"{EXPORT}HEADER = ['number']\n")
    second.commit("Address review")
    box.git("switch", "-q", "main")
    [work] = logged("--open")
    assert (work["title"], work["left_open"]) == (
        "Export orders as CSV",
        ["not merged: csv-export"],
    )
    box.git("merge", "--squash", "csv-export")
    box.git("commit", "-qm", "CSV export (#7)")
    box.git("branch", "-D", "csv-export")
    [work] = logged()
    assert (work["state"], work["left_open"]) == ("merged", [])
    assert box.git("rev-parse", "HEAD").strip() in work["commits"]


def test_a_long_lived_branch_joins_nothing(session, logged):
    session("a", 2, "develop").turn("Fix the VAT rounding", "Rounded half to even.", vat=VAT)
    session("b", 1, "develop").turn("Add a CSV export", "Orders are exported.", export=EXPORT)
    assert len(logged()) == 2


@pytest.mark.parametrize("secret", [False, True])
def test_the_clients_title_names_it_unless_it_may_repeat_a_private_span(
    box, session, logged, secret
):
    past = session("a")
    past.user("this looks off somehow" + " <private>for Acme</private>" * secret)
    with past.path.open("a") as file:
        for title in ("Wrong totals for Acme", "Wrong totals for Acme"):
            print(json.dumps({"type": "ai-title", "aiTitle": title, "sessionId": "a"}), file=file)
        print(json.dumps({"type": "summary", "summary": "Acme", "leafUuid": "other"}), file=file)
    past.assistant("The totals leave shipping out.")
    assert (titles(logged()) == ["Wrong totals for Acme"]) != secret
    box.cli("forget", "e1")
    box.cli("import")
    assert box.files_holding("acme") == []


def test_what_is_left_open(box, session, logged):
    past = session("a")
    past.user("Migrate the billing tables to the new schema")
    to_dos = [("Copy invoices", "completed"), ("Drop the old columns", "pending")]
    past.call(
        "TodoWrite", {"todos": [{"content": text, "status": state} for text, state in to_dos]}
    )
    past.call("Bash", {"command": "pytest"}, "Exit code 1\n1 failed", failed=True)
    past.assistant("Invoices are copied.\n\nStill to do:\n- backfill the refunds")
    [work] = logged("--open")
    left = [
        "to do: Drop the old columns",
        "failing: pytest",
        "said to be not done: backfill the refunds",
    ]
    assert work["left_open"] == left
    box.cli("tasks", "add", "Renew the certificate")
    answer = ask(box, "memory_search", query="what is unfinished?")
    assert all(each.partition(": ")[2] in answer for each in left) and "certificate" in answer
    assert "Drop the old columns" in ask(box, "memory_overview", open=True)
    page = box.cli("show", work["id"], "--handoff").stdout
    assert page.index("Migrate the billing") < page.index("backfill") < page.index("Invoices are")
    assert page == ask(box, "memory_get", id="a", handoff=True) + "\n"


def test_filters_and_an_empty_period(box, session, logged):
    session("a", 9).turn("Fix the VAT rounding", "Rounded half to even.", vat=VAT)
    session("b", 0, "csv").turn("Add a CSV export", "Orders are exported.", export=EXPORT)
    assert (
        titles(logged("--since", "3d")) == titles(logged("--branch", "csv")) == ["Add a CSV export"]
    )
    assert (
        titles(logged("--until", "3d"))
        == titles(logged("--file", "vat.py"))
        == ["Fix the VAT rounding"]
    )
    assert len(logged("--limit", "1")) == 1
    day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 600))
    assert f"{day}, on csv\n- Add a CSV export (edited)" in box.cli("log").stdout
    assert (
        box.cli("log", "--since", "6d", "--until", "5d").stdout
        == "No work is recorded in that time.\n"
    )
    assert "the latest are csv, main" in box.cli("log", "--branch", "cvs").stdout
    assert "limit must be" in box.refusal("log", "--limit", "0")


def test_show_gives_each_request_with_its_conclusion(box, session, logged):
    past = session("e1234567-aaaa")
    past.user("Why is the VAT off by a cent?")
    past.assistant("Let me look at the code.")
    past.assistant("Floats are rounded twice.")
    past.turn("ok fix it", "It rounds once now.", vat=VAT)
    [work] = logged()
    for name in (work["id"], "e1234567", "e1234567-aaaa"):
        text = box.cli("show", name).stdout
        places = [text.rindex(each) for each in ("off by a cent", "twice", "fix it", "rounds once")]
        assert places == sorted(places) and "Let me look" not in text
    assert "there is no work w99" in box.refusal("show", "w99")
    assert "a work or a session" in box.refusal("show", "e2", "--handoff")


def test_forgetting_reaches_titles_and_commit_subjects(box, session, logged):
    session("a").turn("tidy this", "The rounding is in one place now.", vat=VAT)
    box.commit(f"Round the invoices of Zebracorp {TOKEN}")
    assert "Zebracorp" in titles(logged())[0] and box.files_holding(TOKEN) == []
    box.cli("forget", "--pattern", "zebracorp", "--yes")
    box.git("commit", "--amend", "--no-edit", "--date=yesterday")
    assert len(logged()[0]["commits"]) == 1 and box.files_holding("zebracorp") == []
    box.cli("forget", "--session", "a", "--yes")
    assert logged() == [] and box.files_holding("rounding") == []


def test_a_rewound_turn_is_no_work(box, session, logged):
    past = session("a")
    first = past.user("Fix the VAT rounding", parentUuid=None)
    reply = past.assistant("Rounded half to even.", parentUuid=first["uuid"])
    past.user("Switch the invoices database to MongoDB", parentUuid=reply["uuid"])
    past.assistant("Switched.", parentUuid="x")
    assert len(logged()) == 2
    past.user("thanks", parentUuid=reply["uuid"])
    assert titles(logged()) == ["Fix the VAT rounding"]


@pytest.mark.parametrize("seed", range(3))
def test_work_built_turn_by_turn_is_the_same_as_when_rebuilt(box, seed):
    chance = random.Random(seed)
    subjects = ["VAT rounding", "CSV export", "login page", "search ranking", "email sender"]
    for step in range(25):
        name, subject = chance.choice("aab"), chance.choice(subjects)
        box.prompt(chance.choice([f"Improve the {subject}", "yes", "commit it"]), name)
        if chance.random() < 0.6:
            box.edit(
                f"{subject[:3]}.py",
                f"value = compute({step - 1})",
                f"value = compute({step})",
                session=name,
            )
        box.reply(f"The {subject} is better in step {step}.", name)

    def stored():
        with box.db() as db:
            return [vars(piece) for piece in pieces.select(db, "ORDER BY p.number")]

    built = stored()
    box.cli("index", "--rebuild")
    assert len(built) > 2 and stored() == built
