"""Lays out one message of a transcript."""

from dataclasses import dataclass

from rich.cells import chop_cells
from textual.content import Content
from textual.theme import Theme

from tallboy.display import harmless, shorten
from tallboy.records import Message
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_tui.text import dotted, left_out, muted, spread, styled
from tallboy_tui.widgets.markdown import markdown_lines

MAX_RENDERED = 20_000
"""A longer message starts collapsed, and opens as plain text."""
MAX_SHOWN = 2_000_000
_SPEAKERS = {"user": "bold $episodic", "assistant": "bold $semantic"}


@dataclass(frozen=True)
class Look:
    width: int
    exact: bool
    theme: Theme


def is_speech(message: Message) -> bool:
    return message.role in _SPEAKERS


def starts_open(message: Message) -> bool:
    return is_speech(message) and len(message.text) <= MAX_RENDERED


def message_lines(message: Message, is_open: bool, look: Look) -> list[Content]:
    if not is_open:
        return [_collapsed(message, look.width)]
    rendered = is_speech(message) and len(message.text) <= MAX_RENDERED and not look.exact
    body = (
        markdown_lines(message.text, look.width, look.theme) if rendered else _exact(message.text, look.width)
    )
    name = _name(message) if is_speech(message) else muted("▾ ") + _name(message)
    return [dotted(name, muted(full_time(message.time))), *body]


def _name(message: Message) -> Content:
    name = "subagent " * message.subagent + message.role.replace("_", " ")
    return styled((name, _SPEAKERS.get(message.role, "$muted")))


def _collapsed(message: Message, width: int) -> Content:
    line_count = message.text.strip().count("\n") + 1
    length = count(line_count, "line") if line_count > 1 else ""
    start = styled(muted("▸ "), _name(message), "  ", muted(shorten(message.text, width)))
    return spread(start, muted(length), width)


def _exact(text: str, width: int) -> list[Content]:
    shown = harmless(text[:MAX_SHOWN] + left_out(text, MAX_SHOWN)).expandtabs(4)
    if len(shown) <= MAX_RENDERED:
        return Content(shown).wrap(width)
    # Finding the gaps between words is too slow for a megabyte.
    return [Content(piece) for line in shown.split("\n") for piece in chop_cells(line, width) or [""]]
