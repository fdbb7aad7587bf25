"""Rebuilds every index from the stored text, in the caller's one transaction."""

from collections.abc import Callable, Iterator

from tallboy_daemon.store.engine import revisions
from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.upkeep import counts

AT_ONCE = 5000

Report = Callable[[int, int], None]
"""Is told how much is done, and of how much."""


def rebuild(db: Db, report: Report, *, embeddings: bool) -> int:
    """Returns the number of items. With `embeddings`, they all wait for new vectors."""
    db.execute("REINDEX")
    db.execute("DELETE FROM texts WHERE NOT EXISTS (SELECT 1 FROM items WHERE text = texts.id)")
    _make_readable(db)
    _clear_vectors(db, embeddings)
    keywords.clear(db)
    for items in in_batches(db, "items", report):
        keywords.add(db, items)
        vectors.index(db, items)
    counts.rebuild(db)
    revisions.bump(db)
    return int(one(db, "SELECT count(*) FROM items"))


def in_batches(db: Db, table: str, report: Report) -> Iterator[list[int]]:
    """All of a table's ids."""
    after, last = 0, one(db, f"SELECT max(id) FROM {table}")
    while ids := column(db, f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT ?", (after, AT_ONCE)):
        yield ids
        after = ids[-1]
        report(after, last)


def _make_readable(db: Db) -> None:
    """Bytes that are not UTF-8 would fail every export and erasure. The text's hash goes on telling of them."""
    garbled = [
        (text, id)
        for id, data in db.execute("SELECT id, CAST(text AS BLOB) FROM texts")
        if (text := data.decode(errors="replace")).encode() != data
    ]
    db.executemany("UPDATE texts SET text = ? WHERE id = ?", garbled)


def _clear_vectors(db: Db, altogether: bool) -> None:
    """The index is made anew, which also frees the room that deleted vectors left in it."""
    if definition := one(db, "SELECT sql FROM sqlite_schema WHERE name = 'vector_bits'"):
        db.execute(f"DROP TABLE vector_bits; {definition}")
    db.execute("DELETE FROM vectors WHERE ? OR length(vector) <> ?", (altogether, vectors.dimension(db)))
    db.execute(
        "UPDATE items SET embedded = 0, twin = NULL WHERE embedded = 1 AND text NOT IN (SELECT text FROM vectors)"
    )
