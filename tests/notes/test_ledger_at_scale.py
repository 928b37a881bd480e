"""Among many notes, a new one is compared with only a few. Those must be the right ones."""

import random

import pytest

from memory_rlm.core.event import BY_HOOK, REQUEST, Event
from memory_rlm.store import events

WORDS = "cache queue worker parser schema invoice refund logger".split()


@pytest.fixture
def crowded(box):
    """The oldest notes are followed by 450 that are made of the same few words."""
    chance = random.Random(1)
    texts = [
        "Always use npm.",
        "Always flush the cache worker queue.",
        "Always use Celery for the invoice worker.",
        *(f"Always check the {' '.join(chance.sample(WORDS, 4))} {n}." for n in range(450)),
    ]
    with box.db() as db:
        said = [Event("old", 1e9 + n, REQUEST, text, seen=BY_HOOK) for n, text in enumerate(texts)]
        events.add(db, said)
    assert len(box.distilled()) == len(texts)
    return box


def test_an_old_note_is_still_repeated_reversed_and_rivalled(crowded):
    crowded.prompt("always flush the cache worker queue", "new")
    crowded.prompt("From now on, use RQ instead of Celery for the invoice worker.", "new")
    crowded.prompt("Always use pnpm.", "new")
    preview = crowded.cli("distill", "--dry-run").stdout
    npm, flush, celery, *_, rq, pnpm = notes = crowded.distilled()
    assert len(notes) == 455 and len(flush.evidence) == 2
    assert celery.superseded_by == rq.uid and "Celery for the invoice worker.” [n3]" in preview
    assert npm.uid in pnpm.conflicts


def test_a_tool_that_many_notes_name(box):
    with box.db() as db:
        rules = (f"Always run pytest on part {n}." for n in range(205))
        events.add(db, [Event("old", 1e9 + n, REQUEST, text) for n, text in enumerate(rules)])
    assert len(box.distilled()) == 205
    assert box.remember("Prefer pytest") == "n206"
