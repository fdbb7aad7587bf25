"""The terms of the keyword index, for finding those that hold a part of a word."""

import threading
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from tallboy_daemon.runtime import compiled
from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import Db, Ids
from tallboy_daemon.store.index import terms
from tallboy_daemon.text.stems import EDGE, measure

READ_AGAIN = 20
"""Reading an item's text takes about as long as reading the terms of so many items."""


class Terms(Struct, frozen=True):
    version: Version = Version()
    batches: list[bytes] = []
    """An `EDGE` lies on both sides of each term."""
    cut: set[bytes] = set()
    """Too long for the index, so the word may have held anything."""

    def holding(self, traces: Mapping[bytes, int], most: int) -> set[bytes] | None:
        """Those with any of the `stems.traces`; None if they are more than `most`."""
        if EDGE in traces:
            return None
        found, find, least = set(self.cut), compiled.finder(list(traces)), list(traces.values())
        for batch in self.batches:
            for trace, start, _ in find(batch):
                begins = batch.rfind(EDGE, 0, start + 1) + 1
                term = batch[begins : batch.find(EDGE, begins)]
                if not least[trace] or measure(term) >= least[trace]:
                    found.add(term)
                if len(found) > most:
                    return None
        return found


class Vocabulary:
    def __init__(self) -> None:
        self._lock, self._terms, self._owed = threading.Lock(), Terms(), 0

    def at(self, db: Db, version: Version) -> tuple[Terms, Ids]:
        """With the items that may have other terms. Once those have cost more than it would, all is read again."""
        with self._lock:
            spans = version.since(self._terms.version) if version.is_after(self._terms.version) else []
            self._owed += sum(map(len, spans))
            if spans and self._owed * READ_AGAIN >= version.newest:
                self._terms, self._owed, spans = _read(db, version), 0, []
            return self._terms, np.concatenate([np.arange(s.start, s.stop) for s in (range(0), *spans)])


def _read(db: Db, version: Version) -> Terms:
    batches, cut = [], set[bytes]()
    for batch in terms.in_batches(db):
        batches.append(EDGE.join([b"", *batch, b""]))
        if max(map(len, batch), default=0) >= terms.LONGEST:
            cut.update(term for term in batch if len(term) >= terms.LONGEST)
    return Terms(version, batches, cut)
