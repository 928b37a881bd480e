"""The state of a session's work, read from its events. All lists are oldest first."""

import re
from collections import Counter
from collections.abc import Sequence
from sqlite3 import Connection

from memory_rlm.capture import authorship
from memory_rlm.capture.quoting import quote, summary
from memory_rlm.core import shell
from memory_rlm.core.event import (
    BASH_CMD,
    CODE_EDIT,
    ERROR,
    EXPLANATION,
    FILE_READ,
    PLAN,
    REQUEST,
    TODO_MARKS,
    Event,
)
from memory_rlm.store import history
from memory_rlm.work.phrasing import is_narration

_ACTIONS = (EXPLANATION, CODE_EDIT, FILE_READ, BASH_CMD, ERROR)
_ASSENT = frozenset(
    """ahead and carry continue cool do fine go going good great it let's lgtm next now ok
    okay on please proceed right run sounds sure thank thanks that y yeah yep yes you""".split()
)
# A failure followed by this many actions without a retry was probably dropped.
_FAILURE_HORIZON = 80


class SessionState:
    def __init__(self, events: list[Event]) -> None:
        events = sorted((event for event in events if event.still_stands), key=order)
        said = [event for event in events if event.type == REQUEST]
        # Instructions to the summariser are the user's words, but not the task.
        self.asides = [event for event in said if event.text.startswith("/compact ")]
        self.requests = [event for event in said if event not in self.asides]
        self.plans = [event for event in events if event.type == PLAN and not event.agent]
        self.actions = [event for event in events if event.type in _ACTIONS]
        self.main = [event for event in self.actions if not event.agent]
        self.delegated = [event for event in self.actions if event.agent]

    def latest(self) -> Event | None:
        return max(self.requests + self.actions + self.plans, key=order, default=None)

    def telling_requests(self) -> list[Event]:
        """Without a bare "yes" or "go on", or a hook's message."""
        requests = [event for event in self.requests if not is_assent(event)]
        return [event for event in requests if authorship.sender(event) != authorship.HOOK]

    def plan(self) -> Event | None:
        return next((event for event in reversed(self.plans) if event.is_plain), None)

    def open_todos(self) -> list[tuple[str, str, Event]]:
        """Status, subject and source of each unfinished to-do."""
        listed: list[tuple[str, str, Event]] = []
        tasks: dict[str, tuple[str, str, Event]] = {}
        statuses = {mark: status for status, mark in TODO_MARKS.items()}
        for event in self.plans:
            if "todos" in event.detail:
                lines = event.text.splitlines()[1:]
                listed = [(statuses.get(line[:3], ""), line[4:], event) for line in lines]
            elif task := event.detail.get("task"):
                status, subject, source = tasks.get(task, ("pending", "", event))
                source = event if "subject" in event.detail else source
                subject = event.detail.get("subject", subject)
                tasks[task] = (event.detail.get("status", status), subject, source)
        todos = listed + list(tasks.values())
        return [todo for todo in todos if todo[0] in ("pending", "in_progress") and todo[1]]

    def open_failures(self) -> list[Event]:
        """Recent failures of the main thread's builds and tests that have not passed since."""
        failing: dict[str, Event] = {}
        for event in self.main[-_FAILURE_HORIZON:]:
            if event.command and not event.detail.get("unfinished"):
                ran = shell.essence(event.command)
                failing = {k: e for k, e in failing.items() if not _is_retry(k, ran, event)}
                if event.type == ERROR and not shell.only_looks(event.command):
                    failing[ran] = event
        # A failed chore matters only if the work stopped there.
        last_commands = [event for event in self.main if event.command][-2:]
        return [
            event
            for event in failing.values()
            if shell.does_project_work(event.command) or event in last_commands
        ]

    def left_failing(self) -> list[Event]:
        """The open failures after which no test passed and nothing was committed."""
        signs = [e.time for e in self.main if e.type == BASH_CMD and _closes_work(e.command)]
        return [event for event in self.open_failures() if event.time > max(signs, default=0)]

    def failure_line(self, failure: Event, limit: int) -> str:
        edits = [e.time for e in self.actions if e.type == CODE_EDIT and e.time > failure.time]
        if not edits:
            return summary(failure, limit)
        passes = [
            e for e in self.main if e.type == BASH_CMD and e.time > edits[0] and "test" in e.command
        ]
        later = "".join(
            f"; {quote(e.command, 80, e.id, '``')} then passed"
            for e in passes[-1:]
            if shell.does_project_work(e.command)
        )
        return f"{summary(failure, limit)} (not run again after later edits{later})"

    def conclusions(self) -> list[Event]:
        """Replies that ended a turn, the latest findings within one, and subagents' reports."""
        thread = sorted(self.requests + self.main, key=order)
        found = [event for event in self.delegated if event.type == EXPLANATION]
        findings: list[Event] = []
        for event, following in zip(thread, [*thread[1:], None], strict=False):
            if event.type != EXPLANATION or is_narration(event.text):
                continue
            if following is None or following.type == REQUEST:
                found.append(event)
                findings.clear()
            elif len(event.text) > 200:
                findings.append(event)
        return sorted(found + findings[-3:], key=order)

    def reply_before(self, request: Event) -> Event | None:
        """What a request answers, if the assistant had just spoken."""
        before = [event for event in self.main if event.time < request.time][-1:]
        return next((event for event in before if event.type == EXPLANATION), None)


def read(db: Connection, session_id: str, depth: int, since: float = 0) -> SessionState:
    """`depth` bounds how far back it reads. Subagents cannot crowd out the main thread."""
    parts = (
        ([REQUEST], None, since, depth),
        ([PLAN], False, 0, depth),
        (_ACTIONS, False, since, depth),
        (_ACTIONS, True, since, depth // 3),
    )
    found = (
        history.of_session(db, session_id, types, subagents, after, most, inherited=True)
        for types, subagents, after, most in parts
    )
    return SessionState([event for events in found for event in events])


def _closes_work(command: str) -> bool:
    steps = [shell.essence(step) for step in command.split("&&")]
    return "git commit" in command or any(shell.has_role(step, "test") for step in steps)


def order(event: Event) -> tuple[float, int]:
    return event.time, event.number


def is_assent(event: Event) -> bool:
    if not event.is_plain or len(event.text) > 40:
        return False
    words = re.findall(r"[\w']+", event.text.lower())
    return bool(words) and _ASSENT.issuperset(words)


def _is_retry(failed: str, ran: str, event: Event) -> bool:
    """The same command again, or a pass that covers each of its steps."""
    if failed == ran or event.type == ERROR or re.search(r" --(?:version|help)\b", ran):
        return failed == ran
    steps = [step for step in failed.split("&&") if not shell.only_looks(step)]
    return all(any(_covers(passed, step) for passed in ran.split("&&")) for step in steps)


def _covers(passed: str, failed: str) -> bool:
    """`go test ./...` covers `go test -v ./cart`, and `go test ./tax` does not."""
    wide, narrow = (
        [
            word
            for word in shell.essence(step).split()
            if not word.startswith("-") and "=" not in word
        ]
        for step in (passed, failed)
    )
    paths = [word for word in narrow[1:] if "/" in word or "." in word]
    subcommand = [word for word in narrow[:2] if word not in paths]
    return wide[: len(subcommand)] == subcommand and all(
        word in narrow or any(path.startswith(word.rstrip("./")) for path in paths) for word in wide
    )


class FileActivity:
    __slots__ = ("edits", "path", "weight")

    def __init__(self, path: str) -> None:
        self.path = path
        self.edits: list[Event] = []
        self.weight = 0.0

    def symbols(self) -> list[str]:
        """The most recently changed first."""
        names = (name for edit in reversed(self.edits) for name in edit.detail.get("symbols", ()))
        return list(dict.fromkeys(names))


def active_files(actions: Sequence[Event]) -> list[FileActivity]:
    """The files in use, the most active first."""
    files: dict[str, FileActivity] = {}
    for distance, event in enumerate(reversed(actions)):
        if event.type in (CODE_EDIT, FILE_READ):
            for path in event.files:
                activity = files.setdefault(path, FileActivity(path))
                weight = (0.3 if event.agent else 1) / (10 + distance)
                if event.type == CODE_EDIT:
                    activity.edits.insert(0, event)
                    weight *= 2
                activity.weight += weight
    return sorted(files.values(), key=lambda activity: -activity.weight)


def written_names(actions: Sequence[Event]) -> list[str]:
    """The compound identifiers that edits wrote, by how often and how lately."""
    weights: dict[str, float] = {}
    edits = [event for event in actions if event.type == CODE_EDIT][-60:]
    for distance, edit in enumerate(reversed(edits)):
        written = " ".join(new for _, new in edit.changes)
        for name in dict.fromkeys(re.findall(r"\b[A-Za-z_][A-Za-z0-9_]{5,39}\b", written)):
            if "_" in name.strip("_") or re.search("[a-z][A-Z]", name):
                weights[name] = weights.get(name, 0) + 1 / (8 + distance)
    return sorted(weights, key=lambda name: -weights[name])


def working_commands(actions: Sequence[Event]) -> list[list[str]]:
    """Commands whose last run passed, the likeliest to recur first, each in its usual spellings."""
    weights: dict[str, dict[str, float]] = {}
    last_passed: dict[str, bool] = {}
    runs: Counter[str] = Counter()
    commands = [event for event in actions if event.command and "<<" not in event.command]
    for distance, event in enumerate(reversed(commands)):
        spelling = " ".join(event.command.split())
        if len(spelling) <= 200:
            essence = shell.essence(spelling)
            last_passed.setdefault(essence, event.type == BASH_CMD)
            spellings = weights.setdefault(essence, {})
            weight = (0.4 if event.agent else 1) / (40 + distance)
            spellings[spelling] = spellings.get(spelling, 0) + weight
            runs[spelling] += 1

    def usual_spellings(essence: str) -> list[str]:
        best, *others = sorted(weights[essence], key=lambda spelling: -weights[essence][spelling])
        return [
            best,
            *(spelling for spelling in others if runs[spelling] > 1 or spelling == essence),
        ]

    passed = [essence for essence in weights if last_passed[essence]]
    passed.sort(key=lambda essence: -sum(weights[essence].values()) / (30 + len(essence)))
    return [usual_spellings(essence)[:3] for essence in passed]
