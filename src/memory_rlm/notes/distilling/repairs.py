"""Find what fixed a failed command, in the events that followed it."""

import re

from memory_rlm.core import diagnostics, shell
from memory_rlm.core.diagnostics import LOCATED, MESSAGE, TEST, ErrorLine
from memory_rlm.core.event import BASH_CMD, CODE_EDIT, ERROR, Event

MAX_STEPS = 60
MAX_LINES_TRIED = 4
MAX_FILES = 3
MAX_COMMANDS = 2
MAX_SYMBOLS = 3
MAX_SHOWN_EDIT_CHARS = 240

_MISSING = (
    r"not ?found|no module|importerror|cannot find|can't find|could not (?:find|resolve)|missing"
    r"|no required|not installed|unresolved|doesn't exist|no such file|version|\block"
    r"|go\.(?:mod|sum)"
)
# A command, the errors that it can fix, and whether it will be the fix the next time too.
_REMEDIES = (
    (
        r"^(?!git |gh )(?:\S+ ){1,4}(?:install|i|ci|add|sync|tidy|get|download|restore|rebuild)\b",
        _MISSING,
        True,
    ),
    (r"^git submodule update", _MISSING, True),
    (r"\b(?:generate|codegen)\b", rf"{_MISSING}|undefined|generat|not exist|stale|of date", True),
    (r"\bmigrate\b|\balembic upgrade", r"table|column|relation|migrat|schema", True),
    (r"^(?:mise trust|direnv allow)", r"trust|blocked", True),
    (r"^(?!git |gh )(?:\S+ ){1,4}(?:up|start|restart)\b", r"connect|refused|running", True),
    (r"fmt\b|\bformat\b|--write\b|[-:]fix\b", r"\bformat|fmt\b|prettier|fixable", False),
    (r"^mkdir ", r"no such file|enoent|not exist", False),
    (r"^chmod ", r"denied|eacces", False),
    (r"^rm |\b(?:clean|prune)\b", r"exists|cache|\block\b|no space|stale|corrupt", False),
    (r"\bp?kill\b|^docker (?:stop|rm)", r"in use|addrinuse|allocated", False),
    (r"^git (?:pull|rebase|merge)\b", r"rejected|fast-forward|behind", False),
    (r"^git stash(?! pop| drop| list| show)", r"overwritten|unstaged|uncommitted", False),
    (r"^git push", r"must first push|sha can't be blank", False),
    (r"^gh auth (?:login|refresh|switch)", r"auth|scope|401|403", False),
)
_MISUSE = (
    r"(?i)(?:unknown|unrecognized|invalid|unexpected) (?:flag|option|argument)|no matches found"
    r"|not defined: -|constraints exclude|no such option|no upstream branch"
)
_WRONG_FOLDER = r"script not found|missing script|command not found|no rule to make"
# These get past an error without fixing it.
_EVASION = r" (?:--force\S*|-f|--no-verify|--help|-h|--dry-run|--abort)(?: |$)|\b(?:SKIP|HUSKY)="
_CHANGES_TREE = (
    r"\bgit (?:checkout|switch|stash|restore|reset|revert|merge|rebase|pull|apply)\b"
    r"|\b(?:sed|perl) -\w?i"
)
_HERE_DOCUMENT = r"""(?s)<<-? ?['"]?(\w{1,40})['"]?.*?(?:\n\t*\1\b|\Z)"""
_ASSIGNMENTS = r"^(?:\w+=\S* )+"
_TEST_STEP = r"test|jest|spec\b|\btox\b"
_CHECK_STEP = r"lint|build|check|vet|tsc|clippy|mypy|compile"
_NAME = r"[`'\"]([\w./@-]{3,80})[`'\"]|\b(\w*[a-z][A-Z_]\w+)|(?:undefined|not used): ([\w.]+)"


class Repair:
    """An error, the edits or commands that fixed it, and the run that proved it.

    `commands` are the steps that mattered in `changes`. If `is_correction`, the failed command was
    itself at fault, and they hold its working form.
    """

    __slots__ = ("changes", "commands", "failure", "is_correction", "line", "proof")

    def __init__(
        self,
        failure: Event,
        line: ErrorLine,
        changes: list[Event],
        commands: list[str],
        proof: Event,
        is_correction: bool = False,
    ) -> None:
        self.failure = failure
        self.line = line
        self.changes = changes
        self.commands = commands
        self.proof = proof
        self.is_correction = is_correction

    @property
    def edits(self) -> list[Event]:
        return [change for change in self.changes if change.type == CODE_EDIT]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for edit in self.edits for path in edit.files))

    @property
    def is_lasting(self) -> bool:
        """Whether it took only commands that set a project up, such as an install."""
        if self.edits or self.is_correction:
            return False
        return all(_is_remedy(step, self.line, must_last=True) for step in self.commands)

    @property
    def replacement(self) -> tuple[str, str] | None:
        """The old and new text, if the fix is one small edit."""
        pairs = [pair for edit in self.edits for pair in edit.changes]
        if len(pairs) != 1 or not pairs[0][0]:
            return None
        old, new = _differing_lines(*pairs[0])
        return (old, new) if 0 < len(old) + len(new) <= MAX_SHOWN_EDIT_CHARS else None

    @property
    def remedy(self) -> str:
        commands = " and ".join(f"`{command[:200]}`" for command in self.commands)
        if self.is_correction:
            return f"running it as {commands}"
        parts = []
        if self.files:
            parts.append(f"editing {', '.join(map(self._place_in, self.files))}")
        if commands:
            parts.append(f"running {commands}")
        return " and ".join(parts)

    def _place_in(self, path: str) -> str:
        edits = [edit for edit in self.edits if path in edit.files]
        symbols = dict.fromkeys(name for edit in edits for name in edit.detail.get("symbols", ()))
        return f"{path} ({', '.join(symbols)})" if 0 < len(symbols) <= MAX_SYMBOLS else path

    @property
    def tool(self) -> str:
        return _tool(_failed_steps(self.failure, self.line)[-1])

    @property
    def story(self) -> str:
        if self.is_lasting:
            # Whichever command meets this error, the fix and so the note is the same.
            return f"The error `{self.line.text[:200]}` was fixed by {self.remedy}."
        text = f"`{self.tool}` failed with `{self.line.text[:200]}`. It was fixed by {self.remedy}."
        if not self.replacement:
            return text
        old, new = self.replacement
        if old and new:
            return f"{text} The edit replaced `{old}` with `{new}`."
        return f"{text} The edit added `{new}`." if new else f"{text} The edit removed `{old}`."


def _differing_lines(old: str, new: str) -> tuple[str, str]:
    before, after = ([line.strip() for line in text.splitlines()] for text in (old, new))
    for end in (0, -1):
        while before and after and before[end] == after[end]:
            del before[end], after[end]
    return " ".join(before).strip(), " ".join(after).strip()


def _steps(command: str) -> list[str]:
    """The parts of a list of commands, without what only trims or widens their output."""
    command = re.sub(_HERE_DOCUMENT, "", command).replace("\\\n", " ")
    parts = re.findall(r"""(?:'[^']*'|"[^"]*"|&(?!&)|[^;&\n])+""", command.replace("&&", ";"))
    steps = (re.sub(shell.VERBOSITY, "", shell.essence(part)) for part in parts)
    return [step for step in steps if step and not step.startswith("#")]


def _tool(step: str) -> str:
    """The program with its subcommands: `go test` of `go test ./... -race`."""
    step = re.sub(r"^git -C \S+", "git", re.sub(_ASSIGNMENTS, "", step))
    program, *arguments = step.split()
    for argument in arguments[: 1 if program == "git" else 2]:
        if not re.fullmatch(r"[a-z][\w:-]*|-m", argument):
            break
        program += f" {argument}"
    return program


def _failed_steps(failure: Event, line: ErrorLine) -> list[str]:
    """The steps of a command that may have given this error."""
    steps = [step for step in _steps(failure.command) if not shell.only_looks(step)]
    signs = {TEST: (_TEST_STEP,), LOCATED: (_CHECK_STEP, _TEST_STEP), MESSAGE: ()}[line.kind]
    for sign in signs:
        if likely := [step for step in steps if re.search(sign, _tool(step))]:
            return likely
    return steps[-1:]


def _covers(step: str, failed: str, line: ErrorLine) -> bool:
    """Whether a step runs what another ran: the same, the whole suite, or the failing test."""
    if step == failed:
        return True
    tool, failed_tool = _tool(step), _tool(failed)
    if tool.startswith(("git ", "gh ")):
        return tool == failed_tool and not re.search(_EVASION, step)
    if not re.search(f"{_TEST_STEP}|{_CHECK_STEP}", tool):
        return False
    if line.kind == TEST and f" {line.key} " in f" {diagnostics.key_of(step)} ":
        return not re.search(r"--deselect|--ignore|-skip|\bnot ", step)
    is_whole = re.fullmatch(r"(?: (?:\./\.\.\.|\.|tests?/?|-race))*", step.removeprefix(tool))
    if not is_whole or re.search(r"-tags|--features|integration|e2e", failed):
        return False
    if tool == failed_tool:
        return True
    is_task = re.fullmatch(r"(?:make|just|task|mise|npm|pnpm|yarn)(?: run)? test", tool)
    return bool(is_task and re.search(r"(?:go |py|cargo )test", failed_tool))


def _is_rerun(event: Event, failure: Event, failed_steps: list[str], line: ErrorLine) -> bool:
    steps = _steps(event.command)
    here, there = (
        {s for s in each if s.startswith("cd ")} for each in (steps, _steps(failure.command))
    )
    if here and there and here != there:
        return False
    return any(_covers(step, failed, line) for step in steps for failed in failed_steps)


def has_passed(event: Event) -> bool:
    if event.type != BASH_CMD or not event.command or event.detail.get("unfinished"):
        return False
    # With its status hidden and its output filtered, a run proves nothing.
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", event.command)
    if re.search(r"\| ?grep|\|\||;", unquoted):
        return False
    if "|" not in unquoted:
        return True
    return all(line.kind == MESSAGE for line in diagnostics.error_lines(event.output))


def _is_remedy(step: str, line: ErrorLine, must_last: bool = False) -> bool:
    return any(
        re.search(command, step) and re.search(error, line.text.lower())
        for command, error, lasts in _REMEDIES
        if lasts or not must_last
    )


def _fixing_commands(failure: Event, line: ErrorLine, events: list[Event]) -> dict[str, Event]:
    """The steps that answer the error. One that the error itself advises outweighs the rest."""
    own = _steps(failure.command)
    steps = {
        step: event
        for event in events
        if event.type == BASH_CMD or event is events[-1]
        for step in _steps(event.command)
        if step not in own and not shell.only_looks(step)
        if not any(_covers(step, failed, line) for failed in own)
    }
    fitting = [step for step in steps if _is_remedy(step, line)]
    advised = [step for step in fitting if step in failure.output]
    named = [step for step in fitting if any(name in step for name in names_in(line))]
    return {step: steps[step] for step in advised or named or fitting}


def names_in(line: ErrorLine) -> list[str]:
    """The symbols, modules and keys that an error speaks of."""
    text = line.text.replace(line.file, "") if line.file else line.text
    names = ("".join(groups) for groups in re.findall(_NAME, text))
    return [name for name in names if not name.endswith(("Error", "Exception"))]


def mentions(edit: Event, names: list[str]) -> bool:
    changed = " ".join(" ".join(_differing_lines(*pair)) for pair in edit.changes)
    return any(name in changed for name in names)


def _is_same_file(first: str, second: str) -> bool:
    first, second = (f"/{path.lstrip('./')}" for path in (first, second))
    return first.endswith(second) or second.endswith(first)


def _related_edits(failure: Event, line: ErrorLine, edits: list[Event]) -> list[Event]:
    """The edits that the error points to, by its file, its source excerpt or its names."""
    if line.kind == TEST:
        return []
    names = names_in(line)
    naming = [edit for edit in edits if mentions(edit, names)]
    if line.kind == MESSAGE:
        return naming or [e for e in edits if e.files[0].rpartition("/")[2] in failure.output]
    in_file = [edit for edit in edits if _is_same_file(edit.files[0], line.file)]
    excerpt = "".join(failure.output.partition(line.text)[2].splitlines()[1:2])
    excerpt = re.sub(r"^\[\S+\] ", "", excerpt).strip()
    on_line = [edit for edit in in_file if len(excerpt) > 8 and mentions(edit, [excerpt])]
    return on_line or [edit for edit in in_file if edit in naming] or in_file or naming


def _explain(failure: Event, line: ErrorLine, events: list[Event], proof: Event) -> Repair | None:
    """Pick the fix out of `events`, of which the last is the first run without the error."""
    commands = _fixing_commands(failure, line, events)
    edits = [
        event
        for event in events
        if event.type == CODE_EDIT
        and (
            not event.files[0].endswith((".md", ".rst"))
            or event.files[0].rpartition("/")[2] in failure.text
        )
    ]
    if line.kind == MESSAGE and not shell.does_project_work(failure.command):
        edits = []
    chosen = _related_edits(failure, line, edits)
    if commands and line.kind == MESSAGE:
        chosen = [edit for edit in chosen if mentions(edit, names_in(line))]
    if not (chosen or commands):
        # With nothing to point to them, edits count only if nothing else changed the code.
        is_mixed = any(re.search(_CHANGES_TREE, event.command) for event in events)
        if is_mixed or line.kind == LOCATED or re.search(f"{_MISUSE}|{_WRONG_FOLDER}", line.text):
            return None
        chosen = edits
    changes = [event for event in events if event in chosen or event in commands.values()]
    repair = Repair(failure, line, changes, list(commands), proof)
    is_clear = len(repair.files) <= MAX_FILES and len(commands) <= MAX_COMMANDS
    return repair if changes and is_clear else None


def _correction(failure: Event, line: ErrorLine, following: list[Event]) -> Repair | None:
    """The next command is the failed one with a variable set, or with a misuse put right."""
    acts = (e for e in following if e.type == CODE_EDIT or not shell.only_looks(e.command))
    retry = next(acts, None)
    if not retry or not has_passed(retry):
        return None
    [*_, failed] = _failed_steps(failure, line)
    for step in _steps(retry.command):
        if step in _steps(failure.command) or _tool(step) != _tool(failed):
            continue
        before, after = set(failed.split()), set(step.split())
        sets_variable = re.sub(_ASSIGNMENTS, "", step) == failed
        is_reworded = re.search(_MISUSE, line.text) and len(before & after) > len(before) / 2
        if (sets_variable or is_reworded) and not re.search(_EVASION, step):
            return Repair(failure, line, [retry], [step], retry, is_correction=True)
    return None


def _by_rerun(failure: Event, line: ErrorLine, following: list[Event]) -> Repair | None:
    """The error must go and stay away until the command passes. Other errors may come between."""
    failed_steps = _failed_steps(failure, line)
    gone_at = None
    for index, event in enumerate(following):
        if not event.command or not _is_rerun(event, failure, failed_steps, line):
            continue
        later = diagnostics.error_lines(event.output)
        if any(each.identity == line.identity for each in later):
            # Either it is not fixed yet, or a passing run prints it too and it was no error.
            return None
        if has_passed(event):
            end = index if gone_at is None else gone_at
            return _explain(failure, line, following[: end + 1], event)
        if later and gone_at is None:
            gone_at = index
    return None


def find(failure: Event, following: list[Event], lines: list[ErrorLine]) -> Repair | None:
    """The fix for one of a failure's error `lines`, given the next events of its session."""
    if failure.type != ERROR or failure.detail.get("rewound") or not lines:
        return None
    if not _failed_steps(failure, lines[0]):
        return None
    following = [
        event
        for event in following[:MAX_STEPS]
        if event.agent == failure.agent and not event.detail.get("rewound")
    ]
    # Each located line or test may have its own fix, whereas messages are parts of one error.
    sought = [line for line in lines if line.kind != MESSAGE][:MAX_LINES_TRIED]
    # But a message that a later command answers, such as a missing package, comes first.
    steps = {step for event in following if event.command for step in _steps(event.command)}
    for line in [line for line in lines if line.kind == MESSAGE][:MAX_LINES_TRIED]:
        if any(_is_remedy(step, line) for step in steps):
            repair = _by_rerun(failure, line, following)
            if repair and repair.commands:
                return repair
    for line in sought or lines[:1]:
        if repair := _correction(failure, line, following) or _by_rerun(failure, line, following):
            return repair
    return None
