"""Shortens verbatim text, and fits several pieces into one framed block."""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec import Struct

from tallboy import framing, tokens
from tallboy.display import ELLIPSIS
from tallboy.framing import MAX_CHARACTERS, Quote, Section

SHORTEST = 60

_BLANK_LINES = re.compile(r"\n(?:[ \t\r]*\n)+")


class Piece(Struct, kw_only=True, eq=False):
    label: str | None
    text: str
    id: str | None = None
    """Of the message that it quotes. It is shown where the text had to be cut."""
    facts: tuple[str, ...] = ()
    least: int = 120
    """Characters. With room to spare, all pieces grow in proportion to this."""
    rank: int = 0
    """Without room for all, the lowest ranks are taken."""
    tail: float = 0
    """The share that is taken from its end."""


def cut(text: str, length: int, tail: float = 0) -> str:
    """Its start and, with `tail`, its end. An ellipsis stands for the rest."""
    text = text.strip()
    if len(text) > 4 * length:
        text = text[: 2 * length] + text[-2 * length :]
    text = _BLANK_LINES.sub("\n", text)
    if len(text) <= length:
        return text
    kept = int(length * tail) if length * tail >= SHORTEST else 0
    end, start = length - kept, len(text) - kept
    end = _gap(text, end - min(end // 4, 40), end, last=True) or end
    start = _gap(text, start, start + min(kept // 3, 60), last=False) or start
    return f"{text[:end].rstrip()} {ELLIPSIS} {text[start:].lstrip()}".rstrip()


def _gap(text: str, start: int, end: int, *, last: bool) -> int | None:
    """The best place to cut between two others."""
    find = text.rfind if last else text.find
    return next((at + len(gap) for gap in ("\n", ". ", " ") if (at := find(gap, start, end)) >= 0), None)


class Room:
    """Of one framed block, in the units of `tokens.size`."""

    def __init__(self, max_tokens: int) -> None:
        self.size = min(max_tokens * tokens.UNITS_PER_TOKEN, MAX_CHARACTERS)
        self._left, self._labels = self.size - tokens.size(framing.frame([])), set[str | None]()

    def takes(self, label: str | None, quote: Quote) -> bool:
        """Counts the quote in, if it fits."""
        added = Section(None if label in self._labels else label, [quote])
        if (cost := tokens.size(framing.section_text(added)) + 1) > self._left:
            return False
        self._left -= cost
        self._labels.add(label)
        return True


def fit(pieces: Sequence[Piece], max_tokens: int = MAX_CHARACTERS) -> tuple[str, list[Piece]]:
    """The framed text in the order given, and the pieces that are in it. Empty if none has room."""
    room, lengths = Room(max_tokens), dict[Piece, int]()
    for piece in sorted(pieces, key=lambda each: each.rank):
        for length in (piece.least, piece.least // 2, SHORTEST) if piece.rank <= 0 else (piece.least,):
            if room.takes(piece.label, _quote(piece, length)):
                lengths[piece] = length
                break
    shown = [piece for piece in pieces if piece in lengths]

    def text(growth: float) -> str:
        return framing.frame(
            Section(label, [_quote(piece, int(lengths[piece] * growth)) for piece in group])
            for label, group in groupby(shown, lambda piece: piece.label)
        )

    best, low, high = text(1), 1.0, room.size / SHORTEST
    while high > low * 1.01:
        growth = (low * high) ** 0.5
        if tokens.size(grown := text(growth)) <= room.size:
            best, low = grown, growth
        else:
            high = growth
    return (best, shown) if shown else ("", [])


def _quote(piece: Piece, length: int) -> Quote:
    text = cut(piece.text, length, piece.tail)
    is_cut = ELLIPSIS in text and len(piece.text) > length
    return Quote((*piece.facts, piece.id) if piece.id and is_cut else piece.facts, text)
