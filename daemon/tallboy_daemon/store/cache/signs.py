"""Estimates the cosine of every item at once, from a copy of the signs that sqlite-vec keeps.

Its own search gives only the k nearest, at a cost that grows with k, so keywords could not have a say in which.
"""

import threading

import apsw
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tallboy.errors import StoreError
from tallboy_daemon.store.engine.revisions import BLOCK, Version
from tallboy_daemon.store.engine.sql import Db, Ids, array, integers, one
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.index.vectors import Vectors

_RUN = 64 * BLOCK
"""So many ids are compared at once, and their signs copied when one of them changes."""
_READ = """SELECT group_concat(b.rowid), CAST(group_concat(b.bits, '') AS BLOB)
           FROM json_each(?) j CROSS JOIN vector_bits b ON b.rowid = j.value"""

Run = tuple[Ids, NDArray[np.uint64]]
"""Items, and a column of signs for each. It is replaced and never changed, since other searches may be looking."""


class Signs:
    def __init__(self) -> None:
        self._lock, self._version = threading.Lock(), Version()
        self._runs: dict[int, Run] = {}

    def load(self, db: Db, version: Version) -> list[Run]:
        version = replace(version, newest=vectors.signed_until(db))
        with self._lock:
            if version.is_after(self._version):
                if not vectors.space(db):
                    self._runs = {}
                else:
                    for span in version.since(self._version):
                        for run in range(span.start // _RUN, span[-1] // _RUN + 1):
                            self._refresh(
                                db, run, max(span.start, run * _RUN), min(span.stop, (run + 1) * _RUN)
                            )
                self._version = version
            return list(self._runs.values())

    def _refresh(self, db: Db, run: int, start: int, end: int) -> None:
        try:
            joined, bits = one(db, _READ, (array(range(start, end)),))
        except apsw.SQLError as error:
            raise StoreError("the vector index is damaged; `tallboy reindex` rebuilds it") from error
        parts = [(ids := integers(joined), _words(bits, len(ids)))] if joined else []
        if run in self._runs:
            items, words = self._runs.pop(run)
            kept = np.flatnonzero((items < start) | (items >= end))
            parts += [(items.take(kept), words.take(kept, axis=1))] if len(kept) else []
        # Signs of another length are of the previous embedder, and are about to be read again.
        if parts := [part for part in parts if len(part[1]) == len(parts[0][1])]:
            ids, words = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
            self._runs[run] = ids, np.ascontiguousarray(words)

    def cosines(self, db: Db, version: Version, query: Vectors | None, among: NDArray[np.bool_]) -> Vectors:
        """Indexed by item, like `among`: about its cosine to the query, or NaN if it is left out or has no vector."""
        cosines = np.full(len(among), np.nan, np.float32)
        if query is None:
            return cosines
        wanted = _words(vectors.signs(query), 1)
        by_distance = np.cos(np.arange(64 * len(wanted) + 1) * np.pi / len(query)).astype(np.float32)
        for items, words in self.load(db, version):
            slots = np.flatnonzero(among.take(items, mode="clip") & (items < len(among)))
            if len(slots) and len(words) == len(wanted):
                distances = np.bitwise_count(words.take(slots, axis=1) ^ wanted).sum(0, np.uint16)
                cosines[items.take(slots)] = by_distance.take(distances)
        return cosines


def _words(bits: bytes, count: int) -> NDArray[np.uint64]:
    rows = np.frombuffer(bits, np.uint8).reshape(count, -1)
    if spare := -rows.shape[1] % 8:
        rows = np.pad(rows, ((0, 0), (0, spare)))
    return rows.view(np.uint64).T
