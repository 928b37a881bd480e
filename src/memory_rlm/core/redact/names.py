"""Telling names: what an identifier such as `DB_PASSWORD` says of the value beside it."""

from __future__ import annotations

from functools import lru_cache

from memory_rlm.core.redact.table import STEMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# How much a name tells. A VAGUE one, such as `token` or `key`, also has everyday meanings.
NOTHING, VAGUE, SECRET, PASSWORD = range(4)

_MAX_LENGTH = 80
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_SUFFIXES = frozenset(
    """b64 backup base base64 confirm confirmation current data default dev development hex live
    local new old plain plaintext prod production raw staging str string test v val
    value""".split()
)
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "passwort")
_SHORT_FORMS = ("pass", "pwd", "pw", "psk")
_ACCOUNTS = frozenset(
    """admin app auth basic bind cert database db default email ftp imap key keystore ldap login
    mail master mongo mq my mysql pg postgres proxy rabbitmq redis require root sa sftp smtp sql
    src dest ssh store sudo user vpn wifi wpa""".split()
)
_OTHER_PASSES = frozenset(
    """all can did fastcgi final first grpc is last multi must next one per render second should
    single test tests third to two uwsgi""".split()
)
_SECRET_KEYS = frozenset(
    """access account admin api app application auth client consumer crypto deploy encryption hmac
    jwt licence license master preshared priv private role secret service shared signing
    subscription""".split()
)
_SECRET_TOKENS = _SECRET_KEYS | frozenset(
    "bearer bot github gitlab npm oauth personal refresh session slack vault".split()
)
_HARMLESS = frozenset(
    """anon cache cancellation composite continuation cursor dedup dedupe foreign host
    idempotency index lock lookup map max next object page pagination partition primary pub public
    publishable query routing row sort storage unique""".split()
)


def words_of(name: str) -> list[str]:
    """Of snake case, camel case and the like, in lower case and without digits."""
    letters = []
    for before, letter, after in zip(f" {name}", name, f"{name[1:]} ", strict=False):
        if letter.isupper() and (before.islower() or after.islower()):
            letters.append(" ")
        letters.append(letter if letter.isalpha() else " ")
    return "".join(letters).lower().split()


@lru_cache(maxsize=4096)
def strength(name: str, word_before: str = "") -> int:
    """`word_before` is the other half of a name such as `api key` or `db.pass`."""
    words = words_of(name)
    while words and words[-1] in _SUFFIXES:
        words.pop()
    if not words:
        return NOTHING
    last = words[-1]
    owner = [word_before.lower(), *words][-2]
    is_variable = name.isupper() and len(words) > 1
    if last.endswith(_PASSWORD_ENDINGS) or (owner, last) in (("pass", "word"), ("pass", "phrase")):
        return PASSWORD
    for form in _SHORT_FORMS:
        if last.removesuffix(form) in _ACCOUNTS and last.endswith(form):
            return PASSWORD
        if last == form:
            is_clear = owner in _ACCOUNTS or (form != "pass" and name != "PWD")
            is_clear = is_clear or ("_" in name and len(words) > 1 and owner not in _OTHER_PASSES)
            return PASSWORD if is_clear else VAGUE
    if (owner in _HARMLESS and last in ("key", "token")) or (owner, last) == ("existing", "secret"):
        return NOTHING
    if last.endswith("secret"):
        return SECRET
    for noun, owners in (("key", _SECRET_KEYS), ("token", _SECRET_TOKENS)):
        if last == noun:
            return SECRET if owner in owners or (is_variable and noun == "token") else VAGUE
        if last.endswith(noun) and last.removesuffix(noun) in owners:
            return SECRET
    if last in ("auth", "authorization", "credential", "credentials", "creds", "salt", "sig"):
        return VAGUE
    return SECRET if last == "pat" and is_variable else NOTHING


def find(text: str, lowered: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and strength of each telling name. `lowered` is as long as `text`."""
    ends = set()
    for stem in STEMS:
        position = lowered.find(stem)
        while position >= 0:
            before = text[max(position - _MAX_LENGTH, 0) : position]
            after = text[position : position + _MAX_LENGTH]
            lead = before.rstrip(_LETTERS)
            start = position - len(before) + len(lead)
            end = position + len(after) - len(after.lstrip(_LETTERS))
            if end not in ends:
                ends.add(end)
                lead = lead[:-1] if lead.endswith((" ", ".")) else ""
                if tells := strength(text[start:end], lead[len(lead.rstrip(_LETTERS)) :]):
                    yield start, end, tells
            position = lowered.find(stem, end)
