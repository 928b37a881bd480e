"""Command lines that start this very installation, with no help from PATH."""

import sys

from memory_rlm.folders import PACKAGE_PARENT


def command(module: str, stdlib_only: bool = False) -> list[str]:
    """Run `module.main()`.

    `-I` keeps a project's own files from shadowing ours, and `-S` saves time. A script's path would
    not do: Python exits with 2 if it is missing, and that status makes the client drop a prompt.
    """
    code = f"import sys;sys.path.append(sys.argv.pop(1));from {module} import main;main()"
    return [sys.executable, "-I", *(["-S"] if stdlib_only else []), "-c", code, PACKAGE_PARENT]
