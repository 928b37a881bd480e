"""The work worth telling a newcomer of: what is in this checkout, and what was undone."""

import math
import os
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from memory_rlm.code import files
from memory_rlm.code.importance import is_side_file
from memory_rlm.code.languages import language_of
from memory_rlm.core import git
from memory_rlm.core.event import CODE_EDIT, EXPLANATION
from memory_rlm.notes.distilling import progress
from memory_rlm.notes.wiki import wording
from memory_rlm.notes.wiki.areas import is_auxiliary
from memory_rlm.notes.wiki.checkout import Checkout
from memory_rlm.store import edited_lines, history, pieces
from memory_rlm.work import phrasing, titles, turns
from memory_rlm.work.log import DISCARDED, REVERTED, REVISED, UNDONE, Log, Work

# With fewer of its lines left, it no longer describes the code, whoever changed that.
_MIN_SURVIVING = 0.4
# With more, the code belies that it was revised, so nothing is said of it.
_MAX_SURVIVING_REVISED = 0.7
_FEW_LINES = 10
_GIT_SECONDS = 600
_FIX = (
    r"(?i)^(?:bug ?|hot)?fix|\bfix$|^(?:prevent|avoid|repair|resolve)\b|"
    r"\b(?:bug|crash|regression)\b"
)
_CHORE = (
    r"(?i)\b(?:lint\w*|typos?|changelog|release ?notes|readme|(?:code |pr )review|doc comments|"
    r"review (?:comments|feedback|findings)|merge conflicts?|rebase|(?:failing|broken) tests?)\b|"
    r"^(?:add|update|improve)\b.* (?:docs|documentation)$"
)


@dataclass(frozen=True)
class Fate:
    """What became of work that does not hold any more. `by` is a work's or a commit's id."""

    state: str
    by: str = ""
    title: str = ""


@dataclass(frozen=True)
class Story:
    id: str
    title: str
    time: float
    # Why it was done or, of a fix, what was wrong.
    reason: str
    is_fix: bool
    is_planned: bool
    # Its lines in each source file: those that are left, unless it was undone.
    lines: Counter[str]
    commit: str
    pull_request: int | None
    is_imported: bool
    fate: Fate | None

    @property
    def weight(self) -> float:
        return math.log2(2 + self.lines.total()) + 3 * bool(self.reason) + self.is_planned

    @property
    def is_notable(self) -> bool:
        return bool(self.reason) or not self.is_small

    @property
    def is_small(self) -> bool:
        return self.lines.total() < _FEW_LINES

    @property
    def main_file(self) -> str:
        return max(sorted(self.lines), key=self.lines.__getitem__)


def _title(work: Work) -> str:
    """A request that names a work is often chat, and its commit says it better."""
    rank = max((p.title_rank for p in work.pieces if p.title == work.title), default=titles.COMMIT)
    found = [work.title] if rank >= titles.COMMIT else []
    commits = sorted(work.commits, key=lambda commit: (-commit.share, commit.time))
    found += [titles.of_commit(commit.subject) for commit in commits[:1] if commit.share >= 0.3]
    found += [work.title] if rank >= titles.TASK and not work.title.endswith("…") else []
    title = next((each for each in found if each and not each.endswith("?")), "")
    return "" if re.search(_CHORE, title) else title


class _Reader:
    def __init__(self, log: Log, checkout: Checkout, exclude: list[str]) -> None:
        self.exclude = exclude
        self.log = log
        self.checkout = checkout
        self.top = log.project.work_folder
        self.sources = set(checkout.sources)
        self.by_name = defaultdict(list)
        for path in checkout.sources:
            self.by_name[posixpath.basename(path)].append(path)
        self.has_git = bool(log.project.checkout)
        listing = (
            git.run(self.top, "rev-list", "HEAD", timeout=_GIT_SECONDS) if self.has_git else ""
        )
        self.history = set((listing or "").split())
        self._lines: dict[str, set[str]] = {}

    def _has_landed(self, work: Work) -> bool:
        """Of work that no commit is known for, the lines that are left must tell."""
        if not (self.has_git and work.commits):
            return not self.has_git or work.branch == self.log.project.branch()
        return any(commit.id in self.history for commit in work.commits)

    def _lines_of(self, path: str) -> set[str]:
        if path not in self._lines:
            text = (files.read_utf8(self.top, path) or b"").decode(errors="replace")
            self._lines[path] = edited_lines.bare(text.split("\n"))
        return self._lines[path]

    def _written(self, work: Work) -> dict[str, set[str]]:
        """The lines that it added to each source file, and did not take out again."""
        written: dict[str, set[str]] = {}
        for piece in work.pieces:
            for edit in pieces.events_of(self.log.db, piece, [CODE_EDIT]):
                for path in edit.files[:1]:
                    added, removed = edited_lines.changed_by(edit)
                    written[path] = (written.get(path, set()) - removed) | added
        found = {}
        for path, lines in written.items():
            namesakes = self.by_name.get(posixpath.basename(path), [])
            if path in self.sources:
                found[path] = lines
            elif len(namesakes) == 1 and 2 * len(lines & self._lines_of(namesakes[0])) > len(lines):
                found[namesakes[0]] = lines  # It was moved.
            elif self._is_deleted_source(path):
                found[path] = lines
        found = {path: lines for path, lines in found.items() if not is_side_file(path)}
        # Any work may bring long tests, but one that mostly builds their helpers is about testing.
        if found and is_auxiliary(max(found, key=lambda path: len(found[path]))):
            return {}
        return {path: lines for path, lines in found.items() if not is_auxiliary(path)}

    def _is_deleted_source(self, path: str) -> bool:
        is_own = not (os.path.isabs(path) or path.startswith("~") or path[1:2] == ":")
        return is_own and bool(language_of(path)) and not os.path.exists(f"{self.top}/{path}")

    def _surviving(self, written: dict[str, set[str]], share: float) -> Counter[str]:
        """Empty if too little is left. A file counts even if lines were only taken out of it."""
        left = {p: len(new & self._lines_of(p)) for p, new in written.items() if p in self.sources}
        if sum(left.values()) < share * sum(map(len, written.values())):
            return Counter()
        return Counter({path: max(count, 1) for path, count in left.items()})

    def _reason(self, work: Work, title: str, is_fix: bool) -> str:
        """Words from the plan or the finding, if they are about what the title says."""
        named = [piece for piece in work.pieces if piece.title == title] or work.pieces
        planned, found = [], []
        for piece in named:
            for event in history.by_numbers(self.log.db, filter(None, [piece.plan, piece.finding])):
                if event.type == EXPLANATION:
                    found.append(wording.of_finding(piece.reason))
                elif piece.plan_title == title:
                    planned.append(wording.of_plan(turns.plan_text(event)))
        # A cause that turned up while something else was built is that of a passing slip.
        candidates = [*planned, *found] if is_fix else planned
        candidates.sort(key=lambda text: not (is_fix and phrasing.names_cause(text)))
        subject = phrasing.subject_words(title)
        for text in candidates:
            shared = len(subject & phrasing.subject_words(text))
            if shared >= (1 if text in planned else 2) and self.checkout.may_show(text):
                return text
        return ""

    def _fate(self, work: Work, title: str) -> Fate | None:
        """None if what undid it is not in this checkout, or only happened to touch its lines."""
        if work.state == DISCARDED:
            return Fate(DISCARDED)
        if commit := work.reverted_by:
            return Fate(REVERTED, commit[:8]) if commit in self.history else None
        later = self.log.successor(work)
        if not later or (later.files and not self._has_landed(later)):
            return None
        successor = _title(later)
        is_related = phrasing.subject_words(title) & phrasing.subject_words(successor)
        if not (is_related and self._is_allowed(later, successor)):
            return None
        return Fate(REVISED, later.id, successor)

    def _is_allowed(self, work: Work, title: str) -> bool:
        is_excluded = any(f"w{piece.number}" in self.exclude for piece in work.pieces)
        is_excluded |= any(map(self.checkout.is_excluded, work.files))
        return bool(title) and not is_excluded and self.checkout.may_show(title)

    def story(self, work: Work) -> Story | None:
        if not work.files or not (work.state == DISCARDED or self._has_landed(work)):
            return None
        if not self._is_allowed(work, title := _title(work)):
            return None
        written, fate = self._written(work), None
        if work.state in UNDONE:
            is_in_doubt = work.state == REVISED and self._surviving(written, _MAX_SURVIVING_REVISED)
            if is_in_doubt or not (fate := self._fate(work, title)):
                return None
            lines = Counter({path: max(len(new), 1) for path, new in written.items()})
        else:
            lines = self._surviving(written, _MIN_SURVIVING)
        if not lines:
            return None
        commits = [commit for commit in work.commits if commit.id in self.history]
        main = max(commits, key=lambda commit: commit.share, default=None)
        is_fix = bool(re.search(_FIX, title) or (main and re.match(r"(?i)fix\b", main.subject)))
        is_planned = any(piece.plan_title == title for piece in work.pieces)
        # A plan for something new may end in a commit that fixes it.
        is_fix &= not is_planned or bool(re.search(_FIX, title))
        return Story(
            id=work.id,
            title=title,
            time=work.main.ended,
            reason=self._reason(work, title, is_fix),
            is_fix=is_fix,
            is_planned=is_planned,
            lines=lines,
            commit=main.id[:8] if main else "",
            pull_request=work.pull_request,
            is_imported=any(
                progress.was_imported_at(self.log.db, p.session_id, p.started) for p in work.pieces
            ),
            fate=fate,
        )


def collect(log: Log, checkout: Checkout, exclude: list[str]) -> list[Story]:
    """The latest first. Of two with one title, the later speaks."""
    reader = _Reader(log, checkout, exclude)
    works = [work for work, _ in log.latest()]
    found: dict[str, Story] = {}
    for story in sorted(filter(None, map(reader.story, works)), key=lambda s: (-s.time, s.id)):
        found.setdefault(story.title.lower(), story)
    return list(found.values())
