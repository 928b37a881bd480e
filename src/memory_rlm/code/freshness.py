"""Check a note's anchors against the working tree as it is now, with no parser.

An anchor is a file, perhaps a symbol in it, and a hash of either. It is `certain` if the hash
is known to be from the time of the note's evidence.
"""

import os
import re
from functools import cached_property

from memory_rlm.capture.definitions import defined_name
from memory_rlm.code import files, fingerprints
from memory_rlm.note import CHANGED, CURRENT, GONE, Anchor
from memory_rlm.project import Project
from memory_rlm.store.code_index import CodeIndex

_SCAN_SECONDS = 0.4
_MOST_UNINDEXED_FILES = 300


class Tree:
    """The checkout's files, each read once."""

    def __init__(self, project: Project, index: CodeIndex) -> None:
        self.project = project
        self.index = index
        self._texts: dict[str, bytes | None] = {}

    def text(self, path: str) -> bytes | None:
        if path not in self._texts:
            self._texts[path] = files.read_text(self.project.work_folder, path)
        return self._texts[path]

    @cached_property
    def _indexed(self) -> dict[str, tuple[str, str | None]]:
        return self.index.files()

    @cached_property
    def _unindexed(self) -> list[str]:
        """Files that changed after the last update, where something may have moved to."""
        try:
            present = files.scan(self.project, _SCAN_SECONDS)
        except (TimeoutError, ImportError):
            return []
        stale = [
            p for p, s in present.items() if self._indexed.get(p, ("",))[0] != files.stamp_of(s)
        ]
        return sorted(stale, key=lambda path: -present[path].st_ctime)[:_MOST_UNINDEXED_FILES]

    def _has_digest(self, path: str, digest: str | None) -> bool:
        data = self.text(path)
        return data is not None and fingerprints.digest(data) == digest

    def _of_file(self, anchor: Anchor) -> str:
        path, digest = anchor["file"], anchor["hash"]
        if os.path.exists(os.path.join(self.project.work_folder, path)):
            return CURRENT if not digest or self._has_digest(path, digest) else CHANGED
        same = [other for other, (_, known) in self._indexed.items() if known == digest]
        moved = digest and any(self._has_digest(other, digest) for other in same + self._unindexed)
        return CURRENT if moved else GONE

    def _defines(self, path: str, name: str) -> bool:
        if self._has_digest(path, self._indexed.get(path, ("", None))[1]):
            return any(each.name == name for each in self.index.outline(path))
        lines = [line for line in (self.text(path) or b"").decode().split("\n") if name in line]
        assigned = rf"(?:(?:export|pub|const|let|var|static|#define) )*{re.escape(name)}\b ?[:={{]"
        return any(defined_name(line) == name or re.match(assigned, line) for line in lines)

    def _of_symbol(self, anchor: Anchor) -> str:
        path, name = anchor["file"], anchor["symbol"]

        def look(place: str) -> tuple[bool, bool]:
            return fingerprints.find(anchor["hash"], name, self.text(place) or b"")

        has_heading, is_whole = look(path)
        if is_whole:
            return CURRENT
        if has_heading or self._defines(path, name):
            return CHANGED
        places = dict.fromkeys(
            [*(each.file for each in self.index.named(name)[:50]), *self._unindexed]
        )
        found = [look(place) for place in places]
        if any(is_whole for _, is_whole in found):
            return CURRENT
        return CHANGED if any(has_heading for has_heading, _ in found) else GONE

    def freshness(self, anchors: list[Anchor]) -> str | None:
        """None where it cannot be told."""
        states = {self._of_symbol(a) if a["symbol"] else self._of_file(a) for a in anchors}
        if states == {GONE}:
            return GONE
        if states - {CURRENT}:
            return CHANGED
        return CURRENT if states and all(anchor["certain"] for anchor in anchors) else None
