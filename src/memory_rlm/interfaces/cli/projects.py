"""Commands for the list of projects."""

import os
from dataclasses import asdict
from datetime import datetime

import click

from memory_rlm.capture.quoting import local_time, one_line
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project, find_project
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_project, json_option, print_json
from memory_rlm.interfaces.cli.lists import (
    ListingGroup,
    limit_option,
    limited,
    since_option,
)
from memory_rlm.memory import Memory
from memory_rlm.search import projects as listing
from memory_rlm.store import moving, project_db, registry
from memory_rlm.store.registry import Entry

_HEADINGS = ("NAME", "SESSIONS", "EVENTS", "NOTES", "LAST ACTIVE", "OPTED IN", "FOLDER")
optional_name = click.argument("name", metavar="[PROJECT]", required=False)


def _entry(name: str | None, may_be_new: bool = False) -> Entry:
    """By its name on the list or by its folder; the current project by default."""
    if name and (entry := registry.match(name, registry.entries())):
        return entry
    if name and (entry := registry.by_former_name(name)):
        return entry
    if name is not None and not os.path.isdir(os.path.expanduser(name)):
        raise MemoryRlmError(f"there is no project {name[:200]!r}; see `memory-rlm projects list`")
    project = find_project(name) if name else current_project()
    if name and os.path.realpath(os.path.expanduser(name)) != project.work_folder:
        raise MemoryRlmError(f"{name} is no project, but a folder within {project.root}")
    entry = registry.entry_of(project)
    if may_be_new and (project.checkout or project.is_on_record):
        return entry
    if entry not in registry.entries() and not os.path.exists(entry.database):
        raise MemoryRlmError(f"{project.root} has no memory yet")
    return entry


def _project(entry: Entry) -> Project:
    if not os.path.isdir(entry.root):
        raise MemoryRlmError(f"the folder of {entry.name} is missing; see `projects move --help`")
    if (project := Project(entry.root)).root != entry.root:
        raise MemoryRlmError(f"{entry.root} has become part of the repository at {project.root}")
    return project


def _last_active(each: listing.Summary) -> float:
    return datetime.fromisoformat(each.last_activity).timestamp() if each.last_activity else 0


def _row(each: listing.Summary) -> tuple[str, ...]:
    counts = ("-" if n is None else f"{n:,}" for n in (each.sessions, each.events, each.notes))
    last = each.last_activity and local_time(_last_active(each))
    opted_in = "yes" if each.opted_in else "no"
    if each.kind == "scope":
        opted_in = "isolated"
    folder = (each.folder or "unknown") + (f" ({each.problem})" if each.problem else "")
    name = f"{each.name} *" if each.current else each.name
    return tuple(map(one_line, (name, *counts, last or "-", opted_in, folder)))


@click.group(cls=ListingGroup, subcommand_metavar="[COMMAND] [ARGS]...")
def projects() -> None:
    """List, move and remove projects, and opt them in to be searched from others."""


@projects.command("list")
@since_option
@limit_option
@json_option
def list_projects(since: float, limit: int | None, as_json: bool) -> None:
    """List the projects and scopes that have a memory; * marks the current one."""
    found = listing.listed(current_project())
    found = limited([each for each in found if _last_active(each) >= since], limit)
    if as_json:
        print_json({"projects": [asdict(each) for each in found]})
    elif not found:
        terminal.echo(
            "No project was active in that time." if since else "No project has a memory yet."
        )
    else:
        rows = [_HEADINGS, *map(_row, found)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        terminal.table(_HEADINGS, rows[1:], "\n".join(lines))


@projects.command("opt-in")
@optional_name
def opt_in(name: str | None) -> None:
    """Let your other projects, and the agents in them, read this one or PROJECT."""
    project = _project(_entry(name, may_be_new=True))
    # Readers cannot migrate or index it, so that is done now.
    with Memory(project).open(create=True):
        registry.opt_in(project)
    terminal.echo(f"{registry.entry_of(project).name} can now be read from your other projects.")


@projects.command("opt-out")
@optional_name
def opt_out(name: str | None) -> None:
    """Stop other projects from reading this one or PROJECT."""
    entry = _entry(name)
    registry.opt_out(entry)
    terminal.echo(f"{entry.name} cannot be read from other projects.")


@projects.command()
@click.argument("name", metavar="PROJECT")
@click.argument("destination", metavar="NEW_FOLDER")
def move(name: str, destination: str) -> None:
    """Follow a project to NEW_FOLDER. If its folder has not been moved yet, move it there."""
    entry = _entry(name)
    moved = moving.move(entry, destination)
    if moved.folder_was_moved:
        terminal.echo(f"Moved the folder {entry.root} to {moved.root}.")
    terminal.echo(f"Its memory, backups, indexes and approvals now belong to {moved.root}.")
    for notice in moved.notices:
        terminal.echo(notice)


@projects.command()
@click.argument("name", metavar="PROJECT")
def remove(name: str) -> None:
    """Take a project off the list and opt it out. Its data is kept."""
    entry = _entry(name)
    registry.remove(entry)
    terminal.echo(
        f"{entry.name} is off the list; `projects add` puts it back. Nothing was deleted:"
    )
    if os.path.exists(entry.database):
        terminal.echo(f"  its memory is in {entry.database}")
    terminal.echo(f"  its backups and indexes are in {entry.state_folder}")


@projects.command()
@optional_name
def add(name: str | None) -> None:
    """Put this project or PROJECT back on the list."""
    project = _project(_entry(name, may_be_new=True))
    registry.add(project)
    when = (
        "is on the list" if project_db.exists(project) else "joins the list with its first session"
    )
    terminal.echo(f"{registry.entry_of(project).name} {when}.")
