"""Times as people read them. They are absolute, so an idle screen needs no redrawing."""

from datetime import datetime

from tallboy.times import local


def short_time(time: datetime) -> str:
    time, now = local(time), datetime.now()
    if time.date() == now.date():
        return f"{time:%H:%M}"
    return f"{time.day} {time:%b}" if time.year == now.year else f"{time:%b %Y}"


def clock(time: datetime) -> str:
    """To the second if it is today."""
    time = local(time)
    return f"{time:%H:%M:%S}" if time.date() == datetime.now().date() else f"{time.day} {time:%b %H:%M}"
