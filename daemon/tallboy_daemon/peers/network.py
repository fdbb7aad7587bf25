"""The daemon's dealings with its peers: calling them, answering them, and passing erasures on."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any

import msgspec

from tallboy import paths, settings, wire
from tallboy.errors import InvalidParams, NotFound, SettingsError, TallboyError, Unavailable
from tallboy.methods import peers as methods
from tallboy.methods.peers import Exchanged
from tallboy.records import Receipt
from tallboy.settings import Peer
from tallboy_daemon.peers import protocol, remote
from tallboy_daemon.peers.exchanging import Meeting, Side
from tallboy_daemon.peers.local import CATCH_UP_SECONDS, Local, Parts
from tallboy_daemon.peers.protocol import Blank, Lines, Reply
from tallboy_daemon.runtime import edits, failures
from tallboy_daemon.runtime.progress import Progress
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure import by_text
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.tables import feed, peers, wings

SOON_SECONDS = 2.0
"""After a change, so that what follows it goes along."""
RETRY_SECONDS = (5, 15, 30, 60, 120, 300)
RECEIPT_SECONDS = 10
"""How long an erasure waits for its peers, before its receipt names them."""
SEARCH_SECONDS = 120
MOST_CALLERS = 16

Connect = Callable[[Peer], AbstractAsyncContextManager[Side]]


class _Link:
    """How calling one peer has gone."""

    def __init__(self, peer: Peer) -> None:
        self.peer, self.turn = peer, asyncio.Lock()
        self.failures, self.due, self.head = 0, 0.0, -1
        self.task: asyncio.Task[None] | None = None

    def wait(self, head: int) -> float:
        """Seconds until its next exchange."""
        return 0 if head != self.head and not self.failures else self.due - time.monotonic()


class Network:
    def __init__(self, parts: Parts, progress: Progress, connect: Connect = remote.connect) -> None:
        self._parts, self._store, self._progress, self._connect = parts, parts.store, progress, connect
        self._links = {peer.name: _Link(peer) for peer in parts.settings.peers}
        self._settings_file, self._errors = paths.config_file(), dict[str, str]()
        self._settings_read: tuple[int, int] | None = None  # It may have been edited during the start.
        self._stirred, self._callers = asyncio.Event(), 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._store.on_write(self._stir)

    def _stir(self) -> None:
        if self._links:
            self._stirred.set()

    def follow_settings(self) -> None:
        with contextlib.suppress(SettingsError):  # `exchange` and `doctor` report a file that is half edited.
            self._read_settings()

    def _read_settings(self) -> None:
        """Peers come and go without a restart, and yet only the file can name a command."""
        if (modified := edits.stamp(self._settings_file)) != self._settings_read:
            listed, self._settings_read = settings.load(self._settings_file).peers, modified
            self._links = {peer.name: self._links.get(peer.name) or _Link(peer) for peer in listed}
            for peer in listed:
                if (link := self._links[peer.name]).peer != peer:
                    link.peer, link.failures, link.due = peer, 0, 0
            self._stirred.set()

    async def listed(self, drop: str | None = None) -> list[methods.Peer]:
        self.follow_settings()
        if drop:
            self._errors.pop(drop, None)
            await self._store.write(lambda db: peers.drop(db, drop))
        found = await self._store.read(lambda db: peers.listed(db, list(self._links)))
        return [msgspec.structs.replace(each, error=self._errors.get(each.name)) for each in found]

    async def exchange(self, name: str | None, *, dry_run: bool, old_erasures: bool) -> Exchanged:
        """A peer that fails does not keep the others from their turn."""
        self._read_settings()
        if name and name not in self._links:
            raise NotFound(
                f"no peer in the settings is named {name!r}; one that calls this machine begins itself"
            )
        links = [link for link in self._links.values() if name in (None, link.peer.name)]
        total, failed = Exchanged(), list[str]()
        if links:
            await self._parts.recorder.catch_up(CATCH_UP_SECONDS)
        # What a later peer brings goes on to the earlier ones.
        for link in links if dry_run else [*links, *reversed(links[:-1])]:
            if link not in links:
                continue
            try:
                add(
                    total,
                    await (self._preview(link) if dry_run else self._exchange(link, True, old_erasures)),
                )
            except Unavailable as error:
                failed.append(str(error))
                links = [other for other in links if other is not link]
        if failed:
            raise Unavailable("; ".join(failed))
        return total

    @contextlib.asynccontextmanager
    async def _meeting(self, link: _Link) -> AsyncIterator[tuple[Meeting, Side]]:
        name = link.peer.name
        try:
            async with self._connect(link.peer) as there:
                yield await Meeting.of(Local(self._parts, self._blank, name), there), there
        except Exception as error:
            link.due = next_try(link.failures)
            link.failures += 1
            self._errors[name] = cause = cause_of(f"exchanging with {name}", error)
            raise Unavailable(f"the exchange with the peer {name!r} failed: {cause}") from error

    async def _preview(self, link: _Link) -> Exchanged:
        async with self._meeting(link) as (meeting, _):
            shown = await meeting.preview(link.peer.name)
        return Exchanged(
            sent=sum(shown.there.offered.values()),
            received=sum(shown.here.offered.values()),
            erased=shown.here.erased + shown.there.erased,
            previews=[shown],
        )

    async def _exchange(self, link: _Link, asked_for: bool, old_erasures: bool = False) -> Exchanged:
        name = link.peer.name
        async with link.turn:
            async with self._meeting(link) as (meeting, _):
                if meeting.is_first and not asked_for:
                    _require_harmless(await meeting.preview(name))
                with self._progress.meter("exchange", self._parts.settings.user) as meter:
                    result = await meeting.exchange(meter, old_erasures=old_erasures)
            link.failures, link.due, link.head = 0, time.monotonic() + link.peer.seconds, meeting.complete
            self._errors.pop(name, None)
        return result

    async def _try(self, link: _Link) -> None:
        with contextlib.suppress(Unavailable):  # `peers` shows it.
            await self._exchange(link, asked_for=False)

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: self._stir())
        return task

    async def keep_exchanging(self) -> None:
        """Soon after a change, and on a timer for the changes that were made there."""
        try:
            while True:
                self._stirred.clear()
                waits = []
                if idle := [each for each in self._links.values() if each.peer.automatic]:
                    head = await self._store.read(feed.head)
                    for link in (each for each in idle if not each.task or each.task.done()):
                        if (wait := link.wait(head)) <= 0:
                            link.task = self._start(self._try(link))
                        else:
                            waits.append(wait)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._stirred.wait(), min(waits, default=None))
                    await asyncio.sleep(SOON_SECONDS)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Answers a peer until it hangs up. Its first error ends the exchange."""
        lines, here = Lines(reader, writer), Local(self._parts, self._blank)
        writer.write(wire.PEER_GREETING)
        self._callers += 1
        try:
            while True:
                request = await lines.receive(protocol.AnyRequest)
                if self._callers > MOST_CALLERS:
                    raise Unavailable(f"more than {MOST_CALLERS} peers are calling at once")
                await lines.send(Reply(await here.ask(request)))
                if isinstance(request, protocol.Confirm) and here.peer:
                    self._errors.pop(here.peer.machine or "", None)
        except (ConnectionError, TimeoutError):
            failures.log.debug("a peer went away")
        except Exception as error:  # noqa: BLE001 - reported to the peer, and by `peers`
            cause = cause_of("answering a peer", error)
            if here.peer and here.peer.machine:
                self._errors[here.peer.machine] = cause
            await lines.send(Reply(error=cause))
        finally:
            self._callers -= 1

    async def pass_on(self, receipt: Receipt, texts: list[Blank]) -> None:
        """After an erasure here. It fills in what the receipt says of peers."""
        self.follow_settings()
        names = list(self._links)
        if receipt.dry_run:
            receipt.waiting = [name for name, _ in await self._store.read(lambda db: peers.stores(db, names))]
            return
        for text in texts:
            receipt.unsearched += await self._hand_on(text)
        reachable = [each for each in self._links.values() if each.peer.name not in receipt.unsearched]
        if tries := [self._start(self._try(link)) for link in reachable if link.peer.automatic]:
            await asyncio.wait(tries, timeout=RECEIPT_SECONDS)
        receipt.waiting = await self._store.read(lambda db: peers.waiting(db, names))

    async def _blank(self, request: Blank) -> list[str]:
        """What a peer's user has asked to forget there."""
        chosen = self._parts.settings

        def plan(db: Db) -> Plan:
            hidden = () if request.in_private else tuple(wings.private(db))
            visibility = Visibility(user=request.user or chosen.user, owner=chosen.user, hidden=hidden)
            size = chosen.chunking.size
            return by_text.plan(
                db, visibility, request.text, request.wing, size, any_spelling=request.any_spelling
            )

        if not request.text.strip():
            raise InvalidParams("the text to forget is blank")
        await self._parts.recorder.catch_up(CATCH_UP_SECONDS)
        await self._parts.eraser.erase(plan)
        return await self._hand_on(request)

    async def _hand_on(self, request: Blank) -> list[str]:
        """Has every peer that answers forget the text. Returns the names of those, however far off, that did not."""
        names = list(self._links)
        own, known = await self._store.read(lambda db: (keys.place(db), peers.stores(db, names)))
        if not known or own in request.asked:
            return []
        passed = msgspec.structs.replace(request, asked=[*request.asked, own])
        due = [name for name, store in known if store is None or keys.message_id(store) not in request.asked]
        reached, beyond = list[str](), list[str]()

        async def hand(link: _Link) -> None:
            with contextlib.suppress(Unavailable, TimeoutError):  # The receipt names it.
                async with asyncio.timeout(SEARCH_SECONDS), self._meeting(link) as (meeting, there):
                    if meeting.theirs.store not in request.asked:
                        beyond.extend(await there.ask(passed))
                    reached.append(link.peer.name)

        await asyncio.gather(*(hand(link) for name, link in self._links.items() if name in due))
        missed = [name for name in due if name not in reached]
        searched = [name for name, _ in known if name not in missed]
        await self._store.write(lambda db: peers.note_search(db, len(request.text), searched, missed))
        return list(dict.fromkeys(missed + beyond))


def next_try(earlier_failures: int) -> float:
    return time.monotonic() + RETRY_SECONDS[min(earlier_failures, len(RETRY_SECONDS) - 1)]


def cause_of(doing: str, error: Exception) -> str:
    """A refusal may repeat what a peer sent, so it is not logged."""
    return str(error) if isinstance(error, TallboyError) else failures.report(doing, error)


def _require_harmless(shown: methods.Preview) -> None:
    """A `flush` that a new machine once ran must not sweep away a history that it never saw."""
    if shown.here.swept or shown.there.swept:
        raise InvalidParams(
            f"a first exchange would erase {shown.here.erased:,} items here and {shown.there.erased:,} there, "
            f"which the other store's `flush` or `forget` selects. Run `tallboy exchange {shown.peer}` to go ahead"
        )


def add(total: Exchanged, part: Exchanged) -> None:
    total.sent += part.sent
    total.received += part.received
    total.erased += part.erased
    total.problems += part.problems
    total.previews += part.previews
