"""Turn texts into vectors, with a local model or through a provider."""

import importlib.util
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from memory_rlm.core import folders
from memory_rlm.core.config.layers import api_key
from memory_rlm.core.errors import NoEmbeddings, ProviderError
from memory_rlm.core.project import Project
from memory_rlm.core.redact import scrub
from memory_rlm.notes.providers import headers

if TYPE_CHECKING:
    from numpy.typing import NDArray

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
# Provider: default model, the variable that may hold its key, its OpenAI-compatible address.
PROVIDERS = {
    "local": (DEFAULT_LOCAL_MODEL, "", ""),
    "ollama": ("nomic-embed-text", "", "http://localhost:11434/v1"),
    "openai": ("text-embedding-3-small", "OPENAI_API_KEY", "https://api.openai.com/v1"),
    "gemini": (
        "gemini-embedding-001",
        "GEMINI_API_KEY",
        "https://generativelanguage.googleapis.com/v1beta/openai",
    ),
}
NEEDS_EXTRA = "embeddings need the extra: install memory-rlm with [semantic]"
# By a part of a model's name, what it was trained to read before a query and before a document.
_PREFIXES = {
    "nomic-embed-text": ("search_query: ", "search_document: "),
    "e5": ("query: ", "passage: "),
    "embeddinggemma": ("task: search result | query: ", "title: none | text: "),
}
_QUERY_SECONDS, _BATCH_SECONDS = 5, 120
_WORTH_THREADS, _MAX_THREADS = 16, 4
# Calls at the same time must not each load the model.
_loading = threading.Lock()


def models_folder() -> str:
    return os.path.join(folders.data_folder(), "models")


def is_installed() -> bool:
    return importlib.util.find_spec("fastembed") is not None


@lru_cache(maxsize=1)
def _fastembed() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from loguru import logger

    logger.disable("fastembed")
    source = ModelSource(hf=DEFAULT_LOCAL_MODEL)
    TextEmbedding.add_custom_model(
        DEFAULT_LOCAL_MODEL,
        PoolingType.MEAN,
        True,
        source,
        384,
        "onnx/model_quantized.onnx",
        description="The default: small, English",
        size_in_gb=0.023,
    )
    return TextEmbedding


def local_models() -> list[dict[str, Any]]:
    if not is_installed():
        raise NoEmbeddings(NEEDS_EXTRA)
    return list(_fastembed().list_supported_models())


@lru_cache(maxsize=1)
def _loaded(model: str, folder: str) -> Any:
    return _fastembed()(model, cache_dir=folder, threads=1, local_files_only=True)


@dataclass(frozen=True)
class Embedder:
    provider: str
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def lacking_key(self) -> str:
        """What to do about it, or nothing if there is a key."""
        return "" if self.api_key else f"set embedding.api_key or {PROVIDERS[self.provider][1]}"

    @property
    def prefixes(self) -> tuple[str, str]:
        """For a query and for a document."""
        name = self.model.lower()
        return next((pair for part, pair in _PREFIXES.items() if part in name), ("", ""))

    def is_at_hand(self) -> bool:
        """False for a local model that is yet to be downloaded."""
        if self.provider == "local":
            folders.make_private_folder(models_folder())
            try:
                _loaded(self.model, models_folder())
            except Exception:
                return False
        return True

    def fetch(self) -> None:
        """Download a local model, unless it is here. Searching never does."""
        if not self.is_at_hand():
            try:
                _fastembed()(self.model, cache_dir=models_folder(), lazy_load=True)
            except Exception as error:
                raise self._failure(f"cannot be fetched: {error}") from error

    def embed(self, texts: Sequence[str], is_query: bool = False) -> "NDArray[Any]":
        """One row of length 1 for each text. With `is_query`, the first text is a query."""
        import numpy

        for_query, for_document = self.prefixes
        texts = [
            (for_query if is_query and not index else for_document) + text
            for index, text in enumerate(texts)
        ]
        try:
            rows = (
                self._local(texts, is_query)
                if self.provider == "local"
                else self._remote(texts, is_query)
            )
            matrix = numpy.array(rows, dtype=numpy.float32)
            if matrix.ndim != 2 or len(matrix) != len(texts) or not numpy.isfinite(matrix).all():
                raise ValueError("it did not give one vector for each text")
        except Exception as error:  # The runtimes and SDKs share no base class.
            raise self._failure(error) from error
        unit: NDArray[Any] = matrix / numpy.maximum(
            numpy.linalg.norm(matrix, axis=1, keepdims=True), 1e-9
        )
        return unit

    def similarity(self, first: str, second: str) -> float:
        one, other = self.embed([first, second])
        return float(one @ other)

    def _local(self, texts: Sequence[str], is_query: bool) -> list[Any]:
        with _loading:
            model = _loaded(self.model, models_folder())

        def vector_of(text: str) -> Any:
            """One at a time: a quantised model's vector would otherwise depend on its batch."""
            return next(iter((model.query_embed if is_query else model.passage_embed)([text])))

        if len(texts) < _WORTH_THREADS:
            return list(map(vector_of, texts))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            return list(pool.map(vector_of, texts))

    def _remote(self, texts: Sequence[str], is_query: bool) -> list[Any]:
        import openai

        if self.lacking_key:
            raise ValueError(self.lacking_key)
        timeout, retries = (_QUERY_SECONDS, 0) if is_query else (_BATCH_SECONDS, 1)
        with openai.OpenAI(
            api_key=self.api_key,
            base_url=self.base_url,
            timeout=timeout,
            max_retries=retries,
            default_headers=headers.for_openai(self.base_url, self.api_key),
        ) as client:
            inputs = [scrub(text, 8000) or "." for text in texts]
            answer = client.embeddings.create(
                model=self.model, input=inputs, encoding_format="float"
            )
        return [item.embedding for item in sorted(answer.data, key=lambda item: item.index or 0)]

    def _failure(self, cause: object) -> ProviderError:
        text = " ".join(str(cause).split())
        text = text.replace(self.api_key, "[key]") if self.api_key else text
        return ProviderError(f"{self.name}: {scrub(text, 1000)[:200]}")


def configured(project: Project, name: str | None = None) -> Embedder:
    """The user's choice, or `name` as in `openai:text-embedding-3-large` or a local model's."""
    config = project.config
    if "embedding" in config.stopped:
        raise NoEmbeddings("the [embedding] settings are in doubt; see `memory-rlm config`")
    provider, model = (
        parse_name(name) if name else (config.embedding_provider, config.embedding_model)
    )
    if provider == "none":
        raise NoEmbeddings("embedding.provider is none")
    if not is_installed():
        raise NoEmbeddings(NEEDS_EXTRA)
    default_model, key_variable, address = PROVIDERS[provider]
    # An address and a key belong to the provider that they were set for.
    is_chosen = provider == config.embedding_provider
    custom = config.embedding_base_url.rstrip("/") if is_chosen else ""
    if provider == "ollama" and custom and not custom.endswith("/v1"):
        custom += "/v1"
    from_environment = (
        os.environ.get(key_variable, "") if key_variable and not custom else "not-needed"
    )
    is_keyed = is_chosen and provider != "local"
    key = api_key(project.root, project.state_folder, "embedding") if is_keyed else ""
    return Embedder(provider, model or default_model, custom or address, key or from_environment)


def parse_name(name: str) -> tuple[str, str]:
    provider, _, model = name.partition(":")
    return (provider, model) if provider in (*PROVIDERS, "none") else ("local", name)
