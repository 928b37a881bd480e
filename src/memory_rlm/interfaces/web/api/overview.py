"""Routes about the memory as a whole."""

from memory_rlm.capture import agents
from memory_rlm.capture.quoting import iso_time
from memory_rlm.core import times
from memory_rlm.core.project import Project
from memory_rlm.editor import exposure
from memory_rlm.hooks import heartbeat
from memory_rlm.interfaces.render import timeline
from memory_rlm.interfaces.web.api.calls import Call, Json, route
from memory_rlm.notes.vault import folder as vault_folder
from memory_rlm.setup import status
from memory_rlm.setup.health import capture_checks, setup_checks
from memory_rlm.setup.install import agent_hooks, claude_code_health


def _wiring(here: Project) -> str:
    """Of the hooks, since a client that has only the MCP server records nothing."""
    states = {each.state for each in claude_code_health.survey(here)}
    if "wired" in states or any(agent_hooks.is_wired(here, client) for client in agents.TITLES):
        return "wired"
    return "broken" if states - {"absent"} else "absent"


def project(call: Call) -> Json:
    here = call.project
    state = {"capture": status.capture_state(here), "wiring": _wiring(here)}
    focused = exposure.focused_path(here)
    return {"project": here.root, "branch": here.branch(), "focused": focused, **state}


def stats(call: Call) -> Json:
    with call.memory.open() as db:
        return status.collect(call.project, db)


def capture(call: Call) -> Json:
    with call.memory.open() as db:
        findings = list(capture_checks.hooks(call.project, db))
        in_vault = vault_folder.problems(call.project, db)
    seen = heartbeat.last_seen(call.project)
    for client, title in agents.TITLES.items():
        theirs = heartbeat.last_seen(call.project, client)
        seen |= {f"{title} {name}": moment for name, moment in theirs.items()}
    findings += [each for each in setup_checks.clients(call.project) if each.level == "problem"]
    problems = [str(each) for each in findings if each.level != "ok"]
    return {
        "hooks": {name: iso_time(seen[name]) for name in sorted(seen)},
        "problems": problems + in_vault,
        "wiring": _wiring(call.project),
    }


def over_time(call: Call, since: str = "") -> Json:
    with call.memory.open() as db:
        return timeline.over_time(db, times.parse_past(since, "since") if since else None)


ROUTES = (
    route("/project", GET=project),
    route("/stats", GET=stats),
    route("/capture", GET=capture),
    route("/activity", GET=over_time),
)
