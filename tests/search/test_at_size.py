"""What only a large memory does: shortlists of words, and vectors that follow their file."""

import numpy
import pytest

from memory_rlm.search import embedding, matching, matrix
from memory_rlm.search.snippets import snippet
from memory_rlm.store import fulltext, passages, vectors


def test_a_common_word_counts_beyond_the_rows_that_are_read(box, monkeypatch):
    monkeypatch.setattr(matching, "_MAX_ROWS", 3)
    for text in ("walrus tusk", "walrus fin", *(f"tusk {n}" for n in range(8))):
        box.reply(text)
    with box.db() as db:
        matches = matching.Matches(db, "", ["tusk", "walrus"], fulltext.Filters())
    assert list(map(passages.event_of, matching.best(matches.own, 3))) == [1, 2, 10]
    assert max(matches.own.values()) == pytest.approx(1)
    assert 0 < matches.weights["tusk"] < matches.weights["walrus"]


def test_a_change_of_the_vectors_reads_only_its_block(box, monkeypatch):
    monkeypatch.setattr(matrix, "_ITEMS_PER_READ", 10)
    rows = numpy.random.default_rng(1).normal(size=(60, 64)).astype(numpy.float32)
    rows /= numpy.linalg.norm(rows, axis=1, keepdims=True)
    held, read = matrix.Matrix(), []
    with vectors.opened(box.project, create=True) as db:
        space = vectors.Space(db, "model")
        space.reset(b"probe")
        original = space.rows
        space.rows = lambda corpus, items: read.extend(items) or original(corpus, items)

        def change(**items):
            keys = {item: {b"%d" % n for n in numbers} for item, numbers in items.items()}
            space.put("event", keys, {b"%d" % n: embedding.packed(r) for n, r in enumerate(rows)})
            read.clear()
            held.follow(space, "event", object())

        change(**{f"i{n:02}": [n] for n in range(50)})
        exact = {f"i{n:02}": float(rows[n] @ rows[7]) for n in range(50)}
        leading = dict(sorted(exact.items(), key=lambda pair: pair[1])[-3:])
        assert held.nearest(rows[7], 0, 3) == pytest.approx(leading, abs=0.01)
        change(new=[50, 51])
        assert read == ["new"]
        assert held.nearest(rows[51], 0, 60)["new"] == pytest.approx(1, abs=0.01)
        change(i07=[], i08=[55])
        assert len(read) == 10
        assert "i07" not in held.nearest(rows[7], 0, 60)
        assert list(held.nearest(rows[55], 0, 1)) == ["i08"]

        space.reset(b"another probe")
        rows = -rows
        change(**{f"i{n:02}": [n] for n in range(50)})
        assert list(held.nearest(rows[30], 0, 1)) == ["i30"]


@pytest.mark.parametrize("phrase", ["retry header", "retries", "io"])
def test_a_snippet_shows_the_match(phrase):
    text = "\u0130 station header " * 60 + "parseRetry_Headers in io retried" + " after" * 60
    assert "parseRetry_Headers in io" in snippet(text, [phrase], 120)
