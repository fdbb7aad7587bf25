"""Inside the daemon, a time is epoch milliseconds."""

import time
from datetime import UTC, datetime, timedelta

from tallboy.errors import InvalidParams

DAY = 86_400_000
LATEST = 7_258_118_400_000  # The year 2200. Later times would overflow a turn's position.

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def clamp(milliseconds: int) -> int:
    return min(max(milliseconds, -LATEST), LATEST)


def to_datetime(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def from_datetime(moment: datetime) -> int:
    return clamp((moment - _EPOCH) // _MILLISECOND)


def parse(text: str, parameter: str, *, whole_day: bool = False) -> int:
    """With `whole_day`, a bare date means its last moment."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidParams(
            f"`{parameter}`: {text!r} is not an ISO 8601 time such as 2026-04-01 or 2026-04-01T09:30:00Z"
        ) from None
    milliseconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND
    return clamp(milliseconds + DAY - 1 if whole_day and len(text) <= len("2026-04-01") else milliseconds)
