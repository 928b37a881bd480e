"""A throwaway home and project, so that a benchmark never touches the user's own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory_rlm.core import identity
from memory_rlm.core.project import STORE_NAME


@dataclass
class Scratch:
    home: Path
    project: Path

    @property
    def environment(self) -> dict[str, str]:
        """Empty but for what downloading a model may need."""
        passed = ("HF_", "SSL_", "REQUESTS_CA", "HTTPS_PROXY")
        own = {
            "HOME": str(self.home),
            "PATH": "/usr/bin:/bin",
            "CLAUDE_PROJECT_DIR": str(self.project),
        }
        return {name: value for name, value in os.environ.items() if name.startswith(passed)} | own

    @property
    def database(self) -> Path:
        """Where the project's memory is, or will be."""
        name = identity.first_name(os.path.realpath(self.project))
        return self.home / ".local/share/memory-rlm/projects" / name / STORE_NAME

    def run(self, *arguments: str, payload: dict[str, Any] | None = None) -> str:
        return subprocess.run(
            [sys.executable, "-m", "memory_rlm", *arguments],
            input=json.dumps(payload or {}),
            cwd=self.project,
            env=self.environment,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout


def enter(place: Scratch) -> None:
    """For using the package in this process, which must then not find the user's own folders."""
    path = os.environ["PATH"]
    kept = {k: v for k, v in place.environment.items() if k != "CLAUDE_PROJECT_DIR"}
    os.environ.clear()
    os.environ.update(kept, PATH=path)
    place.run("config", "set", "embedding.provider", "none")


@contextmanager
def scratch(name: str = "project") -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        place = Scratch(Path(folder, "home"), Path(folder, name))
        place.home.mkdir()
        subprocess.run(["git", "init", "-q", str(place.project)], check=True, env=place.environment)
        yield place
