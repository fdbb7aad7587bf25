"""The keyword index's own records, as in "FTS5 Data Structures", https://sqlite.org/fts5.html#fts5_data_structures.

FTS5's `secure-delete` takes a term out of its page, and misses two places. In `keywords_idx` each page has a key:
the start of the term that came first on it. And a segment that a merge has used up keeps its pages until that ends.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tallboy_daemon.store.engine.sql import EACH, Db, array, one, rows

_STRUCTURE = 10
_COOKIE_BYTES = 4


class Segment(NamedTuple):
    id: int
    first_page: int
    last_page: int


class Level(NamedTuple):
    merging: int
    """So many of its first segments are on their way into the last one of the next level."""
    segments: list[Segment]


def structure(db: Db) -> bytes:
    """The record that lists the segments."""
    return bytes(one(db, "SELECT block FROM keywords_data WHERE id = ?", (_STRUCTURE,))[_COOKIE_BYTES:])


def set_structure(db: Db, record: bytes) -> None:
    """FTS5 must have been flushed in this transaction."""
    cookie = one(db, "SELECT block FROM keywords_data WHERE id = ?", (_STRUCTURE,))[:_COOKIE_BYTES]
    db.execute("UPDATE keywords_data SET block = ? WHERE id = ?", (cookie + record, _STRUCTURE))
    # It then drops the copy that it keeps.
    db.execute("SAVEPOINT reread; ROLLBACK TO reread; RELEASE reread")


def levels(record: bytes) -> list[Level]:
    numbers = _varints(record)
    count, _segments, _writes = next(numbers), next(numbers), next(numbers)
    return [
        Level(
            next(numbers),
            [Segment(next(numbers), next(numbers), next(numbers)) for _ in range(next(numbers))],
        )
        for _ in range(count)
    ]


def segments(levels: list[Level]) -> list[Segment]:
    return [each for level in levels for each in level.segments]


def structure_of(segments: Collection[Segment]) -> bytes:
    """Each is alone on its level, so that nothing is merged."""
    numbers = [len(segments), len(segments), 0, *(number for each in segments for number in (0, 1, *each))]
    return b"".join(map(_as_varint, numbers))


def mend(db: Db, segments: Collection[Segment], removed: Collection[str] | None = None) -> None:
    """Clear both places of the `removed` terms, or of all that are gone."""
    spent = [(each.id,) for each in segments if not each.last_page]
    db.executemany("DELETE FROM keywords_data WHERE id >= ?1 << 37 AND id < (?1 + 1) << 37", spent)
    db.executemany("DELETE FROM keywords_idx WHERE segid = ?", spent)
    _mend_keys(db, segments, removed)


def _mend_keys(db: Db, segments: Collection[Segment], removed: Collection[str] | None) -> None:
    """Make each the start of its page's first term again. It stays above all terms of earlier pages."""
    sql = f"SELECT segid, term, pgno FROM keywords_idx WHERE segid IN {EACH} AND term <> x''"
    keys = rows(db, sql, (array(each.id for each in segments),))
    if removed is not None:
        terms = [*sorted(f"0{term}".encode() for term in removed), b"\xff"]
        keys = [row for row in keys if terms[bisect_left(terms, row[1])].startswith(row[1])]
    for segment, key, number in keys:
        first = _first_term(
            one(db, "SELECT block FROM keywords_data WHERE id = ?", ((segment << 37) + (number >> 1),))
        )
        if not first.startswith(key):
            db.execute("DELETE FROM keywords_idx WHERE segid = ? AND term = ?", (segment, key))
            if first:
                differs = next(at for at in range(len(key)) if key[at : at + 1] != first[at : at + 1])
                db.execute(
                    "INSERT INTO keywords_idx VALUES (?, ?, ?)", (segment, first[: differs + 1], number)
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


def _varints(data: bytes) -> Iterator[int]:
    at = 0
    while at < len(data):
        number, at = _varint(data, at)
        yield number


def _as_varint(number: int) -> bytes:
    data = [number & 0x7F]
    while number := number >> 7:
        data.append(number & 0x7F | 0x80)
    return bytes(reversed(data))
