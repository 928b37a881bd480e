"""A real team's history in a scratch memory.

A team's folder holds its code in repo/ and its transcripts in claude/. Nothing is written there.
"""

import json
from pathlib import Path

from scratch import Scratch

from memory_rlm.core.project import Project


def project_stored_at(
    place: Scratch, team: Path, name: str, settings: str = "", vectors: bool = False
) -> Project:
    config = place.home / ".config/memory-rlm/config.toml"
    path = json.dumps(str(place.home / name))
    provider = "local" if vectors else "none"
    config.write_text(f'[embedding]\nprovider = "{provider}"\n[store]\npath = {path}\n{settings}')
    project = Project(str(team / "repo"))
    if not Path(project.store_path).is_relative_to(place.home):
        raise SystemExit(f"{team} sets its own store.path")
    return project


def imported(place: Scratch, team: Path, settings: str = "", vectors: bool = False) -> Project:
    project = project_stored_at(place, team, f"{team.name}.db", settings, vectors)
    transcripts = sorted(str(path) for path in team.glob("claude/*.jsonl"))
    Scratch(place.home, team / "repo").run("import", *transcripts)
    return project
