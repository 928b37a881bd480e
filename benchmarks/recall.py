"""Search and recall on a prompt, through the product's own import, search and hooks.

    python benchmarks/recall.py LOCOMO.json DEVMEMBENCH_FOLDER [TRANSCRIPTS [FOLLOWUPS.jsonl]]

It needs the extra [semantic], and fetches the default model unless --models names a folder with it.
"""

import argparse
import json
import os
import re
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

from scratch import Scratch, scratch

from memory_rlm import Memory
from memory_rlm.core.project import Project
from memory_rlm.hooks.handler import handle
from memory_rlm.search import semantic
from memory_rlm.store import erasure, history
from memory_rlm.store.access import opened
from memory_rlm.store.notes import Notebook

# Id, session, role, text, time.
Turn = tuple[str, str, str, str, datetime]
Searcher = Callable[[str], list[tuple[str, str]]]
HERE = Path(__file__).parent
options = argparse.Namespace()


@contextmanager
def memory_of(turns: list[Turn], *folders: Path, vectors: bool = False) -> Iterator[Scratch]:
    with scratch() as place:
        os.environ["HOME"] = str(place.home)
        if options.models:
            data = place.home / ".local/share/memory-rlm"
            data.mkdir(parents=True)
            (data / "models").symlink_to(options.models.resolve())
        file = place.home / "turns.jsonl"
        with file.open("w") as output:
            for uuid, session, role, text, time in turns:
                record = {
                    "type": role,
                    "uuid": uuid,
                    "sessionId": session,
                    "timestamp": time.isoformat(),
                }
                print(json.dumps(record | {"message": {"content": text}}), file=output)
        place.run("import", str(file), *(str(folder.resolve()) for folder in folders))
        if vectors:
            place.run("index")
        yield place


def searchers(place: Scratch, turns: list[Turn]) -> dict[str, Searcher]:
    plain = sqlite3.connect(":memory:")
    plain.execute(
        "CREATE VIRTUAL TABLE t USING fts5(id UNINDEXED, session UNINDEXED, text, tokenize=porter)"
    )
    plain.executemany("INSERT INTO t VALUES (?, ?, ?)", [(t[0], t[1], t[3]) for t in turns])

    def bm25(question: str) -> list[tuple[str, str]]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        return plain.execute(
            "SELECT id, session FROM t(?) ORDER BY rank LIMIT 10", [words]
        ).fetchall()

    def ours(mode: str) -> Searcher:
        memory = Memory(place.project)
        return lambda q: [
            (h.source_id or "", h.session_id or "") for h in memory.search(q, 10, mode)
        ]

    return {"plain BM25": bm25} | {mode: ours(mode) for mode in options.modes}


def locomo(scores: dict[str, dict[str, list[float]]]) -> None:
    for sample in json.loads(options.locomo.read_text()):
        talk, turns = sample["conversation"], []
        for name in (name for name in talk if re.fullmatch(r"session_\d+", name)):
            start = datetime.strptime(
                talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y"
            ).astimezone()
            for second, turn in enumerate(talk[name]):
                role = "user" if turn["speaker"] == talk["speaker_a"] else "assistant"
                text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}"
                turns.append((turn["dia_id"], name, role, text, start + timedelta(seconds=second)))
        with memory_of(turns, vectors="hybrid" in options.modes) as place:
            for method, search in searchers(place, turns).items():
                for item in sample["qa"]:
                    evidence = {
                        f"D{s}:{int(t)}"
                        for s, t in re.findall(r"D:?(\d+):(\d+)", str(item["evidence"]))
                    }
                    if item["category"] <= 4 and evidence:
                        found = search(item["question"])
                        sessions = {f"session_{turn[1:].partition(':')[0]}" for turn in evidence}
                        row = scores.setdefault(method, {})
                        row.setdefault("LoCoMo recall@10", []).append(
                            len(evidence & {t for t, _ in found}) / len(evidence)
                        )
                        row.setdefault("session hit@1", []).append(
                            bool(found) and found[0][1] in sessions
                        )


def devmem_turns(project: str | None = None) -> list[Turn]:
    return [
        (
            f"{s['sessionId']}:{n}",
            s["sessionId"],
            m["role"],
            m["content"],
            datetime.fromisoformat(s["metadata"]["date"]) + timedelta(hours=12, seconds=n),
        )
        for s in json.loads((options.devmembench / "sessions.json").read_text())
        if project in (None, s["metadata"]["project"])
        for n, m in enumerate(s["messages"])
    ]


def devmem_questions() -> list[dict[str, Any]]:
    return list(json.loads((options.devmembench / "questions.json").read_text()))


def devmembench(scores: dict[str, dict[str, list[float]]]) -> None:
    turns = devmem_turns()
    with memory_of(turns, vectors="hybrid" in options.modes) as place:
        for method, search in searchers(place, turns).items():
            for item in devmem_questions():
                if wanted := set(item["haystackSessionIds"]):
                    found = {session for _, session in search(item["question"])}
                    scores.setdefault(method, {}).setdefault("DevMemBench recall@10", []).append(
                        len(wanted & found) / len(wanted)
                    )


def _as_the_server(folder: str, text: str) -> dict[str, Any] | None:
    return semantic.of_prompt(Project(folder), text)


def recalled(place: Scratch, prompt: str, mode: str) -> str:
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "probe", "prompt": prompt}
    output = handle(payload, str(place.project), ask=_as_the_server if mode == "hybrid" else None)
    with opened(Project(str(place.project))) as db:
        erasure.delete_events(db, history.of_session(db, "probe"))
        db.execute("DELETE FROM receipts")
        # Recall takes the memory's size from its highest number, which probes must not raise.
        last = db.execute("SELECT coalesce(max(number), 0) FROM events").fetchone()[0]
        db.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = 'events'", [last])
        db.execute("UPDATE meta SET value = ? WHERE key = 'indexed_through'", [last])
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def injected(place: Scratch, prompt: str, mode: str) -> set[str] | None:
    """The sessions that a prompt recalls, or None. The prompt is then taken out again."""
    text = recalled(place, prompt, mode)
    with opened(Project(str(place.project))) as db:
        events = history.by_numbers(db, map(int, re.findall(r"\[e(\d+)\]", text)))
        with Notebook(db) as book:
            notes = [book.get(note_id) for note_id in re.findall(r"\[(n\d+)\]", text)]
    return {item.session_id or "" for item in [*events, *notes]} if text else None


def requests_of(place: Scratch) -> list[str]:
    with opened(Project(str(place.project))) as db:
        return [event.text for event in history.latest_of_type(db, "request", -1)]


class Tally:
    def __init__(self) -> None:
        self.rows: dict[str, dict[str, list[bool]]] = {}

    def add(self, label: str, mode: str, outcome: object) -> None:
        self.rows.setdefault(label, {}).setdefault(mode, []).append(bool(outcome))

    def probe(self, label: str, place: Scratch, prompt: str, wanted: Collection[str] = ()) -> None:
        """Whether a wanted session is recalled or, with none wanted, whether anything is."""
        for mode in options.modes:
            found = injected(place, prompt, mode)
            self.add(label, mode, set(wanted) & (found or set()) if wanted else found is not None)

    def report(self) -> None:
        for label, row in self.rows.items():
            cells = (f"  {mode}{sum(v):4}/{len(v):<4}{mean(v):4.0%}" for mode, v in row.items())
            print(f"{label:64}{''.join(cells)}", flush=True)
        self.rows.clear()


def on_a_prompt() -> None:
    questions, tally, vectors = devmem_questions(), Tally(), "hybrid" in options.modes
    with memory_of(devmem_turns(), vectors=vectors) as place:
        for q in questions:
            wanted = q["haystackSessionIds"]
            label = "the right conversation" if wanted else "anything for a question with no answer"
            tally.probe(f"DevMemBench: {label}", place, q["question"], wanted)
    sessions = json.loads((options.devmembench / "sessions.json").read_text())
    for project in sorted({s["metadata"]["project"] for s in sessions}):
        own = {turn[1] for turn in devmem_turns(project)}
        with memory_of(devmem_turns(project), vectors=vectors) as place:
            for q in questions:
                if q["haystackSessionIds"] and own.isdisjoint(q["haystackSessionIds"]):
                    label = "DevMemBench: anything for the other project's questions"
                    tally.probe(label, place, q["question"])
    tally.report()
    if options.real:
        followups = options.real[1] if options.real[1:] else HERE / "follow-ups.jsonl"
        on_notes(tally, on_real_prompts(tally, options.real[0], followups))
        tally.report()


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def on_real_prompts(tally: Tally, transcripts: Path, followups: Path) -> list[str]:
    """Each folder of transcripts is a project. Return all their prompts."""
    folders = sorted(
        {p.parent for p in transcripts.rglob("*.jsonl") if not p.name.startswith("agent-")}
    )
    prompts = {}
    for folder in folders:
        with memory_of([], folder) as place:
            prompts[folder] = requests_of(place)
    labelled = _lines(followups)
    for folder in folders:
        with memory_of([], folder, vectors="hybrid" in options.modes) as place:
            own = [row for row in labelled if (folder / f"{row['session']}.jsonl").exists()]
            for row in own:
                label = "Real sessions: the right one for a follow-up"
                tally.probe(label, place, row["prompt"], [row["session"]])
            others = [text for other in folders if other != folder for text in prompts[other]]
            for text in others + [row["prompt"] for row in labelled if row not in own]:
                tally.probe("Real sessions: anything for another project's prompts", place, text)
    return [text for texts in prompts.values() for text in texts]


def on_notes(tally: Tally, unrelated: list[str]) -> None:
    """Notes, sought in other words than their own."""
    rows = _lines(HERE / "paraphrased-notes.jsonl")
    with memory_of([]) as place:
        ids = [json.loads(place.run("remember", row["note"], "--json"))["id"] for row in rows]
        if "hybrid" in options.modes:
            place.run("index")
        for mode in options.modes:
            for note_id, row in zip(ids, rows, strict=True):
                for prompt in row["prompts"]:
                    found = f"[{note_id}]" in recalled(place, prompt, mode)
                    tally.add("Notes: the right one for a paraphrase", mode, found)
        for text in unrelated:
            tally.probe("Notes: anything for a real session's prompt", place, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("devmembench", type=Path)
    parser.add_argument("real", type=Path, nargs="*")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--modes", nargs="+", default=["keyword", "hybrid"])
    parser.add_argument("--only", choices=["search", "prompt"])
    parser.parse_args(namespace=options)
    for name in [
        name for name in os.environ if name.startswith(("XDG_", "CLAUDE_", "CONTEXTMEM_"))
    ]:
        del os.environ[name]
    if options.only != "prompt":
        scores: dict[str, dict[str, list[float]]] = {}
        locomo(scores)
        devmembench(scores)
        for method, row in scores.items():
            print(
                f"{method:12}"
                + "".join(f"{name} {mean(v):.3f} (n={len(v)})   " for name, v in row.items())
            )
    if options.only != "search":
        on_a_prompt()


if __name__ == "__main__":
    main()
