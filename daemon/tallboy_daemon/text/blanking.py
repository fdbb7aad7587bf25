"""Puts `[forgotten]` in place of parts of a text, disturbing its drawers as little as possible."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from msgspec import Struct

from tallboy import normal
from tallboy.settings import MIN_OVERLAP
from tallboy.spans import Span, merged
from tallboy_daemon.text.spellings import Spellings

MARKER = "[forgotten]"
SHORTEST_QUOTE = 4

Sought = str | Spellings
"""A text letter for letter, or in any spelling."""

_WORD = re.compile(normal.WORD)
_ASCII_WORDS = "".join(
    character.lower() if character.isalnum() else " " for character in map(chr, range(128))
)


class Window(Struct):
    """A drawer's place in its message. One that is yet to be stored has no item."""

    item: int | None
    start: int
    end: int


def words(text: str) -> list[str]:
    """Normalised, in lower case. Most text is ASCII, which splits three times as fast without the pattern."""
    text = normal.normalised(text)
    return text.translate(_ASCII_WORDS).split() if text.isascii() else _WORD.findall(text.lower())


def occurrences(text: str, literal: Sought) -> list[Span]:
    """Those that overlap count as one. A marker's own letters are no occurrence."""
    if isinstance(literal, Spellings):
        spelt = (span for span in literal.find(text) if not _is_in_marker(text, *span))
        return merged([*occurrences(text, literal.literal), *spelt])
    spans, size = [], len(literal)
    start = text.find(literal)
    while start >= 0:
        end = start + size
        if not _is_in_marker(text, start, end):
            while (further := text.rfind(literal, end - size + 1, end + size - 1)) >= 0:
                end = further + size
            spans.append((start, end))
        start = text.find(literal, end if spans and spans[-1][1] == end else start + 1)
    return spans


def _is_in_marker(text: str, start: int, end: int) -> bool:
    return text.find(MARKER, max(end - len(MARKER), 0), start + len(MARKER)) >= 0


def blank(text: str, spans: Sequence[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return MARKER.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def without(value: Any, literal: Sought) -> Any:
    """A text or any JSON value, with every occurrence blanked: in keys and numbers too."""
    if isinstance(value, dict):
        return {without(key, literal): without(inner, literal) for key, inner in value.items()}
    if isinstance(value, list):
        return [without(inner, literal) for inner in value]
    if type(value) in (str, int, float) and (spans := occurrences(str(value), literal)):
        return blank(str(value), spans)
    return value


def breaks_off_in(shortened: str, literal: str) -> bool:
    """Whether a title or query was cut short in the middle of the literal."""
    text = shortened.rstrip(".… ")
    start = text.find(literal[:SHORTEST_QUOTE])
    while start >= 0 and not literal.startswith(text[start:]):
        start = text.find(literal[:SHORTEST_QUOTE], start + 1)
    return start >= 0


def moved(windows: Sequence[Window], spans: Sequence[Span], size: int) -> list[Window]:
    """Where the drawers lie once the spans are blanked. Those that a span covers are gone."""
    starts = [start for start, _ in spans]
    growth = [0, *accumulate(len(MARKER) - (end - start) for start, end in spans)]
    kept: list[Window] = []
    for window in windows:
        first, last = bisect_right(starts, window.start) - 1, bisect_left(starts, window.end) - 1
        if first >= 0 and window.end <= spans[first][1]:
            continue
        inside = first >= 0 and window.start < spans[first][1]
        start = starts[first] + growth[first] if inside else window.start + growth[first + 1]
        end = max(window.end, spans[last][1] if last >= 0 else 0) + growth[last + 1]
        if kept and start < kept[-1].end:
            # Literal search relies on the overlap, so what a span took of it is made up.
            start = max(min(start, kept[-1].end - MIN_OVERLAP), kept[-1].start)
        kept += _within(Window(window.item, start, end), max(size, window.end - window.start))
    return kept or [Window(windows[0].item, 0, len(MARKER))]


def _within(window: Window, size: int) -> Iterator[Window]:
    """A marker may be longer than what it replaces. What no longer fits goes into new drawers."""
    item = window.item
    for start in range(window.start, max(window.end - MIN_OVERLAP, window.start + 1), size - MIN_OVERLAP):
        yield Window(item, start, min(start + size, window.end))
        item = None
