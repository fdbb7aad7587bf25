"""Gives a format 1 store its steps, while the store is in use.

Each part is a transaction that also notes how far it got, so an erasure or a kill may come between any two.
"""

import asyncio
from contextlib import suppress

from tallboy_daemon.recording import unlogged
from tallboy_daemon.store.engine.database import Store

HEAD_START_SECONDS = 2


class CatchingUp:
    def __init__(self, store: Store) -> None:
        self._store, self._done = store, asyncio.Event()

    async def run(self) -> None:
        await unlogged.finish(self._store)
        self._done.set()

    async def head_start(self) -> None:
        """Long enough for a small store to be done before its first search."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._done.wait(), HEAD_START_SECONDS)
