"""Routes for reviewing notes: the queue, acting on many at once, and undoing."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import Field
from starlette.exceptions import HTTPException

from memory_rlm.core.errors import MemoryRlmError, StoreError
from memory_rlm.core.note import KINDS, Note
from memory_rlm.interfaces.render.reports import note_as_json
from memory_rlm.interfaces.web.api.calls import (
    MAX_ITEMS,
    Body,
    Call,
    Count,
    Json,
    Limit,
    Texts,
    route,
)
from memory_rlm.interfaces.web.api.notes import reported, undoable
from memory_rlm.notes import review, undo
from memory_rlm.notes.drafts import Draft, one_of
from memory_rlm.notes.editing import Editor
from memory_rlm.notes.ledger import Outcome


class Verdict(Body):
    action: Literal["confirm", "dismiss", "restore", "pin", "unpin"]
    ids: list[str] = Field(min_length=1, max_length=MAX_ITEMS)


class Replacement(Body):
    ids: list[str] = Field(min_length=1, max_length=MAX_ITEMS)
    text: str = ""
    by: str = ""


def queue(
    call: Call,
    query: str = "",
    kind: Texts = (),
    group: str | None = None,
    limit: Limit = 100,
    offset: Count = 0,
) -> Json:
    kinds = [one_of("kind", each, KINDS) for each in kind]
    with call.memory.reading() as book:
        found = vars(review.filtered(review.collect(book), query, kinds))
        wanted = [one_of("group", group, list(found))] if group else found
        answer: Json = {name: [] for name in found}
        as_json = partial(note_as_json, book)
        for name in wanted:
            for item in found[name][offset : offset + limit]:
                is_one = isinstance(item, Note)
                answer[name].append(as_json(item) if is_one else list(map(as_json, item)))
    return answer | {"totals": {name: len(items) for name, items in found.items()}}


def _actions(editor: Editor) -> dict[str, Callable[[str], Outcome]]:
    return {
        "confirm": editor.confirm,
        "dismiss": lambda note_id: review.dismiss(editor.book, [note_id])[0],
        "restore": lambda note_id: review.restore(editor.book, [note_id])[0],
        "pin": lambda note_id: editor.update(note_id, Draft(pinned=True)),
        "unpin": lambda note_id: editor.update(note_id, Draft(pinned=False)),
    }


def judge(call: Call) -> Json:
    """A note that cannot be changed does not hold up the others."""
    asked = call.body(Verdict)
    outcomes, refusals = [], []
    with undoable(call) as (editor, receipt):
        for note_id in dict.fromkeys(asked.ids):
            try:
                outcomes.append(_actions(editor)[asked.action](note_id))
            except StoreError:
                raise
            except MemoryRlmError as error:
                refusals.append(str(error))
        if not outcomes:
            raise MemoryRlmError(refusals[0])
        editor.finish(outcomes)
    return receipt | {
        "ids": [outcome.note.id for outcome in outcomes],
        "superseded": [note.id for outcome in outcomes for note in outcome.superseded],
        "written": editor.written,
        "warnings": refusals + [text for outcome in outcomes for text in outcome.warnings],
    }


def supersede(call: Call) -> Json:
    asked = call.body(Replacement)
    if bool(asked.text) == bool(asked.by):
        raise MemoryRlmError("give either the new text or the id of the note that holds instead")
    with undoable(call) as (editor, receipt):
        outcome = editor.supersede(asked.ids, asked.text, asked.by)
    return reported(call, outcome) | receipt


def take_back(call: Call) -> Json:
    undoables = call.request.app.state.undoables
    revisions = undoables.get(call.id)
    if not revisions:
        raise HTTPException(404, "that can no longer be undone")
    with call.memory.editing(in_session=False) as editor:
        undo.revert(editor.book, revisions)
    undoables.pop(call.id, None)
    return {"ids": [each.before.id for each in revisions if each.before]}


ROUTES = (
    route("/review", GET=queue, POST=judge),
    route("/supersede", POST=supersede),
    route("/undo/{id}", POST=take_back),
)
