"""The daemon as a member of a hub: when it exchanges, and how that has gone. The driver is imported only for a hub."""

import asyncio
import contextlib
import importlib
import time
from collections.abc import AsyncIterator, Sequence
from functools import partial

from tallboy import paths, settings
from tallboy.errors import InvalidParams, NotFound, SettingsError, TallboyError, Unavailable
from tallboy.methods.hub import HubStatus, HubWing
from tallboy.methods.peers import Exchanged
from tallboy.methods.reading import Found, Search
from tallboy.records import Receipt
from tallboy.settings import Hub
from tallboy_daemon.hub import places
from tallboy_daemon.hub.copies import Copies
from tallboy_daemon.peers.local import CATCH_UP_SECONDS, Parts
from tallboy_daemon.peers.network import RECEIPT_SECONDS, SEARCH_SECONDS, SOON_SECONDS, cause_of, next_try
from tallboy_daemon.peers.protocol import Blank
from tallboy_daemon.runtime import times
from tallboy_daemon.runtime.progress import Progress
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure.receipts import ON_HUB
from tallboy_daemon.store.exchange.sharing import Sharing
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.index.vectors import Vectors
from tallboy_daemon.store.tables import feed, teammates, wings
from tallboy_daemon.store.tables.feed import Cursor

NAME = "hub"
"""Among the peers of a receipt or an exchange."""
ANSWER_SECONDS = 30
NO_HUB = "the settings name no hub. `tallboy hub share WING --url URL` or `tallboy hub follow` joins one"
PRIVATE = (
    "it is private, so it is neither shared nor followed. `tallboy hub leave` takes it out of the settings"
)


class Member:
    def __init__(self, parts: Parts, progress: Progress) -> None:
        self._parts, self._store, self._progress = parts, parts.store, progress
        self._owner, self._settings, self._settings_file = (
            parts.settings.user,
            parts.settings.hub,
            paths.config_file(),
        )
        self._turn, self._stirred = asyncio.Lock(), asyncio.Event()
        self._failures, self._due = 0, 0.0
        self._confirmed = -1
        """How much of the feed the hub has."""
        self._last: int | None = None
        self._error: str | None = None
        self._tries: set[asyncio.Task[bool]] = set()
        """They go on after the receipt that waited for them."""
        self._store.on_write(self._stir)

    def _stir(self) -> None:
        if self._settings:
            self._stirred.set()

    def follow_settings(self) -> Hub | None:
        """They change without a restart. `doctor` reports a file that is half edited."""
        with contextlib.suppress(SettingsError):
            if (chosen := settings.load(self._settings_file).hub) != self._settings:
                self._settings, self._failures, self._due = chosen, 0, 0
                self._stirred.set()
        return self._settings

    @property
    def last_error(self) -> str | None:
        return self._error if self._settings else None

    def _require_settings(self) -> Hub:
        if not (chosen := self.follow_settings()):
            raise InvalidParams(NO_HUB)
        return chosen

    @contextlib.asynccontextmanager
    async def _reaching(self, doing: str, seconds: float | None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                await asyncio.to_thread(importlib.import_module, f"{__package__}.connecting")
                yield
        except TimeoutError:
            raise Unavailable(f"{doing} failed: it did not answer in {seconds} seconds") from None
        except Unavailable as error:
            raise Unavailable(f"{doing} failed: {error}") from None

    async def exchange(self) -> Exchanged:
        self._require_settings()
        await self._parts.recorder.catch_up(CATCH_UP_SECONDS)
        return await self._exchange()

    async def _exchange(self, texts: Sequence[Blank] = ()) -> Exchanged:
        async with self._turn:
            chosen, result = self.follow_settings(), Exchanged()
            found = await self._drop_unwanted(chosen, result)
            if not chosen:
                return result
            head = await self._store.read(feed.head)
            try:
                async with self._reaching("the exchange with the hub", None):
                    from tallboy_daemon.hub import exchanging

                    with self._progress.meter("exchange", self._owner):
                        await exchanging.exchange(self._parts, chosen, found, texts, result)
            except Exception as error:
                self._due = next_try(self._failures)
                self._failures += 1
                self._error = cause_of("exchanging with the hub", error)
                raise Unavailable(self._error) from error
            self._failures, self._due, self._error = 0, time.monotonic() + chosen.seconds, None
            self._confirmed, self._last = head, times.now()
            return result

    async def _drop_unwanted(self, chosen: Hub | None, result: Exchanged) -> dict[places.Place, int]:
        """The copies of wings that the settings no longer name. It needs no hub. Returns the others."""
        prepare = partial(places.prepare, owner=self._owner, settings=chosen)
        found = await self._store.write(prepare, durable=False) if chosen else {}
        for name in set(await self._store.read(teammates.copied)).difference(each.hub_wing for each in found):
            result.erased += await Copies(self._parts).drop(name)
        return found

    async def _try(self, texts: Sequence[Blank] = ()) -> bool:
        with contextlib.suppress(Unavailable):  # `hub` shows it.
            await self._exchange(texts)
            return True
        return False

    async def keep_exchanging(self) -> None:
        """Soon after a change, and on a timer for the teammates' changes."""
        while True:
            self._stirred.clear()
            wait = None
            if not self._settings:
                async with self._turn:
                    await self._drop_unwanted(self._settings, Exchanged())
            elif self._settings.automatic:
                changed = not self._failures and await self._store.read(feed.head) != self._confirmed
                if changed or self._due <= time.monotonic():
                    await self._try()
                wait = max(self._due - time.monotonic(), 0)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stirred.wait(), wait)
                await asyncio.sleep(SOON_SECONDS)

    async def pass_on(self, receipt: Receipt, texts: Sequence[Blank]) -> None:
        """After an erasure of the owner's items. It fills in what the receipt says of the hub."""
        if not await self._store.read(teammates.has_sent):
            return
        chosen = self.follow_settings()
        if chosen and not receipt.dry_run and (texts or chosen.automatic):
            self._tries.add(attempt := asyncio.create_task(self._try(texts)))
            attempt.add_done_callback(self._tries.discard)
            await asyncio.wait([attempt], timeout=SEARCH_SECONDS if texts else RECEIPT_SECONDS)
            if texts and not (attempt.done() and attempt.result()):
                receipt.unsearched.append(NAME)
        confirmed = Cursor(complete=self._confirmed)
        is_due = receipt.dry_run or not await self._store.read(lambda db: feed.covers_erasures(db, confirmed))
        # A hub that was taken out of the settings keeps what it had.
        if is_due if chosen else ON_HUB in receipt.remaining:
            receipt.waiting.append(NAME)

    async def status(self) -> HubStatus:
        if not (chosen := self.follow_settings()):
            return HubStatus()

        def read(db: Db) -> tuple[list[HubWing], str | None]:
            found = [
                HubWing(
                    name=place.name,
                    hub_wing=place.hub_wing,
                    shared=place.shared,
                    copied=teammates.count_copied(db, place.hub_wing),
                    problem=PRIVATE if places.is_private(db, self._owner, place) else None,
                )
                for place in places.of(chosen)
            ]
            return found, vectors.space(db)

        found, space = await self._store.read(read)
        last = None if self._last is None else times.to_datetime(self._last)
        status = HubStatus(configured=True, wings=found, last=last, last_error=self._error)
        try:
            async with self._reaching("reaching the hub", ANSWER_SECONDS):
                from tallboy_daemon.hub import exchanging

                await exchanging.look(chosen, status, space)
        except TallboyError as error:
            status.error = str(error)
        return status

    async def offered(self, visibility: Visibility, name: str) -> dict[str, int]:
        """What sharing the wing would send. It reaches no hub."""
        chosen = self.follow_settings() or Hub(url="none yet")
        await self._parts.recorder.catch_up(CATCH_UP_SECONDS)

        def count(db: Db) -> dict[str, int]:
            if not (wing := visibility.own_wing(db, name)):
                raise NotFound(f"no wing is named {name!r}. `tallboy wings` lists them")
            if wings.is_private(db, wing):
                raise InvalidParams(f"the wing {name!r} is private, and so is never shared")
            return dict(Sharing(db, self._owner, wing, name, chosen).offered())

        return await self._store.read(count)

    async def search(self, visibility: Visibility, params: Search, vector: Vectors | None) -> Found:
        chosen = self._require_settings()
        async with self._reaching("the search of the hub", ANSWER_SECONDS):
            from tallboy_daemon.hub import searching

            return await searching.search(self._store, visibility, chosen, params, vector)
