"""Keeps the keyword index in step with the items."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import msgspec

from tallboy_daemon.store import words
from tallboy_daemon.store.sql import EACH, Db, array

MEMORIES = 0
"""The shelf of every memory. A drawer's shelf is its wing."""
_AT_ONCE = 200

Entry = tuple[int, str, str]


def shelf(wing: int) -> str:
    return f"w{wing}"


def insert(db: Db, entries: Iterable[Entry]) -> None:
    db.executemany("INSERT INTO keywords (rowid, words, shelf) VALUES (?, ?, ?)", entries)


def add(db: Db, items: Collection[int]) -> None:
    insert(db, entries(db, items))


def remove(db: Db, items: Collection[int]) -> None:
    """Call it before the items change: the index keeps no text, so it must be told what it was given."""
    sql = "INSERT INTO keywords (keywords, rowid, words, shelf) VALUES ('delete', ?, ?, ?)"
    db.executemany(sql, entries(db, items))


def entries(db: Db, items: Collection[int]) -> Iterator[Entry]:
    found = db.execute(
        f"""SELECT i.id, i.wing, t.text, m.summary, m.tags
            FROM items i JOIN texts t ON t.id = i.text LEFT JOIN memories m ON m.item = i.id
            WHERE i.id IN {EACH} ORDER BY i.id""",
        (array(items),),
    )
    while batch := list(islice(found, _AT_ONCE)):
        texts = [
            text if tags is None else "\n".join([text, summary or "", *msgspec.json.decode(tags)])
            for _, _, text, summary, tags in batch
        ]
        for (item, wing, _, _, tags), indexed in zip(batch, words.all_indexed(texts), strict=True):
            yield item, indexed, shelf(wing if tags is None else MEMORIES)
