"""Takes what a committed erasure leaves behind out of the store's files.

Old pages stay in the WAL until it is truncated. And `secure_delete` zeroes a deleted row, but when SQLite moves
rows it may leave a copy in a gap of a page, before or between its cells, long before any erasure.
So each checkpoint zeroes the gaps of the pages that it moves, which is safe because SQLite never reads them.

The file is then *sealed*: its time of modification is given a fixed fraction of a second. Any other write to it
breaks the seal, be it by another program or by a checkpoint that a kill cut short, and so does copying it. While
the seal holds, every page is clean or in the WAL. Otherwise the next start or erasure scrubs them all.

The layout is that of https://sqlite.org/fileformat2.html#b_tree_pages. An untested SQLite gets a VACUUM.
"""

import contextlib
import os
import struct
from bisect import bisect_left
from collections.abc import Iterable

import apsw

from tallboy_daemon.store.engine import raw, wal
from tallboy_daemon.store.engine.sql import Db, get_meta, set_meta

TESTED_SQLITE = {"3.51", "3.53", "3.54", "3.55"}
"""The versions whose pages and keyword index we edit. Add one if tests/daemon/{privacy,store} pass on it."""

_PENDING = "scrub_owed"
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By a b-tree page's first byte. Any other page starts with a page number, so with 0 or 1."""
_MOST_PAGES = 2 << 24
"""Beyond that, they can no longer be told apart."""
_SECOND, _SEAL = 1_000_000_000, 742_609_100
"""In nanoseconds."""


def may_edit_internals() -> bool:
    return apsw.sqlite_lib_version().rpartition(".")[0] in TESTED_SQLITE


def mark_pending(db: Db) -> None:
    set_meta(db, _PENDING, 1)


def is_pending(db: Db) -> bool:
    return bool(get_meta(db, _PENDING))


def attempt(db: Db, wait_ms: int) -> bool:
    """On the writing connection, outside a transaction, like all below. False if a reader needs the old pages."""
    db.pragma("synchronous", "full")
    if not empty_wal(db, wait_ms, thorough=True):
        return False
    if not _may_edit_pages(db):
        db.execute("VACUUM")
        if not empty_wal(db, wait_ms):  # Until then, the file itself has its old pages.
            return False
    db.release_memory()  # Cached pages still have their old gaps, and would write them back.
    set_meta(db, _PENDING, None)
    return True


def empty_wal(db: Db, wait_ms: int, *, thorough: bool = False) -> bool:
    moved = checkpoint(db, wait_ms, thorough=thorough)
    return moved and wal.checkpoint(db, apsw.SQLITE_CHECKPOINT_TRUNCATE, wait_ms)


def checkpoint(db: Db, wait_ms: int = 0, *, thorough: bool = False) -> bool:
    """Move the WAL's pages into the file, and scrub them there. False if some could not be moved yet.

    A file that is not sealed is scrubbed only if `thorough`: some file systems keep no fraction of a second.
    """
    sealed, version = _is_sealed(db), db.pragma("data_version")
    wal.checkpoint(db, apsw.SQLITE_CHECKPOINT_FULL if wait_ms else apsw.SQLITE_CHECKPOINT_PASSIVE, wait_ms)
    whole = not wal.is_due(db, 1)  # Even if it was busy: the next write would then start the WAL anew.
    if not (sealed or (thorough and whole)) or not _may_edit_pages(db):
        return whole
    pages = (wal.pages(db) if sealed else range(1, db.pragma("page_count") + 1)) if whole else None
    with db:
        db.execute("UPDATE meta SET value = value WHERE 0")  # Takes the write lock, and changes no page.
        if db.pragma("data_version") != version:  # Another program has written, and could move its pages now.
            return False
        if pages:
            _zero_gaps(db, pages)
        _seal(db)
    return whole


def _may_edit_pages(db: Db) -> bool:
    return may_edit_internals() and db.pragma("page_count") < _MOST_PAGES


def _is_sealed(db: Db) -> bool:
    return os.stat(db.filename).st_mtime_ns % _SECOND == _SEAL


def _seal(db: Db) -> None:
    if not _is_sealed(db):
        times = os.stat(db.filename)
        with contextlib.suppress(PermissionError):  # Some mounts refuse it. Then each erasure scrubs all.
            os.utime(db.filename, ns=(times.st_atime_ns, times.st_mtime_ns // _SECOND * _SECOND + _SEAL))


def _zero_gaps(db: Db, pages: Iterable[int]) -> None:
    size, count = db.pragma("page_size"), db.pragma("page_count")
    with raw.opened(db.filename, apsw.SQLITE_OPEN_READWRITE) as file:
        for number in pages:
            # The first page holds only the schema, and begins with the file's header, so with no known byte.
            for start, end in _dirty_gaps(file.xRead(size, (number - 1) * size)) if number <= count else ():
                file.xWrite(bytes(end - start), (number - 1) * size + start)
        file.xSync(apsw.SQLITE_SYNC_FULL)


def _dirty_gaps(page: bytes) -> list[tuple[int, int]]:
    """Of the span after a page's cell pointers and its freeblocks, those that are not all zero."""
    if not (header := _HEADER_BYTES.get(page[0])):
        return []
    block, count, content = struct.unpack_from(">3H", page, 1)
    gaps = [(header + 2 * count, content)]
    while max(gaps[-1]) <= block <= len(page) - 4:
        following, size = struct.unpack_from(">2H", page, block)
        gaps.append((block + 4, block + size))
        block = following
    dirty = [(a, b) for a, b in gaps if a < b <= len(page) and page[a:b] != bytes(b - a)]
    if not dirty:
        return []
    # On a damaged page, a supposed gap may hold cells, which could still be salvaged.
    cells = sorted(struct.unpack_from(f">{count}H", page, header))
    return [(a, b) for a, b in dirty if bisect_left(cells, a) == bisect_left(cells, b)]
