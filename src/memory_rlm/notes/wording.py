"""Compare two statements: does one repeat the other, or reverse it?"""

import re
from functools import lru_cache

from memory_rlm.core.text import exact_key
from memory_rlm.notes.vocabulary import FILLER, RIVALS, TECHNOLOGIES
from memory_rlm.store.words import STOP_WORDS, stem

_WORD = r"[^\W_][\w+#]*(?:[./-][\w+#]+)*"
# What follows one of these, up to the end of its phrase, is turned down.
_AGAINST = (
    r"\b(?:never|dont|do not|not|no longer|no more|no|wont|mustnt|shouldnt|"
    r"cant|avoid|stop|quit|"
    r"instead of|rather than|(?<!all )over|drop(?:ping|ped)?|ditch(?:ing|ed)?|"
    r"scrap|abandon(?:ed|ing)?|hate|"
    r"(?:gave|give|giving) up on|done with|(?:mov\w+|migrat\w+) (?:off|away "
    r"from)|replac(?:e|es|ed|ing)|"
    r"phas\w+ out|(?:forget what i said|changed my mind) (?:about|on)|from(?= \S+ to\b))\b"
)
_PHRASE_END = r"[,;:!(]|\.(?: |$)| - |\b(?:and|but|with|to|use(?= \S+ instead))\b"
_SCOPE = r"\b(?:for|in|on|inside|when|under)\b"
_REASON = r"\b(?:because|since|so that|otherwise|as it)\b.*"
_CHOICE = (
    r"\b(?:use|uses|using|with|to|on|chose|picked|prefer|keep|keeping|"
    r"adopt)\s+(?:the |a |an )?(\S+)"
)
_CHANGE = r"\b(?:instead|switch\w*|mov\w+|migrat\w+|actually|changed?|anymore|back to)\b"
_LEAVES = r"\b(?:switch\w*|mov\w+|migrat\w+|drop\w*|ditch\w*|replac\w+|anymore|no longer|back to)\b"
_IN_PLACE_OF = r"\b(?:instead of|rather than|no longer|and not|, not|now, not)\b([^,;.]*)"
# "Never X without Y" and "never drop X" are not against X.
_QUALIFIED = r"\b(?:never|dont|do not)\b[^,;.]{0,300}\b(?:with|without|unless)\b"
_DOUBLE_NEGATION = r"\b(?:never|dont|do not) (?:drop|ditch|stop|avoid|replace|scrap|abandon)\b"
_MOTION = frozenset(
    """adopt allow allowed back chose drop go keep migrat mov pick stay stick switch""".split()
)


def plain(text: str) -> str:
    """Lower case, without apostrophes or emphasis, so that one pattern fits all spellings."""
    text = re.sub(r"\bwe['’]re\b", "we re", " ".join(text.lower().split()))
    return re.sub(r"['’*`]|(?<!\w)_|_(?!\w)", "", text)


@lru_cache(maxsize=20_000)
def topic_words(text: str) -> frozenset[str]:
    words = re.findall(_WORD, plain(text))
    return frozenset(stem(w) for w in words if w not in STOP_WORDS and w not in FILLER)


_RIVALS = [topic_words(" ".join(group)) for group in RIVALS]
_NAMES = frozenset[str]().union(*_RIVALS, map(stem, TECHNOLOGIES))


def rivals_in(text: str) -> list[str]:
    """The names that could stand in place of those that the text has."""
    own = _stance(text).words
    groups = (group for group, stems in zip(RIVALS, _RIVALS, strict=True) if stems & own)
    return sorted(name for group in groups for name in group)


class _Stance:
    """What a statement is for, what it is against, and where it applies."""

    def __init__(self, text: str) -> None:
        words = re.sub(_REASON, "", plain(text).replace("from now on", ""))
        words = re.sub(_DOUBLE_NEGATION, "keep", words.replace("postgresql", "postgres"))
        self.is_qualified = bool(re.search(_QUALIFIED, words))
        self.announces_change = bool(re.search(_CHANGE, words))
        self.leaves = bool(re.search(_LEAVES, words))
        self.words = topic_words(words) - _MOTION
        self.replaced = [topic_words(phrase) for phrase in re.findall(_IN_PLACE_OF, words)]
        affirmed, *denials = re.split(_AGAINST, words)
        self.against: set[str] = set()
        self.denied_phrases: list[frozenset[str]] = []
        scopes = []
        for denial in denials:
            denied, *rest = re.split(f"({_PHRASE_END})", denial, maxsplit=1)
            thing, *where = re.split(_SCOPE, denied, maxsplit=1)
            if turned_down := topic_words(thing) - _MOTION:
                self.denied_phrases.append(turned_down)
                self.against |= turned_down
            scopes += where
            affirmed += " , " + "".join(rest)
        scopes += re.findall(rf"{_SCOPE}([^,;.]*)", affirmed)
        scopes += re.findall(r"\b(?:mov|switch|migrat)\w+ (.{1,300}?) to\b", affirmed)
        self.scope = topic_words(" ".join(scopes)) - _MOTION - _NAMES
        self.favours = topic_words(affirmed) - _MOTION - self.against
        self.choices = topic_words(" ".join(re.findall(_CHOICE, affirmed))) - self.scope - _MOTION
        self.rivals = [group for group in _RIVALS if group & self.favours]
        self.numbers = set(re.findall(r"\d+", words))

    def turns_down(self, other: "_Stance") -> bool:
        chosen = other.favours - other.scope
        return not self.is_qualified and any(
            # "never commit secrets" is not against "commit often".
            phrase <= chosen and (phrase & other.choices or 2 * len(phrase) >= len(chosen))
            for phrase in self.denied_phrases
        )


_stance = lru_cache(maxsize=20_000)(_Stance)


def overlap(first: frozenset[str] | set[str], second: frozenset[str] | set[str]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0


def reverses(new_text: str, old_text: str) -> bool:
    """Whether the new words themselves say that the old no longer hold."""
    new, old = _stance(new_text), _stance(old_text)
    for replaced in new.replaced:
        rest = old.words - replaced
        is_named = replaced and replaced <= old.favours
        if is_named and rest and rest <= new.words and len(new.words - old.words) <= 2:
            return True
    if old.scope and not new.scope <= old.words:
        return False
    is_exception = bool(new.scope) and not old.scope and not new.leaves
    if new.turns_down(old) and not is_exception:
        return True
    if old.turns_down(new) and (new.leaves or new.words == old.words):
        return True
    same_question = new.scope and overlap(new.scope, old.scope) >= 0.5
    return bool(same_question and new.leaves and _choose_differently(new, old))


def announces_change(text: str) -> bool:
    stance = _stance(text)
    return stance.leaves or any(stance.replaced)


def _choose_differently(new: _Stance, old: _Stance) -> bool:
    shared = new.choices & old.favours or old.choices & new.favours
    return bool(new.choices and old.choices and not shared)


def may_conflict(new_text: str, old_text: str) -> bool:
    """Guess whether two statements conflict. Two ports, or two languages, may both be meant."""
    new, old = _stance(new_text), _stance(old_text)
    if new.scope and old.scope and not new.scope & old.scope:
        return False
    # "Never use floats for money" leaves floats elsewhere alone, and the other way round.
    narrower = bool(new.scope) and not old.scope and not new.announces_change
    if (new.turns_down(old) or old.turns_down(new)) and not narrower:
        return True
    picks = [(group & new.favours, group & old.favours) for group in new.rivals]
    if any(len(ours) == len(theirs) == 1 and ours != theirs for ours, theirs in picks):
        is_same_sentence = overlap(new.favours - _NAMES, old.favours - _NAMES) >= 0.5
        if new.announces_change or is_same_sentence:
            return True
    same_question = new.scope and overlap(new.scope, old.scope) >= 0.5
    if same_question and _choose_differently(new, old) and new.announces_change:
        return True
    # The same sentence with another number.
    wording = [{word for word in stance.favours if not word[0].isdigit()} for stance in (new, old)]
    return bool(
        new.numbers
        and old.numbers
        and new.numbers != old.numbers
        and wording[0] == wording[1] != set()
    )


def compared_words(text: str) -> frozenset[str]:
    """Those whose overlap is the likeness."""
    stance = _stance(text)
    return frozenset(stance.favours | stance.against | stance.scope)


def likeness(first_text: str, second_text: str) -> float:
    """From 0 to 1. Statements that are for and against different things score 0."""
    first, second = _stance(first_text), _stance(second_text)
    if (
        first.against & second.favours
        or second.against & first.favours
        or first.numbers != second.numbers
    ):
        return 0
    if bool(first.against) != bool(second.against) and not (first.favours and second.favours):
        return 0
    return overlap(compared_words(first_text), compared_words(second_text))


def swaps_a_word(first_text: str, second_text: str) -> bool:
    """Nearly the same sentence about another thing, or with its steps in another order."""
    first, second = _in_order(first_text), _in_order(second_text)
    differ = bool({*first} - {*second} and {*second} - {*first})
    reordered = {*first} == {*second} and first != second
    return reordered or (differ and overlap({*first}, {*second}) >= 0.5)


def contradicts(first_text: str, second_text: str) -> bool:
    """Each is against what the other is for, or they put the same steps in another order."""
    first, second = _stance(first_text), _stance(second_text)
    if first.against & second.favours and second.against & first.favours:
        return True
    orders = [_in_order(text) for text in (first_text, second_text)]
    if not all({"befor", "after"} & set(order) for order in orders):
        return False
    shared = [[word for word in dict.fromkeys(a) if word in b] for a, b in (orders, orders[::-1])]
    return shared[0] != shared[1] and {*orders[0]} == {*orders[1]}


def is_narrower(text: str, other_text: str) -> bool:
    """Whether it applies only where the other does not say that it must."""
    return not _stance(text).scope <= _stance(other_text).words


def is_negative(text: str) -> bool:
    return bool(re.search(rf"{_AGAINST}|\b\w+(?:snt|dnt|rent)\b|\bfail|\bforbid", plain(text)))


def repeats(new_text: str, old_text: str) -> bool:
    if exact_key(new_text) == exact_key(old_text):
        return True
    same_order = _in_order(new_text) == _in_order(old_text)
    return bool(topic_words(new_text)) and same_order and likeness(new_text, old_text) == 1


def says_again(new_text: str, old_text: str) -> bool:
    """The same, give or take a word."""
    if repeats(new_text, old_text):
        return True
    is_alike = likeness(new_text, old_text) >= 0.7 and not swaps_a_word(new_text, old_text)
    return is_alike and is_negative(new_text) == is_negative(old_text)


@lru_cache(maxsize=20_000)
def _in_order(text: str) -> tuple[str, ...]:
    """Order matters: "lint before testing" is not "test before linting"."""
    words = re.findall(_WORD, re.sub(_REASON, "", plain(text)))
    kept = (
        w for w in words if w in ("before", "after") or (w not in STOP_WORDS and w not in FILLER)
    )
    return tuple(stem for stem in map(stem, kept) if stem not in _MOTION)


def subject_of(text: str) -> str:
    words = [word.strip(".,:;!?()\"'`*") for word in text.split()]
    return " ".join([word for word in words if topic_words(word)][:4])
