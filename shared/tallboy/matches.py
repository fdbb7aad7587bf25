"""Finds where a query's words stand in a text, to highlight them and to choose an excerpt.

This only approximates the index, which has already decided what is a hit.
"""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain

from tallboy import normal
from tallboy.display import ELLIPSIS, harmless, word_end, word_start
from tallboy.spans import Span, merged

MAX_TERMS = 64
MAX_SEARCHED = 200_000
"""Characters of a text in which words are looked for."""

_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_SHORT_HASH = 7
_HASH = r"\b(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{6,64}\b"
_ENDINGS = (
    "ations", "ation", "ating", "ments", "ated", "ates", "ions", "ings", "ment", "ate", "ion", "ing", "ies",
    "ied", "es", "ed", "ly", "s", "e", "y",
)  # fmt: skip
_COMMON_WORDS = (
    "a about an and are as at be but by can did do does for from had has have how i if in is it me my of on "
    "or our so that the their then there they this to us was we were what when where which who why will "
    "with you your"
)
_COMMON = frozenset(_COMMON_WORDS.split())


def find_matches(query: str, text: str, *, exact: bool = False) -> list[Span]:
    """The places in `text` to highlight, in order and not overlapping."""
    if exact:
        return [found.span() for found in re.finditer(re.escape(query), text)] if query else []
    traced = normal.Traced(text[:MAX_SEARCHED])
    traced.normalise()
    text = traced.text
    stems, pairs = _terms(query)
    words = chain(re.finditer(normal.WORD, text), _IDENTIFIER_PART.finditer(text))
    spans = [word.span() for word in words if _stem(word[0]) in stems]
    for start in {
        found[:_SHORT_HASH] for found in re.findall(_HASH, query[:MAX_SEARCHED].lower())[:MAX_TERMS]
    }:
        spans += [found.span() for found in re.finditer(rf"(?i)\b{start}[0-9a-f]*\b", text)]
    for pair in pairs:
        spans += [(found.start(), found.start() + len(pair)) for found in re.finditer(f"(?={pair})", text)]
    return merged(map(traced.original, spans))


def excerpt(query: str, text: str, length: int, *, exact: bool = False) -> tuple[str, list[Span]]:
    """About `length` characters of `text` as one harmless line, where most of the query's words meet.

    Returns the line and the places in it to highlight.
    """
    skipped = max(0, _first_sign(query, text, exact) - length) if len(text) > MAX_SEARCHED else 0
    line = _one_line(text[skipped : skipped + MAX_SEARCHED])
    query = _one_line(query) if exact else query
    spans = find_matches(query, line, exact=exact)
    start, end = _window(line, spans, length)
    before, after = ELLIPSIS * (skipped + start > 0), ELLIPSIS * (end < len(line))
    shift = len(before) - start
    inside = [(max(a, start) + shift, min(b, end) + shift) for a, b in spans if a < end and b > start]
    return before + line[start:end] + after, inside


def passage(query: str, text: str, starts_inside: bool, ends_inside: bool, *, exact: bool = False) -> str:
    """A drawer for display. A word that its cut may have split gives way to an ellipsis, unless it is a match."""
    # A letter stands in for what lay beyond the cut.
    start = word_end(f"x{text}", 1) - 1 if starts_inside else 0
    end = word_start(f"{text}x", len(text)) if ends_inside else len(text)
    if (starts_inside or ends_inside) and query and (spans := find_matches(query, text, exact=exact)):
        start, end = start if spans[0][0] >= start else 0, end if spans[-1][1] <= end else len(text)
    return ELLIPSIS * starts_inside + (text[start:end] or text) + ELLIPSIS * ends_inside


def focus(query: str, text: str, length: int) -> int:
    """Where the stretch of at most `length` characters begins in which most of the query's words meet."""
    spans = find_matches(query, text) if query else []
    return _densest(text, spans, length)[0] if spans else 0


def _first_sign(query: str, text: str, exact: bool) -> int:
    """Where in a huge text to begin looking: at the longest term that it holds."""
    if exact:
        return text.find(query)
    lowered, terms = text.lower(), sorted(chain(*_terms(query)), key=lambda term: (-len(term), term))
    return next((at for term in terms if (at := lowered.find(term)) >= 0), 0)


def _one_line(text: str) -> str:
    return harmless(" ".join(text.split()), one_line=True)


def _terms(query: str) -> tuple[set[str], set[str]]:
    """The stems of the query's words, and the pairs of characters in scripts that have no spaces."""
    query = normal.normalised(query[:MAX_SEARCHED])
    runs = [] if query.isascii() else re.findall(f"[{normal.UNSPACED}]+", query)
    pairs = {run[at : at + 2] for run in runs[:MAX_TERMS] for at in range(max(1, min(len(run) - 1, 32)))}
    words = re.findall(normal.WORD, re.sub(f"[{normal.UNSPACED}]+", " ", query) if runs else query)[
        :MAX_TERMS
    ]
    telling = [word for word in words if word.lower() not in _COMMON and len(word) > 1]
    return {_stem(word) for word in (telling if telling or pairs else words)}, pairs


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    word = normal.normalised(word).casefold()
    if word.endswith(_ENDINGS) and not word.endswith("ss"):
        cuts = (len(ending) for ending in _ENDINGS if word.endswith(ending))
        word = word[: next((-cut for cut in cuts if len(word) - cut >= 3), None)]
    doubled = len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha()
    return word[:-1] if doubled else word


def _window(line: str, spans: list[Span], length: int) -> Span:
    first, last = _densest(line, spans, length) if spans else (0, 0)
    start = max(0, min(first - max(0, length - (last - first)) // 3, len(line) - length))
    end = min(len(line), start + length)
    # Cut between words, where a gap is near.
    if start and (gap := line.find(" ", start - 1, min(first, start + 15))) >= 0:
        start = gap + 1
    if end < len(line) and (gap := line.rfind(" ", max(last, end - 15, start + 1), end + 1)) >= 0:
        end = gap
    whole = min(word_end(line, start), first if spans else end), max(word_start(line, end), min(last, end))
    return whole if whole[0] < whole[1] else (start, end)


def _densest(line: str, spans: list[Span], length: int) -> Span:
    """The earliest stretch of at most `length` characters with the most different words matched."""
    words = [_stem(line[start:end]) for start, end in spans]
    held: Counter[str] = Counter()
    best, most, first = spans[0], 0, 0
    for last, word in enumerate(words):
        held[word] += 1
        while first < last and (held[words[first]] > 1 or spans[last][1] - spans[first][0] > length):
            held -= Counter([words[first]])
            first += 1
        if len(held) > most:
            best, most = (spans[first][0], spans[last][1]), len(held)
    return best
