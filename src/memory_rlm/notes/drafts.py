"""What a person or an agent gives for a note: checked, cleaned, and put into the note."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from memory_rlm.core import paths, times
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import KINDS, MAX_TEXT_LENGTH, REACHES, Note
from memory_rlm.core.project import Project
from memory_rlm.core.redact import first_secret, has_unclosed_private, scrub

_DEFAULT_LIFETIME = "1d"


@dataclass
class Draft:
    """What the caller gave. None leaves a field as it is."""

    text: str | None = None
    kind: str | None = None
    subject: str | None = None
    reason: str | None = None
    tags: Sequence[str] | None = None
    folder: str | None = None
    metadata: dict[str, Any] | None = None
    confidence: float | None = None
    pinned: bool | None = None
    reach: str | None = None
    expires: str | None = None
    files: Sequence[str] | None = None
    symbols: Sequence[str] | None = None


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    spelled = value.strip().lower().replace("-", "_").replace(" ", "_")
    if spelled not in choices:
        raise MemoryRlmError(f"{name} must be one of {', '.join(choices)}")
    return spelled


def folder_path(typed: str) -> str:
    parts = [part.strip() for part in typed.replace("\\", "/").split("/") if part.strip()]
    if any(part in (".", "..") for part in parts):
        raise MemoryRlmError("a folder is a path such as design/api, without . or ..")
    return "/".join(parts)


def is_in_folder(note: Note, folder: str) -> bool:
    return f"{note.folder}/".startswith(f"{folder}/")


def within_limit(name: str, text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise MemoryRlmError(
            f"the {name} is longer than {MAX_TEXT_LENGTH:,} characters; nothing was saved"
        )
    return text


def cleaned(project: Project, name: str, value: Any) -> Any:
    """The value without private spans. A secret is refused, so that the writer knows."""
    if isinstance(value, dict):
        cleaned(project, name, json.dumps(value, ensure_ascii=False, indent=0))
        return {
            cleaned(project, name, key): cleaned(project, name, item) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [cleaned(project, name, item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise MemoryRlmError(f"the {name} holds {value}, which is no number")
    if not isinstance(value, str):
        return value
    within_limit(name, value)
    if secret := first_secret(value, project.config.capture_secret_patterns):
        raise MemoryRlmError(
            f"line {secret[1]} of the {name} holds a secret ({secret[0]}); nothing was saved. "
            "Say where the secret is kept instead."
        )
    if has_unclosed_private(value):
        raise MemoryRlmError(
            f"the {name} has a <private> that is never closed, which would hide all that follows; "
            "nothing was saved. Close it with </private>, or put the tag in backticks."
        )
    return scrub(value, 2 * MAX_TEXT_LENGTH).strip()


def apply(project: Project, draft: Draft, note: Note) -> None:
    given = {
        field.name: cleaned(project, field.name, value)
        for field in fields(draft)
        if (value := getattr(draft, field.name)) is not None
    }
    for name, choices in (("kind", KINDS), ("reach", REACHES)):
        if name in given:
            given[name] = one_of(name, given[name], choices)
    if not 0 <= given.get("confidence", 1) <= 1:
        raise MemoryRlmError("confidence must be from 0 to 1")
    if "folder" in given:
        given["folder"] = folder_path(given["folder"])
    if "tags" in given:
        given["tags"] = list(dict.fromkeys(tag.lstrip("#").lower() for tag in given["tags"] if tag))
    if "files" in given:
        given["files"] = [paths.as_stored(project, path) for path in given["files"]]
    if "metadata" in given:
        merged = note.metadata | given["metadata"]
        given["metadata"] = {key: value for key, value in merged.items() if value is not None}
    lifetime = given.pop("expires", "")
    if lifetime and given.setdefault("reach", "temporary") != "temporary":
        raise MemoryRlmError("only a note with the reach temporary can expire")
    vars(note).update(given)
    if note.reach != "temporary":
        note.expires = None
    elif lifetime or not note.expires:
        note.expires = times.parse_future(lifetime or _DEFAULT_LIFETIME, "expires")
    if note.text in ("", "[private]"):
        raise MemoryRlmError("the note's text is empty")
    if note.reach == "session" and not note.session_id:
        raise MemoryRlmError("a note for one session needs a session, and none is recorded")
