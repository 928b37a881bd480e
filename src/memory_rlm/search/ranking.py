"""The weights by which search and briefings rank, and how much an item matters now.

How much of a large memory is read is a matter of speed, and stands with the code that reads it.
"""

import math
from collections.abc import Collection

from memory_rlm.core.config import Config
from memory_rlm.core.event import TITLE
from memory_rlm.core.note import CHANGED, GONE, Note

# Age alone never makes an item worthless.
_RECENCY_FLOOR = 0.05
_NOTES_AGE_SLOWER = 60
_PINNED_FACTOR = 10
_FRESHNESS_FACTORS = {CHANGED: 0.5, GONE: 0.25}
_UNMERGED_FACTOR = 0.6

# Words.
# For a word such as "decided" or "fix", which a question may have whatever it is about.
PLAIN_WORD_WEIGHT = 0.4
OTHER_FORM_WEIGHT = 0.7
TOOL_ROW_WEIGHT = 0.2
# How much a word counts if it stands in a passage or a turn nearby, by its offset.
PASSAGE_WEIGHTS = {0: 1.0, -1: 0.8, 1: 0.6, -2: 0.5, 2: 0.3}
TURN_WEIGHTS = {-2: 0.45, -1: 0.7, 1: 0.45, 2: 0.3}
LATER_PASSAGE_FACTOR = 0.7

# A passage's relevance: the weight of each signal of `event_search.Found`.
BY_WORDS = {"words": 0.38, "best_words": 0.3, "all_words": 0.1, "subject_words": 0.22}
BY_MEANING = {"near": 0.3, "near_around": 0.15, "best_near": 0.15, "subject_near": 0.4}
MEANING_WEIGHT = 0.45
# Meaning counts in full once this share of the events has vectors, since the best come first.
AMPLE_SHARE = 0.3
# An answer is seldom nearer to its question than 0.6.
NEARNESS_SCALE = 1.4
# Below this, nearness alone is no reason to show an item.
MIN_NEARNESS = 0.3

# How likely a text of each sort is to hold an answer.
# The type's weight only tips the order, towards conversation and away from command output.
TYPE_WEIGHT_EXPONENT = 0.1
TOOL_FACTOR, FAILURE_FACTOR = 0.65, 0.75
# A subagent's report, or a document that was written.
ASIDE_FACTOR = 0.72
PROMPT_FACTOR, NARRATION_FACTOR = 0.92, 0.9
OPENING_FACTOR, REASONING_FACTOR, CAUSE_FACTOR = 1.1, 1.16, 1.2
# Long pieces and events have more words by chance, and short passages say little.
USUAL_PIECE_CHARS, SIZE_EXPONENT = 5000, 0.08
LONG_EVENT_EXPONENT = 0.1
USUAL_PASSAGE_CHARS, SHORT_EXPONENT = 300, 0.1
IN_PERIOD_FACTOR = 2.0
# Fewer words than this are a look-up, which wants only the events that have them.
MIN_QUESTION_WORDS = 3

# For each result, how many of the best rows by words are ranked, and how many texts are read.
SEEDS, READ_PER_RESULT = 12, 14
LEADING_PIECES = 6
MAX_PASSAGES = 3
# The more that is shown of one piece, the likelier that the answer is in another.
VARIETY_EXPONENT = 0.06
# Texts that share this much of their words are shown once.
REPEAT_OVERLAP = 0.85

# Recall on a prompt: the base and the weights of a logistic fit, rounded, over the signs of
# `briefing.related_work.Related`. benchmarks/recall.py measures the result.
RECALL_BY_WORDS = (
    -7.5,
    {
        "described": 3.6,
        "passage": 2.7,
        "familiar": 2.3,
        "all_known": 2.0,
        "title": 6.8,
        "rarity": 2.2,
        "size": -1.0,
        "length": -3.0,
    },
)
RECALL_BY_MEANING = (
    -7.8,
    {
        "described": 3.2,
        "passage": 0.3,
        "familiar": 1.6,
        "title": 4.0,
        "rarity": 1.1,
        "size": -1.15,
        "length": -2.2,
        "near": 2.2,
        "passage_near": 7.4,
    },
)
MIN_RECALL_AT_OPENING, MIN_RECALL_LATER = 0.38, 0.75
# The share of a later prompt that must be new to its session.
MIN_NEW_SHARE = 0.4
MIN_SHARE_OF_LIKELIEST = 0.9

# Notes.
NOTE_BASE_WEIGHT, NOTE_CONFIDENCE_WEIGHT = 0.8, 0.2
INACTIVE_NOTE_FACTOR = 0.3
# What replaced a note comes just before it.
SUCCESSOR_FACTOR = 1.05

# Documents.
# A note that has the same words comes first.
DOCUMENT_WEIGHT = 0.95
# BM25 orders the sections that have the same share of the query.
DOCUMENT_BM25_WEIGHT = 0.3
# What a section gains when its words and its meaning both match.
DOCUMENT_AGREEMENT_BONUS = 0.5
# Among other results, a vault must not fill the list with passing mentions.
MIN_MIXED_DOCUMENT_SCORE = 0.2
# Every section has the words of its document's title.
MAX_SECTIONS_PER_DOCUMENT = 3

# Code.
SYMBOL_WEIGHT = 0.8
# Among other results, only a few symbols that have most of the query.
MAX_MIXED_SYMBOLS = 3
MIN_MIXED_SYMBOL_SHARE = 0.5


def weighted(weights: dict[str, float], found: object) -> float:
    return float(sum(weight * getattr(found, name) for name, weight in weights.items()))


def score_of(weighted_relevance: float) -> float:
    """Towards 1. All of a query's words give over 0.8, and half of them about 0.55."""
    return math.tanh(1.8 * weighted_relevance)


def type_weight(config: Config, kind: str) -> float:
    return 1.0 if kind == TITLE else float(config.get(f"weights.{kind}"))


def recency(config: Config, age_seconds: float) -> float:
    half_lives = max(age_seconds, 0) / 3600 / config.ranking_half_life_hours
    return float(_RECENCY_FLOOR + (1 - _RECENCY_FLOOR) * 0.5**half_lives)


def file_affinity(config: Config, files: Collection[str], active_files: Collection[str]) -> float:
    shared = sum(path in active_files for path in files)
    return 1 + config.ranking_file_boost * shared / len(files) if shared else 1


def note_factors(
    config: Config, note: Note, now: float, active_files: Collection[str]
) -> dict[str, float]:
    age = 0 if note.is_standing else (now - note.confirmed) / _NOTES_AGE_SLOWER
    return {
        "weight": config.weights_decision * (_PINNED_FACTOR if note.pinned else 1),
        "recency": recency(config, age),
        "files": file_affinity(config, note.all_files, active_files) if active_files else 1,
        "standing": standing_here(note),
        "confidence": note.confidence,
    }


def note_score(config: Config, note: Note, now: float, active_files: Collection[str]) -> float:
    return math.prod(note_factors(config, note, now, active_files).values())


def standing_here(note: Note) -> float:
    """A factor under 1 for a note whose code has changed, or whose branch is not merged."""
    factor = _FRESHNESS_FACTORS.get(note.here.freshness or "", 1)
    return factor * _UNMERGED_FACTOR if note.here.unmerged else factor
