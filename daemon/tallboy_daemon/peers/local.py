"""This store's side of an exchange, whichever side called."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, TypeVar

from tallboy.errors import Forbidden, InvalidParams
from tallboy.methods.peers import Effect
from tallboy.settings import Settings
from tallboy_daemon.peers import protocol
from tallboy_daemon.peers.protocol import Applied, Blank, Card, Position, R, Request
from tallboy_daemon.privacy.eraser import Eraser
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.recorder import Recorder
from tallboy_daemon.runtime import times
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import forgetting, receiving, records, sending
from tallboy_daemon.store.exchange.imported import Tally
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.exchange.receiving import Erase, Ready
from tallboy_daemon.store.exchange.sending import Batch
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.tables import feed, peers
from tallboy_daemon.store.tables.feed import Cursor
from tallboy_daemon.store.tables.peers import Who
from tallboy_daemon.transfer import export_lines, job

T = TypeVar("T")

CATCH_UP_SECONDS = 10


@dataclass
class Parts:
    """The parts of the daemon that an exchange works with."""

    store: Store
    settings: Settings
    chunker: Chunker
    eraser: Eraser
    recorder: Recorder
    events: Events
    on_text: Callable[[], None]
    run: int = field(default_factory=lambda: secrets.randbits(62))

    async def merge(self, work: Callable[[Db, Erase], T]) -> T:
        """A plain write, unless it turns out to erase."""
        try:
            return await self.store.write(lambda db: work(db, _refuse_to_erase))
        except _MustErase:
            return await self.eraser.erase_during(work)


class _MustErase(Exception):
    """Rolls back a batch that turns out to need the eraser."""


def _refuse_to_erase(_: Plan) -> NoReturn:
    raise _MustErase


class Local:
    def __init__(
        self, parts: Parts, blank: Callable[[Blank], Awaitable[list[str]]], name: str | None = None
    ) -> None:
        """`name` is the peer's in the settings, if this store has called it."""
        self._parts, self._store, self._blank, self._name = parts, parts.store, blank, name
        self._owner = parts.settings.user
        self.peer: Who | None = None
        self._swept: set[int] = set()
        self._erased: set[int] = set()
        self._old: set[int] = set()
        self._unmatched = False

    async def ask(self, request: Request[R]) -> R:
        answer: R = await self._answer(request)
        return answer

    async def _answer(self, request: Request[Any]) -> Any:
        if isinstance(request, protocol.Introduce):
            return await self._store.read(self._card)
        if isinstance(request, protocol.Meet):
            return await self._meet(request.card)
        if not (who := self.peer):
            raise Forbidden("an exchange begins with an introduction")
        match request:
            case protocol.Measure(cursor):
                return await self._store.read(lambda db: feed.count_unread(db, cursor, peers.find(db, who)))
            case protocol.Offer(cursor):
                return await self._store.read(lambda db: sending.offered(db, cursor, peers.find(db, who)))
            case protocol.Read():
                return await self._read(who, request)
            case protocol.Write(batch):
                return await self._write(who, batch)
            case protocol.Confirm(cursor):
                return await self._store.write(partial(_confirm, who, cursor), durable=False)
            case protocol.Weigh(batch, old):
                return await self._weigh(batch, old)
            case Blank():
                return await self._blank(request)

    def _card(self, db: Db) -> Card:
        return Card(
            store=keys.place(db),
            run=self._parts.run,
            machine=self._parts.settings.machine,
            time=times.now(),
            owner=self._owner,
            users=sending.users(db),
        )

    async def _meet(self, theirs: Card) -> Position:
        _check(await self._store.read(self._card), theirs)
        who = Who(keys.uid_of(theirs.store), self._name, None if self._name else theirs.machine)
        self.peer = who
        return await self._position(who)

    async def _position(self, who: Who) -> Position:
        def read(db: Db) -> Position:
            cursor = peers.received(db, who)
            return Position(cursor=cursor, space=vectors.space(db), acquainted=bool(peers.find(db, who)))

        position = await self._store.read(read)
        await self._parts.eraser.finish()
        return position

    async def _read(self, who: Who, request: protocol.Read) -> Batch:
        def read(db: Db) -> Batch:
            reader, run = peers.find(db, who), self._parts.run
            return sending.batch(db, self._owner, run, request.cursor, reader, request.kinds, request.space)

        def note(db: Db) -> None:
            feed.give_out(db, batch.cursor)
            feed.note_sent(db, sending.uids(batch.contents, lambda user: user))

        batch = await self._store.read(read)
        if batch.cursor != batch.since:
            await self._store.write(note)
        return batch

    async def _write(self, who: Who, batch: Batch) -> Applied:
        parts, rules = self._parts, bool(batch.header and batch.header.rules)
        ready = await asyncio.to_thread(self._ready, batch)
        if rules:  # What the logs hold by now is what the user meant.
            await parts.recorder.catch_up(CATCH_UP_SECONDS)
        changes, tally = await parts.merge(partial(self._apply, who, batch, ready))
        if rules:
            await parts.recorder.note_caught_up()
        if changes:
            parts.on_text()
            parts.events.publish(
                "recorded" if tally.messages or tally.memories else "changed", self._owner, []
            )
        position = await self._position(who)
        return Applied(
            position=position, changes=changes, erased=tally.erased, problems=job.problems_of(tally)
        )

    def _ready(self, batch: Batch) -> list[Ready]:
        _check_batch(batch)
        parts = self._parts
        return [
            export_lines.ready(sending.as_shared(each), parts.chunker, parts.settings)
            for each in batch.contents
        ]

    def _merge(self, db: Db, header: records.Header) -> Merge:
        visibility = Visibility(user=self._owner, owner=self._owner)
        return Merge(db, header, (), visibility, None, Tally(), self._parts.chunker.body, is_peer=True)

    def _apply(self, who: Who, batch: Batch, ready: list[Ready], db: Db, erase: Erase) -> tuple[int, Tally]:
        head, merge = feed.head(db), self._merge(db, batch.header) if batch.header else None
        if merge:
            receiving.merge_batch(db, merge, ready, erase)
        changes = feed.count_since(db, head)
        receiving.note_batch(db, who, batch, merge)
        return changes, merge.tally if merge else Tally()

    async def _weigh(self, batch: Batch, old: bool) -> Effect:
        def weigh(header: records.Header, db: Db) -> tuple[set[int], set[int]]:
            db.execute("BEGIN IMMEDIATE")
            try:
                merge = self._merge(db, header)
                self._unmatched |= bool(merge.translation.new_seeds) and any(
                    isinstance(each, records.Tombstone) and not each.ends for each in batch.contents
                )
                return receiving.weigh(db, merge, list(map(sending.as_shared, batch.contents)))
            finally:
                db.execute("ROLLBACK")

        _check_batch(batch)
        if batch.header:
            swept, erased = await self._store.maintain(partial(weigh, batch.header))
            self._swept |= swept
            (self._old if old else self._erased).update(erased)
        return Effect(
            erased=len(self._erased),
            swept=len(self._swept),
            old_erasures=len(self._old - self._erased),
            unmatched=self._unmatched,
        )


def _confirm(who: Who, cursor: Cursor, db: Db) -> None:
    peers.note_confirmed(db, who, cursor if feed.is_valid(db, cursor) else Cursor())


def _check(ours: Card, theirs: Card) -> None:
    """Each side checks, before anything is written."""
    if theirs.run == ours.run:
        raise InvalidParams("it leads back to this very store")
    if abs(ahead := theirs.time - ours.time) > forgetting.MOST_AHEAD:
        first, second = (theirs, ours) if ahead > 0 else (ours, theirs)
        raise InvalidParams(
            f"the clock of {first.machine} is {abs(ahead) // 60_000} minutes ahead of {second.machine}'s, so changes "
            "cannot be put in order. Set both clocks; nothing was exchanged"
        )
    for one, other in ((ours, theirs), (theirs, ours)):
        if one.owner != other.owner and one.owner in other.users:
            raise InvalidParams(
                f"{one.owner!r} is the owner on {one.machine} but another user on {other.machine}, so their items "
                "would be mixed. Nothing was exchanged"
            )


def _check_batch(batch: Batch) -> None:
    if (batch.header.user is not None if batch.header else batch.contents) or any(
        isinstance(each, records.Tombstone) and each.kind not in ("erased", "compacted", "blanked")
        for each in batch.contents
    ):
        raise InvalidParams("a batch holds what peers do not exchange")
    for each in filter(None, (batch.header, *batch.contents)):
        if fault := export_lines.beyond_limits(each):
            raise InvalidParams(f"a record is refused: {fault}")
