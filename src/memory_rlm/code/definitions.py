"""Turn a query's matches into symbols."""

import re
from dataclasses import dataclass
from operator import attrgetter

from tree_sitter import Node

from memory_rlm.code.languages import KINDS
from memory_rlm.code.syntax import MAX_DOC, MAX_SIGNATURE, Captures, Symbol, Syntax, one_line

# Enough bytes to fill a signature or a doc, even with deep indentation or wide characters.
_WINDOW = 2000
_DECORATORS = {
    "annotation",
    "attribute",
    "attribute_item",
    "attribute_list",
    "decorator",
    "marker_annotation",
}
# What may stand between a definition and its comment.
_PREAMBLES = {*_DECORATORS, "template_parameter_list", "requires_clause"}
# Words such as `export const` or `typedef`, which grammars keep outside the definition's node.
_LEADING_WORDS = re.compile(rb"[ \t]*((?:template ?<[^;{}]*> ?)?[\w \t]*(?:(?<=[A-Z])\()?)")
_COMMENT_START = re.compile(rb"#|//|/\*")
_BLOCK_MARKERS = re.compile(rb"\A(?:/\*+!?|<!--)|(?:\*/|-->)\Z|^[ \t]*\*+/?", re.MULTILINE)
_LINE_MARKERS = re.compile(rb"^[ \t]*(?://+!?|#+:?|--+)", re.MULTILINE)
_MARKUP = re.compile(rb"</?(?:summary|remarks|para)>|[-=*#/~]{4,}")
# Comments meant for tools, or about the whole file, and the annotations that kotlin.py hides.
_NO_DOC = re.compile(rb"@|#!|//!|//go:|///\s*<reference|(?://|/\*|#) ?(?:eslint-|@ts-|rubocop:)")


def describe(syntax: Syntax, node: Node, body: Node | None) -> tuple[str, str]:
    """The signature and the doc."""
    source = syntax.source
    start = node.start_byte
    end = body.start_byte if body else node.end_byte
    column = node.start_point[1]
    doc = ""
    if body and end < len(source):
        if source[end] in b"\"'rRuU" and syntax.language.docstrings:
            doc = _docstring(source, body)
        elif source[end] in b">":
            # An HTML tag is shown with its closing bracket.
            end += 1

    own = _past_decorators(node) if start < end and source[start] in b"@[#" else start
    # The comment above a line is about the line's first definition only.
    if column < MAX_SIGNATURE:
        line_start = start - column
        if source[line_start:start].isspace() or not column:
            doc = doc or _comment_above(syntax, line_start)
        elif leading := _LEADING_WORDS.fullmatch(source, line_start, start):
            doc = doc or _comment_above(syntax, line_start)
            own = leading.start(1) if own == start else own
    return _signature(syntax, own, end), doc


def comment_text(comment: bytes) -> str:
    markers = _BLOCK_MARKERS if comment.startswith((b"/*", b"<!--")) else _LINE_MARKERS
    return one_line(_MARKUP.sub(b"", markers.sub(b"", comment[:_WINDOW].rstrip())), MAX_DOC)


def _past_decorators(node: Node) -> int:
    for child in node.children:
        parts = child.children if child.type == "modifiers" else [child]
        for part in parts:
            if part.type not in _DECORATORS and not part.is_extra:
                return part.start_byte
    return node.start_byte


def _signature(syntax: Syntax, start: int, end: int) -> str:
    source = syntax.source
    if end - start > _WINDOW:
        end = start + _WINDOW
    text = b""
    position = start
    while marker := _COMMENT_START.search(source, position, end):
        position = marker.end()
        comment = syntax.root.named_descendant_for_byte_range(*marker.span())
        if comment and "comment" in comment.type:
            text += source[start : marker.start()]
            start = position = comment.end_byte
    line = one_line((text + source[start:end]).rstrip(b" \t\r\n:;="), MAX_SIGNATURE)
    if "( " in line:
        return line.replace("( ", "(").replace(", )", ")").replace(" )", ")")
    return line


def _docstring(source: bytes, body: Node) -> str:
    first = body.child(0) if body.child_count else None
    if first and first.type == "expression_statement":
        first = first.child(0)
    if not first or first.type != "string":
        return ""
    opening, *_, closing = first.children
    start = opening.end_byte
    return one_line(source[start : min(closing.start_byte, start + _WINDOW)], MAX_DOC)


def _comment_above(syntax: Syntax, line_start: int) -> str:
    source = syntax.source
    # Most definitions follow an empty line.
    if source[line_start - 2 : line_start] == b"\n\n":
        return ""
    lines: list[bytes] = []
    while line_start > 0:
        above = source.rfind(b"\n", 0, line_start - 1) + 1
        end = above + len(source[above:line_start].rstrip())
        node = _preamble_ending_at(syntax.root, end, line_start) if end > above else None
        if node is None:
            break
        line_start = node.start_byte - node.start_point[1]
        if "comment" not in node.type:
            continue
        # After code, a comment is about that code.
        if source[line_start : node.start_byte].strip():
            break
        comment = source[node.start_byte : end]
        if _NO_DOC.match(comment):
            continue
        if comment.startswith((b"/*", b"<!--")):
            return comment_text(b"\n".join(reversed(lines)) or comment)
        lines.append(comment)
    return comment_text(b"\n".join(reversed(lines))) if lines else ""


def _preamble_ending_at(root: Node, end: int, limit: int) -> Node | None:
    """The comment or decorator that a line ends with.

    It is found by position, since grammars disagree on whose sibling a comment is.
    """
    node = root.named_descendant_for_byte_range(end - 1, end)
    # From a decorator's last token, the decorator is at most this far up.
    for _ in range(4):
        if node is None or node.end_byte > limit:
            break
        kind = node.type
        # Rust's doc_comment and its markers are parts of a comment.
        if kind in _PREAMBLES or ("comment" in kind and "doc_comment" not in kind):
            return node
        node = node.parent
    return None


_BLOCKS = frozenset({*KINDS, "scope", "local"})
_TYPES = {"class", "struct", "enum", "interface", "trait", "scope"}
_CALLABLES = {"function", "method", "property", "local"}
_VALUES = {"constant", "variable"}
# For grammars that have no `body` field, or leave it out when the body is empty.
_BODIES = {"class_body", "enum_class_body", "function_body", "block", "end"}
_QUALIFIED = {"qualified_identifier", "scope_resolution", "template_type", "template_function"}
_TYPE_NAME = re.compile(r"\b(\w++)\??\s*(?:[<\[]|$)")


@dataclass(slots=True)
class _Block:
    # What starts after this byte, and before the node's end, is inside the block.
    opens: int
    pattern: int
    kind: str
    node: Node
    name: Node | None
    owners: list[str]
    body: Node | None
    prototype: bool


def definitions(syntax: Syntax) -> list[tuple[Symbol, Node]]:
    """The symbols in source order, each with the node of its name."""
    blocks = [block for match in syntax.matches if (block := _block(syntax, *match))]
    blocks.sort(key=attrgetter("opens", "pattern"))
    found = []
    names = set()
    values = set()
    # For each open block: where it opens and ends, its kind and its dotted name.
    enclosing: list[tuple[int, int, str, str]] = []
    for block in blocks:
        opens, kind, node, name_node = block.opens, block.kind, block.node, block.name
        if name_node:
            if name_node.start_byte in names:
                continue
            names.add(name_node.start_byte)
        start = node.start_byte
        while enclosing and not enclosing[-1][0] < start < enclosing[-1][1]:
            enclosing.pop()
        outer, parent = enclosing[-1][2:] if enclosing else ("", "")
        if block.owners:
            parent = ".".join([parent, *block.owners] if parent else block.owners)
        if name_node is None:
            enclosing.append((opens, node.end_byte, kind, parent))
            continue

        written = syntax.source[name_node.start_byte : name_node.end_byte]
        name = written.decode("utf-8", "replace")
        if not name.isidentifier() or len(name) > MAX_SIGNATURE:
            name = one_line(written, MAX_SIGNATURE)
        if not name or (outer in _CALLABLES and (block.prototype or kind in _VALUES)):
            continue
        if kind in _VALUES:
            # A later assignment is a use, and a field is no more wanted than a local.
            if (parent, name) in values or name == "_" or (kind == "variable" and outer in _TYPES):
                continue
            values.add((parent, name))
            if syntax.language.capital_constants and name.isupper():
                kind = "constant"
        elif kind == "macro" and syntax.language.c_macros:
            parent = ""
        elif kind == "function" and (block.owners or outer in _TYPES):
            kind = "method"

        # A typedef's name follows its body.
        line = (name_node if opens == name_node.start_byte else node).start_point[0] + 1
        end_line = max(line, _last_line(syntax.source, node))
        signature, doc = describe(syntax, node, block.body)
        found.append(
            (Symbol(name, kind, parent or None, signature, doc, line, end_line), name_node)
        )
        # An id is unique in its page, so those around it add nothing.
        if kind != "id":
            path = name.replace("::", ".") if kind == "module" else name
            enclosing.append((opens, node.end_byte, kind, f"{parent}.{path}" if parent else path))
    return found


def _block(syntax: Syntax, pattern: int, captures: Captures) -> _Block | None:
    for kind in captures:
        if kind in _BLOCKS:
            break
    else:
        return None
    node = captures[kind][0]
    owners = [_type_name(syntax, captures["owner"][0])] if "owner" in captures else []
    prototype = False
    if "name" in captures:
        name = captures["name"][0]
    elif "declarator" in captures:
        name, is_function = _declared(captures["declarator"][0])
        if is_function and kind in _VALUES:
            kind, prototype = "function", True
        elif kind == "function" and not is_function:
            return None
    else:
        return _Block(node.start_byte, pattern, kind, node, None, owners, None, False)

    while name.type in _QUALIFIED and (inner := name.child_by_field_name("name")):
        if scope := name.child_by_field_name("scope"):
            owners.append(_type_name(syntax, scope))
        name = inner

    body = captures["body"][0] if "body" in captures else node.child_by_field_name("body")
    if body is None and kind not in _VALUES and (count := node.child_count):
        last = node.child(count - 1)
        body = last if last and last.type in _BODIES else None
    opens = (body if body and body.start_byte < name.start_byte else name).start_byte
    return _Block(opens, pattern, kind, node, name, owners, body, prototype)


def _last_line(source: bytes, node: Node) -> int:
    """Macros and unclosed HTML elements take in the line breaks after them."""
    line, end = node.end_point[0] + 1, node.end_byte
    while end > 0 and source[end - 1] in b" \t\r\n":
        end -= 1
        line -= source[end] == ord("\n")
    return line


def _declared(node: Node) -> tuple[Node, bool]:
    """The name in a C declarator, and whether it is a function's, rather than a pointer's."""
    is_function = False
    while node.type.endswith("declarator"):
        inner = node.child_by_field_name("declarator") or next(iter(node.named_children), None)
        if inner is None:
            break
        if node.type not in ("parenthesized_declarator", "attributed_declarator"):
            is_function = node.type == "function_declarator"
        node = inner
    return node, is_function


def _type_name(syntax: Syntax, node: Node) -> str:
    """`Cache`, from `&'a mut store::Cache<V>` or `*Cache[V]`."""
    written = one_line(syntax.source[node.start_byte : node.end_byte], MAX_SIGNATURE)
    found = _TYPE_NAME.search(written)
    return found[1] if found and found[1] not in ("mut", "const") else written
