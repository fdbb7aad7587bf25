"""Finds a literal text. The keyword index says which items may hold it, and only those are read."""

import re
from collections.abc import Iterator

import numpy as np

from tallboy.settings import MIN_OVERLAP
from tallboy_daemon.store.access import evidence, literal
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.literal import Match
from tallboy_daemon.store.cache import SearchCache, columns
from tallboy_daemon.store.engine.sql import Db, Ids
from tallboy_daemon.text import stems

FEW = 20_000
"""So many places in the index are read before any text is."""
RECENT = 1000
"""If it has more, the text is common, and so many of the newest items usually give enough."""
ENOUGH = 100
"""So few items are sooner read than narrowed down further."""
PER_TERM = 200
"""Looking a term up takes as long as reading about so many of its places."""
PER_ITEM = 20
"""And reading an item's text as long as reading so many places, at least."""
MOST = 1_000_000
"""More places would take too much memory, and tell little."""

_WORD = re.compile(r"[^\W_]+")


def find(db: Db, cache: SearchCache, selection: Selection, text: str) -> Iterator[Match]:
    """One match for each message, document or memory, newest first."""
    probe = _probe(text)
    return literal.among(db, selection.where, _candidates(db, cache, selection, probe), text, probe)


def _probe(text: str) -> str:
    """The most telling part that is short enough to lie within one drawer."""
    starts = range(0, min(max(len(text) - MIN_OVERLAP, 0), 2000) + 1, 5)
    windows = (text[start : start + MIN_OVERLAP] for start in starts)
    return max(windows, key=lambda window: sum(len(word) ** 2 for word in set(_WORD.findall(window))))


def _candidates(db: Db, cache: SearchCache, selection: Selection, probe: str) -> Iterator[Ids]:
    """Every selected item that holds the probe, among others, newest first. Later stages are seldom needed."""
    held = cache.columns.at(db)
    if (items := _holders(db, cache, selection, probe, held, FEW)) is None:
        yield (recent := literal.newest(db, selection.where, RECENT))
        if len(recent) < RECENT:
            return
        mask = columns.filter_mask(db, held, selection)
        mask[recent] = False
        most = min(PER_ITEM * int(np.count_nonzero(mask)), MOST)
        items = _holders(db, cache, selection, probe, held, most)
        items = np.flatnonzero(mask) if items is None else items[mask[items]]
    yield items[np.argsort(held.time.take(items), kind="stable")[::-1]]


def _holders(
    db: Db, cache: SearchCache, selection: Selection, probe: str, held: columns.Columns, most: int
) -> Ids | None:
    """The items that may hold the probe, in rising order. None if telling takes more than `most` places."""
    whole, parts = literal.words_of(db, probe)
    sought = evidence.in_wings(evidence.phrase(whole), selection)
    found = literal.matching(db, sought, most) if whole else None
    for part in sorted(parts, key=len, reverse=True):
        if found is not None and len(found) <= ENOUGH:
            break
        vocabulary, changed = cache.vocabulary.at(db, held.version)
        terms = vocabulary.holding(stems.traces(part), most // PER_TERM)
        if terms is not None and (items := literal.with_terms(db, terms, most)) is not None:
            items = np.union1d(items, changed)
            found = items if found is None else np.intersect1d(found, items, assume_unique=True)
    return found
