"""A turn: one request, with all that the agent did until the next."""

from __future__ import annotations

import os
import re
from functools import cached_property

from memory_rlm.capture import authorship
from memory_rlm.core.event import (
    BASH_CMD,
    CHECKPOINT,
    CODE_EDIT,
    EXPLANATION,
    NEW_TEXT_MARK,
    PLAN,
    REQUEST,
    TITLE,
    Event,
)
from memory_rlm.work import phrasing

_MIN_SUBJECT_WORDS = 2
_DISCARDS = (
    r"^(?:cd \S+ && )?git (?:reset --hard(?: HEAD)?|(?:checkout|restore) (?:-- )?\.)(?: &&|;|$)"
)
_IN_SCRATCH = r"\bgit init\b|\bcd [\"']?(?:/private)?/(?:tmp|var)/(?!.*&& git commit)"
_OPEN_DOCUMENT = r"(?s)(?<!<)<<-?['\" ]*(\w+)\b(?!.*\n\s*\1\b)"
_PLAN_FILE = r"(?i)(?:^|/)plans?/[^/]*\.md$|(?<![a-z])plan(?![a-z])[^/]*\.md$"
# A request with this many is no small talk.
_MANY_SUBJECT_WORDS = 5
# Of a word in any language, this much is taken to be its root.
_ROOT_CHARS = 5


def is_project_file(path: str) -> bool:
    return not (os.path.isabs(path) or path.startswith(("~", "../")))


def plan_text(event: Event) -> str:
    """The plan that an event holds: approved, handed over in a prompt, or written to a file."""
    if event.type == PLAN and event.is_plain:
        return event.text
    if event.type == REQUEST and event.text.startswith(authorship.PLAN_OPENING):
        return event.text.removeprefix(authorship.PLAN_OPENING).strip()
    if event.type == CODE_EDIT and event.text.startswith("Wrote ") and is_plan_file(event):
        return event.text.partition(NEW_TEXT_MARK)[2]
    return ""


def is_plan_file(edit: Event) -> bool:
    return any(path.endswith(".md") and re.search(_PLAN_FILE, path) for path in edit.files)


def is_project_edit(event: Event) -> bool:
    """A plan is not part of the work that it describes."""
    is_edit = event.type == CODE_EDIT and any(map(is_project_file, event.files))
    return is_edit and not is_plan_file(event)


def runs_commit(event: Event) -> bool:
    """Not within a here-document, nor as an experiment in a scratch repository."""
    command = event.command
    if "git " not in command or re.search(_IN_SCRATCH, command):
        return False
    found = re.search(r"\bgit (?:-[Cc] \S+ )*(?:commit|revert|cherry-pick)\b", command)
    return found is not None and not re.search(_OPEN_DOCUMENT, command[: found.start()])


def commits_made(event: Event) -> list[tuple[str, str]]:
    """The id and subject of each commit that git reported."""
    if "] " not in event.output or not runs_commit(event):
        return []
    return re.findall(r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)", event.output)


class Turn:
    """The events before a session's first request are a turn without one."""

    def __init__(self, first: Event) -> None:
        self.request = first if first.type == REQUEST else None
        self.events = [first]

    @cached_property
    def asked(self) -> str:
        """The request's own words: a plan's start, or what was typed around the pastes."""
        request = self.request
        if not request or authorship.sender(request) == authorship.HOOK:
            return ""
        if self.is_handed_plan or request.sender:
            return authorship.gist(request)[:600]
        return re.sub(r"^/[\w:-]+(?:\s+|$)", "", authorship.typed(request)[:1500])

    @property
    def is_handed_plan(self) -> bool:
        return bool(self.request and plan_text(self.request))

    @cached_property
    def subject(self) -> set[str]:
        return phrasing.subject_words(self.asked)

    @cached_property
    def _echo(self) -> set[str]:
        said = [reply.text[:1500] for reply in self.replies[:2] + self.replies[-1:]]
        return {word[:_ROOT_CHARS] for word in phrasing.subject_words(" ".join(said + self.files))}

    def is_taken_up(self, text: str) -> bool:
        """Whether the replies or files go on about these words, as they do not after small talk."""
        roots = {word[:_ROOT_CHARS] for word in phrasing.subject_words(text)}
        return bool(roots) and (len(self._echo) < 2 or not roots.isdisjoint(self._echo))

    @cached_property
    def has_subject(self) -> bool:
        """False for a go-ahead, a greeting, or a chore such as "commit and push"."""
        if len(self.subject) < _MIN_SUBJECT_WORDS:
            return bool(self.task and self.edits)
        is_long = len(self.subject) >= _MANY_SUBJECT_WORDS
        return bool(is_long or self.task or self.is_taken_up(self.asked))

    @cached_property
    def sentences(self) -> list[str]:
        """The request's first ones, without openers, and with paths cut down to their last part."""
        text = re.sub(r"(?<![\w:/.])@?/?(?:[~.\w-]+/){2,}(?=[\w.-])", "", self.asked[:800])
        return [phrasing.without_opener(each) for each in phrasing.sentences(text)[:4]]

    @cached_property
    def task(self) -> str:
        """The sentence that says what is wanted, if it needs no earlier turn to be understood."""
        for sentence in self.sentences:
            is_plain = len(phrasing.subject_words(sentence)) >= _MIN_SUBJECT_WORDS
            if phrasing.stands_alone(sentence) and (is_plain or self.is_taken_up(sentence)):
                return sentence
            if is_plain and phrasing.is_foreign(sentence) and self.is_taken_up(sentence):
                return sentence
        return ""

    @cached_property
    def edits(self) -> list[Event]:
        return [event for event in self.events if is_project_edit(event)]

    @property
    def files(self) -> list[str]:
        return [path for edit in self.edits for path in edit.files]

    @cached_property
    def has_commit(self) -> bool:
        return any(e.type == BASH_CMD and "git commit" in e.command for e in self.events)

    @property
    def discards(self) -> bool:
        """Whether it throws all uncommitted edits away."""
        commands = (event.command for event in self.events if event.type == BASH_CMD)
        return any(re.search(_DISCARDS, command) for command in commands if "git " in command)

    @cached_property
    def replies(self) -> list[Event]:
        return [event for event in self.events if event.type == EXPLANATION and not event.agent]

    @cached_property
    def last_reply(self) -> Event | None:
        """The last that is more than narration."""
        return next((e for e in reversed(self.replies) if not phrasing.is_narration(e.text)), None)

    @cached_property
    def conclusion(self) -> Event | None:
        """What was said before the last edit of the code was said along the way."""
        reply = self.last_reply
        edits = [edit for edit in self.edits if not edit.files[0].endswith(".md")] or self.edits
        return None if reply and edits and reply.time < edits[-1].time else reply

    @property
    def is_finished(self) -> bool:
        """Whether it ends with a reply, as against breaking off in the middle."""
        main = [event for event in self.events if not event.agent]
        return bool(main) and main[-1] is self.conclusion


def of(events: list[Event]) -> list[Turn]:
    """An answer to the agent's question, or a reason for turning a call down, begins no turn."""
    turns: list[Turn] = []
    for event in events:
        if event.type in (CHECKPOINT, TITLE) or not event.still_stands:
            continue
        is_prompt = event.type == REQUEST and event.is_plain
        if not turns or (is_prompt and event.time > turns[-1].events[0].time):
            turns.append(Turn(event))
        else:
            turns[-1].events.append(event)
    return turns
