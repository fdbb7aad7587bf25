"""Stretches of a text, each as its start and its end."""

from collections.abc import Iterable, Iterator

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def without_gaps(spans: Iterable[Span]) -> Iterator[Span]:
    """Where spans in order lie once the text that none of them covers is taken out."""
    reached = gaps = 0
    for start, end in spans:
        gaps += max(start - reached, 0)
        reached = max(reached, end)
        yield start - gaps, end - gaps
