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

Posted = NDArray[np.int32]
Share = Callable[[Db, Sequence[Callable[[Db], Posted]]], list[Posted]]
"""`Store.share`."""

_READ = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ? AND rowid > ? AND rowid <= ?"


class _Kept(Struct, frozen=True):
    newest: int
    """The last item that the list covers."""
    packed: Posted | NDArray[np.uint8]
    """Ids, or a bit for each item, whichever is smaller."""

    @classmethod
    def of(cls, items: Posted, newest: int) -> Self:
        if items.nbytes <= newest // 8:
            return cls(newest, items)
        holds = np.zeros(newest + 1, bool)
        holds[items] = True
        return cls(newest, np.packbits(holds))

    def items(self) -> Posted:
        if self.packed.dtype == np.uint8:
            return np.flatnonzero(np.unpackbits(self.packed.view(np.uint8)).view(bool)).astype(np.int32)
        return self.packed.astype(np.int32, copy=False)


_NOTHING = _Kept(0, np.empty(0, np.int32))


class Postings:
    def __init__(self, share: Share) -> None:
        self._share, self._lock = share, threading.Lock()
        self._revision = self._size = 0
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        """The most recently used last."""

    def holding(self, db: Db, version: Version, sought: Sequence[str]) -> list[Posted]:
        """For each expression in FTS5's syntax, the items in rising order."""
        return self._share(db, [partial(self._holding, version, each) for each in sought])

    def _holding(self, version: Version, sought: str, db: Db) -> Posted:
        kept = self._recall(version, sought)
        items = kept.items()
        if kept.newest >= version.newest:
            return items[: items.searchsorted(np.int32(version.newest), "right")]
        newer = integers(one(db, _READ, (sought, kept.newest, version.newest)))
        items = np.concatenate((items, newer), dtype=np.int32)
        if len(items) >= KEPT_FROM:
            self._keep(version, sought, _Kept.of(items, version.newest))
        return items

    def _recall(self, version: Version, sought: str) -> _Kept:
        with self._lock:
            if version.revision > self._revision:
                self._revision, self._size, self._kept = version.revision, 0, OrderedDict()
            if version.revision < self._revision or sought not in self._kept:
                return _NOTHING
            self._kept.move_to_end(sought)
            return self._kept[sought]

    def _keep(self, version: Version, sought: str, kept: _Kept) -> None:
        with self._lock:
            if version.revision == self._revision:
                self._size += kept.packed.nbytes - self._kept.get(sought, _NOTHING).packed.nbytes
                self._kept[sought] = kept
                while self._size > KEPT_BYTES:
                    self._size -= self._kept.popitem(last=False)[1].packed.nbytes
