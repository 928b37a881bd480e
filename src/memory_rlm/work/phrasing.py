"""Read what requests and replies say: their subject, their gist, and what they take back."""

from __future__ import annotations

import re

from memory_rlm.capture.quoting import clipped
from memory_rlm.core.event import FORGOTTEN
from memory_rlm.store.words import STOP_WORDS, name_parts, stem

# What any prompt may say, whatever it is about.
EVERYDAY = frozenset(
    """actually add added ahead already another anything back bit change changed changes check code
    commit continue currently done else everything file files fine first fix get give go going good
    got great help hmm instead just keep know last let lets like look looks make many maybe mean
    much need needs new next ok okay one ones other out project push put really right run same see
    seem seems show something start still sure take tell test tests thanks thing things think time
    try update use used uses using want way well work working works yeah yes""".split()
)
# The steps that any piece of work goes through, and the words that let it go on.
_CHORES = frozenset(
    """accord address adelante against agent agents allez alright amend apply
    approach approved awesome believe best bien bitte both branch bueno bugbot
    build carry ci comment comments committed conflict conflicts consider
    continuez cool copilot correct create current d danke das description
    directly discuss draft eval execute explain fail failed failing failure
    feature feedback few fine finish fmt follow following force format genau gh
    git github going gracias gut guten hazlo hello hey hi implement
    implementation issue issues ja jira klingt knock latest left leg lgtm linear
    lint linter los lunch mach main master merci merge message more morgen
    morning nein nice nope off open option oui outstanding parent passt pasted
    perfect plan please pls pr prior proceed pull reasonable rebase recommended
    reference remaining remote reply request requesting rerun resolve respond
    rest resume retry review running sense sha shas ship so sorry sounds stage
    staged status step suggested summarize summary text thank through ticket
    today together und unresolved vale valid vas verify wait weiter whatever yep
    yourself así schönen sí vernünftig да давай делай и нет продолжай сделаем
    спасибо так хорошо いし お願 しま はい ます 好的 続け 继续 願い 계속""".split()
)
_PLAIN_STEMS = frozenset(map(stem, STOP_WORDS | EVERYDAY | _CHORES))

_TICKET = r"\b([A-Z]{2,8})-(\d{1,6})\b"
_OPENER = (
    r"(?i)^\W*(?:(?:ok(?:ay)?|yes|yeah|yep|sure|great|cool|nice|good|perfect|thanks?(?: you)?|hi|"
    r"hey|hello|so|now|next|then|and|also|alright|hmm+|well|please|pls|q|let'?s|lets|first|"
    r"(?:can|could|would|will) (?:you|we)|i(?:'d| would) like (?:you )?to|help me(?: to)?|"
    r"(?:i|we) (?:want|need) (?:you )?to|we should|new task|unrelated|one more thing)\b\W*)+"
)
_TASK_VERBS = frozenset(
    """add adjust adopt allow analyse analyze apply audit build bump cache change check
    clean compare configure consolidate convert create debug delete deploy design disable
    document draft drop enable ensure explain export extend extract figure find fix
    generate handle implement improve integrate introduce investigate make merge migrate
    move optimise optimize plan port prepare profile refactor release remove rename
    reorganize replace research restructure revert review rewrite set show simplify speed
    split support switch translate update upgrade use validate write""".split()
)
_QUESTION_WORDS = ("why", "how", "what", "which", "where", "when", "should")
_POINTS_BACK = (
    r"(?i)\b(?:it|this|that|these|those|them|also|too|then|else|as well|still|\d\.?)\b"
    r"(?![\w.-])"
)
_REFERS_BACK = (
    r"(?i)\W*(?:(?:yes|yeah|yep|no|nope|but|wait|hang on|hmm+|oh|ah|still|same|again|that|this|it|"
    r"those|these|they|why (?:are|is it|not)|why did you|what about|how about|and|or|so|then|"
    r"actually|sorry|for|option|i (?:meant|mean|think|guess|still)|"
    r"(?:is|does|did|was|will|would|can)n?'?t? (?:it|that|this)|"
    r"(?:is|was|does|did|would|should)n'?t)\b|(?:\d+|[a-d])[.):])"
)
_CHANGES_COURSE = (
    r"(?i)\W*(?:(?:hm+|wait|oh|sorry)\W+)?(?:no\b[,.!]|nah\b|actually,? (?:no|don'?t|let'?s not)\b|"
    r"scratch that|on second thought|i(?:'ve)? changed my mind|(?:undo|revert) (?:that|it|this)\b)"
)
_FAILED = (
    r"(?i)\bstill\b(?! (?:needs?|wants?|ha(?:s|ve) to|should|works?|pass(?:es)?|valid)\b)|"
    r"\b(?:did|does|is)(?: not|n'?t) (?:work|help|fix)|\bsame (?:error|problem|issue)"
)
_NEGATED = r"(?i)\bnot\b|n't\b|^no\b"
_ASIDE = r"\((?:[^()]|\([^()]*\))*\)\.?"
_FAULT = r"(?i)\b(?:fail(?:s|ed|ing)|throws|crash(?:es|ed|ing)|hangs|broken?)\b"
_SIGN_OFF = (
    r"(?i)^\W*(?:(?:all |that's |it's |we're )?(?:done|good|set|clean|green|fixed|complete)|"
    r"perfect|great|excellent|success|looks good|sure|ok(?:ay)?|got it|"
    r"good (?:catch|point|question|call|idea)|"
    r"you'?re (?:absolutely )?right|summary(?: of [\w ]{1,30})?|changes(?: made)?|"
    r"(?:now )?(?:i (?:now )?(?:see|understand|have)|(?:i )?found) (?:it|the [\w ]{1,30}))\W*$|"
    r"^\W*(?:here(?:'s| is| are)|(?:please |now,? )?let me|"
    r"(?:would|do) you (?:like|want)|want me|shall i|should i|"
    r"feel free|ready (?:to|for)|committed|pushed)\b|"
    r"\b(?:ide|lsp|these) diagnostics?\b|"
    r"^\W*(?:clean build|all passes)|^\W*\d+ files? (?:changed|modified)\W*$|"
    r"^\W*(?:the |all )?[\w ]{0,25}(?:is|are) (?:now )?(?:complete|done)\W*$"
)
_PASSES = (
    r"(?i)^[^:]{0,60}\b(?:tests?|builds?|lint\w*|checks?|everything|changes|ci)\b[^:]{0,40}"
    r"\b(?:pass(?:es|ed|ing)?|succeed\w*|clean(?:ly)?|green|compiles?)\b[^:]{0,30}$"
)
_STATUS = (
    r"(?i)\b(?:pass(?:es|ed|ing)?|completed?|clean|done|successfully|addressed|applied|summary)\b|"
    r"\b(?:updated|modified|changed|created)\b[^a-z]*$"
)
# A sentence that has no other subject than these only says that the work is over.
_STATUS_STEMS = frozenset(
    map(
        stem,
        """across addressed applied case clean complete created detection e2e final five formatted
        four green including integration item linted modified package pass properly race resolved
        successfully thread three two unit updated verified""".split(),
    )
)
_OFFERS_CHOICES = r"(?i)(?:what|how) (?:would|do) you (?:like|want) to (?:do|proceed)\W*$"
_NARRATION = r"(?i)\blet me (?!know)|^(?:now,? )?(?:let's|i'll|i need to)\b"
_NOT_PROSE = r"(?s)```.*?(?:```|\Z)|\A\s*---\r?\n[\w-]+:.*?\n---"
# The end of a line that was broken only for its length.
_WRAPPED = (
    r"(?m)^(?![#|])([^\n]{50,119}[^\s.!?:|])\r?\n(?![ \t]*(?:[+>•✅]\s|\d+[.)] |[-|#*]|\r?$))"
)
_CAUSE = (
    r"(?i)\broot cause|\b(?:issue|problem|bug|reason|cause|culprit)\W{0,3}(?: here)? (?:is|was)\b|"
    r"\bcaused by\b|\b(?:is|was|happens|happened|fail\w+|occurs) because\b|\bturns out\b|"
    r"(?:#|\*\*)\s*(?:the )?(?:problem|bug|cause|issue)\b"
)
_STILL_OPEN = (
    r"(?im)(?:^\W{0,6}|(?<=[.!] ))(?:still (?:to do|open|missing|needed|pending)|left to do|"
    r"remaining(?: work| tasks| steps)?|not (?:yet )?(?:done|implemented)(?: yet)?|to-?do|"
    r"what(?:'s| is) left|what remains|open (?:items|points)|outstanding|next steps|"
    r"follow-ups?)\W{0,3}(?::|$)[\s*]*"
    r"((?:\s*(?:[-*]|\d+\.) [^\n]+\n?)+|[^\n]+)|"
    r"(?:^|(?<=[.!] ))([^.\n]{0,120}\b(?:still needs? to be|remains? to be|"
    r"is still (?:open|missing)|still (?:fails?|failing|need to)|did(?: not|n't) get to|"
    r"left\b[^.\n]{1,80}\bfor later|"
    r"(?:is|are) not (?:yet (?:done|implemented)|(?:done|implemented) yet)|"
    r"i (?:have not|haven't) (?:yet|\w+ [^.\n]{0,80} yet))\b[^.\n]{0,160})"
)


def tickets(text: str) -> set[str]:
    return (
        {"".join(ticket).lower() for ticket in re.findall(_TICKET, text)} if "-" in text else set()
    )


def subject_words(text: str) -> set[str]:
    """The stems that could tell one piece of work from another."""
    text = (
        re.sub(r"https?://\S+|['’]\w{1,2}\b", " ", text) if text.count("/") or "'" in text else text
    )
    # The number of a ticket is what tells it from the others.
    found = tickets(text)
    text = re.sub(_TICKET, " ", text) if found else text
    for word in name_parts(" ".join(set(text.split()) - STOP_WORDS)):
        if word.isascii() or word[0] < "\u2e80":
            found.add(stem(word))
        else:
            found.update(word[at : at + 2] for at in range(len(word) - 1))
    return {word for word in found - _PLAIN_STEMS if len(word) > 1 and not word.isdigit()}


def without_opener(text: str) -> str:
    """A request without the "ok, now can you" before it."""
    return re.sub(_OPENER, "", text)


def refers_back(request: str) -> bool:
    """Whether it begins as an answer to what was just said."""
    return re.match(_REFERS_BACK, request) is not None


def points_back(request: str) -> bool:
    """Whether its first words speak of "it" or "that"."""
    return re.search(_POINTS_BACK, " ".join(request[:200].split()[:7])) is not None


def changes_course(request: str) -> bool:
    """Whether it turns down what was just done or proposed."""
    return re.match(_CHANGES_COURSE, request) is not None


def says_it_failed(request: str) -> bool:
    """Whether it says that what was just done did not help."""
    return changes_course(request) or re.search(_FAILED, request[:200]) is not None


def reports_fault(sentence: str) -> bool:
    return re.search(_FAULT, sentence) is not None


def is_task(sentence: str) -> bool:
    return sentence.partition(" ")[0].lower().rstrip(":") in _TASK_VERBS


def is_foreign(text: str) -> bool:
    """Whether it seems to be in a language whose wordings are not known here."""
    return not text.isascii() and STOP_WORDS.isdisjoint(text.lower().split())


def stands_alone(sentence: str) -> bool:
    """Whether it sets a task or asks a question, in English, that needs nothing before it."""
    said = sentence.split()
    if not said or not subject_words(sentence):
        return False
    is_request = is_task(said[0]) or said[0].lower() in _QUESTION_WORDS
    return is_request and not points_back(sentence)


def sentences(text: str) -> list[str]:
    """Those of a Markdown text, without its front matter, headings, code and tables."""
    prose = re.sub(_NOT_PROSE, "\n", text[:6000].replace(FORGOTTEN, "…"))
    lines = (line.strip() for line in re.sub(_WRAPPED, r"\1 ", prose).split("\n"))
    said = (
        re.sub(r"^(?:[-*>•✅] |\d+[.)] )+|\*\*", "", line)
        for line in lines
        if line and not line.startswith(("#", "|", "---"))
    )
    return [
        each for line in said for each in re.split(r"(?<=[^\d][.!?])\s+(?![a-z])", line) if each
    ]


def _is_filler(sentence: str) -> bool:
    if re.fullmatch(_ASIDE, sentence) or re.search(_SIGN_OFF, sentence):
        return True
    is_status = re.search(_STATUS, sentence) and subject_words(sentence) <= _STATUS_STEMS
    return bool(is_status or re.search(_PASSES, sentence)) and not re.search(_NEGATED, sentence)


def gist(reply: str, limit: int) -> str:
    """The start of a reply, without its greetings, asides, sign-offs and offers."""
    kept = ""
    for sentence in sentences(reply):
        if re.match(_OFFERS_CHOICES, sentence):
            break
        if not _is_filler(sentence):
            is_ended = kept.rstrip(')"*').endswith((".", "!", "?", ":", ";", ",", "。"))
            kept = kept + (" " if is_ended else "; ") + sentence if kept else sentence
            if len(kept) >= limit * 0.6:
                break
    return clipped(kept.rstrip(":"), limit)[0]


def is_narration(reply: str) -> bool:
    """Whether it only announces the next step."""
    return len(reply) < 300 and (reply.endswith(":") or re.search(_NARRATION, reply) is not None)


def names_cause(text: str) -> bool:
    return re.search(_CAUSE, text) is not None


def cause_in(text: str, limit: int) -> str:
    """From the sentence that names a cause on, if there is one."""
    found = re.search(_CAUSE, text[:6000])
    if not found:
        return ""
    starts = (text.rfind(mark, 0, found.start() + 1) + len(mark) for mark in ("\n", ". ", "! "))
    start = max(starts)
    said = gist(text[start if start > 1 else 0 :], limit)
    return said if len(subject_words(said)) > 2 else ""


def still_open(reply: str) -> list[str]:
    """What a reply says is not done."""
    found = []
    for listed, sentence in re.findall(_STILL_OPEN, reply[-4000:]):
        found += [
            first for line in (listed or sentence).split("\n") for first in sentences(line)[:1]
        ]
    return [
        each
        for each in found
        if subject_words(each)
        and not re.match(r"(?i)no(?:ne|thing)?\b|0 ", each)
        and gist(each, 100)
    ]
