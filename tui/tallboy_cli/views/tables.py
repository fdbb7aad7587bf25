"""Aligned columns: one line a row, so that `grep` and `awk` work on them."""

import sys
from collections.abc import Iterable, Sequence

from tallboy.display import cells, harmless, shorten
from tallboy_cli.console.terminal import paint, say, width

GAP = "  "
WIDEST_PADDED = 64
"""A longer cell is shown whole, since it may be an id, but does not widen its column."""
NARROWEST_CUT = 24

Cell = str | int | tuple[str, str | None] | None
"""Text, a number, or text with its colour."""


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]], *, cut_last: bool = True) -> None:
    """Columns of numbers are aligned right. The last column is cut to what the terminal has left."""
    body = list(rows)
    numeric = [any(isinstance(cell, int) for cell in column) for column in zip(headings, *body, strict=True)]
    lines = [[_shown(cell) for cell in row] for row in (headings, *body)]
    widths = [
        min(WIDEST_PADDED, max(cells(text) for text, _ in column)) for column in zip(*lines, strict=True)
    ]
    room = max(NARROWEST_CUT, width() - sum(widths[:-1]) - len(GAP) * (len(widths) - 1))
    for number, line in enumerate(lines):
        if cut_last and sys.stdout.isatty():
            line[-1] = (shorten(line[-1][0], room), line[-1][1])
        parts = []
        for (text, colour), column, right in zip(line, widths, numeric, strict=True):
            padding, painted = " " * (column - cells(text)), paint(text, colour, bold=number == 0)
            parts.append(padding + painted if right else painted + padding)
        say(GAP.join(parts).rstrip())


def fields(rows: dict[str, Cell]) -> None:
    """A label and its value on each line, leaving out the empty ones."""
    shown = {label: _shown(value) for label, value in rows.items() if value not in (None, "")}
    widest = max(map(len, shown))
    for label, (text, colour) in shown.items():
        say(paint(label.ljust(widest), dim=True) + GAP + paint(text, colour))


def _shown(cell: Cell) -> tuple[str, str | None]:
    text, colour = cell if isinstance(cell, tuple) else (cell, None)
    if isinstance(text, int):
        return f"{text:,}", None
    return ("-" if text is None else harmless(text, one_line=True)), colour
