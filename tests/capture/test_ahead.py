import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import pytest
from support.transcripts import Transcript

from memory_rlm.capture import importer
from memory_rlm.capture.parallel import MAX_ITEMS, Pool
from memory_rlm.store import pieces
from memory_rlm.work import building

# The suite has threads of its own, whose locks these readers never touch.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)


@pytest.fixture
def pool():
    with Pool() as pool:
        yield pool


def read(path):
    yield os.getpid()
    if path == "missing":
        raise FileNotFoundError(2, "No such file")
    if path == "killed" and multiprocessing.parent_process():
        os.kill(os.getpid(), signal.SIGKILL)
    yield from [path] * 3
    while path == "endless":
        yield bytes(100_000)


def test_files_come_in_order_from_other_processes(pool):
    found = [list(items) for items in pool.read_ahead(read, "abcde")]
    assert [items[1:] for items in found] == [[path] * 3 for path in "abcde"]
    assert os.getpid() not in {items[0] for items in found}


def test_a_file_that_fails_or_is_left_does_not_disturb_the_next(pool):
    files = pool.read_ahead(read, ["missing", "left", "a", "b"])
    with pytest.raises(FileNotFoundError, match="No such file"):
        list(next(files))
    next(next(files))
    assert [list(items)[1:] for items in files] == [["a"] * 3, ["b"] * 3]


def test_the_files_of_a_killed_reader_are_read_here(pool):
    paths = ["killed", *"abcdefghij"]
    assert [list(items)[1:] for items in pool.read_ahead(read, paths)] == [[p] * 3 for p in paths]


def test_a_long_file_is_streamed_and_not_held_in_memory(pool):
    files = pool.read_ahead(read, ["endless"])
    items = next(files)
    assert next(items) == os.getpid()
    assert all(next(items) for _ in range(2 * MAX_ITEMS))


def test_results_come_in_order_and_few_items_are_taken_ahead(pool):
    numbers = iter(range(100))
    results = pool.map(str, numbers)
    assert [next(results), next(results)] == ["0", "1"]
    assert 2 < next(numbers) < 10


def test_no_reader_outlives_a_caller_that_gives_up():
    with Pool() as pool:
        reader = next(next(pool.read_ahead(read, ["a", "endless"])))
    with pytest.raises(ProcessLookupError):
        os.kill(reader, 0)


def test_no_reader_outlives_a_caller_that_is_killed():
    code = (
        "import os; from memory_rlm.capture.parallel import Pool\n"
        "with Pool() as pool: next(pool.map(list, ['ab', 'cd'])); os._exit(9)"
    )
    # The readers share the pipes, which end only when they have.
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=20)
    assert ended.returncode == 9


def test_a_session_that_grows_while_it_is_divided_is_left_for_later(box, pool):
    transcript = Transcript(box.transcripts_folder(), box.root, "a")
    transcript.user("Add a retry limit to the payment gateway")
    box.cli("import")

    def write_as_a_hook(*_):
        transcript.user("Translate the invoice template into Polish")
        with box.db() as other:
            importer.catch_up(box.project, other)

    with box.db() as db:
        pieces.clear(db)
        building.divide_new(db, pool, write_as_a_hook)
        assert pieces.undivided_sessions(db) == ["a"]
        building.divide_new(db, pool, lambda *_: None)
        assert pieces.of_session(db, "a")[-1].ended == box.events("request")[-1].time


def test_a_large_import_forks_and_ends_with_work_and_notes(box):
    for session, rule in (("a", "Never commit to main."), ("b", "Always use tabs in Go files.")):
        transcript = Transcript(box.transcripts_folder(), box.root, session)
        transcript.add("progress", padding="x" * 1_000_000)
        transcript.user(rule)
    code = (
        "import os; from memory_rlm.__main__ import main\n"
        "os.register_at_fork(after_in_parent=lambda: os.write(2, b'forked ')); main()"
    )
    command = [sys.executable, "-c", code, "import"]
    done = subprocess.run(command, cwd=box.root, capture_output=True, text=True)
    assert done.stdout == "Read 2 Claude Code transcripts: 2 new events, 2 new notes.\n"
    assert done.stderr.count("forked") == 2
    with box.db() as db:
        assert len(pieces.select(db, "WHERE linked")) == 2
    assert box.cli("distill").stdout == "No new notes.\n"


def test_a_large_import_keeps_its_order_and_reports_its_problems(box):
    folder = box.transcripts_folder()
    for session in "abc":
        transcript = Transcript(folder, box.root, session)
        transcript.add("progress", padding="x" * 1_000_000)
        for number in range(250):
            transcript.user(f"Request {session}{number}")
    with transcript.path.open("a") as file:
        file.write("{broken\n")
    (folder / "b-other.jsonl").write_text('{"other": "format"}\n')

    report = json.loads(box.cli("import", "--json", str(folder), status=1).stdout)
    stored = sorted(box.events("request"), key=lambda event: event.number)
    assert [event.text for event in stored] == [
        f"Request {s}{n}" for s in "abc" for n in range(250)
    ]
    [problem], [refused] = report["problems"], report["refused"]
    assert "c.jsonl, line 252: not valid JSON" in problem
    assert "b-other.jsonl is not a Claude Code transcript" in refused
