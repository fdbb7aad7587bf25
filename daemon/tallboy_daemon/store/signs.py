"""Estimates the cosine of every shelved drawer at once, from the chunks in which sqlite-vec keeps their signs.

Its own search gives only the k nearest, at a cost that grows with k, so keywords could not have a say in which.
The chunks' layout is sqlite-vec 0.1's; tests/daemon/store/test_signs.py checks it against that search.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from tallboy_daemon.store import vectors
from tallboy_daemon.store.sql import Db, one
from tallboy_daemon.store.vectors import Vectors

_CHUNKS = """
    SELECT max(chunk_id), CAST(group_concat(validity, '') AS BLOB), CAST(group_concat(rowids, '') AS BLOB),
           CAST(group_concat(data, '') AS BLOB), CAST(group_concat(vectors, '') AS BLOB)
    FROM (SELECT * FROM vector_bits_chunks c
          JOIN vector_bits_metadatachunks00 m ON m.rowid = +c.chunk_id
          JOIN vector_bits_vector_chunks00 v ON v.rowid = +c.chunk_id
          WHERE chunk_id > ? ORDER BY chunk_id LIMIT 16)"""


def cosines(db: Db, shelves: Collection[int], query: Vectors) -> tuple[NDArray[np.int64], Vectors]:
    """The items on these shelves, and about what their cosine to the query is."""
    signs = vectors.signs(query)
    wanted = np.frombuffer(signs, np.uint8 if len(signs) % 8 else np.uint64)
    open_shelves = np.zeros(max(shelves, default=0) + 2, bool)
    open_shelves[list(shelves)] = True
    ids, distances, last = [np.empty(0, np.int64)], [np.empty(0, np.uint16)], 0
    while (chunks := one(db, _CHUNKS, (last,)))[0]:
        last, validity, rowids, shelf, bits = chunks
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little").view(bool)
        slots = np.flatnonzero(valid & open_shelves.take(np.frombuffer(shelf, np.int64), mode="clip"))
        words = np.frombuffer(bits, wanted.dtype).reshape(-1, len(wanted)).take(slots, axis=0)
        distance = np.zeros(len(slots), np.uint16)
        for column, word in zip(words.T, wanted, strict=True):
            distance += np.bitwise_count(column ^ word)
        ids.append(np.frombuffer(rowids, np.int64).take(slots))
        distances.append(distance)
    return np.concatenate(ids), np.cos(np.concatenate(distances) * np.float32(np.pi / len(query)))
