"""Bring the wiki's folder up to date, leaving alone whatever a person wrote."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from memory_rlm.core import folders
from memory_rlm.core.errors import ProviderError, RefusedRequest
from memory_rlm.notes.wiki import folder as wiki_folder
from memory_rlm.notes.wiki import prose
from memory_rlm.notes.wiki.folder import File
from memory_rlm.notes.wiki.page import Page

_MAX_REFUSALS = 3


@dataclass
class Outcome:
    """The names of the pages, by what was done with them."""

    written: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # A person's text has the page's name, so the new text is beside it.
    proposed: list[str] = field(default_factory=list)
    # The same, but the proposal was edited too, so nothing is written.
    blocked: list[str] = field(default_factory=list)
    # No longer produced, but edited.
    left: list[str] = field(default_factory=list)
    llm_errors: list[str] = field(default_factory=list)


class Updater:
    def __init__(self, folder: str, writer: prose.Writer | None, dry_run: bool) -> None:
        self.folder = folder
        self.writer = writer
        self.dry_run = dry_run
        self.outcome = Outcome()

    def run(self, pages: list[Page], report: Callable[[int, int], None]) -> Outcome:
        for done, page in enumerate(pages):
            report(done, len(pages))
            self._update(page)
        wanted = {page.name for page in pages}
        wanted |= set(map(wiki_folder.proposal_for, self.outcome.proposed + self.outcome.blocked))
        for file in wiki_folder.pages(self.folder):
            if file.name not in wanted:
                (self.outcome.removed if file.is_ours else self.outcome.left).append(file.name)
                if file.is_ours and not self.dry_run:
                    folders.remove(os.path.join(self.folder, file.name))
        return self.outcome

    def _place_for(self, page: Page) -> str | None:
        """The page's name or its proposal's, whichever holds nothing of a person's."""
        for name in (page.name, wiki_folder.proposal_for(page.name)):
            file = wiki_folder.read(self.folder, name)
            if not file or file.is_ours:
                return name
        return None

    def _update(self, page: Page) -> None:
        sources = wiki_folder.digest(page.markdown)
        request = self.writer.request(page) if self.writer else prose.Request("", [])

        def is_current(name: str) -> bool:
            file = wiki_folder.read(self.folder, name) or File(name)
            return file.sources == sources and file.prose >= len(request.sources)

        if is_current(page.name):
            self.outcome.unchanged.append(page.name)
            return
        name = self._place_for(page)
        if name and not is_current(name):
            retold = self._retold(page, request)
            # Someone may have saved the page while the LLM answered.
            name = self._place_for(page)
            present = wiki_folder.read(self.folder, page.name)
            if not retold and present and present.sources == sources:
                self.outcome.unchanged.append(page.name)
                return
            if name and not self.dry_run:
                sent = len(request.sources) if retold else 0
                wiki_folder.write(self.folder, name, (retold or page).markdown, sources, sent)
        if name == page.name:
            self.outcome.written.append(page.name)
        else:
            (self.outcome.proposed if name else self.outcome.blocked).append(page.name)

    def _retold(self, page: Page, request: prose.Request) -> Page | None:
        if not (self.writer and request.sources):
            return None
        if self.dry_run:
            self.writer.count(request)
            return page
        try:
            return self.writer.retell(page, request)
        except ProviderError as error:
            errors = self.outcome.llm_errors
            errors.append(f"{page.name}: {error}")
            # One page must not hold up the rest; several mean that the model is at fault.
            if not isinstance(error, RefusedRequest) or len(errors) == _MAX_REFUSALS:
                self.writer = None
            return None
