"""Compose the next session's briefing once the upkeep is done."""

import json
import os
import time
from contextlib import closing
from sqlite3 import Connection

from memory_rlm import __version__
from memory_rlm.briefing import compose, layout, prepared
from memory_rlm.capture.quoting import age
from memory_rlm.code import index
from memory_rlm.core import folders, git
from memory_rlm.core.checkout import Checkout, ancestors
from memory_rlm.core.project import Project
from memory_rlm.notes.distilling import progress
from memory_rlm.store import database, marks, project_db
from memory_rlm.store.notes import Notebook
from memory_rlm.work import building

# Beyond this, looking at each file takes a hook longer than asking git does.
_MAX_FILES = 10_000
# The order of notes and of the map drifts with their ages.
_MAX_SECONDS = 4 * 86400
_ATTEMPTS = 3


def _refs(checkout: Checkout) -> list[str]:
    """git changes a ref by renaming a file, which shows in its folder."""
    common = checkout.common_dir
    named = [os.path.join(common, name) for name in ("packed-refs", "reftable", "info/exclude")]
    walked = [folder for folder, _, _ in os.walk(os.path.join(common, "refs"))]
    return [os.path.join(checkout.git_dir, "HEAD"), *named, *walked]


def _working_tree(top: str) -> list[str] | None:
    """What git does not ignore, with its folders. None if that is too much, or has a submodule."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    names: set[str] = set()
    for option in ("--cached", "--directory"):
        if (output := git.run(top, *listing, option, exact_names=True)) is None:
            return None
        names.update(name.rstrip("/") for name in output.split("\0") if name)
    if len(names) > _MAX_FILES or ".gitmodules" in names:
        return None
    places = {place for name in names for place in ancestors(name)}
    return [top, *(os.path.join(top, place) for place in sorted(places))]


def _composed(project: Project, db: Connection) -> dict[str, object] | None:
    """None while a hook would first have notes to make, or if an age is also part of a quote."""
    if progress.pending(db, progress.RULES) or database.get_meta(db, marks.NOTES_IN_DOUBT):
        return None
    building.catch_up(project, db)
    now = time.time()
    text, sections = compose.compose(project, db, "", "startup", now=now, with_focus=False)
    lines, times = text.split("\n"), layout.dated_lines(sections)
    dated = [(number, times[line]) for number, line in enumerate(lines) if line in times]
    if any(lines[number].count(age(then, now)) != 1 for number, then in dated):
        return None
    with Notebook(db) as book:
        notes = book.foremost()
    expiries = [note.expires for note in notes if note.expires and note.expires > now]
    return {
        "time": now,
        "until": min([now + _MAX_SECONDS, *expiries]),
        "text": text,
        "dated": dated,
        "noted_files": sorted({path for note in notes for path in note.all_files}),
        "entries": layout.entries_of(sections),
        "budget": compose.budget(project, "startup"),
    }


def _prepare(project: Project, checkout: Checkout) -> bool:
    """Return False if something changed meanwhile."""
    folders.remove(file := prepared.path_of(project))
    if not (tree := _working_tree(project.work_folder)):
        return True
    databases = [project.store_path, folders.user_notes_file(), index.path_of(project)]
    with closing(project_db.connect(project)) as db, Notebook(db) as book:
        # A note may be about a file that git ignores.
        noted = {path for note in book.foremost() for path in note.all_files}
        paths = _refs(checkout) + tree
        paths += {os.path.join(project.work_folder, path) for path in noted}.difference(tree)
        state = prepared.state_of(project, databases, paths)
        briefing = _composed(project, db)
    if briefing:
        inputs = {"version": __version__, "state": state, "databases": databases, "paths": paths}
        folders.write_atomically(file, json.dumps(briefing | inputs))
        # Only now, since `forget` may have looked for this file just before it was there.
        if not prepared.load(project):
            folders.remove(file)
            return False
    return True


def prepare_briefing(project: Project) -> None:
    """The session that ends may still close the database, which counts as a change."""
    if project.checkout and not prepared.load(project):
        for _ in range(_ATTEMPTS):
            if _prepare(project, project.checkout):
                return
