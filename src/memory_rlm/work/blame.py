"""From a line of code or a commit to the conversation that it came from."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable

from memory_rlm.core import git, paths
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.event import CODE_EDIT, EXPLANATION, Event
from memory_rlm.core.text import counted, decode
from memory_rlm.store import edited_lines, history, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.work import commits
from memory_rlm.work.commits import Change
from memory_rlm.work.log import Log

_GIT_SECONDS = 5
_MAX_SOURCES = 5
_MAX_FILE_BYTES = 20_000_000
_LINES_AROUND = 3
_MIN_REWRAPPED_CHARS = 16
_REPORTED_SECONDS = 900
# An edit is taken to have led to the next commit of its file, this soon after.
_SAME_SITTING_SECONDS = 6 * 3600


class Source:
    """A piece behind some code. `event` is its edit or commit; `evidence` says how we know."""

    def __init__(self, piece: Piece, event: Event, evidence: str) -> None:
        self.piece = piece
        self.event = event
        self.evidence = evidence


def _sources(log: Log, found: Iterable[tuple[int, str]]) -> list[Source]:
    """From events' numbers, each with its evidence. A piece is named once."""
    sources: dict[int, Source] = {}
    for number, evidence in found:
        for piece in pieces.by_numbers(log.db, pieces.of_events(log.db, [number]).values()):
            [event] = history.by_numbers(log.db, [number])
            sources.setdefault(piece.number, Source(piece, event, evidence))
    return list(sources.values())[:_MAX_SOURCES]


def _ran(
    log: Log, commit: str, subject: str = "", until: float = math.inf
) -> list[tuple[int, str]]:
    """The commands that made the commit, or one with its subject that was rewritten into it."""
    query = (
        "SELECT json_extract(value, '$[3]'), json_extract(value, '$[0]') FROM pieces,"
        " json_each(fields, '$.commits') WHERE instr(fields, '\"commits\"') AND"
        " (instr(?1, json_extract(value, '$[0]')) = 1 OR instr(json_extract(value, '$[0]'), ?1) = 1"
        " OR (json_extract(value, '$[1]') = ?2 AND json_extract(value, '$[2]') <= ?3))"
    )
    is_telling = len(subject.split()) > 3
    rows = log.db.execute(query, (commit, subject if is_telling else None, until))
    return [
        (number, "made the commit" if commit[:7] == made[:7] else f"made it as {made}")
        for number, made in rows
    ]


def _by_files(log: Log, change: Change) -> list[tuple[int, str]]:
    """For edits by a script or `sed`, and those that a formatter or a person then reworded."""
    since = change.time - _SAME_SITTING_SECONDS
    clauses = f"WHERE {history.TOUCHING_PATHS} AND +e.type = ? AND e.time BETWEEN ? AND ?"
    clauses += " ORDER BY e.time DESC"
    parameters = [
        history.as_json(change.files[:200]),
        CODE_EDIT,
        since,
        change.time + commits.SLACK_SECONDS,
    ]
    edits = [edit for edit in history.select(log.db, clauses, parameters) if edit.still_stands]
    if not edits:
        return []
    arguments = (
        "--literal-pathspecs",
        "log",
        "-1",
        "--format=%ct",
        f"{change.id}^",
        "--",
        *edits[0].files,
    )
    before = float(git.run(log.project.work_folder, *arguments, timeout=_GIT_SECONDS) or 0)
    # Commits are timed to the second.
    pending = [edit for edit in edits if edit.time > before + 1]
    covered = {path for edit in pending for path in edit.files}
    owners = pieces.by_numbers(
        log.db, pieces.of_events(log.db, [e.number for e in pending[:1]]).values()
    )
    if not owners or owners[0].is_discarded or 2 * len(covered) < len(change.files):
        return []
    return [(pending[0].number, "edited its files just before, though none of its lines are known")]


def _reported(log: Log, change: Change) -> list[tuple[int, str]]:
    """A subagent's commands may be unknown, but a reply just after names its commit."""
    clauses = (
        "WHERE e.type = ? AND e.time BETWEEN ? AND ? AND (instr(e.text, ?) OR instr(e.text, ?))"
        " ORDER BY e.time LIMIT 1"
    )
    subject = change.subject if len(change.subject.split()) > 3 else change.id
    window = change.time, change.time + _REPORTED_SECONDS
    replies = history.select(log.db, clauses, [EXPLANATION, *window, change.id[:7], subject])
    return [(reply.number, "reported the commit just after it was made") for reply in replies]


def _of_change(log: Log, change: Change) -> list[tuple[int, str]]:
    total = counted(len(change.lines), "changed line")
    wrote = [
        (part.main_edit, f"wrote {part.edits.total():,} of its {total}")
        for part in commits.makers_of(log.db, change)
    ]
    ran = _ran(log, change.id, "" if wrote else change.subject, change.time + commits.SLACK_SECONDS)
    return wrote + ran or _reported(log, change) or _by_files(log, change)


def of_commit(log: Log, name: str, quiet: bool = False) -> list[Source]:
    """Best first. Unless `quiet`, a name that neither git nor the memory knows is an error."""
    project, commit = log.project, None
    if project.checkout and not name.startswith("-") and "\0" not in name:
        arguments = ("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        commit = git.run(project.work_folder, *arguments, timeout=_GIT_SECONDS)
    if commit:
        changes = commits.read(project, [commit.strip()], _GIT_SECONDS)
        found = _of_change(log, changes[0]) if changes else _ran(log, commit.strip())
        return _sources(log, found)
    found = _ran(log, name.lower()) if re.fullmatch(r"[0-9a-fA-F]{7,64}", name) else []
    if not (found or quiet):
        raise MemoryRlmError(f"{name[:80]!r} is no commit here; give a commit, or FILE:LINE")
    return _sources(log, found)


def _lines_of(log: Log, path: str) -> list[str]:
    place = os.path.join(log.project.work_folder, path)
    if not os.path.isfile(place):
        raise MemoryRlmError(f"there is no file {path[:200]}")
    if os.path.getsize(place) > _MAX_FILE_BYTES:
        raise MemoryRlmError(f"{path} is over {_MAX_FILE_BYTES // 10**6} MB")
    with open(place, "rb") as file:
        return decode(file.read()).removesuffix("\n").split("\n")


def _origins(log: Log, path: str, first: int, last: int) -> dict[int, tuple[str, str]]:
    """By each committed line, the commit that git blames and the file's name then."""
    if not log.project.checkout:
        return {}
    arguments = ("blame", "-w", "-C", "--line-porcelain", f"-L{first},{last}", "--", path)
    output = git.run(log.project.work_folder, *arguments, timeout=_GIT_SECONDS) or ""
    rows = re.findall(r"(?ms)^([0-9a-f]{40,64}) \d+ (\d+).*?^filename ([^\n]*)", output)
    return {int(line): (commit, name) for commit, line, name in rows if commit.strip("0")}


def _edits_holding(log: Log, path: str, line: str, until: float) -> list[int]:
    """For a line that is too short to be indexed, or that a formatter has wrapped or joined."""
    [wanted] = edited_lines.bare([line]) or [""]

    def has(written: str) -> bool:
        if len(wanted) < _MIN_REWRAPPED_CHARS:
            return line.strip() in map(str.strip, written.split("\n"))
        return wanted.replace(",", "") in "".join(written.split()).replace("'", '"').replace(
            ",", ""
        )

    edits = [e for e in history.of_files(log.db, [path], 200) if e.time <= until and e.still_stands]
    return [e.number for e in edits if any(has(new) and not has(old) for old, new in e.changes)][:1]


def _could_have_written(source: Source, path: str) -> bool:
    """Whether its edits of the file are not known line by line, or not known at all."""
    if source.event.type == CODE_EDIT:
        return path in source.event.files and not source.event.changes
    return not source.piece.files


def of_line(log: Log, typed: str, line: int) -> list[Source]:
    """Best first: who wrote the line itself, and then who had a part in its commit."""
    path = paths.as_stored(log.project, typed)
    lines = _lines_of(log, path)
    if not 1 <= line <= len(lines):
        raise MemoryRlmError(f"{path} has {counted(len(lines), 'line')}; got line {line}")
    first, last = max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, len(lines))
    origins = _origins(log, path, first, last)
    commit, name = origins.get(line, ("", path))
    change = next(iter(commits.read(log.project, [commit], _GIT_SECONDS)), None) if commit else None
    makers = _of_change(log, change) if change else []
    until = change.time + commits.SLACK_SECONDS if change else math.inf

    def edits(numbers: list[int]) -> list[int]:
        """Those that added any of these lines, the latest first."""
        bare = edited_lines.bare(lines[number - 1] for number in numbers)
        wanted = set().union(*(edited_lines.checksums(each, bare, set()) for each in (name, path)))
        rows = sorted(edited_lines.edits_of(log.db, wanted, until), key=lambda row: -row[2])
        return [event for _, event, _ in rows]

    around = edits([n for n in range(first, last + 1) if origins.get(n) == origins.get(line)])
    writers = edits([line])
    has_words = any(map(str.isalnum, lines[line - 1]))
    if has_words and not writers:
        writers = _edits_holding(log, path, lines[line - 1], until)
    if change:
        # The same line may stand in the file more than once, or have been typed again by hand.
        owners = pieces.of_events(log.db, [*writers, *around, *(number for number, _ in makers)])
        parts = {owners.get(number) for number, _ in makers}
        is_distinct = (
            len(set(writers)) == 1 and len(lines[line - 1].strip()) >= _MIN_REWRAPPED_CHARS
        )
        writers = [
            n for n in writers if is_distinct or owners.get(n) in parts or around.count(n) > 1
        ]
        around = [number for number in around if owners.get(number) in parts]
    writers.sort(key=lambda number: -around.count(number))
    found = [(number, "wrote the line") for number in writers[:1]]
    if not (found or has_words):
        found = [(number, "wrote the lines around it") for number in around[:1]]
    behind = [(n, f"is behind its commit, {commit[:8]}: it {how}") for n, how in makers]
    sources = _sources(log, found + behind)
    # A line that is in no known edit was most likely typed by hand.
    return sources if found else [each for each in sources if _could_have_written(each, path)]


def split_place(target: str) -> tuple[str, int] | None:
    """`FILE:LINE`, also with a column or a range's end, as editors and compilers write it."""
    place = re.fullmatch(r"(?s)(.+?)(?::|#L)(\d{1,9})(?:[:,-]L?\d+)?:?", target.strip())
    return (place[1], int(place[2])) if place else None


def of(log: Log, target: str) -> list[Source]:
    if place := split_place(target):
        return of_line(log, *place)
    if os.path.exists(os.path.join(log.project.work_folder, target)):
        if not (found := of_commit(log, target, quiet=True)):
            raise MemoryRlmError(
                f"give a line, as in {target[:200]}:12; `history` takes a whole file"
            )
        return found
    return of_commit(log, target.strip())
