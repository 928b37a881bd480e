"""Time each view of the dashboard in headless Chromium, on a large made-up memory.

python benchmarks/dashboard.py [--events N] [--notes N] [--runs N] [--history FILE]

With --history, a copy of that database (see histories.py) is shown instead of made-up events.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, product

from playwright.sync_api import Browser, sync_playwright
from scratch import Scratch, enter, scratch

from memory_rlm.briefing import receipts
from memory_rlm.core import event as kinds
from memory_rlm.core.event import Event
from memory_rlm.core.note import KINDS, Evidence, Note
from memory_rlm.core.project import Project
from memory_rlm.memory import Memory
from memory_rlm.store import access, events, notes
from memory_rlm.store.database import Transaction

EVENTS_PER_SESSION, FILES, DAYS = 200, 500, 365
SHARES = {"request": 10, "explanation": 33, "code_edit": 12, "file_read": 15, "bash_cmd": 26}
SHARES |= {"error": 3, "checkpoint": 1}
SYLLABLES = "ba ko ri mu ten lo vi dra pon zu fel na mir sho gal wu tix jo cam nor".split()
WORDS = ["".join(parts) for parts in product(SYLLABLES, repeat=3)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# Each view's link, and what is on the page only once it shows its data.
VIEWS = {
    "work": ("work", "a.work"),
    "work, left open": ("work?open=true", "[data-view=work] h2"),
    "work, filtered": ("work?q=part_499", "[data-view=work] h2"),
    "a work": ("work?id=WORK", ".said"),
    "overview": ("overview", ".bar i"),
    "sessions": ("sessions", ".session"),
    "the longest session": ("sessions?id=longest&page=last", ".event"),
    "search, a question": (f"search?q={'+'.join(WORDS[n] for n in (30, 300, 900))}", "a.row"),
    "search, the commonest word half typed": (f"search?q={WORDS[0][:-1]}", "a.row"),
    "notes": ("notes?id=n1", ".evidence"),
    "review": ("notes?tab=review", ".note"),
    "tasks": ("tasks", ".ticket"),
    "graph": ("graph", "#graph canvas"),
    "briefing": ("briefing?anyway=true", ".line"),
}
# A history has real words, and no notes.
OF_NOTES = ("notes", "review", "tasks")
IN_ENGLISH = {
    "work, filtered": ("work?q=migration", "[data-view=work] h2"),
    "search, a question": ("search?q=why+do+the+tests+fail", "a.row"),
    "search, the commonest word half typed": ("search?q=fil", "a.row"),
}
WAITING = """window.shown = (sign) => new Promise(function look(done) {
    const isShown = document.querySelector(sign);
    requestAnimationFrame(() => (isShown ? done(performance.now()) : look(done)));
    setTimeout(done, 60000, Infinity);
})"""
COMING_BACK = """async ([link, sign]) => {
    location.hash = "#/search";
    const began = await shown("[data-view=search] .empty");
    location.hash = `#/${link}`;
    return (await shown(sign)) - began;
}"""
chance = random.Random(0)


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=count))


def lines(count: int) -> str:
    return "\n".join(words(6) for _ in range(count))


def some_file() -> str:
    return f"src/part_{int(FILES * chance.random() ** 2)}.py"


def made_up_event(session: str, moment: float) -> Event:
    [kind] = chance.choices(list(SHARES), list(SHARES.values()))
    event = Event(session, moment, kind, words(15 if kind == kinds.REQUEST else 50), branch="main")
    if kind in (kinds.CODE_EDIT, kinds.FILE_READ):
        event.files = [some_file()]
        change = kinds.OLD_TEXT_MARK + lines(8) + kinds.NEW_TEXT_MARK + lines(12)
        path = event.files[0]
        event.text = f"Read {path}" if kind == kinds.FILE_READ else f"Edited {path}{change}"
    elif kind in (kinds.BASH_CMD, kinds.ERROR):
        command = f"pytest -k {words(1)}"
        event.text, event.detail = f"$ {command}\n{lines(12)}", {"command_length": len(command)}
    return event


def write_code(place: Scratch) -> None:
    (place.project / "src").mkdir()
    for number in range(FILES):
        source = f"from src import part_{number // 3}\n"
        source += "".join(f"\ndef {name}(x):\n    return x\n" for name in chance.sample(WORDS, 10))
        (place.project / f"src/part_{number}.py").write_text(source)


def fill(place: Scratch, event_count: int, note_count: int) -> None:
    """A tenth of the events are in one session, the latest."""
    began, pace = time.time() - DAYS * 86400, DAYS * 86400 / event_count
    with access.opened(Project(str(place.project)), create=True) as db, Transaction(db):
        for number in range(event_count):
            is_late = number >= 0.9 * event_count
            session = "longest" if is_late else f"session-{number // EVENTS_PER_SESSION}"
            event = made_up_event(session, began + number * pace)
            events.append(db, events.session_number(db, session, event.time), event)
            if event.type == kinds.REQUEST:
                receipts.add(db, session, None, "prompt", event.time, 500, [])
            if number % (event_count // note_count) == 0:
                text = words(14)
                said = Evidence("user", event.time, text, [event.number], session)
                notes.save(db, Note(chance.choice(KINDS), text, [said], files=[some_file()]))


def views_of(place: Scratch, is_made_up: bool) -> dict[str, tuple[str, str]]:
    """With the ids of this memory's longest session and largest work, once all work is derived."""
    with Memory(place.project).work(seconds=600) as log:
        [work] = log.db.execute(
            "SELECT work FROM pieces GROUP BY work"
            " ORDER BY sum(json_extract(fields, '$.chars')) DESC"
        ).fetchone()
        [session] = log.db.execute(
            "SELECT id FROM sessions s JOIN events ON session = s.number"
            " GROUP BY id ORDER BY count(*) DESC"
        ).fetchone()
        count = log.db.execute("SELECT count(*) FROM events").fetchone()[0]
    print(f"{count:,} events; median (slowest) in ms")
    views = (
        VIEWS if is_made_up else {n: v for n, v in VIEWS.items() if n not in OF_NOTES} | IN_ENGLISH
    )
    return {
        name: (link.replace("WORK", f"w{work}").replace("longest", session), sign)
        for name, (link, sign) in views.items()
    }


@contextmanager
def served(place: Scratch) -> Iterator[tuple[Browser, str]]:
    """A browser, and the address of the place's dashboard."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        sys.exit("Chromium must be on the PATH.")
    command = [sys.executable, "-m", "memory_rlm", "ui", "--port", "0", "--no-open"]
    options = {"cwd": place.project, "env": place.environment, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            address = server.stdout.readline().strip()
            with sync_playwright() as playwright:
                launch = {"env": place.environment, "args": ["--disable-gpu"]}
                yield playwright.chromium.launch(executable_path=chromium, **launch), address
        finally:
            server.terminate()


def milliseconds(browser: Browser, address: str, link: str, sign: str) -> tuple[float, float]:
    """By the page's own clock: in a new tab, and again on coming from another view."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.add_init_script(f"{WAITING}; window.first = shown({sign!r})")
        page.goto(f"{address}#/{link}", wait_until="commit")
        return page.evaluate("window.first"), page.evaluate(COMING_BACK, [link, sign])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--notes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--history", help="a database made by histories.py")
    given = parser.parse_args()
    with scratch() as place:
        enter(place)
        write_code(place)
        if given.history:
            place.database.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(given.history, place.database)
        else:
            fill(place, given.events, given.notes)
        place.run("index")
        views = views_of(place, not given.history)
        print(f"{'view':<40}{'in a new tab':>16}{'in an open one':>16}")
        medians = []
        with served(place) as (browser, address):
            for name, view in views.items():
                runs = [milliseconds(browser, address, *view) for _ in range(given.runs)]
                figures = [(statistics.median(each), max(each)) for each in zip(*runs, strict=True)]
                medians += [median for median, _ in figures]
                cells = (f"{median:.0f} ({most:.0f})".rjust(16) for median, most in figures)
                print(f"{name:<40}{''.join(cells)}", flush=True)
    sys.exit(max(medians) > 1000)


if __name__ == "__main__":
    main()
