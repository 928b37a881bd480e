"""What only a large memory does: shortlists of words, and vectors that follow their file."""

import numpy
import pytest

from memory_rlm.search import embedding, matching, matrix
from memory_rlm.search.snippets import snippet
from memory_rlm.store import fulltext, passages, vectors


def test_a_common_word_counts_beyond_the_rows_that_are_read(box, monkeypatch):
    monkeypatch.setattr(matching, "_MAX_ROWS", (3, 3))
    for text in ("walrus tusk", "walrus fin", *(f"tusk {n}" for n in range(8))):
        box.reply(text)
    with box.db() as db:
        matches = matching.Matches(db, "", ["tusk", "walrus"], fulltext.Filters())
    shares = matches.leading(3)
    assert list(map(passages.event_of, matching.best(shares, 3))) == [1, 2, 10]
    assert max(shares.values()) == pytest.approx(1)
    assert 0 < matches.weights["tusk"] < matches.weights["walrus"]


def test_a_long_query_is_decided_by_its_rare_words_wherever_they_stand(box):
    common = " ".join(f"word{letter}{other}" for letter in "abcdef" for other in "bcdfgh")
    box.reply(f"{common} walrus", "first")
    for number in range(4):
        box.reply(f"{common} and {number}", f"later-{number}")
    assert box.json("search", f"{common} walrus")["results"][0]["session_id"] == "first"


@pytest.mark.parametrize("fine_rows", [100, 10])
def test_vectors_follow_their_file_and_an_addition_reads_only_itself(box, monkeypatch, fine_rows):
    monkeypatch.setattr(matrix, "_ROWS_PER_BLOCK", 10)
    monkeypatch.setattr(matrix, "_MAX_FINE_ROWS", fine_rows)
    monkeypatch.setattr(matrix, "_SHORTLIST", 15)
    rows = numpy.random.default_rng(1).normal(size=(60, 200)).astype(numpy.float32)
    rows /= numpy.linalg.norm(rows, axis=1, keepdims=True)
    held, read, block = matrix.Matrix(), [], matrix._Block
    monkeypatch.setattr(matrix, "_Block", lambda found: read.extend(found) or block(found))
    with vectors.opened(box.project, create=True) as db:
        space = vectors.Space(db, "model")
        space.reset(b"probe")

        def change(**items):
            keys = {item: {b"%d" % n for n in numbers} for item, numbers in items.items()}
            space.put("note", keys, {b"%d" % n: embedding.packed(r) for n, r in enumerate(rows)})

        def nearest(vector, count):
            read.clear()
            held.follow(space, "note")
            return held.nearest(space, "note", vector, 0, count)

        change(**{f"i{n:02}": [n] for n in range(50)})
        query = 0.8 * rows[7] + 0.6 * rows[45]
        exact = {f"i{n:02}": float(rows[n] @ query) for n in (7, 45)}
        assert nearest(query, 2) == pytest.approx(exact, abs=0.01)
        change(new=[50, 51])
        assert nearest(rows[51], 60)["new"] == pytest.approx(1, abs=0.01)
        assert [item for item, _ in read] == ["new", "new"]
        change(i07=[], i08=[55])
        assert "i07" not in nearest(rows[7], 60)
        assert list(nearest(rows[55], 1)) == ["i08"]
        vectors.forget(box.project, [], ["i49"])
        assert "i49" not in nearest(rows[49], 60)

        space.reset(b"another probe")
        rows = -rows
        change(**{f"i{n:02}": [n] for n in range(50)})
        assert list(nearest(rows[30], 1)) == ["i30"]


@pytest.mark.parametrize("phrase", ["retry header", "retries", "io"])
def test_a_snippet_shows_the_match(phrase):
    text = "\u0130 station header " * 60 + "parseRetry_Headers in io retried" + " after" * 60
    assert "parseRetry_Headers in io" in snippet(text, [phrase], 120)
