"""Notes know when the code has moved on, and which branch they are from."""

import time

import pytest
from support.mcp_client import ask
from support.sandbox import context_of
from support.transcripts import Transcript

from memory_rlm.code import fingerprints
from memory_rlm.code.index import CodeIndex

TOTAL = "def order_total(items):\n    return round(sum(items), 2)\n"
OTHER = "def other():\n    return 1\n"
NOTE = "`order_total` rounds once, at the end"
LABELS = {"changed": "its code has changed since", "gone": "its code is gone"}


def everywhere(box, query):
    """The briefing, through the installed hook, and each tool that shows a note."""
    box.configure('[code]\nmode = "manual"')
    return [
        context_of(box.run_hook(box.payload("SessionStart", "next"))),
        ask(box, "memory_decisions"),
        ask(box, "memory_search", query=query),
        ask(box, "memory_get", id="n1"),
        ask(box, "memory_overview"),
    ]


def freshness(box):
    return [note["freshness"] for note in box.notes()]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cart": OTHER.replace("1", "2") + "\n\n" + TOTAL}, "current"),
        ({"cart": TOTAL.replace("\n", "\r\n")}, "current"),
        ({"cart": OTHER, "money": TOTAL}, "current"),
        ({"cart": TOTAL.replace("2", "3")}, "changed"),
        ({"cart": TOTAL + "    log()\n"}, "changed"),
        ({"cart": TOTAL.replace("items", "lines")}, "changed"),
        ({"cart": OTHER + "order_total([])\n"}, "gone"),
    ],
)
def test_a_note_about_a_function(box, files, expected):
    box.write("cart.py", TOTAL + OTHER)
    box.remember(NOTE)
    assert freshness(box) == ["current"]
    for name, text in files.items():
        box.write(f"{name}.py", text)
    assert freshness(box) == [expected]
    briefing, *answers = everywhere(box, "rounds")
    assert (NOTE in briefing) == (expected != "gone")
    for text in answers if expected == "gone" else [briefing, *answers]:
        assert NOTE in text
        assert [state for state, label in LABELS.items() if label in text] == [expected] * (
            expected in LABELS
        )
    box.cli("index")
    assert freshness(box) == [expected]


def test_a_stale_note_ranks_lower_until_it_is_confirmed(box):
    box.write("cart.py", TOTAL)
    box.remember("An older note")
    box.remember("Rounding happens here", "--symbol", "order_total")
    box.write("cart.py", TOTAL.replace("2", "3"))
    assert [note["id"] for note in box.notes()] == ["n1", "n2"]
    box.remember("--confirm", "n2")
    assert freshness(box) == ["current", None]


def test_a_fingerprint_that_ends_before_a_kotlin_getter_still_fits():
    source = b"val Path.slash: Int\n  get() = 1\n"
    stored = fingerprints.of_definition(source.split(b"\n"), 0, 1)
    assert fingerprints.find(stored, "slash", "", source) == (True, True)
    whole = fingerprints.of_definition(source.split(b"\n"), 0, 2)
    assert fingerprints.find(whole, "slash", "", source.replace(b"1", b"2")) == (True, False)


def test_reading_the_same_text_differently_is_no_change_to_it(box):
    box.write("cart.py", TOTAL)
    box.cli("index")
    box.configure('[code]\nlanguages = ["go"]')
    box.cli("index")
    with CodeIndex(box.project) as index:
        assert (index.named("order_total"), index.former_versions("order_total", 0)) == ([], [])


def test_a_note_about_a_file(box):
    settings = box.write("conf/app.yaml", "port: 80\n")
    box.remember("The port is set in app.yaml")
    box.remember("Never edit conf/app.yaml by hand", "--kind", "convention")
    settings.write_text("port: 81\n")
    assert freshness(box) == [None, "changed"]
    settings.unlink()
    assert freshness(box) == ["gone", "gone"]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (TOTAL, "current"),
        (OTHER + TOTAL, "current"),
        (TOTAL.replace("2", "3"), "changed"),
        ("", "gone"),
    ],
)
def test_a_distilled_note_goes_by_the_code_at_the_time_of_its_evidence(box, later, expected):
    box.write("cart.py", TOTAL)
    box.cli("index")
    box.prompt("We decided to round only in order_total because early rounding drifts.")
    time.sleep(0.02)  # A file's time comes from a coarser clock than an event's.
    box.write("cart.py", later)
    box.hook("SessionEnd")
    box.wait_for_worker()
    assert freshness(box) == [expected]


def test_imported_history_is_never_called_current(box):
    box.write("cart.py", TOTAL)
    old = Transcript(box.home, box.root, start=2_000_000_000)
    old.user("We decided to round only in order_total because early rounding drifts.")
    box.cli("import", old.path)
    box.cli("distill")
    assert freshness(box) == [None]
    box.write("cart.py", "")
    assert freshness(box) == ["gone"]


@pytest.fixture
def decided_on_a_branch(box):
    box.commit("Add", cart=TOTAL)
    box.git("checkout", "-q", "-b", "feature")
    box.prompt("Use Redis for the cache")
    box.prompt("Never push to main in this repo.")
    box.distilled()
    return box


def is_labelled(box):
    texts = everywhere(box, "redis")
    assert all("Use Redis" in text for text in texts)
    counts = {text.count("from branch feature, not merged") for text in texts}
    assert counts in ({0}, {1})
    return counts == {1}


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_decision_is_labelled_until_its_branch_is_merged(decided_on_a_branch, how, deleted):
    box = decided_on_a_branch
    box.commit("One", cache="A = 1\n")
    box.commit("Two", cache="A = 1\nB = 2\n")
    assert not is_labelled(box)
    box.git("checkout", "-q", "main")
    box.commit("Elsewhere", other=OTHER)
    assert is_labelled(box)
    if how == "squash":
        box.git("merge", "--squash", "feature")
        box.commit("The cache")
    else:
        box.git(
            *(["merge", "--no-edit", "feature"] if how == "merge" else ["cherry-pick", "..feature"])
        )
    box.commit("Later", cache="A = 3\n")
    if deleted:
        box.git("branch", "-D", "feature")
    assert not is_labelled(box)


def test_a_branch_without_commits_or_one_that_was_dropped_is_not_merged(decided_on_a_branch):
    box = decided_on_a_branch
    box.git("checkout", "-q", "main")
    assert is_labelled(box)
    box.git("branch", "-D", "feature")
    assert is_labelled(box)


def test_a_reversal_on_a_branch_leaves_mains_decision_standing_on_main(box):
    box.prompt("Use Celery for the jobs")
    box.git("checkout", "-q", "-b", "feature")
    box.prompt("drop Celery, we're moving the jobs to RQ")
    box.commit("Move", jobs=OTHER)
    box.distilled()
    assert [note["id"] for note in box.notes()] == ["n2"]
    box.git("checkout", "-q", "main")
    assert [(note["id"], note["unmerged"]) for note in box.notes()] == [("n1", False), ("n2", True)]
    box.git("merge", "-q", "feature")
    assert [note["id"] for note in box.notes()] == ["n2"]


VIEW = "def view():\n    return 1\n"
CART = "class Cart:\n    def total(self):\n        return 1\n"
ORDER = CART.replace("Cart", "Order")
OVERLOADS = (
    "class K {\n" + "".join(f"  void pay(T{n} x) {{ a{n}(); }}\n" for n in range(15)) + "}\n"
)


@pytest.mark.parametrize(
    ("path", "symbol", "before", "after", "expected"),
    [
        ("a.py", "view", "@login\n" + VIEW, VIEW, "changed"),
        ("a.py", "view", VIEW, "@admin\n" + VIEW, "changed"),
        ("a.py", "view", "@at(\n    1,\n)\n" + VIEW, "@at(\n    2,\n)\n" + VIEW, "changed"),
        ("a.py", "view", "@a\n" + OTHER + VIEW, "@b\n" + OTHER + VIEW, "current"),
        ("a.rs", "C", "#[derive(A)]\nstruct C;\n", "#[derive(B)]\nstruct C;\n", "changed"),
        ("a.py", "Cart.total", CART + ORDER, CART.replace("1", "2") + ORDER, "changed"),
        ("a.py", "Cart.total", CART + ORDER, "class Cart:\n    pass\n" + ORDER, "gone"),
        ("a.py", "Cart.total", CART, CART.replace("Cart", "Order(Cart)"), "gone"),
        ("K.java", "pay", OVERLOADS, OVERLOADS.replace("a14", "b"), "changed"),
    ],
)
def test_what_belongs_to_a_symbol(box, path, symbol, before, after, expected):
    box.write(path, before)
    box.remember("It matters", "--symbol", symbol)
    assert freshness(box) == ["current"]
    box.write(path, after)
    assert freshness(box) == [expected]


def test_a_moved_function_is_told_from_an_older_namesake(box):
    first = box.write("a.py", VIEW)
    box.write("b.py", VIEW.replace("1", "2"))
    box.remember("It matters", "--symbol", "view", "--file", "a.py")
    first.unlink()
    assert freshness(box) == ["gone"]
    box.write("c.py", VIEW.replace("()", "(request)"))
    assert freshness(box) == ["changed"]


def test_a_rule_outlives_the_symbol_that_it_mentions(box):
    box.write("cart.py", TOTAL)
    box.remember("Never use order_total", "--kind", "convention")
    box.write("cart.py", OTHER)
    assert freshness(box) == [None]


def test_confirming_a_gone_note_unties_it(box):
    cart = box.write("cart.py", TOTAL)
    box.remember(NOTE, "--file", "cart.py")
    cart.unlink()
    box.remember("--confirm", "n1")
    assert freshness(box) == [None]


def test_an_indexing_error_does_not_fail_remember(box):
    box.configure('[code]\nlanguages = ["pyton"]')
    box.remember(NOTE)
    assert freshness(box) == [None]


@pytest.mark.parametrize("indexed", [OTHER, TOTAL.replace("2", "3")])
def test_in_manual_mode_a_note_waits_for_the_index(box, indexed):
    box.configure('[code]\nmode = "manual"')
    box.write("cart.py", indexed)
    box.cli("index")
    box.write("cart.py", TOTAL)
    box.remember(NOTE)
    box.cli("index")
    assert freshness(box) == ["current"]


def test_a_file_or_symbol_that_is_not_found_is_pointed_out(box):
    twins = dict.fromkeys("abcd", "def run():\n    pass\n")
    box.commit("Add", cart="def total_price():\n    return 1\n", **twins)
    said = box.cli("remember", "It rounds", "--symbol", "total", "--file", "kart.py").stdout
    assert "no symbol total (it has total_price)" in said and "no file kart.py" in said
    [warning] = box.json("remember", "It is slow", "--symbol", "run")["warnings"]
    assert "4 files define run" in warning
    assert "warnings" not in box.json("remember", "It blocks", "--symbol", "run", "--file", "a.py")
    assert "warnings" not in box.json("remember", "It is exact", "--symbol", "total_price")
    assert len(box.notes()) == 4
