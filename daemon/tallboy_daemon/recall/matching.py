"""Looks a query's terms up in the keyword index, and weighs each by its rarity where the search looks."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.recall import spelling, terms
from tallboy_daemon.recall.terms import Term
from tallboy_daemon.store import postings
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.postings import Ids
from tallboy_daemon.store.sql import Db

POSTINGS_BUDGET = 300_000
"""The most ids read for one query. A term too common for its share is known only in the latest items."""
MAX_PAIRS = 5
MAX_CORRECTIONS = 2

PHRASE = 0.4
CORRECTED = 0.8
STRETCH = 24
"""Items recorded together. A word that keeps to a few stretches names a topic; one found in all is a habit."""
TOPIC = 0.7
"""How much of a term's rarity is counted in stretches rather than items."""


class Match(Struct):
    weight: float
    items: Ids
    is_phrase: bool = False
    """It only adds to terms that are matched already."""
    complete: bool = True

    def holds(self, items: Ids) -> NDArray[np.bool_]:
        if not len(self.items):
            return np.zeros(len(items), bool)
        found: NDArray[np.bool_] = self.items.take(self.items.searchsorted(items), mode="clip") == items
        return found


def match(db: Db, selection: Selection, query: str, *, filtered: bool) -> list[Match]:
    lookup = _Lookup(db, selection, filtered)
    # Long words tend to be rare, and leave their share of the budget to the common ones.
    sought = sorted(terms.weighted(query), key=lambda term: -len(term.text))
    found = [lookup.term(term, len(sought) - done) for done, term in enumerate(sought)]
    by_text = {term.text: each for term, each in zip(sought, found, strict=True)}
    pairs = [text for text in terms.pairs(query) if _is_worth_seeking(text, by_text)][:MAX_PAIRS]
    by_text |= {text: lookup.phrase(text) for text in pairs}
    found += [by_text[text] for text in pairs]
    if _is_worth_seeking(quoted := terms.quoted(query), by_text):
        found.append(lookup.phrase(quoted))
    return found


def sums(matches: list[Match]) -> NDArray[np.float32]:
    """Indexed by item, the weight of the terms that it holds, scaled so that queries compare. The last is 0."""
    total = np.zeros(max((each.items[-1] for each in matches if len(each.items)), default=0) + 2, np.float32)
    length = math.hypot(*(each.weight for each in matches if not each.is_phrase)) or 1
    for each in matches:
        total[each.items] += each.weight / length
    return total


def best_first(sums: NDArray[np.float32]) -> Ids:
    """Every matched item. The later comes first on a tie."""
    matched = np.flatnonzero(sums > 0)
    # A stable sort of 16-bit keys is a radix sort.
    levels = (sums[matched] * (0xFFFF / (sums.max() or 1))).astype(np.uint16)
    return matched[np.argsort(levels, kind="stable")[::-1]]


def _phrase_budget() -> int:
    """The most items that a phrase's rarest term may have. Each costs many times what an id does."""
    return POSTINGS_BUDGET // 10


def _is_worth_seeking(phrase: str, by_text: dict[str, Match]) -> bool:
    """Whether it is new and some item has all its known parts, which is far cheaper to tell than to seek it."""
    parts = [each for text, each in by_text.items() if f" {text} " in f" {phrase} "]
    if phrase in by_text or not parts:
        return False
    if len(items := min((part.items for part in parts), key=len)) > _phrase_budget():
        return False
    for part in parts:
        items = items[part.holds(items)]
    return len(items) > 0


class _Lookup:
    def __init__(self, db: Db, selection: Selection, filtered: bool) -> None:
        self._db, self._selection, self._filtered = db, selection, filtered
        self._population = postings.population(db, selection)
        self._budget, self._corrections = POSTINGS_BUDGET, MAX_CORRECTIONS

    def term(self, term: Term, remaining: int) -> Match:
        limit = max(self._budget // remaining, 1)
        found = self._read(spelling.forms(term.text), term.weight, limit, term.literal)
        if len(found.items) or not self._corrections or not (meant := spelling.corrections(term.text)):
            return found
        if postings.is_indexed(self._db, term.text):
            return found
        self._corrections -= 1
        return self._read(tuple(meant), term.weight * CORRECTED, limit)

    def phrase(self, text: str) -> Match:
        found = self._read((text,), PHRASE, _phrase_budget() + 1)
        return Match(found.weight, found.items, is_phrase=True)

    def _read(self, forms: tuple[str, ...], weight: float, limit: int, literal: str | None = None) -> Match:
        items = postings.holding(
            self._db,
            self._selection,
            forms,
            limit,
            population=self._population,
            filtered=self._filtered,
            literal=literal,
        )
        self._budget -= len(items)
        complete, seen = len(items) < limit, 1.0
        if not complete:
            seen = 1 - (items[0] - 1) / postings.newest_item(self._db)
        return Match(weight * self._rarity(items, seen), items, complete=complete)

    def _rarity(self, items: Ids, seen: float) -> float:
        """`seen` is the share of the store that the items were read from."""
        stretches = min(len(items), 1) + np.count_nonzero(items[1:] // STRETCH != items[:-1] // STRETCH)
        by_item = _idf(len(items) / seen, self._population)
        by_stretch = _idf(stretches / seen, self._population / STRETCH)
        return (1 - TOPIC) * by_item + TOPIC * by_stretch


def _idf(holding: float, total: float) -> float:
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
