"""Turn stored text and queries into the words that the full-text index compares."""

import re
from itertools import chain, groupby

# Raise this whenever `indexed`, passages or pieces change: all that is derived is then rebuilt.
VERSION = 2

# Thai, Japanese, Chinese and Korean. As a regular expression, this would take a hook 15 ms.
_UNSPACED = (
    ("\u0e00", "\u0e7f"),
    ("\u3040", "\u30ff"),
    ("\u3400", "\u4dbf"),
    ("\u4e00", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\uf900", "\ufaff"),
)
_LANGUAGE_NAME = r"([CcFf])(?<![\w+#].)(\+\+|#)(?![+#A-Za-z])"
_MAX_QUERY_PHRASES = 64

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could d did do does doing don for from had has have he her here him his how i if in into is it
    its just ll m me my no not now of on or our please re s she should so some t than that the their
    them then there these they this those to too up us ve very was we were what when where which
    while who whom why will with would you your""".split()
)
_ENGLISH = frozenset(
    "and are did does for from how is it that the this to we what when which why with you".split()
)
_MIN_ROOT, _MIN_LATIN_ROOT = 4, 5
# Of nouns and adjectives, and the commonest of verbs: Germanic, Romance, Slavic and Greek.
_ENDINGS = frozenset(
    """a e i o u y as em en er es et os ar ir ern ene ens erna arna orna ado ada ados adas ach ami
    om ów ie ę ą ou ům ách ů í ý á é ého ých а е и й о у ы ь ю я і ї є ам ах ая ев ей ем ет ею ие ий
    им их ия ию ии ом ов ой ое ую ые ый ым ых ям ях ів ами ями ать ить ять ого его ому ыми ими ией
    иям иях иями или али ила ала ил ал ит ает ают α ά ε η ή ι ο ό ας ες ές ης ής ος ός οι ου ού ων
    ών ους""".split()
)
_IRREGULAR = [
    tuple(group.split("/"))
    for group in """begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught choose/chose/chosen draw/drew/drawn drive/drove/driven fall/fell feel/felt
    find/found forget/forgot/forgotten freeze/froze/frozen get/got give/gave/given go/went/gone
    grow/grew/grown hang/hung hide/hid/hidden hold/held keep/kept know/knew/known lose/lost
    make/made meet/met pay/paid run/ran say/said see/saw/seen sell/sold send/sent speak/spoke
    spend/spent take/took/taken teach/taught tell/told think/thought throw/threw/thrown win/won
    write/wrote/written""".split()
]


def _is_unspaced(character: str) -> bool:
    return not character.isascii() and any(low <= character <= high for low, high in _UNSPACED)


def _spelled_out(text: str) -> str:
    """`C++` and `C#` would both be the word `c`."""
    if "++" not in text and not ("#" in text and any(f"{c}#" in text for c in "CcFf")):
        return text
    return re.sub(_LANGUAGE_NAME, lambda m: m[1] + ("sharp " if m[2] == "#" else "plusplus "), text)


def _camel_parts(word: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", word)


def _camel_words(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"[A-Za-z][A-Za-z0-9]{3,}", text))
    return [w for w in words if not w[1:].islower() and not w.isupper() and len(w) <= 60]


def indexed(text: str) -> str:
    """Scripts without spaces become one word per character; camelCase names add their parts."""
    text = _spelled_out(text).replace("\0", " ")
    if not text.isascii():
        spaced = {ord(c): f" {c} " for c in set(text) if c > "\x7f" and _is_unspaced(c)}
        text = text.translate(spaced) if spaced else text
    return " ".join([text, *(" ".join(_camel_parts(word)) for word in _camel_words(text))])


def name_parts(name: str) -> list[str]:
    """`parseRetry_header` has three."""
    runs = re.findall(r"[^\W_]+", name)
    return [
        part.lower() for run in runs for part in (_camel_parts(run) if run.isascii() else [run])
    ]


def stem(word: str) -> str:
    """Equal for most forms of an English word in lower case."""
    for ending in ("ing", "ed", "es", "e", "s"):
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("ss"):
            word = word[: -len(ending)]
            break
    is_doubled = len(word) > 3 and word[-1] == word[-2] and word[-1] in "bgmnpt"
    return word[:-1] if is_doubled else word


def _runs(word: str) -> list[tuple[bool, str]]:
    """Its parts, and whether each is in a script without spaces."""
    if word.isascii():
        return [(False, word)]
    return [(unspaced, "".join(run)) for unspaced, run in groupby(word, _is_unspaced)]


def phrases(query: str) -> list[str]:
    """What to look for; a match needs any one. They hold only letters, digits and spaces."""
    found: list[str] = []
    for unspaced, chunk in chain.from_iterable(map(_runs, _spelled_out(query).split())):
        if unspaced:
            found += [" ".join(chunk[i : i + 2]) for i in range(max(len(chunk) - 1, 1))]
            continue
        if chunk.isascii() and chunk.isalpha() and chunk[1:].islower():
            found.append(chunk)
            continue
        words = re.findall(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0dff])+", chunk)
        found.append(" ".join(words))
        if not re.fullmatch(r"\W*\w+['\u2019]\w{1,2}\W*", chunk) or words[-1:] == ["s"]:
            found += words
        for word in _camel_words(chunk):
            found += [" ".join(_camel_parts(word)), *_camel_parts(word)]
    unique = list(dict.fromkeys(phrase.lower() for phrase in found if phrase))
    informative = [phrase for phrase in unique if not STOP_WORDS.issuperset(phrase.split())]
    return (informative or unique)[:_MAX_QUERY_PHRASES]


def is_english(query: str) -> bool:
    """Whether it is known to be. A few keywords could be in any language."""
    return not _ENGLISH.isdisjoint(query.lower().split())


def _root(word: str) -> str:
    """What the forms of a word begin with, in languages that the index has no stemmer for."""
    if not word.isalpha() or _is_unspaced(word[0]):
        return ""
    least = _MIN_LATIN_ROOT if word[0] < "\u0370" else _MIN_ROOT
    for cut in (4, 3, 2, 1):
        if word[-cut:] in _ENDINGS and len(word) - cut >= least:
            return word[:-cut]
    if word.endswith("en") and len(word) > least:
        return word[:-1]
    return word if len(word) >= least else ""


def forms(phrase: str, english: bool = False) -> list[str]:
    """With the forms that the stemmer cannot relate. One that ends in `*` is a word's start."""
    if group := next((group for group in _IRREGULAR if phrase in group), None):
        return list(group)
    root = "" if english and phrase.isascii() else _root(phrase)
    return [phrase, f"{root}*"] if root else [phrase]


def match_expression(wanted: list[str]) -> str:
    return " OR ".join(f'"{form[:-1]}"*' if form[-1:] == "*" else f'"{form}"' for form in wanted)
