"""The write-ahead log, which SQLite lets grow for as long as readers overlap."""

import os

import apsw

from tallboy_daemon.store.sql import Db

KEPT_BYTES = 16 << 20
PATIENCE_MS = 250


def size(store: str) -> int:
    try:
        return os.path.getsize(f"{store}-wal")
    except FileNotFoundError:
        return 0


def empty(db: Db, patience_ms: int) -> bool:
    """On the writing connection, outside a transaction. False if a reader still needs the old pages."""
    usual = db.pragma("busy_timeout")
    db.set_busy_timeout(patience_ms)
    try:
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    except apsw.BusyError:
        return False
    finally:
        db.set_busy_timeout(usual)
    return True


class Trimmer:
    """Behind a long reader it tries only now and then, since each try holds up the writer."""

    def __init__(self) -> None:
        self._tried_at = 0

    def trim(self, db: Db) -> None:
        now = size(db.filename)
        self._tried_at = min(self._tried_at, now)
        if now > max(KEPT_BYTES, self._tried_at + KEPT_BYTES // 4):
            self._tried_at = now
            empty(db, PATIENCE_MS)
