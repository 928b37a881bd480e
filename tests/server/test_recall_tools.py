import re

import pytest
from support.mcp_client import ask, over_stdio


@pytest.mark.parametrize(
    ("command", "arguments"),
    [("memory-rlm-mcp", []), ("memory-rlm", ["serve"]), ("memory-rlm", [])],
)
def test_each_way_to_start_the_server(box, command, arguments):
    async def use(client):
        answer = await client.call_tool("memory_search", {"query": "walrus"})
        return client.server_info.name, await client.list_tools(), answer.content[0].text

    box.prompt("Feed the walrus")
    name, listing, answer = over_stdio(box, use, command, arguments)
    assert name == "memory-rlm"
    assert {"memory_search", "memory_files", "memory_get"} <= {tool.name for tool in listing.tools}
    assert len(listing.model_dump_json(exclude_none=True)) < 10_000
    assert "Feed the walrus" in answer


def test_the_server_ends_with_its_input(box):
    assert box.cli("serve").stdout == ""


def test_from_a_search_to_the_whole_item(box):
    box.prompt("Why is it slow?")
    box.reply("The walrus index is missing. " + "More detail. " * 1000 + "The end.")
    box.bash("make index")
    [item_id] = re.findall(
        r"\[(e\d+)\]", ask(box, "memory_search", query="walrus", turn_type="explanation")
    )
    first = ask(box, "memory_get", id=item_id)
    assert "Why is it slow?" in first and "make index" in first and "The end." not in first
    assert "The end." in ask(
        box, "memory_get", id=item_id, offset=int(re.search(r"offset=(\d+)", first)[1])
    )


def test_a_files_history_gives_the_reason_for_each_edit(box):
    box.prompt("Round to cents")
    box.edit("src/cart.py", "x = 1", "x = 2")
    box.edit("src/other.py", "y", "z")
    text = ask(box, "memory_files", file_path=str(box.root / "src/cart.py"))
    assert "“x = 1” became “x = 2”" in text and "Round to cents" in text
    assert "Edited src/other.py" not in text
    assert "Nothing is recorded" in ask(box, "memory_files", file_path="none.py")


def test_replies_are_bounded(box):
    for number in range(80):
        box.prompt(f"walrus {number} " + "word " * 200)
    text = ask(box, "memory_search", query="walrus", limit=80)
    assert len(text) < 12_200 and "more left out" in text


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("memory_search", {"query": ""}, "give some words"),
        ("memory_search", {"query": "x", "turn_type": "poem"}, "use request"),
        ("memory_search", {"query": "x", "limit": "many"}, "a whole number"),
        ("memory_files", {"file_path": "a", "limit": -1}, "from 1 to"),
        ("memory_get", {"id": "cart"}, "look like e123"),
        ("memory_get", {"id": 99}, "take an id from a search"),
    ],
)
def test_a_bad_argument_says_how_to_mend_it(box, tool, arguments, advice):
    assert advice in ask(box, tool, fails=True, **arguments)
