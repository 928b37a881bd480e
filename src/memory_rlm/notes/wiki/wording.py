"""Take whole sentences that stand by themselves out of a plan, a reply or a document."""

import re

from memory_rlm.core.event import FORGOTTEN
from memory_rlm.documents import markdown
from memory_rlm.work import phrasing

_MAX_CHARS = 400
_MAX_SOURCE_CHARS = 6000
_MIN_WORDS = 4
# Of the conversation, and not of the code.
_TALK = (
    r"(?i:\buser (?:wants|requested|ask(?:s|ed)|reported|has introduced)|^requested:|\blet me\b|"
    r"\b(?:your?|my)\b|\bthis (?:plan|document|review|branch)\b)|(?<![\w/])I\b(?!/)"
)
# A README may begin with a notice, and say only then what the project is.
_NOTICE = r"(?i)\b(?:please|note|warning|no guarantee|deprecated|sponsor\w*|release notes)\b"
# What it points to is not in the wiki.
_POINTER = r"\b(?:here|below)\.$"


def _whole_sentences(paragraphs: list[str], unwanted: str) -> str:
    """The first ones, up to one that is unwanted, is cut off or leads into a list."""
    kept: list[str] = []
    for sentence in phrasing.sentences("\n".join(" ".join(each.split()) for each in paragraphs)):
        is_whole = re.search(r"(?:[.!。]|\.[)\"`])$", sentence) and "…" not in sentence
        if not is_whole or len(" ".join([*kept, sentence])) > _MAX_CHARS:
            break
        if re.search(unwanted, sentence):
            break
        kept.append(sentence)
    said = " ".join(kept)
    is_enough = len(said.split()) >= _MIN_WORDS or not said.isascii()
    return said if is_enough and FORGOTTEN not in said else ""


def of_comment(comment: str, name: str) -> str:
    """The first sentence, unless it is for a tool or says hardly more than the name."""
    first = re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!])\s", comment)[0]
    first = re.sub(r": (?:[-*] |1\.).*", ": …", first)
    is_telling = len(first.removeprefix(name).split()) > 1 or not first.isascii()
    return first if is_telling and not re.search(r"(?<!\S)@\w", first) else ""


def of_finding(gist: str) -> str:
    return _whole_sentences([gist], _TALK)


def of_plan(plan: str) -> str:
    """A plan gives its reasons first. Later paragraphs are about single steps."""
    runs = markdown.prose_runs(plan[:_MAX_SOURCE_CHARS])[:2]
    return next(filter(None, (_whole_sentences(run, _TALK) for run in runs)), "")


def of_document(text: str) -> str:
    """From the first paragraph that says what its subject is."""
    paragraphs = [each for run in markdown.prose_runs(text[:_MAX_SOURCE_CHARS]) for each in run]
    telling = (each for each in paragraphs[:6] if not re.search(_NOTICE, each[:200]))
    return next(filter(None, (_whole_sentences([each], _POINTER) for each in telling)), "")
