"""Commands about the knowledge graph."""

import os

import click

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, print_json
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import reports
from memory_rlm.search.graph import editing as graph_editing
from memory_rlm.search.graph import formatting, model, naming, views, walking
from memory_rlm.search.graph.model import Subgraph
from memory_rlm.store.edges import entity_key

Typed = tuple[str, ...]
kind_option = click.option("--kind", "kinds", multiple=True, help=", ".join(model.KINDS) + ".")
relation_option = click.option(
    "--relation", "relations", multiple=True, help="Only these edges, such as imports or about."
)


def _located(name: str) -> str:
    """A file may be typed from a subfolder. A bare word may mean an entity, so it stays."""
    return os.path.abspath(name) if ("." in name or "/" in name) and os.path.isfile(name) else name


def _show(part: Subgraph, lines: list[str], as_json: bool) -> None:
    if as_json:
        print_json(formatting.as_json(part))
    else:
        terminal.show("\n".join(lines))


@click.group()
def graph() -> None:
    """See how notes, entities, documents, code, sessions and commits are connected.

    A NODE is a note's id, a path, the name of a symbol, entity or document, or the start of a
    session's id or a commit's hash.
    """


@graph.command()
@kind_option
@click.option("--limit", "-n", default=30, show_default=True, help="How many nodes.")
@json_option
def nodes(kinds: Typed, limit: int, as_json: bool) -> None:
    """List the most important nodes."""
    with Progress("Reading the graph"), current_memory().graph() as whole:
        part = views.picture(whole, limit=limit, wanted=walking.filter_of(whole, kinds))
        lines = formatting.listing(whole, part)
    _show(part, lines, as_json)


@graph.command()
@click.argument("node")
@click.option("--depth", "-d", default=1, show_default=True, help="How many steps away, up to 4.")
@kind_option
@relation_option
@click.option("--limit", "-n", default=30, show_default=True, help="How many nodes.")
@json_option
def neighbours(
    node: str, depth: int, kinds: Typed, relations: Typed, limit: int, as_json: bool
) -> None:
    """Print what a node is connected to."""
    with Progress("Reading the graph"), current_memory().graph() as whole:
        wanted = walking.filter_of(whole, kinds, relations)
        part = views.picture(whole, _located(node), limit, depth, wanted)
        lines = formatting.tree(whole, part)
    _show(part, lines, as_json)


@graph.command()
@click.argument("source")
@click.argument("target")
@kind_option
@relation_option
@json_option
def path(source: str, target: str, kinds: Typed, relations: Typed, as_json: bool) -> None:
    """Print the strongest path from one node to another."""
    with Progress("Reading the graph"), current_memory().graph() as whole:
        start, goal = (naming.resolve(whole, _located(each)) for each in (source, target))
        part = walking.path(whole, start, goal, walking.filter_of(whole, kinds, relations))
        lines = formatting.way(whole, part)
    _show(part or Subgraph([], []), lines, as_json)


@graph.command()
@click.argument("source")
@click.argument("target")
@click.option("--relation", default=model.RELATED, show_default=True, help="Such as depends_on.")
def link(source: str, target: str, relation: str) -> None:
    """Add an edge, or bring back a suppressed one."""
    with current_memory().graph(create=True) as whole:
        edge = graph_editing.link(whole, _located(source), _located(target), relation)
    terminal.echo(formatting.linked(edge))


@graph.command()
@click.argument("source")
@click.argument("target")
@click.option("--relation", help="Only this one.")
def unlink(source: str, target: str, relation: str | None) -> None:
    """Remove the edges between two nodes. Derived ones stay suppressed."""
    with current_memory().graph(create=True) as whole:
        found = graph_editing.unlink(whole, _located(source), _located(target), relation)
    terminal.echo(formatting.unlinked(found))


@graph.command()
@click.argument("entity")
@click.argument("text", nargs=-1, required=True)
@click.option("--type", "entity_type", help="What the entity is, such as service or person.")
@json_option
def observe(entity: str, text: Typed, entity_type: str | None, as_json: bool) -> None:
    """Save a fact about a named entity, which is made if it is new."""
    with current_memory().editing(create=True) as editor:
        result = graph_editing.observe(editor, entity, " ".join(text), entity_type)
    if as_json:
        print_json({"id": result.note.id, "entity": entity_key(result.note.subject)})
    else:
        terminal.echo(reports.outcome(result))


@graph.command()
@click.argument("node", required=False)
@click.option("--format", "form", type=click.Choice(["dot", "json"]), default="dot")
@click.option("--depth", "-d", default=2, show_default=True, help="Steps around NODE.")
@kind_option
@relation_option
@click.option("--limit", "-n", default=200, show_default=True, help="How many nodes.")
@click.option("--all", "everything", is_flag=True, help="Every node and edge, with every symbol.")
def export(
    node: str | None,
    form: str,
    depth: int,
    kinds: Typed,
    relations: Typed,
    limit: int,
    everything: bool,
) -> None:
    """Print the most important nodes, or a node's surroundings, as DOT or JSON."""
    if everything and node:
        raise MemoryRlmError("give either a node or --all")
    with Progress("Reading the graph"), current_memory().graph() as whole:
        wanted = walking.filter_of(whole, kinds, relations)
        if everything:
            part = views.whole(whole, wanted)
        else:
            part = views.picture(whole, node and _located(node), limit, depth, wanted)
    if form == "json":
        print_json(formatting.as_json(part))
    else:
        terminal.show_file(formatting.as_dot(part) + "\n")
