"""What the commands have in common. It imports little, since every command loads it."""

import json
import os
from typing import TYPE_CHECKING

import click

from memory_rlm.core.project import Project, find_project, scope_folder
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.progress import Progress

if TYPE_CHECKING:
    from memory_rlm.memory import Memory

dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would change.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option("--project", metavar="DIR", help="Use this project's memory.")
scope_option = click.option(
    "--scope", metavar="NAME", help="Use an isolated memory that has no folder."
)


def project_and_scope(context: click.Context) -> tuple[str | None, str | None]:
    """The values of `--project` and `--scope`, given to this command or before it."""
    given = dict(context.find_root().params)
    given |= {name: value for name, value in context.params.items() if value is not None}
    project, scope = given.get("project"), given.get("scope")
    if project is not None and scope is not None:
        raise click.UsageError("give --project or --scope, not both")
    return project, scope


def current_project() -> Project:
    """The one that `--project` or `--scope` names before the command, or else the one here."""
    project, scope = project_and_scope(click.get_current_context().find_root())
    if scope is not None:
        return Project(scope_folder(scope))
    return find_project(project or os.getcwd())


def current_memory() -> "Memory":
    from memory_rlm.memory import Memory

    return Memory(current_project(), warn=warn)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def warn(message: str) -> None:
    Progress.interrupt(f"memory-rlm: {terminal.harmless(message)}")


def located(path: str) -> str:
    """A path as typed in a subfolder, or else as it is stored."""
    return os.path.abspath(path) if os.path.exists(path) else path
