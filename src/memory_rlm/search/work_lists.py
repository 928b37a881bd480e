"""Lists of work: for `log`, and for a question such as "what is unfinished?"."""

import re
from typing import NamedTuple

from memory_rlm.search import filters as search_filters
from memory_rlm.search.hits import Query
from memory_rlm.store import words
from memory_rlm.store.pieces import Piece
from memory_rlm.work import listing
from memory_rlm.work.log import Log, Work

_ABOUT_ANYTHING = frozenset(
    """accomplish accomplished achieve achieved anything change changed changes done
    everything finish finished fix fixed get give got happen happened lately latest list
    log project recap recent recently repo ship shipped show standup status summarise
    summarize summary team tell things work worked working""".split()
)
_ABOUT_OPEN_WORK = frozenset(
    """incomplete left open outstanding pending progress remain remaining remains todo todos
    unfinished unmerged undone""".split()
)
_OPEN_IN_OTHER_WORDS = (
    r"(?i)(?:\bnot|n't)(?: yet)? (?:finished|done|merged)(?: yet)?|\bloose ends\b|\bleave off\b|"
    r"\bneeds? (?:finishing|doing|to be done)\b|\bstill to do\b"
)
_BESIDE_OPEN_WORK = frozenset("hanging branch items off still stuff task tasks".split())


def _asks_only_about(topic: str, *vocabulary: frozenset[str]) -> bool:
    said = " ".join(words.phrases(topic)).split()
    return words.STOP_WORDS.union(*vocabulary).issuperset(said)


def asks_what_is_open(topic: str) -> bool:
    """A word or two, such as "open" or "pending tasks", are more likely keywords."""
    topic = re.sub(_OPEN_IN_OTHER_WORDS, " unfinished", topic)
    said = words.phrases(topic)
    is_question = len(topic.split()) > 2 or "unfinished" in said
    about = _ABOUT_ANYTHING, _ABOUT_OPEN_WORK, _BESIDE_OPEN_WORK
    return is_question and not _ABOUT_OPEN_WORK.isdisjoint(said) and _asks_only_about(topic, *about)


def asks_what_happened(topic: str, names_period: bool) -> bool:
    is_question = len(topic.split()) > 2 and topic.lower().startswith("what")
    return (names_period or is_question) and _asks_only_about(topic, _ABOUT_ANYTHING)


class Listed(NamedTuple):
    """Each work with its last piece in the period, and what to say beside them."""

    work: list[tuple[Work, Piece]]
    since: float
    notices: list[str]


def list_work(log: Log, query: Query, only_open: bool) -> Listed:
    """The latest work within a query's filters. Its text is not used."""
    search_filters.check_limit(query.limit)
    filters = search_filters.of(log, query)
    found = listing.select(log, filters, query.limit + 1, only_open)
    notices = []
    if len(found) > query.limit:
        notices.append("(There is earlier work; raise the limit.)")
    elif unknown := not found and listing.unknown_filter(
        log, query.branch, query.author, query.agent
    ):
        notices.append(f"{unknown[0].upper()}{unknown[1:]}.")
    elif not found:
        what = "No work is known to be left open" if only_open else "No work is recorded"
        narrowed = " in that time" if query.since or query.until else " within these filters"
        notices.append(f"{what}{narrowed if filters.is_narrowing else ''}.")
    return Listed(found[: query.limit], filters.since or 0, notices)
