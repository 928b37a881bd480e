"""Commands that tell what was done, and why."""

from typing import Any

import click

from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, located, print_json, warn
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import work_log
from memory_rlm.search import filters, work_lists
from memory_rlm.search.hits import Query
from memory_rlm.work import blame as blaming
from memory_rlm.worker.foreground import PATIENCE_SECONDS


@click.command()
@click.option("--since", help="From this date, time or age (2026-01-31, yesterday, 3d).")
@click.option("--until", help="Up to this date, time or age.")
@click.option("--branch", help="Only work on this branch.")
@click.option("--file", help="Only work that edited this file or folder.")
@click.option("--author", help="Only this person's work; part of the name will do.")
@click.option("--agent", help="Only work done with this agent, such as claude-code.")
@click.option("--open", "only_open", is_flag=True, help="Only work that left something open.")
@click.option("--limit", "-n", type=int, help="How many; 20 by default, or all of a period.")
@json_option
def log(only_open: bool, limit: int | None, as_json: bool, **given: Any) -> None:
    """List the work that was done, by day and branch."""
    given["file"] = given["file"] and located(given["file"])
    if limit is None:
        limit = filters.MAX_RESULTS if given["since"] else 20
    with Progress("Deriving the work log"), current_memory().work(PATIENCE_SECONDS) as works:
        listed = work_lists.list_work(works, Query("", limit, **given), only_open)
        values = [work_log.as_json(works, *each) for each in listed.work] if as_json else []
        entries = [] if as_json else work_log.entries(works, listed.work, listed.since)
    if as_json:
        print_json({"work": values})
        for notice in listed.notices:
            warn(notice)
    else:
        terminal.show("\n".join([*entries, *listed.notices]))


def located_place(target: str) -> str:
    """`FILE:LINE` with the file as typed in a subfolder. Anything else stays as it is."""
    place = blaming.split_place(target)
    return f"{located(place[0])}:{place[1]}" if place else target


@click.command()
@click.argument("target", metavar="FILE:LINE|COMMIT")
@json_option
def blame(target: str, as_json: bool) -> None:
    """Show the request and the reasoning behind a line of code or a commit."""
    with current_memory().work() as works:
        sources = blaming.of(works, located_place(target))
        if as_json:
            print_json(work_log.blame_as_json(works, sources))
            return
        text = "\n".join(work_log.blame_entries(works, sources, target))
    terminal.show(text)
