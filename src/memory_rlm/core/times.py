"""Parse times: as programs record them, and as people type them."""

import re
import time
from datetime import UTC, datetime

from memory_rlm.core.errors import MemoryRlmError

_SPAN_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def parse_timestamp(text: str) -> float | None:
    """An ISO 8601 time, in UTC unless it names a zone. None if the text is no such time."""
    try:
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def _parse(text: str, name: str, direction: int, end_of_day: bool) -> float:
    text = text.strip()
    if span := re.fullmatch(r"(\d{1,5}) ?([smhdw])", text.lower()):
        return time.time() + direction * int(span[1]) * _SPAN_SECONDS[span[2]]
    try:
        moment = datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise MemoryRlmError(
            f"{name} must be a date such as 2026-01-31, a time such as 2026-01-31T14:00, "
            f"or a span such as 30m, 12h, 3d or 2w; got {text[:40]!r}"
        ) from None
    return moment + 86400 if end_of_day and len(text) <= 10 else moment


def parse_past(text: str, name: str, end_of_day: bool = False) -> float:
    return _parse(text, name, -1, end_of_day)


def parse_future(text: str, name: str) -> float:
    moment = _parse(text, name, 1, end_of_day=True)
    if moment <= time.time():
        raise MemoryRlmError(f"{name} lies in the past")
    return moment
