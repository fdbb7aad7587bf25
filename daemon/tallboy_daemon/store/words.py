"""Prepares text for the keyword index, whose tokenizer splits neither `getUserById` nor Chinese.

Removing an item from the index needs the very words that went in. So the patterns name their characters
outright, independent of Python's Unicode version, and changing them takes a migration that reindexes.
"""

import re

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
"""Thai, kana, Han and Hangul. Each character is indexed alone, and a word is found as a phrase."""

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
# Both patterns begin with a capital, which the engine skips to quickly; so the first part is sought backwards.
_LATER_PART = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))(?:[a-z]+|[A-Z]+(?![a-z]))")
_FIRST_PART_REVERSED = re.compile(r"[A-Z]([a-z]{2,30}+[A-Z]?|(?<=[a-z]{2}.)[A-Z]{2,10}+)(?![A-Za-z0-9])")


def identifier_parts(text: str) -> str:
    """The parts of every camel-case word, separated by spaces."""
    if not (later := _LATER_PART.findall(text)):
        return ""
    return " ".join([" ".join(_FIRST_PART_REVERSED.findall(text[::-1]))[::-1], *later])


def spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def indexed(text: str) -> str:
    parts = identifier_parts(text)
    return f"{spaced(text)}\n{parts}" if parts else spaced(text)
