"""The earlier pieces of work that a prompt is about, and how sure that is."""

from __future__ import annotations

import math

from memory_rlm.briefing.nearness import Nearness
from memory_rlm.search import matching, ranking
from memory_rlm.search.matching import Matches
from memory_rlm.store import passages, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import phrasing

_PASSAGES, _PIECES = 60, 8
_YOUNG_MEMORY_EVENTS = 20
_USUAL_WORDS = 8
_ROUTINE = phrasing.subject_words(
    """accordingly bug bugfix changelog config context doc docs documentation info information line
    log md message note notes option readme recent reflect release releasenotes section setting
    upcoming version"""
)


class Related:
    """A piece, with the signs that the prompt is about it. `keys` are its passages, best first."""

    def __init__(self, piece: Piece, keys: list[int]) -> None:
        self.piece = piece
        self.keys = keys
        self.has_vectors = False
        # How many of the prompt's words it has, and how many of them in its title or request.
        self.shared_words = self.named_words = 0
        # Shares of the prompt: in the piece's description, in its best passage, and in the memory.
        self.described = self.passage = self.familiar = 0.0
        # The share of the piece's title or request that the prompt has.
        self.title = 0.0
        # How rare the shared words are.
        self.rarity = 0.0
        self.near = self.passage_near = 0.0
        # The larger the memory, the more of any prompt some piece has by chance.
        self.size = 0.0
        # And the longer the prompt, the more of any piece it has.
        self.length = 0.0
        # Whether all that it shares with the prompt is some routine, such as updating the docs.
        self.is_routine = False

    @property
    def all_known(self) -> float:
        """A small memory seldom has every word of a prompt by chance."""
        return max(1 - self.size / 2, 0) if self.familiar == 1 else 0

    @property
    def likelihood(self) -> float:
        base, weights = ranking.RECALL_BY_MEANING if self.has_vectors else ranking.RECALL_BY_WORDS
        return 1 / (1 + math.exp(-base - ranking.weighted(weights, self)))


def _familiarity(matches: Matches) -> float:
    """Words that the memory has never seen are the best sign of a new subject."""
    counts = [n for phrase, n in matches.counts.items() if " " not in phrase]
    known = sum(count > 0 for count in counts or matches.counts.values())
    # A young memory has not seen most words, so there a new one says little.
    unknown = (len(counts or matches.counts) - known) * min(matches.total / _YOUNG_MEMORY_EVENTS, 1)
    return known / (known + unknown) if known else 0


def find(matches: Matches, text: str, near: Nearness, held: set[int]) -> list[Related]:
    """The likeliest first. `held` are the events that the session still has in its context."""
    db, wanted = matches.db, _PASSAGES + 4 * len(held)
    matches.consider(set(near.events))
    scores = matches.leading(wanted) | {k: matches.own(k) + v for k, v in near.events.items()}
    keys = [k for k in matching.best(scores, wanted) if k >= passages.FIRST_KEY]
    keys = [key for key in keys if passages.event_of(key) not in held][:_PASSAGES]
    matches.consider(set(keys))
    owners = pieces.of_events(db, set(map(passages.event_of, keys)))
    keys_of: dict[int, list[int]] = {}
    for key in keys:
        keys_of.setdefault(owners.get(passages.event_of(key), 0), []).append(key)
    described = matches.phrases_by_piece("{subject conclusion}")
    shares = {number: matches.weight_of(phrases) for number, phrases in described.items()}
    leading = [
        *list(keys_of)[:_PIECES],
        *matching.best(shares, _PIECES),
        *matching.best(near.works, _PIECES),
    ]

    asked = phrasing.subject_words(text)
    found = []
    for piece in pieces.by_numbers(db, leading):
        each = Related(piece, keys_of.get(piece.number, []))
        shared = matches.found_in(each.keys[:1]) | described.get(piece.number, set())
        single = [phrase for phrase in shared if " " not in phrase] or list(shared)
        each.shared_words = len(single)
        each.described = shares.get(piece.number, 0)
        each.passage = max(map(matches.own, each.keys), default=0)
        each.familiar = _familiarity(matches)
        names = [phrasing.subject_words(name) for name in (piece.title, piece.asked)]
        each.named_words = len(asked & set.union(*names))
        each.title = max(len(name & asked) / (len(name) + 1) for name in names)
        each.size = math.log10(max(matches.total, 100) / 100)
        each.length = math.log(max(len(matches.single_words) / _USUAL_WORDS, 1))
        shared_stems = phrasing.subject_words(" ".join(single))
        each.is_routine = len(shared_stems - _ROUTINE) < min(len(shared_stems) / 2 + 0.5, 2)
        each.rarity = math.log1p(sum(map(matches.rarity, single)))
        each.has_vectors = (piece.conclusion or piece.number) <= near.through
        each.passage_near = max((near.events.get(key, 0) for key in each.keys), default=0)
        each.near = near.works.get(piece.number, 0) if near.works else each.passage_near
        found.append(each)
    return sorted(found, key=lambda each: -each.likelihood)
