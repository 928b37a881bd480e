"""Search results and whole items as bounded text, for the CLI and MCP alike."""

import re
from sqlite3 import Connection

from memory_rlm.capture.quoting import block, clipped, local_time, one_line, quote, speaker, summary
from memory_rlm.core import document
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import Event
from memory_rlm.core.project import Project
from memory_rlm.documents import indexing, links
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.interfaces.render import work_log, work_pages
from memory_rlm.interfaces.render.replies import bounded, heading
from memory_rlm.notes import formatting
from memory_rlm.notes.checked import CheckedNotebook
from memory_rlm.search import ids
from memory_rlm.search.document_search import place
from memory_rlm.search.graph import formatting as graph_text
from memory_rlm.search.graph import model, network
from memory_rlm.search.graph import views as pictures
from memory_rlm.store import history, pieces, sessions
from memory_rlm.store.notes import is_note_id
from memory_rlm.work import blame
from memory_rlm.work.log import Log

_MAX_LINKS = 20
PAGE_CHARS = 8000
_MAX_CONTEXT = 10


def event_heading(event: Event) -> str:
    what = f"{event.type} by {speaker(event)}"
    return heading(event.id, what, event.time, event.session_id, event.branch, event.client)


def page(text: str, offset: int, size: int | None) -> str:
    if not 0 <= offset <= len(text):
        raise MemoryRlmError(f"offset must be from 0 to {len(text)}; got {offset}")
    end = offset + size if size else len(text)
    if size and end < len(text):
        # Quoting adds to every line, so a text of many short lines gets a shorter page.
        end -= min(2 * text.count("\n", offset, end), size * 2 // 3)
    more = f"\n({len(text) - end:,} more characters; ask again with offset={end}.)"
    return block(text[offset:end]) + (more if end < len(text) else "")


def _link_line(each: links.Resolved) -> str:
    written = f"- “{clipped(str(each.link), 100)[0]}”"
    if not each.target:
        return f"{written} leads to no document"
    shown_id = "" if each.target.is_attachment else f"[{each.section_id or each.target.id}] "
    return f"{written} is {shown_id}{clipped(each.target.name, 120)[0]}"


def _section_lines(sections: list[document.Section], offset: int, size: int | None) -> list[str]:
    """The ids for changing the sections that lie on a page."""
    lines, start = [], 0
    for section in sections:
        end = start + len(section.text)
        if end > offset and (not size or start < offset + size):
            name = clipped(section.headings[-1], 60)[0] if section.headings else ""
            lines.append(f"- [{section.id}] line {section.line}" + (name and f", “{name}”"))
        start = end
    return ["Linked, so append and update change the file. Sections:", bounded(lines, size)]


def _document(
    project: Project, document_id: str, section_id: str | None, offset: int, size: int | None
) -> str:
    with DocumentIndex(project) as index:
        document = index.file(document_id)
        if not document or document.is_attachment:
            raise MemoryRlmError(f"there is no document {document_id}; search for it again")
        sections = [each for each in index.sections(document_id) if section_id in (None, each.id)]
        if section_id and not sections:
            raise MemoryRlmError(
                f"{one_line(document.name)} has no section {section_id} now; "
                f"the whole is {document_id}"
            )
        outgoing = list(links.resolved(index, document_id))
    text = "".join(section.text for section in sections).rstrip("\n")
    where = document.name
    if section_id:
        where = f"{place(document, sections[0])}, part of [{document_id}]"
        lines = range(sections[0].line, sections[0].line + text.count("\n") + 1)
        outgoing = [each for each in outgoing if each.link.line in lines]
    heading = f"[{section_id or document_id}] document, {local_time(document.modified)}, {where}"
    leads = list(dict.fromkeys(map(_link_line, outgoing)))
    if len(leads) > _MAX_LINKS:
        leads[_MAX_LINKS:] = [f"- and {len(leads) - _MAX_LINKS:,} more"]
    if leads:
        leads.insert(0, "Links:")
    shown = page(text, offset, size)
    if document.is_linked and not section_id:
        leads = [*_section_lines(sections, offset, size), *leads]
    return "\n".join([one_line(heading), shown, *leads])


def item(
    project: Project,
    db: Connection,
    item_id: str,
    context: int,
    offset: int = 0,
    size: int | None = None,
) -> str:
    """The whole of an item, with `context` events on either side."""
    if not 0 <= context <= _MAX_CONTEXT:
        raise MemoryRlmError(f"context must be from 0 to {_MAX_CONTEXT}; got {context}")
    if ":" in item_id:
        raise MemoryRlmError(f"{clipped(item_id, 200)[0]} is a place in the code; read that file")
    if parts := document.split_id(item_id):
        notices = indexing.refresh(project, db)
        whole = _document(project, *parts, offset, size)
        return "\n".join([whole, *notices])
    if is_note_id(item_id):
        with CheckedNotebook(project, db) as book:
            note = book.get(item_id)
            return formatting.whole(book, note, page(note.full_text, offset, size))
    event = history.get(db, item_id)
    lines = [event_heading(event)]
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


def _page_of_lines(text: str, offset: int, size: int | None) -> str:
    if not 0 <= offset <= len(text):
        raise MemoryRlmError(f"offset must be from 0 to {len(text)}; got {offset}")
    # A page must not begin inside a quotation.
    start = text.rfind("\n", 0, offset) + 1
    end = text.find("\n", start + size) + 1 if size else 0
    if not end:
        return text[start:]
    return f"{text[start:end]}({len(text) - end:,} more characters; ask again with offset={end}.)"


def _work_page(log: Log, item_id: str, handoff: bool) -> str | None:
    """None if the id is not that of a work, a session or a commit."""
    if re.fullmatch(r"[wW][0-9]{1,18}", item_id):
        work = log.get(item_id)
        return "\n".join((work_pages.handoff if handoff else work_pages.account)(log, work))
    if sessions.starting_with(log.db, item_id):
        own = pieces.of_session(log.db, sessions.resolve(log.db, item_id))
        return work_pages.of_pieces(log, own, handoff) or "Nothing is recorded of that session."
    if re.fullmatch(r"[0-9a-f]{7,64}", item_id):
        sources = blame.of_commit(log, item_id, quiet=True)
        if sources and handoff:
            return work_pages.of_pieces(log, [sources[0].piece], handoff)
        if sources or ids.commits_starting(log.project, item_id):
            return "\n".join(work_log.blame_entries(log, sources, item_id[:12]))
    return None


def _node(log: Log, node_id: str) -> str:
    """A node that only the graph knows, with what it is connected to."""
    with network.opened(log.project, log.db, None) as graph:
        part = pictures.picture(graph, node_id, _MAX_LINKS, 1)
        return bounded(graph_text.tree(graph, part))


def _without_kind(log: Log, typed: str) -> str:
    """The graph writes `session:…`, `commit:…` and `document:…` for what has an id of its own."""
    kind, _, name = typed.partition(":")
    if name and kind == model.SESSION:
        return sessions.resolve(log.db, name)
    if name and kind == model.COMMIT:
        return ids.only(name, {kind: ids.commits_starting(log.project, name)}) or name
    if name and kind == model.DOCUMENT:
        with DocumentIndex(log.project) as index:
            return next((each.id for each in index.documents() if each.name == name), typed)
    return typed


def anything(
    log: Log, item_id: str, context: int, handoff: bool, offset: int = 0, size: int | None = None
) -> str:
    """What an id names. The start of a session's id may look like an item's, which comes first."""
    bare = _without_kind(log, ids.bare(item_id))
    if blame.split_place(bare):
        return bounded(work_log.blame_entries(log, blame.of(log, bare), bare))
    if bare.startswith((f"{model.FILE}:", f"{model.SYMBOL}:", f"{model.ENTITY}:")):
        return _node(log, item_id.strip())
    try:
        if not handoff:
            return item(log.project, log.db, bare, context, offset, size)
        raise MemoryRlmError(f"a handoff needs the id of a work or a session; got {bare[:40]!r}")
    except MemoryRlmError:
        whole = ids.complete(log.project, log.db, bare) or bare
        if whole != bare and document.split_id(whole) and not handoff:
            return item(log.project, log.db, whole, context, offset, size)
        if (text := _work_page(log, whole, handoff)) is None:
            if re.fullmatch(r"(?!e?[0-9]+$)[0-9a-f-]{4,64}", bare) and not document.split_id(bare):
                message = f"no session, commit or document has an id that starts with {bare}"
                raise MemoryRlmError(message) from None
            raise
    return _page_of_lines(text, offset, size)
