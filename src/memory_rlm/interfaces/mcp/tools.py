"""The MCP server's tools. Each takes the memory that the call is about, then its arguments."""

import json
from typing import Annotated, Any, Literal

from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations

from memory_rlm.capture.quoting import inert
from memory_rlm.code import indexer
from memory_rlm.core.document import split_id
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import KNOWLEDGE_KINDS, WORK_KINDS
from memory_rlm.core.text import counted
from memory_rlm.editor import exposure, extra
from memory_rlm.interfaces.mcp.context import Context
from memory_rlm.interfaces.render import (
    code_views,
    file_history,
    overview,
    replies,
    reports,
    views,
    work_log,
)
from memory_rlm.memory import Memory
from memory_rlm.notes import forgetting, formatting, tasks, upkeep
from memory_rlm.notes.drafts import Draft, one_of
from memory_rlm.notes.editing import folder_counts
from memory_rlm.notes.providers import embeddings
from memory_rlm.search import filters, note_lists, projects, work_lists
from memory_rlm.search.graph import editing, naming, walking
from memory_rlm.search.graph import formatting as graph_text
from memory_rlm.search.graph import views as pictures
from memory_rlm.search.graph.model import Subgraph
from memory_rlm.search.hits import Query
from memory_rlm.store.notes import Notebook

_INDEX_WAIT_SECONDS = 5


def memory_search(
    memory: Memory,
    query: str,
    limit: int = 10,
    session_id: str | None = None,
    turn_type: str | None = None,
    file_path: str | None = None,
    since: str | None = None,
    until: str | None = None,
    branch: str | None = None,
    author: str | None = None,
    agent: str | None = None,
    mode: Literal["hybrid", "keyword", "semantic"] = "hybrid",
    min_score: float = 0,
    min_confidence: float = 0,
    max_chars: int = replies.REPLY_CHARS,
    neighbours: bool = False,
    project: str = "",
) -> str:
    """Search this project's past work, notes, documents and code by question, keywords or id.
    It also answers "what did we do last week?" and "what is unfinished?".
    turn_type: request, explanation, code_edit, file_read, bash_cmd, error, plan, checkpoint,
    note, document or code. since, until: a date, or an age such as 3d. Scores are from 0 to 1.
    project (any tool): another one that the user opted in, read-only; here also all.
    """
    found = memory.find(
        query,
        [project] if project else [],
        neighbours,
        limit=limit,
        mode=mode,
        types=[turn_type] if turn_type else [],
        session=session_id,
        file=file_path,
        since=since,
        until=until,
        branch=branch,
        author=author,
        agent=agent,
        min_score=min_score,
        min_confidence=min_confidence,
    )
    return replies.results(found, min(max(max_chars, 200), replies.REPLY_CHARS))


def memory_files(memory: Memory, file_path: str, limit: int = 10) -> str:
    """The history of a file or folder: notes, work, commits and edits. For FILE:LINE or a commit:
    the request and reasoning behind it, and what was rejected.
    """
    with memory.work() as log:
        return file_history.build(log, file_path, limit)


def memory_get(
    memory: Memory, id: str | int, context: int = 3, offset: int = 0, handoff: bool = False
) -> str:
    """A whole work (w12), session, note (n12), document (d…) or event (e123), with `context`
    events around it. handoff: a page from which to carry on with a work or session.
    """
    with memory.work() as log:
        return views.anything(log, str(id), context, handoff, offset, views.PAGE_CHARS)


def memory_symbols(
    memory: Memory, name: str, kind: str | None = None, references: bool = False, limit: int = 30
) -> str:
    """Find functions, classes and other definitions by name, prefix or words. A file's path as
    name gives its outline. With references, also who uses the symbol.
    """
    with memory.open():
        answer = code_views.symbols(
            memory.project, name, kind, references, limit, _INDEX_WAIT_SECONDS
        )
    return replies.bounded(answer.lines())


_Action = Literal[
    "create", "update", "append", "supersede", "confirm", "dismiss", "restore", "share", "unshare"
]


def memory_decisions(
    memory: Memory,
    query: str | None = None,
    limit: int = 20,
    kind: str | None = None,
    tag: str | None = None,
    folder: str | None = None,
    reach: str | None = None,
    min_confidence: float = 0,
    include_superseded: bool = False,
    suggested: bool = False,
) -> str:
    """This project's decisions, conventions, preferences, fixes, dead ends and facts."""
    kinds = [kind] if kind else KNOWLEDGE_KINDS
    wanted = note_lists.NoteFilter(
        query, kinds, tag, folder, reach, min_confidence, include_superseded, suggested
    )
    filters.check_limit(limit)
    with memory.reading() as book:
        session = memory.session(book.db)
        found = note_lists.select(memory.project, book, wanted)
        if not found and (unknown := note_lists.unknown_filter(book, wanted)):
            return unknown
    found = [note for note in found if note.is_visible_in(session)]
    lines = formatting.listing(found[:limit])
    if len(found) > limit:
        lines.append(f"({len(found) - limit} more; raise limit.)")
    return replies.bounded(lines) or "No note matches."


def memory_remember(
    memory: Memory,
    text: str = "",
    quote: str = "",
    action: _Action | None = None,
    id: str = "",
    dry_run: bool = False,
    **fields: Annotated[Any, Draft],
) -> str:
    """Save a lasting rule or correction, a settled decision with its reason, or an approach
    given up; never a guess, a task's detail or a secret. text must stand alone. quote: the
    user's exact words, if it came from them. kind: decision, convention, preference, fix,
    dead_end or fact. reach: project, user (all projects), session, or temporary with expires
    (3d). Actions other than create need an id. dismiss drops wrong notes (id: "n1 n2"), restore
    undoes that. share writes a note into the repository: only when the user asks. append and update
    also edit a linked document's file, by section id.
    """
    memory.require_writable()
    draft = Draft(text or None, **fields)
    if split_id(id):
        # Replacing a document's text is never the default.
        edit = memory.edit_document(action or "", id, draft, dry_run)
        return replies.bounded(reports.document_edit(edit, dry_run))
    action = action or ("update" if id else "create")
    if bool(id) == (action == "create"):
        raise MemoryRlmError("create takes no id; the other actions need the id of a note")
    if action in ("share", "unshare", "dismiss", "restore") and draft != Draft():
        raise MemoryRlmError(f"{action} takes only an id; update the note first")
    if action in ("dismiss", "restore"):
        outcomes = memory.dismiss(id.replace(",", " ").split(), action == "restore", dry_run)
        return "\n".join(reports.outcome(each, dry_run) for each in outcomes)
    with memory.editing(create=True, dry_run=dry_run) as editor:
        if action == "share":
            return reports.sharing(editor.share([id]), dry_run)
        if action == "unshare":
            return reports.sharing(editor.unshare([id]), dry_run)
        return reports.outcome(editor.act(action, id, draft, quote), dry_run)


def _refuse_wide(preview: forgetting.Forgotten) -> None:
    raise MemoryRlmError(
        f"that pattern takes {reports.amount_forgotten(preview)}, so nothing was "
        "erased; show the user the dry_run, and if they agree, call again with yes"
    )


def memory_forget(
    memory: Memory,
    id: str = "",
    session_id: str = "",
    pattern: str = "",
    dry_run: bool = False,
    yes: bool = False,
) -> str:
    """Erase for good, backups included: items (id: "n1 e2"), a session, or all that holds the
    words `pattern`. Only when the user asks. Supersede an outdated note, dismiss a wrong one.
    """
    confirm = None if yes else _refuse_wide
    result = memory.forget(id, session_id, pattern, dry_run=dry_run, confirm=confirm)
    return reports.forgotten(result, dry_run)


def memory_overview(
    memory: Memory,
    since: str | None = None,
    until: str | None = None,
    branch: str | None = None,
    file_path: str | None = None,
    open: bool = False,
    limit: int | None = None,
) -> str:
    """This session's id, git state, counts, recent notes and work, and open handoffs. With any
    argument, the work log by day and branch; open: only unfinished work.
    """
    if not (since or until or branch or file_path or open) and limit is None:
        return overview.build(memory)
    wanted = Query(
        "", 20 if limit is None else limit, since=since, until=until, branch=branch, file=file_path
    )
    with memory.work() as log:
        listed = work_lists.list_work(log, wanted, open)
        return replies.bounded([*work_log.entries(log, listed.work, listed.since), *listed.notices])


def memory_tasks(
    memory: Memory,
    action: Literal["list", "add", "save", "load", "close"] = "list",
    text: str = "",
    name: str = "",
    pending: list[str] | None = None,
    kind: str = "",
    include_closed: bool = False,
) -> str:
    """Work that outlasts a session. add: a task (or kind debt) with text. save: a handoff with
    name, text (the goal) and pending. load: a handoff by name. close: name is a handoff's name
    or a task's id, text a summary.
    """
    kinds = [one_of("kind", kind, WORK_KINDS)] if kind else WORK_KINDS
    if action == "list":
        with memory.reading() as book:
            found = tasks.listed(book, kinds, include_closed)
        return replies.bounded(formatting.listing(found)) or "No task or handoff is open."
    if action == "load":
        with memory.reading() as book:
            note = tasks.find(book, name)
            return views.item(memory.project, book.db, note.id, 0, size=views.PAGE_CHARS)
    with memory.editing(create=action != "close") as editor:
        if action == "add":
            return reports.outcome(tasks.add(editor, text, kinds[0], name))
        if action == "save":
            return reports.outcome(tasks.save_handoff(editor, name, text, pending or []))
        return reports.outcome(tasks.close(editor, name, text))


_GraphAction = Literal["neighbours", "path", "link", "unlink", "observe", "dot", "json"]


def _exported(part: Subgraph, form: str) -> str:
    text = graph_text.as_dot(part) if form == "dot" else json.dumps(graph_text.as_json(part))
    if len(text) > views.PAGE_CHARS:
        raise MemoryRlmError("that is too long for a reply; lower limit, or run `graph export`")
    return inert(text)


def memory_graph(
    memory: Memory,
    action: _GraphAction = "neighbours",
    node: str = "",
    to: str = "",
    relation: str = "",
    kind: str = "",
    text: str = "",
    depth: int = 1,
    limit: int = 25,
) -> str:
    """How things connect. node, to: a note id, path, symbol, entity, document, session or
    commit; no node lists the main ones. kind, relation: comma-separated filters. observe:
    save text about the entity named node, of type kind.
    """
    if action == "observe":
        with memory.editing(create=True) as editor:
            return reports.outcome(editing.observe(editor, node, text, kind))
    with memory.graph(create=action in ("link", "unlink")) as graph:
        if action in ("path", "link", "unlink") and not (node and to):
            raise MemoryRlmError(f"{action} needs both node and to")
        if action == "link":
            return graph_text.linked(editing.link(graph, node, to, relation))
        if action == "unlink":
            return graph_text.unlinked(editing.unlink(graph, node, to, relation))
        wanted = walking.filter_of(graph, filter(None, [kind]), filter(None, [relation]))
        if action == "path":
            start, goal = (naming.resolve(graph, each) for each in (node, to))
            return replies.bounded(graph_text.way(graph, walking.path(graph, start, goal, wanted)))
        part = pictures.picture(graph, node or None, limit, depth, wanted)
        if action != "neighbours":
            return _exported(part, action)
        show = graph_text.tree if node else graph_text.listing
        return replies.bounded(show(graph, part))


def memory_admin(
    memory: Memory,
    action: Literal[
        "doctor",
        "folders",
        "rename_folder",
        "delete_folder",
        "consolidate",
        "reindex",
        "similarity",
        "projects",
    ],
    folder: str = "",
    new_name: str = "",
    with_notes: bool = False,
    merge: bool = False,
    texts: list[str] | None = None,
    fix: bool = False,
) -> str:
    """Upkeep. doctor checks the set-up, and makes the safe repairs if fix.
    delete_folder moves its notes up, or erases them if with_notes.
    consolidate reports near-duplicates and idle handoffs, and merges the former if merge.
    """
    memory.require_writable()
    if action == "doctor":
        from memory_rlm.setup.health.doctor import examine

        # It must also answer when the memory cannot be opened.
        return replies.bounded(examine(memory.project, fix).lines())
    if action == "projects":
        found = projects.listed_for_agent(memory.project)
        return replies.bounded(each.line() for each in found)
    if action == "similarity":
        if not texts or len(texts) != 2:
            raise MemoryRlmError("similarity needs two texts")
        with memory.open():
            return f"{embeddings.configured(memory.project).similarity(*texts):.3f}"
    if action == "reindex":
        with memory.open():
            update = indexer.update(memory.project, wait=20)
        return f"Read {counted(update.read, 'file')}." if update else "Not indexed now."
    if action == "folders":
        with memory.open() as db, Notebook(db) as book:
            return replies.bounded(reports.folders(folder_counts(book)))
    with memory.editing() as editor:
        if action == "consolidate":
            report = upkeep.consolidate(editor.project, editor.book, merge)
            return replies.bounded(reports.consolidation(report, merge))
        if action == "rename_folder":
            return reports.renamed_folder(editor.rename_folder(folder, new_name))
        count = forgetting.delete_folder(editor, folder, with_notes)
        return reports.deleted_folder(count, with_notes)


def memory_editor(
    memory: Memory,
    action: Literal["read", "goto", "diagnose", "ask", "propose"] = "read",
    file_path: str = "",
    line: int | None = None,
    text: str = "",
    old: str = "",
    diagnostics: list[str] | None = None,
    wait: int = 50,
) -> str:
    """The user's Neovim; file_path defaults to the focused file. read: the buffer with unsaved
    changes, cursor and selection, around line. goto: show line. diagnose: replace your
    diagnostics, each "12: error|warn|info|hint: message". ask: the question text. propose: offer
    text in place of old, which must occur once. ask and propose wait (seconds) for the user.
    """
    from memory_rlm.editor.actions import Actions
    from memory_rlm.editor.connection import connect

    memory.require_writable()
    exposure.require_on(memory.project)
    with connect(memory.project) as connection:
        editor = Actions(memory.project, connection, file_path)
        if action == "goto":
            return editor.go_to(line)
        if action == "diagnose":
            return editor.diagnose(diagnostics or [])
        if action == "ask":
            return editor.ask(text, wait)
        if action == "propose":
            return editor.propose(old, text, wait)
        return editor.read(line)


def all_tools(context: Context) -> list[Tool]:
    reads = ToolAnnotations(read_only_hint=True)
    writes = ToolAnnotations(destructive_hint=False)
    erases = ToolAnnotations(destructive_hint=True)
    # A client over HTTP may be somebody else's.
    has_editor = extra.is_set_up() and not context.over_http
    return [
        context.tool(memory_search, reads),
        context.tool(memory_files, reads),
        context.tool(memory_get, reads),
        context.tool(memory_symbols, reads),
        context.tool(memory_decisions, reads),
        # Updating a linked document replaces text of which the memory keeps no copy.
        context.tool(memory_remember, erases, always_loaded=True),
        context.tool(memory_forget, erases),
        context.tool(memory_overview, reads),
        context.tool(memory_tasks, writes),
        context.tool(memory_graph, writes),
        context.tool(memory_admin, erases),
        *([context.tool(memory_editor, writes)] if has_editor else []),
    ]
