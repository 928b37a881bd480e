"""The files that a shell command edited.

A file that the line names counts on the line's word. Where the line leaves the names open, or may
have stopped short of the edit, a file counts if it was written while the command ran.
"""

from __future__ import annotations

import os
import posixpath
import re
import time

from memory_rlm.core import shell, shell_syntax
from memory_rlm.core.paths import relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.call import Call
    from memory_rlm.capture.context import EventContext

# Stands for files whose names the line does not give.
_UNNAMED = "*"
_SCRIPT_WRITES = (
    r"""\.write_(?:text|bytes)\(|writeFile(?:Sync)?\(|(?:File|Bun)\.write\("""
    r"""|\bopen\([^\n]{1,200}, ?(?:mode=)?\\?['"][wa]b?\\?['"]"""
)
_CMDLETS = r"(?i)\b(?:(?:set|add)-content|out-file|(?:move|copy|rename|new)-item)\b"
_INTERPRETERS = ("python", "node", "ruby", "bun", "deno", "uv")
_SCRATCH_ENDINGS = (".bak", ".backup", ".err", ".log", ".orig", ".out", ".pid", ".tmp", "~")
_SCRATCH_FOLDERS = frozenset((".git", ".venv", "__pycache__", "node_modules", "tmp"))
_LISTING = ("find", "grep", "ls", "rg")
_PREPARING = ("cd", "echo", "mkdir", "chmod", "rm", "export")
# File times come from a coarse clock. More would take in the edits of the call before. A hook that
# starts late may miss a file, which then comes in from the transcript.
_SLACK_SECONDS = 0.01
# Older commands' files have mostly been committed or written again, so git is not asked.
_MAX_AGE_SECONDS = 24 * 3600
_GIT_SECONDS = 1
_MAX_FILES = 50


def _operands(arguments: list[str], with_value: tuple[str, ...] = ()) -> list[str]:
    """Without the options, of which those in `with_value` take the next word."""
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word and not word.startswith("-") and before not in with_value
    ]


def _edited_in_place(program: str, arguments: list[str]) -> list[str]:
    in_place = r"-[Enrsuz]*[iI].*|--in-place.*" if "sed" in program else r"-[0-7alnpw]*i.*"
    if not any(re.fullmatch(in_place, word) for word in arguments):
        return []
    giving_script = r"-[Enrsuz]*[ef]|--expression|--file" if "sed" in program else r"-\w*[eE]"
    options = tuple(word for word in arguments if re.fullmatch(giving_script, word))
    # BSD's sed takes the backup's ending as a word of its own.
    files = [word for word in _operands(arguments, options) if word not in _SCRATCH_ENDINGS]
    has_script = options or any(word.startswith("--expression=") for word in arguments)
    return (files if has_script else files[1:]) or [_UNNAMED]


def _was_put_into(target: str, source: str) -> bool:
    """As against a folder that was given the name `target`."""
    name = posixpath.basename(source)
    return os.path.isdir(target) and ("." in name or os.path.exists(os.path.join(target, name)))


def _destinations(arguments: list[str], place: str) -> list[str]:
    """Of `cp` and `mv`."""
    if any(re.fullmatch(r"-[a-zA-Z]*[rRant][a-zA-Z]*|--(?:rec|tar|dry).*", w) for w in arguments):
        return [_UNNAMED]
    *sources, target = _operands(arguments) or [""]
    is_folder = (
        len(sources) > 1
        or target.endswith(("/", "."))
        or any(_was_put_into(os.path.join(place, target), source) for source in sources)
    )
    if is_folder:
        return [posixpath.join(target, posixpath.basename(source)) for source in sources]
    return [target] if sources else []


def _patched(arguments: list[str], line: str, output: str) -> list[str]:
    if {"--check", "--dry-run", "--stat", "--numstat", "--cached"}.intersection(arguments):
        return []
    if any(word.startswith(("-d", "--directory")) for word in arguments):
        return [_UNNAMED]
    named = re.findall(r"(?m)^patching file '?([^'\n]+)", output)
    return named or re.findall(r"(?m)^\+\+\+ b/([^\t\n]+)", line) or [_UNNAMED]


def _written_by(words: list[str], place: str, line: str, output: str) -> list[str]:
    """The files that a program writes by itself, as the line spells them."""
    program, *arguments = words
    if program == "git" and arguments[:1] in (["mv"], ["apply"]):
        program, *arguments = arguments
    if program in ("sed", "gsed", "perl", "ruby") and (
        files := _edited_in_place(program, arguments)
    ):
        return files
    if program in ("cp", "mv"):
        return _destinations(arguments, place)
    if program in ("patch", "apply"):
        return _patched(arguments, line, output)
    if program in ("tee", "sponge"):
        return _operands(arguments)
    if program == "find" and "-exec" in arguments[:-1]:
        executed = arguments[arguments.index("-exec") + 1 :]
        return [_UNNAMED] if _written_by(executed, place, line, output) else []
    if program in ("awk", "gawk") and "inplace" in arguments:
        return [_UNNAMED]
    if program.startswith(_INTERPRETERS) and re.search(_SCRIPT_WRITES, line):
        return [_UNNAMED]
    return []


def _was_written_during(path: str, context: EventContext, call: Call) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    # A move changes only the second.
    written = max(status.st_mtime, status.st_ctime)
    return (
        (call.started or context.time) - _SLACK_SECONDS <= written <= context.time + _SLACK_SECONDS
    )


def _changed_during(context: EventContext, call: Call) -> list[str]:
    if time.time() - context.time > _MAX_AGE_SECONDS:
        return []
    from memory_rlm.core import git
    from memory_rlm.core.checkout import find_checkout

    if not (checkout := find_checkout(call.cwd)):
        return []
    asked = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    listing = git.run(checkout.folder, *asked, timeout=_GIT_SECONDS, exact_names=True) or ""
    paths = (os.path.join(checkout.folder, name) for name in listing.split("\0")[:-1])
    return [path for path in paths if _was_written_during(path, context, call)]


def _is_report(name: str) -> bool:
    """For a file that holds what a build, a test or a search printed."""
    return name.endswith(".txt") and "requirements" not in name


def _named_edits(context: EventContext, call: Call, line: str, output: str) -> dict[str, str]:
    """By absolute path, or `_UNNAMED`, the program that wrote it."""
    commands, _ = shell_syntax.parse(line)
    folders = shell.folders(commands)
    may_have_moved = not (call.failed or context.agent or "cwd was reset" in output)
    # Some versions of the client follow the `cd` of a command that failed.
    if call.failed and not os.path.isdir(os.path.join(call.cwd, folders[-1])):
        may_have_moved = True
    if context.client:
        may_have_moved = False  # The others tell where a command began.
    found: dict[str, str] = {}
    before, is_conditional, may_have_stopped = "", False, False
    for command, folder in zip(commands, folders, strict=False):
        words = shell.unwrapped(command.words) or ["the shell"]
        program = words[0]
        place = shell_syntax.place_of(call.cwd, folder, folders[-1], may_have_moved) or "$PWD"
        names = _written_by(words, place, line, output)
        if program not in ("[[", "the shell") or not command.words:
            names += [name for sign, name in command.outputs if sign[0] in ">1"]
        if program in _LISTING or (
            (command.outputs or program == "tee") and shell.does_project_work(line)
        ):
            names = [name for name in names if "<<" in line or not _is_report(name)]
        is_conditional = is_conditional or not {"if", "case", "while"}.isdisjoint(command.words[:1])
        has_complained = f"{program}: " in output or "cd:" in output
        has_failed = call.failed and (may_have_stopped or command is commands[-1])
        is_certain = not (is_conditional or has_complained or has_failed or before == "||")
        if program in ("rm", "mv"):
            gone = _operands(words[1:])
            for name in gone if program == "rm" else gone[:-1]:
                found.pop(os.path.normpath(os.path.join(place, name)), None)
        if program == "git":
            program = " ".join(words[:2])
        for name in names:
            path = os.path.join(place, os.path.expanduser(name))
            if "xargs" in command.words or re.search(r"[$`*?{]", path):
                if not path.startswith(("/tmp/", "/dev/")) or _is_in_project(context, path):
                    found[_UNNAMED] = program
                continue
            path = os.path.normpath(path)
            if is_certain or (not has_complained and _was_written_during(path, context, call)):
                found[path] = program
        if command.operator == "&&":
            may_have_stopped = may_have_stopped or not (names or program in _PREPARING)
        elif command.operator in (";", "\n"):
            may_have_stopped = False
        before = command.operator
    return found


def _is_in_project(context: EventContext, path: str) -> bool:
    inside = relative(path, context.roots)
    return not (os.path.isabs(inside) or inside[1:3] == ":/" or inside.startswith(("..", "~")))


def _is_kept(context: EventContext, path: str) -> bool:
    """A file of the project, and no log or backup."""
    if not _is_in_project(context, path) or path.endswith(_SCRATCH_ENDINGS) or os.path.isdir(path):
        return False
    return _SCRATCH_FOLDERS.isdisjoint(relative(path, context.roots).split("/"))


def edited_files(context: EventContext, call: Call, line: str, output: str) -> dict[str, str]:
    """By path within the project, the program that edited it."""
    if not call.cwd or "\0" in line:
        return {}
    # A name that stands in a private span must not survive it.
    if "<private" in line.lower():
        line = context.clean(line, len(line))
    if call.name == "PowerShell":
        cmdlet = re.search(_CMDLETS, line)
        found = {_UNNAMED: cmdlet[0]} if cmdlet else {}
    else:
        found = _named_edits(context, call, line, output)
    if program := found.pop(_UNNAMED, ""):
        found = dict.fromkeys(_changed_during(context, call), program) | found
    kept = [path for path in found if "[private]" not in path and _is_kept(context, path)]
    return {context.path(path): found[path] for path in kept[:_MAX_FILES]}
