"""The tools that look things up."""

from memory_rlm.recall import search, views
from memory_rlm.server.context import Context


def register(shared: Context) -> None:
    @shared.tool(read_only=True)
    def memory_search(
        query: str,
        limit: int = 10,
        session_id: str | None = None,
        turn_type: str | None = None,
        file_path: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> str:
        """Search this project's notes and past sessions with a question or keywords.
        turn_type: request, explanation, code_edit, file_read, bash_cmd, error, plan, checkpoint
        or note. since, until: a date, or an age such as 3d.
        """
        types = [turn_type] if turn_type else []
        with shared.editing() as editor:
            wanted = search.Query(
                query,
                limit,
                "hybrid",
                types,
                session_id,
                file_path,
                since,
                until,
                editor.session_id,
            )
            return views.results(search.search(editor.project, editor.book.db, wanted))

    @shared.tool(read_only=True)
    def memory_files(file_path: str, limit: int = 10) -> str:
        """The history of a file or folder: its edits, and the requests behind them."""
        with shared.memory() as (project, db):
            return views.file_history(project, db, file_path, limit)

    @shared.tool(read_only=True)
    def memory_get(id: str | int, context: int = 3, offset: int = 0) -> str:
        """A whole note (n12) with its evidence, or event (e123) with `context` events around it."""
        with shared.memory() as (_, db):
            return views.item(db, str(id), context, offset, views.PAGE_CHARS)
