"""Reads one log into the store, a batch at a time: `batches` without the store, and then `commit` in it."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from tallboy.settings import Settings
from tallboy_daemon.recording import identity, intake
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.intake import Outcome
from tallboy_daemon.recording.openclaw_users import user_for
from tallboy_daemon.recording.preparing import Pass, Prepared, prepare
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.text.surrogates import storable

Batches = Iterator[tuple[Batch, list[Prepared]]]


class Reader:
    """What the recorder, `record` and `import` share."""

    def __init__(self, store: Store, settings: Settings, events: Events, on_text: Callable[[], None]) -> None:
        self.chunker = Chunker(settings)
        self._store, self._settings, self._events, self._on_text = store, settings, events, on_text

    def batches(
        self,
        source: Source,
        path: str,
        cursor: Cursor | None,
        *,
        finished: bool,
        user: str | None = None,
        wing: str | None = None,
        watched: bool = False,
    ) -> Batches:
        """Blocks at each step: use `next_batch`."""
        head = identity.head_of(path) if source.named_by_path else None
        reading = (cursor or {}).get("reading")
        for batch in source.read(Path(path), cursor, finished=finished):
            log_pass = None
            if head is not None:
                reading = secrets.randbits(63) if batch.restarted or reading is None else reading
                batch.cursor["reading"], log_pass = reading, Pass(reading, watched, head)
            prepared = []
            for conversation in batch.conversations:
                conversation.wing = wing or conversation.wing
                whose = user or user_for(conversation.session_keys, self._settings)
                ready = prepare(
                    conversation, self.chunker, user=whose, agent=source.agent, source=storable(path)
                )
                ready.log_pass = log_pass
                prepared.append(ready)
            yield batch, prepared

    async def next_batch(self, batches: Batches) -> tuple[Batch, list[Prepared]] | None:
        return await asyncio.to_thread(next, batches, None)

    def announce_reading(self) -> None:
        """A log that yields nothing may still have changed its source's health."""
        self._events.publish("activity", self._settings.user, [])

    async def commit(
        self, prepared: list[Prepared], also: Callable[[Db, list[Outcome]], None] | None = None
    ) -> list[Outcome]:
        """Write conversations in one transaction with `also`, which saves a log's cursor."""

        def write(db: Db) -> list[Outcome]:
            outcomes = [intake.write(db, self._settings, each) for each in identity.identified(db, prepared)]
            if also:
                also(db, outcomes)
            return outcomes

        # With a cursor, what a power cut takes is read again.
        outcomes = await self._store.write(write, durable=also is None)
        for o in outcomes:
            if o.ids and o.wing:
                self._events.publish(
                    "recorded", o.user, o.ids, wing=o.wing_name, wings=(o.wing,), session=o.session
                )
                self._on_text()
        return outcomes
