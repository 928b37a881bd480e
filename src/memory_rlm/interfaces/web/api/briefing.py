"""Routes for what is injected: the next briefing, what its lines stand for, and past ones."""

import re
import time

from starlette.exceptions import HTTPException

from memory_rlm.briefing import at_start, compose, receipts
from memory_rlm.briefing.layout import Item, Section
from memory_rlm.capture.quoting import clipped, one_line
from memory_rlm.core import shell
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import DISMISSED, Evidence, Note
from memory_rlm.interfaces.render import timeline
from memory_rlm.interfaces.web.api.calls import Body, Call, Json, Limit, looking_up, route
from memory_rlm.notes.drafts import one_of
from memory_rlm.setup import status
from memory_rlm.store import pieces, sessions
from memory_rlm.store.database import Transaction
from memory_rlm.store.notes import Notebook, is_note_id
from memory_rlm.work.log import Log, Work

_SOURCES = ("startup", "resume", "compact")
_MAX_LEFT_OUT = 5
_EXCERPT_CHARS = 160
_COMMANDS, _OTHER_WORK = "Usual commands", "Other work"


def _subject(book: Notebook, item_id: str) -> Json | None:
    """What decides the actions that are offered for an id. None if the note is gone."""
    if not is_note_id(item_id):
        return {"id": item_id}
    try:
        note = book.get(item_id)
    except MemoryRlmError:
        return None
    return {"id": note.id, "kind": note.kind, "pinned": note.pinned, "status": note.status}


def _work_in(log: Log, pattern: str, text: str) -> Work | None:
    """The last that `text` names. A briefing may also tell of work that is not stored yet."""
    numbers = [int(number) for number in re.findall(pattern, text)[-1:]]
    return next(map(log.of, pieces.by_numbers(log.db, numbers)), None)


def _work_subject(work: Work | None) -> Json | None:
    return {"id": work.id, "session_id": work.last.session_id} if work else None


def _section(log: Log, book: Notebook, section: Section) -> Json:
    work = _work_in(log, r"^Work w(\d+)$", section.name)
    left = log.left_open(work) if work else []
    open_events = {f"“{clipped(text, 160)[0]}”": f"e{event}" for _, text, event in left if event}

    def subject_of(item: Item, text: str) -> Json | None:
        if section.name.startswith(_OTHER_WORK):
            return _work_subject(_work_in(log, r"” \[w(\d{1,18})\], ", item.forms[0]))
        ids = item.ids or [event for quoted, event in open_events.items() if text.endswith(quoted)]
        # Only an id at the end is ours; one further up may be part of a quotation.
        ids = ids or re.findall(r"\[([neu]\d+)\]$", text)
        return _subject(book, ids[-1]) if ids else None

    def entry(item: Item, left_out: str = "") -> Json:
        text = item.forms[max(item.chosen, 0)]
        subject = subject_of(item, text)
        command = text[1:-1] if section.name == _COMMANDS and not subject else None
        told = {"text": text, "subject": subject, "command": command}
        return item.entry(left_out, section.title) | told

    missing = [item for item in section.items if item.chosen < 0]
    items = [entry(item) for item in section.shown()]
    items += [entry(item, "no room") for item in missing[:_MAX_LEFT_OUT]]
    return {
        "title": section.title,
        "subject": _work_subject(work),
        "items": items,
        "left_out": len(missing) + section.more,
    }


def preview(call: Call, source: str = "startup", session: str = "") -> Json:
    source = one_of("source", source, _SOURCES)
    with call.memory.work() as log, Notebook(log.db) as book:
        db = log.db
        with looking_up():
            session_id = sessions.resolve(db, session) if session else ""
        if source != "startup" and not session:
            session_id = compose.latest_session(db)
        text, sections = compose.compose(call.project, db, session_id, source)
        return {
            "text": text,
            "chars": len(text),
            "budget": compose.budget(call.project, source),
            "session_id": session_id or None,
            "capture": status.capture_state(call.project),
            "sections": [_section(log, book, each) for each in sections if each.items],
        }


class Command(Body):
    command: str


def dismiss_command(call: Call) -> Json:
    """A usual command that has no note gets a dismissed one, which keeps it out of briefings."""
    shown = call.body(Command).command
    with call.memory.editing(in_session=False) as editor:
        book = editor.book
        usual = {one_line(c): c for c in at_start.usual_commands(call.project, book.db, ())}
        if shown not in usual:
            raise HTTPException(404, f"{shown[:120]!r} is not among the usual commands")
        command = re.sub(shell.VERBOSITY, "", usual[shown])
        now = time.time()
        note = Note(
            "fact",
            f"`{command}` is a usual command here.",
            [Evidence("command", now, command, [], None)],
            metadata={"command": command},
            state=DISMISSED,
            updated=now,
        )
        with Transaction(book.db):
            book.save(note)
    return {"id": note.id}


def injections(call: Call, session: str = "", limit: Limit = 10) -> Json:
    with call.memory.open() as db, Notebook(db) as book:
        with looking_up():
            session_id = sessions.resolve(db, session) if session else None
        found = receipts.latest(db, session_id, limit)
        for item in (item for each in found for item in each["items"]):
            ids = item["ids"]
            item["text"] = timeline.excerpt(book, ids[-1], _EXCERPT_CHARS) if ids else None
            item["subject"] = None if item["text"] is None else _subject(book, ids[-1])
    return timeline.injections(found)


ROUTES = (
    route("/briefing", GET=preview),
    route("/briefing/dismiss", POST=dismiss_command),
    route("/injections", GET=injections),
)
