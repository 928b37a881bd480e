"""Make the vectors of passages, work, notes and code. No hook or search does this."""

from collections.abc import Callable
from functools import partial
from sqlite3 import Connection
from typing import Any

from memory_rlm.capture import authorship
from memory_rlm.code import index as code_index
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import shell
from memory_rlm.core.document import DOCUMENT
from memory_rlm.core.event import ERROR, EXPLANATION, FILE_READ, REQUEST, Event
from memory_rlm.core.note import Note
from memory_rlm.core.project import Project
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.notes.distilling import progress
from memory_rlm.notes.providers.embeddings import Embedder
from memory_rlm.store import history, notes, passages, pieces, tombstones, vectors, words
from memory_rlm.store.notes import Notebook
from memory_rlm.store.vectors import Space

PROBE_TEXT = "The nightly build failed because the cache key ignored the lock file."
_SAME_MODEL_LIKENESS = 0.99
_CHUNK_CHARS = 900
_MAX_CHUNKS = 12
_MAX_SYMBOLS = 10_000
_BATCH = 64
# Up to this many new events are taken in their order, which a server can follow at little cost.
_FEW_EVENTS = 1000
_LATEST = 5
_SHORT_REPLY_CHARS = 300
_NAMES = {vectors.NOTES: "notes", vectors.WORK: "work", DOCUMENT: "documents"}

# It is told a step, how much of it is done, and of how much if that is known.
Report = Callable[[str, int, int], None]


def packed(vector: Any) -> bytes:
    return bytes(vector.astype("<f2").tobytes())


def is_for(embedder: Embedder, space: Space, probe: Any) -> bool:
    """Whether the space's vectors were made by the model that now has this name."""
    import numpy

    known = numpy.frombuffer(space.probe() or b"", "<f2")
    is_alike = len(known) == len(probe) and float(known @ probe) >= _SAME_MODEL_LIKENESS
    return is_alike and space.prefix() == embedder.prefixes[1]


def chunks(text: str) -> list[str]:
    """Pieces that a small model can take in whole, cut at a line's or a word's end."""
    pieces: list[str] = []
    while text.strip() and len(pieces) < _MAX_CHUNKS:
        end = len(text)
        if end > _CHUNK_CHARS:
            breaks = (
                text.rfind(mark, _CHUNK_CHARS // 2, _CHUNK_CHARS) for mark in ("\n", ". ", " ")
            )
            end = next((at + 1 for at in breaks if at > 0), _CHUNK_CHARS)
        pieces.append(text[:end].strip())
        text = text[end:]
    return [piece for piece in pieces if piece]


def _texts_of(event: Event) -> dict[str, str]:
    """By key. Reads, edits and passing commands have little meaning beyond their words."""
    if event.type == ERROR:
        return {str(event.number): f"{event.command[:200]}\n{shell.error_gist(event.output)[:600]}"}
    return {str(key): text for key, text in passages.texts(event).items()}


def _waiting(db: Connection, after: int) -> list[int]:
    """Of many, first what each work was asked, planned and found, then prompts and long replies.

    Within each of these, the newest come first.
    """
    query = "SELECT number FROM events WHERE number > ? AND +type != ?"
    found = db.execute(f"{query} LIMIT ?", (after, FILE_READ, _FEW_EVENTS)).fetchall()
    if len(found) == _FEW_EVENTS:
        telling = [
            number or 0
            for piece in pieces.select(db, "")
            for number in (piece.request, piece.plan, piece.finding, piece.conclusion)
        ]
        order = (
            "CASE WHEN number IN (SELECT value FROM json_each(?)) THEN 0"
            " WHEN agent IS NULL AND (type = ? OR (type = ? AND length(text) > ?)) THEN 1"
            " ELSE 2 END, time DESC"
        )
        values = (history.as_json(telling), REQUEST, EXPLANATION, _SHORT_REPLY_CHARS)
        found = db.execute(f"{query} ORDER BY {order}", (after, FILE_READ, *values)).fetchall()
    return [number for (number,) in found]


def descriptions(db: Connection, imported_too: bool, clauses: str = "") -> dict[str, str]:
    """By a piece's number, what it was asked and what came of it."""
    every = [piece for piece in pieces.select(db, clauses) if piece.has_findings]
    openings = history.by_numbers(db, [piece.request or piece.number for piece in every])
    allowed = openings if imported_too else progress.without_imported(db, openings)
    asked = {e.number: authorship.gist(e)[:400] if e.type == REQUEST else "" for e in allowed}
    return {
        str(each.number): f"{each.title}. {asked[number]} {each.reason} {each.outcome}"[
            :_CHUNK_CHARS
        ]
        for each in every
        if (number := each.request or each.number) in asked
    }


def code_corpus(project: Project) -> str:
    return code_index.key_of(project)


class _Builder:
    """Imported history and documents go to a provider only with `send_imported`."""

    def __init__(
        self,
        db: Connection,
        embedder: Embedder,
        space: Space,
        send_imported: bool = False,
        should_pause: Callable[[], bool] = lambda: False,
        report: Report = lambda *_: None,
    ) -> None:
        self.db = db
        self.report = report
        self.embedder = embedder
        self.space = space
        self.should_pause = should_pause
        self.imported_too = send_imported or embedder.provider == "local"
        self.made = 0
        self._erasures = tombstones.stored(db)

    def _is_all_still_there(self) -> bool:
        """The user may forget something while its vector is being made."""
        return tombstones.stored(self.db) == self._erasures

    def _put(self, corpus: str, texts: dict[str, str], is_still_there: Callable[[], bool]) -> None:
        """Those whose text is not yet known under that item."""
        known = self.space.items(corpus, list(texts))
        split = {item: {vectors.digest(c): c for c in chunks(t)} for item, t in texts.items()}
        split = {item: own for item, own in split.items() if known.get(item, set()) != own.keys()}
        wanted = {key: chunk for own in split.values() for key, chunk in own.items()}
        missing = [(key, chunk) for key, chunk in wanted.items() if not self.space.has(key)]
        made: dict[bytes, bytes] = {}
        for start in range(0, len(missing), _BATCH):
            keys, batch = zip(*missing[start : start + _BATCH], strict=True)
            made |= dict(zip(keys, map(packed, self.embedder.embed(batch)), strict=True))
        if split and is_still_there():
            self.space.put(corpus, {item: set(own) for item, own in split.items()}, made)
            self.made += len(made)

    def update(self, corpus: str, texts: dict[str, str]) -> bool:
        """The last come first. Return whether all were done."""
        items = list(texts.items())[::-1]
        for start in range(0, len(items), _BATCH):
            self.report(f"Making vectors of {_NAMES.get(corpus, 'code')}", start, len(items))
            self._put(corpus, dict(items[start : start + _BATCH]), self._is_all_still_there)
            if self.should_pause():
                return False
        return True

    def mirror(self, corpus: str, texts: dict[str, str]) -> bool:
        """Make the corpus hold just these."""
        gone = self.space.items(corpus).keys() - texts.keys()
        self.space.put(corpus, {item: set() for item in gone}, {})
        return self.update(corpus, texts)

    def texts_of_notes(self, found: list[Note]) -> dict[str, str]:
        return {
            note.uid: note.full_text
            for note in found
            if self.imported_too or not progress.is_imported(self.db, note.evidence[0])
        }

    def _put_events(self, numbers: list[int]) -> None:
        batch = history.by_numbers(self.db, numbers)
        allowed = batch if self.imported_too else progress.without_imported(self.db, batch)
        texts = {key: text for event in allowed for key, text in _texts_of(event).items()}
        while_unchanged = partial(history.has_all, self.db, [event.number for event in batch])
        self._put(vectors.EVENTS, texts, while_unchanged)
        if not while_unchanged():
            self._put_events(numbers)

    def follow_events(self, again: bool = False) -> bool:
        db, space, lineage = self.db, self.space, history.lineage(self.db)
        known_lineage, through = space.reach()
        if known_lineage != lineage:
            space.put(vectors.EVENTS, {item: set() for item in space.items(vectors.EVENTS)}, {})
            space.set_reach(lineage, through := 0)
        last = 0 if again else through
        waiting: list[int] = []
        done = 0
        while (new := _waiting(db, last)) or waiting:
            # What a session adds meanwhile goes before the rest.
            waiting += reversed(new)
            last = max([last, *new])
            self.report("Making vectors of events", done, done + len(waiting))
            self._put_events(waiting[-_BATCH:])
            del waiting[-_BATCH:]
            done += _BATCH
            if waiting and self.should_pause():
                return False
        if last > through:
            space.set_reach(lineage, last)
        return True


def _symbols(project: Project) -> dict[str, str]:
    with CodeIndex(project) as index:
        return {
            f"{each.file}\t{each.full_name}": f"{' '.join(words.name_parts(each.full_name))}: "
            f"{each.doc or each.signature}"
            for each in reversed(index.leading_definitions(_MAX_SYMBOLS))
        }


def _sections(project: Project, builder: _Builder) -> dict[str, str]:
    def is_known(text: str) -> bool:
        return all(builder.space.has(vectors.digest(chunk)) for chunk in chunks(text))

    with DocumentIndex(project) as documents:
        found = documents.texts().items()
        return {section: text for section, text in found if builder.imported_too or is_known(text)}


def build(
    project: Project,
    db: Connection,
    embedder: Embedder,
    send_imported: bool = False,
    should_pause: Callable[[], bool] = lambda: False,
    report: Report = lambda *_: None,
) -> tuple[int, bool]:
    """The number of vectors made, and whether all are now there."""
    report("Loading the embedding model", 0, 0)
    embedder.fetch()
    [probe] = embedder.embed([PROBE_TEXT])
    with (
        project.lock("vectors", timeout=3600),
        vectors.opened(project, create=True) as store,
        Notebook(db) as book,
    ):
        space = Space(store, embedder.name)
        if not is_for(embedder, space, probe):
            space.reset(packed(probe), embedder.prefixes[1])
        builder = _Builder(db, embedder, space, send_imported, should_pause, report)
        finished = (
            builder.mirror(vectors.NOTES, builder.texts_of_notes(book.all()))
            and builder.mirror(vectors.WORK, descriptions(db, builder.imported_too))
            and builder.follow_events(again=send_imported)
            and builder.mirror(code_corpus(project), _symbols(project))
            and builder.mirror(DOCUMENT, _sections(project, builder))
        )
    return builder.made, finished


def add_latest(project: Project, db: Connection, embedder: Embedder) -> bool:
    """The new turns, and the latest work and notes. Return False if more is needed than that."""
    with project.try_lock("vectors") as is_ours, vectors.opened(project) as store:
        if not is_ours:
            return True
        space = Space(store, embedder.name)
        lineage, through = space.reach()
        if lineage != history.lineage(db) or history.last_number(db) - through >= _FEW_EVENTS:
            return False
        builder = _Builder(db, embedder, space)
        latest = notes.select(db, "WHERE number > (SELECT max(number) FROM notes) - ?", _LATEST)
        builder.follow_events()
        builder.update(vectors.NOTES, builder.texts_of_notes(latest))
        described = descriptions(db, builder.imported_too, f"ORDER BY p.ended DESC LIMIT {_LATEST}")
        builder.update(vectors.WORK, described)
    return True
