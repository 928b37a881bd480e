"""A scratch home and project, and ways to use the product in them."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from contextlib import chdir, closing, contextmanager
from pathlib import Path

from memory_rlm import hooks
from memory_rlm.core import launch
from memory_rlm.core.paths import transcript_folder_name
from memory_rlm.core.project import Project
from memory_rlm.hooks.handler import handle
from memory_rlm.notes.distilling.distiller import Distiller
from memory_rlm.store import history
from memory_rlm.store.access import opened
from memory_rlm.store.notes import Notebook
from memory_rlm.worker import queue

REPOSITORY = Path(__file__).parents[2]
DATA = REPOSITORY / "tests/data"
SCRIPTS = Path(sys.executable).parent
TOKEN = "ghp_" + "Zq7madeUp" * 4
deferred_workers = []
_ACTIVITY = r"memory-rlm: (?:recording|recalled|saved|also saved)\b"
_detach = launch.detach
_OWN_PROCESS = {"serve", "bridge", "ui", "run", *hooks.COMMANDS}


def recorded(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def context_of(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def problems_in(output):
    """What the person is told, apart from what the memory did."""
    lines = output.get("systemMessage", "").splitlines()
    return "\n".join(line for line in lines if not re.match(_ACTIVITY, line))


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)


def detach_or_defer(arguments):
    """A worker that a hook in this process asks for starts only if the test looks for it."""
    if "worker.main" not in " ".join(arguments):
        return _detach(arguments)
    if arguments not in deferred_workers:
        deferred_workers.append(arguments)


def start_deferred_workers():
    while deferred_workers:
        _detach(deferred_workers.pop(0))


def process_lines():
    """Each process's id and command line."""
    listing = subprocess.run(
        ["ps", "-Awwo", "pid,args"], capture_output=True, text=True, check=True
    )
    return listing.stdout.splitlines()


def _call_cli(words, stdin, env, cwd):
    from click.testing import CliRunner

    from memory_rlm.interfaces.cli.main import main

    with chdir(cwd), CliRunner().isolation(stdin, env) as (stdout, stderr, _):
        try:
            main(words)
        except SystemExit as stop:
            status = stop.code
        sys.stdout.flush()
        sys.stderr.flush()
        texts = [stream.getvalue().decode(errors="replace") for stream in (stdout, stderr)]
    return subprocess.CompletedProcess(words, status, *texts)


class Sandbox:
    def __init__(self, home, root):
        self.home = home
        self.root = root

    @classmethod
    def repository(cls, home, root):
        root.mkdir(parents=True)
        box = cls(home, root)
        box.git("init", "-q", "-b", "main")
        box.git("commit", "-q", "--allow-empty", "-m", "Begin")
        return box

    @property
    def project(self):
        return Project(str(self.root))

    @property
    def db_path(self):
        return Path(self.project.store_path)

    @property
    def old_db_path(self):
        """Where releases up to 0.4.0 and the Rust memory-rlm kept the database."""
        return self.root / ".claude/memory-rlm.db"

    @property
    def log(self):
        path = self.home / ".local/share/memory-rlm/memory-rlm.log"
        return path.read_text() if path.exists() else ""

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", "-C", self.root, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def write(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
        return target

    def commit(self, message, **texts):
        """Each keyword is the name of a Python file, without its ending."""
        for name, text in texts.items():
            self.write(f"{name}.py", text)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)

    def configure(self, text):
        self.write(self.home / ".config/memory-rlm/config.toml", text)

    def cli(self, *arguments, status=0, stdin="", env=None, cwd=None, process=False):
        """In this process, unless the command or the test needs one of its own."""
        words = list(map(str, arguments))
        is_alone = threading.current_thread() is threading.main_thread()
        if process or not is_alone or not words or _OWN_PROCESS & set(words):
            done = subprocess.run(
                [SCRIPTS / "memory-rlm", *words],
                input=stdin,
                cwd=cwd or self.root,
                env=os.environ | (env or {}),
                capture_output=True,
                text=True,
                errors="replace",
                timeout=120,
            )
        else:
            done = _call_cli(words, stdin, env, cwd or self.root)
        # Whether these lines appear depends on how busy the machine is.
        done.stderr = re.sub(r"(?m)^memory-rlm: [A-Z].* \(\d+ s\)\n", "", done.stderr)
        assert status in (None, done.returncode), done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def refusal(self, *arguments, status=1):
        """The one line with which a command turns bad input down."""
        [line] = self.cli(*arguments, status=status).stderr.splitlines()
        return line

    def payload(self, name, session="s1", **fields):
        return {"hook_event_name": name, "session_id": session, "cwd": str(self.root)} | fields

    def start_hook(self, *arguments, **options):
        """The hook as `install` runs it."""
        return subprocess.Popen(
            [*launch.command("memory_rlm.hooks", stdlib_only=True), *(arguments or ["hook"])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.root,
            **options,
        )

    def run_hook(self, payload, *arguments, **options):
        process = self.start_hook(*arguments, **options)
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        stdout, stderr = process.communicate(data, timeout=60)
        assert (process.returncode, stderr) == (0, b"")
        return json.loads(stdout) if stdout else {}

    def hook(self, name, session="s1", **fields):
        return handle(self.payload(name, session, **fields), str(self.root))

    def prompt(self, text, session="s1", **fields):
        return self.hook("UserPromptSubmit", session, prompt=text, **fields)

    def reply(self, text, session="s1", **fields):
        return self.hook("Stop", session, last_assistant_message=text, **fields)

    def tool(self, name, given, response=None, session="s1", **fields):
        event = "PostToolUseFailure" if "error" in fields else "PostToolUse"
        call = {"tool_name": name, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        return self.hook(event, session, tool_response=response, **(call | fields))

    def bash(self, command, output="", **fields):
        return self.tool("Bash", {"command": command}, {"stdout": output}, **fields)

    def edit(self, path, old, new, original="", **fields):
        given = {"file_path": str(self.root / path), "old_string": old, "new_string": new}
        return self.tool("Edit", given, {"originalFile": original}, **fields)

    def briefing(self, source="startup", session="new"):
        return context_of(self.hook("SessionStart", session, source=source))

    @contextmanager
    def db(self):
        with opened(self.project, create=True) as db:
            yield db

    def events(self, *types):
        with opened(self.project) as db:
            found = history.select(db, "ORDER BY e.time, e.number")
        return [event for event in found if not types or event.type in types]

    def texts(self, *types):
        return [event.text for event in self.events(*types)]

    def notes(self, *arguments):
        return self.json("notes", *arguments)["notes"]

    def distilled(self):
        """Every note, oldest first, after the rules have run."""
        with self.db() as db, Notebook(db) as book:
            Distiller(self.project, book).run_rules()
            return book.all()

    def remember(self, *arguments):
        return self.json("remember", *arguments)["id"]

    def is_sound(self):
        with closing(sqlite3.connect(self.db_path)) as db:
            return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    def transcripts_folder(self, launched_in=None):
        name = transcript_folder_name(str(launched_in or self.root))
        return self.home / ".claude/projects" / name

    def wait_for_worker(self):
        """Until only failed jobs are left and every worker of this project has gone."""

        start_deferred_workers()

        def queue_is_done():
            with self.db() as db:
                return all(job.error for job in queue.queued(db))

        wait_until(queue_is_done)
        wait_until(lambda: not self.workers())

    def workers(self):
        start_deferred_workers()
        lines = process_lines()
        return [line for line in lines if "worker.main" in line and str(self.root.parent) in line]

    def files_holding(self, text):
        """Our own files in which the text stands, in any case."""
        places = (self.root / ".claude", self.home / ".local")
        files = [path for place in places for path in place.rglob("*") if path.is_file()]
        assert files
        return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]
