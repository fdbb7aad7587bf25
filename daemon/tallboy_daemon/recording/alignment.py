"""Lays what a log holds now beside what a conversation held before."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

MOST_STARTS = 64
"""How many of the places where the first message stood are tried, in a log that repeats itself."""


class Run(NamedTuple):
    """Messages that agree, one after the other."""

    old: int
    new: int
    size: int


def overlap(
    old: Sequence[int], new: Sequence[int], start: int, has_grown: Callable[[int], bool]
) -> Run | None:
    """The longest run that begins `new` and goes on until either ends: a log that grew, or was trimmed.

    What lies before `start` was trimmed earlier, and counts only if nothing after it agrees.
    `has_grown` says whether a new message continues the text of the last old one.
    """

    def runs(places: range) -> list[Run]:
        starts = [at for at in places if old[at] == new[0] or at == len(old) - 1]
        found = []
        for at in dict.fromkeys(starts[:MOST_STARTS] + starts[-MOST_STARTS:]):
            size = min(len(old) - at, len(new))
            last = at + size - 1
            if old[at:last] == new[: size - 1] and (
                old[last] == new[size - 1] or (last == len(old) - 1 and has_grown(size - 1))
            ):
                found.append(Run(at, 0, size))
        return found

    def best(found: list[Run]) -> Run | None:
        return max(found, key=lambda run: (run.size, run.old + run.size == len(old)), default=None)

    return best(runs(range(start, len(old)))) or best(runs(range(min(start, len(old)))))


def common(old: Sequence[int], new: Sequence[int]) -> list[Run]:
    """The runs that an edited log has kept, in order."""
    same = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    blocks = SequenceMatcher(None, old[same:], new[same:]).get_matching_blocks()
    runs = [Run(0, 0, same), *(Run(a + same, b + same, size) for a, b, size in blocks)]
    return [run for run in runs if run.size]
