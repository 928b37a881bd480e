"""Show notes as text or as plain values."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence

from memory_rlm.capture.quoting import age, clipped, iso_time, local_time, one_line
from memory_rlm.core.note import ACTIVE, BASES, CHANGED, GONE, TEAM, WITHDRAWN, Evidence, Note
from memory_rlm.core.text import exact_key
from memory_rlm.store.notes import Notebook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VOICES = {
    "user": "user",
    "command": "observed",
    "assistant": "assistant",
    "explicit": "saved",
    TEAM: "team",
}
_STALE = {CHANGED: "its code has changed since", GONE: "its code is gone"}
_MAX_SHOWN = 8
# fmt: off
_PLAIN_FIELDS = (
    "id", "kind", "text", "status", "subject", "reason", "tags", "folder", "metadata", "confidence",
    "pinned", "reach", "branch", "files", "symbols", "session_id",
)
# fmt: on


def cautions(note: Note) -> list[str]:
    """Why the note may not hold in this checkout."""
    found = []
    if note.here.freshness in _STALE:
        found.append(_STALE[note.here.freshness])
    if note.here.unmerged:
        found.append(f"from branch {clipped(note.branch or '', 80)[0]}, not merged here")
    if note.here.still_holds:
        found.append("reversed on a branch that is not merged here")
    return found


def written_by(author: str | None) -> str:
    return f", written by “{clipped(author, 60)[0]}”" if author else ""


def attribution(note: Note, words: dict[str, str] = BASES) -> str:
    if note.basis == TEAM:
        return words[TEAM] + written_by(note.author)
    first = note.evidence[0]
    if first.saved:
        is_reworded = first.basis == "user" and exact_key(note.text) not in exact_key(first.quote)
    else:
        is_edited = bool(note.metadata.get("edited")) and note.basis != "explicit"
        is_reworded = is_edited or note.metadata.get("worded_by") == "llm"
    return f"{words[note.basis]}, reworded" if is_reworded else words[note.basis]


def standing(note: Note) -> list[str]:
    """Where and for how long it holds, if that is not as usual."""
    labels = cautions(note)
    if note.shared and note.basis != TEAM and note.state != WITHDRAWN:
        labels.append("shared")
    if note.pinned:
        labels.append("pinned")
    if note.reach == "user":
        labels.append("all projects")
    elif note.reach == "session":
        labels.append("this session only")
    if note.expires:
        labels.append(f"until {local_time(note.expires)}")
    return labels


def filing(note: Note) -> list[str]:
    filed = [f"in {note.folder}"] if note.folder else []
    return filed + [f"#{tag}" for tag in note.tags[:_MAX_SHOWN]]


def line(
    note: Note, now: float, limit: int = 400, implied: str = ACTIVE, with_id: bool = True
) -> str:
    """A note on one line. Its status is named unless it is active or the `implied` one."""
    labels = [attribution(note, VOICES), age(note.confirmed, now), *standing(note)]
    kind = note.kind.replace("_", " ")
    if note.status not in (ACTIVE, implied):
        kind = f"{note.status.upper()} {kind}"
    if note.kind == "handoff" and note.subject:
        kind += f" “{clipped(note.subject, 60)[0]}”"
    text = note.full_text
    if text != note.text and note.text[-1:].isalnum():
        text = f"{note.text}.{text.removeprefix(note.text)}"  # The reason follows on this line.
    shown = f"{kind} ({', '.join(labels)}): “{clipped(text, limit)[0]}”"
    return f"{shown} [{note.id}]" if with_id else shown


def listing(notes: Sequence[Note]) -> list[str]:
    now = time.time()
    return [one_line(f"- {line(note, now)} {' '.join(filing(note))}") for note in notes]


def _events(book: Notebook, piece: Evidence) -> list[int]:
    # Imported here, since the hooks load this module.
    from memory_rlm.notes import citing

    return citing.events_of(book.db, piece)


def whole(book: Notebook, note: Note, quoted_text: str) -> str:
    successor = book.successor(note)
    about = [f"{a['symbol']} in {a['file']}".removeprefix(" in ") for a in note.anchors or ()]
    facts = {
        "Status": note.status + (f" by {successor.id}" if successor and not note.is_active else ""),
        "Subject": note.subject,
        "Reach": note.reach + (f", until {local_time(note.expires)}" if note.expires else ""),
        "Confidence": f"{note.confidence:.2f}" + (", pinned" if note.pinned else ""),
        "Branch": note.branch,
        "Folder": note.folder,
        "In the vault": note.shared and note.shared["path"],
        "Tags": ", ".join(note.tags),
        "About": ", ".join(about or note.files + note.symbols),
        "Here": "; ".join(cautions(note)) or note.here.freshness,
        "Metadata": json.dumps(note.metadata, ensure_ascii=False) if note.metadata else "",
    }
    lines = [f"[{note.id}] {note.kind}", quoted_text]
    lines += [f"{name}: {clipped(value, 400)[0]}" for name, value in facts.items() if value]
    lines.append("Evidence:")
    for piece in note.evidence[:1] + note.evidence[1:][1 - _MAX_SHOWN :]:
        said = f": “{clipped(piece.quote, 300)[0]}”" if piece.quote else ""
        events = "".join(f" [e{number}]" for number in _events(book, piece)[:_MAX_SHOWN])
        source = BASES[piece.basis] + written_by(piece.author)
        lines.append(f"- {source}, {local_time(piece.time)}{said}{events}")
    if note.earlier:
        lines.append("Earlier text:")
        lines += [
            f"- until {local_time(version['until'])}: “{clipped(version['text'], 300)[0]}”"
            for version in note.earlier[-_MAX_SHOWN:]
        ]
    return "\n".join(lines)


def _evidence_as_json(book: Notebook, piece: Evidence) -> dict[str, Any]:
    fields = piece.as_dict()
    fields.pop("remote_events", None)
    events = [f"e{number}" for number in _events(book, piece)]
    return fields | {"time": iso_time(piece.time), "events": events}


def as_json(book: Notebook, note: Note) -> dict[str, Any]:
    successor = book.successor(note) if note.superseded_by else None
    return {name: getattr(note, name) for name in _PLAIN_FIELDS} | {
        "basis": note.basis,
        "author": note.author or None,
        "shared": note.shared and note.shared["path"],
        "freshness": note.here.freshness,
        "unmerged": note.here.unmerged,
        "anchors": [{"file": a["file"], "symbol": a["symbol"] or None} for a in note.anchors or ()],
        "superseded_by": successor and successor.id,
        "created": iso_time(note.created),
        "confirmed": iso_time(note.confirmed),
        "expires": note.expires and iso_time(note.expires),
        "evidence": [_evidence_as_json(book, piece) for piece in note.evidence],
        "earlier": [version | {"until": iso_time(version["until"])} for version in note.earlier],
    }
