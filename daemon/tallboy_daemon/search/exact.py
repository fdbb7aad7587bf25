"""Finds a literal text. The keyword index says which items may hold it, and only those are read."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

import numpy as np

from tallboy.settings import MIN_OVERLAP
from tallboy_daemon.store.access import evidence, literal
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.literal import Match
from tallboy_daemon.store.cache import SearchCache, columns
from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import Db, Ids
from tallboy_daemon.store.tables import texts
from tallboy_daemon.text import stems

STAGES = ((20_000, 1000), (200_000, 4000), (1_000_000, 20_000))
"""How many places in the index may be read, and then how many of the newest items that they leave.

A rare text has few places, and a common one is soon found among the newest items.
"""
ENOUGH = 30
"""So few items are sooner read than narrowed down further."""
PER_TERM, PER_ITEM, PER_TEXT = 300, 100, 20
"""Looking a term up, reading an item's text, and finding a text's items take about as long as so many places."""
SCANNED = 8
"""If more than one item in so many is left, all texts are sooner read in the file's order."""
LEARNT = 50
"""If more than one in so many is left, all texts are read for their characters, which later searches know too."""
FIRST_READ, MOST_READ = 16, 16384
"""Items whose texts are read at once. In the order of their ids, many cost less each."""
ITEMS_SHARED, TEXTS_SHARED = 500, 20_000
"""So many are worth handing to another core."""

_WORD = re.compile(r"[^\W_]+")


def find(db: Db, cache: SearchCache, selection: Selection, text: str) -> Iterator[Match]:
    """One match for each message, document or memory, newest first."""
    probe = _probe(text)
    batches = _batches(db, cache, _candidates(db, cache, selection, probe), probe)
    return literal.among(db, selection.where, batches, text, probe)


def _probe(text: str) -> str:
    """The most telling part that is short enough to lie within one drawer."""
    starts = range(0, min(max(len(text) - MIN_OVERLAP, 0), 2000) + 1, 5)
    windows = (text[start : start + MIN_OVERLAP] for start in starts)
    return max(windows, key=lambda window: sum(len(word) ** 2 for word in set(_WORD.findall(window))))


def _candidates(db: Db, cache: SearchCache, selection: Selection, probe: str) -> Iterator[Ids]:
    """Every selected item that holds the probe, among others, newest first. Later stages are often not needed."""
    held = cache.columns.at(db)
    clues = _Clues(db, cache, held.version, selection, probe)
    selected = lru_cache(lambda: columns.filter_mask(db, held, selection))
    read, left = np.empty(0, np.int64), held.version.newest

    def unread(items: Ids) -> Ids:
        items = items[~np.isin(items, read)]
        if len(items) > ENOUGH:
            items = items[selected().take(items)]
        return items[np.argsort(held.time.take(items), kind="stable")[::-1]]

    for places, count in STAGES:
        most = min(places, PER_ITEM * left) if len(read) else places
        if (items := clues.follow(most, LEARNT * left if len(read) else count)) is None:
            fresh = literal.newest(db, selection.where, len(read) + count)[len(read) :]
        else:
            left = len(fresh := unread(items)) - count
        yield fresh[:count]
        if len(fresh) < count:
            return
        read = np.concatenate([read, fresh[:count]])
    fresh = unread(np.flatnonzero(selected()) if items is None else items)
    if len(fresh) * SCANNED > held.version.newest:
        scans = [partial(literal.scanned, span, probe) for span in texts.spans(db, TEXTS_SHARED)]
        # Memories stay, since a helper may see one after an edit has given it a text beyond these spans.
        fresh = fresh[np.isin(fresh, np.concatenate(cache.share(db, scans))) | (held.wing.take(fresh) == 0)]
    yield fresh


def _batches(db: Db, cache: SearchCache, stages: Iterable[Ids], probe: str) -> Iterator[Ids]:
    """They grow. Idle cores help to rid the large ones of the items that lack the probe."""
    for items in stages:
        size = FIRST_READ
        while len(items):
            batch, items, size = np.sort(items[:size]), items[size:], min(2 * size, MOST_READ)
            if (shares := len(batch) // ITEMS_SHARED) > 1:
                reads = [partial(literal.holding, share, probe) for share in np.array_split(batch, shares)]
                batch = batch[np.isin(batch, np.concatenate(cache.share(db, reads)))]
            yield batch


class _Clues:
    """What is known of a probe: its characters, its whole words as a phrase, and each end as a part of a word."""

    def __init__(
        self, db: Db, cache: SearchCache, version: Version, selection: Selection, probe: str
    ) -> None:
        self._db, self._vocabulary, self._version = db, cache.vocabulary, version
        self._texts_like = partial(cache.characters.texts_like, db, probe)
        whole, self._parts = literal.words_of(db, probe)
        self._phrase = evidence.in_wings(evidence.phrase(whole), selection) if whole else None
        self._items: Ids | None = None
        self._places: Ids | None = None
        self._changed = np.empty(0, np.int64)

    def follow(self, most: int, most_read: int) -> Ids | None:
        """Follows those with at most so many places. Returns the items that may hold the probe, in rising order."""
        if (like := self._texts_like(most_read)) is not None and len(like) * PER_TEXT <= most:
            self._keep(np.sort(literal.with_texts(self._db, like.tolist())).astype(np.int64))
        if self._phrase and (items := literal.matching(self._db, self._phrase, most)) is not None:
            self._phrase = None
            self._keep(items)
        for position, part in sorted(self._parts.items(), key=lambda each: -len(each[1])):
            if self._items is not None and len(self._items) <= ENOUGH:
                break
            vocabulary, changed = self._vocabulary.at(self._db, self._version)
            terms = vocabulary.holding(stems.traces(part), most // PER_TERM)
            if terms is not None and (places := literal.places(self._db, terms, position, most)) is not None:
                del self._parts[position]
                self._places = _both(self._places, _distinct(places))
                self._changed = np.concatenate([self._changed, changed])
                self._keep(_distinct(np.concatenate([self._places // literal.POSITIONS, self._changed])))
        return self._items

    def _keep(self, items: Ids) -> None:
        self._items = _both(self._items, items)


def _both(these: Ids | None, those: Ids) -> Ids:
    return those if these is None else np.intersect1d(these, those, assume_unique=True)


def _distinct(numbers: Ids) -> Ids:
    """In rising order. `np.unique` is many times slower."""
    numbers.sort()
    return numbers[np.diff(numbers, prepend=-1) > 0]
