"""Hide the macros and conditions that derail C and C++ grammars, which have no preprocessor.

One `class API Widget {` would otherwise cost the class and most of its methods.
"""

import re

_ARGUMENTS = rb"[ \t]*\((?:[^()]|\([^()]{0,200}\)){0,200}\)"
_MACROS = re.compile(
    rb"""^[ \t]*\#[ \t]*(?:if|el|endif)(?:\\\r?\n|[^/\n]|/(?!\*))*
    | (?P<kept>^[ \t]*\#(?:\\\r?\n|.)* | //.* | /\*(?s:.*?)(?:\*/|\Z) | "(?:\\.|[^"\\\n])*+"?)
    # class API Widget {
    | \b(?P<kept_keyword>class|struct)[ \t]+[A-Z_][A-Z0-9_]+(?:%(arguments)b)?
      (?=\s+(?!final\b)\w+(?:\s+final)?\s*(?:\{|:(?!:)))
    # API(int) count(void);
    | ^[A-Z]\w*_[A-Z]+\((?P<kept_type>[\w *]+)\)(?=[ *]+\w+[(;\[])
    # int count(void) __THROW __nonnull((1));
    | (?<=\))(?:\s+(?:__\w+|[A-Z_]+_(?:NOEXCEPT|NOTHROW|OVERRIDE)\w*)(?:%(arguments)b)?){1,6}
      (?=\s*[;{])
    # QT_BEGIN_NAMESPACE
    | ^[ \t]*(?:\w*(?:BEGIN|END)_(?:DECLS|NAMESPACE)\w*|Q_OBJECT|Q_GADGET)(?=\s*$)
    # API int count(void);
    | \b[A-Z0-9_]+_(?:C?API|EXPORT\d?|INLINE|NODISCARD|CONSTEXPR|VISIBILITY|DEPRECATED)\b
      (?:%(arguments)b)?(?=\s+[\w~{])"""
    % {b"arguments": _ARGUMENTS},
    re.MULTILINE | re.VERBOSE,
)
_ALTERNATIVE = re.compile(
    rb"^[ \t]*#[ \t]*el(?:se|if).*\n((?:(?![ \t]*#[ \t]*(?:if|el|endif)).*\n){1,20})"
    rb"(?=[ \t]*#[ \t]*(?:el|endif))",
    re.MULTILINE,
)


def hide(source: bytes) -> bytes:
    """The source with spaces in their place, so that everything else keeps its position."""
    return _MACROS.sub(_hidden, _ALTERNATIVE.sub(_hidden_if_unbalanced, source))


def _blank(text: bytes) -> bytes:
    return re.sub(rb"\S", b" ", text)


def _hidden_if_unbalanced(branch: re.Match[bytes]) -> bytes:
    """All branches are read, so one that repeats the first one's brace would never be closed."""
    return branch[0] if branch[1].count(b"{") == branch[1].count(b"}") else _blank(branch[0])


def _hidden(macro: re.Match[bytes]) -> bytes:
    if macro["kept"]:
        return macro[0]
    blank = bytearray(_blank(macro[0]))
    if kept := macro.lastgroup:
        blank[macro.start(kept) - macro.start() : macro.end(kept) - macro.start()] = macro[kept]
    return bytes(blank)
