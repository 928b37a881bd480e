"""Build the plugin's environment from the pinned versions, and remove those left behind."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from types import SimpleNamespace

from memory_rlm.core import environments, folders, launch, lock, log, notices
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.redact import scrub
from memory_rlm.editor import extra

MAX_SECONDS = 3600
ANNOUNCEMENT = (
    "downloading the Python packages for the memory tools and the code index (about 90 MB, 330 MB "
    "on disk), then a 23 MB model for search by meaning. Capture and briefings work meanwhile."
)
# What pip and uv say when this platform has no wheel, as opposed to a download that broke off.
_NO_WHEEL = re.compile(
    r"No matching distribution|ResolutionImpossible|No solution found|for the current platform"
)
_HAS_EDITOR_EXTRA = "neovim"
_UNREACHABLE = re.compile(r"Retrying|Failed to fetch|error sending request")


class _StepFailed(MemoryRlmError):
    """Its text is the step's output."""


def _plugin() -> SimpleNamespace:
    """The plugin as the owner of notices. Its launcher looks for them in the same folder."""
    return SimpleNamespace(state_folder=environments.plugin_data(), log=log.write)


def _tell_once(topic: str, message: str) -> None:
    if notices.is_news(_plugin(), "build", topic):
        notices.post(_plugin(), message, topic)


def take_news() -> list[str]:
    return notices.take(_plugin())


def _log_file() -> str:
    return os.path.join(environments.plugin_data(), environments.FAILURE_LOG)


def _step(*command: str) -> None:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Away from the project, whose files and import path would steer the installer.
            cwd=environments.plugin_data(),
            env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
            timeout=MAX_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _StepFailed(str(error)) from error
    if done.returncode:
        raise _StepFailed(done.stdout.decode(errors="replace"))


def _create(environment: str, uv: str | None) -> list[str]:
    """Returns the command that installs into it."""
    if uv:
        _step(uv, "venv", "--no-project", "--python", sys.executable, environment)
    else:
        _step(sys.executable, "-I", "-m", "venv", environment)
    return _installer(environment, uv)


def _installer(environment: str, uv: str | None) -> list[str]:
    python = environments.python_of(environment)
    if uv:
        return [uv, "pip", "install", "--python", python]
    # Compiling every module would take most of the time, and few are ever imported.
    options = ("--no-input", "--no-user", "--prefer-binary", "--no-compile")
    return [python, "-I", "-m", "pip", "install", *options]


def _find_uv() -> str | None:
    places = os.pathsep.join([*os.get_exec_path(), os.path.join(folders.home(), ".local", "bin")])
    return shutil.which("uv", path=places)


def _requirements() -> tuple[list[str], dict[str, list[str]]]:
    """The installer's arguments for what is always needed, and the extras."""
    with open(environments.PROJECT_FILE, "rb") as file:
        project = tomllib.load(file)["project"]
    # By a bare name, since uv splits this option's value at spaces.
    pins = shutil.copy(environments.PINS_FILE, environments.plugin_data())
    needed = ["--constraint", os.path.basename(pins), *project["dependencies"]]
    return needed, project["optional-dependencies"]


def _fill(environment: str) -> None:
    """With uv, or else with pip, whose settings for a mirror or a certificate uv does not read."""
    uv = _find_uv()
    try:
        _fill_with(environment, uv)
    except _StepFailed:
        if not (uv and importlib.util.find_spec("ensurepip")):
            raise
        shutil.rmtree(environment, ignore_errors=True)
        _fill_with(environment, None)


def _fill_with(environment: str, uv: str | None) -> None:
    needed, extras = _requirements()
    install = _create(environment, uv)
    check = (environments.python_of(environment), "-I", "-c")
    try:
        _step(*install, "--only-binary", ":all:", *needed, *extras["semantic"])
    except _StepFailed as error:
        if _UNREACHABLE.search(str(error)) or not _NO_WHEEL.search(str(error)):
            raise
    else:
        try:
            _step(*check, "import fastembed, mcp")
            return
        except _StepFailed:
            shutil.rmtree(environment)
            install = _create(environment, uv)
    _step(*install, *needed)
    _step(*check, "import mcp")
    _tell_once("keywords", "local embeddings do not run on this platform; search is by keyword.")


def _awaits_editor_extra() -> str | None:
    """The environment, if the user has set Neovim up and its packages are not there yet."""
    environment = extra.is_set_up() and environments.current()
    if environment and not os.path.exists(os.path.join(environment, _HAS_EDITOR_EXTRA)):
        return environment
    return None


def _add_editor_extra(environment: str) -> None:
    """In place, so that the tools keep working meanwhile."""
    needed, extras = _requirements()
    is_from_uv = "\nuv = " in folders.read_text(os.path.join(environment, "pyvenv.cfg"))
    install = _installer(environment, _find_uv() if is_from_uv else None)
    try:
        _step(*install, *needed, *extras["neovim"])
    except _StepFailed as error:
        log.write("error", f"cannot install pynvim: {scrub(str(error), 2000)}")
        _tell_once("neovim", f"pynvim could not be installed for Neovim. See {log.path()}")
    else:
        folders.write_atomically(os.path.join(environment, _HAS_EDITOR_EXTRA), "")


def _is_used_by_0_4(lock_file: str) -> bool:
    """Release 0.4 holds the file with a record lock, which on Linux `flock` does not see."""
    if sys.platform == "linux":
        with open(lock_file, "ab") as file:
            try:
                os.lockf(file.fileno(), os.F_TLOCK, 0)
            except (BlockingIOError, PermissionError):
                return True
    return False


def _sweep() -> None:
    """Remove what an update or an interrupted build left, unless a session still uses it."""
    current = environments.current()
    for name in folders.names_in(environments.folder()):
        path = os.path.join(environments.folder(), name)
        lock_file = os.path.join(path, environments.LOCK)
        if path == current or not os.path.isdir(path) or _is_used_by_0_4(lock_file):
            continue
        with lock.Lock(lock_file, timeout=0, required=False) as is_unused:
            if not is_unused:
                continue
            folders.remove(os.path.join(path, environments.READY))
        shutil.rmtree(path, ignore_errors=True)


def _build() -> None:
    failure_topic = f"failure-{environments.key()}"
    # A new name each time: the installer of a killed build may still be writing to the last one.
    environment = tempfile.mkdtemp(prefix=f"{environments.key()}-", dir=environments.folder())
    folders.remove(_log_file())
    try:
        _fill(environment)
    except (_StepFailed, OSError) as error:
        folders.write_atomically(_log_file(), scrub(str(error), 20_000))
        _tell_once(failure_topic, _failure())
    else:
        folders.write_atomically(os.path.join(environment, environments.READY), "")
        notices.withdraw(_plugin(), failure_topic)


def _failure() -> str:
    with open(_log_file(), encoding="utf-8") as file:
        output = file.read()
    cause = " ".join(output.strip().rpartition("\n")[2].split())[:200]
    if "ensurepip" in output:
        cause = "this Python lacks venv; install python3-venv or uv"
    elif _UNREACHABLE.search(output):
        cause = "the package index cannot be reached"
    return (
        f"the packages for the memory tools could not be installed ({cause}). Capture and "
        f"briefings work without them, and each new session tries again. See {_log_file()}"
    )


def has_failed() -> bool:
    return os.path.exists(_log_file())


def state() -> str:
    """Why there is no environment yet."""
    try:
        return _failure()
    except FileNotFoundError:
        return f"still {ANNOUNCEMENT}"


def run(wait: float = 0) -> None:
    """One build at a time; `wait` is how long to wait for another."""
    folders.make_private_folder(environments.folder())
    with lock.attempt(environments.plugin_data(), "build", wait) as held:
        if held:
            try:
                if not environments.current():
                    _build()
                if environment := _awaits_editor_extra():
                    _add_editor_extra(environment)
            finally:
                _sweep()


def start() -> subprocess.Popen[bytes] | None:
    """In the background, if there is anything to do."""
    if not environments.current():
        _tell_once(f"download-{environments.key()}", ANNOUNCEMENT)
    elif len(folders.names_in(environments.folder())) == 1 and not _awaits_editor_extra():
        return None
    return launch.detach(launch.command("memory_rlm.setup.plugin.build", stdlib_only=True))


def main() -> None:
    if sys.platform != "win32":
        os.nice(5)
    try:
        run()
    except Exception:
        log.crash("plugin build")
