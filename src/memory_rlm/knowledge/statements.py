"""Find what is meant to last in a message: rules, preferences, choices and dead ends.

Precision comes first. A sentence must be explicit or convince the classifier, and any sign that it
is a question, a guess or about the moment rules it out. English only.
"""

import math
import re
from collections.abc import Iterator

from memory_rlm.knowledge import classifier
from memory_rlm.knowledge.meaning import plain, topic_words
from memory_rlm.knowledge.vocabulary import TECHNOLOGIES, VERBS

_LONGEST_SENTENCE = 320
_LEAST_CHANCE = 0.85
# A long prompt is mostly the specification of one task, whose "must" and "should" end with it.
# There, only explicit wording counts.
_LONG_PROMPT = 600
_LEAST_CHANCE_IF_EXPLICIT = 0.1
_EXPLICIT_CONFIDENCE = 0.9

_LEAD_IN = (
    r"(?:(?:ok|okay|alright|right|so|also|and|but|oh|btw|fyi|note|yes|yeah|no|nah|actually|please|"
    r"pls|just|good|great|fine|hey|important|remember)\b[ ,:!-]+)*"
)
_CLAUSE = rf"(?:^|[,;:] | - ){_LEAD_IN}"
_TOOL = r"(?P<tool>[\w.-]*\w)"
_EXPLICIT = (
    r"^\W*(?:can|could|would) (?:you|we) (?:please )?(?:always|never) (?P<verb>\S+) ",
    rf"{_CLAUSE}(?:dont|do not) (?P<verb>\S+) .*\banymore\b",
    rf"{_CLAUSE}(?:in|for) (?:the )?future\b",
    r"\bfrom (?:now|here) on\b|\bgoing forward\b|\bno exceptions\b",
    r"\b(?:house|ground|golden|team|standing) rule\b|\bas a rule\b|\bour (?:convention|policy)\b",
    r"\b(?:in|across|throughout|for) (?:this|our) (?:whole )?(?:repo|"
    r"project|codebase|crate|team)\b",
    rf"{_CLAUSE}(?:(?:we|you) )?(?:must |should )?(?:always|never|dont ever) (?P<verb>\S+) ",
    rf"{_CLAUSE}we (?:only |dont |do not |no longer )?(?:use|follow|"
    r"support|allow|prefer) (?!it|th)",
    rf"{_CLAUSE}i (?:really |generally |always )?(?:prefer|hate|dislike|cant stand) (?!it|th|your)",
    r"\b(?:is|are) (?:banned|forbidden|off.limits)\b|\bask me (?:first|"
    r"before)\b|\bwithout asking\b",
    r"\bwe(?:ve| have)? (?:decided (?:to|on|against)|settled on|agreed (?:to|on)|chose|picked)\b",
    r"\bwe re (?:going with|sticking with|staying (?:with|on)|switching (?:to|from)|dropping)\b",
    r"\bforget what i said\b|\bchanged (?:my|our) minds?\b|\bfinal (?:answer|decision)\b",
    r"\b(?:we (?:already )?|already )tried\b.*,|\bdead end\b|\bgave up on\b|\bdidnt work out\b",
)
_DECLARES = (
    r"\W*(?:please )?(?:remember (?:that|this:)|(?:decision|rule|"
    r"convention|remember):) (?!i |you |to )"
)
# Choosing or dropping a tool by name is explicit in itself.
_NAMES_A_TOOL = (
    rf"{_LEAD_IN}(?:lets |we (?:re |will )?|well )?(?:use|using|do|go with|going with|"
    rf"switch(?:ing)? to) {_TOOL}(?:$|[,.!]| (?:for|as|instead|rather|over|not|because|since)\b)",
    rf"{_LEAD_IN}(?:lets |we re )?(?:drop|dropping|ditch|stop using|replace) {_TOOL}"
    r"(?:$|[,.;]| (?:and|with|for)\b)",
)
_ASKS = (
    rf"\?\W*$|^{_LEAD_IN}(?:why|what|whats|which|where|who|how|"
    r"(?:is|are|does|did|do|can|could|would|should|shall|will|have) (?:we|you|u|i|it|there|this))\b"
)
_POLITE_RULE = r"^\W*(?:can|could|would) (?:you|we) (?:please )?(?:always|never|stop)\b|from now on"
_PASSING = (
    r"\bfor (?:now|the moment|the time being|the demo|a (?:bit|sec|second|minute|while))\b|\byet\b|"
    r"\bthis (?:time|once)\b|\b(?:today|tonight)s?\b(?! on)|\b(?:right|just) now\b|\btemporar|"
    r"\bat the moment\b|\buntil (?:tomorrow|then)\b|\bon line \d|\b(?:for|on) (?:this|that)\W*$|"
    r"\b(?:in|for|on|with) (?:this|that) (?:one|pr|case|task|ticket|branch|commit|change|file|"
    r"function|method|test|run|session|step|part|script|page|spot|demo|fix|refactor)\b"
)
_UNSURE = (
    r"\b(?:maybe|perhaps|might|probably|possibly|idk|dunno|wonder\w*|not sure|i guess|i suppose|"
    r"i thought|i think|i suspect|thinking (?:about|of)|considering|leaning|what if|we could|"
    r"havent (?:decided|chosen|picked)|someday|at some point|seems?|looks like|apparently|"
    r"(?:is|are|most) likely|could be|may be|lets (?:try|see))\b"
)
_NEEDS_CONTEXT = (
    r"\b(?:first|second|third|last|other|former|latter|previous) (?:one|option|approach|idea)\b|"
    r"\b(?:option|plan|approach|number|go with|going with) (?:\d|[b-d])\b"
)
_HEARSAY = (
    r"\b(?:docs?|readme|article|reviewer|error|linter|he|she|they|it|that) (?:says?|said|wrote)\b|"
    r"\b(?:we|i) used to\b"
)
# A wish, a request or a correction is about the work at hand.
_AT_HAND = (
    rf"^{_LEAD_IN}(?:we have (?:more|some|a few|another)|please (?:update|fix|add|create))\b|"
    rf"^{_LEAD_IN}(?:(?:id|i would) like (?:you )?to|i (?:want|need) (?:you )?to|we need to) "
    r"(?!always|never|stop|avoid|keep)|\b(?:is|was|thats) (?:not|nt) (?:correct|right|what)\b|"
    r"\b(?:can|could|would) you (?!always|never|stop|please (?:always|never|stop))|"
    r"\bi (?:just |only )?(?:did|ran)\b"
)
_LEANS_BACK = rf"{_LEAD_IN}(?:that|thats|it|its|those|they|never again|not worth|no exceptions)\b"
_NOT_PROSE = (
    r"    |\t|\s*(?:[>$#|{}\[<❯⏺⎿]|//|\d\d[:/-]|WARN|ERROR|INFO|DEBUG|FAIL|npm [A-Z]|"
    r"\w*(?:[Ee]rror|[Ww]arning|hint|fatal):)"
)
_CHOSE = (
    r"(?:(?:i|we)(?:ve| have)? )?(?:chose|chosen|went with|picked|opted|decided|settled on|"
    r"used .{2,60} (?:instead of|rather than|over))\b.*\b(?:because|since|so that)\b"
)


class Statement:
    __slots__ = ("confidence", "kind", "quote")

    def __init__(self, kind: str, quote: str, confidence: float) -> None:
        self.kind = kind
        self.quote = quote
        self.confidence = confidence

    @property
    def reason(self) -> str:
        found = re.search(r"(?i)\b(?:because|since|so that) (.{8,})", self.quote)
        return found[1].rstrip(".") if found else ""


def _paragraphs(message: str) -> Iterator[list[str]]:
    """The sentences of each line of prose; code, quotations and pasted output are left out."""
    # A one-line block belongs to the sentence that introduces it.
    message = re.sub(r":\s{0,4}```\w{0,12}\n([^\n`]{1,120})\n```", r": `\1`", message[:20_000])
    for line in "\n".join(message.split("```")[::2]).splitlines():
        if not re.match(_NOT_PROSE, line):
            line = re.sub(r"^\s*(?:[-*•]|\w[.)])\s+|^/[\w:-]+ ", "", line).strip()
            if sum(c.isalpha() or c == " " for c in line) > 0.7 * len(line):
                yield re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!\.\.)\s+", line)


def is_passing_or_unsure(sentence: str) -> bool:
    words = re.sub(r", (?:ok|okay|alright|got it|understood)\?$", "", plain(sentence))
    if re.search(_ASKS, words) and not re.search(_POLITE_RULE, words):
        return True
    return any(re.search(sign, words) for sign in (_PASSING, _UNSURE, _NEEDS_CONTEXT))


def _names_a_tool(sentence: str, chance: float) -> bool:
    for form in _NAMES_A_TOOL:
        if found := re.match(form, plain(sentence)):
            capitalised = re.search(rf"(?<= )(?=[A-Z])(?i:{re.escape(found['tool'])})\b", sentence)
            if found["tool"] in TECHNOLOGIES or (
                capitalised and chance >= _LEAST_CHANCE_IF_EXPLICIT
            ):
                return True
    return False


def _is_explicit(sentence: str, chance: float) -> bool:
    matches = filter(None, (re.search(form, plain(sentence)) for form in _EXPLICIT))
    if re.match(_DECLARES, plain(sentence)):
        return True
    return chance >= _LEAST_CHANCE_IF_EXPLICIT and any(
        found.groupdict().get("verb", "use") in VERBS for found in matches
    )


def _confidence(sentence: str, least: float) -> float:
    """0 for a sentence that does not last."""
    is_incomplete = "[forgotten]" in sentence or "[redacted" in sentence or sentence.endswith(":")
    if len(sentence) > _LONGEST_SENTENCE or is_incomplete or not topic_words(sentence):
        return 0
    if is_passing_or_unsure(sentence) or re.search(_HEARSAY, plain(sentence)):
        return 0
    chance = classifier.chance_of_lasting(sentence)
    if _is_explicit(sentence, chance) or _names_a_tool(sentence, chance):
        return _EXPLICIT_CONFIDENCE
    if chance < least or len(sentence.split()) < 3 or re.search(_AT_HAND, plain(sentence)):
        return 0
    return round(0.85 * chance, 2)


def _without_task(sentence: str, least: float) -> str:
    """`fix the build, and from now on …` begins at `from now on`."""
    opener = r"(?:from now on|going forward|keep in mind|remember|always|never|i prefer|we)\b"
    *task, rule = re.split(rf"(?i)(?:,|;| and| but| -) +(?={opener})", sentence, maxsplit=1)
    is_task = task and classifier.chance_of_lasting(task[0]) < 0.15
    stands_alone = len(topic_words(rule)) > 1 and not re.search(
        r"(?i)\b(?:it|that|them)\b", rule[:40]
    )
    return rule if is_task and stands_alone and _confidence(rule, least) else sentence


def from_user(message: str) -> list[Statement]:
    least = math.inf if len(message) > _LONG_PROMPT else _LEAST_CHANCE
    found = []
    for sentences in _paragraphs(message):
        sentences = [_without_task(sentence, least) for sentence in sentences]
        index = 0
        while index < len(sentences):
            quote, *following = sentences[index : index + 2]
            confidence = _confidence(quote, least)
            if following and _belong_together(quote, following[0], least):
                quote = f"{quote} {following[0]}"
                confidence = max(confidence, _confidence(quote, least))
                index += 1
            if confidence and not re.match(rf"{_LEAD_IN}(?:its?|thats?|they) ", plain(quote)):
                kind = "decision" if _names_a_tool(quote, confidence) else classifier.kind_of(quote)
                found.append(Statement(kind, quote, confidence))
            index += 1
    return found


def _belong_together(first: str, second: str, least: float) -> bool:
    """The second gives the reason for the first, or the verdict on it."""
    if is_passing_or_unsure(first) or is_passing_or_unsure(second):
        return False
    if re.match(_LEANS_BACK, plain(second)):
        return bool(_confidence(first, least) or _confidence(f"{first} {second}", least))
    opening = re.sub(f"^{_LEAD_IN}", "", plain(second)).partition(" ")[0]
    return (
        not _confidence(second, least)
        and classifier.chance_of_lasting(second) > (0.4 if opening in VERBS else 0.1)
        and bool(_confidence(first, least) or _confidence(f"{first} {second}", max(least, 0.9)))
    )


def from_assistant(reply: str) -> list[Statement]:
    """Only a choice that was made, with its reason. Never a diagnosis, which may be a guess."""
    return [
        Statement("decision", sentence, 0.6)
        for sentences in _paragraphs(reply)
        for sentence in sentences
        if len(sentence) <= _LONGEST_SENTENCE
        and re.match(_CHOSE, plain(sentence))
        and not is_passing_or_unsure(sentence)
    ]
