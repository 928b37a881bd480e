"""Bring every derived index up to date while the user waits."""

from dataclasses import dataclass
from sqlite3 import Connection

from memory_rlm.code import indexer
from memory_rlm.code.index import CodeIndex
from memory_rlm.core.errors import NoEmbeddings, ProviderError
from memory_rlm.core.project import Project
from memory_rlm.documents import indexing
from memory_rlm.notes import anchoring
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding
from memory_rlm.store import derived, fulltext, notes, vectors
from memory_rlm.work import building

PATIENCE_SECONDS = 3600


@dataclass(frozen=True)
class Indexed:
    files: int
    symbols: int
    read: int
    vectors_made: int
    documents_read: int


def index_all(
    project: Project, db: Connection, rebuild: bool, send_imported: bool
) -> tuple[Indexed, list[str]]:
    """What there is now, and what went wrong on the way."""
    if rebuild:
        fulltext.clear(db)
        notes.reindex(db)
        derived.discard(vectors.path_of(project))
    building.catch_up(project, db)
    update = indexer.update(project, PATIENCE_SECONDS, rebuild)
    anchoring.tie_pending(project, db, PATIENCE_SECONDS)
    documents = indexing.update(project, db, PATIENCE_SECONDS, rebuild).read
    made, problems = 0, []
    try:
        made, _ = embedding.build(project, db, embeddings.configured(project), send_imported)
    except NoEmbeddings:
        pass
    except ProviderError as error:
        problems.append(f"no vectors were made, so search goes by keyword: {error}")
    problems += update.problems if update else [indexer.why_not_indexed(project)]
    with CodeIndex(project) as code:
        files, symbols = code.counts()
    return Indexed(files, symbols, update.read if update else 0, made, documents), problems
