"""Estimates the cosine of every item at once, from the chunks in which sqlite-vec keeps their vectors' signs.

Its own search gives only the k nearest, at a cost that grows with k, so keywords could not have a say in which.
The chunks' layout is sqlite-vec 0.1's; tests/daemon/store/test_signs.py checks it against that search.
"""

import threading

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy.errors import StoreError
from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import Db, Ids, one
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.index.vectors import Vectors

_AT_ONCE = 32
_CHUNKS = """
    SELECT CAST(group_concat(validity, '') AS BLOB), CAST(group_concat(rowids, '') AS BLOB),
           CAST(group_concat(vectors, '') AS BLOB)
    FROM vector_bits_chunks c JOIN vector_bits_vector_chunks00 v ON v.rowid = +c.chunk_id
    WHERE chunk_id >= ? AND chunk_id < ?"""


class _Run(Struct):
    """The vectors of the chunks from `start` up to `end`."""

    start: int
    end: int
    items: Ids
    words: NDArray[np.uint64]
    """A column of signs for each item."""


class Signs:
    """sqlite-vec adds only to its last chunk, so the others stay as they are until the revision changes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._revision = 0
        self._runs: list[_Run] = []

    def load(self, db: Db, version: Version) -> list[_Run]:
        last = one(db, "SELECT max(chunk_id) FROM vector_bits_chunks") if vectors.space(db) else None
        if last is None:
            return []
        with self._lock:
            runs = self._runs if version.revision == self._revision else []
            start = runs[-1].end if runs else 0
            if runs and start < last and start - runs[-1].start < _AT_ONCE:
                runs, start = runs[:-1], runs[-1].start
            runs = runs + [_read(db, at, min(at + _AT_ONCE, last)) for at in range(start, last, _AT_ONCE)]
            if version.revision >= self._revision:
                self._revision, self._runs = version.revision, runs
        return [*runs, _read(db, last, last + 1)]

    def cosines(self, db: Db, version: Version, query: Vectors | None, among: NDArray[np.bool_]) -> Vectors:
        """Indexed by item, like `among`: about its cosine to the query, or NaN if it is left out or has no vector."""
        cosines = np.full(len(among), np.nan, np.float32)
        if query is None:
            return cosines
        wanted = _words(vectors.signs(query), 1)
        by_distance = np.cos(np.arange(64 * len(wanted) + 1) * np.pi / len(query)).astype(np.float32)
        for run in self.load(db, version):
            slots = np.flatnonzero(among.take(run.items, mode="clip") & (run.items < len(among)))
            if len(slots) and len(run.words) == len(wanted):
                distances = np.bitwise_count(run.words.take(slots, axis=1) ^ wanted).sum(0, np.uint16)
                cosines[run.items.take(slots)] = by_distance.take(distances)
        return cosines


def _read(db: Db, start: int, end: int) -> _Run:
    validity, rowids, bits = one(db, _CHUNKS, (start, end))
    if not validity:
        return _Run(start, end, np.empty(0, np.int64), np.empty((0, 0), np.uint64))
    if len(rowids) != 64 * len(validity) or not bits or len(bits) % (8 * len(validity)):
        raise StoreError("the vector index is damaged; `tallboy reindex` rebuilds it")
    slots = np.flatnonzero(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little"))
    items = np.frombuffer(rowids, np.int64)
    return _Run(start, end, items.take(slots), _words(bits, len(items)).take(slots, axis=1))


def _words(bits: bytes, count: int) -> NDArray[np.uint64]:
    rows = np.frombuffer(bits, np.uint8).reshape(count, -1)
    if spare := -rows.shape[1] % 8:
        rows = np.pad(rows, ((0, 0), (0, spare)))
    return rows.view(np.uint64).T
