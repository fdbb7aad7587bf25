"""Links similar items of different wings. It works in short steps, so that nothing else has to wait for it."""

import asyncio
from functools import partial

from tallboy.methods.organising import AutoTunnel, AutoTunnelled
from tallboy.records import Tunnel
from tallboy_daemon.progress import Meter
from tallboy_daemon.recall.linking import Pool
from tallboy_daemon.store import linkable, tunnels
from tallboy_daemon.store.database import Store
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.tunnels import Link
from tallboy_daemon.store.visibility import Visibility

BATCH = 2000
READING, COMPARING, WRITING = 200, 700, 100
"""The parts of the progress."""


async def run(store: Store, seen: Visibility, asked: AutoTunnel, meter: Meter) -> AutoTunnelled:
    meter.total = READING + COMPARING + WRITING
    with meter.part(READING):
        pool = await _gather(store, seen, meter)
    if pool.is_empty:
        return AutoTunnelled(0, [])
    truncated = pool.is_full
    with meter.part(COMPARING):
        neighbours = await asyncio.to_thread(pool.neighbours, asked.threshold)
        steps = neighbours.search()
        while (share := await asyncio.to_thread(next, steps, None)) is not None:
            meter.reach(round(share * COMPARING))
        existing = await store.read(lambda db: linkable.existing(db, seen.user))
        links = await asyncio.to_thread(pool.links, neighbours.pairs(), existing)
    created = []
    with meter.part(WRITING):
        for start in range(0, len(links), BATCH):
            work = partial(
                _propose if asked.dry_run else _make, seen=seen, links=links[start : start + BATCH]
            )
            created += await (store.read(work) if asked.dry_run else store.write(work))
            meter.reach(WRITING * start // len(links))
    return AutoTunnelled(neighbours.evaluated, created, degraded=truncated)


async def _gather(store: Store, seen: Visibility, meter: Meter) -> Pool:
    pool = Pool()
    before = newest = await store.read(linkable.end)
    while not pool.is_full:
        if not (page := await store.read(partial(linkable.page, seen=seen, before=before, limit=BATCH))):
            break
        await asyncio.to_thread(pool.add, page)
        before = page[-1][0]
        meter.reach(READING * (newest - before) // newest)
    return pool


def _propose(db: Db, seen: Visibility, links: list[Link]) -> list[Tunnel]:
    return tunnels.describe(db, seen, [(None, *link) for link in links])


def _make(db: Db, seen: Visibility, links: list[Link]) -> list[Tunnel]:
    """Leaves out what was erased, made private or linked since it was read."""
    ends = linkable.still(db, seen, {item for link in links for item in link[:2]})
    made = [
        tunnels.add(db, seen.user, a, b, weight)
        for a, b, weight in links
        if a in ends and b in ends and not tunnels.between(db, seen.user, a, b)
    ]
    return tunnels.load(db, seen, made)
