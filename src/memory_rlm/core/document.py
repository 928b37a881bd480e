"""A Markdown document of the user's: its sections, its links and its ids."""

import hashlib
import re
from dataclasses import dataclass, field

DOCUMENT = "document"
# The collection of the documents that the vault links to. Its folder is the checkout in use.
LINKED = "."
_ID = re.compile(r"\[?(d[0-9a-f]{10})(-[0-9a-f]{6})?\]?")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def id_of(collection: str, path: str) -> str:
    return "d" + digest(collection, path)[:10]


def split_id(item_id: str) -> tuple[str, str | None] | None:
    """The document's id and, if it names one, the section's. None for an id of another kind."""
    match = _ID.fullmatch(item_id.strip().lower())
    return (match[1], match[2] and match[1] + match[2]) if match else None


@dataclass(frozen=True)
class Link:
    """As written. `target` is empty for a link within the same document."""

    target: str
    # What follows the first `#`: headings separated by `#`, or `^` and a block's id.
    anchor: str = ""
    label: str = ""
    line: int = 1
    is_embed: bool = False
    is_wiki: bool = True

    def __str__(self) -> str:
        place = f"{self.target}#{self.anchor}" if self.anchor else self.target
        link = f"[[{place}]]" if self.is_wiki else f"[{self.label}]({place})"
        return f"!{link}" if self.is_embed else link


@dataclass(frozen=True)
class Section:
    """The text from one heading to the next, or a part of it if that is long."""

    id: str
    headings: list[str]
    line: int
    text: str
    # The ids of its blocks, each with its `^`, and of its HTML elements.
    anchors: list[str] = field(default_factory=list)
    # A heading whose subheading follows at once. Its words are found in the sections below.
    is_bare: bool = False


@dataclass(frozen=True)
class Document:
    """An attached, imported or linked file. Of an attachment, only the name is known."""

    collection: str
    path: str
    modified: float = 0
    title: str = ""
    aliases: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    # Its path in the project, if it lies there.
    project_path: str | None = None
    is_attachment: bool = False
    problem: str = ""
    problem_line: int = 1

    @property
    def id(self) -> str:
        return id_of(self.collection, self.path)

    @property
    def name(self) -> str:
        return f"{self.collection}/{self.path}"

    @property
    def is_linked(self) -> bool:
        return self.collection == LINKED

    @property
    def same_as(self) -> str | None:
        """The path of the linked document that is read in place of this file."""
        return self.project_path if self.is_attachment else None


@dataclass(frozen=True)
class Content:
    document: Document
    sections: list[Section] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
