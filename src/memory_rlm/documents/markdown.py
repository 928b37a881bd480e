"""Find the headings and links of Markdown, with Obsidian's additions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from memory_rlm.core.document import Link

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

_MAX_LABEL_LENGTH = 1000
_WIKI_LINK = re.compile(r"(!?)\[\[([^\[\]\n]{1,1000})\]\]")
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_BLOCK_ID = re.compile(r"(?<!\S)\^[A-Za-z0-9-]+$")
_HTML_ID = re.compile(r"""<\w[^<>]{0,200}?\s(?:id|name)=["']([^"'<>]{1,200})["']""")


@dataclass
class Structure:
    """Lines count from 1."""

    # The line, the level, the text and the line after it.
    headings: list[tuple[int, int, str, int]] = field(default_factory=list)
    block_starts: set[int] = field(default_factory=set)
    anchors: list[tuple[int, str]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


def _wiki_link(match: re.Match[str], line: int) -> Link:
    place, _, label = match[2].replace("\\|", "|").partition("|")
    target, _, anchor = place.partition("#")
    return Link(target.strip(), anchor.strip(), label.strip(), line, is_embed=bool(match[1]))


def _wiki_rule(state: "StateInline", silent: bool) -> bool:
    match = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    # `[[1]](address)` is an ordinary link with brackets in its label.
    if not match or state.src.startswith("(", match.end()):
        return False
    if not silent:
        state.push("wiki_link", "", 0).meta = {"match": match, "start": state.pos}
    state.pos = match.end()
    return True


def _noting_start(rule: Callable[["StateInline", bool], bool]) -> Callable[..., bool]:
    """The parser keeps no positions within a paragraph."""

    def noting(state: "StateInline", silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        # Looking for a label's end costs a parse of all that follows.
        if state.src.find("]", start, start + _MAX_LABEL_LENGTH + 2) < 0 or not rule(state, silent):
            return False
        made = (token for token in state.tokens[count:] if token.type in ("link_open", "image"))
        if token := next(made, None):
            token.meta["start"] = start
        return True

    return noting


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt, rules_block, rules_inline

    def reference(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
        """A footnote looks like the definition of a link."""
        is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
        return not is_footnote and rules_block.reference(state, line, end, silent)

    # Only the few paragraphs that may hold a link are parsed within.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
    parser.block.ruler.at("reference", reference)
    parser.inline.ruler.before("link", "wiki_link", _wiki_rule)
    parser.inline.ruler.at("link", _noting_start(rules_inline.link))
    parser.inline.ruler.at("image", _noting_start(rules_inline.image))
    return parser


def _links(source: str, line: int, references: dict[str, Any]) -> Iterator[Link]:
    parser, position = _parser(), 0
    tokens: list[Token] = parser.inline.parse(source, parser, references, [])
    for index, token in enumerate(tokens):
        if "start" not in token.meta:
            continue
        line += source.count("\n", position, token.meta["start"])
        position = token.meta["start"]
        if token.type == "wiki_link":
            link = _wiki_link(token.meta["match"], line)
        elif _ADDRESS.match(address := str(token.attrs.get("href") or token.attrs.get("src", ""))):
            continue
        else:
            target, _, anchor = address.partition("#")
            is_image = token.type == "image"
            label = token.content if is_image else tokens[index + 1].content
            target = unquote(target.partition("?")[0])
            link = Link(target, unquote(anchor), label, line, is_image, is_wiki=False)
        if link.target or link.anchor:
            yield link


def structure(text: str, first_line: int = 1) -> Structure:
    """Find headings, anchors and links. Headings in quotations and lists do not count."""
    found, line = Structure(), first_line
    references: dict[str, Any] = {}
    tokens = _parser().parse(text, references)
    for index, token in enumerate(tokens):
        line = token.map[0] + first_line if token.map else line
        if token.map and token.level <= 1:
            found.block_starts.add(line)
        if token.type == "heading_open" and token.map and not token.level:
            words = " ".join(tokens[index + 1].content.split())
            found.headings.append((line, int(token.tag[1]), words, token.map[1] + first_line))
        if token.type in ("inline", "html_block") and "<" in token.content:
            found.anchors += [(line, name) for name in _HTML_ID.findall(token.content)]
        if token.type == "inline" and "^" in token.content:
            found.anchors += [(line, name) for name in _BLOCK_ID.findall(token.content)]
        if token.type == "inline" and "[" in token.content:
            found.links += _links(token.content, line, references)
    return found


def links_in(text: str) -> list[Link]:
    """The wiki links, embeds and relative links of any Markdown. What is in code is no link."""
    return structure(text).links if "[" in text else []


def links_in_properties(front_matter: str) -> list[Link]:
    """The wiki links in front matter. Only quoted ones count, as in Obsidian."""
    return [
        _wiki_link(match, number)
        for number, line in enumerate(front_matter.split("\n"), 1)
        for match in _WIKI_LINK.finditer(line)
        if line[: match.start()].endswith(("'", '"'))
    ]


@cache
def _whole_parser(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": html}).enable("table")


def tree(text: str, html: bool = False) -> "SyntaxTreeNode":
    """The whole document, parsed. Without `html`, tags are text."""
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(_whole_parser(html).parse(text))


def _words_of(node: "SyntaxTreeNode") -> str:
    if node.type in ("image", "html_inline"):
        # In prose, `<name>` mostly stands for a value.
        return (
            node.content
            if re.fullmatch(r"<(?!(?:[bipu]|br|em|strong)>)[\w-]+>", node.content)
            else ""
        )
    if node.type == "code_inline":
        return f"`{node.content}`"
    if node.children:
        return "".join(map(_words_of, node.children))
    return " " if node.tag == "br" else node.content


def prose_runs(text: str) -> list[list[str]]:
    """Paragraphs that follow each other outside lists and quotations, as words and code spans."""
    blocks = groupby(tree(text, html=True).children, lambda block: block.type == "paragraph")
    runs = ([_words_of(each).strip() for each in run] for is_prose, run in blocks if is_prose)
    return [said for run in runs if (said := list(filter(None, run)))]
