"""Tells from a part of a word what its stem must hold. The keyword index has only stems, by Porter's rules."""

import string
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from os.path import commonprefix

EDGE = b"\n"
"""Stands for where a word or a stem begins or ends."""

_VERBS = ("ed", "ing")
# SQLite's stemmer takes any byte but a vowel for a consonant.
_DOUBLED = string.ascii_lowercase + string.digits + "".join(map(chr, range(0x80, 0xC0)))
# Each step may replace one ending. The conditions on the rest of the word are left out, which only allows more.
_STEPS = (
    "s: sses:ss ies:i",
    "eed:ee ed: ing: ed:e ing:e " + " ".join(f"{c}{c}{verb}:{c}" for c in _DOUBLED for verb in _VERBS),
    "y:i",
    """ational:ate tional:tion enci:ence anci:ance izer:ize logi:log bli:ble alli:al entli:ent eli:e ousli:ous \
ization:ize ation:ate ator:ate alism:al iveness:ive fulness:ful ousness:ous aliti:al iviti:ive biliti:ble""",
    "icate:ic ative: alize:al iciti:ic ical:ic ful: ness:",
    "al: ance: ence: er: ic: able: ible: ant: ement: ment: ent: ion: ou: ism: ate: iti: ous: ive: ize:",
    "e:",
    "ll:l",
)


def traces(part: bytes) -> set[bytes]:
    """If a word holds `part`, its stem holds one of these. All are in lower case, and may have an `EDGE`."""
    found = {part}
    for left, endings in _endings().items():
        for cut in range(1, len(part)):
            at = bisect_left(endings, part[cut:])
            if at < len(endings) and endings[at].startswith(part[cut:]):
                found.add(part[:cut] + left + EDGE)
        if part in _joined(left):
            found.add(left + EDGE)
    return found


@cache
def _endings() -> dict[bytes, list[bytes]]:
    """By what it leaves in their place, all that the stemmer can take off a word. The steps are undone in turn."""
    pairs = {("", "")}
    for step in reversed(_STEPS):
        rules = [rule.split(":") for rule in step.split(" ")]
        for stem, word in list(pairs):
            for old, new in rules:
                if word.endswith(new):
                    pairs.add((stem, word.removesuffix(new) + old))
                elif new.endswith(word):
                    pairs.add((new.removesuffix(word) + stem, old))
    endings = defaultdict(set)
    for stem, word in pairs:
        kept = len(commonprefix([stem, word]))  # noqa: RUF071 - these are no paths
        endings[stem[kept:].encode("latin-1")].add(word[kept:].encode("latin-1") + EDGE)
    return {left: sorted(taken) for left, taken in endings.items()}


@cache
def _joined(left: bytes) -> bytes:
    return b" ".join(_endings()[left])
