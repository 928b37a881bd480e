"""From a first session's start, in a project with a long past, to search by meaning."""

import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from measuring import Bench, Row, adopt_orphans, settle
from scratch import Scratch, scratch
from search_speed import use_model

from memory_rlm.core.paths import transcript_folder_name
from memory_rlm.search.coverage import Coverage, EventSet
from memory_rlm.search.ranking import AMPLE_SHARE
from memory_rlm.store import database, history, vectors

_MAX_SECONDS = 900


def _share_with_vectors(place: Scratch) -> float:
    for path in place.database.parent.glob("vectors-*.db"):
        with (
            suppress(sqlite3.OperationalError),  # Its tables may not be there yet.
            closing(sqlite3.connect(path)) as store,
            closing(database.open_file(str(place.database))) as db,
        ):
            rows = store.execute("SELECT item FROM chunks WHERE corpus = ?", [vectors.EVENTS])
            return Coverage(db, history.lineage(db), EventSet(item for (item,) in rows)).share
    return 0


def measure(bench: Bench) -> Iterator[Row]:
    adopt_orphans()
    with scratch() as empty:
        place = Scratch(empty.home, bench.histories.team / "repo")
        past = place.home / ".claude/projects" / transcript_folder_name(str(place.project))
        shutil.copytree(bench.histories.transcripts, past)
        use_model(bench, place)
        place.run("embedding", "similarity", "the model", "is fetched")
        start = time.monotonic()
        place.run("session-start", payload={"session_id": "first", "source": "startup"})
        while _share_with_vectors(place) < AMPLE_SHARE:
            if time.monotonic() - start > _MAX_SECONDS:
                sys.exit("the worker has made too few vectors")
            time.sleep(1)
        usable = time.monotonic() - start
        settle()
        detail = f"with the import; all vectors after {time.monotonic() - start:.0f} s"
    name = bench.histories.name(bench.histories.real_size)
    yield Row(f"Until meaning counts in full, {name}", usable, "s", 60, detail)
