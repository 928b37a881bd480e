"""The database's size, against the text of its events."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from measuring import Bench, Row


def _row(name: str, path: Path) -> Row:
    with closing(sqlite3.connect(path)) as db:
        [text] = db.execute("SELECT total(length(CAST(text AS BLOB))) FROM events").fetchone()
    size = path.stat().st_size
    detail = f"{size / 1e6:,.1f} MB for {text / 1e6:,.1f} MB of text"
    return Row(f"Database size, {name}", size / text, "x", 3, detail)


def measure(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        yield _row(bench.histories.name(size), bench.histories.file(size))
