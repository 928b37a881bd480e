"""Commands for work that outlasts a session, and the overview."""

import click

from memory_rlm.core.note import WORK_KINDS
from memory_rlm.interfaces.cli.common import current_memory, json_option, print_json
from memory_rlm.interfaces.render import overview as overview_page
from memory_rlm.interfaces.render import reports, views
from memory_rlm.notes import formatting
from memory_rlm.notes import tasks as work
from memory_rlm.search import filters


@click.group(invoke_without_command=True)
@click.pass_context
def tasks(context: click.Context) -> None:
    """Tasks, debt and handoffs."""
    if context.invoked_subcommand is None:
        context.invoke(list_tasks)


@tasks.command("list")
@click.option("--kind", type=click.Choice(WORK_KINDS), help="Only this kind.")
@click.option("--all", "closed", is_flag=True, help="Closed ones too.")
@json_option
def list_tasks(kind: str | None, closed: bool, as_json: bool) -> None:
    """List open tasks, debt and handoffs."""
    with current_memory().reading() as book:
        found = work.listed(book, [kind] if kind else WORK_KINDS, closed)
        if as_json:
            print_json({"tasks": [reports.note_as_json(book, note) for note in found]})
        else:
            click.echo("\n".join(formatting.listing(found)) or "No task or handoff is open.")


@tasks.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--debt", is_flag=True, help="As technical debt.")
def add(text: tuple[str, ...], debt: bool) -> None:
    """Add a task."""
    with current_memory().editing(create=True) as editor:
        click.echo(reports.outcome(work.add(editor, " ".join(text), "debt" if debt else "task")))


@tasks.command()
@click.argument("name")
@click.argument("goal")
@click.option("--pending", multiple=True, help="A step that remains.")
def save(name: str, goal: str, pending: tuple[str, ...]) -> None:
    """Save a handoff: a named checkpoint for a later session."""
    with current_memory().editing(create=True) as editor:
        click.echo(reports.outcome(work.save_handoff(editor, name, goal, pending)))


@tasks.command()
@click.argument("name", default="")
def load(name: str) -> None:
    """Print a handoff, the latest by default."""
    with current_memory().reading() as book:
        click.echo(views.item(book.project, book.db, work.find(book, name).id, 0))


@tasks.command()
@click.argument("name_or_id")
@click.option("--summary", default="", help="How it ended.")
def close(name_or_id: str, summary: str) -> None:
    """Close a task or a handoff."""
    with current_memory().editing() as editor:
        click.echo(reports.outcome(work.close(editor, name_or_id, summary)))


@click.command()
def overview() -> None:
    """Show git state, counts, recent notes and sessions, and open handoffs."""
    click.echo(overview_page.build(current_memory()))


@click.command()
@click.option("--limit", "-n", default=20, show_default=True, help="How many sessions.")
def sessions(limit: int) -> None:
    """List the latest sessions with their summaries."""
    filters.check_limit(limit)
    with current_memory().open() as db:
        click.echo("\n".join(overview_page.session_lines(db, limit)) or "No sessions.")
