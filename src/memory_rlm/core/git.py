"""Ask git. Never on the capture path."""

import os


def run(
    folder: str,
    *arguments: str,
    timeout: float = 30,
    stdin: str = "",
    index: str = "",
    exact_names: bool = False,
) -> str | None:
    """The output, or None if git is missing, fails or takes too long.

    `index` is a file to use as the index. `exact_names` keeps bytes that are not UTF-8.
    """
    import subprocess

    # Taking no optional lock keeps us out of the way of the user's own git commands.
    options = ["--no-optional-locks", "-c", "core.quotepath=off", "-c", "core.fsmonitor=false"]
    steering = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in steering}
    environment["GIT_NO_LAZY_FETCH"] = "1"
    try:
        done = subprocess.run(
            ["git", *options, "-C", folder, *arguments],
            input=stdin.encode("utf-8", "surrogateescape"),
            capture_output=True,
            timeout=timeout,
            env=environment | ({"GIT_INDEX_FILE": index} if index else {}),
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode("utf-8", "surrogateescape" if exact_names else "replace")
