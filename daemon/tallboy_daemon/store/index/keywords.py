"""Keeps the keyword index in step with the items."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import cast

import apsw
import msgspec

from tallboy_daemon.store.engine.sql import EACH, Db, array
from tallboy_daemon.store.index import segments
from tallboy_daemon.text import words

MEMORIES = 0
"""A drawer's words begin with the token of its wing, and a memory's with that of this one."""
_AT_ONCE = 200
_REMOVED_AT_ONCE = 2000

Entry = tuple[int, str, str]
"""An item, its words and its wing's token."""

wing_token = words.of_wing

_postponed: dict[Db, list[Entry]] = {}


@contextmanager
def together(db: Db) -> Iterator[None]:
    """Postpones `insert` to its end. Else FTS5 writes a segment between any two, and then has to merge them."""
    _postponed[db] = []
    try:
        yield
        catch_up(db)
    finally:
        del _postponed[db]


def catch_up(db: Db) -> None:
    """Call it before reading the index within `together`."""
    if waiting := _postponed.get(db):
        write(db, waiting)
        waiting.clear()


def insert(db: Db, entries: Iterable[Entry]) -> None:
    if db in _postponed:
        _postponed[db] += entries
    else:
        write(db, entries)


def write(db: Db, entries: Iterable[Entry], index: str = "keywords") -> None:
    db.executemany(f"INSERT INTO {index} (rowid, words) VALUES (?1, ?3 || ' ' || ?2)", entries)


def add(db: Db, items: Collection[int]) -> None:
    insert(db, entries(db, items))


def remove(db: Db, items: Collection[int]) -> None:
    """Call it before the items change: the index keeps no text, so it must be told what it was given."""
    catch_up(db)
    ordered = sorted(items)
    for start in range(0, len(ordered), _REMOVED_AT_ONCE):
        batch = entries(db, ordered[start : start + _REMOVED_AT_ONCE])
        segments.delete(db, [(item, f"{wing} {each}") for item, each, wing in batch])


def clear(db: Db) -> None:
    db.execute("INSERT INTO keywords (keywords) VALUES ('delete-all')")


def entries(db: Db, items: Collection[int]) -> Iterator[Entry]:
    """What the index has, or is to have, for each item."""
    found = _texts(db, items)
    while batch := list(islice(found, _AT_ONCE)):
        indexed = words.all_indexed([text for _, text, _ in batch])
        for (item, _, wing), each in zip(batch, indexed, strict=True):
            yield item, each, wing


def tokens(db: Db, text: str) -> list[str]:
    """What the index makes of prepared words."""
    found = segments.tokenizer(db)(
        text.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False, include_colocated=False
    )
    return cast("list[str]", found)


def unstemmed(db: Db, text: bytes) -> list[tuple[int, int, str]]:
    """Each word of prepared text as the stemmer gets it, after its start and end."""
    tokenizer = db.fts5_tokenizer("unicode61", ["remove_diacritics", "2"])
    found = tokenizer(text, apsw.FTS5_TOKENIZE_DOCUMENT, None, include_colocated=False)
    return cast("list[tuple[int, int, str]]", found)


def places(db: Db) -> str:
    """The name of a table with a row for each `term` in each `doc`. Unlike MATCH, it takes a term as it is stored."""
    db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS temp.places USING fts5vocab(main, keywords, instance)")
    return "temp.places"


def indexed_items(db: Db) -> str:
    """SQL for the ids in the index: each has a wing's token."""
    first, last = words.WING_DIGITS[0], words.WING_DIGITS[-1]
    return f"SELECT doc FROM {places(db)} WHERE term >= '{first}' AND term < '{chr(ord(last) + 1)}'"


def _texts(db: Db, items: Collection[int]) -> Iterator[Entry]:
    for item, wing, text, summary, tags in db.execute(
        f"""SELECT i.id, i.wing, t.text, m.summary, m.tags
            FROM items i JOIN texts t ON t.id = i.text LEFT JOIN memories m ON m.item = i.id
            WHERE i.id IN {EACH} ORDER BY i.id""",
        (array(items),),
    ):
        if tags is None:
            yield item, text, wing_token(wing)
        else:
            yield item, "\n".join([text, summary or "", *msgspec.json.decode(tags)]), wing_token(MEMORIES)
