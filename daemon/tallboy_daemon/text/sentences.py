"""Splits a message into sentences that can be quoted verbatim."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"[^\n]+")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_BULLET = re.compile(r"\s*(?:(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+)?")
_END = re.compile(r"""`[^`]{1,200}`|(?P<stop>(?<![.!?…])[.!?…]++["'”’)*_]*+(?=\s)|[。！？]+)""")
_ABBREVIATION = re.compile(r"(?i)\b(?:e\.g|i\.e|vs|cf|mr|mrs|ms|dr|approx|incl|fig)\.\Z")
_CONTINUES = re.compile(r"[ \t]*[a-z]")
_WRAPPED_WIDTH = 60


class Sentence(NamedTuple):
    """`text` is the message's `[start:end]`."""

    text: str
    start: int
    end: int


def worded(source: str) -> re.Pattern[str]:
    """A pattern for what people type: in any case, and with either apostrophe or none."""
    return re.compile(source.replace("'", "['’]?"), re.IGNORECASE)


def split_sentences(text: str) -> list[Sentence]:
    """The sentences outside code fences, without the marks that open a list item or a heading."""
    sentences = []
    for start, end in _passages(text):
        stops = [stop.end() for stop in _END.finditer(text, start, end) if _ends_sentence(stop)]
        for left, right in zip([start, *stops], [*stops, end], strict=True):
            piece = text[left:right]
            if stripped := piece.strip():
                left += len(piece) - len(piece.lstrip())
                sentences.append(Sentence(stripped, left, left + len(stripped)))
    return sentences


def _ends_sentence(stop: re.Match[str]) -> bool:
    return bool(stop["stop"]) and not _ABBREVIATION.search(stop.string, max(0, stop.end() - 8), stop.end())


def _passages(text: str) -> list[tuple[int, int]]:
    """A passage is a line, or several that were wrapped in mid-sentence."""
    passages: list[tuple[int, int]] = []
    wrapped_at = -1
    for line in _prose_lines(text):
        if line.start() == wrapped_at and _CONTINUES.match(line[0]):
            passages[-1] = passages[-1][0], line.end()
        else:
            bullet = _BULLET.match(line[0])
            passages.append((line.start() + (bullet.end() if bullet else 0), line.end()))
        wrapped_at = line.end() + 1 if len(line[0]) >= _WRAPPED_WIDTH else -1
    return passages


def _prose_lines(text: str) -> Iterator[re.Match[str]]:
    fence = ""
    for line in _LINE.finditer(text):
        mark = _FENCE.match(line[0])
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence):
            fence = ""
        elif not fence:
            yield line
