"""A note: something that is known, with what it rests on."""

from __future__ import annotations

import os
import re
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Anchor(TypedDict):
        """What a note is tied to. `symbol` is empty for a whole file, `hash` for its mere being."""

        file: str
        symbol: str
        hash: str
        certain: bool

    class Sharing(TypedDict):
        """A note's file in the vault, as last seen. `own` is a digest of the user's own wording."""

        path: str
        digest: str
        has_id: bool
        has_slip: bool
        state: str
        own: str
else:
    Anchor = Sharing = dict

MAX_TEXT_LENGTH = 20_000
_NOTE_ID = r"(?<![\w./\\-])[nu][1-9][0-9]*(?![\w/-]|\.\w)"
# These are also the names of types.
_INTEGER_TYPES = ("u8", "u16", "u32", "u64", "u128")

KNOWLEDGE_KINDS = ("decision", "convention", "preference", "fix", "dead_end", "fact")
RULE_KINDS = ("convention", "preference")
WORK_KINDS = ("task", "debt", "handoff")
KINDS = KNOWLEDGE_KINDS + WORK_KINDS
REACHES = ("project", "user", "session", "temporary")

ACTIVE = "active"
# A guess that waits for review. It is never injected.
SUGGESTED = "suggested"
DISMISSED = "dismissed"
SUPERSEDED = "superseded"
CLOSED = "closed"
EXPIRED = "expired"
# Shared, but its file is not in this checkout.
WITHDRAWN = "withdrawn"

CURRENT = "current"
CHANGED = "changed"
GONE = "gone"

TEAM = "team"
# What a piece of evidence is, and how that is put in words.
BASES = {
    "user": "said by the user",
    "command": "confirmed by a command",
    "assistant": "stated by the assistant",
    "explicit": "saved explicitly",
    TEAM: "shared by the team",
}


class Evidence:
    """`saved` marks what the assistant saved on purpose, in its own name or the user's."""

    __slots__ = (
        "author",
        "basis",
        "events",
        "quote",
        "remote_events",
        "saved",
        "session_id",
        "time",
    )

    def __init__(
        self,
        basis: str,
        time: float,
        quote: str = "",
        events: list[int] | None = None,
        session_id: str | None = None,
        author: str | None = None,
        saved: bool | None = None,
        remote_events: list[list[float]] | None = None,
    ) -> None:
        # The number and time of each cited event, while the note is outside the event's project.
        self.remote_events = remote_events or []
        self.saved = bool(saved)
        self.author = author or ""
        self.basis = basis
        self.time = time
        self.quote = quote
        self.events = events or []
        self.session_id = session_id

    def as_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__slots__}
        for name in ("author", "remote_events", "saved"):
            if not fields[name]:
                del fields[name]
        return fields

    @property
    def is_deliberate(self) -> bool:
        """Someone saved or confirmed it, as against its being distilled."""
        return self.saved or self.basis == "explicit"


class Standing:
    """How a note stands in the checkout at hand. It is worked out for showing, and never stored."""

    freshness: str | None = None
    unmerged = False
    still_holds = False


class Note:
    """`number` is its id in one database; `uid` follows it through exports and backups."""

    def __init__(
        self,
        kind: str,
        text: str,
        evidence: list[Evidence],
        *,
        subject: str = "",
        reason: str = "",
        tags: list[str] | None = None,
        folder: str = "",
        metadata: dict[str, Any] | None = None,
        confidence: float = 1.0,
        pinned: bool = False,
        reach: str = "project",
        expires: float | None = None,
        branch: str | None = None,
        files: list[str] | None = None,
        symbols: list[str] | None = None,
        anchors: list[Anchor] | None = None,
        state: str = ACTIVE,
        superseded_by: str | None = None,
        earlier: list[dict[str, Any]] | None = None,
        updated: float = 0,
        uid: str = "",
        number: int = 0,
        shared: Sharing | None = None,
        conflicts: list[str] | None = None,
        dismissed_from: str | None = None,
        retired_by: str | None = None,
    ) -> None:
        self.kind = kind
        self.text = text
        self.evidence = evidence
        self.subject = subject
        self.reason = reason
        self.tags = tags or []
        self.folder = folder
        self.metadata = metadata or {}
        self.confidence = confidence
        self.pinned = pinned
        self.reach = reach
        self.expires = expires
        self.branch = branch
        self.files = files or []
        self.symbols = symbols or []
        # None until the note has been tied to the code.
        self.anchors = anchors
        self.here = Standing()
        self.state = state
        self.superseded_by = superseded_by
        self.earlier = earlier or []
        self.updated = updated or self.confirmed
        self.uid = uid or os.urandom(8).hex()
        self.number = number
        self.shared = shared
        # The uids of the notes that it may contradict, until someone has looked.
        self.conflicts = conflicts or []
        # The state to which undoing a dismissal returns.
        self.dismissed_from = dismissed_from
        # `words`, `request` or `llm`. Releases up to 0.4.0 did not record why.
        self.retired_by = retired_by

    def __repr__(self) -> str:
        return f"<{self.id} {self.kind} {self.status} {self.text[:60]!r}>"

    def as_dict(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if name != "here"}
        for name in ("shared", "conflicts", "dismissed_from", "retired_by"):
            if not stored[name]:
                del stored[name]
        return stored | {"evidence": [piece.as_dict() for piece in self.evidence]}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Note:
        fields = fields | {"evidence": [Evidence(**piece) for piece in fields["evidence"]]}
        return cls(**fields)

    @property
    def id(self) -> str:
        return f"{'u' if self.reach == 'user' else 'n'}{self.number}"

    @property
    def status(self) -> str:
        lapsed = self.expires is not None and self.expires <= time.time()
        state = ACTIVE if self.here.still_holds else self.state
        return EXPIRED if lapsed and state == ACTIVE else state

    @property
    def is_active(self) -> bool:
        return self.status == ACTIVE

    @property
    def basis(self) -> str:
        return self.evidence[0].basis

    @property
    def is_deliberate(self) -> bool:
        return self.evidence[0].is_deliberate

    @property
    def is_vouched_for(self) -> bool:
        """Someone has saved, confirmed, edited, pinned, filed or shared it."""
        is_handled = self.pinned or self.shared or self.tags or self.folder
        return bool(is_handled) or any(piece.is_deliberate for piece in self.evidence)

    @property
    def is_knowledge(self) -> bool:
        """It holds or once held, as against a guess or a note that was thrown out."""
        return self.state not in (SUGGESTED, DISMISSED)

    @property
    def author(self) -> str:
        """Whom a team note's file names."""
        return self.evidence[0].author

    @property
    def session_id(self) -> str | None:
        return self.evidence[0].session_id

    @property
    def created(self) -> float:
        return min(piece.time for piece in self.evidence)

    @property
    def confirmed(self) -> float:
        return max(piece.time for piece in self.evidence)

    @property
    def is_outlived(self) -> bool:
        """The code that it is about is gone, or a mere remark's has changed. It is not injected."""
        is_remark = self.kind in ("fact", "fix") and not self.is_vouched_for
        stale = (GONE, CHANGED) if is_remark else (GONE,)
        return self.here.freshness in stale and not self.pinned

    @property
    def command(self) -> str:
        """The build, test or lint command that it records, if it does."""
        command = self.metadata.get("command")
        return command if self.basis == "command" and isinstance(command, str) else ""

    @property
    def is_standing(self) -> bool:
        """A standing rule does not fade with age."""
        return self.pinned or self.kind in RULE_KINDS

    @property
    def full_text(self) -> str:
        reason = self.reason if self.reason not in self.text else ""
        return f"{self.text}\nReason: {reason}" if reason else self.text

    @property
    def named_ids(self) -> list[str]:
        """What its text has that looks like a note's id."""
        text = self.full_text
        found = dict.fromkeys(re.findall(_NOTE_ID, text))
        return [each for each in found if each not in _INTEGER_TYPES or f"[{each}]" in text]

    def is_visible_in(self, session_id: str | None) -> bool:
        return self.reach != "session" or self.session_id == session_id

    def is_about(self, path: str) -> bool:
        """`path` is a file, a folder, or the last parts of either."""
        return any(f"/{path}/" in f"/{own}/" for own in self.all_files)

    def covers(self, path: str) -> bool:
        """Whether it is tied to this file, or to a folder that the file is in."""
        return path in self.all_files or any(path.startswith(f"{own}/") for own in self.files)

    @property
    def all_files(self) -> list[str]:
        return list(dict.fromkeys(self.files + [anchor["file"] for anchor in self.anchors or ()]))
