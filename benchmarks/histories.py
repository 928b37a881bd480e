"""A team's real history, and longer ones that are shaped like it.

python benchmarks/histories.py TEAM --cache FOLDER [--sizes 10000 100000 1000000]

Each session replays a real one, so types, lengths, turns, subagents and notes are mixed as in
the transcripts. Words that real sessions share stay as they are. A session's own words and its
files are redrawn from a power law, so that the vocabulary goes on growing at the real rate.
"""

import argparse
import math
import os
import random
import re
import shutil
import statistics
import sys
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from sqlite3 import Connection

from scratch import Scratch, scratch

from memory_rlm.core.event import (
    BY_HOOK,
    BY_TRANSCRIPT,
    CODE_EDIT,
    EXPLANATION,
    FILE_READ,
    REQUEST,
    Event,
)
from memory_rlm.core.note import KNOWLEDGE_KINDS, Evidence, Note
from memory_rlm.notes.distilling import by_rules, progress
from memory_rlm.store import cleaned, database, events, fulltext, history, notes, sessions
from memory_rlm.work import building

SIZES = (10_000, 100_000, 1_000_000)
_SECONDS_BETWEEN_SESSIONS = 4 * 3600
_MIN_UNIQUE_TEXT_LENGTH = 40
_WORD = r"[A-Za-z0-9]{4,}"


@dataclass
class Sample:
    """What the product makes of the real transcripts."""

    sessions: list[list[Event]]
    notes: list[Note]

    @cached_property
    def running_text(self) -> list[str]:
        return [word for session in self.sessions for event in session for word in _words(event)]

    @cached_property
    def own_words(self) -> set[str]:
        """Those that occur in one session only."""
        vocabularies = ({w.lower() for e in s for w in _words(e)} for s in self.sessions)
        spread = Counter(word for vocabulary in vocabularies for word in vocabulary)
        return {word for word, count in spread.items() if count == 1}

    @cached_property
    def growth(self) -> float:
        """The exponent of Heaps' law: the vocabulary is proportional to words ** growth."""
        mixed = [event for session in self.sessions for event in session]
        random.Random(0).shuffle(mixed)
        seen: set[str] = set()
        total, points = 0, []
        for event in mixed:
            total += len(words := _words(event))
            seen.update(word.lower() for word in words)
            points.append((math.log(total + 1), math.log(len(seen) + 1)))
        slope = statistics.linear_regression(*zip(*points[len(points) // 10 :], strict=True)).slope
        return min(max(slope, 0.1), 0.9)


def _words(event: Event) -> list[str]:
    return re.findall(_WORD, event.text)


def read_sample(path: Path) -> Sample:
    with closing(database.open_file(str(path))) as db:
        real = [history.of_session(db, name) for name in sorted(sessions.recent(db, -1))]
        sample = Sample(real, notes.select(db))
    if sum(map(len, real)) < 100:
        sys.exit("the team has fewer than 100 events, too few to take a shape from")
    return sample


@lru_cache(maxsize=1 << 16)
def _respelled(word: str, variant: int) -> str:
    """Another word of the same length and case. Variant 0 is the word itself."""
    if not variant:
        return word
    state, letters = zlib.crc32(f"{word.lower()} {variant}".encode()), []
    for old in word:
        state = (state * 1103515245 + 12345) % 2**31
        kinds = ("0123456789", "aeiou", "bcdfghklmnprstvw")
        alphabet = kinds[0 if old.isdigit() else 1 if old in "aeiouAEIOU" else 2]
        new = alphabet[(state >> 16) % len(alphabet)] if old.isalnum() else old
        letters.append(new.upper() if old.isupper() else new)
    return "".join(letters)


class Retelling:
    """The words and files of one generated session."""

    def __init__(self, sample: Sample, chance: random.Random) -> None:
        self.own_words = sample.own_words
        self.running_text = sample.running_text
        self.chance = chance
        # Of n draws from this Pareto distribution, about n ** growth are distinct.
        self.shape = 1 / sample.growth - 1
        self.variants: dict[str, int] = {}

    def _variant(self, key: str) -> int:
        if key not in self.variants:
            self.variants[key] = int(self.chance.paretovariate(self.shape)) - 1
        return self.variants[key]

    def _word(self, match: re.Match[str]) -> str:
        key = match[0].lower()
        return _respelled(match[0], self._variant(key)) if key in self.own_words else match[0]

    def text(self, text: str) -> str:
        return re.sub(_WORD, self._word, text)

    def path(self, path: str) -> str:
        folder, name = os.path.split(path)
        stem, extension = os.path.splitext(name)
        return os.path.join(folder, _respelled(stem, self._variant(path)) + extension)

    def event(self, real: Event, session_id: str, shift: float) -> Event:
        fields = real.as_dict() | {"number": 0, "seen": BY_HOOK | BY_TRANSCRIPT}
        event = Event(**fields | {"session_id": session_id, "time": real.time + shift})
        # With the same ids, sessions would be taken for forks of one another.
        event.source_id, event.turn = (
            name and name[:-8] + session_id[:8] for name in (real.source_id, real.turn)
        )
        event.files = [self.path(path) for path in real.files]
        if real.files:
            event.text = event.files[0].join(map(self.text, real.text.split(real.files[0])))
        else:
            event.text = self.text(real.text)
        if real.type != FILE_READ and len(real.text) > _MIN_UNIQUE_TEXT_LENGTH:
            # Long texts seldom repeat, and a repeat would share its vector.
            event.text += " " + self.chance.choice(self.running_text)
        if "symbols" in real.detail:
            event.detail = real.detail | {"symbols": list(map(self.text, real.detail["symbols"]))}
        return event


def _note(real: Note, told: list[Event], retelling: Retelling, known: set[str]) -> Note:
    """The real note, or, where that would be a repeat, something that the session said."""
    chance, source = retelling.chance, retelling.chance.choice(told)
    kind, basis, text, files = real.kind, real.basis, retelling.text(real.text), []
    said = [event for event in told if event.type in (REQUEST, EXPLANATION)]
    for event in chance.sample(said, len(said)) if text in known else ():
        line = event.text.partition("\n")[0][:200]
        if len(line) > 30 and line not in known:
            source, kind, text = event, chance.choice(KNOWLEDGE_KINDS), line
            basis = "user" if event.type == REQUEST else "assistant"
            edits = [e for e in told if e.type == CODE_EDIT and e.turn == event.turn]
            files = edits[0].files if edits else []
            break
    known.add(text)
    metadata = {k: retelling.text(v) if k == "command" else v for k, v in real.metadata.items()}
    return Note(
        kind,
        text,
        [Evidence(basis, source.time, text, [source.number], source.session_id)],
        subject=retelling.text(real.subject) if basis == "command" else "",
        metadata=metadata if basis == "command" else {},
        confidence=real.confidence,
        branch=source.branch,
        files=files,
        anchors=[],
        uid=chance.randbytes(8).hex(),
    )


def _plan(sample: Sample, size: int, chance: random.Random) -> Iterator[list[Event]]:
    while True:
        for session in chance.sample(sample.sessions, len(sample.sessions)):
            yield session[:size]
            if (size := size - len(session)) <= 0:
                return


def generate(db: Connection, sample: Sample, size: int, seed: int) -> None:
    """Six sessions a day until yesterday, stored, indexed and distilled."""
    chance = random.Random(seed)
    plan = list(_plan(sample, size, chance))
    start = time.time() - 86400 - len(plan) * _SECONDS_BETWEEN_SESSIONS
    known: set[str] = set()
    for position, real in enumerate(plan):
        name = str(uuid.UUID(bytes=chance.randbytes(16), version=4))
        shift = start + position * _SECONDS_BETWEEN_SESSIONS - real[0].time
        retelling = Retelling(sample, chance)
        told = [retelling.event(event, name, shift) for event in real]
        with database.Transaction(db):
            sessions.mark_started(db, name, told[0].time)
            number = events.session_number(db, name, told[0].time)
            for event in told:
                events.append(db, number, event)
            sessions.mark_ended(db, name, told[-1].time)
            for note in sample.notes:
                if note.session_id == real[0].session_id:
                    notes.save(db, _note(note, told, retelling, known))
            progress.set_summary(db, name, by_rules.summary_of(told), progress.RULES)
            for reader in (progress.RULES, progress.LLM):
                progress.advance(db, name, reader, told[-1].number)
        fulltext.update(db)
    building.update(db)


class Histories:
    """The histories of one team, each made when first asked for."""

    def __init__(self, team: Path, cache: Path, seed: int = 1) -> None:
        self.team, self.cache, self.seed = team.resolve(), cache.resolve(), seed
        self.transcripts = self.team / "claude"
        self.cache.mkdir(parents=True, exist_ok=True)

    @cached_property
    def real(self) -> Path:
        path = self.cache / f"{self.team.name}.db"
        if not path.exists():
            with scratch() as place:
                place.run("config", "set", "embedding.provider", "none")
                at_home = Scratch(place.home, self.team / "repo")
                at_home.run("import", str(self.transcripts))
                at_home.run("distill")
                shutil.copyfile(at_home.database, path)
        return path

    @cached_property
    def sample(self) -> Sample:
        return read_sample(self.real)

    @cached_property
    def real_size(self) -> int:
        return sum(map(len, self.sample.sessions))

    def name(self, size: int) -> str:
        return f"{size:,} {'real ' if size == self.real_size else ''}events"

    @cached_property
    def prompts(self) -> list[str]:
        """The real prompts, each once, in a seeded order."""
        asked = (e for session in self.sample.sessions for e in session if e.type == REQUEST)
        prompts = sorted({event.text for event in asked if event.is_plain})
        random.Random(self.seed).shuffle(prompts)
        return prompts

    def file(self, size: int) -> Path:
        if size == self.real_size:
            return self.real
        path = self.cache / f"{self.team.name}-{size}-seed-{self.seed}.db"
        if not path.exists():
            print(f"Generating {size:,} events ...", file=sys.stderr)
            partial = path.with_suffix(f".{os.getpid()}.partial")
            with closing(database.open_file(str(partial))) as db:
                generate(db, self.sample, size, self.seed)
            partial.rename(path)
        return path

    def put(self, size: int, place: Scratch) -> Path:
        """Make a copy the scratch project's memory, and return its path."""
        path = place.database
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.file(size), path)
        with closing(database.open_file(str(path))) as db:
            # As in a memory that has been in use. A worker would otherwise redact it all again.
            cleaned.mark(db, cleaned.KEY)
            cleaned.mark(db, cleaned.FILE_KEY)
        return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("team", type=Path, help="has code in repo/ and transcripts in claude/")
    parser.add_argument("--cache", type=Path, required=True, help="where the histories are kept")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    histories = Histories(options.team, options.cache, options.seed)
    for size in options.sizes:
        print(histories.file(size))


if __name__ == "__main__":
    main()
