"""The briefing that the worker composes ahead is the one that a hook would compose."""

import time
from pathlib import Path

import pytest
from support.sandbox import Sandbox
from support.transcripts import Transcript

from memory_rlm.briefing import compose, prepared

RULE = "Always keep money in integer cents."


@pytest.fixture
def shop(box):
    box.commit("Add the cart", cart="def total():\n    return 0\n")
    box.git("switch", "-qc", "add-refunds")
    box.briefing(session="s1")
    box.prompt(f"Add partial refunds to the cart. {RULE}")
    box.write("cart.py", "def total():\n    return 0\n\n\ndef refund():\n    return 1\n")
    box.edit("cart.py", "return 0", "return 0\n\n\ndef refund():\n    return 1")
    box.reply("Partial refunds work now, since the cart keeps each line's amount.")
    box.remember("A refund returns one cent", "--symbol", "refund")
    box.remember("Short answers suit me", "--reach", "user")
    (box.root / "empty").mkdir()
    box.hook("SessionEnd")
    box.wait_for_worker()
    assert prepared.load(box.project)
    return box


def composed(box):
    with box.db() as db:
        return compose.for_session(box.project, db, "new", "startup")


def test_it_is_given_with_todays_ages_and_leaves_a_receipt(shop, monkeypatch):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 7300)
    expected = composed(shop)
    monkeypatch.delattr(compose, "compose")
    assert shop.briefing() == expected
    assert RULE in expected and expected.count("2 hours ago") == 4
    assert "Always keep money" in shop.cli("why").stdout


CHANGES = {
    "a commit": lambda box: box.commit("Add refunds"),
    "another branch": lambda box: box.git("switch", "-q", "main"),
    "an edit": lambda box: box.write("cart.py", "def refund():\n    return 2\n"),
    "a new file": lambda box: box.write("empty/new.py", "x = 1\n"),
    "a note": lambda box: box.remember("Jobs run on RQ"),
    "a user's note": lambda box: Sandbox.repository(box.home, box.home / "b").cli("dismiss", "u1"),
    "the host's rules": lambda box: box.write(box.home / ".claude/CLAUDE.md", RULE),
    "a setting": lambda box: box.configure("[briefing]\nstart_chars = 700"),
    "another session": lambda box: box.prompt("Rename the checkout page to basket", "s2"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_gives_way_to_a_change(shop, change):
    before = composed(shop)
    time.sleep(0.02)
    CHANGES[change](shop)
    assert not prepared.load(shop.project)
    assert shop.briefing() not in ("", before)


def test_it_follows_a_noted_file_that_git_ignores(shop):
    shop.write(".gitignore", "local.toml\n")
    shop.write("local.toml", "port = 1\n")
    shop.remember("The local port is 1", "--file", "local.toml")
    shop.cli("index")
    assert "has changed since" not in prepared.load(shop.project)["text"]
    shop.write("local.toml", "port = 22\n")
    assert "its code has changed since): “The local port" in shop.briefing()


def test_it_ends_when_a_note_expires(shop, monkeypatch):
    shop.remember("The staging server is down", "--expires", "1h")
    shop.cli("index")
    assert "staging server" in prepared.load(shop.project)["text"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 7300)
    assert "staging server" not in shop.briefing()


def test_it_has_what_was_only_in_the_last_transcript(shop):
    late = Transcript(shop.transcripts_folder(), shop.root, "s1", start=time.time())
    late.user("Rename the checkout page to basket")
    told = shop.hook("SessionStart", "new", source="startup", transcript_path=str(late.path))
    assert "Rename the checkout page" in str(told)


def test_forgetting_reaches_it_from_any_project(shop):
    assert "Short answers" in Path(prepared.path_of(shop.project)).read_text()
    Sandbox.repository(shop.home, shop.home / "other").cli("forget", "u1")
    assert shop.files_holding("Short answers") == []
