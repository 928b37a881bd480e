"""What is withheld: secret files, excluded files, and the output of commands that print secrets."""

from __future__ import annotations

import os
import re

from memory_rlm.core import folders, generated
from memory_rlm.core.paths import relative
from memory_rlm.core.redact.table import STEMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from memory_rlm.capture.context import EventContext
    from memory_rlm.core.config import Config

# Where a command can begin.
_FIRST = r"(?:^|[\n;&|(]|(?:-c|ssh \S{1,99}) [\"']?|-- |sudo |exec )[ \t]{0,20}"
_LAST = r"[ \t]{0,20}(?:$|[\n;&)\"']|2>)"
_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"

# Triggers, pattern, example. A pattern is compiled only if the lower-cased command holds a trigger.
# fmt: off
PRINTERS: tuple[tuple[tuple[str, ...], str, str], ...] = (
    (("op read", "op item", "op inject", "op document", "bw get", "bw list", "lpass "),
     r"\b(?:op (?:read|item get|inject|document get)|bw (?:get|list items)|lpass show)\b",
     "op read op://dev/db/password"),
    (("pass show", "gopass ", "secret-tool ", "keyring get", "-password", "get-secret"),
     r"\b(?:(?:go)?pass show|secret-tool (?:lookup|search)|keyring get|get-secret(?:-value)?"
     r"|find-(?:generic|internet)-password|get-(?:login|random)-password)(?![\w-])",
     "security find-generic-password -s shop -w"),
    (("pass ",), _FIRST + r"pass [\w.-]{1,80}/", "pass shop/db"),
    (("vault ", "bao "),
     r"\b(?:vault|bao) (?:kv get|read|login|view|token create|print token|operator init|unwrap)\b",
     "vault kv get kv/shop"),
    (("terraform", "tofu ", "terragrunt"),
     rf"\b(?:terraform|tofu|terragrunt) (?:-chdir\S{{1,200}} )?"
     rf"(?:output{_ARGUMENTS} (?:-raw|-json|\w)"
     r"|state pull|show -json)", "terraform output -raw db_url"),
    (("secret",),
     rf"\b(?:kubectl|oc|k) {_ARGUMENTS}(?:get {_ARGUMENTS}secrets?\b|view-secret)"
     r"|secrets versions access|secret (?:show|download)\b|--show-secrets|secrets:show"
     r"|\b(?:doppler|infisical) secrets|user-secrets list|(?:rails|rake) secret\b",
     "kubectl get secret db -o yaml"),
    (("token",),
     r"\b(?:auth(?::| )token|(?:print|get)-(?:access|identity|session|authorization)-token"
     r"|get-token|create token|tokens? create|--show-token)\b", "gh auth token"),
    (("aws ",),
     rf"\baws {_ARGUMENTS}(?:--with-decryption|configure (?:get|export-credentials)|assume-role"
     r"|create-access-key|kms decrypt)", "aws ssm get-parameter --name db --with-decryption"),
    (("az ",),
     rf"\baz {_ARGUMENTS}(?:keys list|list-keys|credential (?:show|reset)|create-for-rbac"
     r"|connection-string|appsettings list)", "az storage account keys list"),
    (("heroku ", "railway ", "netlify ", "dokku ", "dotenv"),
     r"\b(?:(?:heroku|dokku) config(?!:(?:un)?set)|railway variables|netlify env:(?:get|list)"
     r"|dotenvx? (?:get|list))", "heroku config:get DATABASE_URL"),
    (("sops ", "gpg ", "age -"),
     rf"\b(?:sops|gpg|age)(?= ){_ARGUMENTS} (?:-d|(?:--)?decrypt|--export-secret-keys?)\b",
     "sops -d prod.enc.yaml"),
    (("credential", "config view"),
     r"credentials:(?:show|fetch)|git credential(?:-\w{1,20})? (?:fill|get)"
     rf"|config view{_ARGUMENTS}--raw", "git credential fill"),
    (("openssl rand", "genkey", "pwgen", "secrets.token_", "age-keygen"),
     r"\b(?:openssl rand|wg genkey|pwgen|print\(secrets\.token_|age-keygen)",
     "openssl rand -hex 32"),
    ((" env", "\nenv", ";env", "'env", '"env', "printenv", "export -p"),
     rf"(?:{_FIRST}(?:env|export -p)|\bprintenv|\b(?:exec|run) {_ARGUMENTS} env|\w env:)"
     rf"(?:{_LAST}| ?\|)", "docker exec api env"),
)
# fmt: on
_TRIGGERS = {trigger for triggers, _, _ in PRINTERS for trigger in triggers}
# These print a secret if they name one: `echo $API_TOKEN`, but not `echo $HOME`.
_OF_A_VARIABLE = (
    r"(?:\b(?:echo|printf|write-(?:host|output))\b[^\n|;&]{0,200}(?:\$\{?|\$env:|%)"
    r"|(?:^|[\n;] {0,9})\$env:|\bprintenv [\w -]{0,200}|getenvironmentvariable\(."
    r"|(?:print|console\.log|puts|node -p)[^\n;]{0,200}env[\w.]{0,20}\W{1,3}"
    r"|\b(?:jq|yq) [^\n|;&]{0,200}\.|config(?:ure)? (?:--)?get [^\s]{0,200})$"
)
_VARIABLE_SIGNS = ("$", "%", "printenv", "env[", "env.", "environ", "getenv", "jq ", "yq ", "get ")
_VIEWERS = ("cat ", "head ", "tail ", "sed ", "get-content ")
_OF_A_FILE = rf"\b(?:{'|'.join(_VIEWERS)})[^\n|;&<>'\"]{{0,200}}$"


def _is_substituted(command: str, position: int) -> bool:
    start, end = max(position - 300, 0), position + 1
    return command.rfind("$(", start, end) > command.rfind(")", start, end)


def _named_places(command: str, lowered: str) -> Iterator[int]:
    """A variable with a telling name, or such a file without an ending, like `deploy_key`."""
    from memory_rlm.core.redact import names

    for start, end, _ in names.find(command, lowered):
        before = lowered[max(start - 200, 0) : start]
        # `${TOKEN:+set}` only says whether there is one.
        if command.startswith((":+", "+"), end):
            continue
        if any(sign in before for sign in _VARIABLE_SIGNS) and re.search(_OF_A_VARIABLE, before):
            yield start
        is_file = command[end : end + 1] in " \n;|" and any(sign in before for sign in _VIEWERS)
        if is_file and re.search(_OF_A_FILE, before):
            yield start


def _places(command: str) -> Iterator[int]:
    """Where the command prints a secret."""
    lowered = command.lower()
    present = set(filter(f" {lowered}".__contains__, _TRIGGERS))
    for triggers, pattern, _ in PRINTERS:
        if not present.isdisjoint(triggers):
            yield from (match.start() for match in re.finditer(pattern, lowered))
    if any(map(lowered.__contains__, STEMS)):
        yield from _named_places(command, lowered)


def prints_secret(command: str) -> bool:
    """What `$(…)` gives to another program is not printed, unless that may echo it."""
    command = command.strip().replace("\u0130", "i")
    may_echo = "echo" in command or "print" in command.replace("print-", "")
    return any(may_echo or not _is_substituted(command, place) for place in _places(command))


WITHHELD = "[contents withheld]"

# fmt: off
_SECRET_NAMES = frozenset((
    ".dev.vars", ".envrc", ".git-credentials", ".htpasswd", ".netrc", ".npmrc", ".pgpass",
    ".pypirc", ".credentials.json", "credentials.json", "id_dsa", "id_ecdsa", "id_ed25519",
    "id_rsa", "kubeconfig", "memory-rlm.toml", "secrets.json", "secrets.toml", "secrets.yaml",
    "secrets.yml", ".boto", ".my.cnf", ".s3cfg", ".secret", ".secrets", ".token", ".vault-token",
    ".vault_pass", "_netrc", "credentials.toml", "credentials.tfrc.json", "password.txt",
    "passwords.txt", "secret.txt", "secrets.txt", "service-account.json", "token.txt",
))
_SECRET_ENDINGS = (
    ".env", ".jks", ".key", ".keystore", ".p12", ".pem", ".pfx", ".tfstate", ".tfvars",
    ".aws/credentials", ".docker/config.json", ".kube/config", ".p8", ".ppk", ".tfstate.backup",
    ".cargo/credentials", ".gem/credentials", "gh/hosts.yml", "_credentials.json", "/environ",
    "/etc/shadow",
)
# fmt: on
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
_DIFF_HEADING = "diff --git "
_STORED_REACH = 10_000
_MAX_MARKS_IN_A_PATH = 8
_OBJECTS_WITH_ENV = ("process", "meta", "os", "self", "this", "c", "ctx", "context", "Bun", "Deno")
_KEY_NAMES = ("api", "master", "priv", "prod", "secret", "server", "ssl", "tls")
# fmt: off
_WRITERS = (
    "tee ", "sed -i", "perl -", "dotenv set", ".write", "writefile", "appendfile", "add-content",
    "set-content", "out-file", "tee-object", "new-item", "::writeall", "::appendall",
)
# fmt: on
_WRITER_ALIASES = {"ac", "ni", "sc"}
_LOADERS = {"source", ".", "--env-file"}
_PRINTERS = {"config", "echo", "env", "export", "printenv", "printf"}
_SHELL_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`;|&()<=,:", " "))


def is_secret_file(path: str) -> bool:
    path = path.lower().replace("\\", "/").rstrip("*")
    name = path.rpartition("/")[2]
    if name.endswith(_TEMPLATE_ENDINGS):
        return False
    return (
        name in _SECRET_NAMES
        or name.startswith((".env.", ".env-"))
        or path.endswith(_SECRET_ENDINGS)
        or "/run/secrets/" in path
    )


def normalised_globs(config: Config, roots: list[str]) -> list[str]:
    """The excluded paths. A session started above an excluded project must not record it either."""
    projects = [each for each in config.capture_exclude_projects if each.startswith(("/", "~"))]
    excluded = (*config.capture_exclude_paths, *projects)
    globs = (relative(os.path.expanduser(glob), roots) for glob in excluded)
    return [glob.removeprefix("**/").removesuffix("/**").strip("/") for glob in globs]


def matches_any(globs: list[str], path: str) -> bool:
    """As in .gitignore, a glob can match a file or any folder above it, at any depth."""
    return any(folders.is_matched(path, glob, at_any_depth=True) for glob in globs)


def is_excluded(context: EventContext, path: str) -> bool:
    # Claude Code's notes to itself are no work on the project, and are searched where they lie.
    if path.endswith(".md"):
        from memory_rlm.core import auto_memory

        if auto_memory.holds(path):
            return True
    if context.excluded_globs is None:
        context.excluded_globs = normalised_globs(context.config, context.roots)
    return bool(context.excluded_globs) and matches_any(context.excluded_globs, path)


def is_pack(context: EventContext, path: str) -> bool:
    """A context pack or a wiki page says what the memory already holds."""
    return any(generated.is_generated_file(os.path.join(root, path)) for root in context.roots)


def _is_code(word: str) -> bool:
    """Among a command's words, `item.key` and `process.env` are code, not files."""
    stem, _, ending = word.rpartition(".")
    return (ending == "env" and stem.rpartition(".")[2] in _OBJECTS_WITH_ENV) or (
        ending == "key" and "/" not in word and not any(name in stem for name in _KEY_NAMES)
    )


def _is_guarded(context: EventContext, word: str) -> bool:
    return (is_secret_file(word) and not _is_code(word)) or is_excluded(context, word)


def _is_withheld(context: EventContext, word: str) -> bool:
    return _is_guarded(context, word) or _names_pack(context, word)


def _names_pack(context: EventContext, word: str) -> bool:
    return word.endswith(generated.USUAL_ENDINGS) and is_pack(context, word)


def guard_command(context: EventContext, command: str, output: str) -> tuple[str, str]:
    """Leave out an output that may be a secret, and a command that writes to a guarded file."""
    text = command[:20_000] + " " + command[20_000:][-20_000:]
    words = text.replace(">", " > ").translate(_SHELL_PUNCTUATION).split()
    if generated.is_shown_in(output) or any(_names_pack(context, word) for word in set(words)):
        output = WITHHELD if output else ""
    if output and prints_secret(text):
        output = WITHHELD
    guarded = {word for word in set(words) if _is_guarded(context, word)}
    if not guarded:
        return command, output
    before = {words[i - 1] if i else "" for i, word in enumerate(words) if word in guarded}
    lowered = text.lower()
    if before & {">", *_WRITER_ALIASES} or any(sign in lowered for sign in _WRITERS):
        return "", ""
    if before <= _LOADERS and _PRINTERS.isdisjoint(words):
        return command, output
    return command, WITHHELD if output else ""


def guard_output(context: EventContext, output: str) -> str:
    """Leave out a guarded file's lines in the output of a wide `grep` or `git diff`."""
    if len(output) <= 2 * _STORED_REACH:
        return _guard_lines(context, output, "")
    # Only the ends are stored. Padding keeps the unchecked middle from moving into them.
    start = output.rfind(_DIFF_HEADING, 0, -_STORED_REACH + len(_DIFF_HEADING))
    heading = output[start : start + 1000].partition("\n")[0] if start >= 0 else ""
    head = _guard_lines(context, output[:_STORED_REACH], "").ljust(_STORED_REACH)
    tail = _guard_lines(context, output[-_STORED_REACH:], heading).rjust(_STORED_REACH)
    return "".join([head, output[_STORED_REACH:-_STORED_REACH], tail])


def _begins_with_withheld_file(context: EventContext, start: str) -> bool:
    marked, end = start.replace("-", ":"), -1
    for _ in range(_MAX_MARKS_IN_A_PATH):
        if (end := marked.find(":", end + 1)) < 0:
            break
        if _is_withheld(context, start[:end]):
            return True
    return False


def _guard_lines(context: EventContext, output: str, diff_heading: str) -> str:
    kept: list[str] = []
    in_guarded_diff = _is_withheld(context, diff_heading.rpartition(" b/")[2])
    for line in output.split("\n"):
        if line.startswith(_DIFF_HEADING):
            in_guarded_diff = _is_withheld(context, line.rpartition(" b/")[2])
        # grep puts `path:` before a match and `path-` before its context.
        start = line[:200].partition(" ")[0]
        if not in_guarded_diff and not _begins_with_withheld_file(context, start):
            kept.append(line)
        elif kept[-1:] != [WITHHELD]:
            kept.append(WITHHELD)
    return "\n".join(kept)
