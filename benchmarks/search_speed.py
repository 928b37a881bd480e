"""Warm search through the running server, with real prompts as queries. suite.py runs it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import server_cost
from measuring import Bench, Row
from scratch import Scratch

from memory_rlm.core.project import Project
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import embedding
from memory_rlm.store import history, passages, vectors
from memory_rlm.store.access import opened

_EMBEDDED = 400
# Of each of a derived vector's numbers. It leaves a likeness of about 0.85 to the original.
_NOISE = 0.03
_BATCH = 5000


def derive_vectors() -> None:
    """One for each passage and work. A sample is embedded, and the rest are noisy copies of it."""
    import numpy

    project, chance = Project("."), numpy.random.default_rng(1)
    embedder = embeddings.configured(project)
    embedder.fetch()
    with opened(project) as db, vectors.opened(project, create=True) as store:
        said = history.latest_of_type(db, "explanation", _EMBEDDED)
        sample = embedder.embed([event.text[:900] for event in said])
        space = vectors.Space(store, embedder.name)
        space.reset(embedding.packed(embedder.embed([embedding.PROBE_TEXT])[0]))
        query = "SELECT CAST(id AS TEXT) FROM search_index_docsize WHERE id >= ?"
        keys = [key for (key,) in db.execute(query, [passages.FIRST_KEY])]
        corpora = {
            vectors.EVENTS: list(zip(keys, keys, strict=True)),
            vectors.WORK: list(embedding.descriptions(db, imported_too=True).items()),
        }
        for corpus, texts in corpora.items():
            for start in range(0, len(texts), _BATCH):
                batch = texts[start : start + _BATCH]
                digests = {item: vectors.digest(text.strip()) for item, text in batch}
                rows = chance.choice(sample, len(batch))
                rows += chance.normal(0, _NOISE, rows.shape)
                rows /= numpy.linalg.norm(rows, axis=1, keepdims=True)
                made = dict(zip(digests.values(), map(embedding.packed, rows), strict=True))
                space.put(corpus, {item: {key} for item, key in digests.items()}, made)
        space.set_reach(history.lineage(db), history.last_number(db))


def use_model(bench: Bench, place: Scratch) -> None:
    """The model is fetched once, into the cache of histories."""
    models = bench.histories.cache / "models"
    models.mkdir(exist_ok=True)
    data = place.home / ".local/share/memory-rlm"
    data.mkdir(parents=True, exist_ok=True)
    (data / "models").symlink_to(models)
    place.run("config", "set", "embedding.provider", "local")


def _add_vectors(bench: Bench, place: Scratch) -> None:
    use_model(bench, place)
    subprocess.run(
        [sys.executable, "-c", "import search_speed; search_speed.derive_vectors()"],
        cwd=place.project,
        env=place.environment | {"PYTHONPATH": str(Path(__file__).resolve().parent)},
        check=True,
    )


def _search(bench: Bench, server: subprocess.Popen[bytes], query: str, mode: str) -> float:
    def clock() -> float:
        return server_cost.processor_seconds(server.pid) if bench.by_processor else time.monotonic()

    call: dict[str, Any] = {"name": "memory_search", "arguments": {"query": query, "mode": mode}}
    start = clock()
    result = server_cost.send(server, id=3, method="tools/call", params=call)
    taken = clock() - start
    if result.get("isError") or "Keyword search only" in result["content"][0]["text"]:
        sys.exit(f"the server cannot search by {mode}: {result['content'][0]['text'][:300]}")
    return 1000 * taken


def _warm(bench: Bench, server: subprocess.Popen[bytes], size: int, mode: str) -> Row:
    """No query is asked twice in one mode."""
    first = _search(bench, server, "what was decided", mode)
    prompts = bench.histories.prompts[: 3 * bench.runs]
    taken = [_search(bench, server, prompt, mode) for prompt in prompts]
    detail = f"median {statistics.median(taken):.0f} ms of {len(taken)}; the first {first:.0f} ms"
    p95 = statistics.quantiles(taken, n=20, method="inclusive")[-1]
    row = Row(f"Warm search, p95, {mode}, {bench.histories.name(size)}", p95, "ms", detail=detail)
    if mode == "hybrid":
        row.target = 50 if size < 1_000_000 else 150
        row.in_0_4 = 130 if size == 100_000 else None
    return row


def _new_turn(bench: Bench, place: Scratch, server: subprocess.Popen[bytes], size: int) -> Row:
    reply = {"session_id": "new", "last_assistant_message": "The walrus has two long tusks."}
    start = time.monotonic()
    place.run("hook", payload=reply | {"hook_event_name": "Stop"})
    arguments = {"query": "an arctic sea mammal's teeth", "mode": "semantic"}
    call = {"name": "memory_search", "arguments": arguments}
    while "walrus" not in str(server_cost.send(server, id=3, method="tools/call", params=call)):
        if time.monotonic() - start > 60:
            sys.exit("the new turn got no vector")
        time.sleep(0.1)
    measured = f"A new turn is found by meaning, {bench.histories.name(size)}"
    return Row(measured, time.monotonic() - start, "s", 5)


def measure(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        with bench.project(size) as place:
            _add_vectors(bench, place)
            place.run("index")
            command = server_cost.installed(place)
            with server_cost.listed(place, command, server_cost.AS_CLAUDE_CODE) as server:
                yield _warm(bench, server, size, "keyword")
                yield _warm(bench, server, size, "hybrid")
                yield _new_turn(bench, place, server, size)
                resident = server_cost.resident_megabytes(server.pid)
                measured = f"Server memory with the model, {bench.histories.name(size)}"
                before = 300 if size == 100_000 else None
                yield Row(measured, resident, "MB", 300, "resident, both processes", in_0_4=before)
