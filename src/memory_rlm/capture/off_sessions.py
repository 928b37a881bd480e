"""Keep what a session did with the memory off out of every reading of transcripts."""

from __future__ import annotations

import re

from memory_rlm.core import switch
from memory_rlm.core.event import BY_HOOK, CLAUDE_CODE
from memory_rlm.store.history import OF_SESSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from memory_rlm.core.event import Event

_ID = rb'"(?:uuid|id)": ?"([^"]{8,100})"'


def _ids_in(transcript: str) -> set[str]:
    try:
        with open(transcript, "rb") as file:
            found = (each for line in file for each in re.findall(_ID, line))
            return {each.decode(errors="replace") for each in found}
    except OSError:
        return set()


def _before_hooks(db: Connection, found: list[Event]) -> list[Event]:
    query = f"SELECT time FROM events e WHERE {OF_SESSION} AND seen & ? ORDER BY time LIMIT 1"
    first = db.execute(query, (found[0].session_id, BY_HOOK)).fetchone()
    return [event for event in found if not first or event.time < first[0]]


class Filter:
    """For the batches of one file."""

    def __init__(self, db: Connection, path: str) -> None:
        self._db, self._path = db, path
        self._records: list[tuple[float, float, str]] | None = None
        self._ids: dict[str, set[str]] = {}

    def _mark_fork(self, early: list[Event]) -> None:
        """A fork copies records under its own session's id, and only their ids give them away.

        It gets a record of its own, since the original's transcript may be deleted first.
        """
        if self._records is None:
            self._records = switch.off_sessions()
        for first, last, transcript in self._records:
            during = [e for e in early if e.source_id and first <= e.time <= last]
            if during and transcript not in self._ids:
                self._ids[transcript] = _ids_in(transcript)
            copies = [e for e in during if str(e.source_id).split(":")[0] in self._ids[transcript]]
            until = max((event.time for event in copies), default=0)
            if copies and until > switch.off_until(copies[0].session_id):
                switch.record_fork(copies[0].session_id, self._path, first, until)

    def allowed(self, found: list[Event], is_dated: bool) -> list[Event]:
        if found and found[0].client == CLAUDE_CODE and (early := _before_hooks(self._db, found)):
            self._mark_fork(early)
        until = {each: switch.off_until(each) for each in {event.session_id for event in found}}
        return [
            event
            for event in found
            if not until[event.session_id] or (is_dated and event.time > until[event.session_id])
        ]
