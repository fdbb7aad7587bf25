"""Erases raw turns by age. Summaries and memories stay."""

import asyncio
from functools import partial

from tallboy.settings import Recording
from tallboy_daemon import times
from tallboy_daemon.erasure.eraser import Eraser
from tallboy_daemon.store.database import Store
from tallboy_daemon.store.erasure import plans

LONGEST_GRACE = 3_600_000
"""Turns may be overdue by a hundredth of their lifetime, up to an hour, so that they go in batches."""


async def keep_expiring(store: Store, eraser: Eraser, settings: Recording) -> None:
    if settings.retention_days is None:
        return
    lifetime = int(settings.retention_days * times.DAY)
    while True:
        before = times.now() - lifetime
        oldest = await store.read(plans.oldest_turn)
        if oldest is not None and oldest < before - min(lifetime // 100, LONGEST_GRACE):
            for user in await store.read(partial(plans.users_with_turns, before=before)):
                await eraser.erase_turns(user, before=before)
        await asyncio.sleep(settings.scan_seconds)
