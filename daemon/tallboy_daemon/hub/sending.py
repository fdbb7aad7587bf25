"""Brings what the hub has of one of the owner's wings up to date."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from tallboy.methods.peers import Exchanged
from tallboy.settings import Hub
from tallboy_daemon.hub import remote
from tallboy_daemon.hub.connecting import Connection
from tallboy_daemon.hub.remote import Mark, Parcel
from tallboy_daemon.peers.local import Parts
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.exchange import only_on_hub
from tallboy_daemon.store.exchange.sharing import Outgoing, Record, Sharing
from tallboy_daemon.store.tables import feed, teammates
from tallboy_daemon.store.tables.feed import Cursor

AT_ONCE = 200


class Sender:
    def __init__(self, parts: Parts, hub: Connection, settings: Hub, store: str, result: Exchanged) -> None:
        self._parts, self._hub, self._settings, self._store, self._result = (
            parts,
            hub,
            settings,
            store,
            result,
        )
        self._owner = parts.settings.user

    async def send(self, wing: int, name: str, mark: Mark, *, writable: bool, with_vectors: bool) -> None:
        """Unless it is `writable`, nothing is added; but what was sent can still be taken back."""
        store, hub, result = self._parts.store, self._hub, self._result

        def chosen(db: Db) -> Sharing:
            return Sharing(db, self._owner, wing, name, self._settings)

        def begin(db: Db) -> tuple[str, Cursor]:
            terms = f"{chosen(db).terms()}{writable:d}{with_vectors:d}"
            return terms, mark.cursor if terms == mark.terms and feed.is_valid(db, mark.cursor) else Cursor()

        def read(cursor: Cursor, db: Db) -> Outgoing:
            return chosen(db).batch(self._parts.run, cursor, with_vectors=with_vectors)

        terms, cursor = await store.read(begin)
        if is_first := cursor == Cursor():  # This store may be a copy, or a backup from before it sent them.
            await store.write(
                partial(teammates.note_sent, hub_wing=name, keys=await remote.own_keys(hub, name))
            )
            if self._settings.withhold:
                await self._withhold(name, await store.read(lambda db: chosen(db).withheld()))
        while True:
            batch = await store.read(partial(read, cursor))
            if not (
                is_first or batch.entries or batch.gone or batch.settled or batch.cursor.after != cursor.after
            ):
                return
            if batch.ruled:
                await self._apply_rules(wing, name)
            parcel = await asyncio.to_thread(Parcel, batch.entries if writable else [])
            await store.write(partial(_before, name, batch, writable))
            async with hub.transaction():
                erased = await remote.take_back(hub, name, batch.gone)
                if not writable:
                    erased += await remote.withdraw_outdated(hub, name, batch.entries)
                result.sent += erased + await parcel.put(hub, name)
                result.erased += erased
                await remote.note_sent(hub, self._store, name, batch.cursor, terms)
            await store.write(partial(_after, name, batch), durable=False)
            if batch.too_long:
                result.problems.append(f"{batch.too_long} of the items of {name!r} are too long for the hub")
            if not batch.more:
                return
            cursor, is_first = batch.cursor, False

    async def _withhold(self, name: str, sessions: set[str]) -> None:
        async for found in self._only_there(name):
            keys = [key for key, record in found.items() if sessions & only_on_hub.sessions_of(record)]
            self._result.erased += await remote.take_back(self._hub, name, dict.fromkeys(keys, "withdrawn"))

    async def _apply_rules(self, wing: int, name: str) -> None:
        async for found in self._only_there(name):
            selected = partial(only_on_hub.ruled_out, owner=self._owner, wing=wing, found=found)
            await self._erase(name, await self._parts.store.read(selected), found)

    async def forget_text(self, name: str, text: str, *, any_spelling: bool) -> None:
        """The text never goes to the server, whose log might keep it."""
        async for found in self._only_there(name):
            await self._erase(
                name, await asyncio.to_thread(only_on_hub.holding, found, text, any_spelling), found
            )

    async def _erase(self, name: str, keys: list[int], found: dict[int, Record]) -> None:
        gone = {key: only_on_hub.state_once_forgotten(found[key]) for key in keys}
        self._result.erased += await remote.take_back(self._hub, name, gone)

    async def _only_there(self, name: str) -> AsyncIterator[dict[int, Record]]:
        """The member's records that this store lacks, as after its turns have expired. No tombstone names them."""
        held = await remote.own_keys(self._hub, name)
        keys = list(await self._parts.store.read(lambda db: only_on_hub.not_here(db, self._owner, held)))
        for start in range(0, len(keys), AT_ONCE):
            found = await remote.own_rows(self._hub, name, keys[start : start + AT_ONCE])
            yield {row.key: record for row in found if (record := row.decoded())}


def _before(name: str, batch: Outgoing, writable: bool, db: Db) -> None:
    feed.give_out(db, batch.cursor)
    if writable:
        teammates.note_sent(db, name, (each.key for each in batch.entries))
        teammates.note_due(
            db, name, (each.key for each in batch.entries if each.awaits_vector), None, "vector"
        )


def _after(name: str, batch: Outgoing, db: Db) -> None:
    complete = [*batch.gone, *(each.key for each in batch.entries if not each.awaits_vector)]
    teammates.note_due(db, name, complete, "vector", None)
    teammates.note_due(db, name, batch.settled, "removal", None)
