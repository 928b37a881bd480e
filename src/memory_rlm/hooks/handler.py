"""Handle one hook: payload in, output out."""

from __future__ import annotations

import os
import sqlite3

from memory_rlm.capture import payloads
from memory_rlm.capture.payloads import Payload
from memory_rlm.core import folders, notices, switch
from memory_rlm.core.checkout import find_checkout
from memory_rlm.core.errors import BeingMoved, DamagedStore, MemoryRlmError, StoreError
from memory_rlm.core.event import CODE_EDIT, ERROR, FILE_READ, REQUEST
from memory_rlm.core.paths import launch_folder_of
from memory_rlm.core.project import Project
from memory_rlm.hooks import heartbeat
from memory_rlm.store import database, events, legacy_files, project_db, spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.briefing.nearness import Ask
    from memory_rlm.briefing.recall import Recall
    from memory_rlm.core.event import Event

_LOCK_WAIT_SECONDS = 0.8
_SPOOL_FILES_PER_HOOK = 50
_MAX_CHECK_LENGTH = 2000
# Together they must stay within what the client takes from a hook.
_RECALL_CHARS_BESIDE_SELECTION = 3000
_LIFECYCLE = ("SessionStart", "SubagentStart", "Stop", "PreCompact", "SessionEnd")
_READING_VAULT = ("SessionStart", "SubagentStart", "UserPromptSubmit")
# The client shows the person no message from these.
_MUTE = ("PreCompact", "SessionEnd")


class Connections:
    """How a hook gets the database. A process that lasts may keep it open."""

    def open(self, project: Project) -> sqlite3.Connection:
        return project_db.connect(project, _LOCK_WAIT_SECONDS)

    def close(self, db: sqlite3.Connection, is_ok: bool) -> None:
        db.close()


def handle(
    fields: dict[str, Any] | Payload,
    project_folder: str | None = None,
    route: str = "",
    connections: Connections | None = None,
    ask: Ask | None = None,
) -> dict[str, Any]:
    """Capture what a payload reports, and return the hook's output.

    `project_folder` is the folder in which the client was started, if known.
    `route` tells installations apart: of those that are given one payload, only the first acts.
    `ask` may know what is near a prompt in meaning.
    """
    is_disabled = _is_switched_off()
    if is_disabled and not switch.is_asked_off():
        return {}
    payload = fields if isinstance(fields, Payload) else Payload(fields)
    launch_folder = _launch_folder(payload, project_folder)
    if _is_session_off(payload):
        return {} if is_disabled else _output_when_off(payload, launch_folder)
    project = _open_project(launch_folder)
    if not _may_capture(project, payload, launch_folder):
        return _output(project, payload, "", [], [])
    if not heartbeat.claim(project, payload, route):
        return {}
    hook = _Hook(project, payload, ask)
    if not hook.has_work():
        return {}
    hook.record_checks()
    hook.run(connections or Connections())
    return _output(project, payload, hook.injected, hook.problems, hook.activity)


def _is_switched_off() -> bool:
    if os.environ.get(switch.CHILD_VARIABLE):
        return True  # Hooks that an administrator manages run even in safe mode.
    if switch.is_off():
        switch.extend_pause()
        return True
    return False


def _is_session_off(payload: Payload) -> bool:
    """The record also stops a route that the client does not give the variable."""
    if switch.is_asked_off():
        switch.turn_session_off(payload.session_id, payload.transcript_path)
        return True
    is_off = switch.is_session_off(payload.session_id)
    if is_off and payload.hook == "SessionStart" and payload.source != "compact":
        switch.turn_session_on(payload.session_id)
        return False
    return is_off


def _output_when_off(payload: Payload, launch_folder: str) -> dict[str, Any]:
    is_start = payload.hook == "SessionStart" and not payload.client
    if is_start and Project(launch_folder, read_only=True).config.display_activity:
        return {"systemMessage": f"memory-rlm: off for this session ({switch.OFF_VARIABLE})"}
    return {}


def _launch_folder(payload: Payload, project_folder: str | None) -> str:
    for folder in (project_folder, launch_folder_of(payload.cwd, payload.transcript_path)):
        # A removed worktree or subfolder may still lie within its repository.
        if folder and (os.path.isdir(folder) or (os.path.isabs(folder) and find_checkout(folder))):
            return folder
    return os.getcwd()


def _open_project(launch_folder: str) -> Project:
    project = Project(launch_folder)
    if not project.is_on_record:
        project.register()
        project.reload_config()  # There is now a folder for its cache.
    return project


def _may_capture(project: Project, payload: Payload, launch_folder: str) -> bool:
    """A session that a broken config keeps out is noted, to be read once the config is fixed."""
    if "capture" in project.config.stopped:
        from memory_rlm.hooks import coverage

        coverage.note_skipped(project, payload.transcript_path)
        return False
    return not project.excludes(os.path.realpath(launch_folder))


class _Hook:
    """One run of a hook. Each step imports what it needs, since most hooks need few of them."""

    def __init__(self, project: Project, payload: Payload, ask: Ask | None) -> None:
        self.project = project
        self.payload = payload
        self.ask = ask
        self.is_session_start = payload.hook == "SessionStart"
        self.context = payloads.context_of(project, payload)
        self.captured = payloads.to_events(self.context, payload)
        self.unsaved = self.captured
        self.next_file = payloads.file_to_be_touched(self.context, payload)
        # The text for the model, and the person's messages, each with its topic.
        self.injected = ""
        self.problems: list[tuple[str, str]] = []
        self.activity: list[str] = []
        project.log("debug", f"{payload.hook}: captured {[each.type for each in self.captured]}")

    def has_work(self) -> bool:
        return bool(self.captured or self.next_file or self.payload.hook in _LIFECYCLE)

    def record_checks(self) -> None:
        """Tell the gate of the checks that a shell command ran."""
        # The other agents do not tell how long a command ran, so its files may have changed.
        if self.payload.client or not any(event.command for event in self.captured):
            return
        from memory_rlm.core import shell

        command, checks = self.payload.tool_input["command"], self.project.config.gate_checks
        if len(command) < _MAX_CHECK_LENGTH and shell.may_run_check(command, checks):
            from memory_rlm.code.gate import witness

            witness.record(self.project, self.payload, command, self.context.time)

    def run(self, connections: Connections) -> None:
        """Take the steps that need the database. If it fails, the events wait in the spool."""
        try:
            db, is_ok = connections.open(self.project), False
            try:
                self._store(db)
                self._carry_over(db)
                self._read_vault(db)
                self.injected = self._respond(db)
                self._describe(db)
                is_ok = True
            except sqlite3.OperationalError:
                self._brief_without_writing(db)
                raise
            finally:
                connections.close(db, is_ok)
        except (sqlite3.Error, OSError, StoreError) as error:
            self.problems.append(("store", _recover(self.project, error, self.unsaved)))

    def _store(self, db: sqlite3.Connection) -> None:
        if spool.drain(self.project, db, _SPOOL_FILES_PER_HOOK):
            notices.settle(self.project, "store")
        events.add(db, self.captured)
        if self.captured and database.is_replaced(db):
            spool.put(self.project, self.captured)
        self.unsaved = []

    def _carry_over(self, db: sqlite3.Connection) -> None:
        if legacy_files.is_due(self.project):
            from memory_rlm.worker import merging

            merging.from_hook(self.project, db, starting=self.is_session_start)

    def _read_vault(self, db: sqlite3.Connection) -> None:
        # The agent's own pull or branch switch counts within its turn.
        ran_git = any("git " in event.command for event in self.captured)
        if self.payload.hook in _READING_VAULT or ran_git:
            problems = _catch_up_with_vault(self.project, db, self.is_session_start)
            self.problems += [("vault", text) for text in problems]

    def _respond(self, db: sqlite3.Connection) -> str:
        """Do what is particular to this hook, and return the text to inject."""
        if self.payload.hook in _LIFECYCLE:
            from memory_rlm.hooks import lifecycle

            if self.is_session_start:
                gap = lifecycle.capture_gap(self.project, db, self.payload)
                self.problems.append(("capture", gap))
            return lifecycle.STEPS[self.payload.hook](self.project, db, self.context, self.payload)
        if not self.payload.takes_context:
            return ""
        if prompt := self._last_of(REQUEST):
            # Kept at once, so that a failure of the recall does not lose it.
            self.injected = self._selection(db, prompt)
            return "\n".join(filter(None, [self.injected, self._on_prompt(db, prompt)]))
        if failure := self._last_of(ERROR):
            return self._on_failure(db, failure)
        touched = self._last_of(FILE_READ, CODE_EDIT)
        return self._on_file(db, touched.files[0] if touched else self.next_file)

    def _describe(self, db: sqlite3.Connection) -> None:
        """A failure here must not cost the model its context."""
        payload = self.payload
        is_due = self.injected or payload.hook in ("SessionStart", "Stop")
        # The client shows nothing of a subagent's hooks.
        is_seen = not (payload.client or payload.agent_id or payload.hook == "SubagentStart")
        if is_due and is_seen and self.project.config.display_activity:
            from memory_rlm.hooks import activity

            try:
                self.activity = activity.lines(
                    self.project, db, self.context, payload, self.injected
                )
            except (sqlite3.Error, MemoryRlmError) as error:
                self.project.log("warning", f"cannot show what the hook did: {error}")

    def _last_of(self, *types: str) -> Event | None:
        return next((event for event in reversed(self.captured) if event.type in types), None)

    def _selection(self, db: sqlite3.Connection, prompt: Event) -> str:
        """What the person left in their editor goes only with a prompt of their own."""
        is_typed = self.payload.hook == "UserPromptSubmit" and not (prompt.sender or prompt.agent)
        file = os.path.join(self.project.editor_folder, folders.SELECTION)
        if not (is_typed and os.path.exists(file)):
            return ""
        from memory_rlm.briefing import from_editor

        return from_editor.inject(self.project, db, prompt)

    def _on_prompt(self, db: sqlite3.Connection, prompt: Event) -> str:
        if not (self.project.config.recall_on_prompt and prompt.is_plain):
            return ""
        parts = []
        if self._has_past(db):
            from memory_rlm.briefing import on_prompt

            recall = self._recall(db)
            if self.injected:
                recall.room = min(recall.room, _RECALL_CHARS_BESIDE_SELECTION)
            parts.append(on_prompt.inject(recall, prompt, self.ask))
        if self.payload.hook == "UserPromptSubmit":
            from memory_rlm.briefing import nudge

            parts.append(nudge.after(db, prompt))
        return "\n".join(filter(None, parts))

    def _on_failure(self, db: sqlite3.Connection, failure: Event) -> str:
        if self.project.config.recall_on_failure and failure.command and self._has_past(db):
            from memory_rlm.briefing import on_failure

            return on_failure.inject(self._recall(db), failure)
        return ""

    def _on_file(self, db: sqlite3.Connection, path: str) -> str:
        is_wanted = path and self.project.config.recall_on_file
        if not (is_wanted and events.is_named_by_a_note(db, path) and self._has_past(db)):
            return ""
        _catch_up_with_vault(self.project, db, starting=False)
        return self._recall(db).on_file(path)

    def _has_past(self, db: sqlite3.Connection) -> bool:
        """Whether there is anything to recall, beyond what this session has in its context."""
        has_user_notes = os.path.exists(folders.user_notes_file())
        return has_user_notes or events.holds_more_than(db, self.context.session_id)

    def _recall(self, db: sqlite3.Connection) -> Recall:
        from memory_rlm.briefing.recall import Recall

        context = self.context
        return Recall(self.project, db, context.session_id, context.agent, not context.client)

    def _brief_without_writing(self, db: sqlite3.Connection) -> None:
        """A database that cannot be written can often still be read."""
        if self.is_session_start:
            from memory_rlm.briefing.compose import for_session

            payload = self.payload
            self.injected = for_session(
                self.project, db, payload.session_id, payload.source, not payload.client
            )


def _catch_up_with_vault(project: Project, db: sqlite3.Connection, starting: bool) -> list[str]:
    """Read the vault, if this or another branch or worktree has one. Return its problems."""
    from memory_rlm.store import vault

    place = os.path.join(project.work_folder, project.config.vault_folder)
    if not (os.path.isdir(place) or vault.is_in_use(db)):
        return []
    from memory_rlm.hooks import team

    return team.catch_up(project, db, starting)


def _output(
    project: Project,
    payload: Payload,
    injected: str,
    problems: list[tuple[str, str]],
    activity: list[str],
) -> dict[str, Any]:
    """`problems` are topics with their messages, of which the person is shown each once."""
    problems = [("config", text) for text in project.config.messages] + problems
    output: dict[str, Any] = {}
    hook = payload.hook
    if injected:
        output["hookSpecificOutput"] = {"hookEventName": hook, "additionalContext": injected}
    if payload.shows_messages and hook not in _MUTE:
        news = [text for topic, text in problems if text and notices.is_news(project, topic, text)]
        news += notices.take(project) + legacy_files.news(project) + activity
        if news:
            output["systemMessage"] = "\n".join(f"memory-rlm: {text}" for text in news)
    return output


def _recover(
    project: Project, error: sqlite3.Error | OSError | StoreError, unsaved: list[Event]
) -> str:
    """Keep the events, and return what the person should know."""
    if not isinstance(error, StoreError):
        error = database.describe(error, project.store_path)
    project.log("error", str(error))
    try:
        if unsaved:
            spool.put(project, unsaved)
        if isinstance(error, BeingMoved):
            from memory_rlm.worker import queue

            queue.start_worker(project)
        if isinstance(error, DamagedStore):
            from memory_rlm.worker import recovering

            return recovering.from_hook(project, error)
    except (OSError, sqlite3.Error, StoreError) as second_error:
        project.log("error", f"cannot recover: {second_error}")
        return f"{error}. Events will be read from the transcript once that is fixed."
    return f"{error}. Events wait in {spool.folder(project)} until then."
