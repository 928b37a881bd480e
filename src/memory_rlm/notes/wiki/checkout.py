"""What the wiki takes from the checkout: its files, their symbols, and what they say of it."""

import os
import posixpath
import re
from contextlib import suppress

from memory_rlm.capture import privacy
from memory_rlm.code.index import CodeIndex, Definition
from memory_rlm.core import git
from memory_rlm.core.project import Project
from memory_rlm.documents import scanning
from memory_rlm.notes.wiki import manifest, wording
from memory_rlm.notes.wiki.areas import is_auxiliary

_GUIDE = (
    r"(?i)(?:docs?/)?(?:readme|contributing|architecture|design|development|agents|claude)"
    r"\.(?:md|rst|txt)|docs?/(?:architecture|design)/[^/]+\.md"
)
_MAX_GUIDES = 10
_MAX_SYMBOLS = 12
_MIN_PUBLIC = 4
_MINOR_KINDS = ("variable", "constant", "macro", "rule", "id", "index")
_PACKAGE_COMMENT = r"(?m)^// Package .*\n(?://.*\n)*(?=package )"
_PACKAGE_DOCSTRING = r'(?s)\A(?:#[^\n]*\n|\s)*"""(.*?)"""'
# As Claude Code spells a folder in the name of its transcripts.
_SPELLED_HOME = r"(?<!\w)(?:[A-Z]-)?-(?:Users|home)-\w"


def _outside_functions(outline: list[Definition]) -> list[Definition]:
    """Without methods, and without what is local to a function."""
    found, function_end = [], 0
    for each in outline:
        if each.line > function_end and each.kind != "method":
            found.append(each)
        if each.kind in ("function", "method"):
            function_end = max(function_end, each.end_line)
    return found


def _is_public(symbol: Definition) -> bool:
    return not symbol.file.endswith(".go") or symbol.name[0].isupper()


class Checkout:
    """Only the files that teammates have too: those that git tracks, once it tracks any."""

    def __init__(self, project: Project, index: CodeIndex, exclude: list[str]) -> None:
        self.project = project
        self.index = index
        top = project.work_folder
        self._globs = privacy.normalised_globs(project.config, [top, project.root])
        self._globs += [manifest.as_glob(each).removeprefix("**/") for each in exclude]
        listing = git.run(top, "ls-files", "-z") if project.checkout else None
        tracked = set((listing or "").split("\0"))
        indexed = index.languages()
        self.files = {
            path
            for path in tracked & indexed.keys() or indexed
            if not self.is_excluded(path) and os.path.isfile(os.path.join(top, path))
        }
        self.sources = sorted(path for path in self.files if indexed[path])
        self._ranked = index.ranked(len(indexed), [])

    def is_excluded(self, path: str) -> bool:
        return privacy.matches_any(self._globs, path)

    def may_show(self, text: str) -> bool:
        """Not if it names an excluded path."""
        words = (
            re.findall(r"[^\s`'\"“”()\[\]<>,;:]+", text.replace("\\", "/")) if self._globs else []
        )
        is_excluded = any(self.is_excluded(word.rstrip(".!?")) for word in words)
        return not is_excluded and not re.search(_SPELLED_HOME, text)

    def guides(self) -> list[str]:
        """The documents that people wrote for newcomers."""
        found = sorted(path for path in self.files if re.fullmatch(_GUIDE, path))
        found.sort(key=lambda path: (path.count("/"), "readme" not in path.lower()))
        return found[:_MAX_GUIDES]

    def _read(self, path: str) -> str:
        with suppress(scanning.Unreadable):
            place = os.path.join(self.project.work_folder, path)
            return scanning.read_text(self.project, place) or ""
        return ""

    def _introduction(self, path: str) -> str:
        if path.endswith(".go"):
            found = re.search(_PACKAGE_COMMENT, self._read(path))
            return re.sub(r"(?m)^// ?", "", found[0]) if found else ""
        if path.endswith(".py"):
            found = re.match(_PACKAGE_DOCSTRING, self._read(path))
            return found[1] if found else ""
        return self._read(path)

    def description(self, folder: str) -> str:
        """How a folder's package comment or README begins."""
        names = ("doc.go", f"{posixpath.basename(folder)}.go", "__init__.py", "README.md")
        paths = [posixpath.join(folder, name) for name in (names if folder else names[-1:])]
        # Go lets any file of a package hold its comment.
        own = (path for path in self.sources if posixpath.dirname(path) == folder)
        paths += [path for path in own if path.endswith(".go") and not is_auxiliary(path)]
        for path in filter(self.files.__contains__, paths):
            text = wording.of_document(self._introduction(path))
            if text and self.may_show(text):
                return text
        return ""

    def main_symbols(self, paths: list[str]) -> list[Definition]:
        """The most used ones of the most used files, in turns, so that no file takes all."""
        ranked = [path for path in paths if path in self._ranked]
        ranked = [path for path in ranked if not is_auxiliary(path)] or ranked
        ranked.sort(key=lambda path: (-self._ranked[path][0], path))
        leading = [self._leading(path) for path in ranked[:_MAX_SYMBOLS]]
        public = [list(filter(_is_public, symbols)) for symbols in leading]
        is_library = sum(map(len, public)) >= _MIN_PUBLIC
        found: dict[str, tuple[int, int, Definition]] = {}
        for place, symbols in enumerate(public if is_library else leading):
            for turn, each in enumerate(symbols):
                found.setdefault(each.name, (place + 3 * turn, place, each))
        main = sorted(found.values(), key=lambda each: each[:2])[:_MAX_SYMBOLS]
        return [symbol for *_, symbol in sorted(main, key=lambda each: (each[1], each[0]))]

    def _leading(self, path: str) -> list[Definition]:
        outline = _outside_functions(self.index.outline(path))
        named = {each.name: each for each in outline[::-1] if each.kind not in _MINOR_KINDS}
        return [named[name] for name in self._ranked[path][1] if name in named and name[0] != "_"]
