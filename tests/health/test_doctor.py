"""`doctor` finds what is wrong, names the fix, and the fix works."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest
from support.mcp_client import ask
from support.sandbox import TOKEN, recorded
from support.transcripts import Transcript

from memory_rlm.core.event import Event
from memory_rlm.hooks.handler import handle
from memory_rlm.setup.health.doctor import examine
from memory_rlm.store import events, spool
from memory_rlm.worker import queue


def troubles(box, fix=False):
    found = [each for each in examine(box.project, fix).findings if each.level != "ok"]
    assert all(each.fix for each in found)
    return {each.check: f"{each.text} -> {each.fix}" for each in found}


@pytest.fixture
def wired(box):
    box.cli("install")
    box.prompt("Add a basket")
    return box


def test_a_new_user_is_told_to_install_and_nothing_is_created(box):
    report = box.json("doctor")
    [warning] = [each for each in report["findings"] if each["level"] != "ok"]
    assert report["healthy"] and "memory-rlm install" in warning["mend"]
    assert not (box.root / ".claude").exists()


def test_a_healthy_project_shows_the_last_event_of_each_hook(wired):
    wired.bash("make", "built")
    shown = wired.cli("doctor").stdout
    assert "UserPromptSubmit: just now" in shown and "PostToolUse: just now" in shown
    assert "SubagentStop: not seen yet" in shown and shown.endswith("All is well.\n")
    assert "PostToolUse: just now" in ask(wired, "memory_admin", action="doctor")


def test_a_missing_hook_is_put_back(wired):
    path = wired.home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    del settings["hooks"]["PostToolUse"]
    path.write_text(json.dumps(settings))
    assert "no hook for PostToolUse" in wired.cli("doctor", status=1).stdout
    assert wired.cli("doctor", "--fix").stdout.startswith("fixed")
    assert "PostToolUse" in json.loads(path.read_text())["hooks"]


def test_a_server_that_is_turned_off_matters_only_to_hooks_that_need_it(wired):
    path = wired.home / ".claude.json"
    off = {"projects": {str(wired.root): {"disabledMcpServers": ["memory-rlm"]}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | off))
    assert "turned off here" in troubles(wired)["clients"]
    assert "--commands-only" in troubles(wired)["clients"]
    assert troubles(wired, fix=True) == {}
    wired.cli("install")
    assert "mcp_tool" not in (wired.home / ".claude/settings.json").read_text()


def test_sessions_that_no_hook_saw(wired):
    record = Transcript(wired.transcripts_folder(), wired.root)
    record.user("Hello")
    assert troubles(wired) == {}
    os.utime(record.path, (time.time() + 7200,) * 2)
    assert "but no hook ran" in troubles(wired)["hooks"]


def test_a_damaged_database_is_left_for_restore(wired):
    wired.cli("backup")
    size = wired.db_path.stat().st_size
    with wired.db_path.open("r+b") as file:
        file.seek(4096 * 3)
        file.write(b"\xff" * (size - 4096 * 3))
    damaged = wired.db_path.read_bytes()
    assert "is damaged -> run `memory-rlm restore`" in troubles(wired, fix=True)["database"]
    assert "is damaged" in ask(wired, "memory_admin", action="doctor")
    assert wired.db_path.read_bytes() == damaged
    wired.cli("restore")
    assert troubles(wired) == {} and wired.texts() == ["Add a basket"]


def test_a_database_of_a_newer_release(wired):
    with closing(sqlite3.connect(wired.db_path)) as db:
        db.execute("PRAGMA user_version = 999")
    assert "newer release" in troubles(wired)["database"]


def test_lag_a_spool_and_a_damaged_index_are_mended(wired):
    with wired.db() as db:
        events.add(db, [Event("s1", n, "request", f"Step {n}") for n in range(400)])
    spool.put(wired.project, [Event("s1", 500, "request", "Waiting")])
    assert set(troubles(wired)) == {"index", "spool"}
    assert troubles(wired, fix=True) == {}
    with closing(sqlite3.connect(wired.db_path)) as db, db:
        db.execute("UPDATE search_index_data SET block = x'0000000400' WHERE id > 10")
    assert "damaged" in str(troubles(wired))
    assert troubles(wired, fix=True) == {}
    assert wired.json("search", "Waiting")["results"]


def test_a_job_that_gave_up_is_run_again(wired):
    with wired.db() as db:
        queue.enqueue(db, "backup")
        db.execute("UPDATE jobs SET attempts = 5, error = 'the disk is full'")
    assert "backup failed 5 times: the disk is full" in troubles(wired)["jobs"]
    assert "fixed" in ask(wired, "memory_admin", action="doctor", fix=True)
    assert "_daily_" in wired.cli("backup", "--list").stdout


def test_providers_and_config(wired):
    wired.configure('[llm]\nprovider = "openai"\n[embedding]\nprovider = "gemini"\n')
    found = troubles(wired)
    assert "OPENAI_API_KEY" in found["llm"] and "GEMINI_API_KEY" in found["embeddings"]
    wired.configure("[llm\n")
    assert "line 1" in troubles(wired)["config"]


def test_secrets_that_were_stored_anyway_leave_every_copy(wired):
    secret = "acme7-zzqqxxwwvv"
    wired.bash(f"deploy {secret} --now", f"used {secret}")
    note = wired.remember(f"Staging takes {secret} as its pass")
    with wired.db() as db:
        events.add(db, [Event("s1", time.time(), "request", f"Use {TOKEN} here")])
    wired.cli("backup")
    assert "1 item with a secret (GitHub token): e3" in troubles(wired)["secrets"]
    wired.configure("[capture]\nsecret_patterns = ['acme7-\\w+']\n")
    shown = wired.cli("doctor", status=1).stdout
    assert f"e2, e3, {note}" in shown and secret not in shown and TOKEN not in shown

    assert "change them where they were issued" in wired.cli("doctor", "--fix").stdout
    assert wired.files_holding("zzqqxxwwvv") == wired.files_holding(TOKEN[4:]) == []
    [ran] = wired.events("bash_cmd")
    assert (ran.command, ran.output) == ("deploy [redacted secret] --now", "used [redacted secret]")
    assert wired.json("search", "deploy")["results"] and wired.is_sound()


def test_what_capture_redacted_is_no_finding(wired):
    wired.prompt(f"DB_PASSWORD=hunter22x and {TOKEN} 4f9a1c77b2e04d3aa1b9 <private>x</private>")
    for payload in recorded("session.hooks.jsonl"):
        if payload["hook_event_name"].startswith("PostToolUse"):
            handle(payload, str(wired.root))
    assert len(wired.events()) > 4
    assert "secrets" not in troubles(wired)
