"""Which clients are wired, and repairing those whose wiring is broken."""

import os
from functools import partial

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.setup.install import agent_hooks, claude_code, claude_code_health, clients, plan
from memory_rlm.setup.install.clients import CLIENTS, Client
from memory_rlm.setup.install.health import Wiring, install_advice, missing_part, reason, words_of


def _wirings(project: Project, client: Client, for_project: bool) -> list[Wiring]:
    owner = project if for_project else None
    path = clients.settings_file(clients.resolve(client.level(owner).files, owner))
    install = install_advice(for_project, client.name)

    wiring = partial(Wiring, client.name, client.title, for_project)

    try:
        files = plan.Plan(project, for_project).settings(client)
        entries = {file.path: plan.entry_in(client, file) for file in files}
        hook = agent_hooks.command_in(client.name, owner)
    except (MemoryRlmError, OSError) as error:
        return [wiring(path, "unreadable", reason(error), "correct that file")]
    found = []
    for path, entry in entries.items():
        option, target = plan.target_of(entry) or ("", "")
        if entry is None:
            found.append(wiring(path, "absent", "no MCP server", install, can_rewire=True))
        elif plan.is_remote(entry):
            found.append(wiring(path, "wired", "MCP server over HTTP"))
        elif gone := missing_part(words_of(entry)):
            detail = f"the MCP server cannot start: {gone}"
            found.append(wiring(path, "broken", detail, install, can_rewire=True))
        elif hook and (gone := missing_part(hook)):
            detail = f"the hooks cannot start: {gone}"
            found.append(wiring(path, "broken", detail, install, can_rewire=True))
        elif option == "--project" and os.path.isabs(target) and not os.path.isdir(target):
            again = f"in the project's new folder, {install_advice(True, client.name)}"
            found.append(wiring(path, "broken", f"the project {target} is gone", again))
        else:
            detail = "hooks and MCP server" if hook else "MCP server"
            if target and not target.startswith("${"):
                detail += f" for the {option[2:]} {target}"
            if entry.get("enabled") is False or entry.get("disabled") is True:
                detail += ", turned off"
            found.append(wiring(path, "wired", detail))
    return found


def survey(project: Project) -> list[Wiring]:
    """Claude Code, then each other client that is detected or wired. Nothing is written."""
    wirings = claude_code_health.survey(project)
    for client in CLIENTS.values():
        found = _wirings(project, client, False)
        paths = {wiring.path for wiring in found}
        found += [each for each in _wirings(project, client, True) if each.path not in paths]
        present = [wiring for wiring in found if wiring.state != "absent"]
        if client.is_detected():
            wirings += present or found[:1]
        else:
            wirings += [wiring for wiring in present if wiring.state != "unreadable"]
    return wirings


def rewire(project: Project, wiring: Wiring) -> None:
    """Point a wiring at this installation. Does nothing unless `wiring.can_rewire`."""
    if not wiring.can_rewire:
        return
    if wiring.client == claude_code.NAME:
        owner = project if wiring.for_project else None
        for file in claude_code.plan(owner, wired=True, warm=claude_code.is_warm(owner)):
            if file.changed:
                file.save()
        return
    edits = plan.Plan(project, wiring.for_project)
    edits.add_server(CLIENTS[wiring.client], keep=True)
    if agent_hooks.command_in(wiring.client, project if wiring.for_project else None):
        edits.add_hooks(CLIENTS[wiring.client])
    for edit in edits.edits:
        edit.file.save()
