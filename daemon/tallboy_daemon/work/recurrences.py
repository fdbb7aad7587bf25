"""Finds where an error was met before.

Each line of the error has a weight, by how much it says, how early it comes and how rare it is in the store. A
stored result is the same error if its lines make up enough of that weight. So a new error in a familiar wrapping
is not taken for an old one: the line that was never seen outweighs the rest.
"""

import math

from msgspec import Struct

from tallboy_daemon.store.access import failures
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.text.error_lines import Line, as_leading

ENOUGH = 0.5
LIKE = 0.7
"""What a line counts for if only its kind was seen."""
UNMARKED, SUMMARY = 0.5, 0.2
HARMLESS = 0.05
"""For a line that a command which passed has printed too."""
FOLLOWER = 0.3
"""For a line that was seen before, but never began an error: it comes with errors, and is not one."""
LATER = 0.75
"""Each line weighs so much of the one before: a cause comes before its consequences and the summary."""
FULL_LINE = 6
"""Words. A longer line says no more."""
LEAST_WORDS = 2
"""`AssertionError` alone could be any of them."""
PER_LINE = 40
"""Results that are looked at."""


class Recurrence(Struct, gc=False):
    call: int
    share: float
    is_exact: bool
    """Its names are the same too."""
    has_others: bool
    """It came with other errors, which some of what followed was for."""


def find(db: Db, where: Where, lines: list[Line]) -> list[Recurrence]:
    """The most alike first."""
    weights = _weights(db, lines)
    calls: dict[int, int] = {}
    left = 1.0
    for weight, line in sorted(zip(weights, lines, strict=True), key=lambda pair: -pair[0]):
        if left < ENOUGH:  # A result with none of the lines so far cannot have enough.
            break
        for signature in (*line.same, *line.likes):
            calls |= failures.showing(db, where, signature, PER_LINE)
        left -= weight
    found = []
    sought = [signature for line in lines for signature in (*line.same, *line.likes)]
    for result, has in failures.shown(db, calls, sought).items():
        same = alike = words = 0.0
        for weight, line in zip(weights, lines, strict=True):
            if any(each in has for each in line.same):
                same, words = same + weight, words + line.words
            elif any(like in has for like in line.likes):
                alike, words = alike + weight * LIKE, words + line.words
        if same + alike >= ENOUGH and words >= LEAST_WORDS:
            found.append(Recurrence(calls[result], same + alike, same >= ENOUGH, None in has))
    return sorted(found, key=lambda each: (-round(each.share, 2), each.has_others, -each.call))


def _weights(db: Db, lines: list[Line]) -> list[float]:
    """They add up to 1."""
    weights, early = [], 1.0
    for line in lines:
        says = min(line.words, FULL_LINE) / FULL_LINE * (1 if line.is_marked else UNMARKED)
        says *= SUMMARY if line.is_summary else 1
        says *= HARMLESS if failures.is_harmless(db, line.signature) else 1
        seen = failures.frequency(db, line.signature)
        says *= FOLLOWER if seen and not failures.frequency(db, as_leading(line)) else 1
        rarity = 1 / (1 + math.log1p(seen) / 4)
        weights.append(says * early * rarity)
        early *= LATER**says
    return [weight / sum(weights) for weight in weights]
