"""Tie notes to the files and symbols that they are about."""

import os
import re
from sqlite3 import Connection

from memory_rlm.code import files, fingerprints, indexer, lookup
from memory_rlm.note import Anchor, Note
from memory_rlm.project import Project
from memory_rlm.store import distillation, notes
from memory_rlm.store.code_index import CodeIndex, Definition
from memory_rlm.store.database import Transaction

_PATH = r"(?<![\w./-])[\w./-]*\w\.[A-Za-z]\w{0,5}(?![\w/(])"
# In backticks, called, or compound: a plain word is too easily the name of something.
_SYMBOL = (
    r"`([\w.:]+)(?:\(\))?`|([\w.]+)\(|\b([A-Z]\w+\.[a-z_]\w+|\w*[a-z0-9](?:_[a-z0-9]|"
    r"[A-Z])\w*|[A-Z0-9]+_[A-Z0-9_]+)\b"
)
_MOST_ANCHORS = 12


def _anchor(path: str, symbol: str, fingerprint: str | None, certain: bool) -> Anchor:
    return {"file": path, "symbol": symbol, "hash": fingerprint or "", "certain": certain}


class Anchoring:
    """The index must be up to date, or the anchors are never certain."""

    def __init__(self, project: Project, db: Connection, index: CodeIndex) -> None:
        self.project = project
        self.db = db
        self.index = index
        self.known = index.files()

    def tie(self, note: Note) -> None:
        note.anchors = []
        if note.reach == "user" or note.kind == "handoff" or "command" in note.metadata:
            return
        evidence = max(note.evidence, key=lambda piece: piece.time)
        # Imported history may be of another clone, whatever the files' times say.
        when = None if distillation.is_imported(self.db, evidence) else evidence.time

        text = "" if note.kind == "fix" else f"{note.full_text} {evidence.quote}"
        endings = (
            self.index.paths_ending(word.removeprefix("./")) for word in re.findall(_PATH, text)
        )
        paths = list(
            dict.fromkeys([*note.files, *(found[0] for found in endings if len(found) == 1)])
        )
        mentioned = [
            "".join(groups)
            for groups in re.findall(
                _SYMBOL,
                re.sub(_PATH, lambda m: "" if self.index.paths_ending(m[0]) else m[0], text),
            )
        ]
        for name in dict.fromkeys([*note.symbols, *mentioned]):
            note.anchors += self._of_symbol(name, paths, when, name in note.symbols)
        covered = {anchor["file"] for anchor in note.anchors}
        for path in (path for path in paths if path not in covered):
            # A rule that names a file holds whatever the file comes to say.
            by_content = path in note.files or note.kind not in ("convention", "preference")
            note.anchors += self._of_file(path, when, by_content)
        del note.anchors[_MOST_ANCHORS:]

    def _digest(self, path: str) -> str | None:
        data = files.read_text(self.project.work_folder, path)
        return None if data is None else fingerprints.digest(data)

    def _was_followed(self, path: str, when: float | None) -> bool:
        """Whether the index is current for the file, and would know of any change since then."""
        times = self.index.times(path)
        return bool(
            when and times and min(times) <= when and self._digest(path) == self.known[path][1]
        )

    def _of_file(self, path: str, when: float | None, by_content: bool) -> list[Anchor]:
        place = os.path.join(self.project.work_folder, path)
        former = [h for p, h in self.index.former_versions("", when) if p == path] if when else []
        if former and by_content:
            return [_anchor(path, "", former[0], True)]
        if not os.path.exists(place):
            return []
        digest = self._digest(path) if by_content and os.path.isfile(place) else None
        certain = bool(digest and when) and (
            os.path.getmtime(place) <= (when or 0) or self._was_followed(path, when)
        )
        return [_anchor(path, "", digest, certain)]

    def _of_symbol(
        self, name: str, paths: list[str], when: float | None, given: bool
    ) -> list[Anchor]:
        last = re.split(r"\.|::", name.removesuffix("()"))[-1]
        now: list[Definition] = [
            each for each in lookup.exactly(self.index, name) if each.name in (name, last)
        ]
        former = self.index.former_versions(last, when) if when and name == last else []
        places = {each.file for each in now} or {path for path, _ in former}
        places = places & set(paths) or places
        if len(places) > (3 if given else 1):
            return []
        anchors = []
        for path in sorted(places):
            if earlier := [fingerprint for place, fingerprint in former if place == path]:
                anchors.append(_anchor(path, last, earlier[0], True))
            elif self._digest(path) == self.known[path][1]:
                certain = self._was_followed(path, when)
                anchors += [
                    _anchor(path, e.name, e.fingerprint, certain) for e in now if e.file == path
                ][:3]
        return anchors


def _may_be_about_code(note: Note) -> bool:
    return bool(note.files or note.symbols or re.search(f"{_PATH}|{_SYMBOL}", note.full_text))


def tie_pending(project: Project, db: Connection, wait: float) -> None:
    """Tie the notes that are new or have new evidence, after indexing what has changed."""
    if not any(map(_may_be_about_code, notes.untied(db))):
        return
    watched = project.config.code_mode == "watch" and files.is_indexable(project)
    if watched and not indexer.update(project, wait, rank=False):
        return  # Another process is indexing; the worker ties them later.
    with CodeIndex(project) as index:
        anchoring = Anchoring(project, db, index)
        for pending in notes.untied(db):
            with Transaction(db):
                if note := notes.by_uid(db, pending.uid):
                    anchoring.tie(note)
                    notes.save(db, note)
