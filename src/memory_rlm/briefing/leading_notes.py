"""The notes that lead a briefing."""

from collections.abc import Collection, Iterator

from memory_rlm.briefing.host_memory import HostMemory
from memory_rlm.briefing.layout import HOST_LIMIT, Item, Section, within_reach
from memory_rlm.briefing.recall import note_item
from memory_rlm.core.event import Event
from memory_rlm.core.note import ACTIVE, SUPERSEDED, TEAM, WORK_KINDS, Note
from memory_rlm.core.project import Project
from memory_rlm.notes import formatting
from memory_rlm.search import ranking

_WORK_SHARE = 0.3
_TEAM_TITLE = "Team notes, from the repository; the user's own word comes first"


class LeadingNotes:
    """`unloaded` counts the active notes that are too far down to be among `notes`.

    `focused` is the file in the person's editor, which counts among the files in use.
    """

    def __init__(
        self,
        project: Project,
        notes: list[Note],
        session_id: str,
        now: float,
        host: HostMemory,
        unloaded: int = 0,
        focused: Collection[str] = (),
    ) -> None:
        self.focused = focused
        self.unloaded = unloaded
        self.project = project
        self.session_id = session_id
        self.now = now
        self.active = [n for n in notes if n.status == ACTIVE and n.is_visible_in(session_id)]
        self.host = host
        self._reversed = _sources([note for note in notes if note.status == SUPERSEDED])
        self._noted = _sources(self.active)

    def was_reversed_in(self, events: list[Event]) -> bool:
        return any(event.number in self._reversed for event in events)

    def stands_for(self, event: Event) -> bool:
        """Whether the event says what was later reversed, or no more than a note does."""
        quoted = self._noted.get(event.number, "")
        return self.was_reversed_in([event]) or len(event.text) <= len(quoted) + 3

    def has_noted(self, number: int | None) -> bool:
        return number in self._reversed or number in self._noted

    def commands(self) -> dict[str, Note]:
        return {note.command: note for note in self.active if note.command}

    def sections(
        self,
        share: float,
        since: float = 0,
        active_files: Collection[str] = (),
        after_compaction: bool = False,
        budget: int = HOST_LIMIT,
    ) -> list[Section]:
        active_files = {*active_files, *self.focused}

        def is_news(note: Note) -> bool:
            own = note.session_id == self.session_id
            if since:
                return note.updated > since and not own
            if after_compaction and not (own or _bears_on_any_work(note, active_files)):
                return False
            is_repeat = own and after_compaction and note.basis == "user"
            return not is_repeat or bool(formatting.cautions(note))

        notes = [note for note in self.active if not note.command and is_news(note)]
        notes = [note for note in notes if not note.is_outlived]
        config = self.project.config
        notes.sort(
            key=lambda n: (-ranking.note_score(config, n, self.now, active_files), -n.confirmed)
        )
        knowledge = [note for note in notes if note.kind not in WORK_KINDS]
        own = [note for note in knowledge if note.basis != TEAM]
        # However much the team has written, it does not crowd out the user's own.
        said = {note.text for note in own}
        team = []
        for note in knowledge:
            if note.text not in said:
                said.add(note.text)
                team.append(note)
        work = [note for note in notes if note.kind in WORK_KINDS]
        work.sort(key=lambda note: note.kind != "handoff")
        each = share * (1 - _WORK_SHARE) if work else share
        if own and team:
            each /= 2

        def section(title: str, notes: list[Note], share: float, noun: str) -> Section:
            told = 0

            def untold() -> Iterator[Item]:
                nonlocal told
                for note in notes:
                    if self.host.says(note):
                        told += 1
                    else:
                        yield self._item(note, active_files)

            items = within_reach(untold(), budget)
            more = len(notes) - len(items) - told
            return Section(title, items, share, noun, capped=after_compaction, more=more)

        return [
            section("Notes", own, each, "note"),
            section(_TEAM_TITLE, team, each, "note"),
            section("Open handoffs and tasks", work, share * _WORK_SHARE, "task"),
        ]

    def _item(self, note: Note, active_files: Collection[str]) -> Item:
        factors = ranking.note_factors(self.project.config, note, self.now, active_files)
        return note_item(note, self.now, factors)


def _bears_on_any_work(note: Note, active_files: Collection[str]) -> bool:
    """A fix or an observed fact matters only where the work is."""
    return note.basis != "command" or any(path in active_files for path in note.all_files)


def _sources(notes: list[Note]) -> dict[int, str]:
    """What these notes quote of each prompt or reply."""
    quoted: dict[int, str] = {}
    for note in notes:
        for piece in note.evidence:
            if piece.basis not in ("user", "assistant"):
                continue
            for number in piece.events:
                quoted[number] = quoted.get(number, "") + piece.quote
    return quoted
