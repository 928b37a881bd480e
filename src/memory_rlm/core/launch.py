"""Command lines that start this very installation, with no help from PATH."""

from __future__ import annotations

import sys

from memory_rlm.core import environments
from memory_rlm.core.folders import PACKAGE_PARENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

# What goes into clients' and git's settings, where it must outlast the plugin's updates.
_WIRED = {"memory_rlm.hooks": [], "memory_rlm.server.main": ["serve"], "memory_rlm.__main__": []}


def command(module: str, stdlib_only: bool = False) -> list[str]:
    """Run `module.main()`.

    `-I` keeps a project's own files from shadowing ours, and `-S` saves time. A script's path would
    not do: Python exits with 2 if it is missing, and that status makes the client drop a prompt.
    """
    python = sys.executable
    if environments.plugin_data() and module in _WIRED:
        return [environments.stable_command(), *_WIRED[module]]
    if environments.packages_are_missing() and not stdlib_only:
        if environment := environments.current():
            python = environments.python_of(environment)
        else:
            stdlib_only = True
    code = f"import sys;sys.path.append(sys.argv.pop(1));from {module} import main;main()"
    return [python, "-I", *(["-S"] if stdlib_only else []), "-c", code, PACKAGE_PARENT]


def line_for_both_shells(words: list[str]) -> str:
    """A command for sh and for PowerShell. Each takes the other's part for a comment.

    A carriage return ends a comment in PowerShell, and not in sh.
    """
    import shlex

    # PowerShell takes curly quotes for straight ones, so those are doubled too.
    escaped = ("".join(c * 2 if c in "'‘’‚‛" else c for c in word) for word in words)
    quoted = " ".join(f"'{word}'" for word in escaped)
    return f"#\r& {quoted}; exit <#\nexec {shlex.join(words)} #>"


def detach(arguments: list[str]) -> Popen[bytes]:
    """Start a process that outlives this one."""
    import subprocess

    flags = 0
    if sys.platform == "win32":
        # A hidden console, which its children share. With none, each of them would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
    return subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=PACKAGE_PARENT,
        start_new_session=True,
        creationflags=flags,
    )
