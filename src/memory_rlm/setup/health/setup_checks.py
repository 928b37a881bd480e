"""Checks that need no database: dependencies, config, clients and providers."""

import importlib.util
import sqlite3
import sys
from collections.abc import Iterator
from functools import partial

from memory_rlm import __version__
from memory_rlm.code import grammars
from memory_rlm.core import editors, environments, switch
from memory_rlm.core.errors import NoEmbeddings
from memory_rlm.core.project import Project
from memory_rlm.core.text import counted
from memory_rlm.editor import extra
from memory_rlm.notes.providers import embeddings, llm
from memory_rlm.setup.health.findings import Finding, ok
from memory_rlm.setup.install import pre_push, wiring
from memory_rlm.setup.install.health import missing_part

_NEEDED = """charset_normalizer dateutil markdown_it mcp pathspec starlette tomlkit tree_sitter
    uvicorn watchfiles yaml""".split()


def installation(project: Project) -> Iterator[Finding]:
    fix = "run the installer again"
    if environments.plugin_data():
        fix = f"remove {environments.folder()} and start a new session"
    if missing := [name for name in _NEEDED if not importlib.util.find_spec(name)]:
        text = f"{sys.executable} lacks {', '.join(missing)}"
        yield Finding("install", "problem", text, fix)
    else:
        versions = f"Python {sys.version.split()[0]}, SQLite {sqlite3.sqlite_version}"
        yield ok("install", f"memory-rlm {__version__}, {versions}")
        if without := grammars.languages_without():
            text = f"a grammar is missing, so no symbols are indexed for {', '.join(without)}"
            yield Finding("install", "warning", text, fix)


def config(project: Project) -> Iterator[Finding]:
    for error in project.config.errors:
        yield Finding("config", "problem", error, "correct that file")
    for warning in project.config.warnings:
        asks_approval = warning == project.config.approval_request
        fix = "read that file, and approve it" if asks_approval else "correct or remove it"
        yield Finding("config", "warning", warning, fix)
    if switch.is_off():
        yield Finding("config", "warning", "every hook is turned off", "run `memory-rlm enable`")
    elif project.excludes(project.work_folder):
        fix = "take it out of capture.exclude_projects"
        yield Finding("config", "warning", "nothing is recorded in this project", fix)


def clients(project: Project) -> Iterator[Finding]:
    found = wiring.survey(project)
    any_wired = any(each.state != "absent" for each in found)
    for each in found:
        text = f"{each.title}: {each.detail}"
        text += "" if each.path in text else f" ({each.path})"
        if each.state == "wired":
            yield ok("clients", text)
        elif each.state == "absent" and any_wired:
            yield ok("clients", f"{each.title} is not wired; to add it, {each.fix}")
        elif each.state == "absent":
            yield Finding("clients", "warning", f"{each.title} is not wired", each.fix)
        else:
            can_repair = each.state == "broken" and each.can_rewire
            repair = partial(wiring.rewire, project, each) if can_repair else None
            yield Finding("clients", "problem", text, each.fix, repair)


def editor(project: Project) -> Iterator[Finding]:
    if not extra.is_set_up():
        return
    if not extra.is_installed():
        text = "pynvim is not installed, so the agent cannot reach Neovim"
        yield Finding("editor", "warning", text, extra.how_to_install())
    elif count := len(editors.running(project.editor_folder, project.work_folder)):
        yield ok("editor", f"this project is open in {counted(count, 'Neovim')}")
    else:
        yield ok("editor", "Neovim is set up, and does not have this project open")


def gate(project: Project) -> Iterator[Finding]:
    checkout = project.checkout
    if not checkout or (command := pre_push.command_of(checkout)) is None:
        return
    fix = "run `memory-rlm gate install`"
    if gone := missing_part(command):
        repair = partial(pre_push.point_here, checkout)
        yield Finding("gate", "problem", f"every push is refused: {gone}", fix, repair)
    elif not pre_push.is_in_hook(checkout):
        text = f"pushes are not gated: {pre_push.hook_path(checkout)} no longer runs the gate"
        yield Finding("gate", "warning", text, fix)
    else:
        yield ok("gate", "runs before each push")


def providers(project: Project) -> Iterator[Finding]:
    """No request is made: it could cost money."""
    model = llm.configured(project)
    if not model:
        yield ok("llm", f"none; notes are made by rules. {llm.CLAUDE_HINT}")
    elif problem := model.setup_problem():
        yield Finding("llm", "problem", *problem)
    else:
        yield ok("llm", f"{model.provider} {model.model}")
    try:
        embedder = embeddings.configured(project)
    except NoEmbeddings as reason:
        yield ok("embeddings", f"none, so search goes by keyword ({reason})")
        return
    if embedder.lacking_key:
        yield Finding("embeddings", "problem", f"{embedder.name} has no key", embedder.lacking_key)
    elif not embedder.is_at_hand():
        text = f"{embedder.name} is not downloaded yet, so search goes by keyword"
        yield Finding("embeddings", "warning", text, "run `memory-rlm index` while online")
    else:
        yield ok("embeddings", embedder.name)
