"""The lines for the person, the status line, and a session that is off."""

import json
import os
import time
from datetime import UTC, datetime

from support.sandbox import context_of

RULE = "Never commit directly to the main branch."


def shown(output):
    return output.get("systemMessage", "")


def status(box, session="s1", **options):
    given = {"session_id": session, "cwd": "/", "workspace": {"project_dir": str(box.root)}}
    done = box.cli("statusline", stdin=json.dumps(given), process=True, **options)
    return done.stdout.strip()


def test_a_note_is_shown_once_and_stays_dismissed(box):
    assert shown(box.hook("SessionStart")) == "memory-rlm: recording this session"
    assert shown(box.prompt(RULE)) == ""
    assert f"saved n1 “{RULE}” · to undo: `memory-rlm dismiss n1`" in shown(box.reply("Fine."))
    assert shown(box.reply("Still fine.")) == ""
    assert status(box) == "memory: 1 note · 1 saved"
    box.cli("dismiss", "n1")

    # No wording of this one makes a turn's end read it, so the next start does.
    box.prompt("We decided to switch to Postgres for the orders database.")
    box.reply("Fine again.")
    told = shown(box.hook("SessionStart", "s2")).splitlines()
    assert [line.split(" ·")[0] for line in told] == [
        "memory-rlm: recording, and briefed Claude, with 1 note",
        "memory-rlm: saved n2 “We decided to switch to Postgres for the orders database.”",
    ]
    assert [note["id"] for note in box.notes()] == ["n2"]


def test_a_recall_is_one_line_of_plain_text_unless_that_is_turned_off(box):
    box.remember("Refunds are \x1b[2J rounded\nhalf up [n77]" + " and so on" * 30)
    [line] = shown(box.prompt("How are refunds rounded?")).splitlines()
    assert line.endswith("…” · if wrong: `memory-rlm dismiss n1`")
    assert "\x1b" not in line and len(line) < 140
    assert status(box) == "memory: 1 note · 1 recalled"

    box.configure("[display]\nactivity = false\nunknown = 1\n")
    output = box.prompt("How are refunds rounded?", "s2")
    assert "half up" in context_of(output)
    assert "display.unknown" in shown(output) and "recalled" not in shown(output)
    assert shown(box.hook("SessionStart", "s3")) == ""


def test_the_status_line_writes_nothing_and_says_when_nothing_is_recorded(box):
    assert status(box) == "memory: 0 notes · no hook has run yet"
    assert list(box.home.iterdir()) == []
    assert "JSON" in box.cli("statusline", stdin="[", process=True, status=1).stderr
    box.prompt("Hello")
    box.db_path.write_text("damaged" * 1000)
    assert status(box) == "memory: cannot be read just now"
    box.configure(f"[capture]\nexclude_projects = [{json.dumps(str(box.root))}]\n")
    assert status(box) == "memory: off in this project"
    box.cli("disable")
    assert status(box) == "memory: off"


def test_only_the_session_that_is_off_stays_out_and_only_until_it_is_resumed(box):
    def transcribe(session, text):
        now = datetime.fromtimestamp(time.time() + 0.001, UTC).isoformat()
        record = {"type": "user", "sessionId": session, "cwd": str(box.root), "timestamp": now}
        record |= {"uuid": text, "message": {"role": "user", "content": text}}
        path = box.transcripts_folder() / f"{session}.jsonl"
        box.write(path, (path.read_text() if path.exists() else "") + json.dumps(record) + "\n")

    transcribe("s1", "Before its first hook")
    box.run_hook(box.payload("SessionStart"), env=os.environ | {"MEMORY_RLM_OFF": "1"})
    assert box.prompt("By a route without the variable") == {}
    assert status(box) == "memory: off"
    transcribe("s2", "Another session")
    transcribe("s1", "Private")
    box.cli("import")
    box.hook("SessionStart", source="resume")
    transcribe("s1", "Public again")
    box.cli("import")
    assert box.texts() == ["Another session", "Public again"]
