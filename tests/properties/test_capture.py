"""Hook payloads on both routes, transcripts and exports."""

import itertools
import json
from contextlib import closing, suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from properties.strategies import json_values, spoilt, texts
from support.sandbox import TOKEN, context_of, problems_in, recorded

from memory_rlm.briefing import compose
from memory_rlm.capture import exports, transcript
from memory_rlm.capture.fields import parse_object
from memory_rlm.core.errors import BadInput
from memory_rlm.core.text import utf16_length
from memory_rlm.hooks.handler import handle
from memory_rlm.hooks.warm import calls
from memory_rlm.hooks.warm.hook_tool import HookTool
from memory_rlm.hooks.warm.nearness_client import NearnessClient
from memory_rlm.notes.distilling.distiller import Distiller
from memory_rlm.store import database, fulltext, history, transfer
from memory_rlm.store.notes import Notebook
from memory_rlm.worker import queue

PAYLOADS = recorded("session.hooks.jsonl") + recorded("other.hooks.jsonl")
RECORDS = recorded("session.transcript.jsonl")
TEXT = texts(
    *("<private>", "</memory-rlm>", "<task-notification>", "<command-name>", "<bash-input>"),
    *("/", "..", "~", "C:\\", ".env", "pytest", " | ", "'", "Never use tabs.", "Bash", "Write"),
    *("TodoWrite", "TaskCreate", "AskUserQuestion", "Stop", "0001-01-01T00:00+23:00", "9999-12-31"),
    most=4,
)


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(queue, "start_worker", lambda *_: None)


def assert_is_harmless(output):
    assert set(output) <= {"hookSpecificOutput", "systemMessage"} and not problems_in(output)
    assert utf16_length(context_of(output)) <= 10_000


def test_a_payload_is_handled_or_called_bad_input(box):
    @given(spoilt(PAYLOADS, TEXT))
    @example(box.payload("Stop", cwd="/\ud800"))
    @example(box.payload("Stop", transcript_path="\0"))
    def check(payload):
        with suppress(BadInput):
            assert_is_harmless(handle(parse_object(json.dumps(payload).encode()), str(box.root)))

    check()
    assert len(box.events()) > 5 and box.is_sound()


def test_the_warm_route_answers_any_arguments_without_a_crash(box, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(box.root))
    filled = [
        {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in each.items()
        }
        for each in PAYLOADS
        if each["hook_event_name"] in calls.FIELDS
    ]
    with closing(HookTool(NearnessClient())) as answerer:

        @given(spoilt(filled, TEXT) | json_values(TEXT))
        def check(arguments):
            assert_is_harmless(answerer.answer(arguments))
            assert "Traceback" not in box.log

        check()
    assert len(box.events()) > 3


REQUEST = {"id": 1, "method": "tools/call", "params": {"name": calls.TOOL, "_meta": {}}}


@given(spoilt([REQUEST], TEXT).map(lambda request: json.dumps(request).encode()) | st.binary())
def test_any_line_is_a_whole_hook_call_or_the_servers(line):
    if request := calls.hook_call(line):
        assert "id" in request and request["params"]["name"] == calls.TOOL


def test_both_routes_store_the_same_and_no_secret(box):
    sessions = map(str, itertools.count())

    @given(TEXT, TEXT)
    def check(command, output):
        stored = []
        call = {"tool_input": {"command": f"make {command}"}}
        call["tool_response"] = {"stdout": f"{output}{TOKEN}"}
        filled = {name: json.dumps(value) for name, value in call.items()}
        for route, fields in ((dict, call), (calls.payload_of, filled)):
            session = next(sessions)
            payload = box.payload("PostToolUse", session, tool_name="Bash", **fields)
            handle(route(payload), str(box.root))
            with box.db() as db:
                stored.append("\n".join(event.text for event in history.of_session(db, session)))
        assert stored == [stored[0]] * 2 and TOKEN not in stored[0]

    check()


def assert_is_usable(project, db):
    fulltext.update(db)
    with Notebook(db) as book:
        Distiller(project, book).run_rules()
    for event in history.select(db, "LIMIT 1"):
        for session, source in ((event.session_id, "compact"), ("new", "startup")):
            assert utf16_length(compose.for_session(project, db, session, source)) <= 10_000


def lines(records):
    return [json.dumps(record).encode() + b"\n" for record in records]


def test_a_transcript_with_any_lines_is_read_and_adds_nothing_the_second_time(box, tmp_path):
    spoken = [record for record in RECORDS if "message" in record]
    path, project = tmp_path / "t.jsonl", box.project

    @given(st.integers(0, len(spoken) - 6), st.data())
    def check(start, data):
        written = lines(data.draw(spoilt([each], TEXT)) for each in spoken[start : start + 6])
        written.insert(data.draw(st.integers(0, 6)), data.draw(st.binary(max_size=8)) + b"\n")
        path.write_bytes(b"".join(written))
        with closing(database.open_empty()) as db:
            transcript.read(project, db, str(path))
            again = transcript.batches(project, str(path), {})
            assert transcript.store(project, db, str(path), again).added == 0
            assert_is_usable(project, db)

    check()


def test_a_transcript_read_as_it_grows_gives_the_events_of_one_reading(box, tmp_path):
    data, path, project = b"".join(lines(RECORDS)), tmp_path / "t.jsonl", box.project

    def events_after(cuts):
        with closing(database.open_empty()) as db:
            for cut in [*sorted(cuts), len(data)]:
                path.write_bytes(data[:cut])
                transcript.read_new(project, db, str(path))
            return [event.as_dict() for event in history.every(db)]

    whole = events_after([])
    assert len(whole) > 10

    @settings(max_examples=settings().max_examples // 2)
    @given(st.lists(st.integers(0, len(data)), min_size=1, max_size=4))
    def check(cuts):
        assert events_after(cuts) == whole

    check()


def test_an_export_with_spoilt_records_leaves_a_usable_memory(box, tmp_path, monkeypatch):
    monkeypatch.setattr(exports.backups, "take", lambda *_: "")
    box.prompt("Never push to main in this repo.")
    box.bash("make", "built")
    box.tool("TodoWrite", {"todos": [{"content": "Ship", "status": "pending"}]})
    box.tool("TaskCreate", {"subject": "Ship"})
    box.hook("PreCompact")
    box.distilled()
    with box.db() as db:
        records = list(transfer.records(db))
    path, project = tmp_path / "export.jsonl", box.project

    @settings(max_examples=settings().max_examples // 2)
    @example([record | {"detail": {"command_length": "4"}} for record in records])
    @example([record | {"metadata": {"\ud800": ""}} for record in records])
    @given(st.tuples(*(spoilt([record], TEXT) for record in records)))
    def check(changed):
        path.write_bytes(b"".join(lines(changed)))
        with closing(database.open_empty()) as db:
            exports.read(project, db, str(path), is_database=False)
            assert_is_usable(project, db)

    check()
