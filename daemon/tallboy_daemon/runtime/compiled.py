"""What compiled packages do quickly, and the same in plain Python for the systems that they have no wheel for."""

from collections.abc import Callable, Sequence
from functools import partial

Finder = Callable[[bytes], list[tuple[int, int, int]]]
"""Every occurrence of every cue, overlapping ones too, in the order of their ends: (cue's index, start, end)."""


def plain_fnv1a_64(data: bytes) -> int:
    hashed = 0xCBF29CE484222325
    for byte in data:
        hashed = (hashed ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return hashed


def plain_find(cues: Sequence[bytes], text: bytes) -> list[tuple[int, int, int]]:
    found = []
    for index, cue in enumerate(cues):
        start = -1
        while (start := text.find(cue, start + 1)) >= 0:
            found.append((index, start, start + len(cue)))
    return sorted(found, key=lambda match: (match[2], match[1]))


def finder(cues: Sequence[bytes]) -> Finder:
    try:
        from ahocorasick_rs import BytesAhoCorasick, Implementation
    except ImportError:
        return partial(plain_find, cues)
    automaton = BytesAhoCorasick(cues, implementation=Implementation.DFA)
    return partial(automaton.find_matches_as_indexes, overlapping=True)


try:
    from fnv_c import fnv1a_64 as fnv1a_64
except ImportError:
    fnv1a_64 = plain_fnv1a_64
