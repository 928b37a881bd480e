"""Name a piece of work with the best words that someone has already written for it."""

from __future__ import annotations

import re
from itertools import chain

from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import Event
from memory_rlm.work import phrasing
from memory_rlm.work.turns import Turn

# Where a title is from, the worst first. Up to `CHORE`, the piece has no subject of its own.
NONE, CHORE, REMARK, REPLY, BRANCH, TASK, SUMMARY, COMMIT, CLIENT, PULL_REQUEST, PLAN, PERSON = (
    range(12)
)
MAX_CHARS = 90
_BY_SOURCE = {"summary": SUMMARY, "client": CLIENT, "person": PERSON}
_PLAN_LABEL = (
    r"(?i)^(?:(?:implementation |detailed )?plan|(?:step|phase|part) \d+)\s*[:—–-]\s*|"
    r"\s*[:—–-]?\s*\b(?:implementation )?plan$"
)
_LASTING_BRANCH = (
    r"(?i)main|master|trunk|dev(?:el\w*)?|stag(?:e|ing)|next|hotfix|prod(?:uction)?|stable|"
    r"release(?:/.*|[-_]?v?[\dx.]*)|v?\d[\dx.]*"
)
_FIRST_CLAUSES = r"([^(]{45,})([,;.?] | [-—] | \()"
_SECTIONS = ("context", "overview", "summary", "goal", "problem", "background", "objective")
_FOLLOW_UP_COMMIT = (
    r"(?i)\b(?:review|feedback|comments|lint\w*|\w*fmt|format(?:ting)?|typos?|wip|nits?|fixup)\b|"
    r"^(?:merge|small|more|minor|not|it) "
)


def _tidy(text: str) -> str:
    line, is_cut = clipped(text.replace("**", ""), MAX_CHARS)
    if is_cut and (clause := re.match(_FIRST_CLAUSES, line)) and clause[1].count("`") % 2 == 0:
        line = clause[1] if clause[2] in (". ", "? ") else f"{clause[1]}…"
    line = line.rstrip(".:,; ")
    first = line.partition(" ")[0]
    return line[:1].upper() + line[1:] if first.isalpha() and first.islower() else line


def _is_telling(text: str, min_words: int = 2) -> bool:
    return len(phrasing.subject_words(text)) >= min_words


def of_plan(plan: str) -> str:
    """Its heading or, if that says nothing, its first sentence."""
    heading = re.match(r"(?s)\s*(?:---\n.*?\n---\s*)?#+ +([^\n]+)", plan[:2000])
    named = re.sub(_PLAN_LABEL, "", heading[1].strip()) if heading else ""
    if named.lower() not in _SECTIONS and phrasing.subject_words(named):
        return _tidy(named)
    return _tidy(next(filter(_is_telling, phrasing.sentences(plan[:1500])), ""))


def of_commit(subject: str, min_words: int = 2) -> str:
    """Empty for one such as "address review comments"."""
    said = re.sub(r"^\w+!?: *|\s*\(#\d+\)$", "", subject)
    return (
        _tidy(said)
        if _is_telling(said, min_words) and not re.search(_FOLLOW_UP_COMMIT, said)
        else ""
    )


def _of_task(turn: Turn) -> str:
    """Without the "can you", it is no question."""
    is_question = turn.task.lower().startswith(("wh", "how", "should"))
    return _tidy(turn.task if is_question else turn.task.partition("? ")[0].rstrip("?"))


def _is_remark(turn: Turn, sentence: str) -> bool:
    if phrasing.refers_back(sentence) or sentence.lower().startswith(("however", "just ")):
        return False
    return _is_telling(sentence, 4) or (_is_telling(sentence) and turn.is_taken_up(sentence))


def _is_statement(turn: Turn) -> bool:
    """Whether the request is one plain sentence, as in "the login page crashes on umlauts"."""
    text = turn.asked
    is_short = len(text) <= MAX_CHARS and turn.sentences == [text] and "?" not in text
    return (
        is_short
        and _is_telling(text, 3)
        and turn.is_taken_up(text)
        and not phrasing.refers_back(text)
    )


def _of_plain_opening(turn: Turn) -> str:
    """A task or a complaint in everyday words, such as "the tests on main are failing"."""
    first = "".join(turn.sentences[:1])
    is_request = phrasing.reports_fault(first) or phrasing.is_task(first)
    is_whole = 4 < len(first.split()) < 16 and not re.search(
        r"(?i)\b(?:it|th[ie]se?|that)\b", first
    )
    return _tidy(first.partition(" http")[0]) if is_request and is_whole else ""


def _of_reply(turn: Turn) -> str:
    """Its heading, or a first sentence that reports a deed."""
    text = turn.conclusion.text if turn.conclusion else ""
    heading = re.search(r"(?m)^#{1,2} +(?:(?:PR |Code )?Summary\W*(?:of )?)?(.+)", text[:500])
    if heading and len(phrasing.subject_words(heading[1])) > 2:
        return _tidy(heading[1])
    said = phrasing.sentences(phrasing.gist(text, 200))[:1]
    deed = re.match(
        r"(?:I(?:'ve| have)? (?:successfully |now )?)?(\w{3,}ed (?:`[^`]*`|(?!; |: ).)+)",
        "".join(said),
    )
    return _tidy(deed[1]) if deed and turn.edits and _is_telling(deed[1]) else ""


def _of_branch(branch: str | None) -> str:
    """`kim/abc-12-retry-uploads` gives "Retry uploads"."""
    if not is_named_for_its_work(branch):
        return ""
    name = re.sub(r"^(?:[a-zA-Z]+-)?\d+-", "", (branch or "").rpartition("/")[2])
    return _tidy(re.sub("[-_]", " ", name)) if _is_telling(name) else ""


def _of_chore(turns: list[Turn], branch: str | None) -> str:
    """A chore, such as a review, is told from the others by its files or its branch."""
    chores = (
        phrasing.without_opener(turn.asked or turn.request.text) for turn in turns if turn.request
    )
    chore = next((text for text in chores if re.search(r"(?i)^/|review|fix|pr\b", text[:60])), "")
    chore = _tidy(re.sub(r"^/(?:[\w-]+:)?", "", chore.partition("\n")[0]).rstrip("?"))
    files = dict.fromkeys(path.rpartition("/")[2] for turn in turns for path in turn.files)
    where = ", ".join(list(files)[:3]) or (branch if is_named_for_its_work(branch) else None)
    if not where:
        return chore
    return f"{chore} ({where})" if chore else f"Work on {where}"


def is_named_for_its_work(branch: str | None) -> bool:
    """False for a trunk, and for any other branch that outlives the work done on it."""
    return bool(branch) and not re.fullmatch(_LASTING_BRANCH, branch or "")


def _of_client(event: Event) -> tuple[int, str]:
    """The client makes up a name with hyphens for a session that has a plan."""
    rank = _BY_SOURCE.get(event.detail.get("source", ""), SUMMARY)
    if " " not in event.text:
        return min(rank, CLIENT), _tidy(re.sub("[-_]", " ", event.text))
    return rank, _tidy(event.text)


def best(
    turns: list[Turn], written: list[tuple[int, str]], given: list[Event], branch: str | None
) -> tuple[int, str]:
    """`written` are the titles of its plans, commits and PRs, and `given` the client's."""
    found = [*written, *map(_of_client, given[::-1])]
    asking = [turn for turn in turns if turn.has_subject]
    # A later request is seldom what the whole was about, unless the editing began with it.
    first_edit = next((turn for turn in turns if turn.edits), None)
    leading = [turn for turn in asking[:3] if turn in (asking[0], first_edit)]
    found += [(TASK, _of_task(turn)) for turn in asking[:1] if turn in turns[:3]]
    if not any(title for _, title in found):
        found += [(REPLY, _of_task(turn)) for turn in leading]
        found += [(BRANCH, _of_branch(branch))] if first_edit else []
        found += [(REPLY, _tidy(turn.asked)) for turn in asking[:1] if _is_statement(turn)]
        found += [(REPLY, _of_reply(turn)) for turn in [*turns[:1], *leading]]
        remarks = (s for turn in asking[:1] for s in turn.sentences if _is_remark(turn, s))
        reports = (
            phrasing.gist(t.conclusion.text, MAX_CHARS)
            for t in turns
            if (t.edits or t.subject) and t.conclusion
        )
        # "Fix the VAT" has too few words to open a piece in the middle of a session.
        short = (s for turn in turns[:1] for s in turn.sentences if turn.is_taken_up(s))
        remark = next(chain(remarks, filter(_is_telling, reports), short), "")
        found += [(REMARK, _of_plain_opening(turn)) for turn in turns[:1] if turn.replies]
        found += [(REMARK, _tidy(remark)), (CHORE, _of_chore(turns, branch))]
    return max((each for each in found if each[1]), key=lambda each: each[0], default=(NONE, ""))
