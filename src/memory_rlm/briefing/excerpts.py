"""Choose what to quote of a piece of work that a prompt recalls."""

from __future__ import annotations

import re
from sqlite3 import Connection

from memory_rlm.capture import authorship
from memory_rlm.core.event import REQUEST, TITLE, Event
from memory_rlm.store import history, passages
from memory_rlm.store.pieces import Piece
from memory_rlm.work import phrasing
from memory_rlm.work.turns import plan_text

_MAX_PASSAGES = 8
# Some passage will have any few words of a longer prompt.
_MAX_POINTED_WORDS = 12
_MIN_SHARED_WORDS = 2
_SHORT_CHARS = 120
_MARKUP = r"#+ |```\w*|^\W*[|-]|(?:\| ?:?-{3,}:? ?)+\| "

# An event, with the words that are taken from it.
Said = tuple[Event, str]


def _best_passage(db: Connection, keys: list[int]) -> list[Said]:
    """The first that is more than narration. A request comes with its answer."""
    keys = keys[:_MAX_PASSAGES]
    events = {e.number: e for e in history.by_numbers(db, map(passages.event_of, keys))}
    for key in keys:
        event = events.get(passages.event_of(key))
        if not (event and event.still_stands) or event.type == TITLE:
            continue
        _, text = passages.of(event)[passages.index_of(key)]
        if plan_text(event) or (event.type != REQUEST and not phrasing.is_narration(text)):
            return [(event, phrasing.gist(re.sub(_MARKUP, "", text), 1500) or text)]
        reply = event.type == REQUEST and history.last_reply_to(db, event)
        if reply and reply.still_stands and (answer := phrasing.gist(reply.text, 500)):
            return [(event, authorship.gist(event)[:200]), (reply, answer)]
    return []


def _findings(db: Connection, piece: Piece) -> list[Said]:
    """What it found and concluded. A short "done" means nothing without what was asked."""
    texts = {piece.conclusion: piece.outcome}
    if piece.reason[:60] not in piece.outcome:
        texts[piece.finding] = piece.reason
    untold = phrasing.subject_words(piece.asked) - phrasing.subject_words(piece.title)
    if piece.outcome and len(untold) > 1 and sum(map(len, texts.values())) < _SHORT_CHARS:
        texts[piece.request] = piece.asked
    return [(event, texts[event.number]) for event in history.by_numbers(db, filter(None, texts))]


def _shared(said: list[Said], asked: set[str]) -> set[str]:
    return asked & phrasing.subject_words(" ".join(text for _, text in said))


def of(db: Connection, piece: Piece, keys: list[int], asked: set[str]) -> list[Said]:
    """Oldest first. `keys` are its passages that match, and `asked` the prompt's subject words."""
    if piece.correction:
        last = history.by_numbers(db, [piece.correction, piece.conclusion or 0])
        return [(e, authorship.gist(e) if e.type == REQUEST else piece.outcome) for e in last]
    said = _findings(db, piece)
    if said and len(asked) > _MAX_POINTED_WORDS:
        return said
    best = _best_passage(db, keys)
    told = _shared(said, asked) | (asked & phrasing.subject_words(f"{piece.title} {piece.asked}"))
    if len(told) < _MIN_SHARED_WORDS and best:
        return best  # It was said in passing, and the piece's conclusion is about something else.
    numbers = [event.number for event, _ in said]
    # The gist of a short reply may have stopped before what the prompt is about.
    is_whole = any(e.number in numbers and len(e.text) <= passages.MAX_CHARS for e, _ in best[:1])
    if best and (is_whole or len(_shared(best, asked) - _shared(said, asked)) >= _MIN_SHARED_WORDS):
        if best[0][0].number == piece.request and len(best) > 1:
            best = best[1:] if best[1][0].number not in numbers else []
        others = [each for each in said if each[0].number not in [e.number for e, _ in best]]
        said = best + others[: max(2 - len(best), 0)]
    return sorted(said, key=lambda each: (each[0].time, each[0].number))
