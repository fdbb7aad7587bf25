"""Leads an exchange between two stores. It only passes batches on, so it is the same for either direction."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import Protocol

from tallboy.errors import Unavailable
from tallboy.methods.peers import Effect, Exchanged, Preview
from tallboy_daemon.peers import protocol
from tallboy_daemon.peers.protocol import Card, Position, R, Request
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.store.exchange.sending import Batch
from tallboy_daemon.store.tables import feed
from tallboy_daemon.store.tables.feed import Cursor, Kind

MOST_ROUNDS = 10
"""A merge may leave something to send back. But an agent that keeps talking must not keep an exchange going."""


class Side(Protocol):
    async def ask(self, request: Request[R]) -> R: ...


class Flow:
    """One direction."""

    def __init__(self, source: Side, target: Side, position: Position) -> None:
        self.source, self.target, self.position = source, target, position
        self.changes = self.erased = 0
        self.problems: list[str] = []

    async def _batches(self, cursor: Cursor, kinds: tuple[Kind, ...]) -> AsyncGenerator[Batch, None]:
        """Each is read while the one before it is written."""

        def read(cursor: Cursor) -> asyncio.Task[Batch]:
            return asyncio.create_task(self.source.ask(protocol.Read(cursor, kinds, self.position.space)))

        reading = read(cursor)
        try:
            while (batch := await reading).more:
                if batch.cursor == batch.since:
                    raise Unavailable("its feed does not advance")
                reading = read(batch.cursor)
                yield batch
            yield batch
        finally:
            # A request that is cancelled halfway would leave its answer for the next one.
            task = asyncio.current_task()
            if task and task.cancelling():
                reading.cancel()
            await asyncio.gather(reading, return_exceptions=True)

    async def carry(self, kinds: tuple[Kind, ...], meter: Meter) -> bool:
        """Whether the target lacked anything."""
        moved = False
        async with contextlib.aclosing(self._batches(self.position.cursor, kinds)) as batches:
            async for batch in batches:
                if batch.cursor == batch.since:
                    break
                applied, moved = await self.target.ask(protocol.Write(batch)), True
                self.position = applied.position
                self.changes += applied.changes
                self.erased += applied.erased
                self.problems += [each for each in applied.problems if each not in self.problems][:10]
                meter.done += batch.entries
                await self.confirm()
        return moved

    async def confirm(self) -> None:
        await self.source.ask(protocol.Confirm(self.position.cursor))

    async def effect(self) -> Effect:
        effect = Effect()
        for kinds in (feed.ERASURES, _OLD):
            async with contextlib.aclosing(self._batches(self.position.cursor, kinds)) as batches:
                async for batch in batches:
                    effect = await self.target.ask(protocol.Weigh(batch, old=kinds == _OLD))
        effect.offered = await self.source.ask(protocol.Offer(self.position.cursor))
        return effect


_OLD: tuple[Kind, ...] = ("unsure",)


class Meeting:
    """Two stores that have accepted each other."""

    def __init__(self, cards: tuple[Card, Card], out: Flow, back: Flow) -> None:
        (self.ours, self.theirs), self._out, self._back = cards, out, back

    @classmethod
    async def of(cls, here: Side, there: Side) -> "Meeting":
        theirs, ours = await there.ask(protocol.Introduce()), await here.ask(protocol.Introduce())
        back = Flow(there, here, await here.ask(protocol.Meet(theirs)))
        return cls((ours, theirs), Flow(here, there, await there.ask(protocol.Meet(ours))), back)

    @property
    def is_first(self) -> bool:
        return not (self._out.position.acquainted or self._back.position.acquainted)

    @property
    def complete(self) -> int:
        """How much of this store's feed the other has."""
        return self._out.position.cursor.complete

    async def preview(self, name: str) -> Preview:
        here, there = await self._back.effect(), await self._out.effect()
        return Preview(peer=name, machine=self.theirs.machine, here=here, there=there)

    async def exchange(self, meter: Meter, *, old_erasures: bool = False) -> Exchanged:
        flows = out, back = self._out, self._back
        for flow in flows:
            meter.total += await flow.source.ask(protocol.Measure(flow.position.cursor))
        stages = (feed.ERASURES + _OLD if old_erasures else feed.ERASURES, feed.ALL)
        for _ in range(MOST_ROUNDS):
            if not any([await flow.carry(kinds, meter) for kinds in stages for flow in flows]):
                break
        for flow in flows:
            await flow.confirm()
        return Exchanged(
            sent=out.changes,
            received=back.changes,
            erased=out.erased + back.erased,
            problems=[*back.problems, *(f"on {self.theirs.machine}: {each}" for each in out.problems)],
        )
