"""The wiki's files. A page ends in a seal, by which any clone can tell whether it was edited."""

import hashlib
import json
import os
import re
from dataclasses import dataclass

from memory_rlm.core import folders, generated
from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import decoding

DEFAULT = os.path.join("docs", "wiki")
_PROPOSED = ".proposed.md"
_MAX_BYTES = 2_000_000
_SEAL = re.compile(
    rf"^{generated.WIKI_SEAL} sources=(\w+) prose=(\d{{1,9}}) text=(\w+) -->[ \t]*$", re.MULTILINE
)


@dataclass(frozen=True)
class File:
    """A Markdown file in the folder, whoever wrote it. `text` is without the seal."""

    name: str
    text: str = ""
    # A digest of the page as it is without an LLM, and how many of its sources an LLM was sent.
    sources: str = ""
    prose: int = 0
    # We wrote it, and nobody has changed it.
    is_ours: bool = False

    @property
    def is_page(self) -> bool:
        return bool(self.sources) or generated.WIKI_MARKER in self.text[: generated.HEAD_BYTES]


def digest(text: str) -> str:
    """Line ends and the space before them are git's and the editor's doing."""
    lines = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()[:16]


def proposal_for(name: str) -> str:
    return name.removesuffix(".md") + _PROPOSED


def page_of(name: str) -> str:
    """The page that a proposal is for, or else the same name."""
    return name.removesuffix(_PROPOSED) + ".md" if name.endswith(_PROPOSED) else name


def _digest_of_file(name: str, text: str) -> str:
    """A copy under another name is not ours, but a proposal may be moved over its page."""
    return digest(f"{page_of(name)}\n{text}")


def read(folder: str, name: str) -> File | None:
    """None if nothing has that name. A link, a folder or an unreadable file is someone else's."""
    path = os.path.join(folder, name)
    if not os.path.lexists(path):
        return None
    if os.path.islink(path) or not os.path.isfile(path) or os.path.getsize(path) > _MAX_BYTES:
        return File(name)
    try:
        with open(path, "rb") as file:
            whole = decoding.decode(file.read())
    except OSError:
        return File(name)
    if not (seals := _SEAL.findall(whole)):
        return File(name, whole)
    sources, prose, sealed = seals[-1]
    text = _SEAL.sub("", whole).rstrip() + "\n"
    return File(name, text, sources, int(prose), sealed == _digest_of_file(name, text))


def pages(folder: str) -> list[File]:
    """Those that were generated, edited since or not, and the proposals."""
    found = (read(folder, name) for name in folders.names_in(folder) if name.endswith(".md"))
    return [file for file in found if file and file.is_page]


def write(folder: str, name: str, text: str, sources: str, prose: int = 0) -> None:
    seal = f"sources={sources} prose={prose} text={_digest_of_file(name, text)}"
    path = os.path.join(folder, name)
    is_new = not os.path.exists(path)
    os.makedirs(folder, exist_ok=True)
    folders.write_atomically(path, f"{text}\n{generated.WIKI_SEAL} {seal} -->\n")
    if is_new:  # Whoever may read the folder may read the page.
        os.chmod(path, os.stat(folder).st_mode & 0o664)


def shown(project: Project, path: str) -> str:
    """Relative to the checkout, if it is in it."""
    top = project.work_folder
    return os.path.relpath(path, top) if is_within(path, top) else path


def chosen(project: Project, given: str | None) -> str:
    if given is None and project.scope:
        raise MemoryRlmError("a scope has no folder of its own, so give --out")
    folder = os.path.realpath(
        os.path.join(project.work_folder, DEFAULT) if given is None else given
    )
    if given is None and not is_within(folder, project.work_folder):
        raise MemoryRlmError(f"{DEFAULT} is a link out of the project; give a folder with --out")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise MemoryRlmError(f"{shown(project, folder)} is not a folder; give another with --out")
    return folder


def record_path(project: Project) -> str:
    """The list of the folders that were written to. It is saved anew whenever a page changes."""
    return os.path.join(project.state_folder, "wiki.json")


def _recorded(project: Project) -> list[str]:
    return list(folders.read_json(record_path(project)).get("folders", ()))


def record(project: Project, folder: str) -> None:
    """The relative path outlasts a move, and the absolute one is found from other worktrees."""
    paths = dict.fromkeys([shown(project, folder), folder, *_recorded(project)])
    folders.write_atomically(record_path(project), json.dumps({"folders": list(paths)}))


def known(project: Project) -> list[str]:
    """The folders that may hold a wiki of this project, the last one written first."""
    top = project.work_folder
    found = [os.path.realpath(os.path.join(top, path)) for path in _recorded(project)]
    if is_within(default := os.path.realpath(os.path.join(top, DEFAULT)), top):
        found.append(default)
    return [folder for folder in dict.fromkeys(found) if os.path.isdir(folder)]
