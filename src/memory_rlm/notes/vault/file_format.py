"""Read and write a note as a file. A file is somebody else's text, so all of it is checked."""

import hashlib
import os
import re
import time
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.generated import is_generated
from memory_rlm.core.note import ACTIVE, CLOSED, KINDS, MAX_TEXT_LENGTH, SUPERSEDED, Anchor, Note
from memory_rlm.core.paths import without_local_paths
from memory_rlm.core.project import Project
from memory_rlm.core.redact import remaining_secrets, scrub
from memory_rlm.documents import decoding, front_matter, link_files
from memory_rlm.documents.front_matter import FrontMatter, FrontMatterError

MAX_BYTES = 400_000
KIND_FOLDERS = {
    kind: {"fix": "fixes", "debt": "debt"}.get(kind, f"{kind.replace('_', '-')}s") for kind in KINDS
}
_KINDS = {kind: kind for kind in KINDS} | {
    name.replace("-", "_"): kind for kind, name in KIND_FOLDERS.items()
}
_STATES = (
    dict.fromkeys(("", ACTIVE, "open", "accepted", "current"), ACTIVE)
    | dict.fromkeys((SUPERSEDED, "superceded", "deprecated", "obsolete"), SUPERSEDED)
    | dict.fromkeys((CLOSED, "done", "rejected"), CLOSED)
)
# Each field's names in a file. The first is the one that we write.
NAMES = {
    "uid": ("id",),
    "kind": ("kind",),
    "subject": ("title", "subject"),
    "state": ("status",),
    "superseded_by": ("superseded_by", "superseded-by"),
    "reason": ("reason", "why"),
    "author": ("author", "authors"),
    "created": ("created", "date"),
    "updated": ("updated", "modified"),
    "tags": ("tags", "tag", "keywords"),
    "folder": ("folder",),
    "files": ("files", "file"),
    "symbols": ("symbols", "symbol"),
    "anchors": ("anchors",),
}
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_FILE_HASH = r"(?:\d{1,12}-[0-9a-f]{8})?"
_SYMBOL_HASH = r"[1-9]\d{0,6}(?::[0-9a-f]{8}){2,3}(?: [0-9a-f]{6}){0,100}"
_MAX_ITEMS = 50


@dataclass
class Entry:
    text: str
    kind: str
    uid: str = ""
    subject: str = ""
    state: str = ACTIVE
    superseded_by: str = ""
    reason: str = ""
    author: str = ""
    created: float | None = None
    updated: float | None = None
    tags: list[str] = field(default_factory=list)
    folder: str = ""
    files: list[str] = field(default_factory=list)
    symbols: list[str] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    # What was passed over, while the rest could be used.
    remarks: list[FrontMatterError] = field(default_factory=list, compare=False)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def digest_of_words(said: Entry | Note) -> str:
    return digest_of(ascii([said.kind, said.text, said.subject, said.reason]).encode())


def uid_of(written: str) -> str:
    """The uid for an id in a file, which a person may have made up."""
    written = written.lower()
    is_uid = not written or re.fullmatch("[0-9a-f]{16}", written)
    return written if is_uid else digest_of(ascii(written).encode())


def plain_name(written: str) -> str:
    """An author's name without anything that could pass for one of our labels."""
    name = unicodedata.normalize("NFC", re.sub("<[^<>]*>", "", written[:200]))
    kept = (c if c in ".'’@_-" or unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return " ".join("".join(kept).split())[:60]


@lru_cache(maxsize=1024)
def _scrubbed(text: str, patterns: tuple[str, ...]) -> str:
    """Authors, tags and paths recur from file to file."""
    return scrub(text, MAX_TEXT_LENGTH, patterns).strip()


@lru_cache(maxsize=4096)
def _stays_within(work_folder: str, path: str) -> bool:
    return is_within(os.path.realpath(os.path.join(work_folder, path)), work_folder)


def is_project_path(project: Project, path: str) -> bool:
    is_odd = not path or re.search(r"^[/~]|^\w:|\0|(?:^|/)\.\.(?:/|$)", path)
    return not is_odd and _stays_within(project.work_folder, path)


def item_of(project: Project, name: str, written: str) -> str:
    """One of a file's tags, files or symbols, as its note has it."""
    item = _scrubbed(written, tuple(project.config.capture_secret_patterns))
    if name == "files":
        return item.replace("\\", "/").removeprefix("./").rstrip("/")
    return item.lower() if name == "tags" else item


def _word(written: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", written).lower().rstrip("."))


def _kind(head: FrontMatter, path: str) -> str:
    if (written := head.text("kind")) and _word(written) not in _KINDS:
        raise head.error("kind", f"must be one of {', '.join(KINDS)}")
    hints = map(_word, [written, head.text("type"), *reversed(path.split("/")[:-1])])
    return next((_KINDS[hint] for hint in hints if hint in _KINDS), "fact")


def _anchor(project: Project, given: Any) -> Anchor | None:
    if not isinstance(given, dict):
        return None
    fields = FrontMatter(given, "", 0)
    path, symbol, digest = map(fields.text, ("file", "symbol", "hash"))
    is_valid = re.fullmatch(_SYMBOL_HASH if symbol else _FILE_HASH, digest)
    if not (is_valid and is_project_path(project, path)):
        return None
    certain = fields.text("certain").lower() not in ("false", "no")
    return {"file": path, "symbol": symbol, "hash": digest, "certain": certain}


def parse(project: Project, path: str, data: bytes) -> Entry | None:
    """Read a file. None if it is no note, such as a bare link. Raises FrontMatterError."""

    def safe(text: str) -> str:
        return text and _scrubbed(text, tuple(project.config.capture_secret_patterns))

    if len(data) > MAX_BYTES:
        raise FrontMatterError(f"over {MAX_BYTES // 1000} KB is too much for a note", 0)
    source = decoding.decode(data)
    for pattern, problem in ((_CONFLICT, "a merge conflict's marker"), ("\0", "not text")):
        if found := re.search(pattern, source):
            raise FrontMatterError(problem, source.count("\n", 0, found.start()) + 1)
    if is_generated(source):
        return None
    head = front_matter.split(source)
    subject = safe(head.text(*NAMES["subject"]))
    text = safe(head.body) or subject
    if text in ("", "[private]"):
        if head.text("id") and not link_files.target_of(head):
            raise FrontMatterError("the note has no text below its front matter", head.body_line)
        return None
    if (state := _word(head.text("status"))) not in _STATES:
        raise head.error("status", f"must be {ACTIVE}, {SUPERSEDED} or {CLOSED}")

    entry = Entry(text, _kind(head, path), uid_of(head.text("id")), subject, _STATES[state])
    successor = uid_of(head.text(*NAMES["superseded_by"]))
    if successor and (not state or entry.state == SUPERSEDED):
        entry.state, entry.superseded_by = SUPERSEDED, successor
    entry.reason = safe(head.text(*NAMES["reason"]))
    entry.author = plain_name(safe(head.text(*NAMES["author"])))
    entry.tags = list(dict.fromkeys(item_of(project, "tags", t) for t in head.tags[:_MAX_ITEMS]))
    parts = map(str.strip, re.split(r"[/\\]", safe(head.text("folder"))))
    entry.folder = "/".join(part for part in parts if part.strip("."))
    paths = (item_of(project, "files", p) for p in head.items(*NAMES["files"])[:_MAX_ITEMS])
    entry.files = [path for path in paths if is_project_path(project, path)]
    entry.symbols = [safe(each) for each in head.items(*NAMES["symbols"])[:_MAX_ITEMS]]
    given = head.fields.get("anchors")
    anchors = given if isinstance(given, list) else []
    for each in anchors[:_MAX_ITEMS]:
        anchor = _anchor(project, each)
        if anchor and (about := f"{anchor['file']} {anchor['symbol']}".strip()) == safe(about):
            entry.anchors.append(anchor)
    for name in ("created", "updated"):
        try:
            setattr(entry, name, head.date(*NAMES[name]))
        except FrontMatterError as error:
            entry.remarks.append(error)
    return entry


_SLUG_CHARS = 48


def public_text(project: Project, note: Note, text: str) -> str:
    """The text without this machine's paths or its sessions' ids. A secret is refused."""
    if found := remaining_secrets(text, project.config.capture_secret_patterns):
        raise MemoryRlmError(
            f"{note.id} holds a secret ({found[0][2]}); `memory-rlm doctor --fix` redacts it"
        )
    text = without_local_paths(project, text)
    for session in {piece.session_id or "" for piece in note.evidence}:
        text = text.replace(session, "[session]") if len(session) >= 8 else text
    return text and re.sub("\r\n?", "\n", scrub(text, 10**6)).strip()


def entry_of(project: Project, note: Note) -> Entry:
    """What is shared of a note: no evidence, earlier texts, metadata, confidence or pin."""

    def public(text: str) -> str:
        return public_text(project, note, text)

    return Entry(
        public(note.text),
        note.kind,
        note.uid,
        subject=public(note.subject),
        reason=public(note.reason),
        created=int(note.created),
        tags=[public(tag) for tag in note.tags],
        folder=public(note.folder),
        files=[public(path) for path in note.files if is_project_path(project, path)],
        symbols=[public(name) for name in note.symbols],
        anchors=[each for each in note.anchors or () if is_project_path(project, each["file"])],
    )


def path_for(entry: Entry, by_text: bool = False) -> str:
    """The path for a new file, in ASCII, which every file system and git client keeps."""
    name = entry.text if by_text else entry.subject or entry.text
    letters = unicodedata.normalize("NFKD", name[:400].casefold())
    words = re.findall("[a-z0-9]+", re.sub("['’\u0300-\u036f]", "", letters))
    slug = "-".join(words)
    if len(slug) > _SLUG_CHARS:
        slug = slug[: _SLUG_CHARS + 1].rpartition("-")[0]
    return f"{KIND_FOLDERS[entry.kind]}/{slug or 'note'}-{entry.uid[:8]}.md"


def block(name: str, entry: Entry) -> str:
    import yaml

    key, value = NAMES[name][0], getattr(entry, name)
    if not value or (name == "state" and value == ACTIVE):
        return ""
    if name in ("created", "updated"):
        return f"{key}: {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(value))}\n"
    if name == "anchors":
        value = [{k: v for k, v in each.items() if v not in ("", True)} for each in value]
    dumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    style = None if isinstance(value, list) else False
    written: str = yaml.dump(
        {key: value},
        Dumper=dumper,
        default_flow_style=style,
        allow_unicode=True,
        sort_keys=False,
        width=100_000,
    )
    return written


def render(entry: Entry) -> str:
    return f"---\n{''.join(block(name, entry) for name in NAMES)}---\n\n{entry.text}\n"


def is_rendered(source: str, entry: Entry) -> bool:
    """Whether a file holds just what we would write for it, with its keys in any order."""
    return bool(entry.uid) and sorted(source.split("\n")) == sorted(render(entry).split("\n"))
