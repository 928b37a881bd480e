"""What the Neovim plugin runs. The buffer's text is on standard input, and the answer is JSON."""

import os
import shutil
import sys
from typing import Any

import click

from memory_rlm.core import editors, folders
from memory_rlm.core.checkout import ancestors, is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project, find_project, has_memory, is_catch_all
from memory_rlm.editor import exposure, extra, selection
from memory_rlm.interfaces.cli import terminal
from memory_rlm.interfaces.cli.common import current_project, print_json
from memory_rlm.store import project_db

_file_argument = click.argument("file", type=click.Path(readable=False))
_lines_option = click.option(
    "--lines", type=(click.IntRange(1), click.IntRange(1)), required=True, metavar="FIRST LAST"
)


def _project_of(file: str) -> Project:
    """Where neither git nor a memory marks a project, it is the editor's working folder."""
    project = find_project(next(filter(os.path.isdir, ancestors(file))))
    if project.checkout or has_memory(project.root):
        return project
    here = current_project()
    return here if is_within(project.root, here.root) and not is_catch_all(here.root) else project


def _buffer() -> list[str]:
    data = sys.stdin.buffer.read(exposure.MAX_BUFFER_BYTES + 1)
    if len(data) > exposure.MAX_BUFFER_BYTES:
        raise MemoryRlmError(f"the buffer has over {exposure.MAX_BUFFER_BYTES:,} bytes")
    return data.decode(errors="replace").split("\n")


def _selected(project: Project, buffer: list[str], first: int, last: int) -> list[str]:
    if not first <= last <= len(buffer):
        raise MemoryRlmError(f"the buffer has no lines {first} to {last}")
    return exposure.redacted_lines(project, buffer)[first - 1 : last]


@click.group()
def editor() -> None:
    """What the Neovim plugin runs, and its removal."""


@editor.command(hidden=True)
@_file_argument
def inspect(file: str) -> None:
    """Say where to record the focus on FILE, or on a folder, and which notes are about it."""
    project = _project_of(file := os.path.abspath(file))
    folders.make_private_folder(folders.editors_folder())
    editors.remove_dead(project.editor_folder)
    selection.discard_if_lapsed(project)
    answer: dict[str, Any] = {"root": project.work_folder, "path": "", "notes": []}
    if not exposure.why_off(project):
        answer["folder"] = project.editor_folder
    path = None if os.path.isdir(file) else exposure.path_within(project, file)
    if path and not exposure.is_withheld(project, file):
        answer["path"] = path
        # Opening a file must not begin a memory.
        if project_db.exists(project):
            from memory_rlm.interfaces.render import buffer_notes
            from memory_rlm.memory import Memory

            answer["notes"] = buffer_notes.placed(Memory(project), path, _buffer())
    print_json(answer)


@editor.command(hidden=True)
@_file_argument
@click.argument("question", default="")
@_lines_option
def leave(file: str, question: str, lines: tuple[int, int]) -> None:
    """Leave lines of FILE for the next prompt."""
    project = _project_of(file := os.path.abspath(file))
    path = exposure.exposed_path(project, file)
    selection.leave(project, path, lines[0], _selected(project, _buffer(), *lines), question)
    print_json({"minutes": selection.LIFETIME_MINUTES})


@editor.command(hidden=True)
@_file_argument
def discard(file: str) -> None:
    """Take back what was left for the next prompt in FILE's project."""
    selection.discard(_project_of(os.path.abspath(file)))
    print_json({})


@editor.command("note", hidden=True)
@_file_argument
@click.argument("text", default="")
@_lines_option
@click.option("--quote", is_flag=True, help="The lines are part of the note.")
def save_note(file: str, text: str, lines: tuple[int, int], quote: bool) -> None:
    """Save a note about the symbol that holds these lines, or else about FILE."""
    import textwrap

    from memory_rlm.interfaces.render import buffer_notes, reports
    from memory_rlm.memory import Memory
    from memory_rlm.notes.drafts import Draft

    project, buffer = _project_of(file := os.path.abspath(file)), _buffer()
    path = exposure.exposed_path(project, file)
    if quote:
        quoted = textwrap.dedent("\n".join(_selected(project, buffer, *lines)))
        text = f"{text}\n\n{quoted}".strip()
    symbol = buffer_notes.symbol_around(path, buffer, *lines)
    draft = Draft(text or None, files=[path], symbols=[symbol] if symbol else None)
    with Memory(project).editing(create=True) as notes:
        print_json(reports.outcome_as_json(notes.act("create", "", draft)))


@editor.command()
def uninstall() -> None:
    """Stop listing the agent's editor tool, and drop what editors have left.

    Take the plugin out of Neovim first, or it sets this up again.
    """
    if not extra.is_set_up():
        terminal.echo("No editor is set up.")
        return
    shutil.rmtree(folders.editors_folder())
    terminal.echo("New sessions will not list memory_editor.")
