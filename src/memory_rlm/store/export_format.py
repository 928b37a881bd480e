"""The records of an export, which may have been edited by hand. Importing this is slow."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memory_rlm.core import event, note
from memory_rlm.core.errors import BadInput

# A larger number would overflow in a date.
Number = Annotated[int | float, Field(gt=-1e11, lt=1e11)]
Integer = Annotated[int, Field(gt=-(10**11), lt=10**11)]


class Model(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class Forgotten(Model):
    digest: str
    time: Number
    reach: Literal[*note.REACHES] | None = None  # type: ignore[valid-type]


class Session(Model):
    id: str
    started: Number
    last_active: Number
    ended: Number | None = None
    summary: str | None = None
    summary_by: str | None = None


class Inherited(Model):
    session_id: str
    event: Integer
    rewound: bool
    is_fork: bool


class Event(Model):
    session_id: str
    time: Number
    type: Literal[*event.TYPES]  # type: ignore[valid-type]
    text: str
    files: list[str]
    detail: dict[str, Any]
    seen: Integer
    number: Integer
    branch: str | None = None
    agent: str | None = None
    source_id: str | None = None
    turn: str | None = None


class Detail(Model):
    """The keys of an event's detail whose types are relied on. It may have any others."""

    question: str = ""
    rejected: str = ""
    task: str = ""
    status: str = ""
    subject: str = ""
    sender: str = ""
    command_length: Integer = 0
    symbols: list[str] = []
    quotes: list[int] = []


class Evidence(Model):
    basis: Literal[*note.BASES]  # type: ignore[valid-type]
    time: Number
    quote: str
    events: list[int]
    session_id: str | None = None
    author: str | None = None
    remote_events: list[Annotated[list[Number], Field(min_length=2, max_length=2)]] | None = None
    saved: bool | None = None


class Version(Model):
    text: str
    until: Number


class Anchor(Model):
    file: str
    symbol: str
    hash: str
    certain: bool


class Sharing(Model):
    path: str
    digest: str
    state: str
    own: str
    has_id: bool
    has_slip: bool


class Note(Model):
    kind: Literal[*note.KINDS]  # type: ignore[valid-type]
    reach: Literal[*note.REACHES]  # type: ignore[valid-type]
    uid: str
    number: Integer
    text: str
    subject: str
    reason: str
    folder: str
    state: str
    evidence: list[Evidence] = Field(min_length=1)
    earlier: list[Version]
    tags: list[str]
    files: list[str]
    symbols: list[str]
    metadata: dict[str, Any]
    confidence: Number
    updated: Number
    pinned: bool
    expires: Number | None = None
    branch: str | None = None
    superseded_by: str | None = None
    dismissed_from: str | None = None
    retired_by: str | None = None
    conflicts: list[str] | None = None
    anchors: list[Anchor] | None = None
    shared: Sharing | None = None


class Document(Model):
    collection: str
    path: str
    origin: str
    modified: Number
    text: str | None = None


class Edge(Model):
    source: str
    relation: str
    target: str
    suppressed: bool
    time: Number


def checked(model: type[Model], record: dict[str, Any]) -> dict[str, Any]:
    """Return the model's fields of a record, or raise an error that names the faulty one."""
    try:
        return model.model_validate(record).model_dump()
    except ValidationError as error:
        # A number is tried as each of these types, which the location then ends with.
        names = [str(part) for part in error.errors()[0]["loc"] if part not in ("int", "float")]
        field = ".".join(names)
        raise BadInput(f"this {model.__name__.lower()}'s {field} is missing or not valid") from None
