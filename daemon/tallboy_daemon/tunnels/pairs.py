"""Finds each vector's nearest neighbours in other groups without comparing all pairs.

The vectors are clustered, and each is compared only with the members of the clusters nearest to it.
The same input always gives the same pairs.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tallboy_daemon.store.index.vectors import Vectors

Quantised = NDArray[np.int8]
Indexes = NDArray[np.intp]

FEW = 300
"""So few vectors make one cluster."""
PROBES = 10
"""The clusters that each vector is compared with. Twice as many found only a few percent more."""
ROUNDS, SAMPLE_PER_CLUSTER = 4, 20
BLOCK = 1024


class Neighbours:
    def __init__(self, vectors: Quantised, groups: NDArray[np.int64], threshold: float, keep: int) -> None:
        self._vectors, self._groups, self._least = vectors, groups, threshold - 1e-5
        self._others = np.zeros((len(vectors), keep), np.intp)
        self._cosines = np.full((len(vectors), keep), -np.inf, np.float32)
        self.evaluated = 0

    def search(self) -> Iterator[float]:
        """Works in short steps, and yields the share done after each."""
        if len(np.unique(self._groups)) < 2:
            return
        centres = self._centres()
        probes = min(PROBES, len(centres))
        nearest = np.empty((len(self._vectors), probes), np.int16)
        for block in _blocks(np.arange(len(nearest))):
            nearest[block] = _best(self._unit(block) @ centres.T, probes)
            yield 0.2 * int(block[-1]) / len(nearest)
        for cluster in range(len(centres)):
            asking = np.flatnonzero(nearest == cluster) // probes
            for members in _blocks(np.flatnonzero(nearest[:, 0] == cluster)):
                for block in _blocks(asking):
                    self._compare(block, members, nearest)
                    yield 0.2 + 0.8 * cluster / len(centres)

    def pairs(self) -> Iterator[tuple[int, int, float]]:
        """The closest first. A pair may come twice, once from each side."""
        cosines = self._cosines.ravel()
        close = np.flatnonzero(cosines >= self._least)
        for block in _blocks(close[np.argsort(-cosines[close], kind="stable")]):
            firsts, seconds = block // self._others.shape[1], self._others.ravel()[block]
            yield from zip(firsts.tolist(), seconds.tolist(), cosines[block].tolist(), strict=True)

    def _unit(self, rows: Indexes) -> Vectors:
        return _normalised(self._vectors[rows].astype(np.float32))

    def _centres(self) -> Vectors:
        """Spherical k-means on a sample."""
        total = len(self._vectors)
        count = 1 if total <= FEW else round(2 * math.sqrt(total))
        sample = np.random.default_rng(0).permutation(total)[: count * SAMPLE_PER_CLUSTER]
        centres = self._unit(sample[:count])
        for _ in range(ROUNDS):
            sums = centres.copy()
            for unit in map(self._unit, _blocks(sample)):
                np.add.at(sums, (unit @ centres.T).argmax(axis=1), unit)
            centres = _normalised(sums)
        return centres

    def _compare(self, rows: Indexes, members: Indexes, nearest: NDArray[np.int16]) -> None:
        cosines = self._unit(rows) @ self._unit(members).T
        apart = self._groups[rows, None] != self._groups[members]
        cosines[~apart] = -np.inf
        # A pair that is met from both sides counts once.
        homes, home_of = np.unique(nearest[rows, 0], return_inverse=True)
        probed = (nearest[members] == homes[:, None, None]).any(axis=2)[home_of]
        self.evaluated += int(np.count_nonzero(apart & (~probed | (rows[:, None] < members))))
        close = cosines.max(axis=1) >= self._least
        self._keep_best(rows[close], members, cosines[close])

    def _keep_best(self, rows: Indexes, members: Indexes, cosines: Vectors) -> None:
        keep = self._cosines.shape[1]
        top = _best(cosines, min(keep, len(members)))
        values = np.hstack([self._cosines[rows], np.take_along_axis(cosines, top, axis=1)])
        others = np.hstack([self._others[rows], members[top]])
        best = _best(values, keep)
        self._cosines[rows] = np.take_along_axis(values, best, axis=1)
        self._others[rows] = np.take_along_axis(others, best, axis=1)


def _normalised(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return unit


def _best(values: Vectors, count: int) -> Indexes:
    """The columns of each row's greatest values, the greatest first."""
    top = np.argpartition(-values, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(values, top, axis=1), axis=1, kind="stable")
    return np.take_along_axis(top, order, axis=1)


def _blocks(rows: Indexes) -> Iterator[Indexes]:
    return (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
