"""Looks a query's terms up in the keyword index, and weighs each by its rarity where the search looks."""

import math
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.search.query import ParsedQuery, Term, corrections, word_forms
from tallboy_daemon.store.access import evidence
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.cache import SearchCache, columns
from tallboy_daemon.store.engine.sql import Db, Ids, Posted

MAX_PAIRS = 5
MAX_CORRECTIONS = 2
FEW_ITEMS, FEW_BYTES = 24, 20_000
"""So much text is sooner read than the index is for a phrase, which walks all that holds any of its words."""
READ_FOR_SIGNS = 10_000
"""The index has `C++` as `c`, so texts must be read: those of the latest items with a `c`."""

PHRASE = 0.4
CORRECTED = 0.8
STRETCH = 24
"""Items recorded together. A word that keeps to a few stretches names a topic; one found in all is a habit."""
TOPIC = 0.7
"""How much of a term's rarity is counted in stretches rather than items."""
SHORT_HASHES = range(7, 13)
"""The lengths to which git and Docker cut a hash."""

_AT_ONCE = 4096
_HEXADECIMAL = re.compile("[0-9a-f]{7,}")


class Match(Struct):
    weight: float
    items: Posted
    is_phrase: bool = False
    """It only adds to terms that are matched already."""

    def holds(self, items: Ids | Posted) -> NDArray[np.bool_]:
        if not len(self.items):
            return np.zeros(len(items), bool)
        places = self.items.searchsorted(items.astype(self.items.dtype, copy=False))
        found: NDArray[np.bool_] = self.items.take(places, mode="clip") == items
        return found


class Lookup:
    """A query's matches among the selected items. This needs no vector, so it runs while the query is embedded."""

    def __init__(self, db: Db, cache: SearchCache, selection: Selection, query: ParsedQuery) -> None:
        self.cache, self.query, self._selection = cache, query, selection
        self.columns = cache.columns.at(db)
        self.selected = columns.filter_mask(db, self.columns, selection)
        self._population = evidence.count(db, selection.wings)
        by_term = self._terms(db)
        by_text = {term.text: each for term, each in by_term.items()}
        self.matches = [*by_term.values(), *self._phrases(db, by_text)]

    def _terms(self, db: Db) -> dict[Term, Match]:
        # Long words first: they are the likeliest to be misspelt.
        terms = sorted(self.query.terms, key=lambda term: -len(term.text))
        read = self._read(db, [self._in_any_form(db, term) for term in terms])
        found = {
            term: self._weighed(self._with_signs(db, items, term), term.weight)
            for term, items in zip(terms, read, strict=True)
        }
        unknown = (
            (term, meant)
            for term in terms
            if not len(found[term].items)
            and (meant := corrections(term.text))
            and not evidence.is_indexed(db, term.text)
        )
        for term, meant in islice(unknown, MAX_CORRECTIONS):
            found[term] = self._weighed(self._read(db, [self._sought(meant)])[0], term.weight * CORRECTED)
        return found

    def _phrases(self, db: Db, known: dict[str, Match]) -> list[Match]:
        possible = ((text, _with_parts(text, known)) for text in self.query.pairs)
        holders = dict(islice(((text, items) for text, items in possible if len(items)), MAX_PAIRS))
        if len(items := _with_parts(quoted := self.query.quoted, known)):
            holders[quoted] = items
        few = {text: items for text, items in holders.items() if self._are_few(items)}
        found = self._read(db, [self._sought([text]) for text in holders if text not in few])
        if few:
            items = np.unique(np.concatenate(list(few.values())))
            held = evidence.held(db, list(few), items.tolist(), anywhere=True)
            found += [np.array([item for item in held if held[item][n]], np.int32) for n in range(len(few))]
        return [self._weighed(items, PHRASE, is_phrase=True) for items in found if len(items)]

    def _are_few(self, items: Posted) -> bool:
        return len(items) <= FEW_ITEMS and self.columns.size.take(items).sum() <= FEW_BYTES

    def _with_signs(self, db: Db, items: Posted, term: Term) -> Posted:
        if not term.literal:
            return items
        return evidence.containing(db, term.literal, items[-READ_FOR_SIGNS:].tolist()).astype(np.int32)

    def _in_any_form(self, db: Db, term: Term) -> str:
        text = term.text
        if term.is_beginning:
            forms = [evidence.beginning(text)]
        # One short hash in thirty has only digits or only letters. It is taken for a hash if it is no word.
        elif evidence.is_hash(text) or (_HEXADECIMAL.fullmatch(text) and not evidence.is_indexed(db, text)):
            shorter = SHORT_HASHES if evidence.is_hash(text) else ()
            forms = [evidence.beginning(text), *(evidence.phrase(text[:n]) for n in shorter if n < len(text))]
        else:
            return self._sought(word_forms(text))
        return evidence.in_wings(" OR ".join(forms), self._selection)

    def _sought(self, forms: Sequence[str]) -> str:
        return evidence.in_wings(" OR ".join(map(evidence.phrase, forms)), self._selection)

    def _read(self, db: Db, sought: list[str]) -> list[Posted]:
        """The selected items that match each."""
        found = self.cache.postings.holding(db, self.columns.version, sought, self._population)
        return [items if (kept := self.selected.take(items)).all() else items[kept] for items in found]

    def _weighed(self, items: Posted, weight: float, *, is_phrase: bool = False) -> Match:
        return Match(weight * self._rarity(items), items, is_phrase)

    def _rarity(self, items: Posted) -> float:
        stretch = items // STRETCH
        stretches = min(len(items), 1) + int(np.count_nonzero(stretch[1:] != stretch[:-1]))
        by_item = idf(len(items), self._population)
        return (1 - TOPIC) * by_item + TOPIC * idf(stretches, self._population / STRETCH)


def _with_parts(phrase: str, known: dict[str, Match]) -> Posted:
    """The items that have all the known parts of a new phrase, which is far cheaper to tell than who has it.

    If they are more than `FEW_ITEMS`, some may be left out.
    """
    parts = [each for text, each in known.items() if f" {text} " in f" {phrase} "]
    if phrase in known or not parts:
        return np.empty(0, np.int32)
    rarest, *others = sorted(parts, key=lambda part: len(part.items))
    found = rarest.items[:0]
    for start in range(0, len(rarest.items), _AT_ONCE):
        items = rarest.items[start : start + _AT_ONCE]
        for part in others:
            items = items[part.holds(items)]
        if len(found := np.concatenate([found, items])) > FEW_ITEMS:
            break
    return found


def idf(holding: float, total: float) -> float:
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))
