"""Say what a stretch of turns asked, planned, concluded, changed and left open."""

from __future__ import annotations

import math
import re
from collections import Counter

from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import BASH_CMD, BY_HOOK, CODE_EDIT, PLAN, Event
from memory_rlm.store import edited_lines, passages
from memory_rlm.store.pieces import Piece
from memory_rlm.work import concluding, phrasing, reversals, titles
from memory_rlm.work.session_state import SessionState
from memory_rlm.work.turns import Turn, commits_made, is_plan_file, plan_text

# The kinds of thing that can be left open.
TO_DO, FAILING, UNANSWERED, NOT_DONE = "to do", "failing", "unanswered", "said to be not done"
_GIST_CHARS = 320
_ITEM_CHARS = 160
_MAX_FILES = 200
_MAX_OPEN = 12
_FEW_LINES = 10


def _add_commits(piece: Piece, events: list[Event]) -> None:
    for event in events:
        for commit, subject in commits_made(event):
            if "--amend" in event.command:
                del piece.commits[-1:]
            piece.commits.append([commit, clipped(subject, 200)[0], event.time, event.number])


def _pull_request_titles(piece: Piece, events: list[Event]) -> list[tuple[int, str]]:
    """Also notes the pull request that the piece opened or, failing that, worked on."""
    found = []
    named: Counter[int] = Counter()
    for event in events:
        command = event.command
        if event.type != BASH_CMD or "gh " not in command:
            continue
        named.update(map(int, re.findall(r"(?:\bgh pr \w+ |/pulls/)(\d{1,7})\b", command)))
        if "gh pr create" in command and (link := re.search(r"/pull/(\d{1,7})\b", event.output)):
            piece.pull_request = int(link[1])
            if title := re.search(r"""(?:--title|-t)[ =](["'])((?:\\.|.)+?)\1""", command):
                found.append((titles.PULL_REQUEST, titles.of_commit(title[2].replace("\\", ""))))
    if len(named) == 1 and not piece.pull_request:
        [piece.pull_request] = named
    return found


def _add_conclusion(piece: Piece, turns: list[Turn]) -> None:
    piece.last_reply = next((t.last_reply.number for t in turns[::-1] if t.last_reply), None)
    corrected = concluding.correction(turns)
    last_word = corrected.conclusion if corrected else None
    for event in filter(None, [last_word, *concluding.candidates(turns, piece.title)]):
        if said := phrasing.gist(concluding.text_of(event), _GIST_CHARS):
            piece.conclusion, piece.outcome = event.number, said
            if corrected and corrected.request and event is last_word:
                piece.correction = corrected.request.number
            return


def _add_reason(piece: Piece, turns: list[Turn]) -> None:
    """The first cause that was named or, failing that, why the plan was made."""
    for turn in turns:
        # In the middle of editing, a cause is that of a slip just made.
        editing = turn.edits[0].time if turn.edits else math.inf
        for reply in reversed(turn.replies):
            is_finding = reply.time < editing or reply is turn.conclusion
            if is_finding and (said := phrasing.cause_in(reply.text, _GIST_CHARS)):
                piece.finding, piece.reason = reply.number, said
                return
        for event in turn.events:
            if said := phrasing.gist(plan_text(event), _GIST_CHARS):
                piece.finding, piece.reason = event.number, said
                return


def _left_open(turns: list[Turn], later: list[Event]) -> list[tuple[str, str, int]]:
    """`later` are the session's to-do events after these turns, which may complete theirs."""
    events = [event for turn in turns for event in turn.events]
    state = SessionState(events)
    tasks = SessionState([*state.plans, *(e for e in later if "todos" not in e.detail)])
    relisted = "\n".join(event.text for event in later if "todos" in event.detail)
    found = [
        (TO_DO, subject, source.number)
        for _, subject, source in tasks.open_todos()
        if source.time <= events[-1].time and subject not in relisted
    ]
    found += [(FAILING, event.command, event.number) for event in state.left_failing()[-1:]]
    working = [turn for turn in turns if turn.edits or turn.has_subject] or turns
    if reply := working[-1].conclusion:
        found += [(NOT_DONE, text, reply.number) for text in phrasing.still_open(reply.text)]
    last = turns[-1]
    is_planning = any(plan_text(event) for event in last.events[1:])
    if (
        last.request
        and last.has_subject
        and not (last.is_finished or last.has_commit or is_planning)
    ):
        asked = titles.of_plan(plan_text(last.request)) or last.asked
        found.append((UNANSWERED, asked, last.request.number))
    return found[:_MAX_OPEN]


def describe(turns: list[Turn], given_titles: list[Event], later: list[Event]) -> Piece:
    """`given_titles` are the client's for these turns, and `later` the session's later events."""
    events = [event for turn in turns for event in turn.events]
    first = next((turn.request for turn in turns if turn.request), events[0])
    piece = Piece(first.number, first.session_id, events[0].time, events[-1].time)
    edits = [edit for turn in turns for edit in turn.edits]
    # Work that began on the trunk is known by the branch on which it was committed.
    deeds = [e for e in events if e.branch and (commits_made(e) or e in edits[-1:])]
    piece.branch = (deeds or [e for e in events if e.branch] or events)[-1].branch
    piece.agent = first.client
    piece.is_scripted = bool(first.sender)
    piece.is_local = any(event.seen & BY_HOOK for event in events)
    asking = [turn for turn in turns if turn.has_subject] or turns
    piece.request = next((turn.request.number for turn in asking if turn.request), None)
    piece.asked = clipped(" ".join(asking[0].sentences[:2]), _ITEM_CHARS)[0]

    times_edited = Counter(path for edit in edits for path in edit.files)
    piece.files = [path for path, _ in times_edited.most_common(_MAX_FILES)]
    piece.lines_added = len({n for edit in edits for n in edited_lines.of_event(edit) if n > 0})
    piece.chars = sum(len(event.text) for event in events if passages.is_all_prose(event))
    written_to = [e for e in events if e.type == CODE_EDIT and not is_plan_file(e)]
    piece.last_edit = written_to[-1].time if written_to else 0
    _add_commits(piece, events)
    _add_reason(piece, turns)
    done = [turn for turn in turns if turn.edits or turn.discards]
    piece.is_discarded = bool(edits and not done[-1].edits and not piece.commits)
    to_dos = [event for event in later if event.type == PLAN and not event.is_plain]
    piece.left_open = [
        [kind, clipped(text, _ITEM_CHARS)[0], number]
        for kind, text, number in _left_open(turns, to_dos)
    ]

    plans = [(event, titles.of_plan(text)) for event in events if (text := plan_text(event))]
    written = _pull_request_titles(piece, events)
    written += [(titles.COMMIT, titles.of_commit(subject)) for _, subject, *_ in piece.commits]
    if plans:
        piece.plan, piece.plan_title = plans[-1][0].number, plans[-1][1]
        written_plans = [path for event, _ in plans for path in event.files]
        piece.plan_file = written_plans[-1].rpartition("/")[2] if written_plans else ""
        # A plan that was written after the edits is for what comes next.
        before = [title for event, title in plans if not edits or event.time <= edits[0].time]
        written += [(titles.PLAN, title) for title in before[-1:]]
    piece.title_rank, piece.title = titles.best(turns, written, given_titles, piece.branch)
    _add_conclusion(piece, turns)

    said = [piece.title] if piece.title_rank >= titles.TASK else []
    said += [each for turn in asking[:1] if not turn.is_handed_plan for each in turn.sentences[:3]]
    # A conclusion also tells of what was removed on the way.
    if piece.lines_added <= _FEW_LINES:
        said += phrasing.sentences(piece.outcome)[:2]
    piece.drops = reversals.taken_back(said)
    return piece
