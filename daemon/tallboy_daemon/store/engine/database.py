"""The open store: one writing connection and a few readers, each on its own thread.

On a disk that is full or read-only from the start there is no writing connection. Reads then take turns on
the writer's thread, through one read-only connection, and each write tries to open the store again.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

import apsw

from tallboy_daemon.runtime import failures
from tallboy_daemon.store.engine import opening, scrub, wal
from tallboy_daemon.store.engine.opening import Damaged, Unusable
from tallboy_daemon.store.engine.sql import Db

T = TypeVar("T")

READERS = 4
LONG_READERS = 2
HELPERS = min((os.cpu_count() or 2) - 1, 3) or 1


def in_turn(db: Db, works: Sequence[Callable[[Db], T]]) -> list[T]:
    """`Store.share` without helpers."""
    return [work(db) for work in works]


class Store:
    def __init__(self, path: str) -> None:
        self.path = path
        self._db: Db | None = None
        self._read_only: Db | None = None
        self._reading: dict[int, Db] = {}
        self._reading_apart: set[Db] = set()
        self._trimmer = wal.Trimmer(scrub.empty_wal)
        self._scrubbed = False
        self._listeners: list[Callable[[], None]] = []
        self._damage: str | None = None
        self._unwritable: str | None = None
        try:
            with self._explained():
                self._writing()
        except Unusable as error:
            if not os.path.exists(path) or isinstance(error.__cause__, apsw.BusyError):
                raise
            self._read(lambda _: None)
        self._writer = ThreadPoolExecutor(1, "writer")
        self._readers = ThreadPoolExecutor(READERS, "reader")
        self._long_readers = ThreadPoolExecutor(LONG_READERS, "long-reader")
        self._helpers = ThreadPoolExecutor(HELPERS, "helper")

    def note_sound(self) -> None:
        """Earlier damage has been mended."""
        self._damage = None

    def problems(self) -> list[str]:
        return [problem for problem in (self._damage, None if self._db else self._unwritable) if problem]

    async def read(self, work: Callable[[Db], T]) -> T:
        """Run `work` on one snapshot. Never waits for the writer."""
        threads = self._readers if self._db else self._writer
        return await asyncio.get_running_loop().run_in_executor(threads, self._read, work)

    def _read(self, work: Callable[[Db], T]) -> T:
        with self._explained(), self._reader() as db:
            result = work(db)
        return result  # noqa: RET504 - mypy takes a connection for one that may swallow exceptions

    def share(self, db: Db, works: Sequence[Callable[[Db], T]]) -> list[T]:
        """Within a `read`, lets idle cores do some of its parts. They see its snapshot or a later one."""
        if not self._db or len(works) < 2:
            return in_turn(db, works)
        offered = [self._helpers.submit(self._read, work) for work in works]
        done = {n: works[n](db) for n in reversed(range(len(works))) if offered[n].cancel()}
        return [done[n] if n in done else each.result() for n, each in enumerate(offered)]

    def _reader(self) -> Db:
        if not self._db:
            self._read_only = self._read_only or opening.without_writing(self.path)
            return self._read_only
        if (thread := threading.get_ident()) not in self._reading:
            self._reading[thread] = opening.for_reading(self.path)
        return self._reading[thread]

    async def read_apart(self, work: Callable[[Db], T]) -> T:
        """A long `read`, on a connection of its own: it trusts no cached page, and its temporary tables end with it."""

        def run() -> T:
            connect = opening.for_reading if self._db else opening.without_writing
            with self._explained(), closing(connect(self.path)) as db:
                self._reading_apart.add(db)
                try:
                    db.execute("BEGIN")
                    return work(db)
                finally:
                    self._reading_apart.remove(db)

        threads = self._long_readers if self._db else self._writer
        return await asyncio.get_running_loop().run_in_executor(threads, run)

    async def write(self, work: Callable[[Db], T], *, durable: bool = True) -> T:
        """Run `work` in one transaction. Work that is redone after a power cut need not be `durable`."""

        def transaction(db: Db) -> T:
            if not self._reading_apart:
                self._trimmer.trim(db)
            db.pragma("synchronous", "full" if durable else "normal")
            db.execute("BEGIN IMMEDIATE")
            try:
                result = work(db)
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
            self._checkpoint(db, wal.CHECKPOINT_PAGES)
            return result

        result = await self.maintain(transaction)
        for listener in self._listeners:
            listener()
        return result

    def _checkpoint(self, db: Db, from_pages: int) -> None:
        """In place of SQLite's own, and like those no reason to fail what is committed."""
        try:
            if not self._scrubbed:
                self._scrubbed = scrub.checkpoint(db, thorough=True)
            elif wal.is_due(db, from_pages):
                scrub.checkpoint(db)
        except (apsw.Error, OSError) as error:
            failures.report("moving the write-ahead log into the store", Unusable(self.path, error))

    def on_write(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    async def maintain(self, work: Callable[[Db], T]) -> T:
        """Run `work` on the writing connection, outside any transaction."""

        def run() -> T:
            with self._explained():
                return work(self._writing())

        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    def _writing(self) -> Db:
        if not self._db:
            if self._read_only:  # Closing it later would drop this process's locks on the file.
                self._read_only.close()
                self._read_only = None
            self._db = opening.for_writing(self.path)
            self._db.wal_autocheckpoint(0)
        return self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with opening.explained(self.path):
                yield
        except Damaged as error:
            self._damage = str(error)
            raise
        except Unusable as error:
            self._unwritable = str(error)
            raise

    def size(self) -> int:
        return os.path.getsize(self.path) + wal.size(self.path)

    def close(self) -> None:
        for db in [*self._reading.values(), *self._reading_apart]:
            db.interrupt()
        for threads in (self._readers, self._helpers, self._long_readers, self._writer):
            threads.shutdown(cancel_futures=True)
        for db in filter(None, (*self._reading.values(), self._read_only)):
            db.close()
        if self._db:
            with closing(self._db):
                if self._scrubbed and not self._damage:
                    self._checkpoint(self._db, 1)
