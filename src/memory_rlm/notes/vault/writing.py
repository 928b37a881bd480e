"""Write a note's file in the vault. The file is written first, since it is the truth."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from memory_rlm.core import folders, git
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import ACTIVE, SUPERSEDED, TEAM, WITHDRAWN, Note
from memory_rlm.core.project import Project
from memory_rlm.documents import decoding
from memory_rlm.documents.front_matter import FrontMatterError
from memory_rlm.notes.vault import file_format, folder, revising, sync
from memory_rlm.notes.vault.file_format import (
    Entry,
    digest_of,
    digest_of_words,
    is_project_path,
    parse,
    plain_name,
)
from memory_rlm.store import notes, tombstones, vault
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook

SHARED, UPDATED, UNCHANGED, UNSHARED = "shared", "updated", "unchanged", "unshared"
REMOVED, KEPT, ABSENT = "removed", "kept", "absent"
KEPT_NOTICE = (
    "was not written by `share` here, or was edited since, so it stays as it is. "
    "It is not read again unless you both rename and reword it"
)


@dataclass(frozen=True)
class Change:
    note: Note
    action: str
    # From the top of the checkout.
    path: str


def write_file(place: str, data: bytes, check: Callable[[], None] | None = None) -> None:
    """With the modes of any other file in the repository, and unseen by a reader until whole.

    `check` is for a file of which we have no copy. It runs last, and raises to leave the file.
    """
    parent, name = os.path.split(place)
    os.makedirs(parent, exist_ok=True)
    temporary = os.path.join(parent, f".{name[:50]}.{os.urandom(4).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            with suppress(OSError):
                if sys.platform != "win32":
                    status = os.stat(place)
                    os.fchown(file.fileno(), status.st_uid, status.st_gid)
            with suppress(FileNotFoundError):
                shutil.copymode(place, temporary)
            file.write(data)
            if check:
                file.flush()
                os.fsync(file.fileno())
        if check:
            check()
        os.replace(temporary, place)
    finally:
        folders.remove(temporary)


def place_in_vault(project: Project, path: str) -> str:
    place = os.path.normpath(os.path.join(top := folder.top_of(project), path))
    if os.path.realpath(place) != place or not place.startswith(top + os.sep):
        raise MemoryRlmError(
            f"{folder.shown(project, path)} is behind a link or outside the vault; "
            "nothing was written"
        )
    return place


def _is_redacted(*texts: str) -> bool:
    return any("[private]" in text or "[redacted" in text for text in texts)


class Writer:
    def __init__(self, project: Project, book: Notebook, dry_run: bool = False) -> None:
        self.project = project
        self.book = book
        self.dry_run = dry_run

    @cached_property
    def _author(self) -> str:
        return plain_name(git.run(self.project.work_folder, "config", "user.name") or "")

    def _place(self, path: str) -> str:
        return place_in_vault(self.project, path)

    def _parse(self, path: str, data: bytes) -> Entry | None:
        try:
            return parse(self.project, path, data)
        except FrontMatterError as error:
            where = f"{folder.shown(self.project, path)}:{error.line}"
            raise MemoryRlmError(f"{where}: {error.problem}; fix that first") from None

    def _on_disk(self, note: Note) -> tuple[str, bytes, Entry]:
        """Refuses to work on a file that the note does not mirror."""
        assert note.shared
        path = note.shared["path"]
        if note.state == WITHDRAWN or not os.path.isfile(self._place(path)):
            raise MemoryRlmError(
                f"the file of {note.id} is not in this checkout; `memory-rlm share {note.id}` "
                "writes it here, and with --undo keeps the note private"
            )
        data = sync.read(self._place(path))
        entry = self._parse(path, data)
        if not entry or digest_of(data) != note.shared["digest"]:
            raise MemoryRlmError(f"{folder.shown(self.project, path)} has just changed; try again")
        return path, data, entry

    def check(self, note: Note) -> None:
        """Raises if the file of a shared note could not be updated."""
        if note.shared:
            self._on_disk(note)

    def _store(self, note: Note, path: str, data: bytes, write: bool) -> None:
        entry = self._parse(path, data)
        if not entry:
            raise MemoryRlmError(f"{note.id} has no text that could be shared")
        if self.dry_run:
            return
        if write:
            write_file(self._place(path), data)
        own = note.shared["own"] if note.shared else ""
        own = own if note.basis == TEAM else digest_of_words(entry)
        anchors = note.anchors
        sync.mirror(note, entry, path, digest_of(data), own)
        note.anchors = anchors
        with Transaction(self.book.db):
            self.book.save(note)
            vault.mark_stale(self.book.db)

    def _add(self, note: Note) -> Change:
        if note.reach != "project":
            raise MemoryRlmError(f"{note.id} has the reach {note.reach}, so it cannot be shared")
        if note.status not in (ACTIVE, WITHDRAWN):
            raise MemoryRlmError(f"{note.id} is {note.status}, so it cannot be shared")
        entry = file_format.entry_of(self.project, note)
        entry.author = note.author if note.basis == TEAM else self._author
        # A distilled subject is bare keywords, and "floats-money" would misname "never use floats".
        is_distilled = note.basis in ("user", "assistant") and not note.is_deliberate
        path = (
            note.shared["path"]
            if note.shared
            else file_format.path_for(entry, by_text=is_distilled)
        )
        data, place = file_format.render(entry).encode(), self._place(path)
        is_new = True
        if os.path.lexists(place):
            found = sync.read(place) if os.path.isfile(place) else b""
            there = self._parse(path, found)
            if there and replace(there, created=entry.created, author=entry.author) == entry:
                data, is_new = found, False
            else:
                path = f"{os.path.splitext(path)[0]}-{os.urandom(2).hex()}.md"
        note.superseded_by = None
        self._store(note, path, data, write=is_new)
        return Change(note, SHARED, folder.shown(self.project, path))

    def update(self, note: Note, vouched: bool = False, anchors_too: bool = False) -> Change:
        """Bring a shared note's file into line with it. Nothing new, no byte changed."""
        if note.reach != "project":
            raise MemoryRlmError(
                "a shared note has the reach project; `memory-rlm share --undo` makes it private"
            )
        path, data, old = self._on_disk(note)
        new = self._with_changes(old, note)
        if (new.text, new.reason) != (old.text, old.reason):
            new.author = self._author_of_change(old, new)
        successor = self.book.successor(note)
        if note.state != SUPERSEDED:
            new.state, new.superseded_by = note.state, ""
        elif successor and successor.shared:
            new.state, new.superseded_by = SUPERSEDED, successor.uid
        else:
            # What a private note has set aside still holds for the team.
            new.state, new.superseded_by = old.state, old.superseded_by
        takes_anchors = old.anchors or file_format.is_rendered(decoding.decode(data), old)
        if anchors_too and takes_anchors and note.anchors is not None:
            new.anchors = [a for a in note.anchors if is_project_path(self.project, a["file"])]
        is_changed = vouched or new != old
        if is_changed:
            if vouched or digest_of_words(new) != digest_of_words(old):
                new.updated = int(time.time())
            data = self._revised(path, data, old, new)
        self._store(note, path, data, write=is_changed)
        return Change(note, UPDATED if is_changed else UNCHANGED, folder.shown(self.project, path))

    def _with_changes(self, old: Entry, note: Note) -> Entry:
        """What the file says already is public, and stays as its writer put it."""

        def public(text: str) -> str:
            return file_format.public_text(self.project, note, text)

        # The stored note may have been redacted by other rules than `old`. That is no change.
        stored = notes.by_uid(self.book.db, note.uid) or note
        new = replace(old, kind=note.kind)
        for name in ("text", "subject", "reason", "folder"):
            written, had, wanted = (getattr(each, name) for each in (old, stored, note))
            is_outdated = had != written and _is_redacted(had, written)
            if wanted == written or (is_outdated and wanted == had):
                continue
            if name == "text" and wanted.startswith(f"{had}\n"):
                new.text = f"{written}\n{public(wanted.removeprefix(had))}"
            elif is_outdated and _is_redacted(wanted):
                raise MemoryRlmError(f"the new {name} has redacted parts; edit the file itself")
            else:
                setattr(new, name, public(wanted))
        for name in ("tags", "files", "symbols"):
            written, had, wanted = (getattr(each, name) for each in (old, stored, note))
            renewed = {a: b for a, b in zip(had, written, strict=False) if _is_redacted(a, b)}
            wanted = [renewed.get(each, each) for each in wanted]
            if name == "files":
                wanted = [path for path in wanted if is_project_path(self.project, path)]
            setattr(new, name, [each if each in written else public(each) for each in wanted])
        return new

    def _author_of_change(self, old: Entry, new: Entry) -> str:
        """Nobody is named as the sole author of another's words."""
        if not self._author:
            return old.author
        if not old.author or old.text not in new.text:
            return self._author
        is_named = self._author in old.author.split(" and ")
        return old.author if is_named else plain_name(f"{old.author} and {self._author}")

    def _revised(self, path: str, data: bytes, old: Entry, new: Entry) -> bytes:
        try:
            return revising.revise(self.project, data, old, new)
        except revising.CannotRevise as problem:
            raise MemoryRlmError(
                f"{folder.shown(self.project, path)} {problem}; edit the file itself"
            ) from None

    def put(self, note: Note, superseded: Sequence[Note] | None = None) -> list[Change]:
        """Share a note, and tell the team which of their notes it supersedes."""
        with Transaction(self.book.db):
            is_there = note.shared and note.state != WITHDRAWN
            changes = [self.update(note) if is_there else self._add(note)]
            retired = self._set_aside.pop(note.uid, []) if superseded is None else superseded
            for old in (each for each in retired if each.shared):
                if self.dry_run and old.shared:
                    path = folder.shown(self.project, old.shared["path"])
                    changes.append(Change(old, UPDATED, path))
                else:
                    changes.append(self.update(old))
        return changes

    @cached_property
    def _set_aside(self) -> dict[str, list[Note]]:
        """The shared notes that are superseded here but not in their files, by successor."""
        found: dict[str, list[Note]] = {}
        for note in notes.in_state(self.book.db, SUPERSEDED):
            if note.shared and note.shared["state"] == ACTIVE:
                found.setdefault(note.superseded_by or "", []).append(note)
        return found

    def release_file(self, note: Note) -> str:
        """Part a note from its file, and return what becomes of that: REMOVED, KEPT or ABSENT.

        Only a file that holds just what the user shared from here is removed. Any other stays,
        and is not read again.
        """
        assert note.shared
        path = note.shared["path"]
        place = self._place(path)
        entry, fate = None, ABSENT
        if note.state != WITHDRAWN and os.path.isfile(place):
            data, fate = sync.read(place), KEPT
            with suppress(FrontMatterError):
                entry = parse(self.project, path, data)
            is_own = entry and digest_of_words(entry) == note.shared["own"]
            if entry and is_own and file_format.is_rendered(decoding.decode(data), entry):
                fate = REMOVED
        if not self.dry_run:
            if fate == REMOVED:
                folders.remove(place)
            elif fate == KEPT or not note.shared["has_id"]:
                digests = tombstones.of_file(path, entry.text if entry else note.text)
                tombstones.add(self.project, self.book.db, digests)
            vault.mark_stale(self.book.db)
        return fate
