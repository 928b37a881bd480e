"""`embedding` and its subcommands."""

from pathlib import Path
from typing import Any

import click

from memory_rlm.core import folders
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    current_project,
    json_option,
    print_json,
    warn,
)
from memory_rlm.interfaces.cli.lists import (
    limit_option,
    limited,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding as building
from memory_rlm.search import evaluation
from memory_rlm.setup import config_editing
from memory_rlm.store import vectors


def _chosen_name(project: Project) -> str:
    try:
        return embeddings.configured(project).name
    except MemoryRlmError:
        return ""


@click.group()
def embedding() -> None:
    """Choose, compare and look after embedding models."""


@embedding.command("list")
@limit_option
def list_models(limit: int | None) -> None:
    """List the local models, and the providers with their defaults."""
    rows = []
    for model in embeddings.local_models():
        remark = f"{model['size_in_GB'] * 1000:,.0f} MB"
        if "multiling" in str(model).lower():
            remark += ", multilingual"
        rows.append((f"local:{model['model']}", remark))
    rows += [
        (f"{name}:{row[0]}", "or any of its models")
        for name, row in embeddings.PROVIDERS.items()
        if name != "local"
    ]
    chosen = _chosen_name(current_project())
    shown = limited(sorted(rows), limit)
    terminal.show("\n".join(f"{'*' if n == chosen else ' '} {n} ({text})" for n, text in shown))


@embedding.command()
@click.argument("name", metavar="[PROVIDER:]MODEL")
def use(name: str) -> None:
    """Use this model, or `none` for keywords only. Other models keep their vectors."""
    provider, model = embeddings.parse_name(name)
    if (
        provider == "local"
        and name != "local"
        and model not in (m["model"] for m in embeddings.local_models())
    ):
        raise MemoryRlmError(f"there is no local model {model!r}; see `memory-rlm embedding list`")
    path = folders.user_config_file()
    config_editing.write_value(path, "embedding.model", model or None)
    if config_editing.write_value(path, "embedding.provider", provider) not in (provider, None):
        for key in ("embedding.api_key", "embedding.base_url"):
            if config_editing.write_value(path, key, None):
                warn(f"{key} was for the previous provider, and is now unset")
    advice = "" if provider == "none" else " `memory-rlm index` makes its vectors now."
    terminal.echo(f"Using {name}.{advice}")


@embedding.command("eval")
@click.argument("models", nargs=-1)
@click.option(
    "--queries", type=Path, help='JSON Lines such as {"query": "why RQ", "expected": ["n12"]}.'
)
@click.option("-k", default=5, show_default=True, type=click.IntRange(2, 100), help="For hit@k.")
@json_option
def evaluate(models: tuple[str, ...], queries: Path | None, k: int, as_json: bool) -> None:
    """Make the vectors of models and compare them, alone and hybrid, on your notes or a file."""
    memory = current_memory()
    project = memory.project
    with Progress("Evaluating") as progress, memory.open() as db:
        cases = evaluation.from_file(queries) if queries else evaluation.from_notes(db)
        runs: list[tuple[str | None, str]] = [(None, "keyword")]
        for embedder in [embeddings.configured(project, name) for name in models or [None]]:
            building.build(project, db, embedder, report=progress)
            runs += [(embedder.name, "semantic"), (embedder.name, "hybrid")]
        progress("Running the queries")
        scores = [evaluation.measure(project, db, cases, mode, model, k) for model, mode in runs]
    if as_json:
        rows: list[dict[str, Any]] = [
            {"model": m, "mode": mode, **s} for (m, mode), s in zip(runs, scores, strict=True)
        ]
        print_json({"queries": len(cases), "results": rows})
        return
    terminal.echo(f"Queries: {len(cases)}")
    for (model, mode), row in zip(runs, scores, strict=True):
        figures = "  ".join(f"{name} {value:.2f}" for name, value in row.items())
        terminal.echo(f"{figures}  {mode} {model or ''}")


@embedding.command()
@click.argument("first")
@click.argument("second")
def similarity(first: str, second: str) -> None:
    """Print the cosine similarity of two texts."""
    embedder = embeddings.configured(current_project())
    embedder.fetch()
    terminal.echo(f"{embedder.similarity(first, second):.3f}")


@embedding.command()
@json_option
def stats(as_json: bool) -> None:
    """Show how many vectors each model has."""
    with vectors.opened(current_project()) as db:
        rows = vectors.statistics(db)
    if as_json:
        print_json({"models": rows})
        return
    lines = [
        "{model}: {vectors:,} vectors of {dimensions} dimensions, {in_use:,} in use".format(**r)
        for r in rows
    ]
    terminal.echo("\n".join(lines) or "No vectors.")


@embedding.command()
def clean() -> None:
    """Drop the vectors of other models, and of texts that are gone."""
    project = current_project()
    with vectors.opened(project) as db:
        kept = _chosen_name(project)
        terminal.echo(f"Dropped {counted(vectors.drop_unused(db, kept), 'vector')}.")
