"""A command loads only its own module."""

import importlib
import pkgutil
import subprocess
import sys

import click
import pytest

from memory_rlm.interfaces import cli as package
from memory_rlm.interfaces.cli.main import cli

LOADED = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from memory_rlm.interfaces.cli.main import main
main(sys.argv[1:])
"""


@pytest.mark.parametrize(
    ("words", "own"), [(["config", "get", "embedding.provider"], {"config"}), (["--help"], set())]
)
def test_a_command_loads_neither_the_others_nor_the_memory(box, words, own):
    done = subprocess.run(
        [sys.executable, "-c", LOADED, *words],
        cwd=box.root,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = done.stdout.split()
    modules = {
        name.rpartition(".")[2] for name in loaded if name.startswith(f"{package.__name__}.")
    }
    assert modules == {"main", "common", "help_page", "terminal", "progress", *own}
    assert "memory_rlm.memory" not in loaded


def test_every_command_that_a_module_defines_can_be_reached():
    reachable = list(cli.commands.values())
    for group in [each for each in reachable if isinstance(each, click.Group)]:
        reachable += group.commands.values()
    for found in pkgutil.iter_modules(package.__path__):
        module = importlib.import_module(f"{package.__name__}.{found.name}")
        for each in vars(module).values():
            if isinstance(each, click.Command) and each is not cli:
                assert each in reachable, each.name
