"""The write-ahead log, which SQLite lets grow for as long as readers overlap."""

import contextlib
import os

import apsw

from tallboy_daemon.store.engine.sql import Db

KEPT_BYTES = 16 << 20
WAITS_MS = 5000
TRY_MS = 50


def size(store: str) -> int:
    try:
        return os.path.getsize(f"{store}-wal")
    except FileNotFoundError:
        return 0


def empty(db: Db, wait_ms: int) -> bool:
    """On the writing connection, outside a transaction. False if a reader still needs the old pages.

    In short tries: SQLite waits for a reader's slot to be vacant, even once newer readers have taken it over.
    """
    usual = db.pragma("busy_timeout")
    db.set_busy_timeout(min(wait_ms, TRY_MS))
    try:
        for _ in range(max(wait_ms // TRY_MS, 1)):
            with contextlib.suppress(apsw.BusyError):
                db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
                return True
        return False
    finally:
        db.set_busy_timeout(usual)


class Trimmer:
    """Behind a reader that outlasts `WAITS_MS`, it waits for the WAL to double: each try holds up the writer."""

    def __init__(self) -> None:
        self._failed_at = 0

    def trim(self, db: Db) -> None:
        if (now := size(db.filename)) <= KEPT_BYTES:
            self._failed_at = 0
        elif now > 2 * self._failed_at and not empty(db, WAITS_MS):
            self._failed_at = now
