"""One form for all the ways to write a word: for the keyword index, queries, highlighting and erasure alike.

Removing an item from the index needs the very words that went in. So the rules name their characters outright or
ask Unicode 3.2, which every Python carries unchanged. Changing them takes a migration that reindexes.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, groupby
from unicodedata import ucd_3_2_0 as unicode

from tallboy.spans import Span

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
)
"""Thai, Lao, Burmese, Khmer, kana, Han and Hangul."""
MARKS = "".join(
    mark
    for mark in map(chr, chain(range(0x900, 0x10A0), range(0x1780, 0x1800)))
    if unicode.category(mark).startswith("M")
)
"""The vowels and tones of South and Southeast Asia, which tell words apart."""
WORD = rf"[^\W_]+(?:[{MARKS}][^\W_]*)*"
"""In a normalised text."""

# Patterns are not compiled here: that is slow for wide ranges, and most commands need none.
_OPTIONAL = (
    "\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # Accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\u0730-\u074a"  # Arabic and Syriac vowels
    "\u093c"  # The Hindi nukta
    "\xad\u061c\u200d-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"  # Unseen
)
_BREVE = "\u0306"
# SQLite takes private characters, such as ChatGPT's citation marks, and symbols newer than 2012 for letters.
_NO_LETTERS = "[\u20a0-\u20cf\u2190-\u2bff\ue000-\uf8ff\U0001f000-\U0001faff\U000e0000-\U0010ffff]"
_SAME = str.maketrans(
    {"ß": "ss", "ẞ": "SS", "\u0131": "i", "\u06cc": "\u064a", "\u0649": "\u064a", "\u06a9": "\u0643"}
)
_UNUSUAL = "[^\0-\x7f\u4e00-\u9fff\uac00-\ud7a3]"  # Han and whole Hangul syllables are normal as they are.
_RUN = f"{_UNUSUAL}{_UNUSUAL}*"  # Faster than `+`: it skips ahead.
_LETTER = f"{_UNUSUAL}[{_OPTIONAL}{MARKS}\u1160-\u11ff\u3099\u309a\uff9e\uff9f]*"
# The escape character itself, as `display` shows it, or as a program's source or JSON spells it.
_CODE = r"(?:\x1b|␛|\\(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B|\]8;;)"
_LONGEST_CACHED = 32


def normalised(text: str) -> str:
    """Without colour codes and optional marks, and each letter in its plainest form. Letter case stays."""
    return plain_letters(without_codes(text))


def without_codes(text: str) -> str:
    return re.sub(_CODE, _for_code, text) if "\x1b" in text or "\\" in text or "␛" in text else text


def plain_letters(text: str) -> str:
    return text if text.isascii() else re.sub(_RUN, _for_run, text)


def _for_code(code: re.Match[str]) -> str:
    """A colour may change within a word, as in the output of `grep`. A move of the cursor parts words."""
    return "" if code[0][-1] in "mKB" else " "


def _for_run(run: re.Match[str]) -> str:
    return (_cached if len(run[0]) <= _LONGEST_CACHED else _plain)(run[0])


def _plain(run: str) -> str:
    kinds = groupby(run, key=unicode.category)
    # A footnote's raised digit or a trademark sign becomes ordinary characters, but no part of the word before it.
    apart = "".join(f" {''.join(same)} " if kind in ("No", "So") else "".join(same) for kind, same in kinds)
    # The breve stays until letters are whole again, since a Cyrillic short i is a letter of its own.
    bare = re.sub(f"(?!{_BREVE})[{_OPTIONAL}]", "", _in_form("NFKD", apart))
    return re.sub(_NO_LETTERS, " ", _in_form("NFC", bare)).replace(_BREVE, "").translate(_SAME)


_cached = lru_cache(maxsize=8192)(_plain)


def _in_form(form: str, text: str) -> str:
    """Characters newer than Unicode 3.2 are kept out, or Python would order them by its own version."""
    return "".join(
        "".join(run) if is_newer else unicode.normalize(form, "".join(run))  # type: ignore[arg-type]
        for is_newer, run in groupby(text, key=lambda character: unicode.category(character) == "Cn")
    )


class Traced:
    """A text that is rewritten step by step, and knows where each part of it came from."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._steps: list[tuple[list[Span], list[Span]]] = []
        """For each step, where its changes lie after it and before it."""

    def replace(self, pattern: str, replacement: Callable[[re.Match[str]], str]) -> None:
        after: list[Span] = []
        before: list[Span] = []

        def noted(found: re.Match[str]) -> str:
            new = replacement(found)
            if not len(new) == len(found[0]) == 1:
                start = found.start() + (after[-1][1] - before[-1][1] if after else 0)
                after.append((start, start + len(new)))
                before.append(found.span())
            return new

        self.text = re.sub(pattern, noted, self.text)
        self._steps.append((after, before))

    def normalise(self, *, fold_case: bool = False) -> None:
        def letter(found: re.Match[str]) -> str:
            plain = plain_letters(found[0])
            return plain.casefold() if fold_case else plain

        self.replace(_CODE, _for_code)
        if not self.text.isascii():
            # With the ASCII letter that an accent follows, so that they are one in the original.
            self.replace(f"[A-Za-z][{_OPTIONAL}]+|{_LETTER}", letter)
        if fold_case:
            self.text = self.text.casefold()

    def original(self, span: Span) -> Span:
        start, end = span
        for after, before in reversed(self._steps):
            if (n := bisect_right(after, start, key=lambda change: change[0]) - 1) >= 0:
                start = before[n][0] if start < after[n][1] else before[n][1] + start - after[n][1]
            if (n := bisect_left(after, end, key=lambda change: change[0]) - 1) >= 0:
                end = before[n][1] + max(end - after[n][1], 0)
        return start, end
