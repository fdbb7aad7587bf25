"""Connections to the store's file, and what to say when there are none to be had."""

import contextlib
import os
from collections.abc import Iterator
from importlib.util import find_spec
from urllib.parse import quote

import apsw
import msgspec

from tallboy import upgrades
from tallboy.errors import StoreError
from tallboy_daemon.store.engine import frames, schema, upgrading, wal
from tallboy_daemon.store.engine.sql import Db, one

PAGE_BYTES = 4096
STATEMENTS = 512  # An exchange uses more than the default 100, and their triggers are slow to compile.
DISK_TROUBLE = (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError, apsw.BusyError)
_GARBLED_VALUE = (apsw.ConstraintError, UnicodeDecodeError, msgspec.DecodeError)


class Damaged(StoreError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(
            f"the store {path} is damaged ({cause}). Tallboy will not replace it. If the daemon still starts, "
            "save what can be read with `tallboy export --salvage FILE`, to import later. Stop the "
            "daemon, move every tallboy.db* file to a safe folder, and put a backup in the store's place if you "
            "have one."
        )


class Unusable(StoreError):
    def __init__(self, path: str, cause: object) -> None:
        super().__init__(
            f"cannot use the store {path}: {cause}. Check that its disk is neither full nor read-only, and that "
            "no other program holds it; recording then resumes by itself."
        )


@contextlib.contextmanager
def explained(path: str) -> Iterator[None]:
    """Turns the troubles of a disk into errors that say what to do."""
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise Damaged(path, error) from error
    except DISK_TROUBLE as error:
        raise Unusable(path, error) from error


def connect(path: str, flags: int, vfs: str | None = None) -> Db:
    db = apsw.Connection(path, flags, vfs, statementcachesize=STATEMENTS)
    db.set_busy_timeout(10_000)
    frames.add_function(db)
    _add_vector_functions(db)
    return db


def _add_vector_functions(db: Db) -> None:
    try:
        import sqlite_vec
    except ImportError:  # Then no vector is ever made, but a search's SQL still names these.
        for name in ("vec_int8", "vec_distance_cosine"):
            db.create_scalar_function(name, lambda *_: None)
        return
    db.enable_load_extension(True)
    db.load_extension(sqlite_vec.loadable_path())
    db.enable_load_extension(False)


@contextlib.contextmanager
def _prepared(db: Db) -> Iterator[None]:
    """Closing would otherwise move the WAL into a store that we then refuse."""
    db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    try:
        yield
        db.pragma("temp_store", "memory")  # Temporary files would hold text outside our folder.
    except BaseException:
        db.close()
        raise


def for_reading(path: str) -> Db:
    """The file is not mapped into memory: that gained 5%, and a disk error would then kill the daemon."""
    with _prepared(db := connect(path, apsw.SQLITE_OPEN_READONLY)):
        return db


def for_writing(path: str) -> Db:
    """Creates the store, or brings it to the latest format."""
    if not os.path.exists(path):
        _create(path)
    if not os.access(path, os.W_OK):  # SQLite would quietly open it for reading.
        raise Unusable(path, "it is read-only")
    upgrade(path)
    with _prepared(db := connect(path, apsw.SQLITE_OPEN_READWRITE)):
        _check(db, path)
        db.pragma("fullfsync", "on")  # On macOS, a plain sync leaves the data in the drive's cache.
        db.pragma("journal_mode", "wal")
        db.pragma("journal_size_limit", wal.KEPT_BYTES)
        db.pragma("secure_delete", "on")
        db.pragma("cache_size", -16_000)
        db.pragma("foreign_keys", "on")
    db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
    return db


def upgrade(path: str, report: schema.Report = schema.unreported) -> None:
    """If the store has an older format. Without the room for that, nothing is written."""

    def create(draft: str) -> Db:
        with _prepared(db := connect(draft, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)):
            db.pragma("fullfsync", "on")
            db.pragma("cache_size", -32_000)
            return db

    if not os.access(path, os.R_OK | os.W_OK):
        return
    _refuse_emptied(path)
    try:
        upgrading.remove_leftovers(path)
        if not upgrading.is_due(path):
            return
        upgrades.check_room(path)
        with _prepared(old := connect(path, apsw.SQLITE_OPEN_READWRITE)):
            _check(old, path)
            old.pragma("fullfsync", "on")
        old.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
        upgrading.run(old, create, PAGE_BYTES, report)
    except (apsw.CorruptError, apsw.NotADBError, *_GARBLED_VALUE) as error:
        raise StoreError(
            f"cannot upgrade the store {path}: it is damaged ({error}). Put a backup in its place, or save what "
            "can be read with `tallboy export --salvage FILE` of the previous version, to import here."
        ) from error
    except (*DISK_TROUBLE, OSError) as error:
        raise StoreError(
            f"cannot upgrade the store {path}: {error}. Nothing is lost. Check that its disk has room, and that "
            "no other program has it open, and start again."
        ) from error


def without_writing(path: str) -> Db:
    """Reads with not one byte written, not even SQLite's index of the WAL. Nobody may write meanwhile."""
    address = f"file:{quote(os.fsencode(path))}" + ("" if wal.size(path) else "?immutable=1")
    with _prepared(db := connect(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI, "unix-none")):
        db.execute("PRAGMA locking_mode = exclusive").fetchall()  # Keeps that index in memory.
        if _check(db, path) < len(schema.migrations()):
            raise Unusable(path, "it has an older format, and cannot be upgraded")
    return db


def _check(db: Db, path: str) -> int:
    try:
        found = schema.check(db)
    except (apsw.SQLError, UnicodeDecodeError) as error:
        raise Damaged(path, "its header or schema cannot be read") from error
    if not find_spec("sqlite_vec") and one(db, "SELECT 1 FROM sqlite_schema WHERE name = 'vector_bits'"):
        raise StoreError(
            f"the store {path} has vectors, which cannot be read or erased without the package sqlite-vec. "
            "Install it, or export the store where it is installed and import that into a new store here."
        )
    return found


def _create(path: str) -> None:
    """Whole or not at all, so that an empty file is always damage and never a new store."""
    if wal.size(path):
        raise Damaged(path, "it is missing, but its -wal file is there")
    if os.path.islink(path):  # Its disk may only be away.
        raise Unusable(path, "it is a link to a missing file")
    draft = f"{path}.new"
    try:
        with open(draft, "wb"), contextlib.closing(connect(draft, apsw.SQLITE_OPEN_READWRITE)) as db:
            db.pragma("fullfsync", "on")
            db.pragma("page_size", PAGE_BYTES)
            db.pragma("journal_mode", "memory")
            schema.migrate(db)
        os.rename(draft, path)
    except OSError as error:
        raise Unusable(path, error.strerror) from error


def _refuse_emptied(path: str) -> None:
    """SQLite takes a file of one byte or none for a new store."""
    if os.path.getsize(path) < PAGE_BYTES // 8:  # Its smallest page.
        raise Damaged(path, "the file is empty or cut short")
