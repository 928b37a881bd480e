"""Vectors: a derived database in the user's data folder. Each model has its own space in it.

A vector is filed under a digest of its text, so it is reused for as long as the text is unchanged.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from memory_rlm.core.project import Project
from memory_rlm.store import database, derived, passages
from memory_rlm.store.database import Transaction, get_meta, set_meta

EVENTS, WORK, NOTES = "event", "work", "note"
_TABLES = """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE models (name TEXT PRIMARY KEY, probe BLOB NOT NULL);
    CREATE TABLE vectors (
        model TEXT NOT NULL, digest BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (model, digest));
    CREATE TABLE chunks (
        model TEXT NOT NULL, corpus TEXT NOT NULL, item TEXT NOT NULL, digest BLOB NOT NULL,
        PRIMARY KEY (model, corpus, item, digest)) WITHOUT ROWID
"""
# A list that is given as one JSON parameter.
_LIST = "(SELECT value FROM json_each(?))"
_ROWS = (
    "SELECT item, vector FROM chunks CROSS JOIN vectors USING (model, digest)"
    " WHERE model = ? AND corpus = ?"
)


def path_of(project: Project) -> str:
    return os.path.join(project.state_folder, "vectors-v1.db")


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()


@contextmanager
def opened(project: Project, create: bool = False) -> Iterator[sqlite3.Connection]:
    path = path_of(project)
    try:
        with closing(derived.connect(project, path, _TABLES, create, wal=False)) as db:
            yield db
    except sqlite3.Error as error:
        raise database.describe(error, path) from error


class Space:
    """One model's vectors."""

    def __init__(self, db: sqlite3.Connection, model: str) -> None:
        self.db = db
        self.model = model

    def probe(self) -> bytes | None:
        row = self.db.execute("SELECT probe FROM models WHERE name = ?", [self.model]).fetchone()
        return row[0] if row else None

    def prefix(self) -> str:
        """What stood before each text when its vector was made."""
        return str(get_meta(self.db, f"prefix {self.model}", ""))

    def reset(self, probe: bytes, prefix: str = "") -> None:
        with Transaction(self.db):
            drop_model(self.db, self.model)
            self.db.execute("INSERT INTO models VALUES (?, ?)", (self.model, probe))
            set_meta(self.db, f"prefix {self.model}", prefix)

    def reach(self) -> tuple[str, int]:
        """The lineage of the memory whose events were followed, and the last one's number."""
        lineage, _, number = get_meta(self.db, f"through {self.model}", "").rpartition("|")
        return lineage, int(number or 0)

    def set_reach(self, lineage: str, number: int) -> None:
        set_meta(self.db, f"through {self.model}", f"{lineage}|{number}")

    def revision(self, corpus: str) -> tuple[object, ...]:
        """It stays the same for as long as the corpus only gets items that sort after the rest."""
        return database.path_of(self.db), self.probe(), get_meta(self.db, f"revision {corpus}")

    def is_empty(self) -> bool:
        query = "SELECT 1 FROM chunks WHERE model = ?"
        return self.db.execute(query, [self.model]).fetchone() is None

    def has(self, key: bytes) -> bool:
        query = "SELECT 1 FROM vectors WHERE model = ? AND digest = ?"
        return self.db.execute(query, (self.model, key)).fetchone() is not None

    def items(self, corpus: str, among: list[str] | None = None) -> dict[str, set[bytes]]:
        found: dict[str, set[bytes]] = {}
        for item, key in self.chunks(corpus, among):
            found.setdefault(item, set()).add(key)
        return found

    def put(self, corpus: str, items: dict[str, set[bytes]], vectors: dict[bytes, bytes]) -> None:
        """An item with no digests is removed."""
        if not items and not vectors:
            return
        db, model = self.db, self.model
        new_vectors = [{"model": model, "digest": k, "vector": v} for k, v in vectors.items()]
        new_chunks = [
            {"model": model, "corpus": corpus, "item": item, "digest": key}
            for item, keys in items.items()
            for key in keys
        ]
        vector_table, chunk_table = derived.table(db, "vectors"), derived.table(db, "chunks")
        with Transaction(db):
            query = "SELECT max(item) FROM chunks WHERE model = ? AND corpus = ?"
            last = db.execute(query, (model, corpus)).fetchone()[0]
            if last is None or any(item <= last for item in items):
                _revise(db, corpus)
            vector_table.insert_all(new_vectors, ignore=True)
            chunk_table.delete_where(
                f"model = ? AND corpus = ? AND item IN {_LIST}",
                [model, corpus, json.dumps(list(items))],
            )
            chunk_table.insert_all(new_chunks)

    def chunks(self, corpus: str, among: list[str] | None = None) -> Iterator[tuple[str, bytes]]:
        """Each item, or each of these, with each of its digests."""
        query = "SELECT item, digest FROM chunks WHERE model = ? AND corpus = ?"
        if among is None:
            return self.db.execute(query, (self.model, corpus))
        query += f" AND item IN {_LIST}"
        return self.db.execute(query, (self.model, corpus, json.dumps(among)))

    def rows(self, corpus: str, items: list[str]) -> list[tuple[str, bytes]]:
        """Each of these items with each of its vectors."""
        query = f"{_ROWS} AND item IN {_LIST}"
        return self.db.execute(query, (self.model, corpus, json.dumps(items))).fetchall()

    def rows_after(self, corpus: str, item: str) -> sqlite3.Cursor:
        query = f"{_ROWS} AND item > ? ORDER BY item"
        return self.db.execute(query, (self.model, corpus, item))


def _revise(db: sqlite3.Connection, corpus: str) -> None:
    set_meta(db, f"revision {corpus}", os.urandom(8))


def _remove(db: sqlite3.Connection, corpus: str, condition: str, values: Iterable[object]) -> None:
    with Transaction(db):
        query = f"DELETE FROM chunks WHERE corpus = ? AND {condition}"
        if db.execute(query, (corpus, json.dumps(list(values)))).rowcount:
            _revise(db, corpus)


def drop_model(db: sqlite3.Connection, model: str) -> None:
    for table, column in (("models", "name"), ("vectors", "model"), ("chunks", "model")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", [model])
    db.execute("DELETE FROM meta WHERE key IN (?, ?)", [f"through {model}", f"prefix {model}"])


def drop_unused(db: sqlite3.Connection, other_than: str | None = None) -> int:
    """Vectors of texts that are gone, and those of every model but `other_than`, if it is given."""
    with Transaction(db):
        before = db.execute("SELECT count(*) FROM vectors").fetchone()[0]
        for (model,) in db.execute(
            "SELECT name FROM models WHERE name != ?", [other_than]
        ).fetchall():
            drop_model(db, model)
        db.execute(
            "DELETE FROM vectors WHERE (model, digest) NOT IN (SELECT model, digest FROM chunks)"
        )
        dropped: int = before - db.execute("SELECT count(*) FROM vectors").fetchone()[0]
    db.execute("VACUUM")
    return dropped


def forget(project: Project, event_numbers: Iterable[int], note_uids: Iterable[str]) -> None:
    with opened(project) as db:
        numbers = list(event_numbers)
        _remove(db, EVENTS, f"{passages.event_sql('CAST(item AS INTEGER)')} IN {_LIST}", numbers)
        _remove(db, NOTES, f"item IN {_LIST}", note_uids)
        if numbers:
            # Any piece of work may have been described in an event's words.
            _remove(db, WORK, f"item NOT IN {_LIST}", [])
        drop_unused(db)


def keep_only(project: Project, corpus: str, items: list[str]) -> None:
    with opened(project) as db:
        _remove(db, corpus, f"item NOT IN {_LIST}", items)
        drop_unused(db)


def statistics(db: sqlite3.Connection) -> list[dict[str, str | int]]:
    query = (
        "SELECT name AS model, length(probe) / 2 AS dimensions,"
        " (SELECT count(*) FROM vectors WHERE model = name) AS vectors,"
        " (SELECT count(DISTINCT digest) FROM chunks WHERE model = name) AS in_use"
        " FROM models ORDER BY name"
    )
    return [dict(row) for row in derived.named_rows(db, query)]
