"""Where each checkout and branch stood when a session last saw it."""

from __future__ import annotations

import json
from sqlite3 import Connection

from memory_rlm.store.database import get_meta, set_meta
from memory_rlm.text import well_formed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.project import Project


def _key(project: Project) -> str:
    return f"head {well_formed(project.work_folder)}"


def record(project: Project, db: Connection, now: float) -> None:
    """A branch's ends are kept too, since its reflog goes when it is deleted."""
    if checkout := project.checkout:
        branch, head = checkout.branch(), checkout.head()
        set_meta(db, _key(project), json.dumps([branch, head, now]))
        if branch and head:
            set_meta(
                db, f"branch {well_formed(branch)}", json.dumps([checkout.start_of(branch), head])
            )


def last_seen(project: Project, db: Connection) -> tuple[str | None, str | None, float] | None:
    """The branch, the commit and the time."""
    branch, head, time = json.loads(get_meta(db, _key(project), "[null, null, null]"))
    return None if time is None else (branch, head, time)


def ends_of(db: Connection, branch: str) -> tuple[str | None, str | None]:
    """The commit at which the branch began, and its last known one."""
    start, tip = json.loads(get_meta(db, f"branch {branch}", "[null, null]"))
    return start, tip
