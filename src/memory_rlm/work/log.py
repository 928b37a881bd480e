"""A work: the pieces that belong together, with their commits and where they stand now."""

from __future__ import annotations

import math
import re
from functools import cached_property
from sqlite3 import Connection

from memory_rlm.core import git
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.store import pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.store.words import name_parts
from memory_rlm.work import describing, phrasing, titles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

DISCUSSED, PLANNED, EDITED, COMMITTED, MERGED = (
    "discussed",
    "planned",
    "edited",
    "committed",
    "merged",
)
REVISED, REVERTED, DISCARDED = "revised", "reverted", "discarded"
UNDONE = (REVISED, REVERTED, DISCARDED)
# A commit's subject names a piece that wrote at least this share of it.
_NAMING_SHARE = 0.3
_NAMING_PIECES = 4
_PAGE = 40


class Commit:
    """One that a piece ran may be unknown to this clone, and then has no author."""

    def __init__(self, commit: str, subject: str | None, time: float) -> None:
        self.id = commit
        self.subject = subject or ""
        self.time = time
        self.author = ""
        self.is_merged = False
        self.share = 0.0


def _reversal(db: Connection, subject: str, time: float) -> str | None:
    """The commit that reverted the last one of this subject, unless that was reverted too."""
    query = (
        "SELECT id, subject, time FROM commits r WHERE reverts = ?1 AND time >= ?2 AND NOT EXISTS"
        " (SELECT 1 FROM commits WHERE subject = ?1 AND time > ?2 AND time <= r.time)"
    )
    for commit, own_subject, made in db.execute(query, (subject, time)).fetchall():
        if own_subject == subject or not _reversal(db, own_subject, made):
            return str(commit)
    return None


def _commits_of(db: Connection, piece: Piece) -> list[Commit]:
    query = (
        "SELECT c.id, c.subject, c.time, c.author, c.merged, l.share"
        " FROM commit_links l JOIN commits c USING (id)"
        " WHERE l.session = (SELECT number FROM sessions WHERE id = ?) AND l.time BETWEEN ? AND ?"
    )
    linked = []
    for commit_id, subject, time, *rest in db.execute(
        query, (piece.session_id, piece.started, piece.ended)
    ):
        linked.append(commit := Commit(commit_id, subject, time))
        commit.author, commit.is_merged, commit.share = rest
    ran = []
    for short, subject, time, _ in piece.commits:
        query = "SELECT id, merged FROM commits WHERE id >= ?1 AND id < ?1 || 'g'"
        known = db.execute(query, [short]).fetchone()
        # One that this clone no longer has was amended or squashed into a later one.
        if known or not any(each.time >= int(time) - 1 for each in linked):
            ran.append(commit := Commit(short, subject, time))
            commit.id, commit.is_merged = known or (short, False)
    return [each for each in ran if each.id not in [c.id for c in linked]] + linked


class Work:
    """Its pieces and commits are oldest first."""

    def __init__(self, db: Connection, own: list[Piece]) -> None:
        self.db = db
        self.pieces = own
        self.id = f"w{own[0].work}"
        self.started = own[0].started
        self.last = max(own, key=lambda piece: piece.ended)
        self.ended = self.last.ended
        self.files = list(dict.fromkeys(path for piece in own for path in piece.files))
        editing = [piece for piece in own if piece.files]
        self.branch = (editing or own)[-1].branch

    @cached_property
    def main(self) -> Piece:
        """The piece that speaks for the whole: the last that did much of what the title says."""
        editing = [piece for piece in self.pieces if piece.files] or self.pieces
        if len(editing) == 1:
            return editing[0]
        most = max(piece.lines_added for piece in editing)
        named = phrasing.subject_words(self.title)

        def fitness(piece: Piece) -> tuple[bool, bool, bool]:
            said = phrasing.subject_words(f"{piece.title} {piece.outcome}")
            is_on_subject = 2 * len(named & said) >= len(named)
            return bool(piece.outcome), is_on_subject, 4 * piece.lines_added >= most

        return max(reversed(editing), key=fitness)

    @cached_property
    def commits(self) -> list[Commit]:
        """A commit that was amended or rebased is listed once, as this clone has it."""
        found = [commit for piece in self.pieces for commit in _commits_of(self.db, piece)]
        by_subject: dict[str, Commit] = {}
        for commit in sorted(found, key=lambda each: (each.is_merged, each.share > 0, each.time)):
            name = re.sub(r" \(#\d+\)$", "", commit.subject) or commit.id
            by_subject[name] = commit
        return sorted(by_subject.values(), key=lambda commit: commit.time)

    @cached_property
    def title(self) -> str:
        """A later piece names the work only if the earlier ones have no good title."""
        found: list[tuple[int, str]] = []
        for piece in self.pieces[:_NAMING_PIECES]:
            is_named = found and max(found)[0] >= titles.BRANCH
            if not is_named or piece.title_rank > titles.TASK:
                found.append((piece.title_rank, piece.title))
            if piece.title_rank < titles.COMMIT:
                found += [(titles.COMMIT, title) for title in self._commit_titles(piece)][:1]
            if piece is self.pieces[0] and max(found)[0] >= titles.COMMIT:
                break
        return max(found, key=lambda each: each[0])[1] or "Untitled work"

    def _commit_titles(self, piece: Piece) -> list[str]:
        """A terse subject, or that of a commit that is mostly others' work, beats only a remark."""
        if not (commits := _commits_of(self.db, piece)):
            return []
        is_named = piece.title_rank > titles.REMARK
        own = phrasing.subject_words(" ".join([piece.title, piece.outcome, *piece.files[:20]]))
        return [
            title
            for commit in sorted(commits, key=lambda each: each.time)
            if commit.share >= (_NAMING_SHARE if is_named else _NAMING_SHARE / 5)
            and (commit.share > 0.7 or own & phrasing.subject_words(commit.subject))
            and (title := titles.of_commit(commit.subject, 3 if is_named else 2))
        ]

    @property
    def outcome(self) -> str:
        return next((p.outcome for p in [self.main, *self.pieces[::-1]] if p.outcome), "")

    @property
    def reason(self) -> str:
        """The cause that was found, unless the outcome says it."""
        said = next((piece.reason for piece in self.pieces if piece.reason), "")
        return "" if said[:60] in self.outcome else said

    @property
    def replaced_by(self) -> int | None:
        """The number of the other work's piece that undid it."""
        largest = max(self.pieces, key=lambda piece: piece.lines_added)
        later = self.main.replaced_by or largest.replaced_by
        return None if later in [piece.number for piece in self.pieces] else later

    @cached_property
    def reverted_by(self) -> str | None:
        largest = max(self.commits, key=lambda commit: commit.share, default=None)
        return _reversal(self.db, largest.subject, largest.time) if largest else None

    @property
    def state(self) -> str:
        if self.reverted_by:
            return REVERTED
        if self.replaced_by:
            return REVISED
        if self.commits:
            is_merged = titles.is_named_for_its_work(self.branch) and not self.unmerged_commits
            return MERGED if is_merged else COMMITTED
        if self.main.is_discarded:
            return DISCARDED
        if any(piece.last_edit for piece in self.pieces):
            return EDITED
        # A plan that was handed over may have asked for no more than a review.
        return PLANNED if self.last.plan not in (None, self.last.request) else DISCUSSED

    @property
    def unmerged_commits(self) -> list[Commit]:
        """Those after the last that reached the trunk. A squash stands for all before it."""
        landed = max((commit.time for commit in self.commits if commit.is_merged), default=0)
        later = [commit for commit in self.commits if commit.time > landed]
        return [commit for commit in later if commit.share or not landed]

    @property
    def pull_request(self) -> int | None:
        return next((piece.pull_request for piece in self.pieces if piece.pull_request), None)

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(piece.agent for piece in self.pieces))

    @property
    def is_slight(self) -> bool:
        """A greeting or a chore that changed nothing."""
        has_subject = any(piece.title_rank > titles.CHORE for piece in self.pieces)
        return not (has_subject or self.files or self.commits)


class Log:
    """The works of a project, as they stand in this checkout."""

    def __init__(self, project: Project, db: Connection, git_seconds: float = 5) -> None:
        self.project = project
        self.db = db
        self._git_seconds = git_seconds
        self._works: dict[int, Work] = {}

    def _load(self, numbers: Iterable[int]) -> None:
        own: dict[int, list[Piece]] = {}
        for piece in pieces.by_numbers(self.db, set(numbers) - self._works.keys(), "work"):
            own.setdefault(piece.work, []).append(piece)
        self._works |= {number: Work(self.db, each) for number, each in own.items()}

    def of(self, piece: Piece) -> Work:
        self._load([piece.work])
        return self._works.get(piece.work) or Work(self.db, [piece])

    def get(self, work_id: str) -> Work:
        """By its own id, or that of any of its pieces."""
        for piece in pieces.by_numbers(self.db, [int(work_id.strip("[wW] "))]):
            return self.of(piece)
        raise MemoryRlmError(f"there is no work {work_id}; `memory-rlm log` lists the ids")

    def successor(self, work: Work) -> Work | None:
        later = pieces.by_numbers(self.db, filter(None, [work.replaced_by]))
        return self.of(later[0]) if later else None

    def predecessors(self, work: Work) -> list[Work]:
        """The other works that it undid some of."""
        undone = pieces.by_numbers(self.db, [piece.number for piece in work.pieces], "replaced_by")
        return [each for each in dict.fromkeys(map(self.of, undone)) if each.id != work.id]

    def latest(
        self, since: float = 0, until: float = math.inf, scripted: bool = True
    ) -> Iterator[tuple[Work, Piece]]:
        """Each work that went on in a period, with its last piece then, the latest first."""
        seen: set[int] = set()
        clauses = "WHERE p.ended >= ? AND p.started < ?"
        if not scripted:
            clauses += " AND json_extract(p.fields, '$.is_scripted') IS NULL"
        clauses += " ORDER BY p.ended DESC LIMIT ? OFFSET ?"
        offset = 0
        while page := pieces.select(self.db, clauses, (since, until, _PAGE, offset)):
            offset += _PAGE
            for piece in page:
                if piece.work not in seen:
                    seen.add(piece.work)
                    yield self.of(piece), piece

    def _git(self, *arguments: str) -> str:
        if not self.project.checkout:
            return ""
        return git.run(self.project.work_folder, *arguments, timeout=self._git_seconds) or ""

    @cached_property
    def _user(self) -> str:
        return self._git("config", "user.name").strip()

    def authors(self, work: Work) -> list[str]:
        """By its commits. Without one, what hooks saw here is the work of git's user."""
        names = [commit.author for commit in work.commits if commit.author]
        if not names and any(piece.is_local for piece in work.pieces):
            names = [self._user]
        return list(filter(None, dict.fromkeys(names)))

    @cached_property
    def _uncommitted(self) -> dict[str, int]:
        """By each file that differs from HEAD, the last piece that edited it on this branch."""
        status = self._git("status", "--porcelain", "-z", "--no-renames", "-uall")
        query = (
            f"SELECT {pieces.OF_EVENT} FROM event_files CROSS JOIN events e ON e.number = event"
            " WHERE path = ? AND e.type = 'code_edit' ORDER BY event DESC LIMIT 1"
        )
        paths = [entry[3:] for entry in status.split("\0")[:300] if entry]
        return {path: row[0] for path in paths for row in self.db.execute(query, [path])}

    def _was_edited_after(self, piece: Piece) -> bool:
        """Whether other work went on with the file that it edited most."""
        query = (
            "SELECT 1 FROM event_files CROSS JOIN events e ON e.number = event"
            " WHERE path = ? AND e.type = 'code_edit' AND e.time > ? LIMIT 1"
        )
        files = piece.files[:1] if piece.left_open else []
        return any(self.db.execute(query, (path, piece.ended)).fetchone() for path in files)

    def _was_taken_up(self, text: str, piece: Piece) -> bool:
        """Whether later work that edited something was about the same."""
        named = [word for word in name_parts(text) if phrasing.subject_words(word)]
        if not 2 <= len(named) <= 8:
            return False
        expression = " AND ".join(f'subject: "{word}"' for word in named)
        later = pieces.by_numbers(self.db, pieces.with_words(self.db, expression, 10))
        return any(each.started > piece.ended and each.files for each in later)

    def _has_branch(self, name: str | None) -> bool:
        checkout = self.project.checkout
        refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
        return bool(checkout and name and any(map(checkout.commit_of, refs)))

    def left_open(self, work: Work) -> list[tuple[str, str, int | None]]:
        """The kind, text and event number of each thing that is still to be done."""
        state = work.state
        if state in UNDONE:
            return []
        found: list[tuple[str, str, int | None]] = []
        last_commit = max((commit.time for commit in work.commits), default=0)
        last_edit = max(piece.last_edit for piece in work.pieces)
        for piece in work.pieces:
            # Whoever went on to edit or commit has dealt with a failure or an interruption.
            is_overtaken = max(last_commit, last_edit) > piece.ended or self._was_edited_after(
                piece
            )
            for kind, text, number in piece.left_open:
                lasts = kind in (describing.TO_DO, describing.NOT_DONE) and state != MERGED
                if lasts and self._was_taken_up(text, piece):
                    continue
                if (lasts and last_edit <= piece.ended) or not (is_overtaken or state == MERGED):
                    found.append((kind, text, number))
        if state == PLANNED:
            found.append(("no edits yet for the plan", work.last.plan_title, work.last.plan))
        if work.files and last_edit > last_commit and work.branch == self.project.branch():
            own = {piece.number for piece in work.pieces}
            if files := [path for path, piece in self._uncommitted.items() if piece in own]:
                found.append(("not committed", ", ".join(files[:5]), None))
        is_apart = titles.is_named_for_its_work(work.branch) and self._has_branch(work.branch)
        if state == COMMITTED and is_apart:
            found.append(("not merged", work.branch or "", None))
        return found
