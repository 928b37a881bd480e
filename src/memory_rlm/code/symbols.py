"""What a source file defines, imports and refers to."""

import codecs
import re
from collections.abc import Iterator

from memory_rlm.code import grammars, sql
from memory_rlm.code.definitions import definitions
from memory_rlm.code.languages import LANGUAGES, Language
from memory_rlm.code.syntax import Parsed, Symbol, Syntax, read

# By the `lang` or `type` of a script's tag. Other values mark data or templates.
_SCRIPTS = {
    "": "javascript",
    "js": "javascript",
    "javascript": "javascript",
    "module": "javascript",
    "babel": "jsx",
    "jsx": "jsx",
    "ts": "typescript",
    "typescript": "typescript",
    "tsx": "tsx",
}
_SCRIPT_TYPE = re.compile(r"""\s(lang|type)\s*=\s*["']?(?:text/|application/)?([^\s"'>;]*)""")
# Node types that name something, besides those that end in "identifier".
_NAMES = {"constant", "name", "simple_symbol", "id_name", "class_name", "plain_value"}
_STRING_OR_COMMENT = re.compile(rb""""[^"\n]*"|'[^'\n]*'|//.*|/\*.*""")


def parse(language: str, source: bytes) -> Parsed:
    """Read UTF-8 source. After a syntax error, the result is what could still be recognised."""
    source = source.removeprefix(codecs.BOM_UTF8)
    if LANGUAGES[language].grammar is None:
        return Parsed(sql.symbols(source), [])
    symbols: list[Symbol] = []
    imports: list[tuple[int, int, str]] = []
    for syntax, offset in _parts(LANGUAGES[language], source):
        found = [symbol for symbol, _ in definitions(syntax)]
        if offset:
            found = [s._replace(line=s.line + offset, end_line=s.end_line + offset) for s in found]
        symbols += found
        imports += [(line + offset, byte, name) for line, byte, name in _imports(syntax)]
    symbols.sort(key=lambda symbol: symbol.line)
    return Parsed(symbols, list(dict.fromkeys(name for *_, name in sorted(imports) if name)))


def reference_lines(language: str, source: bytes, name: str) -> list[int]:
    """The lines that use `name`, outside comments, plain strings and its own definitions."""
    source = source.removeprefix(codecs.BOM_UTF8)
    if not name:
        return []
    if LANGUAGES[language].grammar is None:
        return sorted(sql.reference_lines(source, name))
    word = name.encode("utf-8", "replace")
    if word not in source:
        return []
    if not _has_grammar(LANGUAGES[language]):
        whole_word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(word))
        return [n for n, line in enumerate(source.split(b"\n"), 1) if whole_word.search(line)]
    parts = _parts(LANGUAGES[language], source)
    return sorted({line + offset for syntax, offset in parts for line in _uses(syntax, word)})


def _has_grammar(language: Language) -> bool:
    return bool(language.grammar and grammars.is_installed(language.grammar))


def _parts(language: Language, source: bytes) -> Iterator[tuple[Syntax, int]]:
    """The file and its inline scripts, each with the number of lines before it."""
    if not _has_grammar(language):
        return
    syntax = read(language, source)
    yield syntax, 0
    for _, captures in syntax.matches:
        if "script" in captures:
            script = captures["script"][0]
            attributes = dict(_SCRIPT_TYPE.findall(syntax.text(captures["tag"][0]).lower()))
            inner = _SCRIPTS.get(attributes.get("lang") or attributes.get("type", ""))
            if inner and _has_grammar(LANGUAGES[inner]):
                code = source[script.start_byte : script.end_byte]
                yield read(LANGUAGES[inner], code), script.start_point[0]


def _imports(syntax: Syntax) -> Iterator[tuple[int, int, str]]:
    for _, captures in syntax.matches:
        if "import" in captures:
            node = captures["import"][0]
            name = syntax.text(node).strip("\"'`<>")
            yield node.start_point[0], node.start_byte, " ".join(name.split())


def _uses(syntax: Syntax, word: bytes) -> Iterator[int]:
    defined = {name.start_byte for _, name in definitions(syntax)}
    yield from _uses_besides(defined, syntax, word)
    if syntax.language.c_macros or syntax.language.reworded:
        # What was hidden to find the definitions may be a use too.
        as_written = syntax.language._replace(c_macros=False, reworded=False)
        yield from _uses_besides(defined, read(as_written, syntax.source), word)


def _uses_besides(defined: set[int], syntax: Syntax, word: bytes) -> Iterator[int]:
    source = syntax.source
    whole_word = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(word))
    # A CSS selector's `.` or `#`, and a Ruby symbol's `:`, may or may not be part of the node.
    bare = word.lstrip(b".#") or word
    for found in re.finditer(re.escape(word), source):
        node = syntax.root.named_descendant_for_byte_range(found.end() - len(bare), found.end())
        if (
            node
            and (node.type.endswith("identifier") or node.type in _NAMES)
            and source[node.start_byte : node.end_byte].lstrip(b":") in (word, bare)
            and not defined.intersection((found.start(), node.start_byte))
        ):
            yield node.start_point[0] + 1
    for first_line, code in _unparsed(syntax):
        for number, line in enumerate(code.split(b"\n"), first_line):
            if whole_word.search(_STRING_OR_COMMENT.sub(b" ", line)):
                yield number


def _unparsed(syntax: Syntax) -> Iterator[tuple[int, bytes]]:
    """The code that the grammar takes for text, each piece with its first line."""
    source = syntax.source
    for _, captures in syntax.matches:
        for node in captures.get("code", ()):
            yield node.start_point[0] + 1, source[node.start_byte : node.end_byte]
        for node in captures.get("text", ()):
            interpolation = re.compile(syntax.language.interpolation)
            for code in interpolation.finditer(source, node.start_byte, node.end_byte):
                above = source.count(b"\n", node.start_byte, code.start())
                yield node.start_point[0] + above + 1, code[0]
