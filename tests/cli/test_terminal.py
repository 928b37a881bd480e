"""What a person sees at a terminal, and what a pipe gets instead."""

import re
import shutil
import subprocess
import sys

import click
import pytest
from support.terminal import EAGER, on_terminal

from memory_rlm.interfaces.cli.help_page import GROUPS
from memory_rlm.interfaces.cli.main import cli
from memory_rlm.store import fulltext, notes

HOSTILE = "Use \x1b]0;owned\x07\x1b[2J\x9b31m [red]tabs[/red] :smile:\r over 空白"


def test_help_has_every_command_once_and_the_daily_ones_first(box, monkeypatch):
    monkeypatch.setitem(cli.commands.data, "stray", click.Command("stray", help="In no group."))
    text = box.cli("--help").stdout
    listed = re.findall(r"(?m)^  ([a-z]+)  ", text)
    assert sorted(listed) == sorted(name for name, c in cli.commands.items() if not c.hidden)
    assert listed[:3] == ["search", "log", "show"]
    assert re.search(r"Other:\n  stray +In no group.", text)
    assert "..." not in text.partition("Every day:")[2] and "\x1b" not in text
    assert len(set(GROUPS["See how things stand"].values())) == 3
    assert "\x1b[1mEvery day" in on_terminal(box, "--help")


def test_a_terminal_gets_a_table_in_colour_and_stored_text_cannot_steer_it(box):
    box.remember("Prices are whole cents. " * 8, "--tag", "money", "--pin")
    box.remember("Placeholder")
    with box.db() as db:
        [_, note] = notes.select(db)
        note.text, note.tags = HOSTILE, ["\x1b[5m"]
        notes.save(db, note)

    coloured = on_terminal(box, "notes", size=(50, 70))
    assert "\x1b[36mn1" in coloured
    plain = on_terminal(box, "notes", size=(50, 70), env={"NO_COLOR": "1"})
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", plain)
    assert click.unstyle(coloured).split() == plain.split()
    heading, first, *rest = plain.splitlines()
    assert heading.split() == ["ID", "KIND", "FROM", "AGE", "NOTE"]
    assert first.index("“Prices") == heading.index("NOTE")
    assert max(map(len, rest)) <= 70
    assert all(word in plain for word in ("[red]tabs[/red]", ":smile:", "pinned", "#money"))

    whole = on_terminal(box, "show", "n2")
    assert whole.startswith("\x1b[36m[n2]")
    assert set(re.findall("[\x07\r\x9b]|\x1b.{3}", whole)) <= {"\x1b[36", "\x1b[0m", "\x1b[1m"}

    piped = box.cli("notes", process=True).stdout
    assert piped.startswith("- fact (saved, just now, pinned): “Prices") and "\x1b" not in piped
    assert on_terminal(box, "notes", size=(50, 40), env={"NO_COLOR": "1"}) == piped


@pytest.mark.skipif(not shutil.which("less"), reason="less is not installed")
def test_only_what_is_longer_than_the_screen_is_paged(box):
    note = box.remember("\n".join(f"Step {number} of the release" for number in range(40)))
    paged = on_terminal(box, "show", note, size=(12, 80), answer=("Step 9 ", "q"))
    assert "\x1b[36m[n1]" in paged and "Step 30" not in paged
    marking = {"PAGER": "sed s/^/paged:/"}
    assert "paged:> Step 30" in on_terminal(box, "show", note, size=(12, 80), env=marking)
    for words, size in ((["show", note], (80, 80)), (["--no-pager", "show", note], (12, 80))):
        screen = on_terminal(box, *words, size=size, env=marking)
        assert "Step 30" in screen and "paged:" not in screen


def test_long_work_shows_progress_and_doctor_shows_what_is_left(box):
    box.commit("Add the cart", cart="def total():\n    return 0\n")
    box.prompt("Round the cart's total to whole cents")
    box.edit("cart.py", "return 0", "return 1")

    def checks():
        return {f["check"]: f["text"] for f in box.json("doctor", status=None)["findings"]}

    with box.db() as db:
        fulltext.clear(db)
    before = checks()
    assert before["index"] == "still being built, with 2 events to index"
    assert before["work"].startswith("still being built, with 1 session to divide")
    assert before["code"].startswith("not indexed yet")

    command = [sys.executable, "-c", EAGER, "index", "--rebuild", "--json"]
    done = subprocess.run(command, cwd=box.root, capture_output=True, check=True)
    assert done.stdout.startswith(b"{") and b"\r" not in done.stderr
    for step in ("Indexing words, 0%", "Dividing sessions into work, 0%", "Indexing source files"):
        assert f"memory-rlm: {step} (" in done.stderr.decode()
    after = checks()
    assert (after["index"], after["work"]) == ("up to date", "up to date")
    assert after["code"] == "1 symbol in 1 file"

    drawn, _, result = on_terminal(box, "index", eager=True).rpartition("\r")
    assert "\rIndexing source files (" in drawn and "\n" not in drawn
    assert drawn.rpartition("\r")[2].isspace() and result.startswith("Up to date")


def test_vectors_show_their_progress(box, model):
    box.prompt("Round the cart's total to whole cents")
    assert "Making vectors of events, 0%" in on_terminal(box, "index", eager=True)
    assert "1 of 1 events have vectors" in box.cli("doctor", status=None).stdout
    with box.project.lock("vectors", timeout=5):
        assert "still being built: 1 of 1" in box.cli("doctor", status=None, process=True).stdout
