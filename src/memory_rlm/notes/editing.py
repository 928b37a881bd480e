"""Write, change and file notes on request."""

import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from memory_rlm.core.errors import DamagedStore, MemoryRlmError
from memory_rlm.core.note import ACTIVE, EXPIRED, SUGGESTED, WORK_KINDS, Evidence, Note
from memory_rlm.core.project import Project
from memory_rlm.notes import anchoring, citing, drafts, ledger, quotes, wording
from memory_rlm.notes.drafts import Draft, cleaned, folder_path, is_in_folder
from memory_rlm.notes.ledger import Ledger, Outcome
from memory_rlm.notes.vault import sharing, sync
from memory_rlm.notes.vault.writing import UNCHANGED, Change, Writer
from memory_rlm.store import backups, note_backups, notes
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook

_INHERITED = ("kind", "subject", "tags", "folder", "pinned", "reach", "files", "symbols")
_INDEX_WAIT_SECONDS = 5
_MAX_TIED = 100


def _drop_stale_subject(note: Note, before: Note, draft: Draft) -> None:
    """A subject that is only the first keywords of a distilled text would misname another text."""
    is_keywords = before.subject == wording.subject_of(before.text) and not before.is_deliberate
    if is_keywords and draft.subject is None and not before.shared and before.text not in note.text:
        note.subject = ""


class Editor:
    """`by_assistant` is for a model's calls, whose notes are the user's only with their words."""

    def __init__(
        self,
        project: Project,
        book: Notebook,
        session_id: str | None,
        dry_run: bool = False,
        by_assistant: bool = False,
    ) -> None:
        self.by_assistant = by_assistant
        self.project = project
        self.book = book
        self.session_id = session_id
        self.dry_run = dry_run
        self.written: list[str] = []
        # Whether a change is in no backup yet, and the worker should take one.
        self.needs_backup = False
        # How long a change waits for another process that is indexing the code.
        self.index_wait: float = _INDEX_WAIT_SECONDS

    @property
    def _vault(self) -> Writer:
        return Writer(self.project, self.book, self.dry_run)

    def _wrote(self, *changes: Change) -> None:
        paths = [change.path for change in changes if change.action != UNCHANGED]
        self.written += [path for path in paths if path not in self.written]

    def share(self, ids: Sequence[str], everything: bool = False) -> sharing.Report:
        if not self.dry_run:
            # Anchors travel in the file, so they must be there first.
            anchoring.tie_pending(self.project, self.book.db, _INDEX_WAIT_SECONDS)
        report = sharing.share(self._vault, ids, everything)
        sync.bring_up_to_date(self.project, self.book.db)
        return report

    def unshare(self, ids: Sequence[str]) -> sharing.Report:
        return sharing.unshare(self._vault, ids)

    def evidence(self) -> Evidence:
        return Evidence("explicit", time.time(), session_id=self.session_id)

    def _evidence_for(self, note: Note, quote: str) -> Evidence:
        if not self.by_assistant or note.kind in WORK_KINDS:
            return self.evidence()
        found = quotes.evidence_for(self.book.db, self.session_id, note, quote)
        if note.reach == "user":
            citing.leave_project(self.book.db, found)
        return found

    def act(self, action: str, note_id: str, draft: Draft, quote: str = "") -> Outcome:
        """`action` is create, supersede, update, append or confirm."""
        if quote:
            # What was said in turning a call down, or during the turn, is only there so far.
            quotes.read_transcript(self.project, self.book.db, self.session_id)
        if action in ("create", "supersede"):
            outcome = self.create(draft, note_id, quote)
        elif action == "confirm":
            outcome = self.confirm(note_id, quote)
        else:
            outcome = self.update(note_id, draft, action == "append", quote)
        if not self.dry_run:
            self.finish([outcome])
            if draft.files or draft.symbols:
                outcome.warnings = anchoring.loose_ends(
                    self.project, self.book.get(outcome.note.id)
                )
        if quote and outcome.note.basis == "assistant":
            outcome.warnings.append(
                "the user did not type that quote, or it does not bear the note out, "
                "so the note is labelled as the assistant's"
            )
        return outcome

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        """After changes: tie the notes to the code, update the shared ones' files, and back up."""
        anchoring.tie_pending(self.project, self.book.db, self.index_wait, _MAX_TIED)
        for outcome in outcomes:
            if outcome.note.shared:
                outcome.note = self.book.get(outcome.note.id)
                self._wrote(self._vault.update(outcome.note, anchors_too=bool(self.written)))
                sync.bring_up_to_date(self.project, self.book.db)
        self._back_up()

    def supersede(self, ids: Sequence[str], text: str = "", by: str = "") -> Outcome:
        """Replace notes with the note `by`, or else with a new one that has this text."""
        with Transaction(self.book.db):
            olds = list({note.uid: note for note in map(self.book.get, ids)}.values())
            for old in olds:
                if old.status not in (ACTIVE, SUGGESTED):
                    raise MemoryRlmError(f"{old.id} is {old.status} already")
                self._vault.check(old)
            if not by:
                outcome = self.create(Draft(text), olds[0].id)
            elif (successor := self.book.get(by)).uid in [old.uid for old in olds]:
                raise MemoryRlmError(f"{successor.id} cannot supersede itself")
            elif successor.status == ACTIVE:
                outcome = Outcome("kept", successor)
            else:
                outcome = self.confirm(by)
            done = [note.uid for note in (outcome.note, *outcome.superseded)]
            for old in (old for old in olds if old.uid not in done):
                ledger.supersede(old, outcome.note)
                self.save(old)
                outcome.superseded.append(old)
        if not self.dry_run:
            self.finish([outcome])
        return self.reported(outcome)

    def _back_up(self) -> None:
        """Without hooks, no worker ever does."""
        self.needs_backup = True
        with (
            self.project.try_lock(backups.LOCK) as held,
            suppress(OSError, sqlite3.Error, DamagedStore),
        ):
            if held:
                self.needs_backup = not note_backups.update(self.project, self.book.databases())

    def create(self, draft: Draft, replaces: str | None = None, quote: str = "") -> Outcome:
        with Transaction(self.book.db):
            old = self.book.get(replaces) if replaces else None
            note = Note("fact", "", [self.evidence()], branch=self.project.branch())
            if old:
                if old.status not in (ACTIVE, SUGGESTED):
                    raise MemoryRlmError(f"{old.id} is {old.status} already")
                for name in _INHERITED:
                    setattr(note, name, getattr(old, name))
            drafts.apply(self.project, draft, note)
            if old:
                _drop_stale_subject(note, old, draft)
            note.evidence = [self._evidence_for(note, quote)]
            outcome = Ledger(self.book, self.dry_run).record(note, replaces=old)
            if old and old.shared and outcome.note.reach == "project":
                # The team must learn what holds in place of their note.
                self._vault.check(old)
                self._wrote(*self._vault.put(outcome.note, outcome.superseded))
            elif outcome.note.shared:
                self.save(outcome.note)
        return self.reported(outcome)

    def reported(self, outcome: Outcome) -> Outcome:
        outcome.written = self.written
        return outcome

    def update(self, note_id: str, draft: Draft, append: bool = False, quote: str = "") -> Outcome:
        if draft == Draft() or (append and not draft.text):
            raise MemoryRlmError("nothing to change was given")
        with Transaction(self.book.db):
            note, before = self.book.get(note_id), self.book.get(note_id)
            drafts.apply(self.project, draft, note)
            if append:
                note.text = drafts.within_limit("text", f"{before.text}\n{note.text}")
            _drop_stale_subject(note, before, draft)
            is_retied = (note.files, note.symbols) != (before.files, before.symbols)
            if (note.text, note.reason) != (before.text, before.reason):
                note.earlier.append({"text": before.full_text, "until": time.time()})
                # The words are no longer those of the first evidence.
                note.metadata["edited"] = True
                evidence = self._evidence_for(note, quote)
                ledger.add_evidence(note, [evidence], 0)
                if evidence.saved and not note.shared:
                    # New words from the assistant must not pass as the user's.
                    note.evidence.sort(key=lambda piece: piece is not evidence)
                note.confidence = (
                    before.confidence if draft.confidence is None else draft.confidence
                )
            elif is_retied or note.state == SUGGESTED:
                ledger.add_evidence(note, [self._evidence_for(note, quote)], 0)
            note.updated = time.time()
            moves = (note.reach == "user") != (before.reach == "user")
            if moves:
                note.number, note.anchors = 0, None
                move = citing.leave_project if note.reach == "user" else citing.enter_project
                for piece in note.evidence:
                    move(self.book.db, piece)
            outcome = Outcome("updated", note)
            if note.state == SUGGESTED:
                # To take the trouble of changing it is to accept it.
                outcome = Ledger(self.book, self.dry_run).accept(note, "updated")
            self.save(note)
            if moves and not self.dry_run:
                notes.delete(self.book.home_of(before), before)
        return self.reported(outcome)

    def confirm(self, note_id: str, quote: str = "") -> Outcome:
        """Vouch for a note as it stands. That accepts a suggestion, or brings a note back."""
        with Transaction(self.book.db):
            note = self.book.get(note_id)
            if note.status == EXPIRED:
                raise MemoryRlmError(f"{note.id} has expired; update it with a new expiry or reach")
            ledger.add_evidence(note, [self._evidence_for(note, quote)], note.confidence)
            self._vault.check(note)
            if note.state == SUGGESTED:
                return self.reported(Ledger(self.book, self.dry_run).accept(note))
            note.state, note.superseded_by = ACTIVE, None
            note.retired_by = note.dismissed_from = None
            self.save(note, vouched=True)
        return self.reported(Outcome(ledger.CONFIRMED, note))

    def save(self, note: Note, vouched: bool = False) -> None:
        if note.shared:
            self._wrote(self._vault.update(note, vouched))
        elif not self.dry_run:
            self.book.save(note)

    def notes_in(self, folder: str) -> list[Note]:
        """Folders belong to the project; the user's notes keep theirs."""
        found = [
            note
            for note in notes.not_withdrawn(self.book.db)
            if folder and is_in_folder(note, folder)
        ]
        if not found:
            raise MemoryRlmError(f"there is no folder {folder!r} in this project")
        return found

    def rename_folder(self, old: str, new: str) -> int:
        if not folder_path(new):
            raise MemoryRlmError("the folder's new name is empty")
        return self.move_folder(old, new)

    def move_folder(self, old: str, new: str) -> int:
        """Rename a folder and those below it, all at once."""
        old, new = folder_path(old), folder_path(cleaned(self.project, "folder", new))
        with Transaction(self.book.db):
            moved = self.notes_in(old)
            for note in moved:
                self._vault.check(note)
            for note in moved:
                note.folder = folder_path(new + note.folder.removeprefix(old))
                note.updated = time.time()
                self.save(note)
        return len(moved)


def folder_counts(book: Notebook) -> dict[str, int]:
    """Active notes directly in each folder."""
    return dict(sorted(Counter(note.folder for note in book.active() if note.folder).items()))
