"""Check a model's quote: were these words said, and do they bear out its note?"""

import os
import re
import time
from sqlite3 import Connection

from memory_rlm.capture import authorship, discover, transcript
from memory_rlm.core.event import REQUEST, Event
from memory_rlm.core.note import Evidence, Note
from memory_rlm.core.project import Project
from memory_rlm.core.text import passage_pattern
from memory_rlm.notes import cues
from memory_rlm.notes.wording import contradicts, is_negative, plain, topic_words
from memory_rlm.store import history

_MIN_QUOTE = 8
_MAX_PROMPTS = 300


def sentence_with(quote: str, text: str) -> str | None:
    """The whole sentence in which the quote stands, whatever its case, spacing and quote marks."""
    straight = str.maketrans("‘’“”", "''\"\"")
    quote = quote.translate(straight).strip().strip('"').rstrip(".!")
    found = passage_pattern(quote).search(text.translate(straight))
    if not found or len(quote.encode()) < _MIN_QUOTE:
        return None
    before = re.split(r"[.!?]\s|\n", text[: found.start()])[-1]
    after = re.split(r"(?<=[.!?])\s|\n", text[found.end() :])[0]
    return before + text[found.start() : found.end()] + after


def bears_out(source: str, claim: str) -> bool:
    """Whether half of the claim's words are the source's; in Asian scripts, its characters."""
    words: frozenset[str] = topic_words(claim)
    known = topic_words(source)
    if re.search("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]", claim):
        words, known = frozenset(claim), frozenset(source)
    return 2 * len(words & known) >= len(words)


def turns_round(said: str, note: Note) -> bool:
    """Whether the note is for something that the words are against."""
    is_stance = note.kind in ("decision", "convention", "preference", "fact")
    if is_stance and is_negative(said) and not is_negative(note.full_text):
        return True
    return contradicts(said, note.text)


def _is_meant(sentence: str) -> bool:
    """As against a question, a remark about the moment, or someone else's opinion."""
    words = plain(sentence)
    is_question = re.search(cues.QUESTION, words) and not re.search(cues.REQUEST_AS_QUESTION, words)
    return not (
        is_question or re.search(cues.PASSING, words) or re.search(cues.NOT_OWN_VIEW, words)
    )


def _in_prompts(prompts: list[Event], quote: str, note: Note) -> tuple[Event, str] | None:
    # Telling typed text from pasted is slow, and few prompts have the quote's words.
    needed = re.findall(r"\w+", quote.lower())
    for prompt in prompts:
        if not all(map(prompt.text.lower().__contains__, needed)):
            continue
        typed = authorship.typed(prompt)
        if sentence := sentence_with(quote, typed):
            exact = passage_pattern(quote).search(sentence)
            # "Use floats" must not be cut out of "never use floats".
            lead = re.split(r"[,;:] ", sentence[: exact.start()])[-1] if exact else ""
            words = exact[0] if exact else sentence
            is_about_it = bears_out(note.full_text, words) or bears_out(words, note.text)
            has_figures = set(re.findall(r"\d+", note.text)) <= set(re.findall(r"\d+", typed))
            is_true = has_figures and _is_meant(sentence) and not turns_round(lead + words, note)
            if is_about_it and bears_out(typed, note.text) and is_true:
                return prompt, words
    return None


def read_transcript(project: Project, db: Connection, session_id: str | None) -> None:
    for path in discover.candidates(project):
        if os.path.basename(path) == f"{session_id}.jsonl" and discover.belongs(project, path):
            transcript.read_new(project, db, path)


def evidence_for(db: Connection, session_id: str | None, note: Note, quote: str) -> Evidence:
    """For a note that the assistant saves: the user's if they typed the quote, else its own."""
    found = _in_prompts(history.latest_of_type(db, REQUEST, _MAX_PROMPTS), quote or note.text, note)
    if not found:
        return Evidence("assistant", time.time(), session_id=session_id, saved=True)
    prompt, words = found
    # A note for one session belongs to the one that saves it.
    owner = session_id if note.reach == "session" else prompt.session_id
    return Evidence("user", time.time(), words, [prompt.number], owner, saved=True)
