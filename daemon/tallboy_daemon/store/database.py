"""The open store: one writing connection and a few readers, each on its own thread."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

import apsw
import sqlite_vec

from tallboy.errors import StoreError
from tallboy_daemon.store import schema
from tallboy_daemon.store.sql import Db

T = TypeVar("T")

READERS = 4
PAGE_BYTES = 8192  # Drawers fill these better than the default's 4096.
WAL_KEPT_BYTES = 16 << 20


def connect(path: str, flags: int) -> Db:
    db = apsw.Connection(path, flags)
    db.set_busy_timeout(10_000)
    db.enable_load_extension(True)
    db.load_extension(sqlite_vec.loadable_path())
    db.enable_load_extension(False)
    db.pragma("temp_store", "memory")  # Temporary files would hold text outside our folder.
    return db


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turns the troubles of a disk into errors that say what to do."""
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise StoreError(
            f"the store {path} is damaged ({error}). Tallboy will not replace it. Stop the daemon, keep a copy "
            "of that folder, and restore a backup or salvage it with `sqlite3 tallboy.db .recover`."
        ) from error
    except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.BusyError) as error:
        raise StoreError(
            f"cannot use the store {path}: {error}. Check that its disk has room and is writable, and that no "
            "other program holds it; recording then resumes by itself."
        ) from error


class Store:
    def __init__(self, path: str) -> None:
        self.path = path
        with explained(path):
            self._db = self._open()
        self._writer = ThreadPoolExecutor(1, "writer")
        self._readers = ThreadPoolExecutor(READERS, "reader")
        self._reading: dict[int, Db] = {}

    def _open(self) -> Db:
        db = connect(self.path, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)
        # Closing would otherwise move the WAL into a store that we then refuse.
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        schema.check(db)
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
        db.pragma("page_size", PAGE_BYTES)
        db.pragma("journal_mode", "wal")
        db.pragma("journal_size_limit", WAL_KEPT_BYTES)
        db.pragma("secure_delete", "on")
        db.pragma("foreign_keys", "on")
        db.pragma("cache_size", -16_000)
        schema.migrate(db)
        return db

    async def read(self, work: Callable[[Db], T]) -> T:
        """Run `work` on one snapshot. Never waits for the writer."""
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._read, work)

    def _read(self, work: Callable[[Db], T]) -> T:
        thread = threading.get_ident()
        with explained(self.path):
            if thread not in self._reading:
                self._reading[thread] = connect(self.path, apsw.SQLITE_OPEN_READONLY)
            with self._reading[thread] as db:
                result = work(db)
        return result

    async def read_apart(self, work: Callable[[Db], T]) -> T:
        """Like `read`, on a connection of its own: it trusts no cached page, and its temporary tables end with it."""

        def run() -> T:
            with explained(self.path), closing(connect(self.path, apsw.SQLITE_OPEN_READONLY)) as db:
                self._reading[id(db)] = db
                try:
                    db.execute("BEGIN")
                    return work(db)
                finally:
                    del self._reading[id(db)]

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    async def write(self, work: Callable[[Db], T], *, durable: bool = True) -> T:
        """Run `work` in one transaction. Work that is redone after a power cut need not be `durable`."""

        def transaction(db: Db) -> T:
            db.pragma("synchronous", "full" if durable else "normal")
            db.execute("BEGIN IMMEDIATE")
            try:
                result = work(db)
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")
            return result

        return await self.maintain(transaction)

    async def maintain(self, work: Callable[[Db], T]) -> T:
        """Run `work` on the writing connection, outside any transaction."""

        def run() -> T:
            with explained(self.path):
                return work(self._db)

        return await asyncio.get_running_loop().run_in_executor(self._writer, run)

    def size(self) -> int:
        return sum(os.path.getsize(file) for file in (self.path, f"{self.path}-wal") if os.path.exists(file))

    def close(self) -> None:
        for db in list(self._reading.values()):
            db.interrupt()
        self._readers.shutdown(cancel_futures=True)
        self._writer.shutdown(cancel_futures=True)
        for db in (*self._reading.values(), self._db):
            db.close()
