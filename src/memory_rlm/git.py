"""Ask git. Never on the capture path."""

import os
import subprocess


def run(folder: str, *arguments: str, timeout: float = 30, stdin: str = "") -> str | None:
    """The output, or None if git is missing, fails or takes too long."""
    # Taking no optional lock keeps us out of the way of the user's own git commands.
    options = ["--no-optional-locks", "-c", "core.quotepath=off", "-c", "core.fsmonitor=false"]
    steering = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    try:
        done = subprocess.run(
            ["git", *options, "-C", folder, *arguments],
            input=stdin.encode("utf-8", "surrogateescape"),
            capture_output=True,
            timeout=timeout,
            env={name: value for name, value in os.environ.items() if name not in steering},
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "replace")
