"""What commands proved: how the project is built and tested, and what fixed a failure."""

import re
from collections.abc import Iterator

from memory_rlm.core import diagnostics, shell
from memory_rlm.core.event import CODE_EDIT, ERROR, Event
from memory_rlm.core.note import ACTIVE, SUGGESTED, Evidence, Note
from memory_rlm.notes.distilling import repairs
from memory_rlm.notes.distilling.repairs import Repair

_WORDING = {"test": "Run the tests with", "build": "Build with", "lint": "Check the code with"}
_TEST_FILE = r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_|[._](?:test|spec)\.\w+$"


def _proof(events: list[Event], quote: str) -> list[Evidence]:
    numbers = [event.number for event in events]
    return [Evidence("command", events[-1].time, quote, numbers, events[-1].session_id)]


def _subfolders(events: list[Event]) -> dict[str, str]:
    """The absolute paths that a session changed to, where they are folders within the project."""
    found = (re.findall(r"\bcd [\"']?([/~][^\s\"';&]*)", event.command) for event in events)
    visited = {path.rstrip("/") for paths in found for path in paths}
    tops = {path.partition("/")[0] for event in events for path in event.files}
    below = ((path, path.removeprefix(f"{root}/")) for path in visited for root in visited)
    return {path: rest for path, rest in below if rest != path and rest.partition("/")[0] in tops}


def _runs(events: list[Event]) -> Iterator[tuple[Event, str, str]]:
    """Each step, with the `cd` that it needs. None is given if that is in doubt."""
    subfolders = _subfolders(events)
    # The main thread's shell stays where its last command left it.
    has_moved = False
    for event in events:
        is_known, folder = bool(event.agent) or not has_moved, ""
        for step in (step.strip() for step in shell.essence(event.command).split("&&")):
            if not step.startswith("cd "):
                if is_known and step:
                    yield event, folder, re.sub(shell.VERBOSITY, "", shell.essence(step))
                continue
            target = step[3:].strip("\"'").rstrip("/")
            if target.startswith(("/", "~")):
                is_known = True
                folder = f"cd {subfolders[target]} && " if target in subfolders else ""
            elif set(target) <= set("./"):
                is_known, folder = True, ""
            else:
                is_known, folder = not folder, f"{step} && "
            if not event.agent:
                has_moved = bool(folder) and "Shell cwd was reset" not in event.output


def project_commands(events: list[Event]) -> Iterator[Note]:
    """The first pass of each whole build, test or lint run."""
    seen = set()
    for event, folder, step in _runs(events):
        role, command = shell.role_of(step), folder + step
        is_new = command not in seen and not re.search(r"[:-](?:fix|watch)\b", step)
        if role and is_new and repairs.has_passed(event):
            seen.add(command)
            yield Note(
                "fact",
                f"{_WORDING[role]} `{command}`.",
                _proof([event], command),
                subject=f"{role} command",
                metadata={"role": role, "command": command},
                confidence=0.7 if shell.hides_status(event.command) else 0.85,
            )


def _is_own_slip(repair: Repair, earlier: list[Event]) -> bool:
    """Fixing what the session itself has just broken teaches the next one nothing."""
    edits = [event for event in earlier if event.type == CODE_EDIT]
    if repair.commands:
        # Such as installing a package that the session has begun to import.
        names = [name for name in repairs.names_in(repair.line) if name in repair.remedy]
        return any(repairs.mentions(edit, names) for edit in edits)
    edited = {path for edit in edits for path in edit.files if not path.endswith((".md", ".rst"))}
    if not edited:
        return False
    if repair.line.kind != diagnostics.MESSAGE or "test" in repair.tool:
        return True
    return any(path in edited or re.search(_TEST_FILE, path) for path in repair.files)


def _state_of(repair: Repair) -> str | None:
    if repair.is_lasting:
        return ACTIVE
    return SUGGESTED if repair.replacement and not repair.commands else None


def fixes(events: list[Event]) -> Iterator[Note]:
    """Few repairs are worth a note. The others are still recalled, from the events."""
    for index, failure in enumerate(events):
        if failure.type != ERROR or not failure.command:
            continue
        following = events[index + 1 : index + 1 + repairs.MAX_STEPS]
        repair = repairs.find(failure, following, diagnostics.error_lines(failure.output))
        if not repair or not (state := _state_of(repair)) or _is_own_slip(repair, events[:index]):
            continue
        shown_by = list(dict.fromkeys([failure, *repair.changes, repair.proof]))
        yield Note(
            "fix",
            repair.story,
            _proof(shown_by, repair.line.text[:200]),
            subject=repair.tool,
            files=repair.files,
            symbols=[name for edit in repair.edits for name in edit.detail.get("symbols", ())],
            confidence=0.8 if state == ACTIVE else 0.6,
            branch=repair.proof.branch,
            state=state,
        )
