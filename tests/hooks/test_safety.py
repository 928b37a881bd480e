"""A hook never harms the session."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.sandbox import TOKEN, context_of, problems_in, recorded

from memory_rlm import hooks
from memory_rlm.core import folders


def prompt(box, text="Keep this"):
    return box.payload("UserPromptSubmit", prompt=text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b'{"session_id": "s', "not valid JSON"),
        (b"[1]", "not a JSON object"),
        (b"\xff\xfe\x00", "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"session_id": "s", "prompt": 7}', "prompt is int"),
        (b'{"session_id": [], "prompt": "x"}', "session_id is list"),
        (b'{"prompt": "x"}', "session_id is missing"),
        (b'{"session_id": "s", "prompt": "x", "cwd": {}}', "cwd is dict"),
        (
            b'{"session_id": "s", "hook_event_name": "PostToolUse", "tool_name": "Edit"}',
            "tool_input",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_logged_and_nothing_else(box, data, cause):
    assert box.run_hook(data, "index-prompt") == {}
    assert cause in box.log
    assert not box.db_path.exists()


@pytest.mark.parametrize("command", hooks.COMMANDS)
def test_an_unknown_flag_is_no_usage_error(box, command):
    assert box.cli(command, "--wrong", stdin=json.dumps(prompt(box))).stdout == ""
    assert "--wrong" in box.log


def test_each_named_command_knows_its_event(box):
    for command, fields in {
        "index-prompt": {"prompt": "Hello"},
        "index-read": {"tool_input": {"file_path": "a.py"}},
        "index-edit": {"tool_input": {"file_path": "a.py", "old_string": "a", "new_string": "b"}},
        "index-bash": {"tool_input": {"command": "make"}, "tool_response": "built"},
        "pre-tool-use": {"tool_name": "Read", "tool_input": {"file_path": "a.py"}},
        "pre-compact": {},
        "session-end": {},
    }.items():
        assert box.cli(command, stdin=json.dumps({"session_id": "s1"} | fields)).stdout == ""
    assert [e.type for e in box.events()] == [
        "request",
        "file_read",
        "code_edit",
        "bash_cmd",
        "checkpoint",
    ]
    assert "Hello" in box.cli("session-start", stdin='{"session_id": "s2"}').stdout


def test_output_only_ever_adds_context(box):
    payloads = recorded("session.hooks.jsonl") + recorded("other.hooks.jsonl")
    payloads += [box.payload("PreToolUse", tool_name="Bash"), box.payload("SomethingNew")]
    outputs = [output for payload in payloads if (output := box.run_hook(payload))]
    added = [output.pop("hookSpecificOutput") for output in outputs if context_of(output)]
    assert {tuple(each) for each in added} == {("hookEventName", "additionalContext")}
    assert all(set(output) <= {"systemMessage"} and not problems_in(output) for output in outputs)
    assert box.log == ""


def test_a_locked_database_spools_and_tells_once(box):
    box.prompt("First")
    with closing(sqlite3.connect(box.db_path)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert "locked" in box.run_hook(prompt(box, f"Second {TOKEN}"))["systemMessage"]
        assert box.run_hook(prompt(box, "Third")) == {}
        assert "First" in context_of(box.run_hook(box.payload("SessionStart", "s2")))
    assert box.files_holding(TOKEN) == []
    box.prompt("Fourth")
    assert box.texts() == ["First", "Second [redacted GitHub token]", "Third", "Fourth"]


def test_a_database_from_a_newer_release_is_left_alone(box):
    box.prompt("First")
    with closing(sqlite3.connect(box.db_path)) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        db.execute("PRAGMA user_version = 999")
    before = box.db_path.read_bytes()
    assert "newer release" in box.run_hook(prompt(box, "Second"))["systemMessage"]
    assert "newer release" in box.refusal("status")
    assert box.db_path.read_bytes() == before
    with closing(sqlite3.connect(box.db_path)) as db:
        db.execute(f"PRAGMA user_version = {version}")
    assert box.texts() == ["First", "Second"]


@pytest.mark.parametrize("kept_bytes", [0, 100, 4096])
def test_a_damaged_database_is_set_aside(box, kept_bytes):
    box.prompt("First")
    sound = box.db_path.read_bytes()
    damaged = sound[:kept_bytes].ljust(len(sound), b"x")
    box.db_path.write_bytes(damaged)
    assert "damaged" in box.refusal("search", "first")
    assert "damaged" in box.run_hook(prompt(box, "Second"))["systemMessage"]
    assert box.run_hook(prompt(box, "Third")) == {}
    assert damaged in [path.read_bytes() for path in box.db_path.parent.glob("*.damaged-*")]
    assert box.texts() == ["Second", "Third"]


def test_a_read_only_database_spools(box):
    box.prompt("First")
    # File modes do not bind root, but SQLite itself will not write to a file with this mark.
    with box.db_path.open("r+b") as file:
        file.seek(18)
        file.write(b"\3")
    assert "readonly" in box.run_hook(prompt(box, "Second"))["systemMessage"]
    assert box.json("status")["spooled"] == 1
    with box.db_path.open("r+b") as file:
        file.seek(18)
        file.write(b"\2")
    assert box.texts() == ["First", "Second"]


@pytest.mark.parametrize(("room", "kept"), [(2000, ["First", "Second"]), (0, ["First"])])
def test_a_full_disk(box, room, kept):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    box.run_hook(prompt(box, "First"))
    assert (
        "cannot use" in box.run_hook(prompt(box, "Second"), preexec_fn=fill_disk)["systemMessage"]
    )
    assert box.texts() == kept
    assert box.is_sound()


def test_huge_input_keeps_head_and_tail(box):
    box.bash("make", "HEAD " + "noise\n" * 3_500_000 + " TAIL")
    box.prompt("BEGIN " + "word " * 200_000 + "END")
    command, request = box.texts()
    assert len(command) < 2200
    assert command.startswith("$ make\nHEAD") and command.endswith("TAIL")
    assert request.startswith("BEGIN") and request.endswith("END")
    assert "characters cut" in command and "characters cut" in request


def test_sixteen_hooks_at_once_with_some_killed(box):
    processes = [box.start_hook() for _ in range(16)]
    for number, process in enumerate(processes):
        process.stdin.write(json.dumps(prompt(box, f"Prompt {number}")).encode())
    for process in processes:
        process.stdin.close()
    for survivor, victim in zip(processes[:5], processes[-5:], strict=True):
        victim.kill()
        survivor.wait()
    exited = [f"Prompt {n}" for n, process in enumerate(processes) if process.wait() == 0]
    stored = box.texts()
    assert len(exited) >= 11
    assert set(exited) <= set(stored)
    assert len(stored) == len(set(stored))
    assert box.is_sound()


def test_capture_imports_little(box):
    box.configure('[capture]\nexclude_paths = ["vendor"]')
    box.prompt("This fills the config's cache")
    slow = {"pathlib", "typing", "subprocess", "tomllib", "dataclasses", "logging", "hashlib"}
    code = f"import sys; sys.path.append({folders.PACKAGE_PARENT!r})\n"
    code += "from memory_rlm.__main__ import main; main()"
    for payload in recorded("session.hooks.jsonl")[1:7]:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-X", "importtime", "-c", code, "hook"],
            input=json.dumps(payload),
            capture_output=True,
            text=True,
            cwd=box.root,
            check=True,
        )
        imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
        assert "sqlite3" in imported
        assert imported & slow == set()
    assert len(box.events()) == 7


def test_disable_turns_every_hook_off(box):
    box.prompt("Before")
    box.cli("disable")
    assert (box.home / ".memory-rlm-disabled").exists()
    box.prompt("While off")
    assert box.briefing() == ""
    assert box.json("status")["capture"] == "disabled"
    box.cli("enable")
    box.prompt("After")
    assert box.texts() == ["Before", "After"]


def test_files_are_private_and_git_stays_clean(box):
    previous = os.umask(0)
    try:
        box.run_hook(prompt(box))
        box.run_hook(b"")
    finally:
        os.umask(previous)
    with box.db():
        ours = [*box.db_path.parent.glob("*.db*"), *(box.home / ".local").rglob("*")]
        assert [path for path in ours if path.stat().st_mode & 0o077] == []
        assert box.git("status", "--porcelain") == ""


def test_the_working_tree_holds_nothing_of_ours(box):
    box.prompt("First")
    assert [path.name for path in box.root.iterdir()] == [".git"]
    box.git("clean", "-fdx")
    assert box.prompt("Second") == {}
    assert box.texts() == ["First", "Second"]


def test_damage_to_the_users_notes_costs_the_project_nothing(box):
    box.prompt("First")
    box.write(folders.user_notes_file(), "x" * 5000)
    assert "First" in context_of(box.run_hook(box.payload("SessionStart", "s2")))
    assert "user.db is damaged" in box.json("status")["problems"][0]
    assert list(box.db_path.parent.glob("*.damaged-*")) == []
