"""Times as people read them. They are absolute, so an idle screen needs no redrawing."""

from datetime import datetime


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
