"""Answer a question about symbols, for the CLI and MCP alike."""

import os
from dataclasses import dataclass, field
from typing import Any

from memory_rlm.capture.quoting import clipped, one_line
from memory_rlm.code import files, indexer, lookup
from memory_rlm.code.index import CodeIndex, Definition
from memory_rlm.code.languages import language_of
from memory_rlm.code.lookup import Reference
from memory_rlm.core.errors import MemoryRlmError
from memory_rlm.core.project import Project
from memory_rlm.core.text import well_formed
from memory_rlm.search.filters import check_limit

_FIELDS = ("name", "kind", "file", "line", "end_line", "parent", "signature", "doc")


@dataclass
class Answer:
    symbols: list[Definition] = field(default_factory=list)
    references: list[Reference] | None = None
    outline_of: str | None = None
    imports: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {
            "symbols": [{name: getattr(each, name) for name in _FIELDS} for each in self.symbols],
            "references": [reference._asdict() for reference in self.references or ()],
            "imports": self.imports,
            "notices": self.notices,
        }

    def lines(self) -> list[str]:
        lines = list(self.notices)
        if self.outline_of:
            lines.append(
                one_line(f"{self.outline_of} imports {', '.join(self.imports) or 'nothing'}")
            )
        for each in self.symbols:
            place = f"{'' if self.outline_of else each.file + ':'}{each.line}-{each.end_line}"
            doc = f" “{clipped(each.doc, 60 if self.outline_of else 160)[0]}”" if each.doc else ""
            lines.append(
                one_line(f"- {place} {each.kind} {each.full_name}: `{each.signature}`{doc}")
            )
        if not self.symbols:
            lines.append("No symbol matches.")
        if self.references is not None:
            lines.append("References, by name:" if self.references else "Nothing refers to it.")
            for use in self.references:
                within = f" in {use.within}" if use.within else ""
                lines.append(one_line(f"- {use.file}:{use.line}{within}: `{use.text}`"))
        return lines


def symbols(
    project: Project, name: str, kind: str | None, references: bool, limit: int, wait: float
) -> Answer:
    """`name` is a symbol, its start or its words; or a file, for its outline."""
    name, kind = well_formed(name.strip())[:500].replace("\0", ""), lookup.check_kind(kind)
    check_limit(limit)
    if not name:
        raise MemoryRlmError("the name is empty; give a symbol, or a file for its outline")
    if not files.is_indexable(project):
        raise MemoryRlmError(indexer.why_not_indexed(project))
    indexer.refresh(project, wait)
    answer = Answer()
    with CodeIndex(project) as index:
        if not index.get("complete"):
            answer.notices.append(
                "The code is not fully indexed yet; `memory-rlm index` does that."
            )
        is_path = ("." in name or "/" in name) and not lookup.exactly(index, name)
        path = lookup.file_named(project, index, name) if is_path else None
        if path and language_of(path):
            answer.symbols = [each for each in index.outline(path) if kind in (None, each.kind)]
            answer.outline_of, answer.imports = path, index.imports(path)
            return answer
        answer.symbols = lookup.find(index, name, kind, limit + 1)
        is_file = is_path and os.path.exists(os.path.join(project.work_folder, name))
        if (
            path
            or is_file
            or (is_path and not answer.symbols and ("/" in name or language_of(name)))
        ):
            notice = one_line(f"{name} is not an indexed source file.")
            return Answer(notices=[*answer.notices, notice])
        more = len(answer.symbols) > limit
        del answer.symbols[limit:]
        if references:
            exact = [each for each in lookup.exactly(index, name) if kind in (None, each.kind)]
            answer.symbols = exact[:limit] or index.starting_with(name, kind, 1)
            if answer.symbols:
                name = answer.symbols[0].name
            # A name that is defined elsewhere, as in a library, still has uses here.
            if answer.symbols or not kind:
                answer.references, more = lookup.references(project, index, name, limit)
        if more:
            answer.notices.append("There may be more than is shown.")
    return answer
