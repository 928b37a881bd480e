"""Lay notes, work and code out as pages. Nothing here depends on the clock."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from memory_rlm.capture.quoting import clipped, iso_time
from memory_rlm.code.index import CodeIndex, Definition
from memory_rlm.core.checkout import is_within
from memory_rlm.core.note import KNOWLEDGE_KINDS, RULE_KINDS, Note
from memory_rlm.core.text import counted
from memory_rlm.documents.escaping import Escaper
from memory_rlm.notes import formatting
from memory_rlm.notes.distilling import progress
from memory_rlm.notes.wiki import areas, stories, wording
from memory_rlm.notes.wiki.areas import Area
from memory_rlm.notes.wiki.checkout import Checkout
from memory_rlm.notes.wiki.manifest import Manifest
from memory_rlm.notes.wiki.page import CONVENTIONS, DECISIONS, OVERVIEW, Entry, Page, Section
from memory_rlm.notes.wiki.stories import Story
from memory_rlm.work.log import Log

_PITFALL_KINDS = ("fix", "dead_end", "debt")
_LABELS = {"dead_end": "Dead end: ", "debt": "Debt: "}
_MAX_NOTE_CHARS = 1200
_MAX_DOC_CHARS = 160
_MAX_WORKS = 8
_MAX_FIXES = 10
_MAX_UNDONE = 5
_MAX_PLANS = 15
_MAX_LATEST = 5
# A work is on the page of the area that has most of its lines, and of any other with this share.
_AREA_SHARE = 0.3


def _day(time: float) -> str:
    return iso_time(time)[:10]


def _weightiest(found: Iterable[Story], limit: int) -> list[Story]:
    """The latest first."""
    leading = sorted(found, key=lambda story: -story.weight)[:limit]
    return sorted(leading, key=lambda story: -story.time)


def _is_personal(note: Note) -> bool:
    """As in "my GitHub user is…", which nobody meant for the team."""
    is_own = re.match(r"(?i)(?:my|i am|i'm)\b", note.text)
    return bool(is_own) and note.kind == "fact" and not note.is_vouched_for


def _says_something(sections: list[Section]) -> bool:
    """Bare names are better looked up in the code."""
    symbols, *others = sections
    return any(entry.text for entry in symbols.entries) or any(each.entries for each in others)


class _Assembler:
    def __init__(
        self, log: Log, checkout: Checkout, folder: str, manifest: Manifest, notes: list[Note]
    ) -> None:
        self.db, self.project = log.db, log.project
        self.checkout, self.folder, self.manifest = checkout, folder, manifest
        self.text = Escaper(log.project)
        self.notes = list(filter(self._is_wanted, notes)) if "notes" in manifest.sources else []
        has_work = "work" in manifest.sources
        self.stories = stories.collect(log, checkout, manifest.exclude) if has_work else []
        self.current = [story for story in self.stories if not story.fate]
        works = Counter(story.main_file for story in self.current)
        self.areas = areas.divide(checkout.sources, works, manifest.area, "areas" in manifest.pages)
        self._files = {area.page: set(area.files) for area in self.areas}
        self._areas_of = {story.id: self._areas_with(story.lines) for story in self.stories}
        self._sections = {area.page: self._sections_of(area) for area in self.areas}
        self.with_page = [area for area in self.areas if _says_something(self._sections[area.page])]

    def _is_wanted(self, note: Note) -> bool:
        return (
            note.kind in (*KNOWLEDGE_KINDS, "debt")
            and note.id not in self.manifest.exclude
            and not (note.is_outlived or _is_personal(note))
            and not any(map(self.checkout.is_excluded, note.all_files))
            and self.checkout.may_show(note.full_text)
        )

    def _areas_with(self, lines: Counter[str]) -> list[Area]:
        """The one with most of the lines first. A file that is gone counts for its folder."""

        def share(area: Area) -> float:
            own = [
                count
                for path, count in lines.items()
                if path in self._files[area.page]
                or (path not in self.checkout.files and posixpath.dirname(path) == area.folder)
            ]
            return sum(own) / lines.total()

        ranked = sorted(filter(share, self.areas), key=lambda area: -share(area))
        return ranked[:1] + [area for area in ranked[1:] if share(area) >= _AREA_SHARE]

    def _bears_on(self, note: Note, area: Area) -> bool:
        if {tag.lower() for tag in area.tags} & {tag.lower() for tag in note.tags}:
            return True
        return bool(note.all_files) and any(map(note.covers, area.files))

    def _file(self, path: str, label: str = "") -> str:
        """A link, unless the wiki lies outside the checkout."""
        top, name = self.project.work_folder, self.text.code(label or path)
        if not is_within(self.folder, top):
            return name
        target = os.path.relpath(os.path.join(top, path), self.folder).replace(os.sep, "/")
        return f"[{name}]({quote(target)})"

    def _title(self, area: Area) -> str:
        return self.text.words(area.title) if area.is_named else self.text.code(area.title)

    def _link(self, area: Area) -> str:
        if area in self.with_page:
            return f"[{self._title(area)}]({quote(area.page)})"
        return self._file(area.folder) if area.folder else self._title(area)

    def _quoted(self, text: str) -> str:
        return f"“{self.text.words(text)}”"

    def _note(self, note: Note) -> Entry:
        cautions = formatting.cautions(note)
        labels = [formatting.attribution(note), _day(note.confirmed), *cautions]
        citation = f"{self.text.words(', '.join(labels))}, `{note.id}`"
        said = clipped(self.text.line(note.full_text), _MAX_NOTE_CHARS)[0]
        label = _LABELS.get(note.kind, "")
        line = f"{label}{self._quoted(said)} ({citation})"
        if files := sorted(self.checkout.files.intersection(note.all_files))[:3]:
            line += f" See {', '.join(map(self._file, files))}."
        # What may not hold here is no ground for prose.
        text = "" if cautions else label + said
        return Entry(line, text, citation, progress.is_imported(self.db, note.evidence[0]))

    def _notes(self, kinds: Iterable[str], notes: list[Note]) -> list[Entry]:
        return [self._note(note) for kind in kinds for note in notes if note.kind == kind]

    def _story(self, story: Story, place: str = "", is_brief: bool = False) -> Entry:
        facts = [_day(story.time)]
        if story.pull_request:
            facts.append(f"PR {story.pull_request}")
        if story.commit:
            facts.append(f"commit `{story.commit}`")
        citation = ", ".join([*facts, f"`{story.id}`"])
        title, reason = self.text.words(story.title), "" if is_brief else story.reason
        place = f" in {place}" if place else ""
        if fate := story.fate:
            later = f"{self._quoted(fate.title)} (`{fate.by}`)" if fate.title else f"`{fate.by}`"
            line = f"{fate.state.capitalize()}: “{title}”{place} ({citation})"
            return Entry(f"{line}, by {later}" if fate.by else line)
        line = f"**{title}**{place} ({citation})"
        if not reason:
            return Entry(line)
        text = self.text.line(f"{story.title}. Said before this change: {reason}")
        return Entry(
            f"{line}. Background: {self._quoted(reason)}", text, citation, story.is_imported
        )

    def _placed(self, story: Story, is_brief: bool = False) -> Entry:
        return self._story(story, "".join(map(self._link, self._areas_of[story.id][:1])), is_brief)

    def _symbol(self, symbol: Definition, area: Area) -> Entry:
        short = symbol.file.removeprefix(f"{area.folder or posixpath.dirname(area.title)}/")
        link = self._file(symbol.file, symbol.file if area.is_named else short)
        line = f"{self.text.code(symbol.name)} ({symbol.kind} in {link})"
        doc = wording.of_comment(self.text.line(symbol.doc), symbol.name)
        if not (doc and self.checkout.may_show(doc)):
            return Entry(line)
        doc = clipped(doc, _MAX_DOC_CHARS)[0]
        return Entry(f"{line}: {self._quoted(doc)}", f"{self.text.line(symbol.name)}: {doc}", link)

    def _description(self, folder: str) -> str:
        text = self.checkout.description(folder) if "code" in self.manifest.sources else ""
        return text and self._quoted(text)

    def _stories_in(self, area: Area) -> list[Story]:
        return [story for story in self.stories if area in self._areas_of[story.id]]

    def _fault(self, story: Story, area: Area) -> Entry:
        own = (path for path, _ in story.lines.most_common() if path in self._files[area.page])
        path = next(own, story.main_file)
        return self._story(story, self._file(path, posixpath.basename(path)))

    def _parent(self, area: Area) -> Area | None:
        above = [a for a in self.areas if a.folder and area.title.startswith(f"{a.folder}/")]
        return max(above, key=lambda each: len(each.folder), default=None)

    def _sections_of(self, area: Area) -> list[Section]:
        notes = [note for note in self.notes if self._bears_on(note, area)]
        own = self._stories_in(area)
        current = [story for story in own if not story.fate]
        fixes = _weightiest((s for s in current if s.is_fix and s.reason), _MAX_FIXES)
        notable = _weightiest((s for s in current if s.is_notable and s not in fixes), _MAX_WORKS)
        undone = _weightiest((story for story in own if story.fate), _MAX_UNDONE)
        symbols = self.checkout.main_symbols(area.files) if "code" in self.manifest.sources else []
        faults = [self._fault(story, area) for story in fixes]
        return [
            Section("Main symbols", [self._symbol(symbol, area) for symbol in symbols]),
            Section("Decisions and rules", self._notes(("decision", *RULE_KINDS, "fact"), notes)),
            Section("Notable work", [self._story(story) for story in notable]),
            Section("Pitfalls and past faults", self._notes(_PITFALL_KINDS, notes) + faults),
            Section("Undone or revised", [self._story(story) for story in undone]),
        ]

    def area(self, area: Area) -> Page:
        below = [self._link(other) for other in self.with_page if self._parent(other) is area]
        lead = [
            area.folder and self._description(area.folder),
            f"[Overview]({OVERVIEW})" + (f" · Within it: {', '.join(below)}" if below else ""),
        ]
        return Page(area.page, self._title(area), lead, self._sections[area.page])

    def _unplaced(self) -> list[Note]:
        return [n for n in self.notes if not any(self._bears_on(n, area) for area in self.areas)]

    def conventions(self) -> Page:
        sections = [
            Section("Rules", self._notes(["convention"], self.notes)),
            Section("Preferences", self._notes(["preference"], self.notes)),
        ]
        return Page(CONVENTIONS, "Conventions", [f"[Overview]({OVERVIEW})"], sections)

    def decisions(self) -> Page:
        stated = sorted(self.notes, key=lambda note: -note.confirmed)
        planned = (s for s in self.current if s.is_planned and s.reason and not s.is_fix)
        plans = _weightiest((story for story in planned if not story.is_small), _MAX_PLANS)
        undone = _weightiest((story for story in self.stories if story.fate), 2 * _MAX_UNDONE)
        sections = [
            Section("Stated decisions", self._notes(["decision"], stated)),
            Section("The largest plans that were carried out", list(map(self._placed, plans))),
            Section("Undone or revised", list(map(self._placed, undone))),
        ]
        lead = ["In each list the latest come first.", f"[Overview]({OVERVIEW})"]
        return Page(DECISIONS, "History of decisions", lead, sections)

    def _area_entry(self, area: Area) -> Entry:
        works = sum(not story.fate for story in self._stories_in(area))
        line = self._link(area) + (f" ({counted(works, 'recorded change')})" if works else "")
        if "code" not in self.manifest.sources:
            return Entry(line)
        if text := area.folder and self.checkout.description(area.folder):
            return Entry(f"{line}: {self._quoted(text.partition('. ')[0].rstrip('.') + '.')}")
        names = [self.text.code(each.name) for each in self.checkout.main_symbols(area.files)[:4]]
        return Entry(f"{line}: {', '.join(names)}" if names else line)

    def overview(self, others: list[Page], commands: list[str]) -> Page:
        guides = self.checkout.guides() if "code" in self.manifest.sources else []
        first = [f"[{page.title}]({page.name})" for page in others] + list(map(self._file, guides))
        has_commands = "work" in self.manifest.sources
        commands = [each for each in commands if has_commands and self.checkout.may_show(each)]
        # A chain of commands that are listed anyway adds nothing.
        commands = [c for c in commands if " && " not in c or {*c.split(" && ")} - {*commands}]
        unplaced = self._unplaced()
        latest = [story for story in self.current if story.is_notable][:_MAX_LATEST]
        sections = [
            Section("Read first", list(map(Entry, first))),
            Section("Usual commands", [Entry(self.text.code(command)) for command in commands]),
            Section("Areas of the code", list(map(self._area_entry, self.areas))),
            Section("Good to know", self._notes(["fact"], unplaced)),
            Section("Pitfalls", self._notes(_PITFALL_KINDS, unplaced)),
            Section("Latest work", [self._placed(story, is_brief=True) for story in latest]),
        ]
        lead = [self._description("")]
        if not any(section.entries for section in sections):
            lead.append("Nothing is known yet.")
        return Page(OVERVIEW, "Project overview", lead, sections)


def pages(
    log: Log, folder: str, manifest: Manifest, notes: list[Note], commands: list[str]
) -> list[Page]:
    """`notes` are those that the team may see. A page with nothing to say is left out."""
    with CodeIndex(log.project) as index:
        checkout = Checkout(log.project, index, manifest.exclude)
        assembler = _Assembler(log, checkout, folder, manifest, notes)
        general = {"conventions": assembler.conventions, "decisions": assembler.decisions}
        made = [make() for name, make in general.items() if name in manifest.pages]
        made = [page for page in made if any(section.entries for section in page.sections)]
        of_areas = map(assembler.area, assembler.with_page)
        return [assembler.overview(made, commands), *made, *of_areas]
