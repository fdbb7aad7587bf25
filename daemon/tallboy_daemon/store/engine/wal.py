"""The write-ahead log, which SQLite lets grow for as long as readers overlap."""

import contextlib
import os
from collections.abc import Callable

import apsw
import numpy as np

from tallboy_daemon.store.engine.sql import Db

KEPT_BYTES = 16 << 20
CHECKPOINT_PAGES = 2000
WAITS_MS = 5000
TRY_MS = 50

_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_FRAMES_AT_ONCE = 256


def path(store: str) -> str:
    """It lies beside the file that a link leads to."""
    return f"{os.path.realpath(store) if os.path.islink(store) else store}-wal"


def size(store: str) -> int:
    try:
        return os.path.getsize(path(store))
    except FileNotFoundError:
        return 0


def is_due(db: Db, from_pages: int) -> bool:
    logged, moved = _counts(db)
    return logged >= from_pages and moved < logged


def _counts(db: Db) -> tuple[int, int]:
    """How many pages it holds, and how many of them are in the store's file too."""
    _, logged, moved = db.execute("PRAGMA main.wal_checkpoint(NOOP)").get
    return logged, moved


def pages(db: Db) -> list[int]:
    """The numbers of the pages that it holds, in rising order. See https://sqlite.org/fileformat2.html#wal_file_format."""
    frame = np.dtype([("page", ">u4"), ("rest", f"V{_FRAME_HEADER_BYTES - 4 + db.pragma('page_size')}")])
    found, (logged, _) = set[int](), _counts(db)
    with open(path(db.filename), "rb") as file:
        file.seek(_HEADER_BYTES)
        for done in range(0, logged, _FRAMES_AT_ONCE):
            frames = file.read(min(_FRAMES_AT_ONCE, logged - done) * frame.itemsize)
            found.update(np.frombuffer(frames, frame)["page"].tolist())
    return sorted(found)


def checkpoint(db: Db, mode: int, wait_ms: int) -> bool:
    """On the writing connection, outside a transaction. False if a reader or another writer kept it waiting.

    In short tries: SQLite waits for a reader's slot to be vacant, even once newer readers have taken it over.
    """
    usual = db.pragma("busy_timeout")
    db.set_busy_timeout(min(wait_ms, TRY_MS))
    try:
        for _ in range(max(wait_ms // TRY_MS, 1)):
            with contextlib.suppress(apsw.BusyError):
                db.wal_checkpoint("main", mode)
                return True
        return False
    finally:
        db.set_busy_timeout(usual)


class Trimmer:
    """Behind a reader that outlasts `WAITS_MS`, it waits for the WAL to double: each try holds up the writer."""

    def __init__(self, empty: Callable[[Db, int], bool]) -> None:
        self._empty, self._failed_at = empty, 0

    def trim(self, db: Db) -> None:
        if (now := size(db.filename)) <= KEPT_BYTES:
            self._failed_at = 0
        elif now > 2 * self._failed_at and not self._empty(db, WAITS_MS):
            self._failed_at = now
