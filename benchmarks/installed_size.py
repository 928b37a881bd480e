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


def measure(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        environment = Path(folder, "venv")
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        install = [environment / "bin/python", "-I", "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "-c", "constraints.txt", ".[semantic]"], cwd=CHECKOUT, check=True)
        sizes = {path.name: _megabytes(path) for path in environment.glob("lib/*/site-packages/*")}
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        detail = ", ".join(f"{name} {sizes[name]:.0f} MB" for name in largest)
        total = _megabytes(environment)
    yield Row("Installed size, with local embeddings", total, "MB", 400, detail, in_0_4=502)
