"""Brings an older store to today's format. A copy is migrated, packed into a new file, and renamed into place.

So a kill, a full disk or a fault at any moment leaves the old store whole, the new one holds no erased
remains or empty pages, and no journal grows.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from tallboy_daemon.store.engine import raw, schema
from tallboy_daemon.store.engine.schema import Report, part
from tallboy_daemon.store.engine.sql import Db

FOLDER = "staged-export-999999999-upgrade"
"""Named like an abandoned export (see staging.py), so that even an erasure by the first release removes it."""
PAGES_AT_ONCE = 1024
INSTRUCTIONS_AT_ONCE = 200_000
COPYING, MIGRATING, PACKING = (0, 5, 100), (5, 80, 100), (85, 15, 100)


def is_due(path: str) -> bool:
    """From the header, since a connection would make files. The WAL never holds another format than that."""
    with raw.opened(os.path.realpath(path)) as file:
        header = file.xRead(72, 0)
    ours = int.from_bytes(header[68:72]) in (schema.APPLICATION_ID, 0)  # An empty database becomes ours.
    return ours and int.from_bytes(header[60:64]) < len(schema.migrations())


def remove_leftovers(path: str) -> None:
    if os.path.exists(folder := _folder(path)):
        shutil.rmtree(folder)


def _folder(path: str) -> str:
    return os.path.join(os.path.dirname(os.path.realpath(path)), FOLDER)


def run(old: Db, connect: Callable[[str], Db], page_bytes: int, report: Report) -> None:
    """Closes `old`. `connect` makes a new database."""
    path = old.filename
    working, new = (os.path.join(_folder(path), name) for name in ("working.db", "new.db"))
    try:
        old.pragma("locking_mode", "exclusive")
        # A WAL must not outlive its file. This fails if others have that open.
        old.pragma("journal_mode", "delete")
        old.execute("BEGIN EXCLUSIVE; COMMIT")
        report(0, 1)
        os.mkdir(_folder(path), 0o700)
        with closing(connect(working)) as db:
            db.pragma("journal_mode", "off")
            db.pragma("synchronous", "off")
            os.unlink(working)  # It may hold erased remains, so it must not outlast a kill.
            _copy(old, db, part(report, *COPYING))
            with _interruptible(db, part(report, *MIGRATING)) as migrating:
                schema.migrate(db, migrating)
            _pack(db, new, page_bytes, part(report, *PACKING))
        _sync(os.path.dirname(path))
        os.rename(new, path)
        _sync(os.path.dirname(path))
    finally:
        old.close()
        remove_leftovers(path)


def _copy(old: Db, db: Db, report: Report) -> None:
    with db.backup("main", old, "main") as backup:
        while not backup.step(PAGES_AT_ONCE):
            report(backup.page_count - backup.remaining, backup.page_count)


@contextmanager
def _interruptible(db: Db, report: Report) -> Iterator[Report]:
    """Repeats the last report during a long statement."""
    last = [0, 1]

    def note(done: int, total: int) -> None:
        last[:] = done, total
        report(done, total)

    def repeat() -> bool:
        report(*last)
        return False

    db.set_progress_handler(repeat, INSTRUCTIONS_AT_ONCE)
    yield note
    db.set_progress_handler(None)


def _pack(db: Db, new: str, page_bytes: int, report: Report) -> None:
    size = (db.pragma("page_count") - db.pragma("freelist_count")) * db.pragma("page_size")

    def note() -> bool:
        with suppress(FileNotFoundError):  # It is about to be made.
            report(os.path.getsize(new), size)
        return False

    db.set_progress_handler(note, INSTRUCTIONS_AT_ONCE // 10)
    db.pragma("synchronous", "full")
    db.pragma("page_size", page_bytes)
    db.execute("VACUUM INTO ?", (new,))


def _sync(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
