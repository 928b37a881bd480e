"""Ask the model, once in a session at most, whether the prompt just typed holds a lasting rule."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from memory_rlm.core.event import Event

_MAX_PROMPT = 1000
# Reading a prompt for statements takes longer than the rest of the hook, so few are read.
TRIGGERS = (
    r"(?i)\b(?:always|never|prefere?|rather|remember|in mind|future|convention|existing|anymore|"
    r"(?:don'?t|do not) (?:leave|use|mock|hardcode|duplicate|amend|skip|want)|"
    r"we (?:only|should|use|don'?t|do not))\b"
)


def after(db: Connection, prompt: Event) -> str:
    """The line to inject, if any. A statement that is certain becomes a note without help."""
    if prompt.sender or len(prompt.text) > _MAX_PROMPT or not re.search(TRIGGERS, prompt.text):
        return ""
    from memory_rlm.briefing import receipts

    if receipts.exists(db, prompt.session_id, receipts.SUGGESTION):
        return ""
    from memory_rlm.briefing.layout import Item, tagged
    from memory_rlm.capture import authorship
    from memory_rlm.capture.quoting import clipped
    from memory_rlm.notes.distilling import statements

    found = statements.from_user(authorship.typed(prompt))
    if not found or any(statement.is_certain for statement in found):
        return ""
    text = tagged(
        f"If “{clipped(found[0].quote, 200)[0]}” is meant to outlast this task, save it with "
        "memory_remember and quote the user. If not, do not mention this."
    )
    entry = Item(text, ids=[prompt.id]).entry("")
    receipts.add(db, prompt.session_id, None, receipts.SUGGESTION, prompt.time, len(text), [entry])
    return text
