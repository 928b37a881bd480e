"""Print for a person at a terminal: colour, tables and a pager. A pipe gets the text as it is."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence

import click

# All that a terminal would obey, but for the tab and the line feed.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_MARKS = re.compile(
    # Quoted text comes first, so that nothing in it is coloured as if we had said it.
    r"(?P<quoted>“[^\n]*?(?:”|$)|^> .*)"
    r"|(?P<id>\[(?:[enuw]\d+|d[0-9a-f-]{10,17})(?:@[^\]\n]+)?\])"
    r"|(?P<heading>^\w{3} \d{4}-\d\d-\d\d.*|^[A-Z][\w ,]{2,30}:$)"
    r"|(?P<good>^(?:ok|fixed)\b|^All is well\.)"
    r"|(?P<doubtful>^warning\b|\b(?:SUGGESTED|SUPERSEDED|DISMISSED|EXPIRED)\b|(?<=- )open(?=,))"
    r"|(?P<bad>^(?:[Pp]roblem|FAIL)\b)"
    r"|(?P<aside>^\(.*\)$|score \d\.\d\d)",
    re.MULTILINE,
)
_COLOURS = {"id": "cyan", "good": "green", "doubtful": "yellow", "bad": "red"}
_GAP = 2
_MIN_TEXT_WIDTH = 24


def harmless(text: str) -> str:
    return text if text.replace("\n", "").isprintable() else re.sub(_CONTROL, "\ufffd", text)


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and not is_dumb()


def is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb"


def _styled(match: re.Match[str]) -> str:
    kind = match.lastgroup or ""
    if kind in _COLOURS:
        return click.style(match[0], fg=_COLOURS[kind])
    if kind == "heading":
        return click.style(match[0], bold=True)
    return click.style(match[0], dim=True) if kind == "aside" else match[0]


def _for_terminal(text: str) -> str:
    text = harmless(text)
    return _MARKS.sub(_styled, text) if has_colour() else text


def echo(text: str) -> None:
    """For a result or a question, which must stay on the screen."""
    click.echo(_for_terminal(text) if sys.stdout.isatty() else text)


def show(text: str) -> None:
    """For what is read: it goes through the pager if it is longer than the screen."""
    if sys.stdout.isatty():
        _page(_for_terminal(text))
    else:
        click.echo(text)


def show_file(text: str) -> None:
    """For a file's content. A pipe gets UTF-8, whatever the console's encoding and line ends."""
    if sys.stdout.isatty():
        _page(harmless(text).removesuffix("\n"))
    else:
        click.echo(text.encode("utf-8", "replace"), nl=False)


def _page(text: str) -> None:
    columns, lines = shutil.get_terminal_size()
    height = sum(max(len(line) - 1, 0) // columns + 1 for line in click.unstyle(text).split("\n"))
    is_refused = click.get_current_context().find_root().params.get("no_pager")
    if height < lines or is_refused or not sys.stdin.isatty():
        click.echo(text)
        return
    # As git has it: show colours, and leave the text on the screen.
    os.environ.setdefault("LESS", "-FRX")
    click.echo_via_pager(text)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], plain: str, footer: str = ""
) -> None:
    """Only the last column wraps. A pipe, or a window too narrow for the rest, gets `plain`.

    The first column is the id or the name.
    """
    cells = [[harmless(cell) for cell in row] for row in rows] if sys.stdout.isatty() else []
    if not cells:
        show(plain)
        return

    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    widths = [max(map(cell_len, column)) + _GAP for column in zip(headings, *cells, strict=True)]
    columns = shutil.get_terminal_size().columns
    if sum(widths[:-1]) + min(widths[-1], _MIN_TEXT_WIDTH) > columns:
        show(plain)
        return
    grid = Table(box=None, pad_edge=False)
    for heading in headings[:-1]:
        grid.add_column(heading, no_wrap=True)
    grid.add_column(headings[-1], overflow="fold")
    for first, *others in cells:
        # As `Text`, in which brackets and colons are no markup.
        grid.add_row(Text.assemble((first, _COLOURS["id"])), *map(Text, others))
    console = Console(width=columns, color_system="standard" if has_colour() else None)
    with console.capture() as captured:
        console.print(grid)
    lines = [line.rstrip() for line in captured.get().splitlines()]
    _page("\n".join([*lines, "", _for_terminal(footer)] if footer else lines))
