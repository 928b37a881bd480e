"""Pass stored text through a function, such as today's redaction."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from sqlite3 import Connection

from memory_rlm.core.event import Event
from memory_rlm.core.note import Note
from memory_rlm.core.text import map_strings
from memory_rlm.store import documents, edges, history, notes
from memory_rlm.store.database import Transaction

Rewrite = Callable[[str], str]
# These name a note, or say what it is, and hold nothing that a person wrote.
_NOTE_LABELS = (
    "uid",
    "superseded_by",
    "kind",
    "state",
    "reach",
    "basis",
    "session_id",
    "hash",
    "digest",
    "own",
)


def of_event(event: Event, rewrite: Rewrite) -> Event | None:
    """The event as it would be, or None if it would stay the same."""
    fields = event.as_dict()
    changed = fields | {name: map_strings(fields[name], rewrite) for name in ("files", "detail")}
    if event.command:
        command = rewrite(event.command)
        rest = event.text[2 + len(event.command) :]
        changed["text"] = event.text[:2] + command + rewrite(rest)
        changed["detail"]["command_length"] = len(command)
    else:
        changed["text"] = rewrite(event.text)
    return Event(**changed) if changed != fields else None


def of_note(note: Note, rewrite: Rewrite) -> Note | None:
    fields = note.as_dict()
    changed = map_strings(fields, rewrite, _NOTE_LABELS)
    return Note.from_dict(changed) if changed != fields else None


def _of_edge_part(part: str, rewrite: Rewrite) -> str:
    kind, colon, name = part.partition(":")
    if kind in edges.UNWORDED_KINDS and colon:
        return part
    return f"{kind}:{rewrite(name)}" if colon else rewrite(part)


def of_documents(db: Connection, rewrite: Rewrite) -> Iterator[documents.Copy]:
    """The imported documents that would change, as they would be."""
    for copy in documents.every(db):
        if copy.text and (text := rewrite(copy.text)) != copy.text:
            yield replace(copy, text=text)


def events_holding(db: Connection, passages: Iterable[str]) -> list[Event]:
    clauses = (
        "WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(e.text, value)"
        " OR instr(e.detail, value) OR instr(e.files, value))"
    )
    forms = {form for passage in passages for form in (passage, json.dumps(passage)[1:-1])}
    return history.select(db, clauses, [json.dumps(sorted(forms))])


def apply(db: Connection, rewrite: Rewrite) -> None:
    """Rewrite every note, edge, imported document, commit subject and summary."""
    with Transaction(db):
        rows = db.execute("SELECT subject, reverts, id FROM commits WHERE subject IS NOT NULL")
        db.executemany(
            "UPDATE commits SET subject = ?, reverts = ? WHERE id = ?",
            [(rewrite(new), old and rewrite(old), commit) for new, old, commit in rows.fetchall()],
        )
        entities = {
            edges.entity_key(note.subject): edges.entity_key(rewrite(note.subject))
            for note in notes.select(db)
            if note.subject
        }
        edges.rename(db, lambda key: entities.get(key) or _of_edge_part(key, rewrite))
        for note in filter(None, (of_note(note, rewrite) for note in notes.select(db))):
            notes.save(db, note)
        documents.put(db, list(of_documents(db, rewrite)))
        summaries = db.execute("SELECT summary, number FROM sessions WHERE summary IS NOT NULL")
        db.executemany(
            "UPDATE sessions SET summary = ? WHERE number = ?",
            [(rewrite(summary), number) for summary, number in summaries.fetchall()],
        )
