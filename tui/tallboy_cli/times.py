"""Times as people type and read them: in local time. The socket has them in UTC."""

import re
from datetime import UTC, date, datetime, time, timedelta

import click

from tallboy.times import day_start, full_time

EXAMPLES = "2026-04-01, 2026-04-01T14:30, today, yesterday, 12h, 3d or 2w"
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


class LocalTime(click.ParamType[str]):
    """A whole day stands for its start or, with `inclusive`, for its end."""

    name = "time"

    def __init__(self, inclusive: bool = False) -> None:
        self.inclusive = inclusive

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return parse(value, datetime.now(UTC), self.inclusive).astimezone(UTC).isoformat()
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a time. Write it like {EXAMPLES}.", param, ctx)


def parse(text: str, now: datetime, inclusive: bool = False) -> datetime:
    text = text.strip()
    if ago := re.fullmatch(r"([0-9]+) ?([hdw])", text.lower()):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if text.lower() in _DAYS_AGO:
        day = now.astimezone().date() - timedelta(days=_DAYS_AGO[text.lower()])
    elif re.fullmatch(r"[0-9-]{8,10}", text):
        day = date.fromisoformat(text)
    else:
        return datetime.fromisoformat(text.upper()).astimezone()
    return datetime.combine(day, time.max).astimezone() if inclusive else day_start(day)


def local(moment: str, seconds: bool = False) -> str:
    return full_time(datetime.fromisoformat(moment), seconds=seconds)
