"""The spans of time that a query names, in English: "yesterday", "3 weeks ago", "in March", "2024-05-08"."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.runtime.times import DAY
from tallboy_daemon.runtime.times import now as clock

_EPOCH = date(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"day": 1, "week": 7, "month": 30.4, "year": 365.25}
_COUNTS = {"a": 1, "an": 1, "couple": 2, "couple of": 2, "few": 3, "several": 4} | {
    word: count
    for count, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)  # noqa: SIM905
}

_MONTH = f"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)"
_NO_VERB = "(?!may [a-z])"
"""For where "may" is likelier a verb: "option 3 may fail", "this may help"."""
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_PART_OF_A_YEAR = "(?:spring|summer|autumn|fall|winter|start|beginning|middle|end|half|quarter|q[1-4]|all|as)"
_NO_AMOUNT = (
    r"(?![.,][0-9]| ?%| (?:to|or|of) [0-9]| (?!was|is|as|has|does|this|his)(?:[a-z]+s|[kmg]i?b|px)\b)"
)
"""For where four digits count something: "in 2000 ms", "from 1920 to 1280"."""
_COUNT = f"(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})s?"

Parts = dict[str, str]


class Period(Struct, frozen=True):
    """In days since 1970."""

    start: float
    end: float

    def milliseconds(self) -> tuple[int, int]:
        return int(self.start * DAY), int(self.end * DAY)


def named(query: str, now: int) -> list[Period]:
    """Each phrase counts once, under the first pattern that reads it."""
    text, found = " ".join(query.lower().split()), list[Period]()
    for pattern, read in _PATTERNS:
        for match in pattern.finditer(text):
            parts = {name: part for name, part in match.groupdict().items() if part}
            found += read(parts, now // DAY)
        text = pattern.sub(" ", text)
    return found


def without(text: str) -> str:
    """Lower-case text without the phrases that name a time."""
    this_year = (_EPOCH + timedelta(clock() // DAY)).year

    def unless_to_come(match: re.Match[str]) -> str:
        """Nothing was said in 2048, so that is what the query is about."""
        return match[0] if int(match.groupdict().get("year") or 0) > this_year else " "

    for pattern, _ in _PATTERNS:
        text = pattern.sub(unless_to_come, text)
    return text


def closeness(periods: list[Period], times: NDArray[np.int64]) -> NDArray[np.float64]:
    """1 within a period, fading outside it: memory is vague, and days are in UTC."""
    days, best = times / DAY, np.zeros(len(times))
    for period in periods:
        outside = np.maximum(np.maximum(period.start - days, days - period.end), 0)
        best = np.maximum(best, np.exp(-outside / (1 + (period.end - period.start) ** 0.5)))
    return best


def _calendar(parts: Parts, today: int) -> Iterator[Period]:
    """A day, month or year. Without a year it is the latest that has begun."""
    name = parts.get("month", "1")
    month = int(name) if name.isdigit() else [month[:3] for month in _MONTHS].index(name[:3]) + 1
    day = int(parts.get("day", 1))
    try:
        now = _EPOCH + timedelta(today)
        year = int(parts.get("year", now.year - ((month, day) > (now.month, now.day))))
        start = (date(year, month, day) - _EPOCH).days
    except (ValueError, OverflowError):  # Not a date after all, such as 30 February.
        return
    yield Period(start, start + (1 if "day" in parts else _UNITS["month" if "month" in parts else "year"]))


def _days(parts: Parts) -> float:
    count = parts.get("count", "1")
    return (_COUNTS.get(count) or int(count)) * _UNITS[parts["unit"]]


def _ago(parts: Parts, today: int) -> Iterator[Period]:
    margin = _UNITS[parts["unit"]] / 4
    yield Period(today - _days(parts) - margin, today - _days(parts) + margin + 1)


def _past(parts: Parts, today: int) -> Iterator[Period]:
    yield Period(today - _days(parts), today + 1)


def _previous(parts: Parts, today: int) -> Iterator[Period]:
    """People mean either the calendar's last week or the last seven days."""
    yield Period(today - 1.5 * _days(parts), today + 1 - _days(parts) / 4)


def _weekday(parts: Parts, today: int) -> Iterator[Period]:
    weekend = parts["name"] == "weekend"
    wanted = _WEEKDAYS.index("saturday" if weekend else parts["name"])
    start = today - ((today + _EPOCH.weekday() - wanted) % 7 or 7)
    yield Period(start, start + 1 + weekend)


def _recent_day(parts: Parts, today: int) -> Iterator[Period]:
    start = today - ("before" in parts)
    yield Period(start, start + 1)


_PATTERNS: list[tuple[re.Pattern[str], Callable[[Parts, int], Iterator[Period]]]] = [
    (re.compile(rf"\b(?:{pattern})\b"), read)
    for pattern, read in (
        (rf"{_YEAR}-(?P<month>[01][0-9])(?:-(?P<day>[0-3][0-9]))?", _calendar),
        (rf"{_DAY} (?:of |{_NO_VERB}){_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH}\.? {_DAY}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"(?:(?:in|during|last|of|from|early|late|mid)[ -]|this {_NO_VERB}){_MONTH}", _calendar),
        (rf"(?:in|during|from|{_PART_OF_A_YEAR} of) {_YEAR}{_NO_AMOUNT}", _calendar),
        (rf"{_COUNT} {_UNIT} (?:ago|back)", _ago),
        (rf"(?:last|past) {_COUNT} {_UNIT}", _past),
        (rf"(?:the last|past|this) {_UNIT}", _past),
        (r"(?P<before>yesterday|last night)|today|tonight|this (?:morning|afternoon|evening)", _recent_day),
        (rf"last {_UNIT}", _previous),
        (rf"(?:last|on|past|over the) (?P<name>{'|'.join(_WEEKDAYS)}|weekend)", _weekday),
    )
]
