"""Where and when something happened: what a payload and a transcript record have in common."""

from __future__ import annotations

from memory_rlm.core.event import Event
from memory_rlm.core.paths import relative
from memory_rlm.core.redact import scrub

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memory_rlm.core.project import Project


class EventContext:
    __slots__ = (
        "agent",
        "branch",
        "client",
        "config",
        "excluded_globs",
        "roots",
        "seen",
        "sender",
        "session_id",
        "time",
        "turn",
    )

    def __init__(
        self,
        project: Project,
        roots: list[str],
        session_id: str,
        time: float,
        seen: int,
        branch: str | None,
        agent: str | None,
        turn: str | None,
    ) -> None:
        self.config = project.config
        self.excluded_globs: list[str] | None = None
        self.roots = roots
        self.session_id = session_id
        self.time = time
        self.seen = seen
        self.branch = branch
        self.agent = agent
        self.turn = turn
        # What sends this context's prompts, unless a person does.
        self.sender: str | None = None
        # The coding agent, unless it is Claude Code.
        self.client = ""

    def clean(self, text: str, limit: int) -> str:
        return scrub(text, limit, self.config.capture_secret_patterns)

    def path(self, path: str) -> str:
        return self.clean(relative(path[:4000], self.roots), 1000)

    def event(
        self,
        event_type: str,
        clean_text: str,
        source_id: str | None,
        files: list[str] | None = None,
        detail: dict[str, Any] | None = None,
    ) -> Event:
        if self.client:
            detail = {**(detail or {}), "client": self.client}
        return Event(
            self.session_id,
            self.time,
            event_type,
            clean_text,
            files,
            self.branch,
            self.agent,
            source_id,
            self.turn,
            detail,
            self.seen,
        )
