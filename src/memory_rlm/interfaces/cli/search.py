"""`search`. It is the most frequent command, so it loads nothing for the others."""

from typing import Any

import click

from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, located, print_json
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import replies
from memory_rlm.search import query as searching
from memory_rlm.store import registry


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", "-n", default=10, show_default=True, help="How many results.")
@click.option("--type", "types", multiple=True, help="Only this type, such as request or error.")
@click.option("--mode", type=click.Choice(searching.MODES), default="hybrid", help="How to match.")
@click.option("--session", help="Only this session; the start of its id will do.")
@click.option("--file", help="Only events about this file or folder.")
@click.option("--since", help="From this date, time or age (2026-01-31, 3d).")
@click.option("--until", help="Up to this date, time or age.")
@click.option("--branch", help="Only what happened on this branch.")
@click.option("--author", help="Only this person's work; part of the name will do.")
@click.option("--agent", help="Only work done with this agent, such as claude-code.")
@click.option("--min-score", default=0.0, help="Leave out weaker matches; from 0 to 1.")
@click.option("--min-confidence", default=0.0, help="Leave out less certain notes; from 0 to 1.")
@click.option("--max-chars", type=click.IntRange(200), help="As many results as fit in this.")
@click.option("--neighbours", is_flag=True, help="Add what each result is connected to.")
@click.option("--all-projects", is_flag=True, help="Also the projects that are opted in.")
@click.option("--in", "names", metavar="PROJECT", multiple=True, help="This opted-in one instead.")
@json_option
def search(
    query: tuple[str, ...],
    max_chars: int | None,
    neighbours: bool,
    all_projects: bool,
    names: tuple[str, ...],
    as_json: bool,
    **given: Any,
) -> None:
    """Search events, notes, documents and code with a question or keywords."""
    given["file"] = given["file"] and located(given["file"])
    if all_projects:
        names += (registry.ALL,)
    with Progress("Searching"):
        found = current_memory().find(" ".join(query), names, neighbours, **given)
    if as_json:
        print_json(found.as_json(replies.fitting(found, max_chars)))
    else:
        terminal.show(replies.results(found, max_chars))
