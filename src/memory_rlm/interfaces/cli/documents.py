"""Commands about the user's own Markdown."""

from dataclasses import asdict

import click

from memory_rlm.capture.quoting import local_time, one_line
from memory_rlm.core.document import LINKED
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.text import counted
from memory_rlm.documents import indexing, library, links
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    dry_run_option,
    json_option,
    print_json,
    warn,
)
from memory_rlm.interfaces.cli.lists import (
    ListingGroup,
    limit_option,
    limited,
    since_option,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import reports
from memory_rlm.notes import forgetting
from memory_rlm.store.erasure import Target

name_option = click.option("--name", help="What to call it; the folder's own name by default.")


@click.group(cls=ListingGroup, subcommand_metavar="[COMMAND] [ARGS]...")
def documents() -> None:
    """Search a folder of Markdown or an Obsidian vault with the rest of the memory."""


def _line(each: library.Collection) -> str:
    holds = f"{counted(each.documents, 'document')} in {counted(each.sections, 'section')}"
    if each.name == LINKED:
        return f"Linked from the vault: {holds}"
    where = f"attached at {each.folder}" if each.folder else "an imported copy"
    problem = f", which {each.problem}" if each.problem else ""
    return one_line(f"{each.name}: {holds}, {where}{problem}")


@documents.command()
@click.argument("folder")
@name_option
@json_option
def attach(folder: str, name: str | None, as_json: bool) -> None:
    """Follow a folder where it lies. It is only ever read."""
    memory = current_memory()
    with Progress("Indexing documents"), memory.open(create=True) as db:
        attached = library.attach(memory.project, db, folder, name)
    with DocumentIndex(memory.project) as index:
        for fault in links.unreadable(index):
            if fault.name.startswith(f"{attached.name}/"):
                warn(one_line(str(fault)))
    if not attached.documents:
        warn(f"{folder} holds no Markdown file that may be read yet")
    if as_json:
        print_json(asdict(attached))
    else:
        terminal.echo(_line(attached))


def import_summary(report: library.Imported) -> str:
    parts = [counted(report.added, "new document")]
    others = {"changed": report.changed, "already known": report.known}
    others["left out because forgotten"] = report.forgotten
    parts += [f"{count:,} {what}" for what, count in others.items() if count]
    return f"Copied Markdown as {report.name!r}: {', '.join(parts)}."


def _link(folder: str, dry_run: bool, as_json: bool) -> None:
    from memory_rlm.notes.vault import linking

    memory = current_memory()
    with Progress("Linking Markdown"), memory.open(create=not dry_run) as db:
        report = linking.link(memory.project, db, folder, dry_run)
    for text in [*(f"skipped {problem}" for problem in report.problems), *report.warnings]:
        warn(one_line(text))
    if as_json:
        print_json(asdict(report) | {"dry_run": dry_run})
        return
    verb = "Would link" if dry_run else "Linked"
    lines = [one_line(f"{verb} {source}: {path}") for source, path in report.added.items()]
    parts = [counted(len(report.added), "new link")]
    others = {"already linked": report.known, "left out because forgotten": report.forgotten}
    parts += [f"{count:,} {what}" for what, count in others.items() if count]
    advice = " Commit the link files to share them." if report.added and not dry_run else ""
    terminal.echo("\n".join([*lines, f"{', '.join(parts)}.{advice}"]))


@documents.command("import")
@click.argument("folder")
@name_option
@click.option("--link", is_flag=True, help="Write links into the vault instead of copying.")
@dry_run_option
@json_option
def import_copy(folder: str, name: str | None, link: bool, dry_run: bool, as_json: bool) -> None:
    """Copy a folder's Markdown, or one file, into the memory. Run it again for changes.

    With --link, the files stay where they are in the repository, and `remember --append` and
    `--update` change them.
    """
    if link and name is not None:
        raise MemoryRlmError("linked documents go by their paths, so --link takes no --name")
    if link:
        _link(folder, dry_run, as_json)
        return
    if dry_run:
        raise MemoryRlmError("--dry-run goes only with --link")
    memory = current_memory()
    with Progress("Copying Markdown"), memory.open(create=True) as db:
        report = library.import_folder(memory.project, db, folder, name)
    for problem in report.problems:
        warn(one_line(f"skipped {problem}"))
    if as_json:
        print_json(asdict(report))
    else:
        terminal.echo(import_summary(report))


@documents.command("list")
@click.option("--files", is_flag=True, help="Each document, with its id.")
@since_option
@limit_option
@json_option
def list_documents(files: bool, since: float, limit: int | None, as_json: bool) -> None:
    """List what is attached, imported and linked. With --since, the documents changed since."""
    files = files or bool(since)
    memory = current_memory()
    project = memory.project
    with Progress("Indexing documents"), memory.open() as db:
        indexing.update(project, db)
        found = library.collections(project, db)
    with DocumentIndex(project) as index:
        listed = [each for each in index.documents() if each.modified >= since] if files else []
    if files:
        listed = limited(listed, limit)
    else:
        found = limited(found, limit)
    if as_json:
        fields = ("id", "collection", "path", "title", "aliases", "tags")
        rows = [{name: getattr(each, name) for name in fields} for each in listed]
        print_json(
            {"collections": list(map(asdict, found))} | ({"documents": rows} if files else {})
        )
    else:
        lines = [*map(_line, found), *(one_line(f"[{each.id}] {each.name}") for each in listed)]
        plain = "\n".join(lines) or "No documents. `documents attach FOLDER` adds some."
        cells = [(each.id, local_time(each.modified), each.name) for each in listed]
        terminal.table(("ID", "CHANGED", "DOCUMENT"), cells, plain, "\n".join(map(_line, found)))


@documents.command()
@json_option
def check(as_json: bool) -> int:
    """List every unreadable file and broken link. Exit 1 if there is one."""
    memory = current_memory()
    project = memory.project
    with Progress("Indexing documents"), memory.open() as db:
        indexing.update(project, db)
    with DocumentIndex(project) as index:
        files, broken = links.unreadable(index), links.broken(project, index)
    if as_json:
        print_json({"files": list(map(asdict, files)), "links": list(map(asdict, broken))})
    else:
        lines = [one_line(str(fault)) for fault in files + broken]
        terminal.show("\n".join(lines) or "No unreadable file and no broken link.")
    return int(bool(files or broken))


@documents.command()
@click.argument("name")
def detach(name: str) -> None:
    """Stop following a folder, given by name or path, and erase its index."""
    memory = current_memory()
    with memory.open() as db:
        folder = library.detach(memory.project, db, name)
    terminal.echo(one_line(f"Detached {folder.path}. Its files are as they were."))


@documents.command()
@click.argument("name")
@click.option("--forget", is_flag=True, help="From the backups too, and for good.")
def remove(name: str, forget: bool) -> None:
    """Remove an imported copy, after a backup."""
    with current_memory().editing() as editor:
        project, db = editor.project, editor.book.db
        if forget:
            target = Target(documents=set(library.copies_in(project, db, name)))
            terminal.echo(reports.forgotten(forgetting.forget(project, editor.book, target), False))
        else:
            terminal.echo(f"Removed {name!r}. It is still in {library.remove(project, db, name)}")
