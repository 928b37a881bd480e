"""Search results, whole items and file histories as bounded text, for the CLI and MCP alike."""

from collections.abc import Iterable
from datetime import datetime
from sqlite3 import Connection

from memory_rlm.errors import MemoryRlmError
from memory_rlm.event import CODE_EDIT, FILE_READ
from memory_rlm.note import ACTIVE, BASES
from memory_rlm.project import Project
from memory_rlm.recall import note_views, search
from memory_rlm.recall.quoting import block, clipped, local_time, one_line, quote, speaker, summary
from memory_rlm.store import history
from memory_rlm.store.notes import Notebook, is_note_id
from memory_rlm.text import counted

REPLY_CHARS = 12_000
PAGE_CHARS = 8000
_MOST_CONTEXT = 10


def bounded(entries: Iterable[str], budget: int | None = REPLY_CHARS) -> str:
    """Whole entries, as many as fit."""
    entries = list(entries)
    size = 0
    for index, entry in enumerate(entries):
        size += len(entry) + 1
        if budget and size > budget:
            note = f"({len(entries) - index} more left out for size; narrow the request.)"
            return "\n".join([*entries[:index], note])
    return "\n".join(entries)


def _heading(
    item_id: str, kind: str, who: str, time: float, session: str | None, branch: str | None
) -> str:
    parts = [f"[{item_id}] {kind} by {who}", local_time(time)]
    parts += [f"session {session[:8]}"] if session else []
    parts += [f"on {branch}"] if branch else []
    return one_line(", ".join(parts))


def results(found: search.Results, budget: int | None = REPLY_CHARS) -> str:
    entries = []
    for hit in found.hits:
        time = datetime.fromisoformat(hit.time).timestamp()
        heading = _heading(hit.id, hit.kind, hit.speaker, time, hit.session_id, hit.branch)
        if hit.status:
            state = "" if hit.status == ACTIVE else f"{hit.status.upper()} "
            heading = f"[{hit.id}] {state}{hit.kind} note, {BASES[hit.speaker]}, {local_time(time)}"
        unnamed = [path for path in hit.files[:3] if path not in hit.snippet]
        entries.append(
            f"{heading}{one_line(''.join(f', {p}' for p in unnamed))}\n  “{hit.snippet}”"
        )
    entries = entries or ["Nothing in memory matches. Try other words or fewer filters."]
    return bounded([*found.notices, *entries], budget)


def page(text: str, offset: int, size: int | None) -> str:
    if not 0 <= offset <= len(text):
        raise MemoryRlmError(f"offset must be from 0 to {len(text)}; got {offset}")
    end = offset + size if size else len(text)
    # Quoting adds to every line, so a text of many short lines gets a shorter page.
    end -= min(2 * text.count("\n", offset, end), size * 2 // 3) if size and end < len(text) else 0
    more = f"\n({len(text) - end:,} more characters; ask again with offset={end}.)"
    return block(text[offset:end]) + (more if end < len(text) else "")


def item(
    db: Connection, item_id: str, context: int, offset: int = 0, size: int | None = None
) -> str:
    """The whole of an item, with `context` events on either side."""
    if not 0 <= context <= _MOST_CONTEXT:
        raise MemoryRlmError(f"context must be from 0 to {_MOST_CONTEXT}; got {context}")
    if is_note_id(item_id):
        with Notebook(db) as book:
            note = book.get(item_id)
            return note_views.whole(book, note, page(note.full_text, offset, size))
    event = history.get(db, item_id)
    lines = [
        _heading(event.id, event.type, speaker(event), event.time, event.session_id, event.branch)
    ]
    if question := event.detail.get("question"):
        lines.append(f"In answer to {quote(question, 500, event.id)}")
    lines.append(page(event.text, offset, size))
    for title, events in zip(
        ("Before:", "After:"), history.around(db, event, context), strict=True
    ):
        if events and not offset:
            lines += [
                title,
                *(f"- [{e.id}] {summary(e, 140).removesuffix(f' [{e.id}]')}" for e in events),
            ]
    return "\n".join(lines)


def file_history(project: Project, db: Connection, path: str, limit: int) -> str:
    search.check_limit(limit)
    if not path.strip():
        raise MemoryRlmError("the path is empty; give a file or folder, such as src/app.py")
    known = search.stored_paths(project, db, path)
    events = history.of_files(db, known, search.MOST_RESULTS)
    if not events:
        return f"Nothing is recorded about {clipped(path, 200)[0]} (from the project's root)."
    edits = [event for event in events if event.type == CODE_EDIT]
    reads = [event for event in events if event.type == FILE_READ]
    name = known[0] if len(known) == 1 else f"{path} ({counted(len(known), 'file')})"
    entries = [
        f"{clipped(name, 200)[0]}: {counted(len(edits), 'edit')} and {counted(len(reads), 'read')}"
        f"{' lately' if len(events) == search.MOST_RESULTS else ''}. Newest first:"
    ]
    # Reads say little, so they only fill the room that is left.
    telling = [event for event in events if event.type != FILE_READ][:limit]
    chosen = {event.number for event in (telling + reads[:3])[:limit]}
    last_request = None
    for event in (event for event in events if event.number in chosen):
        heading = _heading(
            event.id, event.type, speaker(event), event.time, event.session_id, event.branch
        )
        entry = f"{heading}\n  {summary(event, 200)}"
        for old, new in event.changes[:1]:
            entry += f"\n  {_change(old, new)}"
        request = history.request_before(db, event)
        if request and request.id != last_request:
            entry += f"\n  after the user said {quote(request.text, 160, request.id)}"
            last_request = request.id
        entries.append(entry)
    return bounded(entries)


def _change(old: str, new: str) -> str:
    """Only the lines that differ."""
    old_lines, new_lines = old.splitlines(), new.splitlines()
    removed, added = (
        clipped("\n".join(line for line in lines if line not in other), 120)[0]
        for lines, other in ((old_lines, set(new_lines)), (new_lines, set(old_lines)))
    )
    if removed and added:
        return f"“{removed}” became “{added}”"
    return f"removed “{removed}”" if removed else f"added “{added}”"
