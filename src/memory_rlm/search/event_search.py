"""Rank passages and events for a query, each in the light of the piece of work that it is from.

Recall on a prompt uses it too, so it imports nothing that a hook cannot afford.
"""

from __future__ import annotations

import math
import re
import sys
from sqlite3 import Connection

from memory_rlm.core.config import Config
from memory_rlm.core.event import ERROR, EXPLANATION, REQUEST, TITLE, Event
from memory_rlm.search import matching, ranking
from memory_rlm.search.matching import Matches
from memory_rlm.store import fulltext, history, passages, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import phrasing
from memory_rlm.work.turns import plan_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_REASONING = (
    r"\b(?:because|since|so that|instead|rather than|why|otherwise|to avoid|which means|"
    r"decided?|decision)\b"
)
_ASKS_WHY = r"(?i)\b(?:why|caused?|reason\w*|broke|wrong|behind|problem|what made)\b"


class Meaning:
    """How near passages (by key) and pieces (by number) are to a query, from 0 to 1."""

    def __init__(
        self,
        rows: dict[int, float] | None = None,
        works: dict[int, float] | None = None,
        share: float = 1,
        lacks: Callable[[int], bool] = lambda number: False,
        further: Callable[[set[int]], dict[int, float]] = lambda keys: {},
    ) -> None:
        """`share` of the events have vectors, and `lacks` tells by its number if one has none.

        `further` may know of passages that are not in `rows`.
        """
        self.further = further
        self.rows = rows or {}
        self.works = works or {}
        self.share = share if rows else 0
        self.lacks = lacks


class Found:
    """A passage, or a whole event that is not prose. All of its signals are from 0 to 1."""

    event: Event

    def __init__(self, key: int, piece: Piece | None) -> None:
        self.key = key
        self.number = passages.event_of(key)
        self.piece = piece
        self.text = ""
        self.passage_count = 0
        # The query's words in it and around it, and its nearness in meaning.
        self.words = self.near = self.near_around = 0.0
        # The same of its piece: in the best passages, in all together, and in its description.
        self.best_words = self.all_words = self.subject_words = 0.0
        self.best_near = self.subject_near = 0.0
        self.relevance = self.score = 0.0

    @property
    def is_passage(self) -> bool:
        return self.key >= passages.FIRST_KEY


def _surroundings(key: int, turns: dict[int, int]) -> list[tuple[int, float]]:
    """The rows whose words count for this one, with how much. `turns` are events, by offset."""
    if key < passages.FIRST_KEY:
        return [(key, 1)]
    index = passages.index_of(key)
    places = [(key + at, w) for at, w in ranking.PASSAGE_WEIGHTS.items() if index + at >= 0]
    distance = ranking.LATER_PASSAGE_FACTOR if index else 1
    for at, number in turns.items():
        weight = ranking.TURN_WEIGHTS[at] * distance
        places += [(passages.key_of(number), weight), (passages.key_of(number, 1), weight / 2)]
    return places


def _turns_around(db: Connection, keys: list[int]) -> dict[int, dict[int, int]]:
    """For the events of these keys and the turns next to them, the turns around each by offset."""
    found: dict[int, dict[int, int]] = {}
    numbers = list({passages.event_of(key) for key in keys if key >= passages.FIRST_KEY})
    for number, (before, after) in history.turns_around_each(db, numbers, 3).items():
        line = dict(enumerate([*before, number, *after], -len(before)))
        for centre in line.keys() & {-1, 0, 1}:
            offsets = (at for at in ranking.TURN_WEIGHTS if centre + at in line)
            found[line[centre]] = {at: line[centre + at] for at in offsets}
    return found


def _telling_keys(db: Connection, by_subject: list[dict[int, float]]) -> list[int]:
    """The starts of what the best pieces planned, found and concluded, whatever words they use."""
    leading = [n for scores in by_subject for n in matching.best(scores, ranking.LEADING_PIECES)]
    return [
        passages.key_of(number, index)
        for piece in pieces.by_numbers(db, leading)
        for number in filter(None, (piece.request, piece.plan, piece.finding, piece.conclusion))
        for index in range(3)
    ]


def _add_signals_of_piece(
    group: list[Found], matches: Matches, subject: float, near: float
) -> None:
    prose = [each for each in group if each.is_passage]
    first, second, third, *_ = sorted([0, 0, 0, *(matches.own(e.key) for e in prose)])[::-1]
    best_words = (4 * first + second + third) / 6
    all_words = matches.weight_of(matches.found_in(each.key for each in prose))
    best_near = max(each.near for each in group)
    for each in group:
        each.best_words = max(best_words, each.words * 2 / 3)
        each.all_words = max(all_words, each.words)
        each.subject_words, each.best_near, each.subject_near = subject, best_near, near


def _relevance(found: Found, meaning: Meaning, has_words: bool) -> float:
    by_words = ranking.weighted(ranking.BY_WORDS, found)
    if not meaning.share or (has_words and meaning.lacks(found.number)):
        return by_words
    if not (meaning.works and found.piece and found.piece.has_findings):
        found.subject_near = found.best_near
    by_meaning = min(ranking.weighted(ranking.BY_MEANING, found) * ranking.NEARNESS_SCALE, 1)
    # The nearest of a few events is seldom the nearest of all.
    share = ranking.MEANING_WEIGHT * min(meaning.share / ranking.AMPLE_SHARE, 1) if has_words else 1
    mixed = (1 - share) * by_words + share * by_meaning
    # What has all the words is a match, however little a model makes of them.
    return max(mixed, by_words * found.words**2)


def _weight_of_type(config: Config, found: Found) -> float:
    weight = math.pow(ranking.type_weight(config, found.event.type), ranking.TYPE_WEIGHT_EXPONENT)
    if found.is_passage:
        return weight
    length = max(len(found.text) / passages.MAX_CHARS, 1)
    return weight * math.pow(length, -ranking.LONG_EVENT_EXPONENT)


def _weight_as_answer(found: Found, asks_why: bool) -> float:
    """How likely a text of its sort is to hold an answer, whatever it is about."""
    event, text, weight = found.event, found.text, 1.0
    if found.piece:
        weight *= math.pow(
            max(found.piece.chars / ranking.USUAL_PIECE_CHARS, 1), -ranking.SIZE_EXPONENT
        )
    if not found.is_passage:
        return weight * (ranking.FAILURE_FACTOR if event.type == ERROR else ranking.TOOL_FACTOR)
    if event.agent or event.files:
        weight *= ranking.ASIDE_FACTOR
    if event.type == REQUEST and not plan_text(event):
        weight *= ranking.PROMPT_FACTOR
    if found.passage_count > 1 and not passages.index_of(found.key):
        weight *= ranking.OPENING_FACTOR
    if event.type == EXPLANATION and phrasing.is_narration(text):
        weight *= ranking.NARRATION_FACTOR
    if re.search(_REASONING, text.lower()):
        weight *= ranking.REASONING_FACTOR
    if asks_why and phrasing.names_cause(text):
        weight *= ranking.CAUSE_FACTOR
    weight *= math.pow(min(len(text) / ranking.USUAL_PASSAGE_CHARS, 1), ranking.SHORT_EXPONENT)
    return weight


def _with_texts(db: Connection, found: list[Found]) -> list[Found]:
    """A key that was only guessed may stand for no passage."""
    events = {event.number: event for event in history.by_numbers(db, {f.number for f in found})}
    texts: dict[int, list[tuple[str, str]]] = {}
    kept = []
    for each in found:
        if not (event := events.get(each.number)):
            continue
        each.event, each.text = event, event.text
        if each.is_passage:
            own = texts[each.number] = texts.get(each.number) or passages.of(event)
            if passages.index_of(each.key) >= len(own):
                continue
            each.text, each.passage_count = own[passages.index_of(each.key)][1], len(own)
        kept.append(each)
    return kept


def ranked(
    config: Config,
    text: str,
    matches: Matches,
    meaning: Meaning,
    filters: fulltext.Filters,
    count: int,
    period: tuple[float, float] | None = None,
) -> list[Found]:
    """Best first: several times `count`, if there are so many. `text` is the query as typed."""
    db, near = matches.db, meaning.rows
    if filters.is_narrowing:
        near = {key: near[key] for key in fulltext.passing(db, list(near), filters)}
    # A long edit has many words by chance, so events do not compete with passages here.
    seeds: list[int] = []
    worded: dict[int, float] = {}
    for is_prose, wanted in ((True, ranking.SEEDS * count), (False, 3 * count)):
        leading = matches.leading(sys.maxsize if period else wanted, is_prose)
        seeds += matching.best(leading, wanted)
        worded |= leading
    seeds += [
        k
        for k in matching.best(near, ranking.SEEDS * count // 2)
        if near[k] >= ranking.MIN_NEARNESS
    ]
    if period:
        timely = fulltext.passing(
            db, list(worded), fulltext.Filters(since=period[0], until=period[1])
        )
        seeds += matching.best({key: worded[key] for key in timely}, 3 * count)
    named = matches.phrases_by_piece("subject")
    subjects = {number: matches.weight_of(phrases) for number, phrases in named.items()}
    keys = set(seeds)
    is_question = sum(" " not in phrase for phrase in matches.weights) >= ranking.MIN_QUESTION_WORDS
    if is_question or not matches.weights:
        close = {n: value for n, value in meaning.works.items() if value >= ranking.MIN_NEARNESS}
        seeds += _telling_keys(db, [subjects, close])
    turns = _turns_around(db, seeds)
    if is_question or not matches.weights:
        keys.update(seeds, map(passages.key_of, turns))
        keys.update(key + 1 for key in seeds if key >= passages.FIRST_KEY)
        keys.update(key - 1 for key in seeds if passages.index_of(key))
    if filters.is_narrowing:
        keys = set(fulltext.passing(db, list(keys), filters))

    owners = pieces.of_events(db, set(map(passages.event_of, keys)))
    known = {piece.number: piece for piece in pieces.by_numbers(db, set(owners.values()))}
    groups: dict[int, list[Found]] = {}
    places = {key: _surroundings(key, turns.get(passages.event_of(key), {})) for key in keys}
    matches.consider({key for around in places.values() for key, _ in around})
    near = meaning.further(keys - near.keys()) | near
    for key, around in places.items():
        number = passages.event_of(key)
        each = Found(key, known.get(owners.get(number, 0)))
        each.words, each.near = matches.share(around), near.get(key, 0)
        each.near_around = max([near.get(other, 0) for other, weight in around if weight > 0.4])
        groups.setdefault(owners.get(number, -number), []).append(each)
    for number, group in groups.items():
        _add_signals_of_piece(group, matches, subjects.get(number, 0), meaning.works.get(number, 0))
    found = [each for group in groups.values() for each in group]
    for each in found:
        each.relevance = _relevance(each, meaning, bool(worded))
    found.sort(key=lambda each: (not each.is_passage, -each.relevance, -each.key))
    prose = [each for each in found if each.is_passage]
    found = _with_texts(db, prose[: ranking.READ_PER_RESULT * count] + found[len(prose) :])

    asks_why = re.search(_ASKS_WHY, text) is not None
    for each in found:
        weight = _weight_of_type(config, each)
        # A look-up wants whatever has the words; only a question wants an answer.
        weight *= _weight_as_answer(each, asks_why) if is_question else 1
        if period and period[0] <= each.event.time < period[1]:
            weight *= ranking.IN_PERIOD_FACTOR
        each.score = each.relevance * weight
    found = [each for each in found if each.score and (filters.types or each.event.type != TITLE)]
    shown: dict[Piece | None, int] = {}
    for each in sorted(found, key=_order):
        chars = shown.get(each.piece, 0)
        each.score = ranking.score_of(each.score * (1 + chars / 1000) ** -ranking.VARIETY_EXPONENT)
        shown[each.piece] = chars + min(len(each.text), passages.MAX_CHARS)
    return sorted(found, key=_order)


def _order(found: Found) -> tuple[float, float, int]:
    return -found.score, -found.event.time, found.key
