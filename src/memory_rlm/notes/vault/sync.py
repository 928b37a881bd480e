"""Make the shared notes say what the vault's files say."""

import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from sqlite3 import Connection

from memory_rlm.core import git, log
from memory_rlm.core.document import LINKED, id_of
from memory_rlm.core.note import ACTIVE, SUPERSEDED, TEAM, WITHDRAWN, Evidence, Note
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.core.text import well_formed
from memory_rlm.documents import link_files
from memory_rlm.documents.front_matter import FrontMatterError
from memory_rlm.notes.anchoring import may_be_about_code
from memory_rlm.notes.vault import folder
from memory_rlm.notes.vault.file_format import (
    MAX_BYTES,
    Entry,
    digest_of,
    digest_of_words,
    parse,
    plain_name,
)
from memory_rlm.store import database, notes, project_db, tombstones, vault
from memory_rlm.store.database import Transaction

_COLUMNS = {"meta": "", "notes": "", "note_files": "", "note_index": "rowid, words"}


def _copy_tables(db: Connection) -> None:
    for table, columns in _COLUMNS.items():
        query = "SELECT sql FROM main.sqlite_master WHERE name = ?"
        [definition] = db.execute(query, [table]).fetchone()
        db.execute(definition.replace("TABLE ", "TABLE temp.", 1))
        target = f"{table} ({columns})" if columns else table
        db.execute(f"INSERT INTO temp.{target} SELECT {columns or '*'} FROM main.{table}")
    # A forgotten note's number is not given out again.
    db.execute("DELETE FROM temp.sqlite_sequence")
    db.execute("INSERT INTO temp.sqlite_sequence SELECT * FROM main.sqlite_sequence")


@contextmanager
def writable_notes(db: Connection) -> Iterator[None]:
    """Allow writes to temporary copies of the notes' tables, which hide the real ones."""
    db.execute("PRAGMA query_only = OFF")
    db.execute("PRAGMA temp_store = MEMORY")
    try:
        if not db.execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'notes'").fetchone():
            _copy_tables(db)
        yield
    finally:
        db.execute("PRAGMA query_only = ON")


def overlay(project: Project, db: Connection) -> None:
    """Read another project's vault into tables that last only as long as the connection."""
    if not (folder.exists(project) or vault.is_in_use(db)):
        return
    listing = folder.Listing(project)
    if listing.stamps != vault.stamps(db, project.work_folder):
        with writable_notes(db):
            Reading(project, db, listing).run()


# Between batches, hooks get their turn at the database.
_BATCH = 50
_WAIT_SECONDS = 60
_TEAM_CONFIDENCE = 0.9
_MAX_EARLIER = 20
_MAX_PATH_CHARS = 4096


def read(place: str) -> bytes:
    with open(place, "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1)


def mirror(note: Note, entry: Entry, path: str, digest: str, own: str) -> None:
    """Give the note its file's content. Only the words that `own` names remain the user's."""
    # The user's word may have set a shared note aside here without touching its file.
    is_set_aside = note.superseded_by and note.shared and note.shared["state"] == ACTIVE
    if is_set_aside and entry.state == ACTIVE:
        note.state = SUPERSEDED
    else:
        note.state, note.superseded_by = entry.state, entry.superseded_by or None
    before = note.full_text
    is_reworded = digest_of_words(note) != digest_of_words(entry)
    for name in ("kind", "text", "subject", "reason", "tags", "folder", "files", "symbols"):
        setattr(note, name, getattr(entry, name))
    if before and before != note.full_text:
        kept = [each for each in note.earlier if each["text"] not in (before, note.full_text)]
        note.earlier = [*kept, {"text": before, "until": time.time()}][-_MAX_EARLIER:]
    note.updated = time.time()
    note.evidence = [piece for piece in note.evidence if piece.basis != TEAM]
    if own != digest_of_words(entry) or not note.evidence:
        written = min(entry.updated or entry.created or note.updated, note.updated)
        note.evidence.insert(0, Evidence(TEAM, written, author=entry.author))
    if entry.anchors:
        note.anchors = entry.anchors
    elif is_reworded or note.anchors or note.files or note.symbols:
        note.anchors = None if may_be_about_code(note) else []
    note.shared = {
        "path": path,
        "digest": digest,
        "has_slip": bool(entry.remarks),
        "has_id": entry.uid == note.uid,
        "state": entry.state,
        "own": own,
    }


class Reading:
    def __init__(self, project: Project, db: Connection, listing: folder.Listing) -> None:
        self.project = project
        self.db = db
        self.listing = listing
        self.problems: list[list[object]] = []
        self.link_files: list[vault.LinkFile] = []
        self.forgotten = tombstones.load(project, db)
        links = vault.links(db)
        # Of two notes that a path has had, the present one counts.
        links.sort(key=lambda link: link[1] != WITHDRAWN)
        self.present = {uid: shared for uid, state, shared in links if state != WITHDRAWN}
        self.by_path = {shared["path"]: uid for uid, _, shared in links}
        self.unnamed = {uid for uid, _, shared in links if not shared["has_id"]}
        self.by_digest = {shared["digest"]: uid for uid, _, shared in links if uid in self.unnamed}
        self.claimed: set[str] = set()

    def _report(self, path: str, line: int, problem: str) -> None:
        patterns = self.project.config.capture_secret_patterns
        self.problems.append([well_formed(path), line, scrub(problem, 300, patterns)])

    def _keep(self, path: str, line: int, problem: str) -> None:
        """A file that cannot be used leaves its note as it was."""
        self._report(path, line, problem)
        if path in self.by_path:
            self.claimed.add(self.by_path[path])

    @cached_property
    def _commits(self) -> dict[str, tuple[str, float]]:
        """Who added each file, and when."""
        options = ("--diff-filter=A", "--no-renames", "--name-only", "--relative")
        output = git.run(self.listing.top, "log", *options, "--format=%x00%at %aN", ".", timeout=5)
        found: dict[str, tuple[str, float]] = {}
        for commit in (output or "").split("\0")[1:]:
            heading, *paths = commit.split("\n")
            when, _, author = heading.partition(" ")
            for path in paths:
                found.setdefault(path, (plain_name(author), float(when or 0)))
        return found

    def _parsed(self, path: str, data: bytes) -> Entry | None:
        try:
            entry = parse(self.project, path, data)
        except FrontMatterError as error:
            self._keep(path, error.line, error.problem)
            return None
        if entry:
            for remark in entry.remarks:
                self._report(path, remark.line, remark.problem)
            if not (entry.author and (entry.created or entry.updated)):
                author, added = self._commits.get(path, ("", None))
                entry.author, entry.created = entry.author or author, entry.created or added
        return entry

    def _note_for(self, path: str, digest: str, entry: Entry) -> Note | None:
        """A file without an id, or with another file's, is known by its place or its content."""
        known = [self.by_path.get(path), self.by_digest.get(digest)]
        made_up = digest_of(f"{path} {digest}".encode())
        for uid in (entry.uid, *(each for each in known if each in self.unnamed), made_up):
            if not uid or uid in self.claimed:
                continue
            note = notes.by_uid(self.db, uid)
            if note is None:
                note = Note(entry.kind, "", [Evidence(TEAM, 0)], uid=uid)
                note.confidence = _TEAM_CONFIDENCE
                digests = [*tombstones.of_note(note), *tombstones.of_file(path, entry.text)]
                return None if any(each in self.forgotten for each in digests) else note
            if note.shared:
                return note
            # A private note is never changed by a file that claims its id.
            if note.reach == "project" and digest_of_words(note) == digest_of_words(entry):
                self.claimed.add(uid)
                return None if tombstones.of_unshared(uid) in self.forgotten else note
        return None

    def _take_in(self, batch: list[tuple[str, str, bytes]]) -> None:
        entries = [(path, digest, self._parsed(path, data)) for path, digest, data in batch]
        with Transaction(self.db):
            for path, digest, entry in entries:
                if entry and (note := self._note_for(path, digest, entry)):
                    self.claimed.add(note.uid)
                    own = note.shared["own"] if note.shared else digest_of_words(note)
                    mirror(note, entry, path, digest, own)
                    notes.save(self.db, note)

    def _take_link(self, path: str, data: bytes) -> None:
        if len(data) <= MAX_BYTES and (head := link_files.head_in(data)):
            patterns = self.project.config.capture_secret_patterns
            target = scrub(link_files.target_of(head), _MAX_PATH_CHARS, patterns)
            if id_of(LINKED, target) not in self.forgotten:
                self.link_files.append(vault.LinkFile(path, head.lines["link"], target))

    def run(self) -> None:
        changed, digests = [], []
        for path, problem in self.listing.skipped.items():
            self._keep(path, 0, problem)
        for path in self.listing.files:
            try:
                data = read(f"{self.listing.top}/{path}")
            except OSError as error:
                self._keep(path, 0, f"cannot be read: {error.strerror}")
                continue
            digest, path = digest_of(data), well_formed(path)
            digests.append((path, digest))
            self._take_link(path, data)
            shared = self.present.get(self.by_path.get(path, ""))
            if shared and shared["digest"] == digest and not shared["has_slip"]:
                self.claimed.add(self.by_path[path])
            else:
                changed.append((path, digest, data))
        content = digest_of(ascii([digests, self.problems]).encode())
        vault.mark_stale(self.db)
        # Of two files with one id, the original is the one that is known, or is named by us.
        changed.sort(
            key=lambda each: (
                each[0] not in self.by_path,
                not re.search(r"-[0-9a-f]{8}\.md$", each[0]),
            )
        )
        for start in range(0, len(changed), _BATCH):
            self._take_in(changed[start : start + _BATCH])
        gone = list(self.present.keys() - self.claimed)
        for start in range(0, len(gone), _BATCH):
            database.yield_to_writers()
            with Transaction(self.db):
                for note in notes.with_uids(self.db, gone[start : start + _BATCH]):
                    note.state, note.updated = WITHDRAWN, time.time()
                    notes.save(self.db, note)
        work_folder = self.project.work_folder
        vault.put_link_files(self.db, work_folder, self.link_files)
        vault.mark_mirrored(self.db, work_folder, self.listing.stamps, content, self.problems)


def bring_up_to_date(project: Project, db: Connection) -> None:
    """Read the vault's files whose content has changed."""
    if not (folder.exists(project) or vault.is_in_use(db)):
        return
    if not folder.may_have_changed(project, db, thorough=True):
        return
    with project.try_lock("vault", _WAIT_SECONDS) as held:
        listing = folder.Listing(project)
        if held and listing.stamps != vault.stamps(db, project.work_folder):
            Reading(project, db, listing).run()


def main() -> None:
    """Read the vault in a process of its own, for a hook, which has no YAML parser."""
    if sys.platform != "win32":
        # The hook waits for a short reading. A longer one is background work.
        signal.signal(signal.SIGALRM, lambda *_: os.nice(10))
        signal.alarm(3)
    try:
        project = Project(sys.argv[1])
        with closing(project_db.connect(project)) as db:
            bring_up_to_date(project, db)
    except Exception:
        log.crash("reading the vault")
