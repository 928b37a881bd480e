"""The vault file that stands for a document elsewhere in the checkout: `link: PATH`."""

import posixpath
import re
import unicodedata

from memory_rlm.core.document import digest
from memory_rlm.documents import decoding, front_matter, scanning
from memory_rlm.documents.front_matter import FrontMatter, FrontMatterError

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:|//|www\.")
_SLUG_CHARS = 48


def has_own_text(head: FrontMatter) -> bool:
    return bool(head.body.strip() or head.text("title", "subject"))


def target_of(head: FrontMatter) -> str:
    """The path in `link`, unchecked. A note may use the key for a URL or a ticket instead."""
    written = head.text("link")
    if not written or _ADDRESS.match(written):
        return "" if has_own_text(head) else written
    if has_own_text(head) and not scanning.is_markdown(written):
        return ""
    return posixpath.normpath(written.replace("\\", "/"))


def head_in(data: bytes) -> FrontMatter | None:
    """The front matter of a file that has a link. Most files need no parsing for that."""
    if b"link" not in data.replace(b"\0", b"").lower():
        return None
    try:
        head = front_matter.split(decoding.decode(data))
    except FrontMatterError:
        return None
    return head if target_of(head) else None


def is_address(target: str) -> bool:
    return bool(_ADDRESS.match(target))


def render(target: str) -> str:
    import yaml

    return f"---\n{yaml.safe_dump({'link': target}, allow_unicode=True, width=100_000)}---\n"


def name_for(target: str) -> str:
    """The same in every clone, so that two people who link one document merge cleanly."""
    letters = unicodedata.normalize("NFKD", posixpath.splitext(target)[0].casefold())
    slug = "-".join(re.findall("[a-z0-9]+", letters))[-_SLUG_CHARS:].strip("-")
    return f"{slug or 'document'}-{digest(target)[:8]}"
