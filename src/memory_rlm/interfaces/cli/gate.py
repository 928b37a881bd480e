"""`gate` and its subcommands."""

import sys
import time
from dataclasses import asdict

import click

from memory_rlm.capture.quoting import age, iso_time, one_line
from memory_rlm.code.gate import checks, verdicts
from memory_rlm.code.gate.runs import DISTURBED, FAILED, HIDDEN, PASSED
from memory_rlm.code.gate.verdicts import NEVER_RUN, STALE, Evaluator, Verdict
from memory_rlm.core.text import well_formed
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    current_project,
    json_option,
    print_json,
)
from memory_rlm.setup.install import pre_push

_WORDING = {
    PASSED: "passed {when}",
    FAILED: "failed {when}",
    HIDDEN: "ran {when}, but a pipe or a later command hid its status",
    DISTURBED: "ran {when}, but files were edited meanwhile",
    STALE: "passed {when}, but on other content",
    NEVER_RUN: "has not been seen to pass",
}
_MAX_FILES_SHOWN = 15


def _show(verdict: Verdict, subject: str = "") -> None:
    when = age(verdict.time, time.time()) if verdict.time else ""
    mark = "ok  " if verdict.outcome == PASSED else "FAIL"
    outcome = _WORDING[verdict.outcome].format(when=when)
    prefix = f"{subject}: " if subject else ""
    terminal.echo(f"{mark} {prefix}`{verdict.check}` {outcome}")
    for path, how in list(verdict.changes.items())[:_MAX_FILES_SHOWN]:
        terminal.echo(f"       {how}: {one_line(well_formed(path))}")
    if len(verdict.changes) > _MAX_FILES_SHOWN:
        terminal.echo(f"       and {len(verdict.changes) - _MAX_FILES_SHOWN} more")


def _required() -> list[str]:
    memory = current_memory()
    with memory.open() as db:
        verdicts.checkout_of(memory.project)
        return checks.required(memory.project, db)


@click.group()
def gate() -> None:
    """Let a push through only if the project's checks passed on its content."""


@gate.command()
@click.argument("revision", required=False)
@click.option("--pre-push", "in_hook", is_flag=True, help="Judge what git names on standard input.")
@json_option
def verify(revision: str | None, in_hook: bool, as_json: bool) -> int:
    """Exit 0 if the checks passed on the working tree as it is, or on a commit."""
    project = current_project()
    subjects: dict[str, str | None] = {revision or "": revision}
    if in_hook:
        subjects = {**verdicts.pushed_commits(verdicts.checkout_of(project), sys.stdin.read())}
    required = _required() if subjects else []
    evaluators = {name: Evaluator(project, commit) for name, commit in subjects.items()}
    found = [
        (name, evaluator.verdict(check))
        for name, evaluator in evaluators.items()
        for check in required
    ]
    passed = all(verdict.outcome == PASSED for _, verdict in found)
    if as_json:
        rows = [
            asdict(each) | {"revision": name or None, "time": each.time and iso_time(each.time)}
            for name, each in found
        ]
        print_json({"passed": passed, "checks": rows})
    else:
        for name, verdict in found:
            _show(verdict, name)
        if not passed:
            same = " with exactly that content checked out" if in_hook or revision else ""
            terminal.echo(
                "Run what is marked FAIL as a command of its own, with no pipe or push after it, "
                f"or `memory-rlm gate run`{same}."
            )
        if not passed and in_hook:
            terminal.echo("`git push --no-verify` skips the gate.")
    return 0 if passed else 1


@gate.command()
def run() -> int:
    """Run the checks and record how they went."""
    project, found = current_project(), []
    required = _required()
    for check in required:
        terminal.echo(f"$ {check}")
        found.append(verdicts.run(project, check))
    # A later check may have changed what an earlier one saw.
    evaluator = Evaluator(project, None)
    found = [evaluator.verdict(each.check) if each.outcome == PASSED else each for each in found]
    for verdict in found:
        _show(verdict)
    return 0 if all(verdict.outcome == PASSED for verdict in found) else 1


@gate.command()
def install() -> None:
    """Add the gate to git's pre-push hook. An existing hook still runs."""
    path = pre_push.install(verdicts.checkout_of(current_project()))
    terminal.echo(f"{path} now runs the gate before each push.")


@gate.command()
def uninstall() -> None:
    """Take the gate out of the pre-push hook."""
    was_there = pre_push.uninstall(verdicts.checkout_of(current_project()))
    terminal.echo("Pushes are no longer gated." if was_there else "The gate was not installed.")
