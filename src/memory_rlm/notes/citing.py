"""The events that a note's evidence cites, as the note moves between databases.

An event's number means nothing in another project. So a note with the reach user holds each
number together with the event's time, by which the project that has the event knows it again.
"""

from __future__ import annotations

from sqlite3 import Connection

from memory_rlm.core.note import Evidence
from memory_rlm.store import history


def events_of(db: Connection, piece: Evidence) -> list[int]:
    """The numbers of the cited events that this project has."""
    if not piece.remote_events:
        return piece.events
    found = history.by_numbers(db, [int(number) for number, _ in piece.remote_events])
    return [event.number for event in found if [event.number, event.time] in piece.remote_events]


def leave_project(db: Connection, piece: Evidence) -> None:
    cited = [[event.number, event.time] for event in history.by_numbers(db, piece.events)]
    piece.events, piece.remote_events = [], cited or piece.remote_events


def enter_project(db: Connection, piece: Evidence) -> None:
    if found := events_of(db, piece):
        piece.events, piece.remote_events = found, []
