"""Printing. Text from the store passes through `paint` or `harmless` on its way to `say`."""

import io
import json
import os
import sys
import time
from typing import Any, TextIO

import click

from tallboy.display import harmless, harmless_json

PIPE_WIDTH = 100
PROGRESS_SECONDS = 2


def prepare() -> None:
    """Lets any text be printed, whatever the locale can encode."""
    if sys.stdout is None:  # The caller closed it.
        sys.stdout = io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more on its way out, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def is_unicode() -> bool:
    return (sys.stdout.encoding or "").lower().startswith("utf")


def is_interactive() -> bool:
    """Whether there is someone to ask."""
    return sys.stdin is not None and sys.stdin.isatty()


def has_screen() -> bool:
    """Whether the dashboard can run."""
    return is_interactive() and sys.stdout.isatty()


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def width() -> int:
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or PIPE_WIDTH
    except (OSError, ValueError):
        return PIPE_WIDTH


def paint(text: object, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`text` on one line, harmless and styled."""
    shown = harmless(str(text), one_line=True)
    if not shown or not (colour or bold or dim):
        return shown
    return click.style(shown, fg=colour, bold=bold or None, dim=dim or None)


def say(line: str = "") -> None:
    """Prints a line of the result."""
    click.echo(line, file=sys.stdout, color=has_colour(sys.stdout))


def note(text: str, colour: str | None = "yellow") -> None:
    """Prints a remark on standard error, where it stays out of a pipe."""
    click.echo(paint(text, colour), file=sys.stderr, color=has_colour(sys.stderr))


class Waiting:
    """Notes what a command waits for. A new percentage overwrites the last on a screen, and is rare in a pipe."""

    def __init__(self) -> None:
        self._line, self._when = "", 0.0

    def __call__(self, line: str) -> None:
        if line == self._line:
            return
        if "%" in line and "%" in self._line:
            if has_colour(sys.stderr):
                sys.stderr.write("\x1b[A\x1b[K")
            elif time.monotonic() < self._when + PROGRESS_SECONDS:
                return
        self._line, self._when = line, time.monotonic()
        note(line)


def say_json(value: Any) -> None:
    say(harmless_json(json.dumps(value, ensure_ascii=not is_unicode())))
