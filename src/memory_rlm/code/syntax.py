"""Parse a file with tree-sitter and run its language's query."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple, cast

from tree_sitter import Language as Grammar
from tree_sitter import Node, Parser, Query, QueryCursor
from tree_sitter_language_pack import SupportedLanguage, get_language

from memory_rlm.code import c_macros
from memory_rlm.code.languages import Language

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
        return c_macros.hide(source)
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
    grammar = get_language(cast(SupportedLanguage, name))
    folder = files("memory_rlm.code") / "queries"
    patterns = "\n".join((folder / f"{query}.scm").read_text("utf-8") for query in queries)
    return grammar, Query(grammar, patterns)
