"""Routes for notes and tasks. They save in no session, so forgetting one takes nothing along."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from pydantic import create_model
from starlette.exceptions import HTTPException

from memory_rlm.core.note import ACTIVE, KNOWLEDGE_KINDS, WORK_KINDS, Note
from memory_rlm.interfaces.render import reports
from memory_rlm.interfaces.render.reports import note_as_json
from memory_rlm.interfaces.web.api.calls import (
    MAX_ITEMS,
    Body,
    Call,
    Count,
    Flag,
    Json,
    Limit,
    Texts,
    looking_up,
    route,
)
from memory_rlm.notes import review, tasks
from memory_rlm.notes.drafts import Draft, one_of
from memory_rlm.notes.editing import Editor
from memory_rlm.notes.ledger import Outcome
from memory_rlm.notes.undo import RecordingNotebook
from memory_rlm.search import completion, note_lists
from memory_rlm.store.notes import Notebook

_MAX_UNDOS = 200
# A review goes key by key. What is not tied to the code by then is left to the worker.
_INDEX_WAIT_SECONDS = 0.2
_DRAFT_FIELDS: dict[str, Any] = {each.name: (each.type, None) for each in fields(Draft)}
NoteFields = create_model("NoteFields", __base__=Body, **_DRAFT_FIELDS)


class Merge(Body):
    others: list[str]


class Resolution(Body):
    other: str
    keep_both: bool = False


def named(call: Call, book: Notebook) -> Note:
    with looking_up():
        return book.get(call.id)


def _existing_id(call: Call) -> str:
    with call.memory.open() as db, Notebook(db) as book:
        return named(call, book).id


@contextmanager
def undoable(
    call: Call, create: bool = False, in_session: bool = False
) -> Iterator[tuple[Editor, Json]]:
    """Edit notes. Afterwards the receipt has the `undo` token, unless a vault file was written."""
    receipt: Json = {"undo": None}
    with (
        call.memory.editing(create=create, in_session=in_session) as editor,
        (book := RecordingNotebook(editor.book.db)),
    ):
        editor.book, editor.index_wait = book, _INDEX_WAIT_SECONDS
        yield editor, receipt
        if not editor.written and (revisions := book.revisions()):
            undoables = call.request.app.state.undoables
            receipt["undo"] = secrets.token_hex(8)
            undoables[receipt["undo"]] = revisions
            for token in list(undoables)[:-_MAX_UNDOS]:
                undoables.pop(token, None)


def reported(call: Call, outcome: Outcome) -> Json:
    """The note is read again, so that it has the freshness of what was just saved."""
    with call.memory.reading() as book:
        note = note_as_json(book, book.get(outcome.note.id))
    return reports.outcome_as_json(outcome) | {"note": note, "warnings": outcome.warnings}


def listed(
    call: Call,
    query: str = "",
    partial: Flag = False,
    kind: Texts = (),
    tag: str | None = None,
    folder: str | None = None,
    reach: str | None = None,
    all: Flag = False,
    suggested: Flag = False,
    limit: Limit = 100,
    offset: Count = 0,
) -> Json:
    with call.memory.reading() as book:
        if partial:
            query = completion.completed(book.db, query)
        wanted = note_lists.NoteFilter(
            query, kind, tag, folder, reach, inactive_too=all, suggested=suggested
        )
        found = note_lists.select(call.project, book, wanted)
        page = [note_as_json(book, note) for note in found[offset : offset + limit]]
    return {"notes": page, "total": len(found)}


def one(call: Call) -> Json:
    with call.memory.reading() as book:
        return {"note": note_as_json(book, named(call, book))}


def create(call: Call) -> Json:
    draft = Draft(**call.body(NoteFields).model_dump())
    with undoable(call, create=True, in_session=draft.reach == "session") as (editor, receipt):
        outcome = editor.act("create", "", draft)
    return reported(call, outcome) | receipt


def update(call: Call) -> Json:
    draft = Draft(**call.body(NoteFields).model_dump())
    with undoable(call, create=draft.reach is not None) as (editor, receipt):
        outcome = editor.act("update", named(call, editor.book).id, draft)
    return reported(call, outcome) | receipt


def confirm(call: Call) -> Json:
    with call.memory.editing(in_session=False) as editor:
        outcome = editor.act("confirm", named(call, editor.book).id, Draft())
    return reported(call, outcome)


def dismiss(call: Call) -> Json:
    return reported(call, call.memory.dismiss([_existing_id(call)])[0])


def restore(call: Call) -> Json:
    return reported(call, call.memory.dismiss([_existing_id(call)], undo=True)[0])


def resolve(call: Call) -> Json:
    asked = call.body(Resolution)
    with undoable(call) as (editor, receipt):
        kept = named(call, editor.book)
        outcome = review.resolve(editor.book, kept.id, asked.other, asked.keep_both)
    return reported(call, outcome) | receipt


def share(call: Call) -> Json:
    with call.memory.editing(in_session=False) as editor:
        return reports.sharing_as_json(editor.share([named(call, editor.book).id]))


def unshare(call: Call) -> Json:
    with call.memory.editing(in_session=False) as editor:
        return reports.sharing_as_json(editor.unshare([named(call, editor.book).id]))


def merge(call: Call) -> Json:
    others = call.body(Merge).others
    with undoable(call) as (editor, receipt):
        outcome = review.merge(editor.book, named(call, editor.book).id, others)
    return reported(call, outcome) | receipt


def forget(call: Call, dry_run: Flag = False) -> Json:
    note_id = _existing_id(call)
    return reports.forgotten_as_json(note_id, call.memory.forget(note_id, dry_run=dry_run), dry_run)


class NewTask(Body):
    text: str
    kind: str = "task"


class Completion(Body):
    summary: str = ""


def _temporary(book: Notebook) -> list[Note]:
    """The latest first. They are picked before the check against the code, which is slow."""
    with Notebook(book.db) as unchecked:
        uids = [n.uid for n in unchecked.of_kinds(KNOWLEDGE_KINDS) if n.reach == "temporary"]
    return sorted((n for n in book.with_uids(uids) if n.is_active), key=lambda n: -n.updated)


def list_tasks(
    call: Call,
    kind: Texts = (),
    all: Flag = False,
    temporary: Flag = False,
    limit: Limit = MAX_ITEMS,
    offset: Count = 0,
) -> Json:
    kinds = [one_of("kind", each, WORK_KINDS) for each in kind]
    with call.memory.reading() as book:
        found = tasks.listed(book, kinds or WORK_KINDS, all)
        page = [note_as_json(book, note) for note in found[offset : offset + limit]]
        board: Json = {"tasks": page, "total": len(found)}
        if temporary:
            board["temporary"] = [note_as_json(book, note) for note in _temporary(book)[:MAX_ITEMS]]
        return board


def create_task(call: Call) -> Json:
    given = call.body(NewTask)
    kind = one_of("kind", given.kind, ("task", "debt"))
    with call.memory.editing(create=True, in_session=False) as editor:
        outcome = tasks.add(editor, given.text, kind)
    return reported(call, outcome)


def complete_task(call: Call) -> Json:
    summary = call.body(Completion).summary
    with call.memory.editing(in_session=False) as editor:
        with looking_up():
            task = tasks.find(editor.book, call.id)
        if task.status != ACTIVE:
            raise HTTPException(409, f"{task.id} is {task.status} already")
        outcome = tasks.close(editor, call.id, summary)
    return reported(call, outcome)


ROUTES = (
    route("/notes", GET=listed, POST=create),
    route("/notes/{id}", GET=one, PATCH=update, DELETE=forget),
    route("/notes/{id}/confirm", POST=confirm),
    route("/notes/{id}/dismiss", POST=dismiss, DELETE=restore),
    route("/notes/{id}/resolve", POST=resolve),
    route("/notes/{id}/merge", POST=merge),
    route("/notes/{id}/share", POST=share, DELETE=unshare),
    route("/tasks", GET=list_tasks, POST=create_task),
    route("/tasks/{id}/complete", POST=complete_task),
)
