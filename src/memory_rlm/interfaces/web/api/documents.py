"""Routes for reading a document, and for changing a linked one."""

from memory_rlm.core.document import split_id
from memory_rlm.documents import indexing
from memory_rlm.documents.index import DocumentIndex
from memory_rlm.interfaces.render import reports
from memory_rlm.interfaces.web.api.calls import Body, Call, Flag, Json, NotFound, route
from memory_rlm.notes.drafts import Draft


class Text(Body):
    text: str


def one(call: Call) -> Json:
    """The whole document, for a section's id too."""
    document_id = (split_id(call.id) or [""])[0] or ""
    with call.memory.open() as db:
        notices = indexing.refresh(call.project, db)
    with DocumentIndex(call.project) as index:
        document, sections = index.file(document_id), index.sections(document_id)
    if not document or document.is_attachment:
        raise NotFound(f"there is no document {call.id[:40]}", {})
    fields = ("id", "headings", "line", "text")
    return {
        "id": document.id,
        "name": document.name,
        "linked": document.is_linked,
        "sections": [{name: getattr(each, name) for name in fields} for each in sections],
        "notices": notices,
    }


def _edit(call: Call, action: str, dry_run: bool) -> Json:
    edit = call.memory.edit_document(action, call.id, Draft(call.body(Text).text), dry_run)
    return reports.document_edit_as_json(edit, dry_run)


def update(call: Call, dry_run: Flag = False) -> Json:
    return _edit(call, "update", dry_run)


def append(call: Call, dry_run: Flag = False) -> Json:
    return _edit(call, "append", dry_run)


ROUTES = (
    route("/documents/{id}", GET=one, PATCH=update),
    route("/documents/{id}/append", POST=append),
)
