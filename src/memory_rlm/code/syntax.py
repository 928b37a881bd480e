"""Parse a file with tree-sitter and run its language's query."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser, Query, QueryCursor

from memory_rlm.code import grammars, kotlin
from memory_rlm.code.languages import MUSTACHE, Language

MAX_SIGNATURE = 200
MAX_DOC = 400


class Symbol(NamedTuple):
    name: str
    kind: str
    # The dotted names of the enclosing definitions.
    parent: str | None
    signature: str
    doc: str
    # From 1. The first line is the name's, so decorators come before it.
    line: int
    end_line: int


class Parsed(NamedTuple):
    symbols: list[Symbol]
    imports: list[str]


def one_line(text: bytes, limit: int) -> str:
    line = " ".join(text.decode("utf-8", "replace").split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


# A query's cost grows with the square of the depth, and nobody defines things this far down.
_MAX_DEPTH = 200
_FAR_INDENTED = re.compile(rb"\n([ \t]{48,}).*")

Captures = dict[str, list[Node]]


class Syntax(NamedTuple):
    language: Language
    source: bytes
    root: Node
    # Each with the position of its pattern in the query.
    matches: list[tuple[int, Captures]]

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")


def read(language: Language, source: bytes) -> Syntax:
    grammar, query = _compiled(language.grammar, language.queries)
    # Parsers and cursors hold state, so threads cannot share them.
    root = Parser(grammar).parse(_digestible(language, source)).root_node
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(0 if language.keywords else _MAX_DEPTH)
    matches = cursor.matches(root)
    for keyword in language.keywords:
        # One search for each, since a literal start is far faster than alternatives.
        for found in re.finditer(keyword.encode() + rb"\b", source):
            node = root.named_descendant_for_byte_range(*found.span())
            # Most words in comments and strings end here, as leaves.
            if node is not None and node.child_count and not node.is_error:
                matches += cursor.matches(node)
    return Syntax(language, source, root, matches)


def _digestible(language: Language, source: bytes) -> bytes:
    """The source with spaces for what its grammar cannot take."""
    if language.c_macros:
        return _hide_macros(source)
    if language.reworded:
        return kotlin.reworded(source)
    if language.interpolation == MUSTACHE:
        return re.sub(MUSTACHE, lambda code: re.sub(rb"[<>&]", b" ", code[0]), source)
    # At about 500 levels of indentation, Python's grammar overruns a buffer and kills the process.
    if (
        language.indented
        and (b"\t" in source or b" " * 48 in source)
        and len(set(_FAR_INDENTED.findall(source))) > 100
    ):
        return _FAR_INDENTED.sub(lambda line: b"\n".ljust(len(line[0])), source)
    return source


@cache
def _compiled(name: str, queries: tuple[str, ...]) -> tuple[Grammar, Query]:
    grammar = Grammar(grammars.load(name))
    folder = files("memory_rlm.code") / "queries"
    patterns = "\n".join((folder / f"{query}.scm").read_text("utf-8") for query in queries)
    return grammar, Query(grammar, patterns)


# C and C++ macros, which the grammars cannot read.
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
    | \b[A-Z0-9_]+_(?:C?API|APIENTRY|EXPORT\d?|INLINE|NODISCARD|CONSTEXPR|VISIBILITY|DEPRECATED)\b
      (?:%(arguments)b)?(?=\s+[\w~{])"""
    % {b"arguments": _ARGUMENTS},
    re.MULTILINE | re.VERBOSE,
)
_ALTERNATIVE = re.compile(
    rb"^[ \t]*#[ \t]*el(?:se|if).*\n((?:(?![ \t]*#[ \t]*(?:if|el|endif)).*\n){1,20})"
    rb"(?=[ \t]*#[ \t]*(?:el|endif))",
    re.MULTILINE,
)


def _hide_macros(source: bytes) -> bytes:
    """Put spaces in the place of macros, so that everything else keeps its position."""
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
