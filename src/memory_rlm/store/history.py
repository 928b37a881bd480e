"""Read events."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from sqlite3 import Connection

from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import Event
from memory_rlm.store import words
from memory_rlm.store.database import get_meta

_SELECT = (
    "SELECT s.id, e.time, e.type, e.text, e.files, e.branch, e.agent, e.source_id, e.turn,"
    " e.detail, e.seen, e.number FROM events e CROSS JOIN sessions s ON s.number = e.session "
)
OF_SESSION = "e.session = (SELECT number FROM sessions WHERE id = ?)"
# With what a fork shares with the session that it came from.
OF_SESSION_OR_INHERITED = (
    "e.number IN (WITH own AS (SELECT number FROM sessions WHERE id = ?)"
    " SELECT number FROM events WHERE session IN own"
    " UNION ALL SELECT event FROM inherited WHERE session IN own)"
)
_INHERITED = "FROM inherited WHERE session = (SELECT number FROM sessions WHERE id = ?)"
# A third of the cost of `json.loads`, on values as short as these.
_decode = json.JSONDecoder().raw_decode


def select(db: Connection, clauses: str, parameters: Sequence[object] = ()) -> list[Event]:
    events = []
    for row in db.execute(_SELECT + clauses, parameters):
        values = list(row)
        for column in (4, 9):
            values[column] = values[column] and _decode(values[column])[0]
        events.append(Event(*values))
    return events


def as_json(values: Iterable[object] | None) -> str | None:
    """A list as one parameter of a query."""
    return None if values is None else json.dumps(list(values))


def by_numbers(db: Connection, numbers: Iterable[int]) -> list[Event]:
    return select(
        db,
        "WHERE e.number IN (SELECT value FROM json_each(?)) ORDER BY e.time, e.number",
        [json.dumps(list(numbers))],
    )


def get(db: Connection, item_id: str) -> Event:
    number = re.fullmatch(r"\[?e?([0-9]{1,18})\]?", item_id.strip().lower())
    if not number:
        raise MemoryRlmError(f"{item_id[:40]!r} is no id; ids look like e123, n12 or w34")
    for event in by_numbers(db, [int(number[1])]):
        return event
    raise MemoryRlmError(f"there is no item {item_id.strip()}; take an id from a search result")


def has_all(db: Connection, numbers: list[int]) -> bool:
    """The user may forget an event while something is being derived from it."""
    query = "SELECT count(*) FROM events WHERE number IN (SELECT value FROM json_each(?))"
    return bool(db.execute(query, [json.dumps(numbers)]).fetchone()[0] == len(set(numbers)))


def lineage(db: Connection) -> str:
    """After a loss or a restore, the same numbers may stand for other events, and this differs."""
    return f"{get_meta(db, 'memory_id')} {get_meta(db, 'absorbed', '')} {words.VERSION}"


def numbers_before(db: Connection, time: float) -> list[int]:
    return [
        row[0] for row in db.execute("SELECT number FROM events WHERE time < ? ORDER BY 1", [time])
    ]


def every(db: Connection, after: int = 0) -> Iterator[Event]:
    number = after
    while batch := after_number(db, number, 500):
        yield from batch
        number = batch[-1].number


def last_number(db: Connection) -> int:
    return int(db.execute("SELECT max(number) FROM events").fetchone()[0] or 0)


def after_number(db: Connection, number: int, limit: int) -> list[Event]:
    return select(db, "WHERE e.number > ? ORDER BY e.number LIMIT ?", [number, limit])


def of_session(
    db: Connection,
    session_id: str,
    types: Sequence[str] = (),
    subagents: bool | None = None,
    since: float = 0,
    limit: int = -1,
    inherited: bool = False,
) -> list[Event]:
    """A session's latest events, oldest first. `subagents` picks theirs or the main thread's.

    `inherited` adds a fork's shared history, which is rewound or not as the fork has it.
    """
    rewound = {}
    if inherited:
        rewound = dict(db.execute(f"SELECT event, rewound {_INHERITED}", [session_id]))
    clauses = f"WHERE {OF_SESSION_OR_INHERITED if rewound else OF_SESSION} AND e.time > ?"
    if types:
        clauses += f" AND +e.type IN ({', '.join('?' * len(types))})"
    if subagents is not None:
        clauses += f" AND e.agent IS {'NOT ' if subagents else ''}NULL"
    clauses += " ORDER BY e.time DESC, e.number DESC LIMIT ?"
    events = select(db, clauses, [session_id, since or -1, *types, limit])[::-1]
    for event in events:
        if rewound.get(event.number):
            event.detail["rewound"] = 1
        elif event.number in rewound:
            event.detail.pop("rewound", None)
    return events


def latest_of_type(db: Connection, event_type: str, limit: int) -> list[Event]:
    return select(db, "WHERE e.type = ? ORDER BY e.time DESC LIMIT ?", [event_type, limit])


def latest_commands(
    db: Connection, event_type: str, limit: int, longest: int
) -> dict[str, list[int]]:
    """The commands of the latest events, newest first, with the session of each run."""
    query = (
        "SELECT substr(text, 3, length), session FROM (SELECT text, session,"
        " json_extract(detail, '$.command_length') AS length FROM events"
        " WHERE type = ? AND json_extract(detail, '$.rewound') IS NULL"
        " ORDER BY time DESC LIMIT ?) WHERE length BETWEEN 1 AND ?"
    )
    commands: dict[str, list[int]] = {}
    for command, session in db.execute(query, (event_type, limit, longest)):
        commands.setdefault(command, []).append(session)
    return commands


def around(db: Connection, event: Event, count: int) -> tuple[list[Event], list[Event]]:
    """The events just before and just after one, in its session."""
    parameters = [event.session_id, event.time, event.number, count]
    before, after = (
        select(
            db,
            f"WHERE {OF_SESSION} AND (e.time, e.number) {side} (?, ?)"
            f" ORDER BY e.time {order}, e.number {order} LIMIT ?",
            parameters,
        )
        for side, order in (("<", "DESC"), (">", "ASC"))
    )
    return before[::-1], after


def turn_numbers(db: Connection, session_id: str, since: float) -> list[int]:
    query = (
        "SELECT e.number FROM events e WHERE {} AND e.time > ?"
        " AND +e.type IN ('request', 'explanation')"
    )
    places = OF_SESSION, f"e.number IN (SELECT event {_INHERITED})"
    both = " UNION ALL ".join(map(query.format, places))
    return [row[0] for row in db.execute(both, (session_id, since) * 2)]


def turns_around_each(
    db: Connection, numbers: list[int], count: int
) -> dict[int, tuple[list[int], list[int]]]:
    """For each prompt or reply among `numbers`, the numbers of those just before and after it."""
    is_turn = "+{0}.type IN ('request', 'explanation') AND {0}.agent IS NULL"
    sides = ", ".join(
        "(SELECT json_group_array(number) FROM (SELECT o.number FROM events o"
        f" WHERE o.session = e.session AND (o.time, o.number) {side} (e.time, e.number)"
        f" AND {is_turn.format('o')} ORDER BY o.time {order}, o.number {order} LIMIT ?2))"
        for side, order in (("<", "DESC"), (">", "ASC"))
    )
    query = (
        f"SELECT e.number, {sides} FROM json_each(?1) j CROSS JOIN events e"
        f" ON e.number = j.value WHERE {is_turn.format('e')}"
    )
    rows = db.execute(query, (json.dumps(numbers), count))
    return {number: (json.loads(before)[::-1], json.loads(after)) for number, before, after in rows}


def known_paths(db: Connection, path: str) -> list[str]:
    """The stored paths that `path` names: a file or folder by its path, else by its last parts."""
    for condition in (
        "?1 = '.' OR path = ?1 OR (path >= ?1 || '/' AND path < ?1 || '0')",
        "instr('/' || path || '/', '/' || ?1 || '/')",
    ):
        if rows := db.execute(
            f"SELECT DISTINCT path FROM event_files WHERE {condition}", [path]
        ).fetchall():
            return [row[0] for row in rows]
    return []


TOUCHING_PATHS = (
    "e.number IN (SELECT event FROM event_files WHERE path IN (SELECT value FROM json_each(?)))"
)


def of_files(db: Connection, paths: list[str], limit: int) -> list[Event]:
    """Newest first."""
    clauses = f"WHERE {TOUCHING_PATHS} ORDER BY e.time DESC, e.number DESC LIMIT ?"
    return select(db, clauses, [json.dumps(paths), limit])


def request_before(db: Connection, event: Event) -> Event | None:
    clauses = (
        f"WHERE {OF_SESSION} AND e.time <= ? AND +e.type = 'request' ORDER BY e.time DESC LIMIT 1"
    )
    return next(iter(select(db, clauses, [event.session_id, event.time])), None)


def last_reply_to(db: Connection, request: Event) -> Event | None:
    """The assistant's last words before the next request."""
    query = (
        f"SELECT e.number, e.type FROM events e WHERE {OF_SESSION} AND e.time >= ?"
        " AND e.number != ? AND e.agent IS NULL AND +e.type IN ('request', 'explanation')"
        " ORDER BY e.time, e.number LIMIT 60"
    )
    turns = db.execute(query, [request.session_id, request.time, request.number])
    replies = [number for number, _ in takewhile(lambda turn: turn[1] != "request", turns)]
    turns.close()
    return next(iter(by_numbers(db, replies[-1:])), None)


def counts_by_type(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT type, count(*) FROM events GROUP BY type"))


def count_of_types(db: Connection, types: Sequence[str]) -> int:
    query = "SELECT count(*) FROM events WHERE type IN (SELECT value FROM json_each(?))"
    return int(db.execute(query, [json.dumps(types)]).fetchone()[0])


def count_in_session(db: Connection, session_id: str) -> int:
    """With those that it inherits."""
    query = f"SELECT count(*) + (SELECT count(*) {_INHERITED}) FROM events e WHERE {OF_SESSION}"
    return int(db.execute(query, (session_id, session_id)).fetchone()[0])


def is_small(db: Connection, session_id: str, max_events: int, max_prompt_chars: int) -> bool:
    query = (
        "SELECT count(*) <= ? AND total(iif(e.type = 'request', length(e.text), 0)) <= ?"
        f" FROM events e WHERE {OF_SESSION}"
    )
    return bool(db.execute(query, (max_events, max_prompt_chars, session_id)).fetchone()[0])
