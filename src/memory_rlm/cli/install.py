"""`install` and `uninstall`."""

import os

import click

from memory_rlm import switch
from memory_rlm.cli.common import current_project, dry_run_option, warn
from memory_rlm.install import claude_code

_project_option = click.option(
    "--project", "for_project", is_flag=True, help="For this project only, not for the user."
)


def _apply(for_project: bool, dry_run: bool, wired: bool) -> bool:
    """Return whether anything was to change."""
    project = current_project() if for_project else None
    files = claude_code.plan(project, wired)
    if project and project.checkout and wired and not dry_run:
        project.checkout.exclude(os.path.join(project.root, ".claude", "settings.local.json"))
    for file, part in zip(files, ("the hooks", "the MCP server"), strict=True):
        if file.changed and dry_run:
            action = f"add {part} to" if wired else f"remove {part} from"
            click.echo(f"Would {action} {file.path}")
        elif file.changed:
            backup = file.save()
            action = f"Added {part} to" if wired else f"Removed {part} from"
            click.echo(f"{action} {file.path}" + (f" (backup: {backup})" if backup else ""))
    return any(file.changed for file in files)


@click.command()
@_project_option
@dry_run_option
def install(for_project: bool, dry_run: bool) -> None:
    """Add the hooks and the MCP server to Claude Code."""
    if not _apply(for_project, dry_run, wired=True):
        click.echo("Already installed; nothing to change.")
    elif dry_run:
        click.echo(f"The hooks would run: {claude_code.hook_command()}")
    else:
        click.echo(
            "Memory begins with your next Claude Code session, which also imports past ones."
        )
    if switch.is_off():
        warn("hooks are disabled; run `memory-rlm enable`")


@click.command()
@_project_option
@dry_run_option
def uninstall(for_project: bool, dry_run: bool) -> None:
    """Remove the hooks and the MCP server. Memories are kept."""
    if not _apply(for_project, dry_run, wired=False):
        click.echo(
            f"Not installed for this {'project' if for_project else 'user'}; nothing to change."
        )
    elif not dry_run:
        click.echo("Each project's memory is kept; `memory-rlm status` shows where.")


COMMANDS = (install, uninstall)
