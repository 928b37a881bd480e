"""Link a piece to earlier ones: the piece that it continues, and those that it undoes."""

from __future__ import annotations

from collections import Counter
from itertools import combinations, pairwise
from sqlite3 import Connection

from memory_rlm.core.event import CODE_EDIT
from memory_rlm.store import edited_lines, history, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.store.words import name_parts, stem
from memory_rlm.work import phrasing, titles
from memory_rlm.work.turns import plan_text

_DAYS_APART = 14
_MAX_EARLIER = 300
# The share of a piece's lines that a later one must remove to have replaced it.
_REPLACED_SHARE = 0.45
_MIN_REPLACED_LINES = 3
# What more pieces than this speak of is no one piece's subject.
_MAX_NAMESAKES = 4


def _handed_plan(db: Connection, piece: Piece) -> str:
    """The title of the plan that it was begun with."""
    requests = history.by_numbers(db, filter(None, [piece.request]))
    return "".join(titles.of_plan(plan_text(request)) for request in requests)


def _continued(db: Connection, piece: Piece, undone: set[int]) -> Piece | None:
    clauses = "WHERE p.ended > ? AND p.started < ? ORDER BY p.ended DESC LIMIT ?"
    bounds = (piece.started - _DAYS_APART * 86400, piece.started, _MAX_EARLIER)
    earlier = [each for each in pieces.select(db, clauses, bounds) if each.number not in undone]
    plan = _handed_plan(db, piece) or piece.plan_title
    for each in earlier:
        if plan and each.plan_title == plan:
            return each
    # A plan of its own makes it a work of its own, unless the branch has had only talk.
    is_planned = piece.title_rank == titles.PLAN
    has_own_branch = titles.is_named_for_its_work(piece.branch)
    for each in earlier:
        is_same_branch = has_own_branch and each.branch == piece.branch
        if is_same_branch or (piece.pull_request and each.pull_request == piece.pull_request):
            is_new = each.replaced_by or each.session_id == piece.session_id
            return None if is_new or (is_planned and (each.files or each.plan)) else each
    return None


def _undone_in_code(db: Connection, piece: Piece) -> set[int]:
    """The pieces many of whose lines it removed."""
    edits = pieces.events_of(db, piece, [CODE_EDIT]) if piece.files else []
    changes = [(edit.files[0], *edited_lines.changed_by(edit)) for edit in edits if edit.files]
    # A line that was moved to another file still stands.
    added = {line for _, lines, _ in changes for line in lines}
    removed = {
        number
        for path, _, lines in changes
        for number in edited_lines.checksums(path, lines - added, set())
    }
    found = sorted(edited_lines.edits_of(db, removed, piece.started), key=lambda row: row[2])
    writers = {line: event for line, event, _ in found}
    owners = pieces.of_events(db, set(writers.values()))
    lost = Counter(owners[event] for event in writers.values() if event in owners)
    return {
        each.number
        for each in pieces.by_numbers(db, lost)
        if 0 < _REPLACED_SHARE * each.lines_added <= lost[each.number]
        and lost[each.number] >= min(each.lines_added, _MIN_REPLACED_LINES)
    }


def _is_undone_by(earlier: Piece, piece: Piece, thing: list[str]) -> bool:
    """Whether what the piece takes back was the earlier one's subject or choice."""
    dropped = phrasing.subject_words(" ".join(thing))
    if any(dropped & phrasing.subject_words(" ".join(each)) for each in earlier.drops):
        return False
    subject = phrasing.subject_words(earlier.title)
    named = dropped & subject
    if named == dropped and 3 * len(dropped) >= len(subject) and len(dropped) > 1:
        return True
    shares_files = not set(piece.files).isdisjoint(earlier.files)
    in_title = pairwise(map(stem, name_parts(earlier.title)))
    if shares_files and tuple(map(stem, thing[:2])) in list(in_title):
        return True
    rest = phrasing.subject_words(f"{piece.title} {piece.outcome}") - dropped
    # Of work that was carried out, the lines tell more than a word in its conclusion.
    is_its_choice = dropped <= subject | phrasing.subject_words(earlier.outcome)
    if earlier.files and len(dropped) == 1 and not shares_files:
        return is_its_choice and len(rest & subject) > 1 and not piece.files
    return is_its_choice and len(rest & subject) >= min(max(len(subject - dropped) / 3, 1), 2)


def _undone_in_words(db: Connection, piece: Piece) -> set[int]:
    """The pieces that were about what this one says it reverts, drops or replaces."""
    undone: set[int] = set()
    for thing in piece.drops:
        quoted = [f'"{word}"' for word in thing]
        pairs = [f"({first} AND {second})" for first, second in combinations(quoted, 2)]
        expression = " OR ".join(pairs or quoted)
        found = [
            each
            for each in pieces.by_numbers(db, pieces.with_words(db, expression, _MAX_EARLIER))
            if each.ended <= piece.started and _is_undone_by(each, piece, thing)
        ]
        if len({each.work for each in found}) <= _MAX_NAMESAKES:
            undone.update(each.number for each in found)
    return undone


def link(db: Connection, piece: Piece) -> None:
    """All earlier pieces must be linked already."""
    undone = (_undone_in_code(db, piece) | _undone_in_words(db, piece)) - {piece.number}
    # Carrying a plan out does not undo it, whatever the plan removes.
    planning = (each for each in pieces.by_numbers(db, undone) if each.plan_title == piece.title)
    undone -= {each.number for each in planning}
    db.execute("UPDATE pieces SET replaced_by = NULL WHERE replaced_by = ?", [piece.number])
    query = "UPDATE pieces SET replaced_by = coalesce(replaced_by, ?) WHERE number = ?"
    db.executemany(query, [(piece.number, number) for number in undone])
    continued = _continued(db, piece, undone)
    work = continued.work if continued else piece.number
    db.execute("UPDATE pieces SET work = ?, linked = 1 WHERE number = ?", (work, piece.number))
    if work != piece.number:
        db.execute("UPDATE pieces SET work = ? WHERE work = ?", (work, piece.number))
