"""Takes what a committed erasure leaves behind out of the store's files.

Old pages stay in the WAL until it is truncated. And `secure_delete` zeroes a deleted row, but some versions of
SQLite leave copies in the unallocated middle of a page when they move rows: 3.40 does, 3.55 was not seen to.
VACUUM would cure that by writing the whole store twice; zeroing those bytes in place writes little, and is as
safe, because SQLite never reads them.
The layout is that of https://sqlite.org/fileformat2.html#b_tree_pages. An untested SQLite gets the VACUUM.
"""

from collections.abc import Iterator

import apsw

from tallboy.errors import StoreError
from tallboy_daemon.store.engine import wal
from tallboy_daemon.store.engine.sql import Db, get_meta, set_meta

TESTED_SQLITE = {"3.51", "3.53", "3.54", "3.55"}
"""The versions whose pages and keyword index we edit. Add one if tests/daemon/{privacy,store} pass on it."""

_PENDING = "scrub_owed"
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By a b-tree page's first byte. Any other page starts with a page number, so with 0 or 1."""
_MOST_PAGES = 2 << 24
_PAGES_AT_ONCE = 256


def may_edit_internals() -> bool:
    return apsw.sqlite_lib_version().rpartition(".")[0] in TESTED_SQLITE


def mark_pending(db: Db) -> None:
    set_meta(db, _PENDING, 1)


def is_pending(db: Db) -> bool:
    return bool(get_meta(db, _PENDING))


def attempt(db: Db, wait_ms: int) -> bool:
    """On the writing connection, outside a transaction. False if a reader still needs the old pages."""
    db.pragma("synchronous", "full")
    if not wal.empty(db, wait_ms):
        return False
    if not may_edit_internals():
        db.execute("VACUUM")
        if done := wal.empty(db, wait_ms):  # Until then, the file itself has its old pages.
            set_meta(db, _PENDING, None)
        return done
    with db:
        db.execute("UPDATE meta SET value = value WHERE 0")  # Takes the write lock, and changes no page.
        if wal.size(db.filename):
            return False
        _zero_gaps(db)
        db.release_memory()  # Cached pages still have their old bytes, and would write them back.
        set_meta(db, _PENDING, None)
    return True


def _zero_gaps(db: Db) -> None:
    size, count = db.pragma("page_size"), db.pragma("page_count")
    if count >= _MOST_PAGES:
        raise StoreError(f"{db.filename} is too large to scrub: its pages can no longer be told apart")
    # Through SQLite's own file layer: closing a plain descriptor would drop this process's locks on the store.
    file = apsw.VFSFile("", db.filename, [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READWRITE, 0])
    try:
        for first in range(1, count, _PAGES_AT_ONCE):  # The very first page holds only the schema.
            pages = file.xRead(min(_PAGES_AT_ONCE, count - first) * size, first * size)
            for start, end in _dirty_gaps(pages, size):
                file.xWrite(bytes(end - start), first * size + start)
        file.xSync(apsw.SQLITE_SYNC_FULL)
    finally:
        file.xClose()


def _dirty_gaps(pages: bytes, size: int) -> Iterator[tuple[int, int]]:
    """The spans between a page's cell pointers and its cells that are not all zero."""
    for page in range(0, len(pages), size):
        if header := _HEADER_BYTES.get(pages[page]):
            start = page + header + 2 * int.from_bytes(pages[page + 3 : page + 5])
            end = page + int.from_bytes(pages[page + 5 : page + 7])
            if start < end <= page + size and pages.count(0, start, end) < end - start:
                yield start, end
