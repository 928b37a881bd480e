"""Tie commits to the edits whose lines they hold, whoever made them and however often rewritten."""

from __future__ import annotations

import json
import re
import time
from collections import Counter
from functools import partial
from sqlite3 import Connection

from memory_rlm.core import git, redact
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed
from memory_rlm.store import edited_lines, pieces, tombstones
from memory_rlm.store.database import Transaction, get_meta, set_meta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from memory_rlm.capture.parallel import Pool

_MAX_COMMITS = 20_000
_MAX_LINES = 20_000
_BATCH = 40
# Clocks differ, and an edit is recorded only once it is made.
SLACK_SECONDS = 120
# An edit this old counts half as much, since its lines may well have been written again.
_HALF_LIFE_SECONDS = 30 * 86400
# A piece has a part in a commit if it wrote this many lines of it, or this share.
_MIN_LINES, _MIN_SHARE = 4, 0.14
_EDITS_SEEN = "commits through"
# The subject is all that is read of a message.
_LAYOUT = ("--format=%x00%H%x09%ct%x09%an%x09%s", "--no-show-signature", "--no-notes")
_PATCH = (
    "-p",
    "-U0",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-prefix",
    "--no-relative",
    "--diff-merges=first-parent",
)


class Change:
    """A commit, with the checksums of the lines that it added and removed."""

    def __init__(self, record: str) -> None:
        heading, *patches = record.split("\ndiff --git ")
        self.id, stamp, self.author, self.subject = heading.strip("\n").split("\t", 3)
        self.time = float(stamp)
        self.files: list[str] = []
        lines: set[int] = set()
        for patch in patches:
            header, _, hunks = patch.partition("\n@@")
            names = re.findall(r'(?m)^(?:---|\+\+\+) (?!/dev/null)"?([^\t\n"]+)', header)
            self.files += names[-1:]
            if names and len(lines) < _MAX_LINES:
                rows = hunks.split("\n")[:_MAX_LINES]
                added, removed = (
                    edited_lines.bare(row[1:] for row in rows if row[:1] == sign) for sign in "+-"
                )
                lines |= edited_lines.checksums(names[-1], added, removed)
        # A set would come from another process in another order, and sums would round otherwise.
        self.lines = list(lines)


def read(project: Project, ids: list[str], seconds: float = 30) -> list[Change]:
    """Those that git can show. A clone may lack some of its files."""
    # A file of over a megabyte is generated, and counts as binary.
    arguments = (
        "-c",
        "core.bigFileThreshold=1m",
        "log",
        "--no-walk=unsorted",
        "--stdin",
        *_LAYOUT,
        *_PATCH,
    )
    deadline = time.monotonic() + seconds
    output = git.run(project.work_folder, *arguments, stdin="\n".join(ids), timeout=seconds)
    if output is None and len(ids) > 1 and time.monotonic() < deadline:
        return [change for each in ids for change in read(project, [each], seconds / len(ids))]
    return [Change(record) for record in re.split(r"(?m)^\0", output or "")[1:]]


class Part:
    """What one piece of work wrote of some lines: how many, and by which edits."""

    def __init__(self, piece: int) -> None:
        self.piece = piece
        self.lines = 0.0
        self.edits: Counter[int] = Counter()

    @property
    def main_edit(self) -> int:
        return self.edits.most_common(1)[0][0]


def parts_in(db: Connection, lines: Iterable[int], when: float) -> list[Part]:
    """The largest first. A line goes to its last writer, and counts for less if many wrote it."""
    found = sorted(edited_lines.edits_of(db, lines, when + SLACK_SECONDS), key=lambda row: row[2])
    owners = pieces.of_events(db, {event for _, event, _ in found})
    writers: dict[int, dict[int, tuple[int, float]]] = {}
    for line, event, made in found:
        if event in owners:
            writers.setdefault(line, {})[owners[event]] = event, made
    parts: dict[int, Part] = {}
    for by_piece in writers.values():
        piece, (event, made) = max(by_piece.items(), key=lambda item: item[1][1])
        part = parts.setdefault(piece, Part(piece))
        part.lines += 0.5 ** (max(when - made, 0) / _HALF_LIFE_SECONDS) / len(by_piece) ** 0.5
        part.edits[event] += 1
    return sorted(parts.values(), key=lambda part: -part.lines)


def makers_of(db: Connection, change: Change) -> list[Part]:
    """The pieces that had a real part in a commit, as against a line or two by chance."""
    least = min(max(_MIN_LINES, 0.01 * len(change.lines)), _MIN_SHARE * len(change.lines))
    return [part for part in parts_in(db, change.lines, change.time) if part.lines >= least]


def _reverted_subject(subject: str) -> str | None:
    """As `git revert` words it. Reverting a revert is reapplying."""
    said = re.fullmatch(r'(Revert|Reapply) "(.+)"(?: \(#\d+\))?', subject)
    if not said:
        return None
    return said[2] if said[1] == "Revert" else f'Revert "{said[2]}"'


def _record(
    project: Project, db: Connection, change: Change, parts: list[Part], forgotten: dict[str, float]
) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO commit_links"
        " SELECT session, time, ?, ? FROM events WHERE number = ?",
        [(change.id, part.lines / len(change.lines), part.main_edit) for part in parts],
    )
    subject = redact.scrub(change.subject, 300, project.config.capture_secret_patterns)
    reverted = _reverted_subject(subject)
    is_forgotten = forgotten and any(
        tombstones.of_wording(text) in forgotten for text in (subject, change.author[:100])
    )
    if (parts or reverted) and not is_forgotten:
        query = "UPDATE commits SET author = ?, subject = ?, reverts = ? WHERE id = ?"
        db.execute(query, (change.author[:100], subject, reverted, change.id))


def _refs(names: list[str]) -> list[str]:
    return [f"refs/{place}/{name}" for name in names for place in ("heads", "remotes/origin")]


def _reachable(
    project: Project, refs: list[str], since: float, seconds: float
) -> dict[str, float] | None:
    """By id, the time of each commit, newest first."""
    options = ("--no-merges", "--timestamp", f"--max-age={int(since)}", f"-n{_MAX_COMMITS}")
    stdin = "".join(f"{ref}\n" for ref in refs)
    output = git.run(
        project.work_folder,
        "rev-list",
        *options,
        "--ignore-missing",
        "--stdin",
        stdin=stdin,
        timeout=min(seconds, 60),
    )
    if output is None:
        return None
    return {commit: float(stamp) for stamp, commit in map(str.split, output.splitlines())}


def _forget_those_after_new_edits(db: Connection) -> None:
    """An import can bring the edits that a known commit was made of."""
    query = "SELECT min(time), max(number) FROM events WHERE number > ? AND +type = 'code_edit'"
    earliest, last = db.execute(query, [get_meta(db, _EDITS_SEEN, 0)]).fetchone()
    if last:
        with Transaction(db):
            db.execute("DELETE FROM commits WHERE time >= ?", [earliest - SLACK_SECONDS])
            db.execute("DELETE FROM commit_links WHERE id NOT IN (SELECT id FROM commits)")
            db.execute("DELETE FROM meta WHERE key LIKE 'commits of %'")
            set_meta(db, _EDITS_SEEN, last)


def _follow_history(db: Connection, reachable: dict[str, float], merged: dict[str, float]) -> None:
    known = dict(db.execute("SELECT id, merged FROM commits"))
    gone = [[commit] for commit in known.keys() - reachable.keys()]
    moved = [(c in merged, c) for c, was_merged in known.items() if was_merged != (c in merged)]
    with Transaction(db):
        db.executemany("DELETE FROM commits WHERE id = ?", gone)
        db.executemany("UPDATE commits SET merged = ? WHERE id = ?", moved)
        if gone:
            db.execute("DELETE FROM commit_links WHERE id NOT IN (SELECT id FROM commits)")


def _read_until(project: Project, deadline: float, ids: list[str]) -> list[Change]:
    return read(project, ids, min(max(deadline - time.monotonic(), 0.05), 60))


def update(
    project: Project, db: Connection, seconds: float = float("inf"), pool: Pool | None = None
) -> bool:
    """Read the new commits of HEAD, the trunk and the pieces' branches.

    The pieces must be up to date. Return whether all commits are read.
    """
    checkout, deadline = project.checkout, time.monotonic() + seconds
    since = db.execute("SELECT min(time) FROM events WHERE type = 'code_edit'").fetchone()[0]
    if not (checkout and since):
        return True
    _forget_those_after_new_edits(db)
    trunks = _refs(checkout.trunks())
    key = f"commits of {well_formed(project.work_folder)}"
    tips = json.dumps([checkout.head(), *map(checkout.commit_of, trunks)])
    if get_meta(db, key) == tips:
        return True
    branches = [name for (name,) in db.execute("SELECT DISTINCT branch FROM pieces") if name]
    branches = [name for name in branches if re.fullmatch(r"[^\s:^~@]+", name) and ".." not in name]
    merged = _reachable(project, trunks, since - SLACK_SECONDS, seconds)
    reachable = _reachable(
        project, ["HEAD", *trunks, *_refs(branches)], since - SLACK_SECONDS, seconds
    )
    if reachable is None or merged is None:
        return time.monotonic() < deadline
    _follow_history(db, reachable, merged)
    known = {commit for (commit,) in db.execute("SELECT id FROM commits")}
    unread = [commit for commit in reachable if commit not in known]
    batches = [unread[start : start + _BATCH] for start in range(0, len(unread), _BATCH)]
    results = (pool.map if pool else map)(partial(_read_until, project, deadline), batches)
    for batch, changes in zip(batches, results, strict=True):
        if time.monotonic() > deadline and len(changes) < len(batch):
            return False
        # The slow part is done while hooks are free to write.
        makers = [makers_of(db, change) for change in changes]
        with Transaction(db):
            rows = [(commit, reachable[commit], commit in merged) for commit in batch]
            db.executemany(
                "INSERT OR IGNORE INTO commits (id, time, merged) VALUES (?, ?, ?)", rows
            )
            forgotten = tombstones.load(project, db)
            for change, parts in zip(changes, makers, strict=True):
                _record(project, db, change, parts, forgotten)
    set_meta(db, key, tips)
    return True
