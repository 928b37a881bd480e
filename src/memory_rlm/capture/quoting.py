"""Show stored text so that it stays data: one quoted line that cannot open or close a tag."""

import re
import time

from memory_rlm.capture import authorship
from memory_rlm.core.event import (
    BASH_CMD,
    CODE_EDIT,
    ERROR,
    EXPLANATION,
    FILE_READ,
    FORGOTTEN,
    REQUEST,
    Event,
)
from memory_rlm.core.shell import error_gist
from memory_rlm.core.text import counted

_CONTROL = "[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
# Tags that the client or the model could take for structure. Markup such as <div> is left alone.
_STRUCTURAL_TAG = (
    r"(?i)<(?=\s?/?\s?(?:memory|system|antml|function_|tool_|task-|command-|local-command|"
    r"user\b|human\b|assistant\b|instructions|important|hook|session-))"
)
_AUTHORS = {"pasted": "pasted text", "plan": "approved plan", "sdk": "script"}
_MAX_PARTS = 3
_MIN_PASTE = 60
_UNITS = (
    (86400 * 365, "year"),
    (86400 * 30, "month"),
    (86400, "day"),
    (3600, "hour"),
    (60, "minute"),
)


def inert(text: str) -> str:
    # Most texts need neither pattern, and compiling them takes a hook a millisecond.
    if not text.isprintable():
        text = re.sub(_CONTROL, "\ufffd", text)
    return re.sub(_STRUCTURAL_TAG, "\u2039", text) if "<" in text else text


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def within_quotes(line: str) -> str:
    """Text must not close our quotation marks and open its own."""
    if "”" in re.sub("“[^“”]*”", "", line):
        return line.replace("“", '"').replace("”", '"')
    return line


def clipped(text: str, limit: int) -> tuple[str, bool]:
    """One line of at least `limit` characters where the text has them, ending with a whole word."""
    line = within_quotes(one_line(text[: limit * 8 + 400]))
    # Cutting a few characters would cost more than it saves.
    if len(line) <= limit + 24 and len(text) <= limit * 8 + 400:
        return line, False
    end = line.find(" ", limit, limit + 16)
    return line[: end if end > 0 else limit] + "…", True


def quote(text: str, limit: int, item_id: str, marks: str = "“”") -> str:
    line, cut = clipped(text.replace(FORGOTTEN, "…"), limit)
    return f"{marks[0]}{line}{marks[1]}" + (f" [{item_id}]" if cut else "")


def block(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in inert(text).splitlines())


def age(then: float, now: float) -> str:
    for seconds, unit in _UNITS:
        if now - then >= seconds:
            return f"{counted(int((now - then) // seconds), unit)} ago"
    return "just now"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def iso_time(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def speaker(event: Event) -> str:
    if event.type == REQUEST:
        who = _AUTHORS.get(who := authorship.author(event), who)
    else:
        who = "subagent" if event.agent else "assistant"
    return f"{who} (rewound)" if event.is_rewound else who


def request(event: Event, limit: int) -> str:
    """A prompt in quotation marks. Whatever was pasted into it stands apart, and is named so."""
    if authorship.author(event) != authorship.USER:
        return quote(authorship.gist(event), limit, event.id)
    shown: list[str] = []
    parts = authorship.parts(event.text)
    for part, is_pasted in parts[:_MAX_PARTS]:
        # The person's own words are never crowded out by what they pasted before them.
        room = limit if not is_pasted or len(shown) < 2 else _MIN_PASTE
        shown.append(
            f"pasted: {quote(part, room, event.id)}" if is_pasted else quote(part, room, event.id)
        )
    return " + ".join(shown) + (f" … [{event.id}]" if parts[_MAX_PARTS:] else "")


def said(prompt: Event, limit: int) -> str:
    """A prompt in short, after whose it is."""
    who = speaker(prompt)
    lead = "the user said" if who == "user" else f"{who}:"
    return f"{lead} {quote(authorship.gist(prompt), limit, prompt.id)}"


def summary(event: Event, limit: int) -> str:
    """An event in one attributed line."""
    if event.type in (BASH_CMD, ERROR) and event.command:
        command = quote(event.command, min(limit, 200), event.id, "``")
        if event.type == BASH_CMD:
            return f"ran {command}"
        return f"{command} failed: {quote(error_gist(event.output), limit, event.id)}"
    if event.type in (CODE_EDIT, FILE_READ):
        return clipped(event.text.partition("\n")[0], max(limit, 200))[0]
    if event.type == REQUEST:
        return f"{speaker(event)}: {request(event, limit)}"
    label = speaker(event) if event.type == EXPLANATION else event.type
    return f"{label}: {quote(event.text, limit, event.id)}"
