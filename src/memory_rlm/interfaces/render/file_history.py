"""A file's notes, events and commits, across its renames."""

import os
import re
from sqlite3 import Connection

from memory_rlm.capture.quoting import clipped, local_time, one_line, said, summary
from memory_rlm.code.changes import Commit, commits_of
from memory_rlm.code.index import CodeIndex
from memory_rlm.core import paths
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import CODE_EDIT, FILE_READ, Event
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.interfaces.render import replies, views, work_log
from memory_rlm.notes import formatting
from memory_rlm.notes.checked import CheckedNotebook
from memory_rlm.search import filters, ids
from memory_rlm.store import history
from memory_rlm.store.fulltext import Filters
from memory_rlm.work import blame, listing
from memory_rlm.work.log import Log

_MAX_WORKS = 5


def _names(project: Project, db: Connection, typed: str) -> tuple[str, list[str], list[Commit]]:
    """The path that is meant, every name under which its events are stored, and its commits."""
    path = paths.as_stored(project, typed)
    known = history.known_paths(db, path)
    if not os.path.exists(os.path.join(project.work_folder, path)):
        with CodeIndex(project) as index:
            meant = known or index.paths_ending(path)
        path = meant[0] if len(meant) == 1 and not meant[0].startswith(f"{path}/") else path
    is_file = not os.path.isdir(os.path.join(project.work_folder, path))
    log = commits_of(project, path, follow=is_file)
    former = [name for commit in log for name in commit.files] if is_file else []
    return path, list(dict.fromkeys([path, *known, *former])), log


def build(log: Log, typed: str, limit: int, since: float = 0) -> str:
    """For `FILE:LINE` or a commit, it is what `blame` says."""
    project, db = log.project, log.db
    filters.check_limit(limit)
    if not typed.strip() or "\0" in typed:
        raise MemoryRlmError("give the path of a file or folder, such as src/app.py")
    is_commit = bool(
        re.fullmatch(r"[0-9a-f]{7,64}|HEAD(?:[~^]\d*)*", typed)
        or ids.commits_starting(project, typed)
    )
    exists = os.path.exists(os.path.join(project.work_folder, typed))
    if not exists and (is_commit or blame.split_place(typed)):
        return replies.bounded(work_log.blame_entries(log, blame.of(log, typed), typed))
    path, names, commits = _names(project, db, typed)
    events = [e for e in history.of_files(db, names, filters.MAX_RESULTS) if e.time >= since]
    commits = [commit for commit in commits if commit.time >= since]
    with CheckedNotebook(project, db) as book:
        notes = [note for note in book.mentioning(names) if any(map(note.is_about, names))]
        notes += [
            n for n in book.naming(path) if n.covers(path) and not any(map(n.is_about, names))
        ]
        notes = [note for note in notes if note.is_active and note.confirmed >= since]
    if not (events or commits or notes):
        where = "in that time" if since else "(from the project's root)"
        return f"Nothing is recorded about {clipped(typed, 200)[0]} {where}."

    edits, reads = ([e for e in events if e.type == kind] for kind in (CODE_EDIT, FILE_READ))
    renamed = [name for name in names[1:] if any(name in commit.files for commit in commits)]
    title = (
        f"{path} (once {', '.join(renamed[:5])})"
        if renamed and not renamed[0].startswith(f"{path}/")
        else path
    )
    counts = (
        f"{counted(len(edits), 'edit')}, {counted(len(reads), 'read')} and "
        f"{counted(len(commits), 'commit')}"
    )
    entries = [f"{clipped(title, 400)[0]}: {counts}"]
    if notes:
        entries += ["Notes:", *formatting.listing(notes[:limit])]
    if works := listing.select(log, Filters(paths=names, since=since), min(limit, _MAX_WORKS)):
        entries += ["Work that edited it:", *(work_log.heading(log, *each) for each in works)]

    # Reads say little, so they only fill the room that is left.
    changes: list[Event | Commit] = [*(e for e in events if e.type != FILE_READ), *commits]
    chosen = [*sorted(changes, key=lambda item: -item.time)[:limit], *reads[:3]][:limit]
    if chosen:
        entries.append("Newest first:")
    last_request = None
    for item in sorted(chosen, key=lambda item: -item.time):
        if isinstance(item, Commit):
            heading = one_line(f"commit {item.id} by {item.author[:60]}, {local_time(item.time)}")
            entries.append(f"{heading}\n  “{clipped(item.subject, 160)[0]}”")
            continue
        lines = [
            views.event_heading(item),
            summary(item, 200),
            *(_change(*c) for c in item.changes[:1]),
        ]
        request = history.request_before(db, item)
        if request and request.id != last_request:
            lines.append(f"after {said(request, 160)}")
            last_request = request.id
        entries.append("\n  ".join(lines))
    return replies.bounded(entries)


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
