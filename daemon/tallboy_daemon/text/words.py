"""Prepares text for the keyword index, whose tokenizer splits neither `getUserById` nor Chinese.

Removing an item from the index needs the very words that went in. So these rules, like those of
`tallboy.normal`, are independent of Python's Unicode version, and changing them takes a migration that reindexes.
"""

import re
import string
from collections.abc import Sequence
from itertools import accumulate, pairwise
from os.path import commonprefix
from unicodedata import ucd_3_2_0

import numpy as np

from tallboy import normal

LONGEST_IDENTIFIER = 64
"""Longer words are encoded data, whose parts mean nothing."""

# Each of these characters is indexed alone, and a word is found as a phrase.
_UNSPACED_RUN = re.compile(f"[{normal.UNSPACED}][{normal.UNSPACED}]*")  # Faster than `+`: it skips ahead.
_MARK = re.compile(f"[{normal.MARKS}]")
_AS_LETTERS = {ord(mark): 0xF0000 + ord(mark) for mark in normal.MARKS}
_JOINING = "\u0306\u3099\u309a\u1161\u11a8\u0bd7\u102e"
"""Every letter that can merge with what follows it in a normalised text merges with one of these."""
WING_DIGITS = "".join(chr(0xE000 + digit) for digit in range(10))
"""Private characters, which no normalised text has."""
_AS_WING = str.maketrans(string.digits, WING_DIGITS)
_OTHER, _SMALL, _CAPITAL = range(3)
_KINDS = bytes(
    _CAPITAL if character in string.ascii_uppercase else _SMALL if character.isalnum() else _OTHER
    for character in map(chr, range(128))
).ljust(256, b"\0")


def indexed(text: str) -> str:
    return all_indexed([text])[0]


def all_indexed(texts: Sequence[str]) -> list[str]:
    """Each text normalised, followed by the parts of its camel-case words."""
    plain = [*map(_normalised, texts)]
    return [*map(with_marks_as_letters, _split(plain))]


def surely_indexed(part: str) -> str:
    """What `indexed` gives for this part of any text, less the ends that the text around it could change."""
    followed = [normal.plain_letters(part + after) for after in ("", *_JOINING)]
    plain = commonprefix(followed)  # noqa: RUF071 - these are no paths
    kept = [at for at, character in enumerate(plain) if not _is_attached(character)]
    plain = plain[kept[0] : kept[-1] + 1] if kept else ""
    # The spaces around a raised digit are not there if it has another beside it.
    plain = plain if part.startswith(" ") else plain.lstrip(" ")
    plain = plain if part.endswith(" ") else plain.rstrip(" ")
    return with_marks_as_letters(_UNSPACED_RUN.sub(_with_spaces, plain))


def _is_attached(character: str) -> bool:
    """Marks, and Hangul's vowels and finals, may merge with what is before them or change places."""
    return ucd_3_2_0.category(character).startswith("M") or "\u1160" <= character <= "\u11ff"


def of_wing(wing: int) -> str:
    """The word that stands for a wing, so that a search can keep to it."""
    return str(wing).translate(_AS_WING)


def with_marks_as_letters(text: str) -> str:
    """The tokenizer would cut a word at each vowel mark, but takes private characters for letters."""
    return text if text.isascii() or not _MARK.search(text) else text.translate(_AS_LETTERS)


def _normalised(text: str) -> str:
    """A coloured text also goes in with its codes, where a literal search expects their letters and digits."""
    bare = normal.without_codes(text)
    return normal.plain_letters(text if bare == text else f"{bare}\n{text}")


def _split(texts: Sequence[str]) -> list[str]:
    spaced = (text if text.isascii() else _UNSPACED_RUN.sub(_with_spaces, text) for text in texts)
    return [f"{text}\n{parts}" if parts else text for text, parts in zip(spaced, _parts(texts), strict=True)]


def identifier_parts(text: str) -> str:
    """`getHTTPServer` gives `get HTTP Server`."""
    return _parts([text])[0]


def _with_spaces(run: re.Match[str]) -> str:
    return f" {' '.join(run[0])} "


def _parts(texts: Sequence[str]) -> list[str]:
    """All texts at once, as arrays: a regular expression would slow a backfill down."""
    plain = b" ".join([b"", *(text.encode("ascii", "replace") for text in texts), b" "])
    kinds = np.frombuffer(plain.translate(_KINDS), np.uint8)
    small, capital = kinds == _SMALL, kinds == _CAPITAL
    opens_word = capital[:-3] & small[2:-1] & small[3:]
    humps = np.flatnonzero(capital[1:-2] & (small[:-3] | opens_word)) + 1
    if not humps.size:
        return [""] * len(texts)
    gaps = np.flatnonzero(kinds == _OTHER)
    word = np.searchsorted(gaps, humps)
    short = gaps[word] - gaps[word - 1] <= LONGEST_IDENTIFIER + 1
    humps, word = humps[short], word[short]
    word = word[np.diff(word, prepend=0) > 0]
    starts = np.sort(np.concatenate([gaps[word - 1] + 1, humps]), kind="stable")
    sizes = np.sort(np.concatenate([humps, gaps[word]]), kind="stable") - starts + 1
    # Each part, and the character after it turned into a space, or a line break where the word ends.
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    spaced = np.frombuffer(plain, np.uint8)[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)]
    spaced[offsets[1:] - 1] = np.where(kinds[starts + sizes - 1] == _OTHER, ord("\n"), ord(" "))
    joined = spaced.tobytes().decode()
    borders = np.searchsorted(starts, list(accumulate((len(text) + 1 for text in texts), initial=0)))
    of_texts = (joined[start:end].splitlines() for start, end in pairwise(offsets[borders].tolist()))
    return [" ".join(dict.fromkeys(lines)) for lines in of_texts]  # A word that recurs adds nothing.
