"""Has logs prepared ahead of the writer, and hands their parts over in order.

During a backfill, worker processes prepare the next logs. The daemon itself prepares a part whenever the writer
has none, so no core idles, a live log waits for no worker, and nothing depends on one.
"""

import asyncio
from bisect import insort
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from copy import deepcopy
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from tallboy.settings import Settings
from tallboy_daemon.recording import batches, workers
from tallboy_daemon.recording.batches import Order, Part
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.workers import Lost, Worker
from tallboy_daemon.runtime.failures import log

BACKFILL_BYTES = 8 << 20
"""Less is read sooner than a worker has started. A single log of this size is large."""
AHEAD_LOGS = 32
AHEAD_WEIGHT = 3 << 20
"""About the characters that may wait for the writer."""
TOGETHER_WEIGHT = 500_000
"""Of parts that share a transaction, for which a live log may have to wait."""
MESSAGE_WEIGHT = 500
MOST_BEGUN = 4
"""How many logs the daemon keeps open, such as those that a newer one overtook."""
REQUESTS = 2
"""For each worker at once, so that it never waits for the next."""

_rank = attrgetter("rank")


class Queued:
    """One reading of a log. It can be dropped at any time, and goes on from the last part that was taken."""

    def __init__(self, path: str, rank: Any, unread: int, begin: Callable[[], Awaitable[Order]]) -> None:
        """The lowest `rank` goes first, and no two are equal. `unread` is in bytes."""
        self.path, self.rank, self.unread, self.begin = path, rank, unread, begin
        self.order: Order | None = None
        self.reader: Worker | Iterator[Part] | None = None
        self.parts: deque[tuple[Part | Exception | None, int]] = deque()
        """Each with its weight. None or an exception is the last."""
        self.weight = 0
        self.is_busy = self.has_ended = self.stays_here = self.had_a_turn = False

    @property
    def is_begun(self) -> bool:
        return bool(self.order or self.parts)

    def take(self) -> Part | None:
        """None at the end. Raises what reading it has raised."""
        part, weight = self.parts.popleft()
        self.weight -= weight
        self.had_a_turn = True
        if isinstance(part, Exception):
            raise part
        if part and self.order:
            self.order = replace(self.order, cursor=deepcopy(part[0].cursor))
        return part

    def hold(self, part: Part | Exception | None) -> None:
        prepared = part[1] if isinstance(part, tuple) else ()
        weight = sum(len(m.text) + MESSAGE_WEIGHT for each in prepared for m in each.messages)
        self.parts.append((part, weight + MESSAGE_WEIGHT))
        self.weight += weight + MESSAGE_WEIGHT
        if not isinstance(part, tuple):
            self.has_ended = True
            self.close()

    def close(self) -> None:
        if isinstance(self.reader, Worker):
            self.reader.close(id(self))
        self.reader = None

    def drop(self) -> None:
        self.close()
        self.parts.clear()
        self.weight, self.has_ended = 0, False


class ReadAhead:
    def __init__(self, settings: Settings, chunker: Chunker) -> None:
        self._settings, self._chunker = settings, chunker
        self._queue: list[Queued] = []
        self._begun: set[Queued] = set()
        self._unread = 0
        self._changed = asyncio.Event()
        self._helping: list[asyncio.Task[None]] | None = None
        """None outside a backfill."""

    def add(self, queued: Queued) -> None:
        insort(self._queue, queued, key=_rank)
        self._unread += queued.unread
        self._announce()

    def remove(self, queued: Queued) -> None:
        self._queue.remove(queued)
        self._unread -= queued.unread
        self._begun.discard(queued)
        queued.drop()
        self._announce()

    def bring_forward(self, queued: Queued, rank: Any) -> None:
        """Only before its first turn: a long log that keeps growing would hold up all others."""
        if rank < queued.rank and not queued.had_a_turn:
            self._queue.remove(queued)
            queued.rank = rank
            insort(self._queue, queued, key=_rank)
            self._announce()

    async def first(self) -> Queued:
        """The log whose turn it is, once it has something to `take`."""
        while True:
            if not self._queue and self._helping is not None:
                await self.stop_workers()
            if self._helping is None and self._unread >= BACKFILL_BYTES:
                self._helping = [asyncio.create_task(self._help()) for _ in range(workers.wanted())]
            if self._queue and self._queue[0].parts:
                asyncio.get_running_loop().call_soon(self._announce)  # There is room for more.
                return self._queue[0]
            if queued := next(filter(self._is_ours, self._near()), None):
                await self._fetch(queued, None)
            else:
                await self._changed.wait()

    def ready(self) -> Iterator[Queued]:
        """After `first`: each log once for every part that may be stored with that one. `take` it in between."""
        total = 0
        for queued in self._queue[:AHEAD_LOGS]:
            while queued.parts:
                part, weight = queued.parts[0]
                if total and (total + weight > TOGETHER_WEIGHT or isinstance(part, Exception)):
                    return
                total += weight
                yield queued
            if not queued.has_ended:
                return

    async def stop_workers(self) -> None:
        helping, self._helping = self._helping or [], None
        for task in helping:
            task.cancel()
        await asyncio.gather(*helping, return_exceptions=True)

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    def _near(self) -> Iterator[Queued]:
        """The logs of which more may be prepared now. A large one waits for its turn: it may be one document."""
        weight = 0
        for queued in self._queue[:AHEAD_LOGS]:
            weight += queued.weight
            if weight >= AHEAD_WEIGHT or (queued.unread >= BACKFILL_BYTES and queued is not self._queue[0]):
                return
            if not (queued.is_busy or queued.has_ended):
                yield queued

    def _is_ours(self, queued: Queued) -> bool:
        # Only a worker's parts are copies, which its reading on cannot change.
        if queued.parts or isinstance(queued.reader, Worker):
            return False
        if queued.reader:
            return True
        if queued is not self._queue[0]:
            return len(self._open_here()) < MOST_BEGUN
        return not self._is_for_workers(queued) or all(task.done() for task in self._helping or ())

    def _is_for_workers(self, queued: Queued) -> bool:
        return not queued.stays_here and (queued is not self._queue[0] or queued.unread >= BACKFILL_BYTES)

    def _open_here(self) -> list[Queued]:
        return [queued for queued in self._begun if isinstance(queued.reader, Iterator)]

    async def _help(self) -> None:
        """A worker that is lost is not replaced during this backfill, since a log may be the cause."""
        worker = None
        try:
            worker = Worker()
            await worker.greet(self._settings)
            asked: list[Queued] = []
            await asyncio.gather(*(self._keep_busy(worker, asked) for _ in range(REQUESTS)))
        except (OSError, Lost) as error:
            log.warning("reading logs without a worker, which could not start: %s", error)
        finally:
            if worker:
                worker.stop()
                for queued in self._begun:
                    if queued.reader is worker:
                        queued.drop()
            asyncio.get_running_loop().call_soon(self._announce)

    async def _keep_busy(self, worker: Worker, asked: list[Queued]) -> None:
        def is_its(queued: Queued) -> bool:
            if queued.reader:
                return queued.reader is worker
            # It answers in order, so a live log would wait for an older one.
            return self._is_for_workers(queued) and all(other.rank < queued.rank for other in asked)

        while worker.is_alive:
            if queued := next(filter(is_its, self._near()), None):
                asked.append(queued)
                await self._fetch(queued, worker)
                asked.remove(queued)
            else:
                await self._changed.wait()

    async def _fetch(self, queued: Queued, worker: Worker | None) -> None:
        queued.is_busy = True
        self._begun.add(queued)
        try:
            order = queued.order = queued.order or await queued.begin()
            if worker:
                is_new, queued.reader = not queued.reader, worker
                queued.hold(await worker.next(id(queued), order if is_new else None))
            else:
                if not isinstance(queued.reader, Iterator):
                    queued.reader = batches.read(order, self._settings, self._chunker)
                    self._make_room()
                queued.hold(await asyncio.to_thread(next, queued.reader, None))
        except Lost as error:
            log.warning("reading %s without its worker: %s", queued.path, error)
            queued.stays_here = True
            queued.drop()
        except Exception as error:  # noqa: BLE001 - `take` raises it in its turn
            queued.hold(error)
        finally:
            queued.is_busy = False
            self._make_room()
            self._announce()

    def _make_room(self) -> None:
        """Drops the logs that newer ones have overtaken, as far as they hold too much."""
        weight = opened = 0
        for number, queued in enumerate(sorted(self._begun, key=_rank)):
            opened += isinstance(queued.reader, Iterator)
            is_over = weight > 2 * AHEAD_WEIGHT or number > 2 * AHEAD_LOGS
            weight += queued.weight
            if not queued.is_busy and (
                is_over or (opened > MOST_BEGUN and isinstance(queued.reader, Iterator))
            ):
                queued.drop()
                self._begun.remove(queued)
