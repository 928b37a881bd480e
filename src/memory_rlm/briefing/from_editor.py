"""Pass on the selection that the person left in their editor for this prompt."""

from __future__ import annotations

import sqlite3

from memory_rlm.briefing import receipts
from memory_rlm.briefing.layout import Item, tagged
from memory_rlm.core.event import Event
from memory_rlm.core.project import Project
from memory_rlm.editor import selection


def inject(project: Project, db: sqlite3.Connection, prompt: Event) -> str:
    if not (described := selection.take(project)):
        return ""
    text = tagged(described)
    entries = [Item(text).entry("", "Selection from the editor")]
    try:
        receipts.add(
            db, prompt.session_id, None, receipts.SELECTION, prompt.time, len(text), entries
        )
    except sqlite3.OperationalError as error:
        # It has been taken, so it must still arrive.
        project.log("warning", f"cannot keep a receipt for the selection: {error}")
    return text
