"""Compares the keyword and vector indexes with what the items would give."""

from collections.abc import Iterator

import numpy as np

from tallboy_daemon.store.engine.sql import EACH, Db, array, one
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.upkeep.rebuilding import Report, in_batches


def keyword_problems(db: Db, report: Report) -> Iterator[str]:
    missing = one(db, "SELECT count(*) FROM items WHERE id NOT IN (SELECT id FROM keywords_docsize)")
    stray = one(db, "SELECT count(*) FROM keywords_docsize WHERE id NOT IN (SELECT id FROM items)")
    if missing:
        yield f"items that the keyword index lacks: {missing}"
    if stray:
        yield f"entries in the keyword index that belong to no item: {stray}"
    if not (missing or stray) and _checksum(db, "main", "keywords") != _expected_checksum(db, report):
        yield "the keyword index does not hold the words of the stored text"


def _expected_checksum(db: Db, report: Report) -> int:
    """Indexes the items again, a batch at a time, in memory."""
    definition = one(db, "SELECT sql FROM sqlite_schema WHERE name = 'keywords'")
    db.execute(f"CREATE VIRTUAL TABLE temp.expected USING {definition.partition(' USING ')[2]}")
    total = 0
    for items in in_batches(db, "items", report):
        db.executemany(
            "INSERT INTO expected (rowid, words, shelf) VALUES (?, ?, ?)", keywords.entries(db, items)
        )
        total += _checksum(db, "temp", "expected")
        db.execute("INSERT INTO expected (expected) VALUES ('delete-all')")
    db.execute("DROP TABLE expected")
    return total


def _checksum(db: Db, schema: str, index: str) -> int:
    """Over each term, item and position. It is a sum, so that the checksums of batches add up."""
    db.execute(f"CREATE VIRTUAL TABLE temp.postings USING fts5vocab({schema}, {index}, instance)")
    sql = "SELECT CAST(term AS BLOB), sum((doc * 1000003 + offset + 1) % 2147483647) FROM postings GROUP BY term"
    total = sum(hash(term) * places for term, places in db.execute(sql))
    db.execute("DROP TABLE postings")
    return int(total)


def vector_problems(db: Db, report: Report) -> Iterator[str]:
    embedded = one(db, "SELECT count(*) FROM items WHERE embedded = 1")
    right = found = 0
    for items in in_batches(db, "items", report) if vectors.space(db) else ():
        for vector, bits in db.execute(
            f"""SELECT v.vector, b.bits FROM items i
                CROSS JOIN vector_bits b ON b.rowid = i.id LEFT JOIN vectors v ON v.text = i.text
                WHERE i.id IN {EACH} AND +i.embedded = 1""",
            (array(items),),
        ):
            found += 1
            right += bool(vector and vectors.signs(np.frombuffer(vector, np.int8)) == bits)
    if right < embedded:
        yield f"items whose vector is missing, or wrong in the index: {embedded - right}"
    if vectors.space(db) and (stray := one(db, "SELECT count(*) FROM vector_bits") - found):
        yield f"entries in the vector index that belong to no item: {stray}"
