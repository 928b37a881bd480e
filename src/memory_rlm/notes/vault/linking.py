"""Write a link file into the vault for each Markdown file of a folder in the checkout."""

import os
from dataclasses import dataclass, field
from sqlite3 import Connection

from memory_rlm.core import git
from memory_rlm.core.checkout import is_within
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.documents import indexing, link_files, linked, scanning
from memory_rlm.notes.vault import folder, sync, writing
from memory_rlm.store import vault

_FOLDER = "links"


@dataclass
class Linked:
    # The new link files by the paths of their sources, both from the top of the checkout.
    added: dict[str, str] = field(default_factory=dict)
    known: int = 0
    forgotten: int = 0
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _candidates(project: Project, given: str, report: Linked) -> list[str]:
    place, top = os.path.realpath(os.path.expanduser(given)), project.work_folder
    if not is_within(place, top):
        raise MemoryRlmError(
            f"{given} leads outside the repository, so it cannot be linked; "
            "`memory-rlm documents attach` reads a folder anywhere"
        )
    if not os.path.exists(place):
        raise MemoryRlmError(f"{given} does not exist")
    path = os.path.relpath(place, top).replace(os.sep, "/")
    if not os.path.isdir(place):
        return [path]
    listing, prefix = scanning.scan(project, place), "" if place == top else f"{path}/"
    report.problems += [f"{prefix}{name}: {text}" for name, text in listing.problems.items()]
    report.problems += [
        f"{prefix}{name} is a symbolic link, which is not followed"
        for name in listing.attachments
        if scanning.is_markdown(name) and os.path.islink(os.path.join(place, name))
    ]
    return [prefix + name for name in sorted(listing.documents)]


def _linkable(project: Project, given: str, report: Linked) -> list[str]:
    paths = _candidates(project, given, report)
    refused, found = linked.refusals(project, paths), []
    for path in paths:
        if path in refused:
            report.problems.append(f"{path} {refused[path]}")
            continue
        try:
            linked.text_of(project, scanning.read_bytes(linked.place_of(project, path)))
            found.append(path)
        except scanning.Unreadable as error:
            report.problems.append(f"{path}: {error}")
    if not found:
        cause = report.problems[0] if report.problems else f"{given} holds no Markdown to read"
        raise MemoryRlmError(f"nothing was linked: {cause}")
    return found


def _write_link(project: Project, target: str, dry_run: bool) -> str:
    name, number = link_files.name_for(target), 1
    path = f"{_FOLDER}/{name}.md"
    while os.path.lexists(folder.place_of(project, path)):
        number += 1
        path = f"{_FOLDER}/{name}-{number}.md"
    place = writing.place_in_vault(project, path)
    if not dry_run:
        os.makedirs(os.path.dirname(place), exist_ok=True)
        with open(place, "xb") as file:
            file.write(link_files.render(target).encode())
    return folder.shown(project, path)


def link(project: Project, db: Connection, given: str, dry_run: bool = False) -> Linked:
    """Link a folder's Markdown, or one file. Again, it adds only the links that are missing."""
    folder.top_of(project)
    report = Linked()
    paths = _linkable(project, given, report)
    with project.lock("linked", timeout=60):
        sync.bring_up_to_date(project, db)
        known = {each.target for each in vault.link_files(db, project.work_folder)}
        twins = linked.Twins(project, db)
        for path in paths:
            if twins.is_forgotten(path):
                report.forgotten += 1
            elif path in known:
                report.known += 1
            else:
                report.added[path] = _write_link(project, path, dry_run)
    written = "".join(f"{path}\0" for path in report.added.values())
    if written and git.run(project.work_folder, "check-ignore", "-z", "--stdin", stdin=written):
        report.warnings.append(f"git ignores {folder.shown(project)}, so the links won't travel")
    if not dry_run:
        sync.bring_up_to_date(project, db)
        indexing.update(project, db)
    return report
