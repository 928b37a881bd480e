"""Find what a message says is meant to last: rules, preferences, choices and dead ends.

Few prompts hold anything lasting, and most that sound so are about the task in hand. So a statement
is certain only if its own words say that it lasts, and it makes sense alone. Others are guesses.
"""

import re
from collections.abc import Iterator

from memory_rlm.notes import cues
from memory_rlm.notes.distilling import classifier
from memory_rlm.notes.vocabulary import TECHNOLOGIES
from memory_rlm.notes.wording import plain, topic_words

_MAX_SENTENCE = 320
# A longer message is mostly one task, whose "must" and "every" end with it.
_MAX_SHORT_MESSAGE = 200
_MAX_TASK = 1000
# The classifier's chances.
_UNLIKELY, _EVEN, _LIKELY, _VERY_LIKELY, _SURE = 0.1, 0.5, 0.75, 0.85, 0.95
_RULE_OPENERS = (
    r"(?:from now on|going forward|in (?:the )?future|keep in mind|remember|always|never|"
    r"i prefer|we)\b"
)


class Statement:
    __slots__ = ("is_certain", "kind", "quote")

    def __init__(self, kind: str, quote: str, is_certain: bool) -> None:
        self.kind = kind
        self.quote = quote
        self.is_certain = is_certain

    @property
    def is_outspoken(self) -> bool:
        """Its own words say that it lasts."""
        return _is_outspoken(_unquoted(self.quote))

    @property
    def reason(self) -> str:
        found = re.search(r"(?i)\b(?:because|since|so that) (.{8,})", self.quote)
        return found[1].rstrip(".") if found else ""


def _lines(message: str) -> Iterator[list[str]]:
    """The sentences of each line of prose."""
    # A one-line block belongs to the sentence that introduces it.
    message = re.sub(r":\s{0,4}```\w{0,12}\n([^\n`]{1,120})\n```", r": `\1`", message[:20_000])
    for line in "\n".join(message.split("```")[::2]).splitlines():
        line = re.sub(r"^\s*(?:[-*•#]|\w[.)])\s+|^/[\w:-]+ ", "", line).strip()
        if sum(c.isalpha() or c == " " for c in line) > 0.7 * len(line):
            # A quotation stays whole, however many sentences it has.
            line = re.sub(r'"[^"]*"|“[^”]*”', lambda quoted: quoted[0].replace(" ", "\0"), line)
            sentences = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!\.\.)\s+", line)
            yield [sentence.replace("\0", " ") for sentence in sentences]


def is_passing_or_unsure(sentence: str) -> bool:
    words = re.sub(r", (?:ok|okay|alright|got it|understood)\?$", "", plain(sentence))
    if re.search(cues.QUESTION, words) and not re.search(cues.POLITE_RULE, words):
        return True
    return any(re.search(sign, words) for sign in (cues.PASSING, cues.UNSURE, cues.NEEDS_CONTEXT))


def _is_ruled_out(sentence: str) -> bool:
    is_incomplete = "[redacted" in sentence or "[private]" in sentence or sentence.endswith(":")
    if is_incomplete or not topic_words(sentence):
        return True
    return is_passing_or_unsure(sentence) or bool(re.search(cues.HEARSAY, plain(sentence)))


def _unquoted(sentence: str) -> str:
    """A cue in quotation marks is being talked about, not said."""
    return plain(re.sub(r'"[^"]{12,}"?|“[^”]{12,}”?|(?<!\w)\'[^\']{12,}\'(?!\w)', "x", sentence))


def _kind_by(forms: tuple[tuple[str, str], ...], words: str) -> str | None:
    return next((kind for kind, pattern in forms if re.search(pattern, words)), None)


def _is_outspoken(words: str) -> bool:
    return bool(_kind_by(cues.UNMISTAKABLE, words) or re.search(cues.ALWAYS_OR_NEVER, words))


def _names_a_tool(sentence: str) -> bool:
    matches = (re.match(form, plain(sentence)) for form in cues.NAMES_A_TOOL)
    return any(found and found["tool"] in TECHNOLOGIES for found in matches)


def _general_truth(sentence: str, words: str, chance: float) -> Statement | None:
    """With no word that says so, the wording and the classifier must agree that it lasts."""
    if len(words.split()) < 4 or re.search(cues.AT_HAND, words):
        return None
    if re.search(cues.TROUBLE, words):
        return None
    if kind := _kind_by(cues.GENERAL, words):
        return Statement(kind, sentence, chance >= _LIKELY) if chance >= _EVEN else None
    if chance < _VERY_LIKELY or re.search(cues.NO_DECLARATION, words):
        return None
    return Statement(cues.FACT, sentence, chance >= _SURE)


def _read(sentence: str, message_length: int) -> Statement | None:
    if len(sentence) > _MAX_SENTENCE:
        return None
    words = _unquoted(sentence)
    if (message_length > _MAX_TASK and not _is_outspoken(words)) or _is_ruled_out(sentence):
        return None
    stands_alone = not re.search(cues.DANGLING, words)
    if kind := _kind_by(cues.UNMISTAKABLE, words):
        return Statement(kind, sentence, stands_alone)
    if not stands_alone:
        return None
    chance = classifier.chance_of_lasting(re.sub("`[^`]*`", "it", sentence))
    if re.search(cues.ALWAYS_OR_NEVER, words):
        is_certain = message_length <= _MAX_TASK and chance >= _UNLIKELY
        return Statement(cues.CONVENTION, sentence, is_certain)
    is_short = message_length <= _MAX_SHORT_MESSAGE
    if _names_a_tool(sentence):
        return Statement(cues.DECISION, sentence, is_short)
    if is_short and (statement := _general_truth(sentence, words, chance)):
        return statement
    kind = _kind_by(cues.POSSIBLE, words)
    return Statement(kind, sentence, False) if kind else None


def _without_task(sentence: str, message_length: int) -> str:
    """`fix the build, and from now on …` begins at `from now on`."""
    *task, rule = re.split(rf"(?i)(?:,|;| and| but| -) +(?={_RULE_OPENERS})", sentence, maxsplit=1)
    is_task = task and re.match(rf"(?:{cues.LEAD_IN})*(?:can you )?{cues.VERB}\b", plain(task[0]))
    if is_task and not _read(task[0], message_length) and len(topic_words(rule)) > 1:
        alone = _read(rule, message_length)
        if alone and alone.is_certain:
            return rule
    return sentence


def _without_lead_in(sentence: str) -> str:
    return re.sub(rf"(?i)^(?:{cues.LEAD_IN})+", "", sentence)


def _leans_back(sentence: str) -> bool:
    """It gives the reason for the sentence before, or the verdict on it."""
    opening = (
        r"(?:that|thats|thatll|it|its|they|because|otherwise|never again|not worth|dont bother|"
        r"no exceptions)\b"
    )
    is_tied = re.match(opening, plain(_without_lead_in(sentence)))
    return bool(is_tied) and not is_passing_or_unsure(sentence)


def from_user(typed: str) -> list[Statement]:
    """`typed` holds only what the person typed."""
    found = []
    for sentences in _lines(typed):
        joined: list[list[str]] = []
        for sentence in sentences:
            if joined and len(joined[-1]) == 1 and _leans_back(sentence):
                joined[-1].append(sentence)
            else:
                joined.append([_without_task(sentence, len(typed))])
        for first, *rest in joined:
            statement = _read(" ".join([first, *rest]), len(typed)) or _read(first, len(typed))
            if statement:
                aside = re.fullmatch(r"\(([^()]*)\)\.?", statement.quote)
                statement.quote = _without_lead_in(aside[1] if aside else statement.quote)
                found.append(statement)
    return found


def from_assistant(reply: str) -> list[Statement]:
    """Only a choice that was made, with its reason. Never a diagnosis, which may be a guess."""
    return [
        Statement(cues.DECISION, sentence, False)
        for sentences in _lines(reply)
        for sentence in sentences
        if len(sentence) <= _MAX_SENTENCE
        and re.match(cues.ASSISTANTS_CHOICE, plain(sentence))
        and not is_passing_or_unsure(sentence)
    ]
