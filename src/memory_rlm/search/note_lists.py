"""List notes by kind, tag, folder, reach and confidence, or by a query."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memory_rlm.capture.quoting import one_line
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.note import ACTIVE, KINDS, REACHES, SUGGESTED, Note
from memory_rlm.core.project import Project
from memory_rlm.notes.drafts import folder_path, is_in_folder, one_of
from memory_rlm.search import ranking
from memory_rlm.store import words
from memory_rlm.store.notes import Notebook

_MAX_KNOWN = 20


@dataclass(frozen=True)
class NoteFilter:
    query: str | None = None
    kinds: Sequence[str] = ()
    tag: str | None = None
    folder: str | None = None
    reach: str | None = None
    min_confidence: float = 0
    inactive_too: bool = False
    suggested: bool = False
    since: float = 0


def select(project: Project, book: Notebook, wanted: NoteFilter) -> list[Note]:
    """The best first: active before inactive, then by match, then by rank."""
    kinds = [one_of("kind", kind, KINDS) for kind in wanted.kinds] or KINDS
    reaches = [one_of("reach", wanted.reach, REACHES)] if wanted.reach else REACHES
    if not 0 <= wanted.min_confidence <= 1:
        raise MemoryRlmError("the least confidence must be from 0 to 1")
    folder = folder_path(wanted.folder or "")
    if wanted.query and wanted.query.strip():
        matches = book.matching(words.phrases(wanted.query))
    else:
        matches = [(note, 1.0) for note in book.all()]
    status = SUGGESTED if wanted.suggested else ACTIVE
    now = time.time()
    matches.sort(
        key=lambda m: (
            m[0].status != ACTIVE,
            -m[1],
            -ranking.note_score(project.config, m[0], now, ()),
        )
    )
    return [
        note
        for note, _ in matches
        if ((wanted.inactive_too and not wanted.suggested) or note.status == status)
        and note.kind in kinds
        and note.reach in reaches
        and note.confirmed >= wanted.since
        and note.confidence >= wanted.min_confidence
        and (not wanted.tag or wanted.tag.lstrip("#").lower() in note.tags)
        and (not folder or is_in_folder(note, folder))
    ]


def _unknown(name: str, wanted: str, known: Counter[str]) -> str:
    names = [each for each, _ in known.most_common(_MAX_KNOWN)]
    listed = ", ".join(sorted(names))
    if len(known) > len(names):
        listed += f" and {len(known) - len(names):,} more"
    advice = f"the {name}s are {listed}" if known else "none is in use yet"
    return one_line(f"There is no {name} {wanted[:80]!r}; {advice}.")


def unknown_filter(book: Notebook, wanted: NoteFilter) -> str:
    """If no note at all has the tag or the folder, what to tell the person."""
    notes = book.all() if wanted.tag or wanted.folder else []
    tags = Counter(tag for note in notes for tag in note.tags)
    if wanted.tag and wanted.tag.lstrip("#").lower() not in tags:
        return _unknown("tag", wanted.tag, tags)
    folder = folder_path(wanted.folder or "")
    if folder and not any(is_in_folder(note, folder) for note in notes):
        return _unknown("folder", folder, Counter(note.folder for note in notes if note.folder))
    return ""
