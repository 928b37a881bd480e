"""Find what is near a query in meaning."""

import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from memory_rlm.core.document import DOCUMENT
from memory_rlm.core.errors import MemoryRlmError, ProviderError
from memory_rlm.core.project import Project
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding
from memory_rlm.store import vectors
from memory_rlm.store.vectors import Space

if TYPE_CHECKING:
    from memory_rlm.search.matrix import Matrix

_NEAREST = 1000
# A model's time grows faster than its text.
_QUERY_CHARS = 600
# Models differ in how alike they find unrelated texts. These show it for the model at hand.
_UNRELATED = (
    "Tulips flower in early spring.",
    "The orchestra rehearsed the second movement.",
    "Simmer the lentils for twenty minutes.",
)

_matrices: dict[tuple[str, str], "Matrix"] = {}
# Calls at the same time must not each load the vectors.
_loading = threading.Lock()


def _nearest(space: Space, corpus: str, vector: Any, floor: float) -> dict[str, float]:
    from memory_rlm.search.matrix import Matrix

    with _loading:
        matrix = _matrices.setdefault((space.model, corpus), Matrix())
        matrix.follow(space, corpus)
        return matrix.nearest(space, corpus, vector, floor, _NEAREST)


class Nearness:
    """How near each item is to a query, from 0 (as unrelated texts are) to 1 (the same)."""

    def __init__(self, project: Project, query: str, model: str | None = None) -> None:
        """Raises MemoryRlmError with the reason if vectors cannot be used."""
        embedder = embeddings.configured(project, model)
        with vectors.opened(project) as db:
            space = Space(db, embedder.name)
            if not space.probe():
                raise ProviderError(
                    f"{embedder.name} has no vectors yet; `memory-rlm index` makes them"
                )
            # The probe travels with the query, so a changed model is noticed at no extra request.
            vector, probe, *unrelated = _embedded(embedder, query[:_QUERY_CHARS])
            if not embedding.is_for(embedder, space, probe):
                raise MemoryRlmError(
                    f"{embedder.name} has changed; `memory-rlm index` makes its vectors anew"
                )
            self.lineage, self.through = space.reach()
            floor = max(sum(float(other @ probe) for other in unrelated) / len(unrelated), 0)
            self.events, self.works, self.notes, self.code, self.documents = (
                _nearest(space, corpus, vector, floor)
                for corpus in (
                    vectors.EVENTS,
                    vectors.WORK,
                    vectors.NOTES,
                    embedding.code_corpus(project),
                    DOCUMENT,
                )
            )
            held = _matrices[space.model, vectors.EVENTS]
        self.embedded_events, self._is_coarse = held.events, held.is_coarse
        self._project, self._model, self._vector, self._floor = project, space.model, vector, floor

    def of_passages(self, keys: Iterable[int]) -> dict[int, float]:
        """Among very many, `events` has too few of the passages that a query's words lead to."""
        from memory_rlm.search import matrix

        if not self._is_coarse:
            return {}
        with vectors.opened(self._project) as db:
            space, items = Space(db, self._model), list(map(str, keys))
            found = matrix.stored_likeness(space, vectors.EVENTS, items, self._vector)
        return {int(item): value for item, value in matrix.nearness(found, self._floor).items()}


def is_loaded() -> bool:
    return bool(_matrices)


def of_prompt(project: Project, text: str) -> dict[str, Any]:
    """As plain values, for a hook. Only the default model, to which recall's limits are fitted.

    So a prompt never leaves the machine. Raises MemoryRlmError if vectors cannot be used.
    """
    name = embeddings.configured(project).name
    if name != f"local:{embeddings.DEFAULT_LOCAL_MODEL}":
        raise ProviderError(f"{name} is not the default model")
    with vectors.opened(project) as db:
        if Space(db, name).is_empty():
            raise ProviderError(f"{name} has no vectors yet")
    near = Nearness(project, text, name)
    return {key: getattr(near, key) for key in ("events", "works", "notes", "lineage", "through")}


def _embedded(embedder: embeddings.Embedder, query: str) -> list[Any]:
    if embedder.provider == "local":
        return [*embedder.embed([query], is_query=True), *_references(embedder)]
    return list(embedder.embed([query, embedding.PROBE_TEXT, *_UNRELATED], is_query=True))


@lru_cache(maxsize=1)
def _references(embedder: embeddings.Embedder) -> list[Any]:
    """A model that is loaded does not change."""
    return list(embedder.embed([embedding.PROBE_TEXT, *_UNRELATED]))
