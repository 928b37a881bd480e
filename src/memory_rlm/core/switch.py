"""The switches that turn the hooks off, for all or for one session, and the record of when.

Transcripts go on while capture is off. The record keeps those stretches out of later imports.
"""

import json
import os
import time

from memory_rlm.core import folders

# Set in the Claude Code that the `claude` provider runs, where our hooks must do nothing.
CHILD_VARIABLE = "MEMORY_RLM_LLM_CHILD"
OFF_VARIABLE = "MEMORY_RLM_OFF"
# A session writes records a little before its first hook.
_MARGIN_SECONDS = 120


def _flag() -> str:
    return os.path.join(folders.home(), ".memory-rlm-disabled")


def _pauses_folder() -> str:
    return os.path.join(folders.data_folder(), "pauses")


def is_off() -> bool:
    return os.path.exists(_flag())


def turn_off() -> None:
    if not is_off():
        folders.write_atomically(_flag(), "")


def turn_on() -> None:
    if is_off():
        extend_pause()
        folders.remove(_flag())


def extend_pause() -> None:
    """Record that capture has been off from the flag's creation until now."""
    began = repr(os.path.getmtime(_flag()))
    folders.write_atomically(os.path.join(_pauses_folder(), began), repr(time.time()))


def pauses() -> list[tuple[float, float]]:
    found = [(os.path.getmtime(_flag()), float("inf"))] if is_off() else []
    for name in folders.names_in(_pauses_folder()):
        try:
            with open(os.path.join(_pauses_folder(), name), encoding="utf-8") as file:
                found.append((float(name), float(file.read())))
        except (OSError, ValueError):
            continue
    return found


def is_asked_off() -> bool:
    """Whether this process belongs to a session that was started with the memory off."""
    return os.environ.get(OFF_VARIABLE, "").strip().lower() not in ("", "0", "false", "no")


def _sessions_folder() -> str:
    return os.path.join(folders.data_folder(), "off-sessions")


def _session_file(session_id: str) -> str:
    return os.path.join(_sessions_folder(), session_id.encode(errors="replace")[-100:].hex())


def turn_session_off(session_id: str, transcript: str) -> None:
    path = _session_file(session_id)
    before = folders.read_json(path)
    record = {"first": before.get("first", time.time())}
    record["transcript"] = before.get("transcript") or transcript
    if record != before:
        folders.write_atomically(path, json.dumps(record))


def record_fork(session_id: str, transcript: str, first: float, until: float) -> None:
    """The session begins with copies of what another did while it was off."""
    record = {"first": first, "until": until, "transcript": transcript}
    folders.write_atomically(_session_file(session_id), json.dumps(record))


def turn_session_on(session_id: str) -> None:
    """It was resumed without the variable. What it did until now stays out."""
    path = _session_file(session_id)
    folders.write_atomically(path, json.dumps(folders.read_json(path) | {"until": time.time()}))


def off_until(session_id: str) -> float:
    """Up to when the session must not be recorded; 0 if it was never off."""
    path = _session_file(session_id)
    if not (session_id and os.path.exists(path)):
        return 0
    return float(folders.read_json(path).get("until", "inf"))


def is_session_off(session_id: str) -> bool:
    return off_until(session_id) == float("inf")


def off_sessions() -> list[tuple[float, float, str]]:
    """For each, the times between which it may have been off, and its transcript."""
    names = folders.names_in(_sessions_folder())
    records = (folders.read_json(os.path.join(_sessions_folder(), name)) for name in names)
    found = []
    for record in records:
        try:
            last = record.get("until") or os.path.getmtime(record["transcript"]) + _MARGIN_SECONDS
            found.append((record["first"] - _MARGIN_SECONDS, last, record["transcript"]))
        except (OSError, KeyError):
            continue
    return found
