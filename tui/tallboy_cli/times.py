"""Times as people type and read them: in local time. The socket has them in UTC."""

from datetime import UTC, datetime

import click

from tallboy.times import EXAMPLES as EXAMPLES
from tallboy.times import full_time, parse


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


def local(moment: str, seconds: bool = False) -> str:
    return full_time(datetime.fromisoformat(moment), seconds=seconds)
