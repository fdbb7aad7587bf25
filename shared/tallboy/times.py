"""Local time, the same on the command line and in the dashboard. The socket has times in UTC."""

from datetime import date, datetime, time


def local(moment: datetime) -> datetime:
    # A log may date a message in year 1 or 9999, where not every zone has a local time.
    return moment.astimezone() if 1 < moment.year < 9999 else moment


def full_time(moment: datetime, *, seconds: bool = False) -> str:
    return local(moment).replace(tzinfo=None).isoformat(" ", "seconds" if seconds else "minutes")


def day_start(day: date) -> datetime:
    """With that day's own offset, which is not today's if the clocks have changed since."""
    return datetime.combine(day, time.min).astimezone()
