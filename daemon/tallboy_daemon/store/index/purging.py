"""Leaves no trace of an erased term in the keyword index. On an untested SQLite, the index is rebuilt."""

from collections.abc import Iterator
from contextlib import contextmanager

from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.engine.sql import Db, column, get_meta, one, set_meta
from tallboy_daemon.store.index import fts_pages, keywords, segments

MERGED_SHARE, MERGED_BEYOND = 0.01, 300
"""When this share of the items goes, and so many more, rewriting the index is faster than editing it."""


@contextmanager
def erasing(db: Db, items: int) -> Iterator[None]:
    """Around the removal of so many items, within its transaction."""
    if not scrub.may_edit_internals():
        with _plain_deletes(db):
            yield
            _rebuild(db)
    elif items > MERGED_BEYOND + MERGED_SHARE * one(db, "SELECT total(drawers + memories) FROM tallies"):
        with _plain_deletes(db):
            yield
            db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            if not _merged_with_oldest(db):
                _rebuild(db)
        _mend_all(db)
    else:
        yield
        if get_meta(db, segments.UNMENDED):
            _mend_all(db)
    set_meta(db, segments.UNMENDED, None)


def _mend_all(db: Db) -> None:
    db.execute("INSERT INTO keywords (keywords) VALUES ('flush')")
    fts_pages.mend(db, fts_pages.segments(fts_pages.levels(fts_pages.structure(db))))


@contextmanager
def _plain_deletes(db: Db) -> Iterator[None]:
    """After an error, the transaction's rollback turns `secure-delete` on again."""
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
    yield
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")


def _merged_with_oldest(db: Db) -> bool:
    """A merge drops the terms of deleted rows only if its result is alone on the last level."""
    counts = [len(level.segments) for level in fts_pages.levels(fts_pages.structure(db))]
    return sum(counts) <= 1 and not any(counts[:-1])


def _rebuild(db: Db) -> None:
    keywords.clear(db)
    keywords.add(db, column(db, "SELECT id FROM items"))
