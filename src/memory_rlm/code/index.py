"""The code index: one derived database per checkout, in the user's data folder.

Apart from the memory, it never holds a lock that a hook needs, and a worktree sees its own code.
"""

from __future__ import annotations

import json
import os
import sqlite3

from memory_rlm.core import folders, identity, redact
from memory_rlm.store import cleaned, database, words
from memory_rlm.store.database import Transaction
from memory_rlm.store.derived import NOWHERE, Index, discard, named_rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.core.project import Project

# Raise this when the tables or what the parsers give change: an older index is rebuilt.
VERSION = 1
_HISTORY_SECONDS = 30 * 86400
_TABLES = """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE files (
        number INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, digest TEXT,
        since REAL NOT NULL, first_seen REAL NOT NULL, language TEXT, imports TEXT,
        rank REAL NOT NULL DEFAULT 0, leading TEXT);
    CREATE TABLE symbols (
        number INTEGER PRIMARY KEY, file INTEGER NOT NULL, name TEXT NOT NULL COLLATE NOCASE,
        kind TEXT NOT NULL, parent TEXT, signature TEXT NOT NULL, doc TEXT NOT NULL,
        line INTEGER NOT NULL, end_line INTEGER NOT NULL, fingerprint TEXT NOT NULL);
    CREATE INDEX symbols_by_name ON symbols (name);
    CREATE INDEX symbols_by_file ON symbols (file);
    CREATE TABLE former (
        path TEXT NOT NULL, name TEXT NOT NULL, fingerprint TEXT NOT NULL, until REAL NOT NULL);
    CREATE INDEX former_by_name ON former (name);
    CREATE VIRTUAL TABLE symbol_words USING fts5(
        name, rest, tokenize='porter unicode61 remove_diacritics 2');
    CREATE VIRTUAL TABLE mentions USING fts5(
        names, detail=none, tokenize="unicode61 tokenchars '_$'");
    CREATE VIRTUAL TABLE mention_counts USING fts5vocab(mentions, row)
"""
_SYMBOLS = "SELECT f.path, f.since, s.* FROM symbols s JOIN files f ON f.number = s.file "


class Definition:
    """A symbol in its file."""

    def __init__(self, row: sqlite3.Row) -> None:
        self.file: str = row["path"]
        self.changed: float = row["since"]
        self.number: int = row["number"]
        self.name: str = row["name"]
        self.kind: str = row["kind"]
        self.parent: str | None = row["parent"]
        self.signature: str = row["signature"]
        self.doc: str = row["doc"]
        self.line: int = row["line"]
        self.end_line: int = row["end_line"]
        self.fingerprint: str = row["fingerprint"]

    @property
    def full_name(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name


class Source:
    """What was read from a file. `digest` is None if the file is not worth tracking."""

    def __init__(self, path: str, stamp: str, modified: float, digest: str | None = None) -> None:
        self.path = path
        self.stamp = stamp
        self.modified = modified
        self.digest = digest
        self.language: str | None = None
        self.imports: list[str] = []
        self.mentions = ""
        # The columns of `symbols`, and `words`, the words of the name.
        self.symbols: list[dict[str, Any]] = []
        self.problem = ""


def key_of(project: Project) -> str:
    """The name of a worktree's index. The main one keeps it when the project is moved."""
    folder = project.work_folder
    if folder == project.root:
        folder = next(iter(identity.former_roots(project.state_folder)), folder)
    return f"code-{folders.checksum(folder)}"


def path_of(project: Project) -> str:
    return os.path.join(project.state_folder, f"{key_of(project)}-v{VERSION}.db")


class CodeIndex(Index):
    def __init__(self, project: Project, create: bool = False) -> None:
        path = path_of(project) if create or project.config.code_mode != "off" else NOWHERE
        meta = {"folder": os.fsencode(project.work_folder), cleaned.KEY: redact.VERSION}
        super().__init__(project, path, _TABLES, create, **meta)

    def files(self) -> dict[str, tuple[str, str | None]]:
        """Each path with its stamp and digest."""
        rows = self.db.execute("SELECT path, stamp, digest FROM files")
        return {path: (stamp, digest) for path, stamp, digest in rows}

    def languages(self) -> dict[str, str | None]:
        """Each tracked path, with its language if it is source code."""
        return dict(self.db.execute("SELECT path, language FROM files WHERE digest IS NOT NULL"))

    def times(self, path: str) -> tuple[float, float] | None:
        """Since when the file has had its content, and since when we have followed it."""
        query = "SELECT since, first_seen FROM files WHERE path = ? AND digest IS NOT NULL"
        row: tuple[float, float] | None = self.db.execute(query, [path]).fetchone()
        return row

    def drop_history(self, now: float) -> None:
        self.db.execute("DELETE FROM former WHERE until < ?", [now - _HISTORY_SECONDS])

    def former_versions(self, name: str, after: float) -> list[tuple[str, str]]:
        """The path and fingerprint of each version that ended after a time, the earliest first."""
        query = "SELECT path, fingerprint FROM former WHERE name = ? AND until > ? ORDER BY until"
        return self.db.execute(query, (name, after)).fetchall()

    def changed_since(self, time: float) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT path FROM files WHERE since > ?", [time])]

    def forget_stamps(self) -> None:
        """Every file is read again, even if this update is interrupted."""
        self.db.execute("UPDATE files SET stamp = ''")

    def _symbols(self, clauses: str, *parameters: object) -> list[Definition]:
        return [Definition(row) for row in named_rows(self.db, _SYMBOLS + clauses, parameters)]

    def named(self, name: str) -> list[Definition]:
        """The definitions of this name, in upper or lower case."""
        return self._symbols(
            "WHERE s.name = ? ORDER BY f.rank DESC, f.path, s.line LIMIT 5000", name
        )

    def starting_with(self, prefix: str, kind: str | None, limit: int) -> list[Definition]:
        clauses = (
            "WHERE s.name > ?1 AND s.name < ?1 || char(1114111) AND (?2 IS NULL OR s.kind = ?2)"
        )
        return self._symbols(
            f"{clauses} ORDER BY length(s.name), f.rank DESC LIMIT ?3", prefix, kind, limit
        )

    def by_words(
        self, expression: str, kind: str | None, limit: int, path: str | None = None
    ) -> list[Definition]:
        clauses = (
            "JOIN symbol_words ON symbol_words.rowid = s.number WHERE symbol_words MATCH ?1"
            " AND (?2 IS NULL OR s.kind = ?2)"
            " AND (?4 IS NULL OR instr('/' || f.path || '/', '/' || ?4 || '/'))"
            " ORDER BY bm25(symbol_words, 4, 1) LIMIT ?3"
        )
        return self._symbols(clauses, expression, kind, limit, path)

    def with_name_parts(self, parts: list[str], kind: str | None, limit: int) -> list[Definition]:
        wanted = " AND ".join(f'"{part}"' for part in parts)
        return self.by_words(f"name : ({wanted})", kind, limit)

    def shares(self, found: list[Definition], phrases: list[str]) -> list[float]:
        """For each definition, the share of the phrases that it has."""
        if not found:
            return []
        query = (
            "SELECT rowid FROM symbol_words WHERE symbol_words MATCH ?"
            " AND +rowid IN (SELECT value FROM json_each(?))"
        )
        numbers = json.dumps([each.number for each in found])
        having = [
            {number for (number,) in self.db.execute(query, (words.match_expression([p]), numbers))}
            for p in phrases
        ]
        return [sum(each.number in had for had in having) / len(phrases) for each in found]

    def leading_definitions(self, limit: int) -> list[Definition]:
        clauses = "WHERE s.kind NOT IN ('variable', 'constant', 'property', 'rule', 'id', 'macro')"
        return self._symbols(f"{clauses} ORDER BY f.rank DESC, f.path LIMIT ?", limit)

    def outline(self, path: str) -> list[Definition]:
        return self._symbols("WHERE f.path = ? ORDER BY s.line, s.number", path)

    def imports(self, path: str) -> list[str]:
        row = self.db.execute("SELECT imports FROM files WHERE path = ?", [path]).fetchone()
        return list(json.loads(row[0])) if row else []

    def paths_ending(self, path: str) -> list[str]:
        query = (
            "SELECT path FROM files WHERE path = ?1 OR substr(path, -length(?1) - 1) = '/' || ?1"
        )
        found = [row[0] for row in self.db.execute(query, [path])]
        return [path] if path in found else found

    def mentioning(self, word: str) -> list[tuple[str, str]]:
        """The path and language of each file that has the word in its code."""
        query = (
            "SELECT f.path, f.language FROM mentions JOIN files f ON f.number = mentions.rowid"
            " WHERE mentions MATCH ? ORDER BY f.rank DESC, f.path"
        )
        return self.db.execute(query, [f'"{word}"']).fetchall()

    def top_level_names(self) -> list[tuple[str, str, str, int]]:
        """Path, name, kind, and the number of files that mention the name."""
        counts = dict(self.db.execute("SELECT term, doc FROM mention_counts"))
        query = (
            "SELECT DISTINCT f.path, s.name, s.kind FROM symbols s JOIN files f ON f.number "
            "= s.file WHERE s.kind NOT IN ('method', 'property', 'module') AND (s.parent IS "
            "NULL OR s.kind != 'function' OR f.language != 'python')"
        )
        return [(*row, counts.get(row[1].lower(), 0)) for row in self.db.execute(query)]

    def all_imports(self) -> list[list[str]]:
        return [json.loads(row[0]) for row in self.db.execute("SELECT imports FROM files")]

    def set_ranks(self, ranks: dict[str, tuple[float, list[str]]]) -> None:
        with Transaction(self.db):
            self.db.execute("UPDATE files SET rank = 0, leading = NULL")
            rows = [(rank, json.dumps(names), path) for path, (rank, names) in ranks.items()]
            self.db.executemany("UPDATE files SET rank = ?, leading = ? WHERE path = ?", rows)
            self.put("ranked", True)

    def ranked(self, limit: int, also: list[str]) -> dict[str, tuple[float, list[str]]]:
        """The leading files, and those in `also`, with their ranks and leading names."""
        query = (
            "SELECT path, rank, leading FROM files WHERE leading IS NOT NULL"
            " ORDER BY path IN (SELECT value FROM json_each(?)) DESC, rank DESC, path LIMIT ?"
        )
        rows = self.db.execute(query, (json.dumps(also), limit + len(also)))
        return {path: (rank, json.loads(names)) for path, rank, names in rows}

    def counts(self) -> tuple[int, int]:
        """Source files and symbols."""
        query = "SELECT (SELECT count(language) FROM files), (SELECT count(*) FROM symbols)"
        files, symbols = self.db.execute(query).fetchone()
        return files, symbols


def discard_orphans(project: Project) -> None:
    """The indexes of removed worktrees and of other releases."""
    for name in folders.names_in(project.state_folder):
        path = os.path.join(project.state_folder, name)
        if name.startswith("code-") and name.endswith(".db") and path != path_of(project):
            db = sqlite3.connect(path)
            try:
                in_use = os.path.isdir(database.get_meta(db, "folder", b""))
            except sqlite3.Error:
                in_use = True  # It may be in the making.
            db.close()
            if not in_use or not name.endswith(f"-v{VERSION}.db"):
                discard(path)
