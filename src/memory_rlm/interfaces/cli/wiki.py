"""The command that writes the wiki."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial

import click

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.documents.escaping import Escaper
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_memory, json_option, print_json, warn
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import packs
from memory_rlm.notes.providers import llm as providers
from memory_rlm.notes.providers.reply import MAX_OUTPUT_TOKENS
from memory_rlm.notes.wiki import assembling, manifest, prose, writing
from memory_rlm.notes.wiki import folder as wiki_folder
from memory_rlm.worker.foreground import PATIENCE_SECONDS


def _llm(project: Project, dry_run: bool) -> providers.Llm:
    if "llm" in project.config.stopped:
        raise MemoryRlmError("the LLM's settings are in doubt; `memory-rlm doctor` says why")
    if not (llm := providers.configured(project)):
        raise MemoryRlmError(
            "--prose needs an LLM; choose one with `memory-rlm config set llm.provider NAME`"
        )
    if not dry_run and (problem := llm.setup_problem()):
        raise MemoryRlmError(": ".join(problem))
    return llm


def _summary(outcome: writing.Outcome, folder: str, dry_run: bool) -> Iterator[str]:
    wrote, removed, is_in = ("Wrote", "Removed", "is")
    if dry_run:
        wrote, removed, is_in = ("Would write", "Would remove", "would be")
    path = partial(os.path.join, folder)
    unchanged = f"; {len(outcome.unchanged)} unchanged" if outcome.unchanged else ""
    yield f"{wrote} {counted(len(outcome.written), 'page')} in {folder}{unchanged}."
    if dry_run:
        yield from (f"- {name}" for name in outcome.written)
    for name in outcome.removed:
        yield f"{removed} {path(name)}, which is no longer produced."
    for name in outcome.proposed:
        proposal = path(wiki_folder.proposal_for(name))
        yield f"{path(name)} has someone's own text, so the new one {is_in} in {proposal}."
    for name in outcome.blocked:
        yield f"{path(name)} and its proposal both have someone's own text, so neither is updated."
    for name in outcome.left:
        yield f"{path(name)} is no longer produced, but was edited, so it stays."


def _cost(writer: prose.Writer, dry_run: bool) -> Iterator[str]:
    llm, sent = writer.llm, "Would send" if dry_run else "Sent"
    if writer.requests:
        yield (
            f"{sent} {counted(writer.requests, 'page')} to {llm.provider} ({llm.model}): about "
            f"{writer.tokens:,} tokens, for at most {writer.requests * MAX_OUTPUT_TOKENS:,} back."
        )
    else:
        yield f"{sent} nothing to the LLM."
    if writer.dropped:
        yield f"Dropped {counted(writer.dropped, 'sentence')} that no source bears out."
    if writer.withheld:
        yield (
            f"Held back {counted(len(writer.withheld), 'source')} from imported history, "
            "which only --imported sends."
        )


@click.command()
@click.option("--out", metavar="DIR", help="The wiki's folder; docs/wiki by default.")
@click.option("--prose", "as_prose", is_flag=True, help="Have the configured LLM retell the pages.")
@click.option("--imported", is_flag=True, help="With --prose, send it imported history too.")
@click.option("--dry-run", is_flag=True, help="Only say what would change, and what it would cost.")
@json_option
def wiki(out: str | None, as_prose: bool, imported: bool, dry_run: bool, as_json: bool) -> int:
    """Write what a new teammate should read, as linked Markdown.

    A page that someone edited is kept, and the new text is put beside it. A wiki.toml in the
    folder chooses pages and sources.
    """
    if imported and not as_prose:
        raise click.UsageError("--imported needs --prose")
    if out == "":
        raise click.UsageError("--out needs a folder")
    memory = current_memory()
    project = memory.project
    if project.excludes(project.work_folder):
        raise MemoryRlmError("this project is in capture.exclude_projects, so it has no wiki")
    if "capture" in project.config.stopped:
        raise MemoryRlmError("what is excluded is in doubt; `memory-rlm doctor` says why")
    folder = wiki_folder.chosen(project, out)
    chosen = manifest.load(folder)
    llm = _llm(project, dry_run) if as_prose else None
    with (
        Progress("Collecting notes, work and code") as progress,
        nullcontext() if dry_run else project.lock("wiki", PATIENCE_SECONDS),
        memory.work(PATIENCE_SECONDS) as log,
    ):
        pack = packs.collect(project, log.db)
        notes = [note for of_kind in pack.notes.values() for note in of_kind]
        pages = assembling.pages(log, folder, chosen, notes, pack.commands)
        writer = prose.Writer(log.db, Escaper(project), llm, imported) if llm else None
        try:
            updater = writing.Updater(folder, writer, dry_run)
            outcome = updater.run(pages, partial(progress, "Writing pages"))
        finally:
            if not dry_run:
                wiki_folder.record(project, folder)
    for error in outcome.llm_errors:
        warn(f"{error}; the next run with --prose tries again")
    if as_json:
        counts = writer and {n: getattr(writer, n) for n in ("requests", "tokens", "dropped")}
        print_json({"folder": folder, "dry_run": dry_run, **asdict(outcome), "llm": counts})
    else:
        lines = list(_summary(outcome, wiki_folder.shown(project, folder), dry_run))
        terminal.echo("\n".join([*lines, *(_cost(writer, dry_run) if writer else ())]))
    return 1 if outcome.llm_errors else 0
