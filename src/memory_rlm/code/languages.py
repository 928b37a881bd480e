"""The languages whose symbols can be read. A new one is a row here and a file in queries/.

Its grammar's package goes in pyproject.toml and constraints.txt.

A query speaks through its captures. Where two patterns find one name, the earlier pattern wins.

    @class, @function, …  a whole definition, of that kind from KINDS
    @name                 its name
    @declarator           in place of @name: a C declarator, with the name somewhere inside
    @owner                the type that it belongs to, if it is written outside that type
    @body                 where its signature ends, if that is not its `body` field
    @scope                with @owner: a block that adds members to a type
    @local                an unnamed block whose variables are local
    @import               a module's name or path
    @script, @tag         an inline script and its opening tag
    @code                 code that the grammar leaves unparsed, searched for references
    @text                 text with such code in it, as the row's `interpolation` describes
"""

import os
from typing import NamedTuple

KINDS = (
    "function",
    "method",
    "property",
    "class",
    "struct",
    "enum",
    "interface",
    "trait",
    "type",
    "module",
    "constant",
    "variable",
    "macro",
    "table",
    "view",
    "index",
    "trigger",
    "sequence",
    "rule",
    "keyframes",
    "id",
)


class Language(NamedTuple):
    extensions: tuple[str, ...]
    # The module tree_sitter_NAME, then its function unless that is `language`. SQL: see sql.py.
    grammar: str | None
    # Files in queries/, read as one.
    queries: tuple[str, ...]
    docstrings: bool = False
    indented: bool = False
    # Only the capitals in its name tell a constant from a variable.
    capital_constants: bool = False
    c_macros: bool = False
    # Its grammar misreads common code: see kotlin.py.
    reworded: bool = False
    # What code looks like within @text.
    interpolation: bytes = b""
    # Given these, patterns are tried only at the root and at the nodes that hold such a keyword,
    # which is much cheaper than visiting every node.
    keywords: tuple[str, ...] = ()


MUSTACHE = rb"(?s)\{\{(?:(?!\{\{|\}\}|</).){0,2000}\}\}"
_JAVASCRIPT = ("ecmascript", "javascript")
_TYPESCRIPT = ("ecmascript", "typescript")

LANGUAGES: dict[str, Language] = {
    "rust": Language((".rs",), "rust", ("rust",)),
    "python": Language(
        (".py", ".pyi", ".pyw"),
        "python",
        ("python",),
        docstrings=True,
        indented=True,
        capital_constants=True,
        keywords=("def", "class", "import"),
    ),
    "typescript": Language((".ts", ".mts", ".cts"), "typescript.language_typescript", _TYPESCRIPT),
    "tsx": Language((".tsx",), "typescript.language_tsx", _TYPESCRIPT),
    "javascript": Language((".js", ".mjs", ".cjs"), "javascript", _JAVASCRIPT),
    "jsx": Language((".jsx",), "javascript", _JAVASCRIPT),
    "go": Language((".go",), "go", ("go",)),
    "c": Language((".c",), "c", ("c",), c_macros=True),
    # A .h file may hold either language, and only the C++ grammar reads both.
    "cpp": Language(
        (".cpp", ".cc", ".cxx", ".c++", ".h", ".hpp", ".hh", ".hxx"),
        "cpp",
        ("cpp", "c"),
        c_macros=True,
    ),
    "java": Language((".java",), "java", ("java",)),
    "ruby": Language((".rb", ".rake"), "ruby", ("ruby",)),
    "swift": Language((".swift",), "swift", ("swift",)),
    "csharp": Language((".cs",), "c_sharp", ("csharp",)),
    "php": Language((".php",), "php.language_php", ("php",)),
    "kotlin": Language(
        (".kt", ".kts"), "kotlin", ("kotlin",), reworded=True, interpolation=rb"(?<!\\)\$\w+"
    ),
    "sql": Language((".sql",), None, ()),
    "css": Language((".css",), "css", ("css",)),
    "html": Language((".html", ".htm"), "html", ("html",)),
    "vue": Language((".vue",), "html", ("vue",), interpolation=MUSTACHE),
}

_BY_EXTENSION = {
    extension: name for name, language in LANGUAGES.items() for extension in language.extensions
}


def language_of(path: str) -> str | None:
    return _BY_EXTENSION.get(os.path.splitext(path)[1].lower())
