"""Gives a format 1 store today's keyword index and its steps, while the store is in use.

Each part is a transaction that also notes how far it got, so an erasure or a kill may come between any two.
"""

import asyncio
from contextlib import suppress

from tallboy_daemon.recording import unlogged
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import keywords

HEAD_START_SECONDS = 2


class CatchingUp:
    def __init__(self, store: Store) -> None:
        self._store, self._done = store, asyncio.Event()

    async def run(self) -> None:
        await unlogged.finish(self._store)
        while await self._store.read(keywords.behind):
            await self._store.write(keywords.catch_up, durable=False)
        self._done.set()

    async def head_start(self) -> None:
        """Long enough for a small store to be done before its first search."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._done.wait(), HEAD_START_SECONDS)
