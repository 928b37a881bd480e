"""Commands that distil notes and review them."""

import sys
import time
from collections.abc import Callable
from functools import partial

import click

from memory_rlm.capture import quoting
from memory_rlm.core.errors import MemoryRlmError, ProviderError
from memory_rlm.core.note import SUGGESTED, Note
from memory_rlm.core.text import counted
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import (
    current_memory,
    dry_run_option,
    json_option,
    print_json,
    warn,
)
from memory_rlm.interfaces.cli.progress import Progress
from memory_rlm.interfaces.render import reports
from memory_rlm.notes import anchoring, formatting, review
from memory_rlm.notes.distilling.distiller import Distiller
from memory_rlm.notes.drafts import Draft
from memory_rlm.notes.editing import Editor
from memory_rlm.notes.ledger import Outcome
from memory_rlm.store import history, sessions


@click.command()
@click.option("--session", help="This session, even if it was distilled or imported.")
@click.option("--all", "everything", is_flag=True, help="Every session, likewise.")
@dry_run_option
@json_option
def distill(session: str | None, everything: bool, dry_run: bool, as_json: bool) -> None:
    """Distil pending sessions into notes.

    If an LLM is configured, --session and --all send imported history to it too. A dry run sends
    nothing.
    """
    if session and everything:
        raise MemoryRlmError("give either --session or --all")
    with current_memory().editing() as editor, Progress("Distilling") as progress:
        book = editor.book
        chosen = None
        if session:
            chosen = [sessions.resolve(book.db, session)]
        elif everything:
            chosen = sessions.recent(book.db, -1)[::-1]
        distiller = Distiller(editor.project, book, again=bool(chosen), dry_run=dry_run)
        distiller.run_rules(chosen, partial(progress, "Distilling sessions"))
        llm_error = None
        try:
            distiller.run_llm(chosen, partial(progress, "Asking the LLM"))
        except ProviderError as error:
            llm_error = str(error)
            warn(f"the rules have run, but the LLM failed and will be tried again: {error}")
        if not dry_run:
            progress("Tying notes to the code")
            anchoring.tie_pending(editor.project, book.db, wait=600)
        progress("")
        if as_json:
            notes = [
                reports.note_as_json(book, o.note) | {"action": o.action}
                for o in distiller.outcomes
            ]
            print_json({"notes": notes, "dry_run": dry_run, "llm_error": llm_error})
            return
    lines = reports.distilled(distiller.outcomes, dry_run)
    terminal.echo("\n".join(lines) or "No new notes.")
    if dry_run and distiller.requests:
        tokens = sum(tokens for _, tokens in distiller.requests)
        terminal.echo(
            f"Would send {counted(len(distiller.requests), 'session')} to the "
            f"LLM, about {tokens:,} tokens."
        )


_SUGGESTION_KEYS = {"a": "accept", "e": "edit", "d": "dismiss", "s": "skip", "q": "quit"}
_CONFLICT_KEYS = {"b": "both hold", "1": "only 1", "2": "only 2", "s": "skip", "q": "quit"}


def _key(keys: dict[str, str]) -> str:
    """From a pipe, each character is a key, and its end quits."""
    terminal.echo("  " + "  ".join(f"[{key}] {meaning}" for key, meaning in keys.items()))
    while True:
        try:
            key = click.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
        except EOFError:
            key = ""
        if not key or key.lower() in keys:
            return key.lower() or "q"


def _attempt(change: Callable[[], Outcome]) -> None:
    """A refusal, such as of a secret, does not end the review."""
    try:
        terminal.echo(f"  {reports.outcome(change())}")
    except MemoryRlmError as error:
        terminal.echo(f"  Not changed: {error}.")


def _suggestion(editor: Editor, note: Note) -> str:
    terminal.echo(f"  {formatting.line(note, time.time(), implied=SUGGESTED)}")
    for source in history.by_numbers(editor.book.db, note.evidence[0].events[:1]):
        if len(source.text) > len(note.text) + 10:
            terminal.echo(f"  from {quoting.summary(source, 400)}")
    key = _key(_SUGGESTION_KEYS)
    if key == "a":
        _attempt(lambda: editor.act("confirm", note.id, Draft()))
    elif key == "d":
        _attempt(lambda: review.dismiss(editor.book, [note.id])[0])
    elif key == "e":
        text = click.prompt("  New wording", note.text, show_default=False)
        _attempt(lambda: editor.act("update", note.id, Draft(text)))
    return key


def _conflict(editor: Editor, pair: tuple[Note, Note]) -> str:
    for number, note in enumerate(pair, 1):
        terminal.echo(f"  {number}. {formatting.line(note, time.time())}")
    key = _key(_CONFLICT_KEYS)
    kept, other = pair[::-1] if key == "2" else pair
    if key in "b12":
        _attempt(lambda: review.resolve(editor.book, kept.id, other.id, keep_both=key == "b"))
    return key


def _go_through(editor: Editor) -> None:
    """Conflicts are looked up last, since accepting a suggestion can raise one."""
    book = editor.book
    waiting = review.suggestions(book.all())
    for number, note in enumerate(waiting, 1):
        if book.get(note.id).state == SUGGESTED:
            terminal.echo(f"\nSuggestion {number} of {len(waiting)}")
            if _suggestion(editor, note) == "q":
                return
    pairs = review.conflicts(book.all())
    for number, pair in enumerate(pairs, 1):
        if all(book.get(note.id).is_active for note in pair):
            terminal.echo(f"\nPossible conflict {number} of {len(pairs)}")
            if _conflict(editor, pair) == "q":
                return


@click.command("review")
@json_option
def review_notes(as_json: bool) -> None:
    """Go through suggested notes and possible conflicts, with one key for each.

    With --json, only list them.
    """
    with current_memory().editing() as editor:
        book = editor.book
        if not as_json:
            _go_through(editor)
        notes = book.all()
        waiting, pairs = review.suggestions(notes), review.conflicts(notes)
        if as_json:
            listed = [reports.note_as_json(book, note) for note in waiting]
            paired = [[reports.note_as_json(book, note) for note in pair] for pair in pairs]
            print_json({"suggested": listed, "conflicts": paired})
        elif waiting or pairs:
            left = counted(len(waiting), "suggestion"), counted(len(pairs), "possible conflict")
            terminal.echo(f"\nLeft to review: {' and '.join(left)}.")
        else:
            terminal.echo("Nothing is left to review.")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring dismissed notes back as they were.")
@dry_run_option
@json_option
def dismiss(ids: tuple[str, ...], undo: bool, dry_run: bool, as_json: bool) -> None:
    """Drop notes for good. The history that they came from stays whole."""
    outcomes = current_memory().dismiss(ids, undo, dry_run)
    if as_json:
        print_json({"notes": [reports.outcome_as_json(outcome) for outcome in outcomes]})
    else:
        terminal.echo("\n".join(reports.outcome(outcome, dry_run) for outcome in outcomes))
