"""Turn ranked passages into hits under their work, and answer what is asked about work itself."""

import re
from dataclasses import replace
from sqlite3 import Connection

from memory_rlm.capture import authorship, quoting
from memory_rlm.core.event import FILE_READ, REQUEST, Event
from memory_rlm.search import hits, ranking
from memory_rlm.search.event_search import Found
from memory_rlm.search.hits import Hit, WorkHeading
from memory_rlm.search.snippets import snippet
from memory_rlm.store import fulltext, history, passages, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import blame
from memory_rlm.work.log import Log

_MAX_LATER = 3
_MAX_IDS = 5


def heading(log: Log, piece: Piece, in_full: bool = False) -> WorkHeading:
    """`in_full` adds what it concluded and left open."""
    work = log.of(piece)
    later = pieces.by_numbers(log.db, filter(None, [piece.replaced_by]))
    return WorkHeading(
        id=work.id,
        title=work.title,
        time=quoting.iso_time(piece.ended),
        state=work.state,
        revised_by=f"w{later[0].number}" if later else work.reverted_by and work.reverted_by[:8],
        outcome=(piece.outcome if piece.ended < work.main.ended else work.outcome)
        if in_full
        else None,
        left_open=[f"{kind}: “{text}”" for kind, text, _ in log.left_open(work)] if in_full else [],
    )


def _is_repeat(found: Found, own: set[str], other: Found, others: set[str]) -> bool:
    """Requests must be the very same. A plan is often written, approved and handed over."""
    event = found.event
    is_alike = len(own & others) >= ranking.REPEAT_OVERLAP * len(own | others)
    if found.passage_count > 1 and other.passage_count > 1:
        return is_alike
    if event.type != other.event.type or event.files != other.event.files:
        return False
    return found.text == other.text or (is_alike and event.type not in (REQUEST, FILE_READ))


def _by_event(ranked: list[Found], count: int) -> list[list[Found]]:
    """The best events, each with its best passages."""
    chosen: dict[int, list[Found]] = {}
    kept: list[tuple[Found, set[str]]] = []
    for each in ranked:
        own = set(each.text[:3000].lower().split())
        if any(_is_repeat(each, own, *other) for other in kept[-50:]):
            continue
        if each.number not in chosen and len(chosen) == count:
            break
        group = chosen.setdefault(each.number, [])
        if not group or (
            group[0].is_passage and each.is_passage and len(group) < ranking.MAX_PASSAGES
        ):
            group.append(each)
            kept.append((each, own))
    return list(chosen.values())


def _excerpt(group: list[Found], phrases: list[str]) -> str:
    if not group[0].is_passage:
        return snippet(group[0].text, phrases)
    parts, expected = [], 0
    for each in sorted(group, key=lambda each: each.key):
        if passages.index_of(each.key) != expected:
            parts.append("…")
        parts.append(snippet(each.text, phrases, 2 * passages.MAX_CHARS))
        expected = passages.index_of(each.key) + 1
    return quoting.within_quotes(
        " ".join(parts if expected == group[0].passage_count else [*parts, "…"])
    )


def _hit(log: Log, group: list[Found], phrases: list[str]) -> Hit:
    best = group[0]
    work = heading(log, best.piece) if best.piece else None
    return hits.of_event(best.event, best.score, _excerpt(group, phrases), work)


def _start_of(event: Event, limit: int = passages.MAX_CHARS) -> str:
    message = passages.prose(event) if event.command else ""
    return quoting.clipped(message or authorship.gist(event), limit)[0]


def _last_word(log: Log, piece: Piece, ranked: list[Found], phrases: list[str]) -> Hit | None:
    """What a piece says of the query, or else what it concluded."""
    own = [each for each in ranked if each.piece and each.piece.number == piece.number]
    if said := [each for each in own if each.is_passage and not each.event.agent]:
        return _hit(log, _by_event(said, 1)[0], phrases)
    for event in history.by_numbers(log.db, [piece.conclusion or piece.request or piece.number]):
        return hits.of_event(event, 0, _start_of(event), heading(log, piece))
    return None


def of_passages(
    log: Log, ranked: list[Found], phrases: list[str], filters: fulltext.Filters, count: int
) -> list[Hit]:
    """Whoever finds what was undone later must also see the later work, and see that first."""
    found: dict[str, Hit] = {}
    shown: set[int] = set()
    for group in _by_event(ranked, count):
        hit, piece = _hit(log, group, phrases), group[0].piece
        chain = [hit]
        if piece and piece.correction and piece.number not in shown:
            for event in history.by_numbers(log.db, [piece.conclusion or 0]):
                if event.time > group[0].event.time and fulltext.passing(
                    log.db, [event.number], filters
                ):
                    chain.insert(0, hits.of_event(event, hit.score, _start_of(event), hit.work))
        while piece and piece.number not in shown and len(chain) <= _MAX_LATER:
            shown.add(piece.number)
            piece = next(iter(pieces.by_numbers(log.db, filter(None, [piece.replaced_by]))), None)
            later = piece and piece.number not in shown and _last_word(log, piece, ranked, phrases)
            if later and fulltext.passing(log.db, [int(later.id[1:])], filters):
                chain.insert(0, replace(later, score=hit.score))
        for each in chain:
            found.setdefault(each.id, each)
    return list(found.values())


def of_pieces(log: Log, listed: list[Piece]) -> list[Hit]:
    """Each piece as its request, under a heading that says what came of it."""
    events = history.by_numbers(log.db, [piece.request or piece.number for piece in listed])
    by_number = {event.number: event for event in events}
    return [
        hits.of_event(event, 1, _start_of(event, 160), heading(log, piece, in_full=True))
        for piece in listed
        if (event := by_number.get(piece.request or piece.number))
    ]


def _of_pull_request(db: Connection, number: str) -> list[Piece]:
    clauses = "WHERE json_extract(p.fields, '$.pull_request') = ? ORDER BY p.started"
    return pieces.select(db, clauses, [int(number)])


def by_id(log: Log, text: str) -> list[Hit]:
    """What a query names by id: an event, a work, a session, a commit or a pull request."""
    db = log.db
    found: list[Hit] = []
    named: list[Piece] = []
    for kind, number in re.findall(r"(?i)(?<![\w.-])([ew])(\d{1,15})(?![\w-])", text)[:_MAX_IDS]:
        # Among other words, `e2` or `w3` is more likely something else.
        if len(number) < 3 and len(text.split()) > 1 and f"[{kind}{number}]" not in text:
            continue
        if kind in "wW":
            named += pieces.by_numbers(db, [int(number)])
        elif kind == "e" or len(text.split()) == 1:
            for event in history.by_numbers(db, [int(number)]):
                owner = pieces.by_numbers(db, pieces.of_events(db, [event.number]).values())
                work = heading(log, owner[0]) if owner else None
                found.append(hits.of_event(event, 1, _start_of(event), work))
    for word in re.findall(r"(?<![\w-])[0-9a-f]{7}[0-9a-f-]{0,57}(?![\w-])", text.lower())[
        :_MAX_IDS
    ]:
        named += pieces.select(db, "WHERE substr(s.id, 1, ?) = ?", [len(word), word])
        named += [source.piece for source in blame.of_commit(log, word, quiet=True)]
    for number in re.findall(r"(?i)(?:\bpr|\bpull request|^)\s*#?(?<=[#rt ])(\d{1,7})\b", text)[:1]:
        named += _of_pull_request(db, number)
    return found + of_pieces(log, named)
