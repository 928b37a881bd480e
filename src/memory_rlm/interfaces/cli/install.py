"""`install`, `uninstall` and `statusline`."""

import os
import shlex

import click

from memory_rlm.core import switch
from memory_rlm.core.project import Project, scope_folder
from memory_rlm.hooks import statusline as segment
from memory_rlm.interfaces.cli.common import current_project, dry_run_option, warn
from memory_rlm.notes.providers import llm
from memory_rlm.setup.install import claude_code, claude_code_health
from memory_rlm.setup.install.clients import CLIENTS
from memory_rlm.setup.install.extras import Extras
from memory_rlm.setup.install.plan import SERVER, NoProject, Plan
from memory_rlm.setup.install.text_file import TextFile
from memory_rlm.setup.install.wiring import survey

_ALL = "all"
_project_option = click.option(
    "--project", "for_project", is_flag=True, help="For this project only, not for the user."
)
_client_option = click.option(
    "--client",
    "names",
    multiple=True,
    default=[claude_code.NAME],
    metavar="NAME",
    type=click.Choice([claude_code.NAME, *CLIENTS, _ALL], case_sensitive=False),
    help=f"{claude_code.NAME} (the default), {', '.join(CLIENTS)}, "
    f"or {_ALL} for each one found. May be repeated.",
)
_DONE = {"add": "Added", "allow": "Allowed", "remove": "Removed"}
Change = tuple[TextFile, str]


def _project(for_project: bool) -> Project:
    project = current_project()
    if for_project and project.scope:
        raise click.UsageError("a scope has no folder for --project to write in")
    return project


def _changes(plan: Plan, claude_files: list[claude_code.SettingsFile]) -> list[Change]:
    """Those of Claude Code's files are left in, since the extras may yet change them."""
    parts = ("the hooks" if file.changed else "settings" for file in claude_files[:1])
    changes: list[Change] = list(zip(claude_files, (*parts, SERVER), strict=False))
    return changes + [(edit.file, edit.part) for edit in plan.edits]


def _apply_extras(extras: Extras | None, dry_run: bool) -> None:
    if not extras:
        return
    if not dry_run:
        extras.save()
    for verb, what in extras.changes:
        click.echo(f"Would {verb} {what}" if dry_run else f"{_DONE[verb]} {what}")
    for remark in extras.remarks:
        click.echo(remark)


def _apply(changes: list[Change], extras: Extras | None, dry_run: bool, wired: bool) -> bool:
    """Return whether there was anything to do."""
    for file, part in changes:
        if not file.changed:
            continue
        if dry_run:
            action = f"add {part} to" if wired else f"remove {part} from"
            click.echo(f"Would {action} {file.path}")
        else:
            backup = file.save()
            action = f"Added {part} to" if wired else f"Removed {part} from"
            click.echo(f"{action} {file.path}" + (f" (backup: {backup})" if backup else ""))
    _apply_extras(extras, dry_run)
    return any(file.changed for file, _ in changes) or bool(extras and extras.changes)


def _detected() -> list[str]:
    found = [name for name, client in CLIENTS.items() if client.is_detected()]
    return [claude_code.NAME, *found] if claude_code.is_detected() else found


def _mention_others(project: Project, suggest: bool) -> None:
    if plugin := claude_code_health.plugin_enabled_in(project):
        click.echo(
            f"The memory-rlm plugin is enabled too, in {plugin}, and does the same. "
            "One is enough: disable the plugin, or run `memory-rlm uninstall`."
        )
    others = [each for each in survey(project) if each.state == "absent" and each.client in CLIENTS]
    if others and suggest:
        options = " ".join(f"--client {each.client}" for each in others)
        titles = ", ".join(each.title for each in others)
        click.echo(f"Also found: {titles}. To share memory: `memory-rlm install {options}`")


@click.command()
@_client_option
@_project_option
@click.option("--rules", is_flag=True, help="Tell the agent, in its rules file, to use memory.")
@click.option("--scope", "own", metavar="NAME", help="Give the client a memory with no folder.")
@click.option("--commands-only", is_flag=True, help="Send no hook through the MCP server.")
@click.option("--no-hooks", is_flag=True, help="Give another agent only the MCP server.")
@click.option("--no-allow", is_flag=True, help="Let Claude Code ask before read-only tools too.")
@click.option("--statusline", is_flag=True, help="Set Claude Code's status line, if it has none.")
@dry_run_option
def install(
    names: tuple[str, ...],
    for_project: bool,
    rules: bool,
    own: str | None,
    commands_only: bool,
    no_hooks: bool,
    no_allow: bool,
    statusline: bool,
    dry_run: bool,
) -> None:
    """Add the hooks and the MCP server to Claude Code, or to other agents.

    Claude Code also gets the slash commands, and may run the read-only tools without asking.
    """
    project = _project(for_project)
    scope = project.scope if own is None else os.path.basename(scope_folder(own))
    if scope is not None and not set(names) <= CLIENTS.keys():
        raise click.UsageError("--scope needs --client with clients other than Claude Code")
    if rules and set(names) == {claude_code.NAME}:
        raise click.UsageError("--rules is for other agents; name one with --client")
    if no_hooks and claude_code.NAME in names:
        raise click.UsageError("--no-hooks needs --client with clients other than Claude Code")
    chosen = list(dict.fromkeys([*names, *(_detected() if _ALL in names else ())]))
    if chosen == [_ALL]:
        raise click.UsageError("no client was found; name one with --client")
    has_hooks = claude_code.NAME in chosen
    if statusline and not has_hooks:
        raise click.UsageError("--statusline is for Claude Code")
    plan = Plan(project, for_project)
    for client in (CLIENTS[name] for name in chosen if name in CLIENTS):
        try:
            plan.add_server(client, scope)
            if not no_hooks:
                plan.add_hooks(client)
        except NoProject as error:
            if client.name in names:
                raise
            plan.remarks.append(f"Skipped: {error}.")
        if rules:
            plan.add_rules(client)
    warm = not commands_only and claude_code.has_tool_hooks()
    owner = project if for_project else None
    files = claude_code.plan(owner, wired=True, warm=warm) if has_hooks else []
    changes = _changes(plan, files)
    extras = Extras(files[0], owner) if files else None
    if extras:
        if not no_allow:
            extras.allow_tools()
        extras.set_commands(wanted=True)
        extras.add_status_line(statusline)
    if for_project and project.checkout and not dry_run:
        for path in plan.keep_out_of_git():
            warn(f"{path} now names this machine's paths; do not commit that entry")
        if has_hooks:
            for name in ("settings.local.json", os.path.join("commands", claude_code.SERVER_NAME)):
                project.checkout.exclude(os.path.join(project.root, ".claude", name))
    has_changed = _apply(changes, extras, dry_run, wired=True)
    for remark in dict.fromkeys(plan.remarks):
        click.echo(remark)
    if not has_changed:
        click.echo("Already installed; nothing to change.")
    elif has_hooks and dry_run:
        words = claude_code.words_in(claude_code.hook_command())
        click.echo(f"The hooks would run: {shlex.join(words)}")
    elif has_hooks:
        click.echo(
            "Memory begins with your next Claude Code session, which also imports past ones."
        )
        if not llm.configured(project):
            click.echo(f"Optional: {llm.CLAUDE_HINT}.")
    elif not dry_run:
        click.echo("Restart the client for this to take effect.")
    if has_hooks:
        _mention_others(project, suggest=_ALL not in names)
        if switch.is_off():
            warn("hooks are disabled; run `memory-rlm enable`")


@click.command()
@_client_option
@_project_option
# Taken so that any install line can be undone by changing its verb.
@click.option("--rules", is_flag=True, hidden=True, expose_value=False)
@click.option("--scope", hidden=True, expose_value=False)
@click.option("--commands-only", is_flag=True, hidden=True, expose_value=False)
@click.option("--no-hooks", is_flag=True, hidden=True, expose_value=False)
@click.option("--no-allow", is_flag=True, hidden=True, expose_value=False)
@click.option("--statusline", is_flag=True, hidden=True, expose_value=False)
@dry_run_option
def uninstall(names: tuple[str, ...], for_project: bool, dry_run: bool) -> None:
    """Remove what `install` added. Memories are kept."""
    chosen = [claude_code.NAME, *CLIENTS] if _ALL in names else list(names)
    project = _project(for_project)
    plan = Plan(project, for_project)
    for client in (CLIENTS[name] for name in chosen if name in CLIENTS):
        plan.remove(client)
    owner = project if for_project else None
    files = claude_code.plan(owner, wired=False) if claude_code.NAME in chosen else []
    changes = _changes(plan, files)
    extras = Extras(files[0], owner) if files else None
    if extras:
        extras.remove()
    if for_project and not dry_run:
        plan.keep_out_of_git()
    has_changed = _apply(changes, extras, dry_run, wired=False)
    if not has_changed:
        click.echo(
            f"Not installed for this {'project' if for_project else 'user'}; nothing to change."
        )
    elif not dry_run:
        click.echo("Each project's memory is kept; `memory-rlm status` shows where.")


@click.command("statusline")
def print_statusline() -> None:
    """Print a segment for Claude Code's status line; takes its JSON on standard input."""
    segment.main()
