"""The earlier notes and conclusions that bear on a prompt. Silence beats noise."""

from __future__ import annotations

import re

from memory_rlm.briefing import excerpts, related_work
from memory_rlm.briefing.layout import Item, Section
from memory_rlm.briefing.nearness import Nearness
from memory_rlm.briefing.recall import Recall, note_item
from memory_rlm.briefing.related_work import Related
from memory_rlm.capture import authorship
from memory_rlm.capture.quoting import age, clipped, one_line, speaker
from memory_rlm.core.event import FORGOTTEN, Event
from memory_rlm.search import ranking
from memory_rlm.search.matching import Matches
from memory_rlm.search.snippets import snippet
from memory_rlm.store import fulltext, pieces, words
from memory_rlm.store.pieces import Piece
from memory_rlm.work import phrasing, titles
from memory_rlm.work.log import DISCUSSED, EDITED, Log
from memory_rlm.work.phrasing import EVERYDAY
from memory_rlm.work.turns import plan_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memory_rlm.briefing.nearness import Ask
    from memory_rlm.core.note import Note

_MAX_NOTES = 40
_MAX_PHRASES = 24
_MIN_WORDS = 2
_MIN_NOTE_COVERAGE = 0.45
_MIN_NOTE_NEARNESS = 0.45
_MAX_WORKS = 2
_MAX_REVISIONS = 3
_ASKS_ABOUT_PAST = (
    r"(?i)\b(?:(?:why|how|what|where|when) did we|did we (?:ever|decide)|last (?:time|week|month)|"
    r"remind me|the other day|(?:earlier|previous|another) session\b.{0,20}\bwe)\b"
)
_MIN_TELLING_NEARNESS = 0.4
_MIN_LATER_WORDS, _MIN_LATER_NEARNESS = 4, 0.55
_WIDTHS = (240, 480)


def inject(recall: Recall, prompt: Event, ask: Ask | None = None) -> str:
    """The text for a prompt that has just been captured, which is empty if nothing bears on it."""
    fulltext.update_one_batch(recall.db)
    section = Section("Earlier, on this topic", _items(recall, prompt, ask), 1)
    return recall.inject("prompt", [section], recall.project.config.recall_prompt_chars)


def topic_of(prompt: Event) -> tuple[str, list[str]]:
    """The start of a prompt, and the phrases of it that could name a subject."""
    text = re.sub(r"^/[\w:-]+(?: |$)", "", prompt.text.removeprefix(authorship.PLAN_OPENING)[:600])
    phrases = [p for p in words.phrases(text) if p not in EVERYDAY and not p.isdigit()]
    return text, phrases[:_MAX_PHRASES]


def _items(recall: Recall, prompt: Event, ask: Ask | None) -> list[Item]:
    text, phrases = topic_of(prompt)
    if len(phrases) < _MIN_WORDS:
        return []
    near = Nearness(recall.project, recall.db, text, ask)
    held = {prompt.number, *recall.held_turns()}
    matches = Matches(recall.db, text, phrases, fulltext.Filters(), hurry=True, besides=held)
    notes = _notes(recall, matches, near)
    found = [_note(recall, note, match) for note, match in notes if match and recall.is_news(note)]
    # What was said is no news if a note says the same, and misleads if that note was reversed.
    settled = {
        number
        for note, match in notes
        for piece in note.evidence
        for number in piece.events
        if not note.is_active or (match and piece.basis == "user")
    }
    asked = phrasing.subject_words(text)
    has_subject = len(asked) >= _MIN_WORDS
    if has_subject and (len(held) == 1 or _turns_elsewhere(prompt, matches)):
        related = related_work.find(matches, text, near, held)
        found += _conclusions(
            recall, matches, _convincing(recall, prompt, related, held), settled, asked
        )
    return sorted(found, key=lambda item: -item.score)


def _notes(recall: Recall, matches: Matches, near: Nearness) -> list[tuple[Note, float]]:
    """Those that have some of the prompt, each with how well it fits; 0 if not well enough."""
    with recall.book() as book:
        worded = book.with_phrases(matches.single_words, _MAX_NOTES, _MIN_WORDS)
        by_uid = {note.uid: (note, _bearing(note, found, matches)) for note, found in worded}
        alike = [uid for uid, value in near.notes.items() if value >= _MIN_NOTE_NEARNESS]
        for note in book.with_uids(sorted(alike, key=lambda uid: -near.notes[uid])[:_MAX_NOTES]):
            by_uid[note.uid] = note, max(by_uid.get(note.uid, (note, 0))[1], near.notes[note.uid])
        notes = [(note, match) for note, match in by_uid.values() if note.is_knowledge]
        # Where a reversed note fits, what replaced it is what matters.
        replaced = [
            (book.successor(note), match) for note, match in notes if match and not note.is_active
        ]
        fitting = {note.uid for note, match in notes if match}
        return notes + [(book.get(n.id), m) for n, m in replaced if n and n.uid not in fitting]


def _bearing(note: Note, shared: list[str], matches: Matches) -> float:
    """A note is short, so it is enough that the prompt has much of the note."""
    own = [p for p in words.phrases(note.text[:600]) if " " not in p and p not in EVERYDAY]
    of_prompt = matches.weight_of(shared) / matches.weight_of(matches.single_words)
    match = max(of_prompt, len(shared) / max(len(own), len(shared), 1))
    return match if len(shared) >= _MIN_WORDS and match >= _MIN_NOTE_COVERAGE else 0


def _note(recall: Recall, note: Note, coverage: float) -> Item:
    weight = recall.project.config.weights_decision
    factors = {"match": coverage, "weight": weight, "standing": ranking.standing_here(note)}
    if recall.focused:
        config = recall.project.config
        factors["files"] = ranking.file_affinity(config, note.all_files, recall.focused)
    return note_item(note, recall.now, factors)


def _turns_elsewhere(prompt: Event, matches: Matches) -> bool:
    """Whether a prompt in the middle of a session leaves what that has been about."""
    if re.search(_ASKS_ABOUT_PAST, prompt.text[:300]):
        return True
    used = [p for p, events in matches.absent_events.items() if events != {prompt.number}]
    is_follow_up = phrasing.refers_back(prompt.text) or phrasing.points_back(prompt.text)
    return 1 - matches.weight_of(used) >= ranking.MIN_NEW_SHARE and not is_follow_up


def _is_about_another_ticket(prompt: Event, piece: Piece) -> bool:
    """Two requests to "have a look at ABC-12" and "at ABC-15" are alike only in their wording."""
    asked, named = map(phrasing.tickets, (prompt.text[:200], f"{piece.title} {piece.asked}"))
    return bool(asked and named and asked.isdisjoint(named) and not plan_text(prompt))


def _is_its_subject(work: Related) -> bool:
    """In the middle of a session, a few words that a work merely mentions are not enough."""
    return (
        work.named_words >= _MIN_WORDS
        or work.shared_words >= _MIN_LATER_WORDS
        or work.near >= _MIN_LATER_NEARNESS
    )


def _convincing(
    recall: Recall, prompt: Event, related: list[Related], held: set[int]
) -> list[Related]:
    is_opening = len(held) == 1 or re.search(_ASKS_ABOUT_PAST, prompt.text[:300])
    least = ranking.MIN_RECALL_AT_OPENING if is_opening else ranking.MIN_RECALL_LATER
    # Whoever was handed a plan has all that came of writing it.
    plans = {piece.plan_title for piece in pieces.of_session(recall.db, recall.session_id)}
    plans = (plans if recall.holds_all else set()) | {titles.of_plan(plan_text(prompt))}
    is_question = "?" in prompt.text[:300]
    fitting = [
        each
        for each in related
        if each.likelihood >= least
        and (each.shared_words >= _MIN_WORDS or each.has_vectors)
        and (is_opening or _is_its_subject(each))
        and not recall.is_held(each.piece.session_id, each.piece.started)
        and not (each.piece.plan_title and each.piece.plan_title in plans)
        and (is_question or not each.is_routine)
        and not _is_about_another_ticket(prompt, each.piece)
    ]
    return [
        e for e in fitting if e.likelihood >= ranking.MIN_SHARE_OF_LIKELIEST * fitting[0].likelihood
    ]


def _line(
    recall: Recall,
    log: Log,
    piece: Piece,
    said: list[tuple[Event, str]],
    phrases: list[str],
    width: int,
) -> str:
    work = log.of(piece)
    title = piece.title if piece.title_rank >= titles.TASK else work.title
    facts = [age(piece.ended, recall.now)]
    if work.state not in (DISCUSSED, EDITED):
        facts.append(work.state)
    if piece.branch not in (None, recall.project.branch()):
        facts.append(f"on {piece.branch}")
    quotes = (f"{_who(event)}: “{_cut(text, phrases, width)}” [{event.id}]" for event, text in said)
    return one_line(f"“{title}” [{work.id}], {', '.join(facts)}; {'; '.join(quotes)}".rstrip("; "))


def _who(event: Event) -> str:
    """A plan says "currently" of what it has since changed."""
    return "the plan, before the work" if plan_text(event) else speaker(event)


def _cut(text: str, phrases: list[str], width: int) -> str:
    text = text.replace(FORGOTTEN, "…")
    return snippet(text, phrases, width) if len(text) > 1.5 * width else clipped(text, width)[0]


def _revisions(recall: Recall, piece: Piece) -> list[Piece]:
    """The piece and those that undid it in turn, the latest first."""
    chain = [piece]
    while chain[0].replaced_by and len(chain) <= _MAX_REVISIONS:
        if not (later := pieces.by_numbers(recall.db, [chain[0].replaced_by])):
            break
        chain.insert(0, later[0])
    return chain


def _conclusions(
    recall: Recall, matches: Matches, related: list[Related], settled: set[int], asked: set[str]
) -> list[Item]:
    log, phrases = Log(recall.project, recall.db), list(matches.weights)
    keys = {each.piece.number: each.keys for each in related}
    items: list[Item] = []
    shown: set[object] = set()
    for each in related:
        chain = _revisions(recall, each.piece)
        last = chain[0]
        said = excerpts.of(recall.db, last, keys.get(last.number, []), asked)
        numbers = {last.request, each.piece.request, *(event.number for event, _ in said)}
        is_held = any(recall.is_held(event.session_id, event.time) for event, _ in said)
        is_repeat = last.work in shown or (last.outcome and last.outcome in shown)
        # What is shown must itself bear on the prompt, and not only some passage of a long piece.
        told = phrasing.subject_words(
            " ".join([last.title, last.asked, *(text for _, text in said)])
        )
        is_telling = (
            len(told & asked) >= _MIN_WORDS
            or max(each.near, each.passage_near) >= _MIN_TELLING_NEARNESS
        )
        if (
            not (said and (is_telling or len(chain) > 1))
            or is_held
            or is_repeat
            or not settled.isdisjoint(numbers)
        ):
            continue
        shown.update([last.outcome], (piece.work for piece in chain))
        undone = ""
        if len(chain) > 1:
            earlier = each.piece
            undone = (
                f". That undid some or all of the earlier “{earlier.title}” [w{earlier.number}]"
            )
            undone += (
                f", which had ended: “{clipped(earlier.outcome, 120)[0]}”"
                if earlier.outcome
                else ""
            )
        forms = (_line(recall, log, last, said, phrases, width) + undone for width in _WIDTHS)
        ids = [event.id for event, _ in said]
        items.append(Item(*forms, ids=ids, factors={"match": each.likelihood}))
        if sum(item.ids[-1] not in recall.had for item in items) == _MAX_WORKS:
            break
    return items
