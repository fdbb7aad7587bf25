"""Takes prepared conversations into the store."""

from collections.abc import Callable, Sequence

from tallboy.settings import Settings
from tallboy_daemon.recording import identity, intake
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.intake import Outcome
from tallboy_daemon.recording.preparing import Prepared
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index import keywords

Also = Callable[[Db, list[Outcome]], None]


class Reader:
    """What the recorder, `record` and `import` share."""

    def __init__(self, store: Store, settings: Settings, events: Events, on_text: Callable[[], None]) -> None:
        self.chunker = Chunker(settings)
        self._store, self._settings, self._events, self._on_text = store, settings, events, on_text

    def announce_reading(self) -> None:
        """A log that yields nothing may still have changed its source's health."""
        self._events.publish("activity", self._settings.user, [])

    async def commit(self, prepared: list[Prepared], also: Also | None = None) -> list[Outcome]:
        """Write conversations in one transaction with `also`, which saves a log's cursor."""
        return await self.commit_all([(prepared, also)])

    async def commit_all(self, batches: Sequence[tuple[list[Prepared], Also | None]]) -> list[Outcome]:
        def write(db: Db) -> list[Outcome]:
            outcomes = []
            with keywords.together(db):
                for prepared, also in batches:
                    identified = identity.identified(db, prepared)
                    made = [intake.write(db, self._settings, each) for each in identified]
                    if also:
                        also(db, made)
                    outcomes += made
            return outcomes

        # With a cursor, what a power cut takes is read again.
        outcomes = await self._store.write(write, durable=not all(also for _, also in batches))
        for o in outcomes:
            if o.ids and o.wing:
                self._events.publish(
                    "recorded", o.user, o.ids, wing=o.wing_name, wings=(o.wing,), session=o.session
                )
                self._on_text()
        return outcomes
