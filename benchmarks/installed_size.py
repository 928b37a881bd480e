"""The disk space of a new environment with this checkout and local embeddings, as pip makes it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import Bench, Row

CHECKOUT = Path(__file__).resolve().parent.parent


def _megabytes(folder: Path) -> float:
    """As `du -m` counts them."""
    return sum(path.lstat().st_blocks for path in [folder, *folder.rglob("*")]) * 512 / 2**20


def _installed(*options: str) -> tuple[float, str]:
    """The size, and the three largest packages."""
    with tempfile.TemporaryDirectory() as folder:
        environment = Path(folder, "venv")
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [environment / "bin/python", "-I", "-m", "pip", "install", "--quiet", *options]
        subprocess.run([*install, "-c", "constraints.txt", ".[semantic]"], cwd=CHECKOUT, check=True)
        sizes = {path.name: _megabytes(path) for path in environment.glob("lib/*/site-packages/*")}
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        detail = ", ".join(f"{name} {sizes[name]:.0f} MB" for name in largest)
        return _megabytes(environment), detail


def measure(bench: Bench) -> Iterator[Row]:
    size, detail = _installed()
    yield Row("Installed size, with plain pip", size, "MB", 400, detail)
    # The installers and the plugin leave modules to be compiled when they are first imported.
    size, detail = _installed("--no-compile")
    yield Row(
        "Installed size, with the installers' --no-compile", size, "MB", 400, detail, in_0_4=502
    )
