"""A fork's transcript repeats the records of the session that it came from."""

import json
import shutil
import time

import pytest
from support.sandbox import Sandbox
from support.transcripts import Transcript

from memory_rlm.capture import importer
from memory_rlm.store import events

RULE = "Never use quokka for money in this repo."


def forked(original, session, queued=True):
    """As the client writes it: a queue record, then the copies under new session and prompt ids."""
    fork = Transcript(
        original.path.parent, original.common["cwd"], session, start=original.time + 5
    )
    if queued:
        fork.add("queue-operation", operation="dequeue")
    with fork.path.open("a") as file:
        for record in map(json.loads, original.path.read_text().splitlines()):
            if record["type"] != "queue-operation":
                file.write(json.dumps(record | {"sessionId": session, "promptId": session}) + "\n")
    return fork


def begin(box, start=None):
    original = Transcript(box.transcripts_folder(), box.root, "m-original", start=start)
    original.user(RULE)
    given = {"file_path": str(box.root / "wombat.py"), "old_string": "a", "new_string": "b"}
    original.call("Edit", given)
    return original


def branch_off(original, name="z-fork", **options):
    fork = forked(original, name, **options)
    fork.user("Try it with integers")
    original.user("Only the original says this")
    return fork


def stored(box):
    return {(event.session_id, event.text[:11]) for event in box.events("request")}


@pytest.mark.parametrize("name", ["a-fork", "z-fork"])
def test_shared_history_is_stored_once_whichever_is_read_first(box, name):
    branch_off(begin(box), name)
    for _ in range(2):
        box.cli("import")
        assert len(box.events()) == 4
    assert stored(box) == {
        ("m-original", RULE[:11]),
        ("m-original", "Only the or"),
        (name, "Try it with"),
    }
    briefing = box.briefing("compact", name)
    assert RULE in briefing and "wombat.py" in briefing and "Only the original" not in briefing
    assert "Try it with" not in box.briefing("compact", "m-original")
    assert box.json("search", "wombat", "--session", name)["results"]
    [note] = box.distilled()
    assert len(note.evidence) == 1


def test_a_fork_of_a_fork_inherits_from_both_also_through_an_export(box):
    second = forked(branch_off(begin(box)), "a-second")
    second.user("And now with decimals")
    box.cli("import")
    assert ("z-fork", "Try it with") in stored(box) and len(box.events()) == 5
    other = Sandbox.repository(box.home, box.root.parent / "other")
    other.cli("import", other.write("all.jsonl", box.cli("export").stdout))
    for each in (box, other):
        briefing = each.briefing("compact", "a-second")
        assert RULE in briefing and "Try it with integers" in briefing


def test_the_original_may_have_been_seen_by_hooks_alone(box):
    box.prompt(RULE, "m-original")
    fork = branch_off(begin(box, time.time() - 2))
    box.cli("import", fork.path)
    box.cli("import")
    assert [e.session_id for e in box.events() if e.text == RULE] == ["m-original"]


@pytest.mark.parametrize("rewinds", [0, 1])
def test_a_rewind_holds_only_for_the_session_that_made_it(box, rewinds):
    original = Transcript(box.transcripts_folder(), box.root, "m-original")
    first = original.user("Store the invoices", parentUuid=None)
    reply = original.assistant("Where?", parentUuid=first["uuid"])["uuid"]
    original.user("Put them into MongoDB", parentUuid=reply)
    both = original, forked(original, "z-fork")
    both[rewinds].user("Put them beside the orders", parentUuid=reply)
    box.cli("import")
    briefed = ["MongoDB" in box.briefing("compact", name) for name in ("m-original", "z-fork")]
    assert briefed == [bool(rewinds), not rewinds]


@pytest.fixture(params=["once", "twice"])
def pair(box, request, monkeypatch):
    """`twice` is how releases up to 0.4.0 stored it."""
    box.prompt(RULE, "m-original")
    fork = branch_off(begin(box, time.time() - 20))
    with monkeypatch.context() as patch:
        if request.param == "twice":
            patch.setattr(events, "_merge_with_fork", lambda *_: False)
        box.cli("import")
        box.hook("PreCompact", "z-fork", transcript_path=str(fork.path))
    assert box.texts().count(RULE) == (2 if request.param == "twice" else 1)
    box.distilled()
    box.cli("backup")
    return box


@pytest.mark.parametrize("target", [["e1"], ["n1"], ["--session", "m-original"]])
def test_forgetting_in_the_original_reaches_the_fork(pair, target):
    pair.cli("forget", *target)
    assert pair.files_holding("quokka") == []
    pair.cli("import")
    pair.cli("distill", "--all")
    assert pair.files_holding("quokka") == []
    assert "Try it with integers" in pair.texts()
    assert bool(pair.files_holding("wombat")) == (target[0] != "--session")


def test_forgetting_the_fork_leaves_the_original(pair):
    pair.cli("forget", "--session", "z-fork")
    pair.cli("import")
    assert stored(pair) == {("m-original", RULE[:11]), ("m-original", "Only the or")}


def test_in_doubt_which_is_the_fork_a_session_takes_all_that_it_holds(box):
    branch_off(begin(box), "a-fork", queued=False)
    box.cli("import")
    box.cli("forget", "--session", "m-original")
    assert box.texts() == ["Try it with integers"]


def test_what_was_pruned_stays_out_also_of_a_later_fork(box):
    original = begin(box, time.time() - 400 * 86400)
    with box.db() as db:
        importer.catch_up(box.project, db)  # Without a note, which would keep its event.
    said = box.cli("prune", "--apply").stdout
    fork = forked(original, "z-fork")
    fork.time = time.time() - 60
    fork.user("Try it with integers")
    box.cli("import")
    assert box.texts() == ["Try it with integers"]
    box.cli("import", shutil.copy(said.partition(" in ")[2].partition(";")[0], box.home))
    assert len(box.events()) == 3
