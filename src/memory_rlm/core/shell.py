"""Rough readings of shell commands: enough to tell a test run from a look around."""

from __future__ import annotations

import os
import posixpath
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.core.shell_syntax import Command

# fmt: off
_VIEWERS = frozenset((
    ":", "[", "[[", "ag", "awk", "basename", "bat", "break", "case", "cat", "cd", "column", "comm",
    "continue", "cut", "date", "df", "diff", "dirname", "done", "du", "echo", "egrep", "esac",
    "export", "fd", "fi", "file", "find", "for", "grep", "head", "hexdump", "jq", "less", "ls",
    "lsof", "nl", "od", "printenv", "printf", "ps", "pwd", "read", "readlink", "realpath", "rg",
    "sed", "seq", "set", "sleep", "sort", "stat", "strings", "tail", "tee", "test", "tr", "tree",
    "true", "type", "uniq", "wc", "which", "xxd",
))
_CHORES = frozenset((
    "chmod", "cp", "curl", "gh", "git", "kill", "ln", "mkdir", "mv", "open", "pkill", "rm", "rmdir",
    "touch", "wget",
))
_KEYWORDS = frozenset(("!", "{", "}", "do", "elif", "else", "if", "then", "until", "while"))
# Programs that run the command after them, each with its options that take a value.
_WRAPPERS = {
    "builtin": "", "caffeinate": "-t -w", "command": "", "doas": "-u", "env": "-u -C", "exec": "-a",
    "gtimeout": "-k -s", "ionice": "-c -n", "nice": "-n", "nohup": "", "rtk": "", "setsid": "",
    "source": "", "stdbuf": "-e -i -o", "sudo": "-g -u", "time": "-f -o", "timeout": "-k -s",
    "unbuffer": "", "watch": "-n", "xargs": "-I -L -P -d -n",
}
# fmt: on

RUNNER = r"(?:(?:uv|poetry|pipenv|pdm|hatch) run |bundle exec |npx |python3? -m |\.venv/bin/)?"
VERBOSITY = r" (?:-[vqx]+|--verbose|--quiet|--tb=\w+|-count=1)(?= |$)"
_FAILURE_LINE = (
    r"(?m)^(?:Traceback \(most recent|(?:--- )?FAIL|ERROR[ :]|[Ee]rror(?:\[\w+\])?: |panic: "
    r"|npm (?:ERR!|error)|make.{0,9}: \*\*\*|[\w.]{1,60}(?:Error|Exception): )"
    r"|: (?:command not found|(?:fatal )?error[: ])|\b[1-9]\d{0,5} (?:failed|failing)\b"
)
_COMPLAINT = (
    r"(?m)^(?:fatal: |error: |Command failed|Exit code [1-9])"
    r"|: (?:command not found|No such file or directory|Permission denied)"
)
_TASKS = (
    r"(?:make|just|task|rake|mise(?: run)?|(?:npm|pnpm|yarn|bun|deno)(?: run| task)?|cargo|go|"
    r"dotnet|swift|mix|zig|bazel|mvn|gradle|\./(?:gradlew|mvnw))"
)
_SCRIPT = r"(?:(?:ba)?sh )?(?:\./)?(?:(?:scripts?|bin)/)?"
# Only whole runs count: flags, and at most the project's usual top folder.
_WHOLE = (
    r"(?: (?!-k\b|-run\b|-t\b|--filter|--help|--version|--collect|"
    r"--watch|-h\b|--co\b|--lf\b|--last-failed|--sw\b|--stepwise|--setup-|--fixtures|--markers|"
    r"--list|--no-run|--dry-run|--only|--changed|--deselect|--if-present)(?:--?[\w=-]+|\./\.\.\.|\.|tests?/?|src/?))*"
)
_ROLES = {
    "test": rf"{RUNNER}(?:pytest|(?:python3? |\./)manage\.py test|unittest(?: "
    r"discover)?|tox|nox|jest|vitest(?: "
    r"run)?|rspec|phpunit|ctest)"
    rf"|{_TASKS} (?:test|nextest run)(?:[:-][\w:-]+)?|"
    rf"{_SCRIPT}(?:run[_-])?tests?\.sh|(?:\./)?scripts?/test",
    "build": rf"make|{_TASKS} (?:build|compile|package)(?:[:-][\w:-]+)?|{_SCRIPT}build\.sh",
    "lint": rf"{RUNNER}(?:ruff check|mypy|pyright|eslint|rubocop|tsc)|golangci-lint run"
    rf"|{_TASKS} (?:lint|check|clippy|vet|typecheck)(?:[:-][\w:-]+)?",
}


def unwrapped(words: list[str]) -> list[str]:
    """A program's name and arguments, without the keywords, variables and wrappers before them."""
    wrapper, is_value = "", False
    for index, word in enumerate(words):
        name = word.rpartition("/")[2]
        if is_value:
            is_value = False
        elif wrapper == "command" and word in ("-v", "-V"):
            return ["which", *words[index + 1 :]]
        elif wrapper and word.startswith(("-", *"0123456789")):
            is_value = word in _WRAPPERS[wrapper].split()
        elif name in _WRAPPERS:
            wrapper = name
        elif wrapper == "rtk" and word in ("err", "proxy", "summary", "test"):
            continue
        elif word not in _KEYWORDS and "=" not in word:
            # Whatever is given a whole git command is a proxy for it.
            is_proxy = words[index + 1 : index + 2] == ["git"] and len(words) > index + 2
            if not is_proxy or name in _VIEWERS or name in _CHORES:
                return [name, *words[index + 1 :]]
    return []


def programs(command: str) -> list[str]:
    """The program that each part of a pipeline, list or loop runs."""
    from memory_rlm.core.shell_syntax import parse

    found = []
    for part in parse(command)[0]:
        words = unwrapped(part.words)
        if words[2:] and words[0] in ("bash", "sh", "zsh") and words[1] in ("-c", "-lc", "-ec"):
            found += programs(words[2])
        else:
            found += words[:1]
    return found


def folders(commands: list[Command]) -> list[str]:
    """Where `cd` has led before each command, and after the last."""
    found, outer = ["."], []
    for command in commands:
        folder, words = found[-1], unwrapped(command.words)
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            target = words[-1] if words[1:] and words[-1] != "-" else "$OLDPWD"
            folder = posixpath.join(folder, os.path.expanduser(target))
            # `..` must not cancel out a variable.
            folder = folder if "$" in folder else posixpath.normpath(folder)
        if command.operator == "(":
            outer.append(folder)
        elif command.operator == ")" and outer:
            folder = outer.pop()
        found.append(folder)
    return found


def only_looks(command: str) -> bool:
    return _VIEWERS.issuperset(programs(command))


def does_project_work(command: str) -> bool:
    """Builds, tests and runs, as opposed to looking around, git and moving files."""
    return any(name not in _VIEWERS and name not in _CHORES for name in programs(command))


def may_do_project_work(command: str) -> bool:
    """A first look, cheap enough for a thousand commands."""
    starts = re.findall(r"(?:^|&&|[;|(`])\s*([^\s;|(`]+)", command)
    return not all(name in _VIEWERS or name in _CHORES for name in starts)


def may_run_check(command: str, checks: tuple[str, ...]) -> bool:
    """A first look, cheap enough for every command. Without checks, any test run is one."""
    if not checks:
        return any(sign in command for sign in ("test", "tox", "nox", "jest", "rspec", "phpunit"))
    words = [word.strip("'\"").rpartition("/")[2] for check in checks for word in check.split()]
    return any(word in command for word in words if word not in ("cd", "&&"))


def hides_status(command: str) -> bool:
    return "|" in command or ";" in command or "\n" in command or "rtk " in command


def may_edit_files(command: str) -> bool:
    """A first look, cheap enough for every command."""
    if ">" in command.replace(">&", "").replace(">/dev/null", "").replace("> /dev/null", ""):
        return True
    if ("-i" in command or "-I" in command or "i " in command or "i." in command) and any(
        name in command for name in ("sed ", "perl ", "ruby ", "awk ")
    ):
        return True
    signs = ("tee ", "sponge ", "mv ", "cp ", "patch ", "git apply", "write", "open(")
    return any(sign in command for sign in signs)


def failed_unseen(command: str, output: str) -> bool:
    """Whether the output shows a failure, for a command whose exit status does not tell."""
    if "git " in command and _git_has_failed(command, output):
        return True
    signs = ("fail", "err", "exception", "panic", "found")
    if not any(sign in output.lower() for sign in signs) or not re.search(_FAILURE_LINE, output):
        return False
    # In a loop, the last round's success says nothing about the others.
    if "done" in command and re.search(r"\b[1-9]\d{0,5} failed\b", output):
        return does_project_work(command)
    return not _ends_well(output) and does_project_work(command)


def _git_has_failed(command: str, output: str) -> bool:
    """A commit that its hook turned down, or a refused push, ends by saying so."""
    lines = [line for line in output.splitlines() if line and not line.startswith("hint:")]
    if not lines or not lines[-1].startswith(
        ("fatal: ", "error: ", "husky - ", "Automatic merge f")
    ):
        return False
    return any(f"git {verb}" in command for verb in ("commit", "merge", "pull", "push", "rebase"))


def _ends_well(output: str) -> bool:
    """Passing tests may log errors on their way."""
    last_line = output.rstrip().rpartition("\n")[2]
    return " passed" in last_line and not re.search(r"[1-9]\d{0,9} (?:failed|error)", last_line)


def complains(stderr: str) -> bool:
    """Whether standard error holds a failure, and not just progress or a warning."""
    return re.search(_COMPLAINT, stderr) is not None


def essence(command: str) -> str:
    """The command without what only trims its output, so that repeats can be recognised."""
    command = " ".join(command.split())
    trimming = r" ?(?:2>&1|2>/dev/null|\|\| true|\| ?(?:tail|head|cat|tee|grep)\b[^|&;]{0,200})$"
    for _ in range(4):
        if "|" not in command and "2>" not in command:
            break
        command = re.sub(trimming, "", command).rstrip()
    return command


def error_gist(output: str) -> str:
    """For showing a failure: the lines particular to its error, or else the output's end."""
    from memory_rlm.core.diagnostics import error_lines

    if particular := error_lines(output):
        texts = [line.text for line in particular[:4]]
        return " | ".join(text for i, text in enumerate(texts) if text not in " ".join(texts[:i]))
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith("Exit code ")] or lines
    return " | ".join(dict.fromkeys(lines[-3:]))


def has_role(step: str, role: str) -> bool:
    return re.fullmatch(f"(?:{_ROLES[role]}){_WHOLE}", step) is not None


def role_of(step: str) -> str | None:
    """Whether a command is a whole test, build or lint run."""
    return next((role for role in _ROLES if has_role(step, role)), None)
