"""Search a memory's events, notes, documents and code, singly or together."""

from __future__ import annotations

import copy
import math
import time
from contextlib import suppress
from sqlite3 import Connection
from typing import TYPE_CHECKING

from memory_rlm.code import lookup
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import paths
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import EXPIRED, WITHDRAWN, Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted, well_formed
from memory_rlm.documents import indexing
from memory_rlm.notes.checked import CheckedNotebook
from memory_rlm.search import (
    answers,
    document_search,
    event_search,
    hits,
    periods,
    ranking,
    work_lists,
)
from memory_rlm.search import filters as search_filters
from memory_rlm.search.coverage import Coverage
from memory_rlm.search.event_search import Meaning
from memory_rlm.search.filters import check_limit
from memory_rlm.search.hits import CODE, Hit, Query, Results
from memory_rlm.search.matching import Matches
from memory_rlm.search.snippets import snippet
from memory_rlm.store import fulltext, pieces, sessions, words
from memory_rlm.store.notes import FEW, Notebook, is_note_id
from memory_rlm.work import listing
from memory_rlm.work.log import Log

if TYPE_CHECKING:
    from concurrent.futures import Future

    from memory_rlm.search.semantic import Nearness

MODES = ("keyword", "semantic", "hybrid")
_SPARE_NOTES = 20


def check(query: Query) -> None:
    if not isinstance(query.text, str) or not query.text.strip():
        raise MemoryRlmError("the query is empty; give some words or a question")
    if query.mode not in MODES:
        raise MemoryRlmError(f"mode must be one of {', '.join(MODES)}; got {query.mode!r}")
    if not (0 <= query.min_score <= 1 and 0 <= query.min_confidence <= 1):
        raise MemoryRlmError("the least score and the least confidence must be from 0 to 1")
    check_limit(query.limit)


class _Search:
    def __init__(self, project: Project, db: Connection, query: Query) -> None:
        self.project, self.db, self.query = project, db, query
        self.log = Log(project, db)
        self.filters = search_filters.of(self.log, query)
        self.path = paths.as_stored(project, query.file) if query.file else None
        self.text = well_formed(query.text.strip()[:10_000])
        self.topic, self.period = periods.split(self.text, time.time())
        self.typed_phrases = words.phrases(self.text)
        self.shown_phrases = self.typed_phrases or [self.text]
        self.notices: list[str] = []
        self.lists_open_work = not query.types and work_lists.asks_what_is_open(self.topic)
        self.lists_work = self.lists_open_work or work_lists.asks_what_happened(
            self.topic, bool(self.period)
        )
        self.weights: dict[str, float] = {}
        self._nearness: Future[Nearness] | None = None
        if query.mode != "keyword":
            from concurrent.futures import ThreadPoolExecutor

            from memory_rlm.search.semantic import Nearness

            # The model works on another core while the words are looked up.
            pool = ThreadPoolExecutor(1)
            self._nearness = pool.submit(Nearness, project, self.topic, query.model)
            pool.shutdown(wait=False)
        self.phrases = [] if query.mode == "semantic" and self.near else self.typed_phrases

    @property
    def near(self) -> Nearness | None:
        try:
            return self._nearness.result() if self._nearness else None
        except MemoryRlmError as error:
            self._nearness = None
            self.notices.append(f"Keyword search only: {error}.")
            return None

    @property
    def mode(self) -> str:
        return self.query.mode if self.near else "keyword"

    def _meaning(self) -> Meaning:
        if not (near := self.near):
            return Meaning()
        coverage = Coverage(self.db, near.lineage, near.embedded_events)
        if coverage.is_partial:
            self.notices.append(
                f"Search by meaning is partial: {coverage}; see `memory-rlm doctor`."
            )
        if not coverage.share:
            return Meaning()
        rows, works = ({int(n): v for n, v in each.items()} for each in (near.events, near.works))
        return Meaning(rows, works, coverage.share, coverage.lacks, near.of_passages)

    def _containing(self, text: str, filters: fulltext.Filters) -> list[Hit]:
        found = fulltext.containing(self.db, text, filters, self.query.limit)
        return [hits.of_event(each, 1, snippet(each.text, self.shown_phrases)) for each in found]

    def _listed(self) -> list[Hit]:
        """What was done in the period, or what is left open."""
        then = copy.copy(self.filters)
        if self.period:
            then.since = max(self.period[0], then.since or 0)
            then.until = min(self.period[1], then.until or math.inf)
        if then.types:
            return self._containing("", then)
        found = listing.select(self.log, then, self.query.limit + 1, self.lists_open_work)
        if len(found) > self.query.limit:
            self.notices.append("There is more; raise the limit.")
        return answers.of_pieces(self.log, [piece for _, piece in found])

    def events(self) -> list[Hit]:
        db, filters, limit = self.db, self.filters, self.query.limit
        if not self.typed_phrases:
            return self._containing(self.text, filters)
        if self.lists_work:
            return self._listed()
        if self.period and not fulltext.has_events_in(db, *self.period):
            self.notices.append(f"Nothing was recorded {periods.described(self.period)}.")
        matches = Matches(db, self.text, self.phrases, filters)
        self.weights = matches.weights
        ranked = event_search.ranked(
            self.project.config,
            self.text,
            matches,
            self._meaning(),
            filters,
            max(limit, 10),
            self.period,
        )
        named = [] if filters.is_narrowing else answers.by_id(self.log, self.text)
        found = answers.of_passages(self.log, ranked, self.shown_phrases, filters, limit)
        by_id: dict[str, Hit] = {}
        for hit in named + found:
            by_id.setdefault(hit.id, hit)
        return list(by_id.values())

    def _open_tasks(self) -> list[Hit]:
        from memory_rlm.notes import tasks

        with CheckedNotebook(self.project, self.db) as book:
            found = [note for note in tasks.listed(book) if note.is_visible_in(self.query.asker)]
        return [hits.of_note(note, 1, self.shown_phrases) for note in found]

    def _named_notes(self, book: Notebook) -> list[Note]:
        with suppress(MemoryRlmError):
            return [book.get(self.text)] if is_note_id(self.text) else []
        return []

    def _share(self, had: list[str]) -> float:
        """A note that has a few of a question's words must not come before its answer."""
        share = sum(self.weights.get(phrase, 0) for phrase in had)
        share = (share + len(had) / len(self.phrases)) / 2
        return share * share

    def notes(self, to_beat: float) -> list[Hit]:
        """Rank notes by their share of the query's words, since BM25 means little among few."""
        if self.lists_work:
            return (
                self._open_tasks() if self.lists_open_work and not self.filters.is_narrowing else []
            )
        near, query = self.near.notes if self.near else {}, self.query
        # Checking a note against code and branches is slow, so only those that could lead are read.
        is_narrowed = self.filters.is_narrowing or query.min_confidence
        most = FEW if is_narrowed else 2 * query.limit + _SPARE_NOTES
        least = to_beat / (self.project.config.weights_decision or 1)
        nearest = [uid for uid in near if near[uid] >= max(least, ranking.MIN_NEARNESS)]
        with CheckedNotebook(self.project, self.db) as book:
            worded = book.with_phrases(self.phrases, most, math.ceil(least * len(self.phrases)))
            found = {note.uid: (note, self._share(had)) for note, had in worded}
            found |= {note.uid: (note, 1) for note in self._named_notes(book)}
            for note in book.with_uids(sorted(nearest, key=lambda uid: -near[uid])[:most]):
                found[note.uid] = (
                    note,
                    max(found.get(note.uid, (note, 0))[1], near[note.uid] ** 1.3),
                )
            # Whoever finds a reversed note must also see what replaced it, and see that first.
            scores = {uid: self._note_score(note, share) for uid, (note, share) in found.items()}
            for note, _ in list(found.values()):
                score = scores[note.uid]
                while (
                    not note.is_active
                    and (successor := book.successor(note))
                    and scores.get(successor.uid, 0) <= score
                ):
                    note, score = book.get(successor.id), score * ranking.SUCCESSOR_FACTOR
                    found[note.uid], scores[note.uid] = (note, 0), score
                    if score > 1:
                        break
        passing = [note for note, _ in found.values() if self._passes(note)]
        return [
            hits.of_note(note, min(scores[note.uid], 1), self.shown_phrases)
            for note in sorted(passing, key=lambda note: -scores[note.uid])[: query.limit]
        ]

    def _note_score(self, note: Note, share: float) -> float:
        trust = ranking.NOTE_BASE_WEIGHT + ranking.NOTE_CONFIDENCE_WEIGHT * note.confidence
        weight = self.project.config.weights_decision * trust
        score = share * weight * ranking.standing_here(note)
        return score if note.is_active else score * ranking.INACTIVE_NOTE_FACTOR

    def _passes(self, note: Note) -> bool:
        filters = self.filters
        return (
            note.is_knowledge
            and note.status not in (EXPIRED, WITHDRAWN)
            and note.confidence >= self.query.min_confidence
            and note.is_visible_in(filters.session_id or self.query.asker)
            and (filters.types is None or note.kind in filters.types)
            and filters.session_id in (None, *(piece.session_id for piece in note.evidence))
            and (not self.path or note.is_about(self.path))
            and filters.branch in (None, note.branch)
            and self._is_from_wanted_work(note)
            and (filters.since or 0) <= note.confirmed
            and (filters.until is None or note.created < filters.until)
        )

    def _is_from_wanted_work(self, note: Note) -> bool:
        if self.filters.pieces is None:
            return True
        if note.author and self.query.author and not self.query.agent:
            return self.query.author.casefold() in note.author.casefold()
        sources = [number for piece in note.evidence for number in piece.events]
        return not set(pieces.of_events(self.db, sources).values()).isdisjoint(self.filters.pieces)

    @property
    def is_about_sessions(self) -> bool:
        """Code and documents have no branch, author or agent, and are no work."""
        return self.lists_work or bool(self.filters.branch) or self.filters.pieces is not None

    def code(self) -> list[Hit]:
        query, asked_for = self.query, CODE in (self.filters.types or ())
        if self.is_about_sessions:
            return []
        if not asked_for and (query.types or query.session or query.since or query.until):
            return []
        with CodeIndex(self.project) as index:
            expression = words.match_expression(self.phrases)
            found = (
                index.by_words(expression, None, query.limit + 30, self.path) if expression else []
            )
            shares = zip(found, index.shares(found, self.phrases), strict=True)
            matches = {each.number: (each, share) for each, share in shares}
            near = self.near.code if self.near else {}
            for item in sorted(near, key=lambda item: -near[item])[: query.limit]:
                path, _, name = item.partition("\t")
                for each in lookup.exactly(index, name):
                    wanted = each.file == path and f"/{self.path or path}/" in f"/{path}/"
                    if wanted and near[item] >= ranking.MIN_NEARNESS:
                        matches[each.number] = (
                            each,
                            max(matches.get(each.number, (each, 0))[1], near[item]),
                        )
        best = sorted(matches.values(), key=lambda match: -match[1])
        if not asked_for:
            best = [match for match in best if match[1] >= ranking.MIN_MIXED_SYMBOL_SHARE]
            best = best[: ranking.MAX_MIXED_SYMBOLS]
        return [
            hits.of_definition(each, s * ranking.SYMBOL_WEIGHT, self.shown_phrases)
            for each, s in best
        ]

    def documents(self) -> list[Hit]:
        if self.is_about_sessions:
            return []
        self.notices += indexing.refresh(self.project, self.db)
        near = self.near.documents if self.near else {}
        return document_search.ranked(
            self.project,
            self.phrases,
            self.shown_phrases,
            near,
            self.filters,
            self.path,
            self.query.limit,
        )

    def why_nothing(self, best_score: float) -> str:
        query = self.query
        if best_score:
            return (
                f"the best match scores {best_score:.2f}, under the least "
                f"score of {query.min_score:g}"
            )
        if unknown := listing.unknown_filter(self.log, query.branch, query.author, query.agent):
            return unknown
        if query.since or query.until:
            since, until = self.filters.since or 0, self.filters.until or math.inf
            if not fulltext.has_events_in(self.db, since, until):
                return "nothing was recorded in that time"
        if self.filters.is_narrowing or query.min_confidence:
            return "nothing matches within these filters"
        if self.lists_open_work:
            return "no work is known to be left open"
        if self.period and self.lists_work:
            return f"nothing was recorded in that time, {periods.described(self.period)}"
        if self.mode == "semantic":
            return "nothing is near it in meaning, but the newest items may have no vectors yet"
        if not sessions.count(self.db):
            return "no session is recorded yet, and no note, document or code matches"
        return "nothing has these words" + (" or is near them in meaning" if self.near else "")


def search(project: Project, db: Connection, query: Query) -> Results:
    check(query)
    running = _Search(project, db, query)
    events = running.events()
    to_beat = events[query.limit - 1].score if len(events) >= query.limit else 0
    found = sorted(
        [*running.notes(to_beat), *events, *running.code(), *running.documents()],
        key=lambda hit: -hit.score,
    )
    kept = [hit for hit in found if hit.score >= query.min_score][: query.limit]
    if lag := fulltext.lag(db):
        why = "it is only read from here" if project.read_only else "the database is busy"
        running.notices.append(f"The index lacks the latest {counted(lag, 'event')}; {why}.")
    reason = "" if kept else running.why_nothing(found[0].score if found else 0)
    return Results(kept, running.notices, running.mode, reason)
