"""The words that any sentence of a language has, for the 57 besides English that Stopwords ISO lists."""

import re
from collections import Counter, defaultdict
from functools import cache

import stopwordsiso

from tallboy import normal
from tallboy_daemon.search.terms import terms

FEWEST = 2
"""So many of a text's words, and a third of them, must be in a language's list for it to be in that language."""
LONGEST_UNSPACED = 12

_WORD = re.compile(normal.WORD)
_UNSPACED_RUN = re.compile(f"[{normal.UNSPACED}]+")


def among(text: str, english: frozenset[str]) -> set[str]:
    """The text's terms that are such words. Only its own language counts: `die` is no filler in English."""
    plain = normal.normalised(text).lower()
    found = {pair for run in _UNSPACED_RUN.findall(plain) for pair in _in_run(run)}
    said = set(_WORD.findall(_UNSPACED_RUN.sub(" ", plain)))
    needed = max(FEWEST, len(said) / 3, len(said & english) + 1)
    if len(said) < needed:
        return found
    votes = Counter(language for word in sorted(said) for language in _languages().get(word, ()))
    language, count = votes.most_common(1)[0] if votes else ("", 0)
    filler = {word for word in said if language in _languages().get(word, ())} if count >= needed else set()
    return found | {term for term in terms(text) if filler.issuperset(term.split())}


def _in_run(run: str) -> set[str]:
    """Without spaces a term is two characters, and it is filler if listed words cover both."""
    covered = [False] * len(run)
    for start in range(len(run)):
        for end in range(start + 1, min(start + LONGEST_UNSPACED, len(run)) + 1):
            if run[start:end] in _languages():
                covered[start:end] = [True] * (end - start)
    return {" ".join(run[at : at + 2]) for at in range(max(len(run) - 1, 1)) if all(covered[at : at + 2])}


@cache
def _languages() -> dict[str, list[str]]:
    """By word."""
    found = defaultdict(list)
    for language in sorted(stopwordsiso.langs() - {"en"}):
        for word in {normal.normalised(word).lower() for word in stopwordsiso.stopwords(language)}:
            found[word].append(language)
    return dict(found)
