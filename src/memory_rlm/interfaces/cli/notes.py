"""Commands that read, write and share notes."""

import json
import sys
from functools import partial
from typing import Any

import click

from memory_rlm.core.document import split_id
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import KINDS, MAX_TEXT_LENGTH, REACHES
from memory_rlm.documents import decoding
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    dry_run_option,
    json_option,
    located,
    print_json,
    warn,
)
from memory_rlm.interfaces.cli.lists import (
    ListingGroup,
    limit_option,
    limited,
    show_notes,
    since_option,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import reports
from memory_rlm.notes import forgetting
from memory_rlm.notes.drafts import Draft
from memory_rlm.notes.editing import folder_counts
from memory_rlm.notes.vault import folder
from memory_rlm.search import note_lists
from memory_rlm.store.notes import Notebook

# More than the longest note takes in any encoding, with any line ends.
_MAX_INPUT_BYTES = 10 * MAX_TEXT_LENGTH


@click.command()
@click.argument("query", nargs=-1)
@click.option("--all", "inactive_too", is_flag=True, help="Inactive ones too, such as superseded.")
@click.option("--suggested", is_flag=True, help="Only the guesses that wait for review.")
@click.option("--kind", "kinds", multiple=True, help=", ".join(KINDS) + ".")
@click.option("--tag", help="Only with this tag.")
@click.option("--folder", help="Only in this folder or below.")
@click.option("--reach", help=", ".join(REACHES) + ".")
@click.option("--min-confidence", default=0.0, help="From 0 to 1.")
@since_option
@limit_option
@json_option
def notes(query: tuple[str, ...], limit: int | None, as_json: bool, **filters: Any) -> None:
    """List notes, the best first."""
    with current_memory().reading() as book:
        wanted = note_lists.NoteFilter(" ".join(query), **filters)
        found = limited(note_lists.select(book.project, book, wanted), limit)
        unknown = "" if found else note_lists.unknown_filter(book, wanted)
        if as_json:
            print_json({"notes": [reports.note_as_json(book, note) for note in found]})
    if not as_json:
        show_notes(found, unknown or "No notes.")
    elif unknown:
        warn(unknown)


def _metadata(text: str | None) -> dict[str, Any] | None:
    try:
        value = None if text is None else json.loads(text)
    except ValueError:
        value = text
    if value is not None and not isinstance(value, dict):
        raise MemoryRlmError('--metadata must be a JSON object, such as {"ticket": "T-12"}')
    return value


def _read_input() -> str:
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1)
    if len(data) > _MAX_INPUT_BYTES:
        raise MemoryRlmError(
            f"standard input is longer than {MAX_TEXT_LENGTH:,} characters; nothing was saved"
        )
    return decoding.decode(data)


@click.command()
@click.argument("text", nargs=-1)
@click.option("--kind", help=", ".join(KINDS) + ". A new note is a fact by default.")
@click.option("--reason", help="Why it was decided.")
@click.option("--subject", help="A short title.")
@click.option("--file", "files", multiple=True, help="A file that it is about.")
@click.option("--symbol", "symbols", multiple=True, help="A function or class that it is about.")
@click.option("--tag", "tags", multiple=True, help="A tag.")
@click.option("--folder", help="A path such as design/api.")
@click.option("--metadata", help="A JSON object; a null value removes its key.")
@click.option("--confidence", type=float, help="From 0 to 1.")
@click.option("--pin/--unpin", "pinned", default=None, help="A pinned note comes first.")
@click.option("--reach", help=", ".join(REACHES) + ".")
@click.option("--expires", help="Make it temporary: a date, or a span such as 3d.")
@click.option("--update", metavar="ID", help="Change this note, or a linked document's section.")
@click.option("--append", metavar="ID", help="Add the text to this note or linked document.")
@click.option("--supersede", metavar="ID", help="Save a new note in place of this one.")
@click.option("--confirm", metavar="ID", help="Vouch for this note, and make it active.")
@dry_run_option
@json_option
def remember(text: tuple[str, ...], dry_run: bool, as_json: bool, **given: Any) -> None:
    """Save or change a note. With - as TEXT, read it from standard input."""
    ids = {action: given.pop(action) for action in ("update", "append", "supersede", "confirm")}
    chosen = [(action, note_id) for action, note_id in ids.items() if note_id]
    if len(chosen) > 1:
        raise MemoryRlmError("give only one of --update, --append, --supersede and --confirm")
    action, note_id = chosen[0] if chosen else ("create", "")
    given["files"] = tuple(map(located, given["files"]))
    given["metadata"] = _metadata(given["metadata"])
    words = _read_input() if text == ("-",) else " ".join(text)
    draft = Draft(words or None, **{name: value for name, value in given.items() if value != ()})
    if split_id(note_id):
        edit = current_memory().edit_document(action, note_id, draft, dry_run)
        if as_json:
            print_json(reports.document_edit_as_json(edit, dry_run))
        else:
            terminal.echo("\n".join(reports.document_edit(edit, dry_run)))
        return
    with current_memory().editing(create=True, dry_run=dry_run) as editor:
        result = editor.act(action, note_id, draft)
    if as_json:
        print_json(reports.outcome_as_json(result))
    else:
        terminal.echo(reports.outcome(result, dry_run))


def _confirm(preview: forgetting.Forgotten) -> None:
    if not sys.stdin.isatty():
        raise MemoryRlmError(
            f"that pattern takes {reports.amount_forgotten(preview)}, so nothing was erased; "
            "--dry-run shows them, and --yes erases them"
        )
    click.echo(terminal.harmless(reports.forgotten(preview, dry_run=True)), err=True)
    if not click.confirm("Erase them for good?", err=True):
        raise MemoryRlmError("nothing was erased")


@click.command()
@click.argument("item_ids", metavar="[ID]...", nargs=-1)
@click.option("--session", help="A whole session, with the notes that came from it.")
@click.option("--pattern", help="Every event and note that holds these whole words, in any case.")
@click.option("--regex", is_flag=True, help="The pattern is a regular expression, found anywhere.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask, however much the pattern takes.")
@dry_run_option
@json_option
def forget(
    item_ids: tuple[str, ...],
    session: str | None,
    pattern: str | None,
    regex: bool,
    yes: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Erase for good, from the backups too.

    An ID is that of an event, a note, a document or a session. If one is unknown, none is erased.
    """
    step = "Looking through the memory" if dry_run else "Erasing from the memory and its backups"
    with Progress(step) as progress:

        def confirm(preview: forgetting.Forgotten) -> None:
            progress("")
            _confirm(preview)
            progress(step)

        result = current_memory().forget(
            item_ids,
            session,
            pattern,
            regex=regex,
            dry_run=dry_run,
            confirm=None if yes else confirm,
            report=partial(progress, step),
        )
    if as_json:
        print_json(reports.forgotten_as_json(" ".join(item_ids) or None, result, dry_run))
    else:
        terminal.echo(reports.forgotten(result, dry_run))


@click.group(cls=ListingGroup, subcommand_metavar="[COMMAND] [ARGS]...")
def folders() -> None:
    """List, rename and delete the folders of notes."""


@folders.command("list")
@limit_option
@json_option
def list_folders(limit: int | None, as_json: bool) -> None:
    """List folders with their numbers of active notes."""
    with current_memory().open() as db, Notebook(db) as book:
        counts = dict(limited(list(folder_counts(book).items()), limit))
    if as_json:
        print_json({"folders": counts})
    else:
        rows = [(name, f"{count:,}") for name, count in counts.items()]
        terminal.table(("FOLDER", "NOTES"), rows, "\n".join(reports.folders(counts)))


@folders.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Rename a folder, with those below it."""
    with current_memory().editing() as editor:
        terminal.echo(reports.renamed_folder(editor.rename_folder(old, new)))


@folders.command()
@click.argument("folder")
@click.option("--with-notes", is_flag=True, help="Forget its notes too.")
def delete(folder: str, with_notes: bool) -> None:
    """Delete a folder. Its notes move up to the folder above."""
    with current_memory().editing() as editor:
        count = forgetting.delete_folder(editor, folder, with_notes)
    terminal.echo(reports.deleted_folder(count, with_notes))


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Distilled notes, tasks and handoffs too.")
@click.option("--undo", is_flag=True, help="Remove these notes' files, and keep the notes private.")
@dry_run_option
@json_option
def share(ids: tuple[str, ...], everything: bool, undo: bool, dry_run: bool, as_json: bool) -> None:
    """Write notes to the team vault in the repository, for you to commit.

    Without ids, it takes the project's knowledge that was saved with `remember`.
    """
    if everything and (ids or undo):
        raise MemoryRlmError("--all goes with neither ids nor --undo")
    with current_memory().editing(dry_run=dry_run) as editor:
        report = editor.unshare(ids) if undo else editor.share(ids, everything)
        problems = folder.problems(editor.project, editor.book.db)
    if as_json:
        more = {"passed_over": report.passed_over, "warnings": report.warnings + problems}
        print_json(reports.sharing_as_json(report) | more | {"dry_run": dry_run})
    else:
        terminal.echo(reports.sharing(report, dry_run))
