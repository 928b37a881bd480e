"""An event: one thing that happened in a session."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REQUEST = "request"
EXPLANATION = "explanation"
CODE_EDIT = "code_edit"
FILE_READ = "file_read"
BASH_CMD = "bash_cmd"
ERROR = "error"
PLAN = "plan"
CHECKPOINT = "checkpoint"
TITLE = "title"
TYPES = (REQUEST, EXPLANATION, CODE_EDIT, FILE_READ, BASH_CMD, ERROR, PLAN, CHECKPOINT, TITLE)

# How an event was seen. One event can carry several bits.
BY_HOOK = 1
BY_TRANSCRIPT = 2
BY_LEGACY = 4

# Senders of a prompt that is no person's.
SCRIPT = "script"
SDK = "sdk"
SCHEDULER = "scheduler"

CLAUDE_CODE = "claude-code"
# In the id of a call to which hooks give none: the record's id, if known, and then a checksum.
CALL_KEY_MARK = "~~"
UNNAMED_AGENT = "subagent"
# Stands in a text for a passage that was erased.
FORGOTTEN = "[forgotten]"
OLD_TEXT_MARK = "\n--- old\n"
NEW_TEXT_MARK = "\n+++ new\n"
TODO_MARKS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


def short_id(session_id: str) -> str:
    """Enough to name a session by. The ids of Codex and OpenCode begin with their time."""
    begins_with_time = session_id.startswith("ses_") or session_id[13:15] == "-7"
    return session_id[: 13 if begins_with_time else 8]


class Event:
    """`detail` holds what is particular to a type; docs/architecture.md lists its keys."""

    __slots__ = (
        "agent",
        "branch",
        "detail",
        "files",
        "number",
        "seen",
        "session_id",
        "source_id",
        "text",
        "time",
        "turn",
        "type",
    )

    def __init__(
        self,
        session_id: str,
        time: float,
        type: str,
        text: str,
        files: list[str] | None = None,
        branch: str | None = None,
        agent: str | None = None,
        source_id: str | None = None,
        turn: str | None = None,
        detail: dict[str, Any] | None = None,
        seen: int = BY_HOOK,
        number: int = 0,
    ) -> None:
        self.session_id = session_id
        self.time = time
        self.type = type
        self.text = text
        self.files = files or []
        self.branch = branch
        self.agent = agent
        self.source_id = source_id
        self.turn = turn
        self.detail = detail or {}
        self.seen = seen
        self.number = number

    def __repr__(self) -> str:
        return f"<{self.id} {self.type} {self.text[:60]!r}>"

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

    @property
    def id(self) -> str:
        return f"e{self.number}"

    @property
    def is_plain(self) -> bool:
        """A typed prompt or a written plan, as against an answer, a rejection or a to-do."""
        return self.detail.keys().isdisjoint(("question", "rejected", "todos", "task"))

    @property
    def sender(self) -> str | None:
        """For a prompt that the host marked as no person's, what sent it."""
        return self.detail.get("sender")

    @property
    def client(self) -> str:
        """The coding agent in which it happened. `agent` is a subagent of that."""
        return str(self.detail.get("client", CLAUDE_CODE))

    @property
    def is_rewound(self) -> bool:
        """The person went back to before it, so it no longer holds."""
        return "rewound" in self.detail

    @property
    def still_stands(self) -> bool:
        """It was not rewound, and forgetting has left something of it."""
        is_erased = FORGOTTEN in self.text and not self.text.replace(FORGOTTEN, "").strip(" \n.,!")
        return not (is_erased or self.is_rewound)

    @property
    def command(self) -> str:
        """The shell command, which is stored as `$ command` above its output."""
        return self.text[2 : 2 + self.detail.get("command_length", 0)]

    @property
    def output(self) -> str:
        length = self.detail.get("command_length")
        return self.text[3 + length :] if length else self.text

    @property
    def changes(self) -> list[tuple[str, str]]:
        """An edit's pairs of old and new text."""
        pairs = []
        for part in self.text.split(OLD_TEXT_MARK):
            old, mark, new = part.partition(NEW_TEXT_MARK)
            if mark:
                pairs.append((old if OLD_TEXT_MARK in self.text else "", new))
        return pairs
