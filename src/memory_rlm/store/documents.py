"""Imported documents. The copy is truth: its source may be gone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection

from memory_rlm.core.document import digest, id_of
from memory_rlm.store.database import Transaction

_COPIES = "SELECT collection, path, origin, modified, text FROM documents "


@dataclass(frozen=True)
class Copy:
    collection: str
    path: str
    # A digest of the folder that it came from.
    origin: str
    modified: float
    # None for an attachment, whose name is kept so that links to it resolve.
    text: str | None

    @property
    def id(self) -> str:
        return id_of(self.collection, self.path)

    @property
    def name(self) -> str:
        return f"{self.collection}/{self.path}"

    @property
    def stamp(self) -> str:
        return "" if self.text is None else digest(self.text)[:32]

    @property
    def tombstone(self) -> str:
        """Its text stays forgotten under any name."""
        return self.stamp if self.text and self.text.strip() else self.id

    def is_among(self, forgotten: dict[str, float]) -> bool:
        return self.id in forgotten or self.tombstone in forgotten


def origin_of(folder: str) -> str:
    return digest(ascii(folder))[:16]


def put(db: Connection, copies: Iterable[Copy]) -> None:
    rows = [(c.id, c.collection, c.path, c.origin, c.modified, c.stamp, c.text) for c in copies]
    with Transaction(db):
        db.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def get(db: Connection, collection: str, path: str) -> Copy | None:
    row = db.execute(_COPIES + "WHERE id = ?", [id_of(collection, path)]).fetchone()
    return Copy(*row) if row else None


def every(db: Connection) -> Iterator[Copy]:
    return (Copy(*row) for row in db.execute(_COPIES + "ORDER BY id"))


def count(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM documents WHERE stamp != ''").fetchone()[0])


def stamps(db: Connection) -> dict[tuple[str, str], str]:
    rows = db.execute("SELECT collection, path, stamp FROM documents")
    return {(collection, path): stamp for collection, path, stamp in rows}


def origins(db: Connection) -> dict[str, set[str]]:
    """By the name of each collection."""
    found: dict[str, set[str]] = {}
    for name, origin in db.execute("SELECT DISTINCT collection, origin FROM documents ORDER BY 1"):
        found.setdefault(name, set()).add(origin)
    return found


def delete(db: Connection, ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM documents WHERE id = ?", [[each] for each in ids])
