"""Find the earlier pieces of work that a piece undid: by what it removed, or by its word."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache
from itertools import combinations, pairwise
from sqlite3 import Connection

from memory_rlm.core.event import BASH_CMD, CODE_EDIT
from memory_rlm.store import edited_lines, history, pieces
from memory_rlm.store.pieces import Piece
from memory_rlm.store.words import name_parts, stem
from memory_rlm.work import phrasing
from memory_rlm.work.turns import is_project_edit

_MAX_EARLIER = 300
# The share of a piece's lines that a later one must remove to have undone it.
_REPLACED_SHARE = 0.45
_MIN_REPLACED_LINES = 3
# What more works than this speak of is no one work's subject.
_MAX_NAMESAKES = 4
_MAX_WORDS = 6

_THING = r"([^\n,;:(!?]{2,80}?)"
_TAKES_BACK = (
    r"(?i)(?<!n't )(?<!not )(?<!never )\b(?:revert(?:ed|ing)?|undo|undid|roll(?:ed)? back|"
    r"back(?:ed)? out(?: of)?|abandon(?:ed|ing)?|scrap(?:ped)?|ditch(?:ed)?|drop(?:ped|ping)?|"
    r"(?:give|gave|giving) up on|g[eo]t rid of|rip(?:ped)? out|remov(?:e|ed)|replac(?:e|ed|ing)|"
    r"discard(?:ed)?|thr[eo]w away|"
    r"delet(?:e|ed)|kill(?:ed)?|shelv(?:e|ed)|decided against|not (?:doing|going with|using)|"
    r"stop(?:ped)? using|no longer (?:use|need|want)|instead of|rather than|forget(?: about)?|"
    r"(?:switch|migrat)\w* (?:[\w-]+ ){0,3}from|away from|mov\w+ off|entferne|откати|удали)\s+"
    rf"{_THING}(?=\s+(?:with|by|to|for|from|in|and|because|since|as|so|again|after all|entirely|"
    r"completely|-|—)\b|[\n,;:(!?]|\.(?:\s|$)|$)|"
    rf"\b(?:take|took|rip|back|mach) {_THING} (?:back )?(?:out|rückgängig)\b|"
    rf"\bswitch(?:ed)? {_THING} (?:over )?to\b|"
    rf"(?:^|, ){_THING} (?:(?:was|is) a mistake|(?:is|are) (?:no longer (?:used|needed)|abandoned))"
)
# After these, taking something back is only spoken of, or is the bug.
_SUPPOSES = (
    r"(?i)\b(?:how to|should|shall|whether|if|why|what|when|would|could|might|tests? for|"
    r"support for|able to|option to|before|do we|does|did)\b|^(?:bug ?)?fix\b"
)
_VAGUE = frozenset(map(stem, "design idea based earlier old previous support whole unused".split()))


def taken_back(sentences: list[str]) -> list[list[str]]:
    """The words of each thing that these sentences revert, drop or replace."""
    found = []
    for sentence in sentences:
        for match in re.finditer(_TAKES_BACK, sentence[:400]):
            thing = re.sub(r"^de[nmr] |^d(?:ie|as) ", "", next(filter(None, match.groups())))
            named = [word for word in name_parts(thing) if phrasing.subject_words(word) - _VAGUE]
            is_meant = not re.search(_SUPPOSES, sentence[: match.start()])
            if is_meant and 0 < len(named) <= _MAX_WORDS and named not in found:
                found.append(named)
    return found


def _lines_lost(db: Connection, piece: Piece) -> Counter[int]:
    """By an earlier piece's number, how many of its lines this one removed."""
    edits = pieces.events_of(db, piece, [CODE_EDIT]) if piece.files else []
    changes = [(e.files[0], *edited_lines.changed_by(e)) for e in edits if is_project_edit(e)]
    # A line that was moved to another file still stands.
    added = {line for _, lines, _ in changes for line in lines}
    removed = {
        number
        for path, _, lines in changes
        for number in edited_lines.checksums(path, lines - added, set())
    }
    found = sorted(edited_lines.edits_of(db, removed, piece.started), key=lambda row: row[2])
    writers = {line: event for line, event, _ in found}
    owners = pieces.of_events(db, set(writers.values()))
    return Counter(owners[event] for event in writers.values() if event in owners)


def _by_lines(db: Connection, lost: Counter[int]) -> set[int]:
    return {
        each.number
        for each in pieces.by_numbers(db, lost)
        if 0 < _REPLACED_SHARE * each.lines_added <= lost[each.number]
        and lost[each.number] >= min(each.lines_added, _MIN_REPLACED_LINES)
    }


def _by_deletion(db: Connection, piece: Piece) -> set[int]:
    """The pieces whose main file it deleted, unless it may have moved that code elsewhere."""
    commands = [event.command for event in pieces.events_of(db, piece, [BASH_CMD])]
    removals = re.findall(r"(?:^|&& |; )(?:git )?rm ([^&;|\n]+)", "\n".join(commands), re.MULTILINE)
    paths = {word.strip("\"'").removeprefix("./") for each in removals for word in each.split()}
    query = "SELECT event FROM event_files WHERE path IN (SELECT value FROM json_each(?)) LIMIT 500"
    touching = [number for (number,) in db.execute(query, [history.as_json(paths)])]
    return {
        each.number
        for each in pieces.by_numbers(db, set(pieces.of_events(db, touching).values()))
        if each.ended <= piece.started
        and paths.intersection(each.files[:1])
        and piece.lines_added <= each.lines_added / 2
    }


@lru_cache(maxsize=2048)
def _words(text: str) -> frozenset[str]:
    """The same earlier pieces are compared with one later piece after another."""
    return frozenset(phrasing.subject_words(text))


def _names(text: str) -> frozenset[str]:
    """The words with a capital in the middle of a sentence. A heading may give one to all."""
    if not re.search(r" [a-z]{5}", text):
        return frozenset()
    return _words(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", text)))


def _is_undone_by(earlier: Piece, piece: Piece, thing: list[str], lines_lost: int) -> bool:
    """Whether what the piece takes back was the earlier one's subject or choice."""
    dropped = _words(" ".join(thing))
    if any(dropped & _words(" ".join(each)) for each in earlier.drops):
        return False
    subject = _words(earlier.title)
    if dropped <= subject and 2 * len(dropped) >= len(subject) and len(dropped) > 1:
        return True
    shares_files = not set(piece.files).isdisjoint(earlier.files)
    in_title = pairwise(map(stem, name_parts(earlier.title)))
    if shares_files and tuple(map(stem, thing[:2])) in list(in_title):
        return True
    if not dropped <= subject | _words(earlier.outcome):
        return False
    # A name such as "Redis" is enough if it is what the earlier piece settled on.
    if not earlier.files and dropped <= _names(earlier.outcome[:120]):
        return True
    shared = (_words(f"{piece.title} {piece.asked} {piece.outcome}") - dropped) & subject
    is_name = not dropped.isdisjoint(_names(earlier.outcome) | _names(earlier.title))
    # Of work that was carried out, the lines tell more than a word in its conclusion.
    if earlier.files and not is_name and (len(dropped) == 1 or (piece.files and not lines_lost)):
        return False
    if earlier.files and not dropped <= subject:
        return len(shared) > 1
    return len(shared) >= min(max(len(subject - dropped) / 3, 1), 2)


def _by_word(db: Connection, piece: Piece, lost: Counter[int]) -> set[int]:
    undone: set[int] = set()
    for thing in piece.drops:
        quoted = [f'"{word}"' for word in thing]
        pairs = [f"({first} AND {second})" for first, second in combinations(quoted, 2)]
        expression = " OR ".join(pairs or quoted)
        numbers = history.as_json(pieces.with_words(db, expression, _MAX_EARLIER))
        clauses = "WHERE p.number IN (SELECT value FROM json_each(?)) AND +p.ended <= ?"
        earlier = pieces.select(db, clauses, [numbers, piece.started])
        found = [each for each in earlier if _is_undone_by(each, piece, thing, lost[each.number])]
        if len({each.work for each in found}) <= _MAX_NAMESAKES:
            undone.update(each.number for each in found)
    return undone


def undone_by(db: Connection, piece: Piece) -> set[int]:
    lost = _lines_lost(db, piece)
    undone = _by_lines(db, lost) | _by_deletion(db, piece) | _by_word(db, piece, lost)
    # Carrying a plan out does not undo it, whatever the plan removes.
    planning = (each for each in pieces.by_numbers(db, undone) if each.plan_title == piece.title)
    return undone - {piece.number, *(each.number for each in planning)}
