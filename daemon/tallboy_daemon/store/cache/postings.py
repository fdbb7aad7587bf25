"""Which items hold a term. Only ids are read: FTS5's own `bm25()` would walk every match in every wing.

FTS5 hands over some ten ids a microsecond. The long lists are those of common words, which come up again
and again, so the latest lists are kept.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import Db, integers, one

KEPT_BYTES = 32 << 20
KEPT_FROM = 5000
"""A shorter list is read again in half a millisecond, and there are thousands of them."""
MAX_SPANS = 8
"""Of changed ids. Each costs a search of the index, so more are read as one."""

Posted = NDArray[np.int32]
Share = Callable[[Db, Sequence[Callable[[Db], Posted]]], list[Posted]]
"""`Store.share`."""

_READ = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ? AND rowid >= ? AND rowid < ?"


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
        """The most recently used last."""

    def holding(self, db: Db, version: Version, sought: Sequence[str]) -> list[Posted]:
        """For each expression in FTS5's syntax, the items in rising order."""
        return self._share(db, [partial(self._holding, version, each) for each in sought])

    def _holding(self, version: Version, sought: str, db: Db) -> Posted:
        kept = self._kept.get(sought, _NOTHING)
        items = kept.items()
        if version.is_after(kept.version):
            spans = [range(version.newest + 1)] if kept is _NOTHING else version.since(kept.version)
            for span in spans if len(spans) <= MAX_SPANS else [range(spans[0].start, spans[-1].stop)]:
                start, stop = items.searchsorted(np.array((span.start, span.stop), np.int32))
                fresh = integers(one(db, _READ, (sought, span.start, span.stop)))
                items = np.concatenate((items[:start], fresh, items[stop:]), dtype=np.int32)
            if kept is not _NOTHING or len(items) >= KEPT_FROM:
                kept = _Kept.of(items, version)
        if kept is not _NOTHING:
            self._keep(sought, kept)
        return items[: items.searchsorted(np.int32(version.newest), "right")]

    def _keep(self, sought: str, kept: _Kept) -> None:
        with self._lock:
            self._size += kept.packed.nbytes - self._kept.pop(sought, _NOTHING).packed.nbytes
            self._kept[sought] = kept
            while self._size > KEPT_BYTES:
                self._size -= self._kept.popitem(last=False)[1].packed.nbytes
