"""What the commands that list things share: `--limit`, `--since` and the table of notes."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

import click

from memory_rlm.capture.quoting import age, clipped
from memory_rlm.core.note import ACTIVE, Note
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import warn
from memory_rlm.notes import formatting
from memory_rlm.search import filters

T = TypeVar("T")


def _as_time(_: click.Context, __: click.Parameter, text: str | None) -> float:
    return filters.moment(text, "since") if text else 0


limit_option = click.option(
    "--limit", "-n", type=click.IntRange(1), metavar="N", help="At most this many."
)
since_option = click.option(
    "--since", callback=_as_time, help="From this date, time or age (2026-01-31, yesterday, 3d)."
)


class ListingGroup(click.Group):
    """Without a subcommand it runs `list`, and takes that one's options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        if is_bare and not ctx.resilient_parsing:
            args = ["list", *args]
        return super().parse_args(ctx, args)


def limited(items: Sequence[T], limit: int | None) -> list[T]:
    """The first ones. That there are more is said after the list, on standard error."""
    if limit and len(items) > limit:
        message = f"{len(items) - limit:,} more; raise --limit"
        click.get_current_context().call_on_close(partial(warn, message))
    return list(items[:limit])


def _note_rows(notes: Sequence[Note]) -> Iterator[tuple[str, ...]]:
    now = time.time()
    for note in notes:
        remarks = formatting.standing(note) + formatting.filing(note)
        text = f"“{clipped(note.full_text, 400)[0]}”"
        if note.kind == "handoff" and note.subject:
            text = f"{clipped(note.subject, 60)[0]}: {text}"
        if note.status != ACTIVE:
            text = f"{note.status.upper()} {text}"
        if remarks:
            text += f" ({', '.join(remarks)})"
        source = formatting.attribution(note, formatting.VOICES).partition(", ")
        if source[2]:
            text += f" ({source[2]})"
        when = age(note.confirmed, now).removesuffix(" ago")
        yield note.id, note.kind.replace("_", " "), source[0], when, text


def show_notes(notes: Sequence[Note], if_none: str) -> None:
    plain = "\n".join(formatting.listing(notes)) or if_none
    terminal.table(("ID", "KIND", "FROM", "AGE", "NOTE"), _note_rows(notes), plain)
