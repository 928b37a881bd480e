"""The route for the wiki's pages, as they are on disk."""

import re
from urllib.parse import unquote

from starlette.exceptions import HTTPException

from memory_rlm.documents import markdown
from memory_rlm.documents.escaping import unescaped
from memory_rlm.interfaces.web.api.calls import Call, Json, route
from memory_rlm.notes.wiki import folder as wiki_folder
from memory_rlm.notes.wiki.page import CONVENTIONS, DECISIONS, OVERVIEW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode


def _content(node: "SyntaxTreeNode", names: list[str]) -> Json | str:
    """Text, or a `tag` with its `children`. Only a link to another page stays a link."""
    if node.type in ("code_inline", "code_block", "fence"):
        return {"tag": "code" if node.type == "code_inline" else "pre", "children": [node.content]}
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.type == "image" or not (node.children or node.tag):
        return node.content
    found: Json = {"tag": node.tag, "children": [_content(each, names) for each in node.children]}
    if node.type == "link":
        page = unquote(str(node.attrs["href"]).partition("#")[0]).removeprefix("./")
        found |= {"page": page} if page in names else {"tag": ""}
    return found | {"tag": ""} if node.hidden else found


def _summary(file: wiki_folder.File) -> Json:
    heading = re.search("(?m)^# (.+)", file.text)
    return {
        "name": file.name,
        "title": unescaped(heading[1]).strip("`") if heading else file.name,
        "edited": not file.is_ours,
        "proposal": wiki_folder.page_of(file.name) != file.name,
    }


def wiki(call: Call, page: str = "") -> Json:
    written = ((folder, wiki_folder.pages(folder)) for folder in wiki_folder.known(call.project))
    folder, files = next((each for each in written if each[1]), ("", []))
    if not files:
        return {"folder": None, "pages": [], "page": None}
    order = {OVERVIEW: 0, CONVENTIONS: 1, DECISIONS: 2}
    files.sort(key=lambda file: (order.get(wiki_folder.page_of(file.name), 3), file.name[:-3]))
    names = [file.name for file in files]
    if page and page not in names:
        raise HTTPException(404, "the wiki has no such page")
    file = files[names.index(page) if page else 0]
    content = [_content(block, names) for block in markdown.tree(file.text).children]
    return {
        "folder": wiki_folder.shown(call.project, folder),
        "pages": list(map(_summary, files)),
        "page": _summary(file) | {"content": content},
    }


ROUTES = (route("/wiki", GET=wiki),)
