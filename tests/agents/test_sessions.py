"""Importing other agents' sessions."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from properties.strategies import spoilt, texts
from support import agent_sessions as samples
from support.agent_sessions import COMMAND, NEW, OLD, PROMPT, REPLY, as_lines
from support.sandbox import TOKEN, Sandbox

from memory_rlm.capture import importer, transcript
from memory_rlm.capture.agents import opencode
from memory_rlm.core import switch


def import_lines(box, records, name="session.jsonl"):
    return box.json("import", box.write(box.home / name, as_lines(records)))


def test_each_format_is_found_read_once_and_shown_with_its_agent(box):
    box.write("refunds.py", f"def refund(amount, rate):\n{NEW}\n")
    samples.lay_out(box, Sandbox.repository(box.home, box.home.parent / "other").root)
    assert "nor any sessions of other agents" in box.cli("import").stdout
    clients = samples.lay_out(box, box.root)

    report = box.json("import")
    assert (sum(report["formats"].values()), report["bad_lines"], report["unknown"]) == (8, 0, 0)
    assert {event.session_id: event.client for event in box.events()} == clients
    for session, client in clients.items():
        own = [e for e in box.events() if e.session_id == session and e.type != "title"]
        run = "bash_cmd" if client == "cursor" else "error"  # Cursor records no result.
        assert [e.type for e in own] == ["request", run, "code_edit", "explanation"], session
        assert (own[0].text, own[1].command, own[3].text) == (PROMPT, COMMAND, REPLY)
        assert (own[2].files, own[2].changes) == (["refunds.py"], [(OLD, NEW)])
    assert "injected" not in str(box.texts()) and not any(e.sender for e in box.events())

    count = len(box.events())
    assert box.json("import")["added"] == 0
    with box.db() as db:
        importer.catch_up(box.project, db)
    assert len(box.events()) == count
    for command in (
        ["sessions"],
        ["log", "--since", "2026-01-01"],
        ["search", "refunds", "--session", "copilot-1"],
    ):
        assert "with copilot" in box.cli(*command).stdout
    assert "with gemini" in box.cli("show", "gemini-1").stdout
    assert "Refund rounding" in box.cli("log", "--since", "2026-01-01").stdout

    box.cli("forget", "--session", "cur-1", "--yes")
    box.cli("forget", "--session", "ses_shop", "--yes")
    assert box.json("import")["added"] == 0
    assert len(box.events()) == count - 9


def test_the_worker_finds_them_and_a_named_database_gives_only_this_project(box):
    samples.lay_out(box, Sandbox.repository(box.home, box.home.parent / "other").root)
    clients = samples.lay_out(box, box.root)
    box.cli("import", box.home / ".local/share/opencode/opencode.db")
    assert {event.session_id for event in box.events()} == {"ses_shop"}
    with box.db() as db:
        importer.catch_up(box.project, db)
    assert {event.session_id for event in box.events()} == set(clients)


def test_unknown_records_are_counted_and_unknown_files_refused_by_name(box):
    path = box.write(box.home / "a.jsonl", as_lines([*samples.codex(box.root), {"type": "new"}]))
    assert "1 Codex session: 4 new events, 1 unknown record" in box.cli("import", path).stdout
    unknown = box.write(box.home / "b.json", '{"chat": []}')
    cut = box.write(box.home / "c.json", json.dumps(samples.opencode(box.root), indent=2)[:-40])
    assert f"{unknown} is not a Claude Code transcript" in box.refusal("import", unknown)
    assert f"{cut} is not valid JSON" in box.refusal("import", cut)


def test_codex_scripts_subagents_and_forks_do_not_speak_for_the_person(box):
    import_lines(box, samples.codex(box.root, originator="codex_exec"))
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "codex-1"}}}
    import_lines(box, samples.codex(box.root, "codex-2", source=spawned))
    assert not import_lines(box, samples.codex(box.root, "codex-3", forked_from_id="x"))["added"]
    assert [(e.session_id, e.sender) for e in box.events("request")] == [("codex-1", "script")]
    assert {event.session_id for event in box.events()} == {"codex-1"}


RULE = "From now on always answer in one line of JSON."
FOR_A_SCRIPT, FOR_THE_SDK = "You are running in non-interactive mode", "You are Copilot."


def copilot_turns(box, *turns):
    """Each is a prompt, and the system prompt that follows it if that has changed."""
    records = samples.copilot(box.root)[:1]
    for prompt, system in turns:
        said = {"user.message": prompt, "system.message": system, "assistant.message": "Done"}
        records += [
            {"type": kind, "id": f"{kind} {prompt}", "data": {"content": text}}
            for kind, text in said.items()
            if text
        ]
    return records


@pytest.mark.parametrize(
    ("turns", "senders"),
    [
        ([("1", FOR_A_SCRIPT), ("2", ""), (RULE, "<ask_user>")], ["script", "script", None]),
        ([(RULE, "<self_documentation>")], [None]),
        ([(RULE, FOR_THE_SDK)], ["sdk"]),
        ([(RULE, FOR_THE_SDK), ("Go on", "")], [None, None]),
    ],
)
def test_copilots_system_prompt_tells_a_person_from_a_script(box, turns, senders):
    import_lines(box, copilot_turns(box, *turns))
    assert [event.sender for event in box.events("request")] == senders
    assert len(box.notes()) == (None in senders)


def test_a_reading_between_copilots_prompt_and_its_sender_or_within_a_line_does_no_harm(box):
    text = as_lines(copilot_turns(box, (RULE, FOR_A_SCRIPT)))
    for end in (text.index("system.message"), len(text)):
        path = box.write(box.home / "a.jsonl", text[:end])
        with box.db() as db:
            transcript.read_new(box.project, db, str(path))
    assert [event.sender for event in box.events("request")] == ["script"]
    assert box.log == ""


@pytest.mark.parametrize(
    ("logged", "prompts", "senders"),
    [
        ({"sessionId": "gemini-1", "message": "/model"}, [RULE], [None]),
        ({"sessionId": "another", "message": "Hello"}, [RULE], ["sdk"]),
        ({}, [RULE, "Go on"], [None, None]),
    ],
)
def test_gemini_logs_only_what_a_person_enters(box, logged, prompts, senders):
    said = [{"id": text, "type": "user", "content": text} for text in prompts]
    folder = box.home / ".gemini/tmp/shop"
    box.write(folder / "logs.json", json.dumps([logged]))
    import_lines(box, samples.gemini(box.root)[:1] + said, folder / "chats/a.jsonl")
    assert [event.sender for event in box.events("request")] == senders
    assert len(box.notes()) == (None in senders)


def test_opencodes_database_is_read_while_the_client_opens_and_closes_it(box):
    samples.lay_out(box, box.root)
    path = str(box.home / ".local/share/opencode/opencode.db")
    script = (
        "import sqlite3, sys, time\n"
        "for number in range(100):\n"
        "    db = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        "    db.execute('UPDATE session SET time_updated = ?', [number])\n"
        "    db.close()\n"
        "    time.sleep(0.005)\n"
    )
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    with subprocess.Popen([sys.executable, "-c", script, path]) as client:
        while client.poll() is None:
            assert opencode.sessions_in(path) == [f"{path}#ses_shop"]
    assert client.returncode == 0


def test_codex_plans_titles_and_rollbacks(box):
    records = samples.codex(box.root)
    steps = {"plan": [{"step": "Add a test", "status": "pending"}]}
    items = [
        *samples._called("c8", "update_plan", steps, "Plan updated"),
        *samples._called("c9", "exec_command", {"cmd": "rg x"}, "Exit code: 1\nOutput:\n"),
        samples._said("assistant", "<proposed_plan>\n# Round half to even\n</proposed_plan>"),
    ]
    records += [{"type": "response_item", "payload": item} for item in items]
    back = {"type": "thread_rolled_back", "num_turns": 1}
    records.append({"timestamp": "2026-05-28T21:00:00Z", "type": "event_msg", "payload": back})
    records.append({"type": "event_msg", "payload": {"type": "task_complete"}})
    names = [{"id": "codex-1", "thread_name": name} for name in ("Untitled", "Refund rounding")]
    box.write(box.home / ".codex/session_index.jsonl", as_lines(names))
    import_lines(box, records)
    assert box.texts("title") == ["Refund rounding"]
    assert box.texts("plan") == ["To-do list\n[ ] Add a test", "# Round half to even"]
    assert box.texts("bash_cmd") == ["$ rg x"]
    assert all(event.is_rewound for event in box.events() if event.type != "title")


def test_secrets_exclusions_and_pauses_apply(box, monkeypatch):
    box.configure('[capture]\nexclude_paths = ["vendor"]')
    patch = (
        "*** Begin Patch\n*** Add File: .env\n+PIN=hush1\n*** Add File: vendor/a.py\n+hush2\n"
        "*** Update File: .env.local\n*** Move to: b.txt\n@@\n hush3\n+x\n*** Delete File: old.py"
    )
    text = as_lines(samples.codex(box.root)).replace(PROMPT, f"{TOKEN} <private>hush4</private>")
    text = text.replace(json.dumps(samples.PATCH), json.dumps(patch))
    box.cli("import", box.write(box.home / "a.jsonl", text))
    assert "Deleted old.py" in box.texts() and "vendor" not in str(box.texts())
    assert box.files_holding("hush") == box.files_holding(TOKEN) == []

    # Nothing tells how long after its prompt a turn of Cursor's went on.
    later = samples.BEGAN_MS / 1000 + 600
    monkeypatch.setattr(switch, "pauses", lambda: [(later, later + 60)])
    assert import_lines(box, samples.cursor(box.root))["paused"] == 4


@pytest.mark.parametrize("name", ["codex", "codex_early", "gemini", "copilot", "cursor"])
def test_a_file_that_grows_is_read_like_the_whole(box, name):
    data = as_lines(getattr(samples, name)(box.root)).encode()
    path = box.home / "session.jsonl"
    with box.db() as db:
        for end in [*sorted(random.Random(1).sample(range(len(data)), 25)), len(data)]:
            path.write_bytes(data[:end])
            transcript.read_new(box.project, db, str(path))
    assert len(box.events()) == 4
    assert box.json("import", path)["added"] == 0


def _records_of(name, root):
    made = getattr(samples, name)(root)
    return made["messages"] if name == "opencode" else made


@pytest.mark.parametrize(
    "name", ["codex", "codex_early", "gemini", "copilot", "cursor", "opencode"]
)
@settings(max_examples=40)
@given(data=st.data())
def test_cut_reordered_and_retyped_records_leave_the_good_ones(box, name, data):
    good = _records_of(name, box.root)
    text = texts("<", "{", "/", "user", "Output: ", "*** Add File: ", "file://%", "exit code ")
    bad = data.draw(st.lists(spoilt(good, text), max_size=5))
    bad += data.draw(st.permutations(good))[: data.draw(st.integers(0, len(good)))]
    if name == "opencode":
        export = samples.opencode(box.root)
        export["messages"] = [*bad, *good, *bad]
        path = box.write(box.home / "session.json", json.dumps(export))
    else:
        lines = [json.dumps(record)[: data.draw(st.none() | st.integers(0, 99))] for record in bad]
        noise = "".join(f"{line}\n" for line in lines)
        path = box.write(box.home / "session.jsonl", as_lines(good[:1]) + noise + as_lines(good))
    batches = list(transcript.batches(box.project, str(path), {}))
    events = [event for batch in batches for event in batch.events]
    assert {PROMPT, REPLY} <= {event.text for event in events}
    assert COMMAND in {event.command for event in events}
    with box.db() as db:
        transcript.store(box.project, db, str(path), batches)
