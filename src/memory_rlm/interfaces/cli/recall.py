"""Commands that look things up."""

from typing import Any

import click

from memory_rlm.briefing import compose, receipts
from memory_rlm.capture import quoting
from memory_rlm.core.event import short_id
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, located, print_json, warn
from memory_rlm.interfaces.cli.lists import (
    since_option,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.cli.work import located_place
from memory_rlm.interfaces.render import code_views, file_history, timeline, views
from memory_rlm.search import filters, projects
from memory_rlm.store import sessions
from memory_rlm.store.notes import Notebook
from memory_rlm.worker.foreground import PATIENCE_SECONDS


@click.command()
@click.argument("name", nargs=-1, required=True)
@click.option("--kind", help="Only this kind, such as function or class.")
@click.option("--references", is_flag=True, help="Also who refers to it.")
@click.option("--limit", "-n", default=30, show_default=True, help="How many results.")
@json_option
def symbols(
    name: tuple[str, ...], kind: str | None, references: bool, limit: int, as_json: bool
) -> None:
    """Find a symbol by its name, start or words; or print a file's outline."""
    wanted = " ".join(name)
    if "." in wanted:
        wanted = located(wanted)
    memory = current_memory()
    with Progress("Indexing source files"), memory.open():
        answer = code_views.symbols(
            memory.project, wanted, kind, references, limit, PATIENCE_SECONDS
        )
    if as_json:
        print_json(answer.as_json())
    else:
        terminal.show("\n".join(answer.lines()))


def _label(book: Notebook, entry: dict[str, Any]) -> str:
    if not entry["ids"]:
        return str(entry["section"])
    item_id = entry["ids"][-1]
    text = timeline.excerpt(book, item_id, 50)
    return f"[{item_id}] (no longer in the memory)" if text is None else f"[{item_id}] “{text}”"


def _line(book: Notebook, entry: dict[str, Any]) -> str:
    factors = " × ".join(f"{name} {value:g}" for name, value in entry["factors"].items())
    score = f"; score {entry['score']:g} = {factors}" if factors else ""
    fate = f"left out ({entry['left_out']})" if entry["left_out"] else f"{entry['chars']} chars"
    return f"  {_label(book, entry)}: {fate}{score}"


@click.command()
@click.option("--session", help="This session; by default the last one that was injected into.")
@click.option("--limit", "-n", default=10, show_default=True, help="How many injections.")
@since_option
@json_option
def why(session: str | None, limit: int, since: float, as_json: bool) -> None:
    """Show what was injected and why, what was left out, and what it cost."""
    filters.check_limit(limit)
    with current_memory().open() as db, Notebook(db) as book:
        found = receipts.latest(db, sessions.resolve(db, session) if session else None, limit)
        found = [receipt for receipt in found if receipt["time"] >= since]
        lines = []
        if as_json:
            print_json(timeline.injections(found))
            return
        for receipt in found:
            name = quoting.one_line(short_id(receipt["session_id"]))
            where = f"{receipt['moment']} in session {name}"
            lines.append(
                f"{quoting.local_time(receipt['time'])}, {where}: {receipt['chars']:,} characters"
            )
            lines += [_line(book, entry) for entry in receipt["items"]]
    nothing = "Nothing was injected in that time." if since else "Nothing has been injected yet."
    terminal.show("\n".join(lines) or nothing)


@click.command()
@click.argument("item_id", metavar="ID")
@click.option("--context", default=3, show_default=True, help="Events to show on either side.")
@click.option("--handoff", is_flag=True, help="For a work or a session: a page to carry on from.")
def show(item_id: str, context: int, handoff: bool) -> None:
    """Print the whole of a work, session, note, document, event, commit or node of the graph.

    The start of a session's, a document's or a commit's id will do.
    """
    item_id, name = projects.split_id(item_id)
    memory = current_memory()
    if name:
        memory, name = memory.other(name)
    with Progress("Reading the memory"), memory.work() as log:
        text = views.anything(log, item_id, context, handoff)
    terminal.show(projects.labelled(text, name) if name else text)


@click.command()
@click.argument("path")
@click.option("--limit", "-n", default=10, show_default=True, help="How many events.")
@since_option
def history(path: str, limit: int, since: float) -> None:
    """Print what happened to a file or folder, or to FILE:LINE, and why."""
    with Progress("Reading the memory"), current_memory().work() as log:
        text = file_history.build(log, located_place(located(path)), limit, since)
    terminal.show(text)


@click.command()
@click.option("--compact", "source", flag_value="compact", help="As after a compaction.")
@click.option("--resume", "source", flag_value="resume", help="As on resuming.")
@click.option("--session", help="The session to compact or resume; the latest by default.")
def brief(source: str | None, session: str | None) -> None:
    """Print what would be injected, by default into a new session."""
    memory = current_memory()
    with Progress("Reading the memory"), memory.work() as log:
        db = log.db
        session_id = sessions.resolve(db, session) if session else ""
        if source and not session:
            session_id = compose.latest_session(db)
        text = compose.for_session(
            memory.project, db, session_id, source or ("compact" if session else "")
        )
    if text:
        terminal.show(text)
    else:
        warn("nothing would be injected")
