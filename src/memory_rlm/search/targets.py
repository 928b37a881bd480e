"""Turn what was typed after `forget` into what is to be erased."""

import re
from collections.abc import Sequence

from memory_rlm.core import document
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.notes import forgetting
from memory_rlm.search import ids
from memory_rlm.store import history, sessions
from memory_rlm.store.erasure import Target
from memory_rlm.store.notes import Notebook, is_note_id

# As long as sessions are printed. A mistyped event, such as e123, must not take a whole session.
_MIN_SESSION_START = 8


def _add_item(book: Notebook, target: Target, name: str) -> None:
    if name.isdigit():
        raise MemoryRlmError(f"say e{name} for the event or n{name} for the note")
    if re.fullmatch(r"[wW]\d+", name):
        raise MemoryRlmError("a work is derived from its sessions; forget those, or its events")
    if parts := document.split_id(name):
        target.documents.add(parts[0])
    elif is_note_id(name):
        target.notes.append(book.get(name))
    else:
        target.events.append(history.get(book.db, name))


def _add(project: Project, book: Notebook, target: Target, name: str) -> None:
    if name.startswith("session:"):
        target.sessions.add(sessions.resolve(book.db, name.removeprefix("session:")))
        return
    try:
        _add_item(book, target, name)
    except MemoryRlmError:
        own = sessions.starting_with(book.db, name)
        found = {"document": ids.documents_starting(project, name), "session": own}
        whole = name if name in own else ids.only(name, found)
        if not whole:
            raise
        if whole not in own:
            _add_item(book, target, whole)
        elif whole == name or len(name) >= _MIN_SESSION_START:
            target.sessions.add(whole)
        else:
            raise MemoryRlmError(
                f"there is no item {name}; for the session that starts so, give {whole}"
            ) from None


def to_forget(
    project: Project,
    book: Notebook,
    item_ids: Sequence[str],
    session: str | None,
    pattern: str | None,
    regex: bool = False,
) -> Target:
    """One id that names nothing is an error, so that none is erased."""
    if sum(bool(given) for given in (item_ids, session, pattern)) != 1:
        raise MemoryRlmError("give exactly one of an id, a session and a pattern")
    if pattern:
        return forgetting.of_pattern(pattern, regex)
    if session:
        return Target(sessions={sessions.resolve(book.db, session)})
    target = Target()
    for name in dict.fromkeys(map(ids.bare, item_ids)):
        _add(project, book, target, name)
    return target
