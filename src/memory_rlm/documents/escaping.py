"""Put stored text into Markdown that others read, so that it stays text."""

import re

from memory_rlm.capture.quoting import one_line, within_quotes
from memory_rlm.core import redact
from memory_rlm.core.paths import without_local_paths
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed

# A plain code span can stay. Outside one, these could begin HTML, a link, an image or a span.
_STRUCTURE = r"[\\`<\[\]]"
# Emphasis, entities and bare addresses, and Obsidian's comments, formulas, marks, tags and ids.
_STYLE = r"[*~$^]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|%(?=%)|=(?==)|#(?=\S)|:(?=//)|(?<=www)\."
_SPAN = r"(?<!`)`[^`]+`(?!`)"


class Escaper:
    """Without `styles`, emphasis and the like are left alone, for text that is read unrendered."""

    def __init__(self, project: Project, styles: bool = True) -> None:
        self.project = project
        marks = f"{_STRUCTURE}|{_STYLE}" if styles else _STRUCTURE
        self._markup = re.compile(f"{_SPAN}|({marks})", re.IGNORECASE)

    def line(self, text: str) -> str:
        """One line, without secrets or anyone's home folder."""
        patterns = self.project.config.capture_secret_patterns
        text = redact.without_remaining_secrets(well_formed(text), patterns)
        return one_line(without_local_paths(self.project, text))

    def words(self, text: str) -> str:
        line = within_quotes(self.line(text))
        return self._markup.sub(lambda found: f"\\{found[1]}" if found[1] else found[0], line)

    def opening(self, text: str) -> str:
        """Words that begin a line, where they could also begin a heading, a list or a quotation."""
        return re.sub(r"^(\d+(?=[.)])|(?=[-+#>=|:]))", r"\1\\", self.words(text))

    def code(self, text: str) -> str:
        line = self.line(text)
        fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
        padding = " " if len(fence) > 1 else ""
        return f"{fence}{padding}{line}{padding}{fence}"


def unescaped(markdown: str) -> str:
    """The text that `Escaper` was given."""
    return re.sub(rf"{_SPAN}|\\([^\w\s]|_)", lambda found: found[1] or found[0], markdown)
