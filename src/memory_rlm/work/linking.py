"""Link a piece to earlier ones: the piece that it continues, and those that it undoes."""

from __future__ import annotations

import json
from sqlite3 import Connection

from memory_rlm.capture import authorship
from memory_rlm.store import history, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import titles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_DAYS_APART = 14
_MAX_EARLIER = 300
_MAX_PIECES, _MAX_UNLIKE_PIECES = 10, 4


def _recent_works(db: Connection, piece: Piece, undone: set[int]) -> dict[int, int]:
    """By the number of each piece shortly before this one, its work's."""
    # All earlier pieces are linked, and in a long history that is being derived no later one is.
    query = (
        "SELECT number, work FROM pieces WHERE linked AND ended > ? AND started < ?"
        " ORDER BY ended DESC LIMIT ?"
    )
    rows = db.execute(query, (piece.started - _DAYS_APART * 86400, piece.started, _MAX_EARLIER))
    return {number: work for number, work in rows if number not in undone}


def _akin(
    db: Connection, piece: Piece, among: Iterable[int], plan: str, request: str
) -> list[Piece]:
    """Those that share a plan, a branch or a pull request with it, latest first."""
    clauses = (
        "WHERE p.number IN (SELECT value FROM json_each(?)) AND (p.branch = ?"
        " OR json_extract(p.fields, '$.pull_request') = ?"
        " OR json_extract(p.fields, '$.plan_title') = json_extract(?, '$')"
        " OR instr(?, json_extract(p.fields, '$.plan_file'))) ORDER BY p.ended DESC, p.number DESC"
    )
    branch = piece.branch if titles.is_named_for_its_work(piece.branch) else None
    parameters = [history.as_json(among), branch, piece.pull_request, json.dumps(plan), request]
    return pieces.select(db, clauses, parameters)


def _continued(db: Connection, piece: Piece, undone: set[int]) -> Piece | None:
    request = "".join(e.text for e in history.by_numbers(db, filter(None, [piece.request])))
    is_handed = request.startswith(authorship.PLAN_OPENING)
    plan = (
        titles.of_plan(request[len(authorship.PLAN_OPENING) :]) if is_handed else piece.plan_title
    )
    works = _recent_works(db, piece, undone)
    earlier = _akin(db, piece, works, plan, request[:600])
    for each in earlier:
        if (plan and each.plan_title == plan) or (
            each.plan_file and each.plan_file in request[:600]
        ):
            return each
    # A plan of its own makes it a work of its own, unless the branch has had only talk.
    is_planned = piece.title_rank == titles.PLAN
    has_own_branch = titles.is_named_for_its_work(piece.branch)
    for each in earlier:
        # A script may run many unrelated tasks on whatever branch is checked out.
        is_same_branch = has_own_branch and each.branch == piece.branch
        is_same_branch &= not (piece.is_scripted or each.is_scripted)
        # A pull request may have been read only for reference.
        goes_on = not piece.files or not set(piece.files).isdisjoint(each.files)
        is_same_request = piece.pull_request and each.pull_request == piece.pull_request
        if is_same_branch or (is_same_request and goes_on):
            # A branch that goes on and on is long-lived, whatever its name.
            size = sum(work == each.work for work in works.values())
            is_long = size >= (_MAX_PIECES if goes_on else _MAX_UNLIKE_PIECES)
            is_new = is_long or each.replaced_by or each.session_id == piece.session_id
            return None if is_new or (is_planned and (each.files or each.plan)) else each
    return None


def link(db: Connection, piece: Piece, undone: set[int]) -> None:
    """All earlier pieces must be linked already. `undone` are those that it undid."""
    db.execute("UPDATE pieces SET replaced_by = NULL WHERE replaced_by = ?", [piece.number])
    query = "UPDATE pieces SET replaced_by = coalesce(replaced_by, ?) WHERE number = ?"
    db.executemany(query, [(piece.number, number) for number in undone])
    continued = _continued(db, piece, undone)
    work = continued.work if continued else piece.number
    db.execute("UPDATE pieces SET work = ?, linked = 1 WHERE number = ?", (work, piece.number))
    if work != piece.number:
        db.execute("UPDATE pieces SET work = ? WHERE work = ?", (work, piece.number))
