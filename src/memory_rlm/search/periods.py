"""Read a period, such as "last week" or "in May 2025", out of a query."""

import re
from datetime import datetime, timedelta

_MONTHS = (
    "january february march april may june july august september october november december".split()
)
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "few": 3, "couple of": 2}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = r"(?P<unit>day|week|month|year)s?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMS = (
    rf"{_YEAR}-(?P<month>[01]\d)-(?P<day>[0-3]\d)",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? {_YEAR})?",
    rf"{_MONTH},? {_YEAR}",
    rf"(?:in|during) {_MONTH}",
    r"(?P<named>today|this morning|yesterday)",
    rf"(?:last|on) (?P<weekday>{'|'.join(WEEKDAYS)})",
    rf"{_COUNT} {_UNIT} (?P<ago>ago)",
    rf"(?:last|past) {_COUNT} {_UNIT}",
    rf"(?P<which>this|last|past) {_UNIT}",
)


def _span(parts: dict[str, str], today: datetime) -> tuple[datetime, datetime]:
    day = timedelta(1)
    if month := parts.get("month"):
        number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        is_ahead = (number, int(parts.get("day") or 1)) > (today.month, today.day)
        year = int(parts.get("year") or today.year - is_ahead)
        start = datetime(year, number, int(parts.get("day") or 1))
        return start, start + day if parts.get("day") else (start + 31 * day).replace(day=1)
    if "unit" not in parts:
        back = int(parts.get("named") == "yesterday")
        if weekday := parts.get("weekday"):
            back = (today.weekday() - WEEKDAYS.index(weekday) - 1) % 7 + 1
        return today - back * day, today - (back - 1) * day
    unit = _DAYS_IN[parts["unit"]] * day
    began = {"week": today - today.weekday() * day, "month": today.replace(day=1)}
    began |= {"year": today.replace(month=1, day=1), "day": today}
    if which := parts.get("which"):
        start = began[parts["unit"]]
        if which != "last":
            return start if which == "this" else today - unit, today + day
        # People say "last week" for the calendar's last week and for the days before yesterday.
        return start - unit, max(start, today - day) if parts["unit"] == "week" else start
    count = _COUNTS.get(parts["count"]) or int(parts["count"])
    if "ago" in parts:
        return today - count * unit - unit / 2, today - count * unit + unit / 2 + day
    return today - count * unit, today + day


def split(query: str, now: float) -> tuple[str, tuple[float, float] | None]:
    """The query without its period, and the period's start and end."""
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
    for form in _FORMS:
        if found := re.search(rf"(?i)(?<![\w/.-])(?:(?:on|in) )?(?:{form})(?![\w/-])", query):
            parts = {name: text.lower() for name, text in found.groupdict().items() if text}
            try:
                start, end = _span(parts, today)
                period = start.timestamp(), end.timestamp()
            except (ValueError, OverflowError):
                continue
            return f"{query[: found.start()]} {query[found.end() :]}", period
    return query, None


def described(period: tuple[float, float]) -> str:
    first, last = (datetime.fromtimestamp(moment).date() for moment in (period[0], period[1] - 1))
    return f"on {first}" if first == last else f"from {first} to {last}"
