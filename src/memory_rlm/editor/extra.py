"""Whether the user has set the editor up, and has the package that the agent's tool needs."""

import importlib.util
import os
import sys

from memory_rlm.core import environments, folders


def is_set_up() -> bool:
    """The folder is made when Neovim first runs the Lua plugin."""
    return os.path.isdir(folders.editors_folder())


def is_installed() -> bool:
    # It may have been added while this process was running.
    importlib.invalidate_caches()
    return importlib.util.find_spec("pynvim") is not None


def how_to_install() -> str:
    if environments.plugin_data():
        return "start a new Claude Code session, in which the plugin installs it"
    if os.path.exists(os.path.join(sys.prefix, "installer.txt")):
        return "run the install script again with --neovim (-Neovim for install.ps1)"
    return f"run `{sys.executable} -m pip install pynvim`"
