"""The command group, and the one place where a failure becomes a line and a status."""

import importlib
import io
import sys
from collections import UserDict
from typing import Any

import click

from memory_rlm import __version__, hooks
from memory_rlm.core import log
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.interfaces.cli.common import project_and_scope, project_option, scope_option, warn
from memory_rlm.interfaces.cli.help_page import GroupedHelp

# Each module of this package, with the commands that it defines.
_MODULES = {
    "config": ["config"],
    "documents": ["documents"],
    "editor": ["editor"],
    "embedding": ["embedding"],
    "gate": ["gate"],
    "graph": ["graph"],
    "install": ["install", "uninstall", "statusline"],
    "notes": ["notes", "remember", "forget", "folders", "share"],
    "projects": ["projects"],
    "recall": ["show", "history", "symbols", "brief", "why"],
    "review": ["distill", "review", "dismiss"],
    "search": ["search"],
    "serve": ["serve", "bridge", "ui"],
    "status": ["status", "doctor", "disable", "enable"],
    "tasks": ["tasks", "overview", "sessions"],
    "wiki": ["wiki"],
    "work": ["log", "blame"],
    "upkeep": ["import", "export", "index", "consolidate", "prune", "backup", "restore"],
}


class _LazyCommands(UserDict[str, Any]):
    """Commands by name. A module's name stands in for a command until that is looked up."""

    def __getitem__(self, name: str) -> click.Command:
        entry = self.data[name]
        if isinstance(entry, click.Command):
            return entry
        defined = vars(importlib.import_module(f"{__package__}.{entry}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == name)


@click.group(
    cls=GroupedHelp,
    commands=_LazyCommands({name: module for module, names in _MODULES.items() for name in names}),
    invoke_without_command=True,
    epilog="`memory-rlm COMMAND --help` says more about each.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="memory-rlm", message="%(prog)s %(version)s")
@project_option
@scope_option
@click.option("--no-pager", is_flag=True, help="Print long output without a pager.")
@click.pass_context
def cli(context: click.Context, /, **_: object) -> None:
    """Persistent project memory for Claude Code. Run its commands inside a project."""
    project_and_scope(context)
    if context.invoked_subcommand is None:
        if sys.stdin.isatty():
            click.echo(context.get_help())
        else:
            context.invoke(cli.commands["serve"])


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes a shell complete commands and options."""
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    # click answers the script's questions when this variable is set, before any command runs.
    click.echo(script(cli, {}, "memory-rlm", "_MEMORY_RLM_COMPLETE").source())


for name, assumed in hooks.COMMANDS.items():
    event = " of ".join(assumed.values()) or "any event"
    summary = f"Hook for {event}; takes its JSON on standard input."
    cli.add_command(click.Command(name, callback=hooks.main, help=summary, hidden=bool(assumed)))


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe its legacy code page, in which JSON is invalid.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        sys.exit(cli.main(arguments, prog_name="memory-rlm", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        warn(" ".join(error.format_message().split()))
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except MemoryRlmError as error:
        warn(str(error))
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        warn(log.unexpected("command", error))
    sys.exit(1)
