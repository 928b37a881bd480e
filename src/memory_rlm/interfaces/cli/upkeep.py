"""Commands that look after a memory."""

import calendar
import json
import os
import sys
import time
from contextlib import nullcontext
from dataclasses import asdict

import click

from memory_rlm.capture import importer
from memory_rlm.capture.fields import file_of
from memory_rlm.capture.parallel import BYTES_WORTH_FORKING, Pool
from memory_rlm.capture.quoting import local_time
from memory_rlm.core import folders, generated, times
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.documents import library
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    current_project,
    json_option,
    print_json,
    warn,
)
from memory_rlm.interfaces.cli.documents import import_summary
from memory_rlm.interfaces.cli.lists import (
    limit_option,
    limited,
    since_option,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import packs, reports
from memory_rlm.notes import upkeep
from memory_rlm.search import ids
from memory_rlm.store import access, archive, backups, damage, notes, project_db, transfer
from memory_rlm.store.recovery import restoring, salvage
from memory_rlm.worker.foreground import catch_up, distil, index_all
from memory_rlm.worker.preparing import prepare_briefing


@click.command("import")
@click.argument("paths", nargs=-1)
@json_option
def import_files(paths: tuple[str, ...], as_json: bool) -> int:
    """Read this project's transcripts, or given transcripts, exports, databases or Markdown."""
    memory = current_memory()
    project = memory.project
    if project.excludes(project.work_folder):
        raise MemoryRlmError("this project is in capture.exclude_projects, so nothing is imported")
    markdown = [path for path in paths if library.is_markdown(project, path)]
    others = [path for path in paths if path not in markdown]
    files = importer.expand(project, others) if others or not paths else []
    size = sum(os.path.getsize(path) for path in files if os.path.exists(path))
    read = 0

    def advance(count: int) -> None:
        nonlocal read
        read += count
        progress("Importing", read, size)

    with (
        Pool(forks=size >= BYTES_WORTH_FORKING) as pool,
        Progress("Importing") as progress,
        memory.open(create=bool(files or markdown)) as db,
    ):
        # Opening the memory has moved a database that lay at the old place.
        files = [path for path in files if os.path.exists(file_of(path))]
        files = [path for path in files if path != project.store_path]
        report = importer.run(project, db, files, advance, pool)
        catch_up(project, db, progress, pool)
        if report.has_transcripts:  # An export or a database brings its own notes.
            report.notes += distil(project, db, progress, pool)
        lines = [_summary(report), *report.carried] if report.formats else []
        for folder in markdown:
            progress("Copying Markdown")
            try:
                copied = library.import_folder(project, db, folder)
            except MemoryRlmError as error:
                report.refused.append(str(error))
                continue
            report.formats[importer.MARKDOWN] = report.formats.get(importer.MARKDOWN, 0) + 1
            report.documents += copied.added
            report.problems += copied.problems
            lines.append(
                f"{import_summary(copied)} To follow a folder instead, use `documents attach`."
            )
    for problem in report.problems:
        warn(f"skipped {problem}")
    for refusal in report.refused:
        warn(refusal)
    if as_json:
        print_json(asdict(report))
    elif lines:
        terminal.echo("\n".join(lines))
    elif not (files or paths):
        terminal.echo(
            f"No transcripts of {project.root} were found in {folders.claude_folder()}, "
            "nor any sessions of other agents."
        )
    return 1 if report.refused else 0


def _summary(report: importer.Report) -> str:
    read = " and ".join(counted(count, kind) for kind, count in report.formats.items())
    parts = [counted(report.added, "new event")]
    if report.notes:
        parts.append(counted(report.notes, "new note"))
    if report.documents:
        parts.append(counted(report.documents, "new document"))
    if report.known:
        parts.append(f"{report.known:,} already known")
    if report.paused:
        parts.append(f"{report.paused:,} left out because capture was disabled then")
    if report.bad_lines:
        parts.append(f"{counted(report.bad_lines, 'bad line')} skipped")
    if report.unknown:
        parts.append(f"{counted(report.unknown, 'unknown record')} skipped")
    return f"Read {read}: {', '.join(parts)}."


@click.command()
@click.option("--merge", is_flag=True, help="Merge the near-duplicates.")
def consolidate(merge: bool) -> None:
    """Report near-duplicate notes and idle handoffs."""
    with Progress("Comparing notes"), current_memory().editing() as editor:
        report = upkeep.consolidate(editor.project, editor.book, merge)
    terminal.show("\n".join(reports.consolidation(report, merge)))


@click.command()
@click.option("--older-than", default="180d", show_default=True, help="An age or a date.")
@click.option("--apply", is_flag=True, help="Do it; without this it is a dry run.")
def prune(older_than: str, apply: bool) -> None:
    """Move old events and old inactive notes to an archive."""
    before = times.parse_past(older_than, "--older-than")
    with Progress("Pruning"), current_memory().editing() as editor:
        events, old_notes = upkeep.prune(editor.project, editor.book, before, apply)
    what = f"{counted(events, 'event')} and {counted(old_notes, 'note')}"
    if not events and not old_notes:
        terminal.echo("Nothing is old enough to archive.")
    elif apply:
        terminal.echo(
            f"Archived {what} in {archive.path(editor.project)}; "
            "`import` of that file brings them back."
        )
    else:
        terminal.echo(f"Would archive {what}. Add --apply to do it.")


def _export_pack(file: str | None, form: str, topic: str | None) -> None:
    if file and os.path.exists(file) and not generated.is_generated_file(file, only_packs=True):
        raise MemoryRlmError(f"{file} exists and is no context pack; choose another name")
    memory = current_memory()
    with memory.open() as db:
        text = packs.render(memory.project, packs.collect(memory.project, db, topic), form)
    if file:
        folders.write_atomically(file, text)
    else:
        terminal.show_file(text)


@click.command()
@click.argument("file", required=False)
@click.option(
    "--format",
    "form",
    type=click.Choice(("jsonl", *packs.FORMATS)),
    default="jsonl",
    help="markdown and llms (llms.txt) give a digest of what is known.",
)
@click.option("--topic", help="Keep the digest to these words, or to a tag, folder or path.")
@click.option("--no-user-notes", is_flag=True, help="Leave out the notes that reach all projects.")
def export(file: str | None, form: str, topic: str | None, no_user_notes: bool) -> None:
    """Write the whole memory as JSON Lines, or a context pack, to FILE or standard output."""
    if form != "jsonl":
        _export_pack(file, form, topic)
        return
    if topic is not None:
        raise click.UsageError("--topic needs --format markdown or --format llms")
    if file and os.path.exists(file):
        raise MemoryRlmError(f"{file} exists; choose another name or remove it")
    with (
        # Its line would mix with the records on the screen.
        Progress("Exporting" if file or not sys.stdout.isatty() else ""),
        current_memory().open() as db,
        notes.Notebook(db) as book,
        open(file, "x", encoding="ascii", opener=folders.open_private)
        if file
        else nullcontext(sys.stdout) as output,
    ):
        _, *user_db = book.databases()
        user_notes = None
        if not (no_user_notes or book.is_isolated):
            user_notes = [note for each in user_db for note in notes.select(each)]
        for record in transfer.records(db, user_notes):
            output.write(json.dumps(record) + "\n")


def _taken(each: backups.Backup) -> float:
    """By its name, since forgetting rewrites the file."""
    try:
        return calendar.timegm(time.strptime(each.stamp[:15], "%Y%m%d-%H%M%S"))
    except ValueError:
        return os.path.getmtime(each.path)


def _list_backups(folder: str, since: float, limit: int | None) -> None:
    """The latest stands last."""
    recent = [each for each in backups.listed(folder) if _taken(each) >= since]
    found = limited(recent[::-1], limit)[::-1]
    rows = [
        (
            each.stamp,
            local_time(_taken(each)),
            f"{os.path.getsize(each.path) / 1e6:.1f} MB",
            each.reason,
        )
        for each in found
    ]
    plain = "\n".join(each.path for each in found) or "No backups."
    terminal.table(("BACKUP", "TAKEN", "SIZE", "REASON"), rows, plain, f"They are in {folder}")


def _backup_named(project: Project, name: str) -> str:
    """A file, or the start of a backup's name or path. Anything else stays as it is."""
    if os.path.isfile(name):
        return name
    paths = [each.path for each in backups.listed(backups.folder_of(project))]
    fitting = [p for p in paths if p.startswith(name) or os.path.basename(p).startswith(name)]
    return ids.only(name, {"backup": list(map(os.path.basename, fitting))}) or name


@click.command()
@click.option("--list", "only_list", is_flag=True, help="List the backups instead.")
@since_option
@limit_option
def backup(only_list: bool, since: float, limit: int | None) -> None:
    """Take a backup now."""
    project = current_project()
    folder = backups.folder_of(project)
    if only_list:
        _list_backups(folder, since, limit)
        return
    if since or limit:
        raise click.UsageError("--since and --limit need --list")
    if not project_db.exists(project):
        raise MemoryRlmError("this project has no memory yet")
    with Progress("Backing up"), current_memory().open() as db, backups.locked(project):
        path = backups.take(folder, db, "manual")
    terminal.echo(path)


@click.command()
@click.argument("name", metavar="[BACKUP]", required=False)
def restore(name: str | None) -> None:
    """Restore a backup, the latest by default. Events and notes added since are kept.

    BACKUP is a file, or the start of a name from `backup --list`.
    """
    project = current_project()
    try:
        with Progress("Restoring"):
            restored = restoring.restore(project, name and _backup_named(project, name))
        terminal.echo(f"Restored {restored}")
    except MemoryRlmError:
        # Without a backup, there is still the damaged file itself.
        if name or not damage.unsalvaged(project):
            raise
    with access.opened(project) as db:
        for report in salvage.finish(project, db):
            terminal.echo(report)


@click.command()
@click.option("--rebuild", is_flag=True, help="Discard the indexes first.")
@click.option(
    "--send-imported", is_flag=True, help="Let a provider embed imported history and documents."
)
@json_option
def index(rebuild: bool, send_imported: bool, as_json: bool) -> None:
    """Bring every derived index up to date."""
    memory = current_memory()
    with Progress("Indexing") as progress, memory.open() as db:
        done, problems = index_all(memory.project, db, rebuild, send_imported, progress)
    if project_db.exists(memory.project):
        prepare_briefing(memory.project)
    for problem in problems:
        warn(problem)
    if as_json:
        print_json(asdict(done))
    else:
        holds = f"{counted(done.symbols, 'symbol')} in {counted(done.files, 'source file')}"
        read = counted(done.read, "new or changed file")
        if done.documents_read:
            read += f"; {counted(done.documents_read, 'new or changed document')}"
        terminal.echo(
            f"Up to date: {holds}, after reading {read}; "
            f"{counted(done.vectors_made, 'new vector')}."
        )
