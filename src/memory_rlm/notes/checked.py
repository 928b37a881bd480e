"""Notes as they stand in this checkout: against its code, and on its branch."""

from sqlite3 import Connection

from memory_rlm.code.index import CodeIndex
from memory_rlm.core.note import RULE_KINDS, SUPERSEDED, Note
from memory_rlm.core.project import Project
from memory_rlm.store.notes import FEW, Notebook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.code.branches import Branches
    from memory_rlm.code.freshness import Tree


class CheckedNotebook(Notebook):
    """For showing notes. `git_seconds` bounds the time spent on asking what is merged."""

    def __init__(self, project: Project, db: Connection, git_seconds: float = 5) -> None:
        super().__init__(db)
        self.project = project
        self._git_seconds = git_seconds
        self._tree: Tree | None = None
        self._branches: Branches | None = None
        if project.read_only:
            from memory_rlm.notes.vault import sync

            sync.overlay(project, db)

    def __exit__(self, *details: object) -> None:
        if self._tree:
            self._tree.index.db.close()
        if self._branches:
            self._branches.verdicts.save()
        super().__exit__(*details)

    def _shown(self, notes: list[Note]) -> list[Note]:
        # The newest come first when time runs short.
        return [self._checked(note) for note in reversed(notes)][::-1]

    def all(self) -> list[Note]:
        return self._shown(super().all())

    def foremost(self) -> list[Note]:
        return self._shown(super().foremost())

    def active(self) -> list[Note]:
        return [note for note in self.all() if note.is_active]

    def with_phrases(
        self, phrases: list[str], most: int = FEW, least: int = 1, kinds: tuple[str, ...] = ()
    ) -> list[tuple[Note, list[str]]]:
        return [
            (self._checked(n), had) for n, had in super().with_phrases(phrases, most, least, kinds)
        ]

    def with_uids(self, uids: list[str]) -> list[Note]:
        return [self._checked(note) for note in super().with_uids(uids)]

    def get(self, note_id: str) -> Note:
        return self._checked(super().get(note_id))

    def _checked(self, note: Note) -> Note:
        if note.anchors:
            from memory_rlm.code.freshness import Tree

            self._tree = self._tree or Tree(self.project, CodeIndex(self.project))
            note.here.freshness = self._tree.freshness(note.anchors)
        note.here.unmerged = self._is_unmerged(note)
        is_settled = note.shared and note.shared["state"] == SUPERSEDED
        if note.state == SUPERSEDED and not (note.here.unmerged or is_settled):
            successor = self.successor(note)
            # A reversal on another branch has not happened here yet.
            note.here.still_holds = bool(successor and self._is_unmerged(successor))
        return note

    def _is_unmerged(self, note: Note) -> bool:
        if note.shared:
            return False  # Its file is in this checkout, or it is withdrawn.
        checkout = self.project.checkout
        is_users_rule = note.kind in RULE_KINDS and note.basis != "assistant"
        if not checkout or not note.branch or note.reach == "user" or is_users_rule:
            return False
        if not self._branches:
            from memory_rlm.code.branches import Branches

            self._branches = Branches(self.project, checkout, self.db, self._git_seconds)
        return not self._branches.has_reached_us(note.branch, note.created)


def settle_branches(project: Project, db: Connection) -> None:
    """Finding a squashed branch takes time that no briefing or search has. The answers are kept."""
    with CheckedNotebook(project, db, git_seconds=60) as book:
        book.all()
