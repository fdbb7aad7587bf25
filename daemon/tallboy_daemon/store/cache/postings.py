"""Which items hold a term. Only ids are read: FTS5's own `bm25()` would walk every match in every wing.

FTS5 hands over some ten ids a microsecond. The long lists are those of common words, which come up again
and again, so the latest lists are kept.
"""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import Db, Posted, integers, one
from tallboy_daemon.store.index import keywords

KEPT_BYTES = 32 << 20
KEPT_FROM = 5000
"""A shorter list is read again in half a millisecond, and there are thousands of them."""
MAX_SPANS = 8
"""Of changed ids. Each costs a search of the index, so more are read as one."""
HALVED_FROM = 200_000
"""Among so many items, one common word may take longer than all the others. So two cores share each list."""

Share = Callable[[Db, Sequence[Callable[[Db], Posted]]], list[Posted]]
"""`Store.share`."""

_WORD = re.compile('(?<=[" ])[a-z0-9]+(?=[" ])')


class _Kept(Struct, frozen=True):
    version: Version
    packed: Posted | NDArray[np.uint8]
    """Ids, or a bit for each item, whichever is smaller."""

    @classmethod
    def of(cls, items: Posted, version: Version) -> Self:
        if items.nbytes <= version.newest // 8:
            return cls(version, items)
        holds = np.zeros(version.newest + 1, bool)
        holds[items] = True
        return cls(version, np.packbits(holds))

    def items(self) -> Posted:
        if self.packed.dtype == np.uint8:
            return np.flatnonzero(np.unpackbits(self.packed.view(np.uint8)).view(bool)).astype(np.int32)
        return self.packed.astype(np.int32, copy=False)


_NOTHING = _Kept(Version(), np.empty(0, np.int32))


class Postings:
    def __init__(self, share: Share) -> None:
        self._share, self._lock, self._size = share, threading.Lock(), 0
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        """By stems, the most recently used last."""

    def holding(self, db: Db, version: Version, sought: Sequence[str], among: int = 0) -> list[Posted]:
        """For each expression in FTS5's syntax, the items in rising order. They lie `among` about so many."""
        keys = [_WORD.sub(lambda word: keywords.tokens(db, word[0])[0], each) for each in sought]
        kept = {key: self._kept.get(key, _NOTHING) for key in keys}
        spans = {key: _to_read(each, version, among) for key, each in kept.items()}
        spelt, end = dict(zip(keys, sought, strict=True)), version.newest + 1
        reads = [partial(_read, spelt[key], span, end) for key in spans for span in spans[key]]
        read = iter(self._share(db, reads))
        found = {
            key: self._renewed(key, each, version, [(span, next(read)) for span in spans[key]])
            for key, each in kept.items()
        }
        return [found[key] for key in keys]

    def _renewed(self, key: str, kept: _Kept, version: Version, read: list[tuple[range, Posted]]) -> Posted:
        items = kept.items()
        for span, fresh in read:
            start, stop = items.searchsorted(np.array((span.start, span.stop), np.int32))
            items = np.concatenate((items[:start], fresh, items[stop:]))
        if read and (kept is not _NOTHING or len(items) >= KEPT_FROM):
            kept = _Kept.of(items, version)
        if kept is not _NOTHING:
            self._keep(key, kept)
        return items[: items.searchsorted(np.int32(version.newest), "right")]

    def _keep(self, key: str, kept: _Kept) -> None:
        with self._lock:
            self._size += kept.packed.nbytes - self._kept.pop(key, _NOTHING).packed.nbytes
            self._kept[key] = kept
            while self._size > KEPT_BYTES:
                self._size -= self._kept.popitem(last=False)[1].packed.nbytes


def _to_read(kept: _Kept, version: Version, among: int) -> list[range]:
    if not version.is_after(kept.version):
        return []
    if kept is _NOTHING:
        end = version.newest + 1
        return [range(end // 2), range(end // 2, end)] if among >= HALVED_FROM else [range(end)]
    spans = version.since(kept.version)
    return spans if len(spans) <= MAX_SPANS else [range(spans[0].start, spans[-1].stop)]


def _read(sought: str, span: range, end: int, db: Db) -> Posted:
    """SQLite checks each bound again for every row, so one that bounds nothing is left out."""
    bounds = " AND rowid >= :start" * (span.start > 0) + " AND rowid < :stop" * (span.stop < end)
    sql = f"SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH :sought{bounds}"
    items = integers(one(db, sql, {"sought": sought, "start": span.start, "stop": span.stop}))
    return items[: items.searchsorted(end)].astype(np.int32)  # A later snapshot has more.
