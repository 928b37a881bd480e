"""Commands about the state of capture."""

import click

from memory_rlm.core import switch
from memory_rlm.core.text import counted
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    current_project,
    json_option,
    print_json,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.setup.status import collect


@click.command()
@click.option("--fix", is_flag=True, help="Apply the fixes that are safe.")
@json_option
def doctor(fix: bool, as_json: bool) -> int:
    """Check that the memory works: the wiring, hooks, database, indexes, jobs and providers.

    It also shows what is still being built. The status is 1 on a problem.
    """
    from memory_rlm.setup.health.doctor import examine

    with Progress("Checking and repairing" if fix else "Checking"):
        report = examine(current_project(), fix)
    if as_json:
        print_json(report.as_dict())
    else:
        terminal.show("\n".join(report.lines()))
    return 0 if report.is_healthy else 1


_CAPTURE_STATES = {
    "on": "on",
    "disabled": "off; `memory-rlm enable` turns it on",
    "excluded": "off; this project is in capture.exclude_projects",
}


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is stored: counts, size, tokens spent and any known problems."""
    memory = current_memory()
    with memory.open() as db:
        report = collect(memory.project, db)
    if as_json:
        print_json(report)
        return
    by_type = ", ".join(f"{count:,} {name}" for name, count in report["events_by_type"].items())
    llm = report["llm"]
    model = f"{llm['provider']} {llm['model']}" if llm["provider"] else "none"
    rows = [
        ("Project", report["project"]),
        ("Database", f"{report['database']} ({report['bytes'] / 1e6:.1f} MB)"),
        ("Capture", _CAPTURE_STATES[report["capture"]]),
        ("Sessions", f"{report['sessions']:,}"),
        ("Events", f"{report['events']:,}" + (f" ({by_type})" if by_type else "")),
        (
            "Notes",
            f"{report['notes']:,} active, {report['suggested_notes']:,} suggested; "
            f"{counted(report['undistilled_sessions'], 'session')} to distil",
        ),
        (
            "LLM",
            f"{model}; {counted(llm['requests'], 'request')}, {llm['input_tokens']:,} "
            f"tokens in, {llm['output_tokens']:,} out",
        ),
        (
            "Code",
            f"{counted(report['symbols'], 'symbol')} in {counted(report['source_files'], 'file')}",
        ),
        ("Documents", f"{report['documents']:,}"),
        ("Last event", report["last_event"] or "none; `memory-rlm import` reads past sessions"),
        ("Waiting", f"{report['jobs']} jobs, {report['spooled']} spool files"),
        ("Log", report["log"]),
        *(("Problem", problem) for problem in report["problems"]),
    ]
    # No table, which would break the paths that are to be copied.
    terminal.show("\n".join(f"{label:<12}{value}" for label, value in rows))


@click.command()
def disable() -> None:
    """Turn every hook off, in every project."""
    switch.turn_off()
    terminal.echo("Hooks are off. Nothing is recorded or injected until `memory-rlm enable`.")


@click.command()
def enable() -> None:
    """Turn the hooks on again."""
    switch.turn_on()
    terminal.echo("Hooks are on.")
