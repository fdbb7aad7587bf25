"""Reads a query: its terms, how much each says about what is sought, and their other spellings. It needs no store."""

import re
from itertools import pairwise

from msgspec import Struct

from tallboy import normal
from tallboy_daemon.search import periods
from tallboy_daemon.text import words

MAX_CHARACTERS = 20_000
"""Only a query's first terms count, and finding those of a megabyte takes seconds."""
MAX_TERMS = 48
MAX_PERIODS = 3
MAX_SIGNED = 3
MAX_QUOTED_WORDS = 16
MAX_GAP = 1
"""Stop words between the two terms of a phrase."""

CODE = 2
"""The weight of a word that was pasted rather than said: `ECONNRESET`, `getUser`, `a1b2c3d`."""
PART = 0.5
"""The weight of a part of an identifier, beside the whole."""
ASIDE = 0.3
"""The weight of a word that says when, not what."""

STOP_WORDS = frozenset(
    """a about after ago all also am an and any are as at be because been before being but by can could d did do does
    doing ever for from had has have having he her here hers him his how i if in into is it its just ll m many me more
    most much my of on or our re s she should so some such t than that the their them then there these they this those
    to up us ve very was we were what when where which while who whom why will with would you your""".split()  # noqa: SIM905
)

_UNSPACED_RUN = re.compile(f"[{normal.UNSPACED}]+")
_COMPOUND = re.compile(f"{normal.WORD}(?:[-_./:]+{normal.WORD})*")
_WORD = re.compile(normal.WORD)
_WITH_MARKS = re.compile(rf"(?=.*[{normal.MARKS}])\S{{3,}}")
_CODE = re.compile(r"(?=.{5})(?:[A-Z]+|.*[a-z][A-Z].*|.*[A-Za-z][0-9].*)")
_WITH_SIGNS = re.compile(r"\b([a-z]+)(?:\+\+|#)(?!\w)")
# "How long" and "what kind" ask for a sort of answer, which rarely holds the word.
_ASKING = re.compile(r"\b(?:how (?:long|often|far)|(?:what|which) (?:kind|type|sort)s? of|in total)\b")


class Term(Struct, frozen=True):
    text: str
    """A word, or several that must be adjacent."""
    weight: float = 1
    literal: str | None = None
    """For `C++`, which the index has as `c`."""
    is_beginning: bool = False
    """It stands for every word that begins so."""


class ParsedQuery(Struct, frozen=True):
    terms: list[Term]
    pairs: list[str]
    quoted: str
    """The query as one phrase, since it may be an error message or a command."""
    periods: list[periods.Period]


def parse(query: str, now: int) -> ParsedQuery:
    query = query[:MAX_CHARACTERS]
    quoted = " ".join(_spoken(query)[:MAX_QUOTED_WORDS])
    return ParsedQuery(weighted(query), pairs(query), quoted, periods.named(query, now)[:MAX_PERIODS])


def terms(query: str) -> list[str]:
    """Words and phrases, any of which makes an item a candidate. `main.py` gives both its parts and itself."""
    return list(_weights(query))


def weighted(query: str) -> list[Term]:
    lowered = " ".join(normal.normalised(query).lower().split())
    subject = set(_WORD.findall(_ASKING.sub(" ", periods.without(lowered))))
    asides = set(_WORD.findall(lowered)) - subject
    found = [Term(text, ASIDE if text in asides else weight) for text, weight in _weights(query).items()]
    signed = {match[0]: match[1] for match in _WITH_SIGNS.finditer(lowered)}
    with_signs = [Term(word, literal=literal) for literal, word in signed.items()][:MAX_SIGNED]
    # The stemmer knows only English, and the languages of India add their endings to the word.
    inflected = [
        Term(term.text, PART, is_beginning=True) for term in found if _WITH_MARKS.fullmatch(term.text)
    ]
    return [*with_signs, *found, *inflected][:MAX_TERMS]


def pairs(query: str) -> list[str]:
    """The phrases that lead from one term to the next."""
    said = _spoken(query)[:MAX_TERMS]
    telling = [at for at, word in enumerate(said) if word not in STOP_WORDS]
    spans = [(start, end) for start, end in pairwise(telling) if end - start <= MAX_GAP + 1]
    return list(dict.fromkeys(" ".join(said[start : end + 1]) for start, end in spans))


def _spoken(query: str) -> list[str]:
    return _WORD.findall(_UNSPACED_RUN.sub(" ", normal.normalised(query)).lower())


def _weights(query: str) -> dict[str, float]:
    query = normal.normalised(query)
    found: dict[str, float] = {}
    for run in _UNSPACED_RUN.findall(query):
        found |= {" ".join(run[start : start + 2]): 1 for start in range(max(len(run) - 1, 1))}
    for compound in _COMPOUND.findall(_UNSPACED_RUN.sub(" ", query)):
        parts = _WORD.findall(compound)
        is_code = len(parts) == 1 and _CODE.fullmatch(compound[: words.LONGEST_IDENTIFIER])
        found[" ".join(parts).lower()] = CODE if is_code else 1
        if not compound[1:].islower():
            parts += words.identifier_parts(compound).split()
        for part in parts:
            found.setdefault(part.lower(), PART)
    telling = {text: weight for text, weight in found.items() if text not in STOP_WORDS} or found
    return dict(list(telling.items())[:MAX_TERMS])


# The English forms that a stemmer misses.
_IRREGULAR = """
    begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught choose/chose/chosen
    come/came draw/drew/drawn drink/drank drive/drove/driven eat/ate/eaten fall/fell/fallen feel/felt
    fight/fought find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got give/gave/given
    go/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept know/knew/known
    lead/led leave/left lose/lost make/made mean/meant meet/met pay/paid ride/rode run/ran say/said
    see/saw/seen sell/sold send/sent show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
    spend/spent stand/stood steal/stole/stolen stick/stuck swim/swam take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown understand/understood wake/woke wear/wore/worn win/won
    write/wrote/written child/children person/people man/men woman/women
"""
_FORMS = {word: tuple(group.split("/")) for group in _IRREGULAR.split() for word in group.split("/")}

_VOWELS = "aeiou"
_CORRECTED = range(5, 21)
"""The lengths of words worth correcting. Nearly any change to a shorter one makes another word."""


def word_forms(word: str) -> tuple[str, ...]:
    return _FORMS.get(word, (word,))


def corrections(word: str) -> list[str]:
    """The word with one common slip undone. Every edit would be five times as many to look up."""
    if not (word.isascii() and word.isalpha() and len(word) in _CORRECTED):
        return []
    found = set()
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        found |= {before[:-1] + letter + before[-1] + after, before + letter * 2 + after}
        if len(word) > _CORRECTED.start:
            found.add(before + after)
            if letter in _VOWELS:
                found |= {before + vowel + after for vowel in _VOWELS}
            elif before[-1] not in _VOWELS:
                found |= {before + vowel + letter + after for vowel in _VOWELS}
    return sorted(found - {word})
