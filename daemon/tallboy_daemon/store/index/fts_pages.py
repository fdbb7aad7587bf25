"""Leaves no trace of an erased term in the keyword index.

FTS5's `secure-delete` takes a term out of its page, but not out of `keywords_idx`, where each page has a
key: the start of the term that came first on it. The formats read here are those of "FTS5 Data
Structures", https://sqlite.org/fts5.html#fts5_data_structures. On an untested SQLite, the index is rebuilt.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.index import keywords

MERGE_FROM = 50
"""From so many items on, rewriting the index once is faster than deleting from it term by term."""

_STRUCTURE = 10
_REBUILT_AT_ONCE = 5000


@contextmanager
def erasing(db: Db, items: int) -> Iterator[None]:
    """Around the removal of so many items, within its transaction."""
    if not scrub.may_edit_internals():
        with _plain_deletes(db):
            yield
            _rebuild(db)
        return
    if items < MERGE_FROM:
        yield
    else:
        with _plain_deletes(db):
            yield
            db.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            if not _merged_with_oldest(db):
                _rebuild(db)
    db.execute("INSERT INTO keywords (keywords) VALUES ('flush')")
    _mend_page_keys(db)


@contextmanager
def _plain_deletes(db: Db) -> Iterator[None]:
    """After an error, the transaction's rollback turns `secure-delete` on again."""
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 0)")
    yield
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)")


def _merged_with_oldest(db: Db) -> bool:
    """A merge drops the terms of deleted rows only if its result is alone on the last level."""
    record, at = one(db, "SELECT block FROM keywords_data WHERE id = ?", (_STRUCTURE,)), 4
    numbers = []
    while at < len(record):
        number, at = _varint(record, at)
        numbers.append(number)
    levels, segments = numbers[:2]
    # After three totals come two counts for each level, all zero while it is empty.
    return segments == 0 or (segments == 1 and not any(numbers[3 : 3 + 2 * (levels - 1)]))


def _rebuild(db: Db) -> None:
    db.execute("INSERT INTO keywords (keywords) VALUES ('delete-all')")
    items = column(db, "SELECT id FROM items")
    for start in range(0, len(items), _REBUILT_AT_ONCE):
        keywords.add(db, items[start : start + _REBUILT_AT_ONCE])


def _mend_page_keys(db: Db) -> None:
    """Make every key the start of its page's first term again. It stays above all terms of earlier pages."""
    stale = []
    for segment, key, number, page in db.execute(
        """SELECT x.segid, x.term, x.pgno, d.block FROM keywords_idx x
           LEFT JOIN keywords_data d ON d.id = (x.segid << 37) + (x.pgno >> 1) WHERE x.term <> x''"""
    ):
        first = _first_term(page)
        if not first.startswith(key):
            differs = next(at for at in range(len(key)) if key[at : at + 1] != first[at : at + 1])
            stale.append((segment, key, first[: differs + 1], number))
    db.executemany("DELETE FROM keywords_idx WHERE segid = ? AND term = ?", [entry[:2] for entry in stale])
    db.executemany(
        "INSERT INTO keywords_idx (segid, term, pgno) VALUES (?, ?, ?)",
        [(segment, key, number) for segment, _, key, number in stale if key],
    )


def _first_term(page: bytes | None) -> bytes:
    """Empty if the page has none, or has gone into another segment in a merge that is still under way."""
    if not page or (footer := int.from_bytes(page[2:4])) >= len(page):
        return b""
    length, start = _varint(page, _varint(page, footer)[0])
    return page[start : start + length]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A number and the position after it."""
    number = 0
    while data[at] & 0x80:
        number, at = number << 7 | data[at] & 0x7F, at + 1
    return number << 7 | data[at], at + 1
