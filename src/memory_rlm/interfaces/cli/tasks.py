"""Commands for work that outlasts a session, and the overview."""

import click

from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import short_id
from memory_rlm.core.note import WORK_KINDS
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, print_json
from memory_rlm.interfaces.cli.lists import (
    ListingGroup,
    limit_option,
    limited,
    show_notes,
    since_option,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import overview as overview_page
from memory_rlm.interfaces.render import reports, views
from memory_rlm.notes import tasks as work
from memory_rlm.search import filters
from memory_rlm.store import sessions as stored_sessions


@click.group(cls=ListingGroup, subcommand_metavar="[COMMAND] [ARGS]...")
def tasks() -> None:
    """Tasks, debt and handoffs."""


@tasks.command("list")
@click.option("--kind", type=click.Choice(WORK_KINDS), help="Only this kind.")
@click.option("--all", "closed", is_flag=True, help="Closed ones too.")
@since_option
@limit_option
@json_option
def list_tasks(
    kind: str | None, closed: bool, since: float, limit: int | None, as_json: bool
) -> None:
    """List open tasks, debt and handoffs."""
    with current_memory().reading() as book:
        found = work.listed(book, [kind] if kind else WORK_KINDS, closed)
        found = limited([note for note in found if note.updated >= since], limit)
        if as_json:
            print_json({"tasks": [reports.note_as_json(book, note) for note in found]})
            return
    show_notes(found, "None has changed in that time." if since else "No task or handoff is open.")


@tasks.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--debt", is_flag=True, help="As technical debt.")
def add(text: tuple[str, ...], debt: bool) -> None:
    """Add a task."""
    with current_memory().editing(create=True) as editor:
        terminal.echo(reports.outcome(work.add(editor, " ".join(text), "debt" if debt else "task")))


@tasks.command()
@click.argument("name")
@click.argument("goal")
@click.option("--pending", multiple=True, help="A step that remains.")
def save(name: str, goal: str, pending: tuple[str, ...]) -> None:
    """Save a handoff: a named checkpoint for a later session."""
    with current_memory().editing(create=True) as editor:
        terminal.echo(reports.outcome(work.save_handoff(editor, name, goal, pending)))


@tasks.command()
@click.argument("name", default="")
def load(name: str) -> None:
    """Print a handoff, the latest by default."""
    with current_memory().reading() as book:
        text = views.item(book.project, book.db, work.find(book, name).id, 0)
    terminal.show(text)


@tasks.command()
@click.argument("name_or_id")
@click.option("--summary", default="", help="How it ended.")
def close(name_or_id: str, summary: str) -> None:
    """Close a task or a handoff."""
    with current_memory().editing() as editor:
        terminal.echo(reports.outcome(work.close(editor, name_or_id, summary)))


@click.command()
def overview() -> None:
    """Show where the work stands: git, recent notes, work and sessions, and open handoffs."""
    with Progress("Reading the memory"):
        text = overview_page.build(current_memory())
    terminal.show(text)


@click.command()
@click.option("--limit", "-n", default=20, show_default=True, help="How many sessions.")
@since_option
def sessions(limit: int, since: float) -> None:
    """List the latest sessions with their summaries."""
    filters.check_limit(limit)
    with current_memory().open() as db:
        latest = limited(stored_sessions.recent(db, -1, since), limit)
        found = [overview_page.session_entry(db, each) for each in latest]
    rows = [(short_id(s.id), s.age, s.agent, clipped(s.summary, 160)[0]) for s in found]
    plain = "\n".join(each.line() for each in found) or "No sessions."
    terminal.table(("ID", "LAST ACTIVE", "AGENT", "SUMMARY"), rows, plain)
