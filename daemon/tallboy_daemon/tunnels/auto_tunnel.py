"""Links similar items of different wings. It works in short steps, so that nothing else has to wait for it."""

import asyncio
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tallboy.methods.organising import AutoTunnel, AutoTunnelled
from tallboy.records import Tunnel
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import tunnels
from tallboy_daemon.store.access.tunnels import Link
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db, next_id
from tallboy_daemon.tunnels.pairs import Neighbours

PER_ITEM = 3
"""No link is added to an item that has so many."""
SAID_SUBJECTS, STORED_SUBJECTS = 5, 2
"""The words of substance that a conversation's drawer needs, and those that a document's or a memory needs."""
TEMPLATE_WINGS = 3
"""What was said word for word in so many wings is a template."""
MAX_BYTES = 64_000_000
"""Of vectors. Beyond it, older items are left out."""


class Linkable:
    """The items worth linking, each text once in each wing."""

    def __init__(self) -> None:
        self._rows, self._vectors, self._dimension = array("q"), bytearray(), 0

    @property
    def is_empty(self) -> bool:
        return not self._rows

    @property
    def is_full(self) -> bool:
        return len(self._vectors) >= MAX_BYTES

    def add(self, page: Iterable[Any]) -> None:
        """Rows of `tunnels.linkable`."""
        for item, wing, message, text_id, said, text, vector in page:
            self._dimension = self._dimension or len(vector)
            if len(vector) == self._dimension and has_subjects(
                text, SAID_SUBJECTS if said else STORED_SUBJECTS
            ):
                self._rows.extend((item, wing, message, text_id, said))
                self._vectors += vector

    def neighbours(self, threshold: float) -> Neighbours:
        """Once all are added."""
        _, wings, _, texts, said = self._table().T
        _, from_oldest = np.unique(np.stack([texts, wings], axis=1)[::-1], axis=0, return_index=True)
        chosen = np.sort(len(texts) - 1 - from_oldest)
        _, text_of, spread = np.unique(texts[chosen], return_inverse=True, return_counts=True)
        chosen = chosen[(spread[text_of] < TEMPLATE_WINGS) | (said[chosen] == 0)]
        vectors = np.frombuffer(self._vectors, np.int8).reshape(len(texts), self._dimension)
        for place, row in enumerate(chosen.tolist()):  # In place, as a copy would double the memory.
            vectors[place] = vectors[row]
        self._rows = array("q", self._table()[chosen].tobytes())
        return Neighbours(vectors[: len(chosen)], self._table()[:, 1], threshold, PER_ITEM)

    def links(
        self, pairs: Iterable[tuple[int, int, float]], existing: Sequence[tuple[int, int, int, int]]
    ) -> list[Link]:
        """The closest pairs first, while their items have room, and one for any two messages."""
        items, messages = self._table()[:, 0].tolist(), self._table()[:, 2].tolist()
        degree = Counter(item for row in existing for item in row[:2])
        joined = {(min(row[2:]), max(row[2:])) for row in existing}
        made = []
        for first, second, cosine in pairs:
            a, b = sorted((items[first], items[second]))
            ends = (min(messages[first], messages[second]), max(messages[first], messages[second]))
            if degree[a] < PER_ITEM and degree[b] < PER_ITEM and ends not in joined:
                made.append((a, b, round(min(max(cosine, 0), 1), 4)))
                joined.add(ends)
                degree.update((a, b))
        return made

    def _table(self) -> np.typing.NDArray[np.int64]:
        return np.frombuffer(self._rows, np.int64).reshape(-1, 5)


BATCH = 2000
READING, COMPARING, WRITING = 200, 700, 100
"""The parts of the progress."""


async def run(store: Store, visibility: Visibility, params: AutoTunnel, meter: Meter) -> AutoTunnelled:
    meter.total = READING + COMPARING + WRITING
    with meter.part(READING):
        items = await _gather(store, visibility, meter)
    if items.is_empty:
        return AutoTunnelled(0, [])
    truncated = items.is_full
    with meter.part(COMPARING):
        neighbours = await asyncio.to_thread(items.neighbours, params.threshold)
        steps = neighbours.search()
        while (share := await asyncio.to_thread(next, steps, None)) is not None:
            meter.reach(round(share * COMPARING))
        existing = await store.read(lambda db: tunnels.existing(db, visibility.user))
        links = await asyncio.to_thread(items.links, neighbours.pairs(), existing)
    created = []
    with meter.part(WRITING):
        for start in range(0, len(links), BATCH):
            work = partial(
                _propose if params.dry_run else _make,
                visibility=visibility,
                links=links[start : start + BATCH],
            )
            created += await (store.read(work) if params.dry_run else store.write(work))
            meter.reach(WRITING * start // len(links))
    return AutoTunnelled(neighbours.evaluated, created, degraded=truncated)


async def _gather(store: Store, visibility: Visibility, meter: Meter) -> Linkable:
    items = Linkable()
    before = newest = await store.read(lambda db: next_id(db, "items"))
    while not items.is_full:
        page = await store.read(partial(tunnels.linkable, visibility=visibility, before=before, limit=BATCH))
        if not page:
            break
        await asyncio.to_thread(items.add, page)
        before = page[-1][0]
        meter.reach(READING * (newest - before) // newest)
    return items


def _propose(db: Db, visibility: Visibility, links: list[Link]) -> list[Tunnel]:
    return tunnels.describe(db, visibility, [(None, *link) for link in links])


def _make(db: Db, visibility: Visibility, links: list[Link]) -> list[Tunnel]:
    """Leaves out what was erased, made private or linked since it was read."""
    ends = tunnels.still_linkable(db, visibility, {item for link in links for item in link[:2]})
    made = [
        tunnels.add(db, visibility.user, a, b, weight)
        for a, b, weight in links
        if a in ends and b in ends and not tunnels.between(db, visibility.user, a, b)
    ]
    return tunnels.load(db, visibility, made)
