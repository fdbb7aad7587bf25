"""Notes what was served, without making the call wait for a busy writer."""

import asyncio
from collections.abc import Collection

from tallboy_daemon.runtime import failures
from tallboy_daemon.store.access import served
from tallboy_daemon.store.access.served import Serving
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import salience

PATIENCE_SECONDS = 0.01
"""Enough for an idle writer, so that the caller's next read shows the use."""


class Usage:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing: dict[asyncio.Task[None], Serving | None] = {}

    def unsaved(self, user: str, session: str | None) -> list[Serving]:
        """What the session was served that the store may not show yet. Ask before reading the store."""
        return [s for s in self._writing.values() if s and (s.user, s.session) == (user, session)]

    async def note(self, used: Collection[int], serving: Serving | None = None) -> None:
        """`used` are the memories that answered a query."""
        if used or serving:
            task = asyncio.create_task(self._save(used, serving))
            self._writing[task] = serving
            task.add_done_callback(self._writing.pop)
            await asyncio.wait([task], timeout=PATIENCE_SECONDS)

    async def _save(self, used: Collection[int], serving: Serving | None) -> None:
        def write(db: Db) -> None:
            salience.reinforce(db, used)
            if serving:
                served.save(db, serving)

        try:
            await self._store.write(write, durable=False)
        except Exception as error:  # noqa: BLE001 - reported; nobody waits for the outcome
            failures.report("noting what was served", error)
