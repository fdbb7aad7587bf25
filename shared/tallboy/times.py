"""Local time, the same on the command line and in the dashboard. The socket has times in UTC."""

import re
from datetime import date, datetime, time, timedelta

EXAMPLES = "2026-04-01, 2026-04-01T14:30, today, yesterday, 12h, 3d or 2w"
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def local(moment: datetime) -> datetime:
    # A log may date a message in year 1 or 9999, where not every zone has a local time.
    return moment.astimezone() if 1 < moment.year < 9999 else moment


def full_time(moment: datetime, *, seconds: bool = False) -> str:
    return local(moment).replace(tzinfo=None).isoformat(" ", "seconds" if seconds else "minutes")


def day_start(day: date) -> datetime:
    """With that day's own offset, which is not today's if the clocks have changed since."""
    return datetime.combine(day, time.min).astimezone()


def parse(text: str, now: datetime, inclusive: bool = False) -> datetime:
    """A time as people type it. A whole day stands for its start or, with `inclusive`, for its end."""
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
