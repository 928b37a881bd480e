"""Find the file and section that each link means, as Obsidian does, and the broken ones."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from memory_rlm.core.document import LINKED, Document, Link, Section
from memory_rlm.core.project import Project
from memory_rlm.documents import attached, host_folder
from memory_rlm.documents.index import DocumentIndex

_LINK_IN_HEADING = re.compile(r"(?<=\])\([^()]*\)")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").lower()


class Resolver:
    """A link is looked up in its own collection only, or in all if it comes from elsewhere."""

    def __init__(self, files: Iterable[Document]) -> None:
        self._by_name: dict[str, list[Document]] = {}
        self._by_alias: dict[str, list[Document]] = {}
        self._collections: set[str] = set()
        files = sorted(files, key=lambda file: (len(file.path), file.path, file.collection))
        self._linked = {file.path: file for file in files if file.is_linked}
        self._twins = {file.same_as: file for file in files if file.same_as}
        for file in files:
            self._collections.add(file.collection)
            self._by_name.setdefault(_folded(posixpath.basename(file.path)), []).append(file)
            for alias in self._meant(file).aliases:
                self._by_alias.setdefault(_folded(alias), []).append(file)

    def _meant(self, file: Document) -> Document:
        return self._linked.get(file.same_as or "", file)

    def file(self, link: Link, source: Document | None = None) -> Document | None:
        """A linked document also keeps its place in the attached or imported folder it lies in."""
        twin = self._twins.get(source.path) if source and source.is_linked else None
        found = (twin and self._find(link, twin)) or self._find(link, source)
        return found and self._meant(found)

    def _find(self, link: Link, source: Document | None) -> Document | None:
        if not link.target:
            return source
        collection = source.collection if source else None
        folder = posixpath.dirname(source.path) if source else ""
        for ending in ("", ".md", ".markdown"):
            if found := self._by_path(
                replace(link, target=link.target + ending), collection, folder
            ):
                return found
        for file in self._by_alias.get(_folded(link.target), ()):
            if collection in (None, file.collection):
                return file
        name, _, rest = link.target.partition("/")
        if not source and rest and name in self._collections:
            return self._find(replace(link, target=rest), Document(name, ""))
        return None

    def _by_path(self, link: Link, collection: str | None, folder: str) -> Document | None:
        wanted, folder = _folded(link.target), _folded(folder)
        named = [
            (_folded(file.path), file)
            for file in self._by_name.get(posixpath.basename(wanted), ())
            if collection in (None, file.collection)
        ]
        # Where names differ only in case, the one that is spelt as in the link comes first.
        named.sort(key=lambda pair: not pair[1].path.endswith(posixpath.basename(link.target)))
        beside = posixpath.normpath(posixpath.join(folder, wanted))
        if wanted.startswith("/"):
            places, anywhere = [wanted[1:]], False
        elif wanted.startswith(("./", "../")):
            places, anywhere = [beside], False
        else:
            places, anywhere = [wanted] if link.is_wiki else [beside, wanted], True
        found = [file for place in places for path, file in named if path == place]
        if anywhere and not found:
            ending = [(path, file) for path, file in named if path.endswith(f"/{wanted}")]
            ending.sort(key=lambda pair: not pair[0].startswith(f"{folder}/"))
            found = [file for _, file in ending]
        return next(iter(found), None)


def _letters(heading: str) -> str:
    """A link drops a heading's punctuation, and GitHub's form of it has hyphens for spaces."""
    plain = _folded(_LINK_IN_HEADING.sub("", heading))
    return "".join(filter(str.isalnum, plain)) or plain.strip()


def section_at(anchor: str, sections: list[Section]) -> Section | None:
    """The section that a block's id, a heading or a chain of headings names."""
    for section in sections:
        if anchor.lower() in map(str.lower, section.anchors):
            return section
    if anchor.startswith("^"):
        return None
    if found := _headed(anchor, sections):
        return found[0]
    # GitHub numbers the repeats of a heading.
    if repeat := re.fullmatch(r"(.+)-(\d{1,3})", anchor):
        return next(iter(_headed(repeat[1], sections)[int(repeat[2]) :]), None)
    return None


def _headed(anchor: str, sections: list[Section]) -> list[Section]:
    *upper, last = [_letters(part) for part in anchor.split("#") if part.strip()] or [""]
    found = []
    for section in sections:
        if section.headings and _letters(section.headings[-1]) == last:
            above = map(_letters, section.headings[:-1])
            if all(heading in above for heading in upper):
                found.append(section)
    return found


@dataclass(frozen=True)
class Resolved:
    source: Document
    link: Link
    target: Document | None
    section_id: str | None = None

    @property
    def lacks_anchor(self) -> bool:
        """Whether the target is a document without the linked heading or block."""
        is_read = self.target is not None and not self.target.is_attachment
        return is_read and bool(self.link.anchor) and not self.section_id


@dataclass(frozen=True, order=True)
class Fault:
    name: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.name}:{self.line}: {self.text}"


def resolved(index: DocumentIndex, document_id: str | None = None) -> Iterator[Resolved]:
    """Resolve the links of one document or of all. A new file fixes a link at once."""
    files = {file.id: file for file in index.files()}
    resolver, outline = Resolver(files.values()), cache(index.outline)
    for source_id, link in index.links(document_id):
        if source := files.get(source_id):
            target = resolver.file(link, source)
            section = (
                section_at(link.anchor, outline(target.id)) if target and link.anchor else None
            )
            yield Resolved(source, link, target, section.id if section else None)


def _leads_elsewhere(project: Project, each: Resolved, folder: str | None) -> bool:
    """An ordinary link may lead to a folder, or out to the code. Of a copy, we cannot tell."""
    target = each.link.target
    path = posixpath.normpath(posixpath.join(posixpath.dirname(each.source.path), target))
    if each.link.is_wiki:
        # Of the checkout, only the linked files are known.
        return each.source.is_linked
    if folder is None:
        return path.startswith(("..", "/")) or not posixpath.splitext(path)[1]
    base = project.root if target.startswith("/") and not each.source.is_linked else folder
    return os.path.exists(os.path.join(base, path.lstrip("/")))


def broken(project: Project, index: DocumentIndex) -> list[Fault]:
    folders = {folder.name: folder.path for folder in attached.listed(project)}
    folders[LINKED] = project.work_folder
    faults = []
    for each in resolved(index):
        source, link = each.source, each.link
        if source.collection == host_folder.NAME:
            continue  # Claude links to notes that it may write one day.
        if each.target and each.lacks_anchor:
            what = "block" if link.anchor.startswith("^") else "heading"
            faults.append(Fault(source.name, link.line, f"{link} leads to no such {what}"))
        elif not each.target and not _leads_elsewhere(
            project, each, folders.get(source.collection)
        ):
            faults.append(Fault(source.name, link.line, f"{link} leads to no file"))
    return sorted(faults)


def unreadable(index: DocumentIndex) -> list[Fault]:
    faults = []
    for file in index.files():
        if file.problem and (file.is_attachment or file.collection != host_folder.NAME):
            text = f"not read: {file.problem}" if file.is_attachment else file.problem
            faults.append(Fault(file.name, file.problem_line, text))
    return sorted(faults)
