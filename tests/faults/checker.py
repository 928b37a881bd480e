"""What must hold after any fault."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

from memory_rlm.store import database, fulltext, notes

_MARK = re.compile(r"\bmark\d{6}\b")


class Ledger:
    """Each text that was sent, by the mark in it, and the marks that were acknowledged."""

    def __init__(self):
        self.sent = {}
        self.acknowledged = set()
        # Those that the database in hand must hold.
        self.owed = set()

    def acknowledge(self, text):
        marks = _MARK.findall(text)
        self.acknowledged.update(marks)
        self.owed.update(marks)


def _rows(db, query):
    return db.execute(query).fetchall()


def _indexes(db):
    return {
        "the index of words": _rows(db, "SELECT * FROM temp.event_words"),
        "the index of notes": _rows(db, "SELECT * FROM temp.note_words"),
        "the index of lines": _rows(db, "SELECT * FROM edited_lines"),
        "the index of files": _rows(db, "SELECT * FROM event_files"),
    }


def _index_faults(db):
    """They agree with the rows if building them again changes nothing."""
    if not fulltext.is_sound(db):
        return ["a full-text index is damaged"]
    for name, index in (("event_words", "search_index"), ("note_words", "note_index")):
        db.execute(f"CREATE VIRTUAL TABLE temp.{name} USING fts5vocab(main, {index}, instance)")
    before = _indexes(db)
    fulltext.clear(db)
    fulltext.update(db)
    notes.reindex(db)
    return [f"{name} disagrees" for name, rows in _indexes(db).items() if rows != before[name]]


def _count_faults(db, ledger):
    texts = [text for (text,) in _rows(db, "SELECT text FROM events WHERE type != 'checkpoint'")]
    texts += [note.text for note in notes.select(db) if note.basis == "explicit"]
    found = [(mark, text) for text in texts for mark in set(_MARK.findall(text))]
    counts = Counter(mark for mark, _ in found)
    wrong = {
        "lost": ledger.owed - set(counts),
        "stored twice": {mark for mark, count in counts.items() if count > 1},
        "changed": {mark for mark, text in found if ledger.sent.get(mark, "\0") not in text},
    }
    return [f"{len(marks)} {how}: {sorted(marks)[:5]}" for how, marks in wrong.items() if marks]


def faults(path, ledger):
    """Everything that is wrong with a database. It is examined in a copy."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        try:
            with closing(sqlite3.connect(database.uri(str(path), "mode=rw"), uri=True)) as source:
                if (verdict := _rows(source, "PRAGMA integrity_check(1)")[0][0]) != "ok":
                    return [f"the database is damaged: {verdict}"]
                source.backup(db)
        except sqlite3.Error as error:
            return [f"the database is damaged: {error}"]
        unknown = "SELECT 1 FROM events e LEFT JOIN sessions s ON s.number = e.session"
        strays = _rows(db, f"{unknown} WHERE s.last_event IS NULL OR s.last_event < e.number")
        found = [f"{len(strays)} events are unknown to their sessions"] * bool(strays)
        return found + _count_faults(db, ledger) + _index_faults(db)
