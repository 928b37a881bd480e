"""Finish a word that is still being typed, from the words of events and notes."""

import re
from collections import Counter
from sqlite3 import Connection

from memory_rlm.store import history, passages, words

_LAST_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,40}\Z")
_MIN_STEM_LENGTH = 3
_TEXTS_READ = 40


def _newest(db: Connection, index: str, expression: str, limit: int) -> list[int]:
    query = f"SELECT rowid FROM {index} WHERE {index} MATCH ? ORDER BY rowid DESC LIMIT ?"
    return [row[0] for row in db.execute(query, (expression, limit))]


def _texts(db: Connection, expression: str) -> list[str]:
    query = "SELECT words FROM note_index WHERE note_index MATCH ? LIMIT ?"
    found = [row[0] for row in db.execute(query, (expression, _TEXTS_READ))]
    numbers = map(passages.event_of, _newest(db, "search_index", expression, _TEXTS_READ))
    return found + [event.text for event in history.by_numbers(db, numbers)]


def completed(db: Connection, query: str) -> str:
    """The query as it is, unless its last word is known only as the beginning of another."""
    last = _LAST_WORD.search(query)
    if not last or last[0].lower() in words.STOP_WORDS:
        return query
    begun = last[0].lower()
    if any(_newest(db, index, f'"{begun}"', 1) for index in ("search_index", "note_index")):
        return query
    # The index holds stems, and "migrati" is longer than the stem of "migration".
    stems = [f'"{begun[:-cut]}"*' for cut in range(1, 5) if len(begun) - cut >= _MIN_STEM_LENGTH]
    whole = re.compile(rf"(?<![^\W_]){re.escape(begun)}[^\W_]{{1,40}}")
    for expression in (f'"{begun}"*', *stems):
        texts = _texts(db, expression)
        if seen := Counter(m[0] for text in texts for m in whole.finditer(text.lower())):
            return query[: last.start()] + seen.most_common(1)[0][0]
    return query
