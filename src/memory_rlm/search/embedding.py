"""Make the vectors of passages, work, notes and code. No hook or search does this."""

from collections.abc import Callable, Collection
from functools import partial
from sqlite3 import Connection
from typing import Any

from memory_rlm.capture import authorship
from memory_rlm.code import index as code_index
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import shell
from memory_rlm.core.document import DOCUMENT
from memory_rlm.core.event import ERROR, EXPLANATION, REQUEST, Event
from memory_rlm.core.project import Project
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.notes.distilling import progress
from memory_rlm.notes.providers.embeddings import Embedder
from memory_rlm.store import history, passages, pieces, tombstones, vectors, words
from memory_rlm.store.notes import Notebook
from memory_rlm.store.vectors import Space

PROBE_TEXT = "The nightly build failed because the cache key ignored the lock file."
_SAME_MODEL_LIKENESS = 0.99
_CHUNK_CHARS = 900
_MAX_CHUNKS = 12
_MAX_SYMBOLS = 10_000
_BATCH = 64
_EMBEDDED_TYPES = (REQUEST, EXPLANATION, ERROR)
# The running session's events have no vectors yet, which is not worth a word.
_USUAL_LAG = 50
_NAMES = {vectors.NOTES: "notes", vectors.WORK: "work", DOCUMENT: "documents"}

# It is told a step, how much of it is done, and of how much if that is known.
Report = Callable[[str, int, int], None]


class Coverage:
    """Which events have vectors. `items` are those of the memory with that `lineage`."""

    def __init__(self, db: Connection, lineage: str, items: Collection[int]) -> None:
        self._items = items if lineage == history.lineage(db) else ()
        self._total = max(history.count_of_types(db, _EMBEDDED_TYPES), len(self._items))
        self.share = len(self._items) / self._total if self._total else 1

    @property
    def is_partial(self) -> bool:
        return self.share < 0.9 and self._total - len(self._items) > _USUAL_LAG

    def lacks(self, number: int) -> bool:
        return number not in self._items

    def __str__(self) -> str:
        only = "only " if self.is_partial else ""
        return f"{only}{len(self._items):,} of {self._total:,} events have vectors"


def packed(vector: Any) -> bytes:
    return bytes(vector.astype("<f2").tobytes())


def is_same_model(stored: bytes, probe: Any) -> bool:
    import numpy

    known = numpy.frombuffer(stored, "<f2")
    return len(known) == len(probe) and float(known @ probe) >= _SAME_MODEL_LIKENESS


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


def _descriptions(db: Connection, imported_too: bool) -> dict[str, str]:
    """By a piece's number, what it was asked and what came of it."""
    every = [piece for piece in pieces.select(db, "") if piece.outcome]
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
    def __init__(
        self, embedder: Embedder, space: Space, should_pause: Callable[[], bool], report: Report
    ) -> None:
        self.report = report
        self.embedder = embedder
        self.space = space
        self.should_pause = should_pause
        self.made = 0

    def put(
        self, corpus: str, texts: dict[str, str], is_still_there: Callable[[], bool] = lambda: True
    ) -> None:
        pieces = {
            item: {vectors.digest(c): c for c in chunks(text)} for item, text in texts.items()
        }
        missing = [
            (k, c)
            for k, c in {k: c for p in pieces.values() for k, c in p.items()}.items()
            if not self.space.has(k)
        ]
        made: dict[bytes, bytes] = {}
        for start in range(0, len(missing), _BATCH):
            keys, batch = zip(*missing[start : start + _BATCH], strict=True)
            made |= dict(zip(keys, map(packed, self.embedder.embed(batch)), strict=True))
        if is_still_there():
            self.space.put(corpus, {item: set(found) for item, found in pieces.items()}, made)
            self.made += len(made)

    def mirror(
        self, corpus: str, texts: dict[str, str], is_still_there: Callable[[], bool] = lambda: True
    ) -> bool:
        """Make the corpus hold just these. Return whether that was finished."""
        known = self.space.items(corpus)
        self.space.put(corpus, {item: set() for item in known.keys() - texts.keys()}, {})
        stale = [
            (i, t) for i, t in texts.items() if known.get(i) != set(map(vectors.digest, chunks(t)))
        ]
        for start in range(0, len(stale), _BATCH):
            self.report(f"Making vectors of {_NAMES.get(corpus, 'code')}", start, len(stale))
            self.put(corpus, dict(stale[start : start + _BATCH]), is_still_there)
            if self.should_pause():
                return False
        return True

    def follow_events(self, db: Connection, imported_too: bool, again: bool) -> bool:
        space, lineage = self.space, history.lineage(db)
        known_lineage, through = space.reach()
        if known_lineage != lineage:
            space.put(vectors.EVENTS, {item: set() for item in space.items(vectors.EVENTS)}, {})
        number = through if known_lineage == lineage and not again else 0
        first, last = number, db.execute("SELECT max(number) FROM events").fetchone()[0] or 0
        while batch := history.after_number(db, number, _BATCH):
            self.report("Making vectors of events", number - first, max(last - first, 1))
            allowed = batch if imported_too else progress.without_imported(db, batch)
            numbers = [event.number for event in batch]
            # The user may forget an event while its vector is being made.
            self.put(
                vectors.EVENTS,
                {key: text for event in allowed for key, text in _texts_of(event).items()},
                partial(history.has_all, db, numbers),
            )
            if history.has_all(db, numbers):
                number = numbers[-1]
                space.set_reach(lineage, number)
            if self.should_pause():
                return False
        return True


def build(
    project: Project,
    db: Connection,
    embedder: Embedder,
    send_imported: bool = False,
    should_pause: Callable[[], bool] = lambda: False,
    report: Report = lambda *_: None,
) -> tuple[int, bool]:
    """The number of vectors made, and whether all are now there.

    Imported history and documents go to a provider only with `send_imported`.
    """
    report("Loading the embedding model", 0, 0)
    embedder.fetch()
    [probe] = embedder.embed([PROBE_TEXT])
    with (
        project.lock("vectors", timeout=3600),
        vectors.opened(project, create=True) as store,
    ):
        space = Space(store, embedder.name)
        prefix = embedder.prefixes[1]
        if not is_same_model(space.probe() or b"", probe) or space.prefix() != prefix:
            space.reset(packed(probe), prefix)
        builder = _Builder(embedder, space, should_pause, report)
        imported_too = send_imported or embedder.provider == "local"
        with Notebook(db) as book:
            notes = {
                note.uid: note.full_text
                for note in book.all()
                if imported_too or not progress.is_imported(db, note.evidence[0])
            }
        with CodeIndex(project) as index:
            symbols = {
                f"{each.file}\t{each.full_name}": f"{' '.join(words.name_parts(each.full_name))}: "
                f"{each.doc or each.signature}"
                for each in index.leading_definitions(_MAX_SYMBOLS)
            }
        with DocumentIndex(project) as documents:
            sections = {
                section_id: text
                for section_id, text in documents.texts().items()
                if imported_too or all(space.has(vectors.digest(c)) for c in chunks(text))
            }
        erasures = tombstones.stored(db)

        def is_unchanged() -> bool:
            return tombstones.stored(db) == erasures

        finished = (
            builder.mirror(vectors.NOTES, notes)
            and builder.mirror(vectors.WORK, _descriptions(db, imported_too), is_unchanged)
            and builder.follow_events(db, imported_too, again=send_imported)
            and builder.mirror(code_corpus(project), symbols)
            and builder.mirror(DOCUMENT, sections)
        )
    return builder.made, finished
