"""Options and kinds of argument that several commands share."""

import math
import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar, get_args

import click

from tallboy.filters import DECLARED
from tallboy.times import EXAMPLES, parse
from tallboy.wire import MAX_LIMIT

F = TypeVar("F", bound=Callable[..., Any])


class Name(click.ParamType[str]):
    """Never empty: an unset shell variable must not widen what a command reads or erases."""

    name = "name"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return value if value.strip() else self.fail("it is empty.", param, ctx)


class Path(Name):
    """Made absolute here, because the daemon works in another folder."""

    name = "path"

    def __init__(self, or_stream: bool = False) -> None:
        """With `or_stream`, `-` stands for standard input or output."""
        self.or_stream = or_stream

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        value = super().convert(value, param, ctx)
        if value != "-":
            return os.path.abspath(os.path.expanduser(value))
        return value if self.or_stream else self.fail("this takes a file, not a pipe.", param, ctx)


class Source(Path):
    """A file's path, or the free name that a document was given."""

    name = "source"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        is_name = value and not value.startswith(("/", "~", "./", "../")) and not os.path.isfile(value)
        return value if is_name else super().convert(value, param, ctx)


class Number(click.FloatRange):
    """A range alone would let `nan` through, which JSON cannot carry."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not a number.", param, ctx)


class LocalTime(click.ParamType[str]):
    """Typed in local time and sent in UTC. A whole day stands for its start or, with `inclusive`, for its end."""

    name = "time"

    def __init__(self, inclusive: bool = False) -> None:
        self.inclusive = inclusive

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return parse(value, datetime.now(UTC), self.inclusive).astimezone(UTC).isoformat()
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a time. Write it like {EXAMPLES}.", param, ctx)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def choice(name: str, values: tuple[str, ...], meaning: str, **settings: Any) -> Callable[[F], F]:
    """Lists the values in the description, where they can wrap."""
    listed = f"{meaning}: {', '.join(values[:-1])} or {values[-1]}."
    return click.option(name, type=click.Choice(values), metavar=name[2:].upper(), help=listed, **settings)


def flag(name: str, meaning: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, help=meaning)


def wing(meaning: str = "Only this wing; . is the working directory's.") -> Callable[[F], F]:
    return click.option("-w", "--wing", type=Name(), metavar="WING", help=meaning)


def session(meaning: str = "Only this session.") -> Callable[[F], F]:
    return click.option("--session", type=Name(), metavar="ID", help=meaning)


inferred_wing = together(wing("The wing. The default is the working directory's."))
note_session = together(session("The session, for a note of scope session."))
dry_run = together(flag("--dry-run", "Show what would happen, and change nothing."))
yes = together(click.option("-y", "--yes", is_flag=True, help="Do not ask. Needed without a terminal."))

_OWN = {
    "wing": wing(),
    "session": session(),
    "source": click.option("--source", type=Source(), help="Only this log, file or named document."),
    "since": click.option("--since", type=LocalTime(), help=f"From this local time on: {EXAMPLES}."),
    "until": click.option(
        "--until", type=LocalTime(inclusive=True), help="Up to this time; a day is included."
    ),
}
"""The filters that are typed otherwise than the socket takes them."""


def _filter(name: str, hint: Any, meaning: str) -> Callable[[Any], Any]:
    option, kind = f"--{name.replace('_', '-')}", (*get_args(hint), hint)[0]
    if values := get_args(kind):
        return choice(option, values, meaning)
    return (
        flag(option, f"{meaning}.") if hint is bool else click.option(option, type=kind, help=f"{meaning}.")
    )


period = together(_OWN["since"], _OWN["until"])
filters = together(*(_OWN.get(name) or _filter(name, *each[:2]) for name, each in DECLARED.items()))

LIMIT = click.IntRange(1, MAX_LIMIT)

cursor = together(click.option("--cursor", metavar="CURSOR", help="Go on where the previous page ended."))
paging = together(
    click.option("-n", "--limit", type=LIMIT, metavar="N", help="The size of a page; 50 by default."),
    cursor,
    click.option("--all", "every_page", is_flag=True, help="Every page, as one."),
)
