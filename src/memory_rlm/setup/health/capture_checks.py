"""Whether the hooks still run."""

import os
import time
from collections.abc import Iterator
from sqlite3 import Connection

from memory_rlm.capture import agents, discover
from memory_rlm.capture.quoting import age
from memory_rlm.core import log, switch
from memory_rlm.core.project import Project
from memory_rlm.hooks import coverage, heartbeat
from memory_rlm.setup.health.findings import Finding, ok
from memory_rlm.setup.install import agent_hooks
from memory_rlm.setup.install.claude_code import HOOK_MATCHERS

# The client may add to a transcript some time after a session's last hook.
_GRACE_SECONDS = 3600


def _of_other_agents(project: Project, now: float) -> Iterator[Finding]:
    for client, title in agents.TITLES.items():
        if seen := heartbeat.last_seen(project, client):
            name = max(seen, key=seen.__getitem__)
            yield ok("hooks", f"{title}: last event {age(seen[name], now)} ({name})")
        elif agent_hooks.is_wired(project, client):
            text = f"{title}: no event in this project yet. {agent_hooks.HOOKS[client].advice}"
            yield ok("hooks", text.strip())


def hooks(project: Project, db: Connection) -> Iterator[Finding]:
    seen, now = heartbeat.last_seen(project), time.time()
    others = list(_of_other_agents(project, now))
    yield from others
    if not seen:
        whose = " of Claude Code's" if others else ""
        yield ok("hooks", f"none{whose} has run in this project yet")
        return
    for name in dict.fromkeys([*HOOK_MATCHERS, *seen]):
        yield ok("hooks", f"{name}: {age(seen[name], now) if name in seen else 'not seen yet'}")
    if switch.is_off() or project.excludes(project.work_folder):
        return
    fix = (
        "fix what `clients` reports, or look at /hooks in Claude Code and at "
        f"{log.path()}; then start a new session"
    )
    session_id = coverage.last_briefed(db)
    if silent := coverage.silent_hooks(db, session_id) if session_id else []:
        text = f"nothing came from {' or '.join(silent)} in the last session"
        yield Finding("hooks", "problem", text, fix)
    files = filter(os.path.isfile, discover.candidates(project))
    paths = [p for p in files if not switch.off_until(os.path.basename(p).removesuffix(".jsonl"))]
    used = max((os.path.getmtime(p) for p in paths if discover.belongs(project, p)), default=0)
    was_paused = any(start <= used <= end for start, end in switch.pauses())
    if used > max(seen.values()) + _GRACE_SECONDS and not was_paused:
        text = f"Claude Code was used here {age(used, now)}, but no hook ran"
        yield Finding("hooks", "problem", text, fix)
