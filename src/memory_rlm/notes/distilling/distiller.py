"""Distil sessions: always by the rules, and by an LLM too where one is configured."""

from __future__ import annotations

import time
from sqlite3 import Connection

from memory_rlm.core.errors import ProviderError, RefusedRequest
from memory_rlm.core.event import EXPLANATION
from memory_rlm.core.note import SUGGESTED
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.notes.distilling import by_rules, judging, progress
from memory_rlm.notes.distilling.progress import LLM, RULES
from memory_rlm.notes.ledger import KNOWN, Ledger, Outcome
from memory_rlm.store import history, sessions, tombstones
from memory_rlm.store.database import Transaction, set_meta, yield_to_writers
from memory_rlm.store.notes import Notebook, in_state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from memory_rlm.capture.parallel import Pool
    from memory_rlm.core.event import Event
    from memory_rlm.core.note import Note
    from memory_rlm.notes.distilling.by_llm import Answer
    from memory_rlm.notes.providers.llm import Llm

    # It is told how many sessions are done, and of how many.
    Report = Callable[[int, int], None]
    # A session's id and events, and the numbers of the last one distilled and the last one stored.
    _Session = tuple[str, list[Event], int, int]
    # Its id, notes and summary, and the numbers of its events and of the last one stored.
    _Distilled = tuple[str, list[Note], str, list[int], int]

# Unusable replies are paid for, so a session gets only so many.
_MAX_UNUSABLE_REPLIES = 3
_LOCK_SECONDS = 0.02


def _by_rules(session: _Session) -> _Distilled:
    """The slow part, which needs no database."""
    session_id, events, after, last = session
    found, summary = by_rules.notes_from(events, after), by_rules.summary_of(events)
    return session_id, found, summary, [event.number for event in events], last


class Distiller:
    """`again` rereads whole sessions, and lets imported ones go to the LLM."""

    def __init__(
        self, project: Project, book: Notebook, again: bool = False, dry_run: bool = False
    ) -> None:
        self.project = project
        self.book = book
        self.db: Connection = book.db
        self.again = again
        self.dry_run = dry_run
        self.outcomes: list[Outcome] = []
        self.requests: list[tuple[str, int]] = []
        self._dry_ledger = Ledger(book, dry_run=True) if dry_run else None

    def _ledger(self) -> Ledger:
        return self._dry_ledger or Ledger(self.book)

    def _report(self, outcome: Outcome) -> None:
        if outcome.action != KNOWN or outcome.superseded:
            self.outcomes.append(outcome)

    def by_rules(self, session_id: str) -> None:
        self._record(_by_rules(self._read(session_id)))

    def _read(self, session_id: str) -> _Session:
        last = progress.last_event(self.db, session_id)
        after = 0 if self.again else progress.position(self.db, session_id, RULES)
        return session_id, history.of_session(self.db, session_id), after, last

    def _record(self, distilled: _Distilled) -> None:
        session_id, found, summary, numbers, last = distilled
        # If this is cut short, the notes that were recorded are known the next time.
        waiting = found[::-1]
        while waiting:
            self._record_some(waiting)
            if waiting:
                yield_to_writers()
        if not self.dry_run:
            with Transaction(self.db):
                progress.advance(self.db, session_id, RULES, last)
                if history.has_all(self.db, numbers):
                    progress.set_summary(self.db, session_id, summary, RULES)

    def certain_in(self, prompt: Event) -> None:
        """Record one prompt's certain statements, ahead of the rest of its session."""
        replies = history.of_session(self.db, prompt.session_id, [EXPLANATION])
        found = [] if prompt.is_rewound else by_rules.said_in(prompt, replies)
        waiting = [note for note in found if note.state != SUGGESTED][::-1]
        while waiting:
            self._record_some(waiting)

    def _record_some(self, waiting: list[Note]) -> None:
        """From the list's end, for no longer than a hook should wait."""
        with Transaction(self.db):
            forgotten, ledger = tombstones.load(self.project, self.db), self._ledger()
            deadline = time.monotonic() + _LOCK_SECONDS
            while waiting:
                note = waiting.pop()
                is_forgotten = tombstones.covers_note(forgotten, note)
                if not is_forgotten and history.has_all(self.db, note.evidence[0].events):
                    self._report(ledger.record(note))
                if time.monotonic() > deadline:
                    break

    def _unsent(self, session_id: str, llm: Llm) -> tuple[list[Event], int]:
        """The events that may go to the LLM, and the tokens that may be spent on them."""
        events = [event for event in history.of_session(self.db, session_id) if event.still_stands]
        if self.again:
            return events, llm.max_input_tokens
        spent, unusable = progress.spent_on(self.db, session_id)
        if unusable >= _MAX_UNUSABLE_REPLIES:
            return [], 0
        after = progress.position(self.db, session_id, LLM)
        left = llm.max_input_tokens - spent
        # A session that may go on keeps half of its allowance.
        share = left if sessions.ended_at(self.db, session_id) else left // 2
        return progress.without_imported(self.db, [e for e in events if e.number > after]), share

    def by_llm(self, session_id: str, llm: Llm) -> None:
        """On a failure the session stays pending."""
        from memory_rlm.notes.distilling import by_llm

        last = progress.last_event(self.db, session_id)
        events, tokens = self._unsent(session_id, llm)
        notes = [
            n
            for n in [*self.book.active(), *in_state(self.db, SUGGESTED)]
            if self.again or not progress.is_imported(self.db, n.evidence[0])
        ]
        question, shown = by_llm.question_for(self.project, events, notes, tokens)
        if question:
            self.requests.append((session_id, by_llm.estimated_tokens(question)))
        if self.dry_run:
            return
        answer = self._ask(session_id, llm, question) if question else by_llm.Answer()
        with Transaction(self.db):
            if history.has_all(self.db, [event.number for event in events]):
                forgotten, ledger = tombstones.load(self.project, self.db), self._ledger()
                for fields in answer.claims:
                    claim = by_llm.verified(self.project, fields, events, shown)
                    if claim and not tombstones.covers_note(forgotten, claim.note):
                        self._report(ledger.record(claim.note, claim.confirms, claim.replaces))
                for outcome in ledger.drop([note for note in shown if note.id in answer.dropped]):
                    self._report(outcome)
                summary = answer.summary
                # A small model may answer "ok", which must not replace the rules' summary.
                if len(summary.split()) > 3:
                    summary = scrub(summary, 600, self.project.config.capture_secret_patterns)
                    progress.set_summary(self.db, session_id, summary, LLM)
                progress.advance(self.db, session_id, LLM, last)

    def _ask(self, session_id: str, llm: Llm, question: str) -> Answer:
        from memory_rlm.notes.distilling import by_llm

        reply, usable = None, False
        try:
            reply = llm.ask(by_llm.INSTRUCTIONS, question, by_llm.SCHEMA)
            answer, usable = by_llm.parse(reply), True
        except ProviderError as error:
            set_meta(self.db, "llm_error", str(error))
            if not reply and isinstance(error, RefusedRequest):
                progress.record_request(self.db, session_id, 0, 0, usable=False)
            raise
        finally:
            if reply:
                spent = reply.input_tokens or by_llm.estimated_tokens(question)
                progress.record_request(self.db, session_id, spent, reply.output_tokens, usable)
        set_meta(self.db, "llm_error", None)
        return answer

    def run_rules(
        self,
        chosen: list[str] | None = None,
        report: Report = lambda *_: None,
        pool: Pool | None = None,
    ) -> None:
        """The chosen sessions, or else the pending ones."""
        if not self.dry_run:
            judging.catch_up(self.book)
        waiting = chosen or progress.pending(self.db, RULES)
        results = (pool.map if pool else map)(_by_rules, map(self._read, waiting))
        for done, distilled in enumerate(results):
            report(done, len(waiting))
            self._record(distilled)

    def run_llm(self, chosen: list[str] | None = None, report: Report = lambda *_: None) -> None:
        from memory_rlm.notes.providers.llm import configured

        if "llm" in self.project.config.stopped:
            return  # The sessions wait until its settings are right.
        llm = configured(self.project)
        if not llm and not self.dry_run:
            set_meta(self.db, "llm_error", None)
        refusals: list[RefusedRequest] = []
        # The worker and a command must not both pay for one session.
        with self.project.lock("llm", timeout=600):
            waiting = chosen or progress.pending(self.db, LLM)[::-1]
            for done, session_id in enumerate(waiting):
                if llm:
                    report(done, len(waiting))
                    try:
                        self.by_llm(session_id, llm)
                    except RefusedRequest as error:
                        # One session must not hold up the rest; several mean the model is at fault.
                        refusals.append(error)
                        if len(refusals) == _MAX_UNUSABLE_REPLIES:
                            break
                elif not self.dry_run:
                    last = progress.last_event(self.db, session_id)
                    progress.advance(self.db, session_id, LLM, last)
        if refusals:
            set_meta(self.db, "llm_error", str(refusals[0]))
            raise refusals[0]
