"""Numbers and times as people read them. Times are absolute, so an idle screen needs no redrawing."""

import os
from datetime import datetime


def count(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if byte_count < 1000:
            return f"{byte_count:.0f} {unit}"
        byte_count /= 1000
    return f"{byte_count:.1f} GB"


def short_time(time: datetime) -> str:
    time, now = _local(time), datetime.now()
    if time.date() == now.date():
        return f"{time:%H:%M}"
    return f"{time.day} {time:%b}" if time.year == now.year else f"{time:%b %Y}"


def full_time(time: datetime) -> str:
    return f"{_local(time):%Y-%m-%d %H:%M}"


def clock(time: datetime) -> str:
    """To the second if it is today."""
    time = _local(time)
    return f"{time:%H:%M:%S}" if time.date() == datetime.now().date() else f"{time.day} {time:%b %H:%M}"


def _local(time: datetime) -> datetime:
    # A log may date a message in year 1 or 9999, where no local time exists.
    return time.astimezone() if 1 < time.year < 9999 else time


def path(name: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return "~/" + name.removeprefix(home) if name.startswith(home) else name
