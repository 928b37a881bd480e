"""Say what a change to the notes did, for every way in alike."""

import copy
import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from memory_rlm.capture.quoting import block, one_line, summary
from memory_rlm.core.note import SUPERSEDED, Note
from memory_rlm.core.text import counted
from memory_rlm.notes import formatting
from memory_rlm.notes.forgetting import Forgotten
from memory_rlm.notes.ledger import Outcome
from memory_rlm.notes.upkeep import IDLE_DAYS, Consolidation
from memory_rlm.notes.vault.sharing import Report
from memory_rlm.notes.vault.writing import UNCHANGED
from memory_rlm.store.notes import Notebook

if TYPE_CHECKING:
    from memory_rlm.notes.vault.write_through import Edit

_VERBS = {
    "added": "add",
    "confirmed": "confirm",
    "updated": "update",
    "closed": "close",
    "known": "keep",
    "kept": "keep",
    "dismissed": "dismiss",
    "restored": "restore",
}
_MAX_PREVIEWED = 15


def outcome(result: Outcome, dry_run: bool = False) -> str:
    now = time.time()
    verb = f"Would {_VERBS[result.action]}" if dry_run else result.action.capitalize()
    text = formatting.line(result.note, now, 200, result.action, with_id=bool(result.note.number))
    lines = [f"{verb}: {text}"]
    lines += [
        f"  which supersedes {formatting.line(old, now, 200, SUPERSEDED)}"
        for old in result.superseded
    ]
    lines += [f"  may conflict with {formatting.line(n, now, 200)}" for n in result.conflicts]
    verb = "would write" if dry_run else "wrote"
    lines += [f"  {verb} {one_line(path)}" for path in result.written]
    return "\n".join(lines + [one_line(f"Note: {text}.") for text in result.warnings])


def document_edit(edit: "Edit", dry_run: bool) -> list[str]:
    """The diff is also the only record of replaced text that git does not have."""
    if not edit.diff:
        return [one_line(f"Unchanged: [{edit.section_id}] {edit.path} says that already.")]
    if edit.action == "append":
        verb = "Would append to" if dry_run else "Appended to"
    else:
        verb = "Would update" if dry_run else "Updated"
    now = "" if dry_run else f"; the section is now [{edit.section_id}]"
    return [one_line(f"{verb} {edit.path}{now}:"), *map(block, edit.diff)]


def document_edit_as_json(edit: "Edit", dry_run: bool) -> dict[str, Any]:
    action = {"append": "appended", "update": "updated"}[edit.action] if edit.diff else UNCHANGED
    return {
        "id": edit.section_id,
        "action": action,
        "written": [edit.path] if edit.diff else [],
        "diff": edit.diff,
        "dry_run": dry_run,
    }


def distilled(outcomes: list[Outcome], dry_run: bool) -> list[str]:
    """A note that was confirmed again and again has one line, which counts them."""
    entries: list[Outcome] = []
    latest: dict[str, int] = {}
    repeats: Counter[int] = Counter()
    for each in outcomes:
        is_plain = not (each.superseded or each.conflicts or each.written or each.warnings)
        if each.action == "confirmed" and is_plain and each.note.uid in latest:
            at = latest[each.note.uid]
            entries[at].note = each.note
            repeats[at] += 1
        else:
            latest[each.note.uid] = len(entries)
            entries.append(copy.copy(each))
    lines = []
    for at, each in enumerate(entries):
        first, newline, rest = outcome(each, dry_run).partition("\n")
        again = f", seen {counted(repeats[at], 'more time')}" if repeats[at] else ""
        lines.append(f"{first}{again}{newline}{rest}")
    return lines


def sharing(report: Report, dry_run: bool) -> str:
    lines = []
    for change in report.changes:
        verb = change.action.capitalize()
        if dry_run and change.action != UNCHANGED:
            verb = f"Would {change.action.removesuffix('d')}"
        lines.append(one_line(f"{verb} {change.note.id}: {change.path}"))
    if not dry_run and any(change.action != UNCHANGED for change in report.changes):
        lines.append("Look the change over and commit it; the team has it when they pull.")
    lines = lines or ["Nothing new to share."]
    if report.passed_over:
        lines.append(
            f"{counted(report.passed_over, 'other note')} (distilled, tasks or handoffs) can be "
            "shared by id or with --all."
        )
    return "\n".join(lines + [f"Note: {text}." for text in report.warnings])


def amount_forgotten(result: Forgotten) -> str:
    what = f"{counted(len(result.events), 'event')} and {counted(len(result.notes), 'note')}"
    if result.documents:
        whole = counted(len(result.documents), "whole document")
        what = f"{whole}, {what}" if result.events or result.notes else whole
    if result.passages:
        what += f", and {counted(result.passages, 'passage')} in other items"
    if result.edges:
        what += f", with {counted(result.edges, 'edge')} of the graph"
    if result.old_rows:
        what += f", and {counted(result.old_rows, 'row')} in the Rust memory-rlm's backup"
    return what


def forgotten(result: Forgotten, dry_run: bool) -> str:
    """Only a dry run shows the text."""
    warnings = [one_line(f"Note: {text}.") for text in result.warnings]
    count = len(result.events) + len(result.notes) + len(result.documents)
    if not (count or result.passages or result.edges or result.old_rows):
        return "\n".join(["Nothing in the memory matches.", *warnings])
    if not dry_run:
        return "\n".join([f"Forgot {amount_forgotten(result)}.", *warnings])
    items = formatting.listing(result.notes[:_MAX_PREVIEWED])
    items += [one_line(f"- [{key}] {name}") for key, name in result.documents.items()]
    items += [f"- [{e.id}] {summary(e, 100)}" for e in result.events[:_MAX_PREVIEWED]]
    items = items[:_MAX_PREVIEWED]
    if count > len(items):
        items.append(f"- and {count - len(items):,} more")
    return "\n".join([f"Would forget {amount_forgotten(result)}:", *items, *warnings])


def consolidation(report: Consolidation, merged: bool) -> list[str]:
    lines = [f"Merged {counted(len(g) - 1, 'exact repeat')} into {g[0].id}." for g in report.exact]
    for group in report.near:
        heading = (
            f"Merged into {group[0].id}:"
            if merged
            else f"Near-duplicates; merging would keep {group[0].id}:"
        )
        lines += [heading, *formatting.listing(group)]
    if report.idle:
        lines += [f"Handoffs idle for {IDLE_DAYS} days:", *formatting.listing(report.idle)]
    return lines or ["No near-duplicates and no idle handoffs."]


def folders(counts: dict[str, int]) -> list[str]:
    lines = [one_line(f"{name}: {counted(n, 'note')}") for name, n in counts.items()]
    return lines or ["No note is in a folder."]


def renamed_folder(count: int) -> str:
    return f"Moved {counted(count, 'note')}."


def deleted_folder(count: int, with_notes: bool) -> str:
    return f"{'Forgot' if with_notes else 'Moved up'} {counted(count, 'note')}."


def note_as_json(book: Notebook, note: Note) -> dict[str, Any]:
    return formatting.as_json(book, note) | {"cautions": formatting.cautions(note)}


def outcome_as_json(result: Outcome) -> dict[str, Any]:
    """A note that a dry run would add has no id."""
    fields: dict[str, Any] = {
        "id": result.note.id if result.note.number else None,
        "action": result.action,
        "superseded": [note.id for note in result.superseded],
    }
    if result.written:
        fields["written"] = result.written
    if result.warnings:
        fields["warnings"] = result.warnings
    return fields


def sharing_as_json(report: Report) -> dict[str, Any]:
    notes = [{"id": c.note.id, "action": c.action, "path": c.path} for c in report.changes]
    return {"notes": notes, "warnings": report.warnings}


def forgotten_as_json(item_id: str | None, result: Forgotten, dry_run: bool) -> dict[str, Any]:
    return {
        "id": item_id,
        "events": [event.id for event in result.events],
        "notes": [note.id for note in result.notes],
        "dry_run": dry_run,
        "warnings": result.warnings,
        "documents": list(result.documents),
    }
