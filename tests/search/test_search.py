import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.transcripts import Transcript

from memory_rlm import Memory


def found(box, query, **filters):
    return [hit.text for hit in Memory(box.root).search(query, **filters)]


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("it won't start", "won't"),
        ("see lib/io.py", "lib/io.py"),
        ("log the x-request-id", "x-request-id"),
        ("port it to C++", "C++"),
        ('a stray " here', '"'),
        ("this is NOT it", "NOT"),
        ("the glob a:b* fails", "a:b*"),
        ("修改订单退款逻辑", "退款"),
        ("先跑db-seed再测", "seed"),
        ("Die Größe stimmt", "größe"),
        ("call parseRetryHeader", "retry header"),
        ("call parse_retry_header", "retry header"),
        ("call parse_retry_header", "parseRetryHeader"),
        ("the HTTPServer class", "http server"),
        ("retries are throttled", "throttle retry"),
    ],
)
def test_queries_are_text(box, stored, query):
    for text in ("write it in C", stored, "款式 and other things"):
        box.prompt(text)
    assert found(box, query)[0] == stored


def test_a_whole_question_finds_its_answer_first(box):
    box.reply("The cache is warmed at start.")
    box.reply("We dropped Redis because the cache lost keys on restart.")
    box.reply("Why did the build do that, and what did we see?")
    assert found(box, "Why did we drop the Redis cache?")[0].startswith("We dropped Redis")


def test_a_question_finds_the_turn_that_answers_in_other_words(box):
    box.prompt("Which queue library should the jobs use?")
    box.reply("RQ, it is smaller.")
    assert "RQ, it is smaller." in found(box, "queue library for jobs")
    assert "RQ, it is smaller." not in found(box, "queue")


def test_any_query_is_answered(box):
    box.prompt("Hello")

    @given(st.text(st.one_of(st.sampled_from('"*^:(){}-+ AND NEAR'), st.characters()), max_size=30))
    def check(query):
        assert "Hello" in found(box, f"{query} hello")

    check()


def test_filters(box):
    old = Transcript(box.home, box.root, "old-session", start=1_700_000_000)
    old.user("cart long ago")
    box.cli("import", old.path)
    box.prompt("cart today")
    box.edit("src/a.py", "x", "cart")
    edit = box.texts("code_edit")
    assert (
        found(box, "cart", session="old")
        == found(box, "cart", until="2023-11-15")
        == ["cart long ago"]
    )
    assert found(box, "cart", since="2d", types=["request"]) == ["cart today"]
    for path in ("src/a.py", "a.py", "src/", str(box.root / "src/a.py")):
        assert found(box, "cart", file=path) == edit
    assert found(box, "cart", file="b.py") == []


def test_a_snippet_shows_the_match(box):
    box.reply("filler " * 300 + "the walrus was migrating north " + "filler " * 300)
    [hit] = Memory(box.root).search("walruses migrate")
    assert "the walrus was migrating north" in hit.snippet
    assert len(hit.snippet) < 800


def test_a_rebuilt_index_answers_the_same(box):
    box.edit("a.py", "x", "walrus")
    before = box.json("search", "walrus", "--file", "a.py")
    box.cli("index", "--rebuild")
    assert box.json("search", "walrus", "--file", "a.py") == before
    assert before["results"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([" "], "query is empty"),
        (["x", "--limit", "0"], "from 1 to"),
        (["x", "--type", "poem"], "use request"),
        (["x", "--since", "soon"], "such as 2026"),
        (["x", "--session", "nope"], "no session"),
    ],
)
def test_bad_arguments_say_how_to_mend_them(box, arguments, advice):
    assert advice in box.refusal("search", *arguments)


def test_a_session_note_is_found_until_another_session_begins(box):
    box.briefing(session="first")
    note = box.remember("The walrus flag is on for now", "--reach", "session")
    for options in ([], ["--all-projects"]):
        assert [hit["id"] for hit in box.json("search", "walrus", *options)["results"]] == [note]
    box.briefing(session="second")
    assert box.json("search", "walrus")["results"] == []


@pytest.mark.parametrize("folder", ["billing", "billing/", "shop/billing", "src/shop/billing"])
def test_a_folder_is_a_filter_by_its_last_parts(box, folder):
    for path in ("src/shop/billing/tax.py", "src/shop/billing/eu/vat.py", "src/rebilling/a.py"):
        box.edit(path, "a", "walrus")
    box.tool("Read", {"file_path": str(box.root / "src/shop/billing")}, error="It is a folder")
    found = box.json("search", "walrus", "--file", folder)["results"]
    assert sorted(hit["files"][0].rpartition("/")[2] for hit in found) == ["tax.py", "vat.py"]
