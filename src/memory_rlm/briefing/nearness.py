"""What is near a prompt in meaning, as a hook has it from the server that holds the vectors."""

from __future__ import annotations

from sqlite3 import Connection

from memory_rlm.store import history

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memory_rlm.core.project import Project

    # From a project's folder and a prompt to what `semantic.of_prompt` gives, if anything.
    Ask = Callable[[str, str], dict[str, Any] | None]


class Nearness:
    """From 0 to 1, by a passage's key, a piece's number and a note's uid."""

    def __init__(self, project: Project, db: Connection, text: str, ask: Ask | None) -> None:
        self.events: dict[int, float] = {}
        self.works: dict[int, float] = {}
        self.notes: dict[str, float] = {}
        # The last event that has a vector. Nothing is known of later ones.
        self.through = 0
        # The model reads English, and finds any two texts in another script alike.
        is_readable = 2 * len(text.encode("ascii", "ignore")) > len(text)
        if not (ask and project.config.recall_by_meaning and is_readable):
            return
        answer = ask(project.work_folder, text)
        if not answer:
            project.log("debug", "the server gave no nearness, or none in time")
            return
        self.notes = answer["notes"]
        if answer["lineage"] == history.lineage(db):
            self.events = {int(number): value for number, value in answer["events"].items()}
            self.works = {int(number): value for number, value in answer["works"].items()}
            self.through = answer["through"]
