"""Tells from a part of a word what its stem must hold. The keyword index has only stems, by Porter's rules."""

import re
import string
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from os.path import commonprefix

EDGE = b"\n"
"""Stands for where a word or a stem begins or ends."""

_ANY = b"?"
_VERBS = ("ed", "ing")
# SQLite's stemmer takes any byte but a vowel for a consonant.
_DOUBLED = "bcdfghjkmnpqrtvwxy" + string.digits + "".join(map(chr, range(0x80, 0xC0)))
_VOWEL_THEN_CONSONANT = re.compile(b"[aeiouy](?=[^aeiou])")
_MEASURES = range(3)
# Each step may replace one ending, if the stem has so high a `measure`. Leaving other conditions out only allows more.
_STEPS = (
    (0, "s: sses:ss ies:i"),
    (0, "eed:ee ed: ing: ed:e ing:e " + " ".join(f"{c}{c}{verb}:{c}" for c in _DOUBLED for verb in _VERBS)),
    (0, "y:i"),
    (
        1,
        """ational:ate tional:tion enci:ence anci:ance izer:ize logi:log bli:ble alli:al entli:ent eli:e ousli:ous
        ization:ize ation:ate ator:ate alism:al iveness:ive fulness:ful ousness:ous aliti:al iviti:ive biliti:ble""",
    ),
    (1, "icate:ic ative: alize:al iciti:ic ical:ic ful: ness:"),
    (2, "al: ance: ence: er: ic: able: ible: ant: ement: ment: ent: ion: ou: ism: ate: iti: ous: ive: ize:"),
    (1, "e:"),
    (2, "ll:l"),
)


def measure(stem: bytes) -> int:
    """Porter's count of syllables, or more: a `y` is taken for both a vowel and a consonant."""
    return len(_VOWEL_THEN_CONSONANT.findall(stem))


def traces(part: bytes) -> dict[bytes, int]:
    """If a word holds `part`, its stem holds one of these, and has at least that one's `measure`.

    All are in lower case, and may have an `EDGE`.
    """
    return {trace: least for least in reversed(_MEASURES) for trace in _traces(part, least)}


def _traces(part: bytes, measure: int) -> set[bytes]:
    found = {part}
    for left, endings in _endings(measure).items():
        for cut in range(1, len(part)):
            if _any_begins(endings, part[cut - 1 :]) or _any_begins(endings, _ANY + part[cut:]):
                found.add(part[:cut] + left + EDGE)
    return found | {end for end, taken in _by_stem_end(measure).items() if part in taken}


def _any_begins(ordered: list[bytes], start: bytes) -> bool:
    at = bisect_left(ordered, start)
    return at < len(ordered) and ordered[at].startswith(start)


@cache
def _endings(measure: int) -> dict[bytes, list[bytes]]:
    """By what it leaves in their place, all that the stemmer can take off a word, in order.

    Each begins with the letter that must stand before it, or `_ANY`.
    """
    endings = defaultdict(set)
    for stem, word in _changes(measure):
        kept = commonprefix([stem, word]) or b""  # noqa: RUF071 - these are no paths
        endings[stem.removeprefix(kept)].add((kept[-1:] or _ANY) + word.removeprefix(kept) + EDGE)
    return {left: sorted(taken) for left, taken in endings.items()}


@cache
def _by_stem_end(measure: int) -> dict[bytes, bytes]:
    """The same, joined, for a part that lies wholly within one."""
    taken = defaultdict(list)
    for left, endings in _endings(measure).items():
        for each in endings:
            taken[each[:1].strip(_ANY) + left + EDGE].append(each[1:])
    return {end: b" ".join(endings) for end, endings in taken.items()}


def _changes(measure: int) -> set[tuple[bytes, bytes]]:
    """Each end of a stem, with an end of a word that it can come from. The steps are undone in turn."""
    pairs = {(b"", b"")}
    for step in (step for least, step in reversed(_STEPS) if least <= measure):
        ending_in = defaultdict(list)
        for pair in pairs:
            ending_in[pair[1][-1:]].append(pair)
        before = list(pairs)
        for rule in step.encode("latin-1").split():
            old, new = rule.split(b":")
            for stem, word in ending_in[new[-1:]] + ending_in[b""] if new else before:
                if word.endswith(new):
                    pairs.add((stem, word.removesuffix(new) + old))
                elif new.endswith(word):
                    pairs.add((new.removesuffix(word) + stem, old))
    return pairs
