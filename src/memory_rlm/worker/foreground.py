"""Bring every derived index up to date while the user waits."""

import time
from dataclasses import dataclass
from functools import partial
from sqlite3 import Connection

from memory_rlm.capture.parallel import Pool
from memory_rlm.code import indexer
from memory_rlm.code.index import CodeIndex
from memory_rlm.core.errors import NoEmbeddings, ProviderError
from memory_rlm.core.project import Project
from memory_rlm.documents import indexing
from memory_rlm.notes import anchoring
from memory_rlm.notes.checked import settle_branches
from memory_rlm.notes.distilling.distiller import Distiller
from memory_rlm.notes.ledger import ADDED
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding
from memory_rlm.search.embedding import Report
from memory_rlm.store import derived, fulltext, notes, pieces, vectors
from memory_rlm.store.notes import Notebook
from memory_rlm.work import building

PATIENCE_SECONDS = 3600
_REPORT_SECONDS = 1
_EVENTS_AT_ONCE = 100
_WORK_STEPS = ("Dividing sessions into work", "Linking work")


@dataclass(frozen=True)
class Indexed:
    files: int
    symbols: int
    read: int
    vectors_made: int
    documents_read: int


def work_left(db: Connection) -> tuple[int, int]:
    """The sessions that are still to be divided into work, and the pieces still to be linked."""
    unlinked = db.execute("SELECT count(*) FROM pieces WHERE NOT linked").fetchone()[0]
    return len(pieces.undivided_sessions(db)), unlinked


def catch_up(project: Project, db: Connection, report: Report, pool: Pool) -> None:
    """Index the words, derive the work and read the commits, saying how far each is."""
    lag = fulltext.lag(db)
    for done in range(0, lag, _EVENTS_AT_ONCE):
        report("Indexing words", done, lag)
        fulltext.update_one_batch(db, _EVENTS_AT_ONCE)
    building.divide_new(db, pool, partial(report, _WORK_STEPS[0]))
    most = [0, 0]
    while any(left := work_left(db)):
        stage = 0 if left[0] else 1
        most[stage] = max(most[stage], left[stage])
        report(_WORK_STEPS[stage], most[stage] - left[stage], most[stage])
        if building.update(db, _REPORT_SECONDS) or work_left(db) == left:
            break
    report("Reading commits", 0, 0)
    building.catch_up(project, db, pool)


def distil(project: Project, db: Connection, report: Report, pool: Pool) -> int:
    """Distil the pending sessions by the rules alone, and return how many notes are new."""
    with Notebook(db) as book:
        distiller = Distiller(project, book)
        distiller.run_rules(report=partial(report, "Distilling sessions"), pool=pool)
    return sum(outcome.action == ADDED for outcome in distiller.outcomes)


def _index_code(project: Project, rebuild: bool, report: Report) -> indexer.Update | None:
    due = time.monotonic() + _REPORT_SECONDS

    def after_batch() -> bool:
        nonlocal due
        if time.monotonic() > due:
            with CodeIndex(project) as code:
                report("Indexing source files", code.counts()[0], 0)
            due = time.monotonic() + _REPORT_SECONDS
        return False

    report("Indexing source files", 0, 0)
    return indexer.update(project, PATIENCE_SECONDS, rebuild, stop=after_batch)


def index_all(
    project: Project,
    db: Connection,
    rebuild: bool,
    send_imported: bool,
    report: Report = lambda *_: None,
) -> tuple[Indexed, list[str]]:
    """What there is now, and what went wrong on the way."""
    if rebuild:
        fulltext.clear(db)
        notes.reindex(db)
        derived.discard(vectors.path_of(project))
    catch_up(project, db, report, Pool(forks=False))
    update = _index_code(project, rebuild, report)
    anchoring.tie_pending(project, db, PATIENCE_SECONDS)
    settle_branches(project, db)
    report("Indexing documents", 0, 0)
    documents = indexing.update(project, db, PATIENCE_SECONDS, rebuild).read
    made, problems = 0, []
    try:
        embedder = embeddings.configured(project)
        made, _ = embedding.build(project, db, embedder, send_imported, report=report)
    except NoEmbeddings:
        pass
    except ProviderError as error:
        problems.append(f"no vectors were made, so search goes by keyword: {error}")
    problems += update.problems if update else [indexer.why_not_indexed(project)]
    with CodeIndex(project) as code:
        files, symbols = code.counts()
    return Indexed(files, symbols, update.read if update else 0, made, documents), problems
