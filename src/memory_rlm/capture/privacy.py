"""Files whose contents are never stored, and files that are not recorded at all."""

from __future__ import annotations

from memory_rlm.paths import relative

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.capture.scene import Scene

WITHHELD = "[contents withheld]"

# fmt: off
_SECRET_NAMES = frozenset((
    ".dev.vars", ".envrc", ".git-credentials", ".htpasswd", ".netrc", ".npmrc", ".pgpass",
    ".pypirc", ".credentials.json", "credentials.json", "id_dsa", "id_ecdsa", "id_ed25519",
    "id_rsa", "kubeconfig", "memory-rlm.toml", "secrets.json", "secrets.toml", "secrets.yaml",
    "secrets.yml",
))
_SECRET_ENDINGS = (
    ".env", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".tfstate", ".tfvars",
    ".aws/credentials", ".docker/config.json", ".kube/config",
)
# fmt: on
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
_DIFF_HEADING = "diff --git "
_STORED_REACH = 10_000
_NOT_FILES = ("process.env", "import.meta.env", "os.env")
_SHELL_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`;|&()<>=,:", " "))


def is_secret_file(path: str) -> bool:
    path = path.lower().replace("\\", "/").rstrip("*")
    name = path.rpartition("/")[2]
    if name.endswith(_TEMPLATE_ENDINGS) or name in _NOT_FILES:
        return False
    return (
        name in _SECRET_NAMES
        or name.startswith((".env.", ".env-"))
        or path.endswith(_SECRET_ENDINGS)
    )


def is_excluded(scene: Scene, path: str) -> bool:
    """As in .gitignore, a glob can match a file or any folder above it, at any depth."""
    if not scene.config.capture_exclude_paths:
        return False
    from fnmatch import fnmatchcase
    from os.path import expanduser

    path = f"/{path.strip('/')}/"
    for glob in scene.config.capture_exclude_paths:
        glob = relative(expanduser(glob), scene.roots).removeprefix("**/").removesuffix("/**")
        wanted = glob.strip("/")
        if not any(mark in wanted for mark in "*?["):
            if f"/{wanted}/" in path:
                return True
        elif any(
            fnmatchcase(path, f"*/{form}/*") for form in {wanted, wanted.replace("/**/", "/")}
        ):
            return True
    return False


def _is_guarded(scene: Scene, path: str) -> bool:
    return is_secret_file(path) or is_excluded(scene, path)


def guard_command(scene: Scene, command: str, output: str) -> tuple[str, str]:
    """Leave out what a command may have read from a guarded file or written to one."""
    words = (command[:20_000] + " " + command[20_000:][-20_000:]).translate(_SHELL_PUNCTUATION)
    named = [word for word in dict.fromkeys(words.split()) if _is_guarded(scene, word)]
    if not named:
        return command, output
    bare = command.replace("2>&1", "").replace("2>/dev/null", "")
    if any(sign in bare for sign in (">", "<<", "tee ", "sed ", "perl ", "dotenv ", "write")):
        command = f"[a command that may write to a private file] {WITHHELD}"
    return command, WITHHELD if output else ""


def guard_output(scene: Scene, output: str) -> str:
    """Leave out a guarded file's lines in the output of a wide `grep` or `git diff`."""
    sections = output.split(_DIFF_HEADING)
    for index, section in enumerate(sections[1:], 1):
        heading = section[:1000].partition("\n")[0]
        if _is_guarded(scene, heading.rpartition(" b/")[2]):
            sections[index] = f"{heading}\n{WITHHELD}\n"
    output = _DIFF_HEADING.join(sections)
    if len(output) <= 2 * _STORED_REACH:
        return _without_guarded_matches(scene, output)
    head, tail = output[:_STORED_REACH], output[-_STORED_REACH:]
    middle = output[_STORED_REACH:-_STORED_REACH]
    return _without_guarded_matches(scene, head) + middle + _without_guarded_matches(scene, tail)


def _without_guarded_matches(scene: Scene, output: str) -> str:
    lines = output.split("\n")
    for index, line in enumerate(lines):
        source, colon, _ = line[:300].partition(":")
        if colon and " " not in source and _is_guarded(scene, source):
            # As long as the line, so that nothing unchecked moves into the part that is stored.
            lines[index] = f"{source}: {WITHHELD}".ljust(len(line))
    return "\n".join(lines)
