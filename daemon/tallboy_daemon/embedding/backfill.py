"""Gives items their vectors in the background, newest first, and embeds queries."""

import asyncio
import contextlib
import time
from collections.abc import Collection
from importlib.util import find_spec

from tallboy.errors import StoreError, TallboyError, Unavailable
from tallboy.methods.recording import EmbedderStatus
from tallboy.settings import Settings
from tallboy_daemon.embedding import providers
from tallboy_daemon.embedding.base import Busy, Embedder, EmbedderError, TextFailed, Vectors
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.runtime.failures import log, on_own_thread
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index import vectors

RETRY_SECONDS = (1, 2, 5, 10, 30, 60)
FIRST_LOAD_SECONDS = 3
"""So soon after the start, a query waits for the model rather than go without."""
SOON_SECONDS = 1
ANNOUNCE_SECONDS = 1


class Embeddings:
    def __init__(self, store: Store, settings: Settings, events: Events) -> None:
        self._store, self._settings, self._events = store, settings, events
        self._embedder = embedder = providers.create(settings.embedding)
        self.status = EmbedderStatus(
            provider=settings.embedding.provider,
            model=embedder.model if embedder else None,
            state="loading" if embedder else "off",
        )
        self._patient_until, self._announced = time.monotonic() + FIRST_LOAD_SECONDS, 0.0
        self._work, self._retry, self._progress = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._failures, self._latest_failure = 0, TallboyError()

    def wake(self) -> None:
        """There are new items."""
        self._work.set()

    async def pending(self, user: str | None = None) -> int:
        return await self._store.read(lambda db: vectors.count_waiting(db, user)) if self._embedder else 0

    async def query(self, text: str) -> Vectors | None:
        """None when there is no embedder to ask."""
        if self.status.state == "loading" and (patience := self._patient_until - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._progress.wait(), patience)
        if not self._embedder or self.status.state != "ready":
            return None
        try:
            return await asyncio.to_thread(self._embedder.embed_query, text)
        except TextFailed as error:
            log.info("a search went by keyword: %s", error)
            return None
        except EmbedderError as error:
            self._fail(error)
            return None

    async def embed_now(self, items: Collection[int]) -> bool:
        """Embed these items ahead of the queue. False if they must wait for an embedder."""
        while self.status.state in ("loading", "downloading"):
            await self._progress.wait()
        if not self._embedder or self.status.state != "ready":
            return False
        try:
            while await self._embed_batch(self._embedder, items):
                pass
        except EmbedderError as error:
            self._fail(error)
            return False
        except StoreError as error:  # The items themselves are stored, and the queue has them.
            self._postpone(error)
            return False
        return True

    async def embed_soon(self, items: Collection[int]) -> None:
        """Give these items a moment to get their vectors, so that a search right after a write has them."""
        self.wake()
        if self.status.state == "ready" or time.monotonic() < self._patient_until:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.embed_now(items), SOON_SECONDS)

    async def drain(self) -> None:
        """Return when no item waits for a vector."""
        failures = self._failures
        self._retry.set()
        self._work.set()
        while self._embedder:
            progress = self._progress
            if self.status.state == "ready" and not await self._store.read(lambda db: vectors.waiting(db, 1)):
                return
            if self._failures > failures:
                raise self._latest_failure
            await progress.wait()

    async def run(self) -> None:
        attempts = 0
        while embedder := self._embedder:
            wait = 0.0
            try:
                self._retry.clear()
                if self.status.state != "ready":
                    await self._load(embedder)
                while self.status.state == "ready":
                    self._work.clear()
                    if not await self._embed_batch(embedder, None):
                        await self._work.wait()
                    attempts = 0
            except EmbedderError as error:
                wait = error.seconds if isinstance(error, Busy) else 0
                self._fail(error)
            except StoreError as error:
                if self.status.state == "ready":
                    self._postpone(error)
                else:
                    self._fail(EmbedderError(str(error)))
            except Exception as error:
                self._fail(
                    EmbedderError(f"storing vectors failed ({type(error).__name__}); see the daemon's log")
                )
                raise
            with contextlib.suppress(TimeoutError):
                back_off = RETRY_SECONDS[min(attempts, len(RETRY_SECONDS) - 1)]
                await asyncio.wait_for(self._retry.wait(), max(wait, back_off))
            attempts += 1

    async def _load(self, embedder: Embedder) -> None:
        def downloading(share: float) -> None:
            self.status.state, self.status.progress = "downloading", share

        def load() -> int:
            embedder.load(downloading)
            return int(embedder.embed(["dimension"]).shape[1])

        if not find_spec("sqlite_vec"):
            raise EmbedderError("the package sqlite-vec, which keeps the vectors, is not installed")
        dimension = await on_own_thread(load, low_priority=False)
        if not await self._store.read(lambda db: vectors.is_in_use(db, embedder.space, dimension)):
            await self._store.write(
                lambda db: vectors.use_space(db, embedder.space, dimension), durable=False
            )
        self.status.state, self.status.detail, self.status.progress = "ready", None, None
        log.info("the embedder is ready: %s", embedder.model)
        self._advance(announce=True)

    async def _embed_batch(self, embedder: Embedder, among: Collection[int] | None) -> bool:
        waiting = await self._store.read(lambda db: vectors.waiting(db, embedder.batch_size, among))
        if not waiting:
            self._advance(announce=True)
            return False
        texts = {entry.text_id: entry.text for entry in waiting if entry.text is not None}

        def embed() -> dict[int, bytes]:
            made = embedder.embed(list(texts.values()))
            return dict(zip(texts, map(vectors.quantise, made), strict=True))

        made = await on_own_thread(embed, low_priority=among is None) if texts else {}

        def save(db: Db) -> None:
            vectors.fold(
                db, vectors.save(db, [entry.item for entry in waiting], made), self._settings.chunking
            )

        await self._store.write(save, durable=False)
        self._advance(announce=time.monotonic() - self._announced > ANNOUNCE_SECONDS)
        return True

    def _fail(self, error: EmbedderError) -> None:
        if isinstance(error, Busy) and error.passing and self.status.state == "ready":
            log.info("%s", error)
            return
        if self.status.detail != str(error):
            log.warning("the embedder is unavailable: %s", error)
        self.status.state, self.status.detail, self.status.progress = "unavailable", str(error), None
        self._count(Unavailable(f"the embedder is unavailable: {error}"))

    def _postpone(self, error: StoreError) -> None:
        """Vectors cannot be stored for now. Queries are still embedded."""
        log.error("storing vectors: %s", error)
        self._count(error)

    def _count(self, failure: TallboyError) -> None:
        self._failures, self._latest_failure = self._failures + 1, failure
        self._work.set()
        self._advance(announce=True)

    def _advance(self, *, announce: bool) -> None:
        """Wake all who wait for the state or the queue to change."""
        self._progress.set()
        self._progress = asyncio.Event()
        if announce:
            self._announced = time.monotonic()
            self._events.publish("embedded", self._settings.user, [])
