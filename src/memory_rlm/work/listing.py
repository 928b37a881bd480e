"""Choose works by period, branch, file, author and agent."""

from __future__ import annotations

import math

from memory_rlm.core.text import well_formed
from memory_rlm.store.fulltext import Filters
from memory_rlm.store.pieces import Piece
from memory_rlm.work.log import Log, Work

_MAX_KNOWN = 8


def _is_named(wanted: str | None, names: list[str]) -> bool:
    """Any part of a name will do, as in `git log --author`."""
    return not wanted or any(wanted.casefold() in name.casefold() for name in names)


def pieces_by(log: Log, author: str | None, agent: str | None) -> list[int] | None:
    """The numbers of the pieces of that author and agent, or None if neither is given."""
    if not (author or agent):
        return None
    return [
        piece.number
        for work, _ in log.latest()
        if not author or _is_named(author, log.authors(work))
        for piece in work.pieces
        if _is_named(agent, [piece.agent])
    ]


def unknown_filter(log: Log, branch: str | None, author: str | None, agent: str | None) -> str:
    """If one of these fits no work at all, what to tell the person."""
    works = [work for work, _ in log.latest()] if branch or author or agent else []
    branches = [piece.branch for work in works for piece in work.pieces if piece.branch]
    authors = [name for work in works for name in log.authors(work)] if author else []
    agents = [name for work in works for name in work.agents]
    for kind, wanted, known, fits in (
        ("on the branch", branch, branches, branch in branches),
        ("by the author", author, authors, _is_named(author, authors)),
        ("with the agent", agent, agents, _is_named(agent, agents)),
    ):
        if wanted and not fits:
            some = ", ".join(list(dict.fromkeys(known))[:_MAX_KNOWN])
            return f"no work is recorded {kind} {well_formed(wanted[:80])!r}" + (
                some and f"; the latest are {some}"
            )
    return ""


def _passes(piece: Piece, filters: Filters) -> bool:
    return (
        piece.ended >= (filters.since or 0)
        and piece.started < (filters.until or math.inf)
        and filters.session_id in (None, piece.session_id)
        and filters.branch in (None, piece.branch)
        and (filters.paths is None or not set(piece.files).isdisjoint(filters.paths))
        and (filters.pieces is None or piece.number in filters.pieces)
    )


def select(
    log: Log, filters: Filters, limit: int, only_open: bool = False
) -> list[tuple[Work, Piece]]:
    """The latest works, each with its last piece that passes the filters."""
    found = []
    for work, _ in log.latest(filters.since or 0, filters.until or math.inf):
        passing = [piece for piece in work.pieces if _passes(piece, filters)]
        if passing and not work.is_slight and (not only_open or log.left_open(work)):
            found.append((work, max(passing, key=lambda piece: piece.ended)))
            if len(found) == limit:
                break
    return sorted(found, key=lambda each: -each[1].ended)
