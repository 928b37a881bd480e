"""Reword the Kotlin that its grammar misreads. Definitions keep their positions."""

import re

_STRING = rb'"(?:\\.|[^"\\\n])*+"'
_ARGUMENTS = rb'\((?:%b|[^()"]|\((?:%b|[^()"]){0,400}+\)){1,2000}+\)' % (_STRING, _STRING)
_LATE_CONSTRUCTOR = re.compile(
    rb"""(\bclass[ ]\w+(?:<[^\n{}()]{1,200}>)?)
    ([ \t\r]*\n(?:\s|//.*+|/\*(?s:.{0,2000}?)\*/|@[\w.]++(?:%b)?|public|internal|protected|private
      |actual){0,400}+constructor)\("""
    % _ARGUMENTS,
    re.VERBOSE,
)
_ANNOTATIONS = re.compile(
    rb"^([ \t]*)((?:[ ]?@\w[\w.:]{2,}+(?:%b)?)++(?:[ \t]*//[^\r\n]*+)?)(?=[ \t\r]*$)" % _ARGUMENTS,
    re.MULTILINE,
)
_SOFT_KEYWORD = re.compile(
    rb"\b(?:abstract|actual|annotation|by|const|data|expect|external|final|infix|inline|inner"
    rb"|internal|open|operator|override|private|public|sealed|suspend|value)(?=\.| [-+]?= )"
    rb"|\bget(?=\(\w)"
)


def _blank(text: bytes, length: int) -> bytes:
    """As many lines as the text."""
    return (b"\n" * text.count(b"\n")).ljust(length)


def _opened_early(found: re.Match[bytes]) -> bytes:
    return b"%b(%b" % (found[1], _blank(found[2], len(found[2])))


def _commented_out(found: re.Match[bytes]) -> bytes:
    return b"%b/*%b*/" % (found[1], _blank(found[2], len(found[2]) - 4))


def reworded(source: bytes) -> bytes:
    # A primary constructor on a line of its own ends the class.
    source = _LATE_CONSTRUCTOR.sub(_opened_early, source)
    # An annotation and the declaration below it are taken for expressions.
    source = _ANNOTATIONS.sub(_commented_out, source)
    # A variable may be named like a modifier, and a function like a getter.
    return _SOFT_KEYWORD.sub(lambda word: word[0].upper(), source)
