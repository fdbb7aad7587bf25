"""All that `verify` checks, on one snapshot. A problem names ids, never text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice

import apsw
import numpy as np

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.schema import Report
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.tables import items, messages, texts
from tallboy_daemon.store.upkeep import frame_checks, step_checks
from tallboy_daemon.store.upkeep.rebuilding import count_problems, in_batches


def _keyword_index(db: Db, report: Report) -> Iterator[str]:
    indexed = keywords.indexed_items(db)
    missing = one(db, f"SELECT count(*) FROM items WHERE id NOT IN ({indexed})")
    stray = one(db, f"SELECT count(*) FROM ({indexed}) WHERE doc NOT IN (SELECT id FROM items)")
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
    for batch in in_batches(db, "items", report):
        keywords.write(db, keywords.entries(db, batch), "expected")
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


def _vector_index(db: Db, report: Report) -> Iterator[str]:
    embedded = one(db, "SELECT count(*) FROM items WHERE embedded = 1")
    right = found = 0
    for batch in in_batches(db, "items", report) if vectors.space(db) else ():
        for vector, bits in db.execute(
            f"""SELECT v.vector, b.bits FROM items i
                CROSS JOIN vector_bits b ON b.rowid = i.id LEFT JOIN vectors v ON v.text = i.text
                WHERE i.id IN {EACH} AND +i.embedded = 1""",
            (array(batch),),
        ):
            found += 1
            right += bool(vector and vectors.signs(np.frombuffer(vector, np.int8)) == bits)
    if right < embedded:
        yield f"items whose vector is missing, or wrong in the index: {embedded - right}"
    if vectors.space(db) and (stray := one(db, "SELECT count(*) FROM vector_bits") - found):
        yield f"entries in the vector index that belong to no item: {stray}"


MOST_NAMED = 20
"""Problems of one kind."""

_DANGLING = {
    "items without their text": "items WHERE text NOT IN (SELECT id FROM stored_texts)",
    "drawers without their message": "items WHERE message NOT IN (SELECT id FROM messages) AND message NOT NULL",
    "memories without their details": "items WHERE message IS NULL AND id NOT IN (SELECT item FROM memories)",
    "items in a wing that does not exist": "items WHERE wing NOT IN (SELECT id FROM wings) AND wing NOT NULL",
    "messages without drawers": "messages m WHERE NOT EXISTS (SELECT 1 FROM items WHERE message = m.id)",
    "messages in no session": """messages m WHERE NOT EXISTS (SELECT 1 FROM turns WHERE message = m.id)
                                 AND (SELECT role FROM items WHERE message = m.id) IS NOT NULL""",
    "gists that no step has": "gists g WHERE NOT EXISTS (SELECT 1 FROM steps WHERE gist = g.id)",
    "hashes of no text": "text_hashes WHERE text NOT IN (SELECT id FROM stored_texts)",
    "texts that no item uses": "stored_texts t WHERE NOT EXISTS (SELECT 1 FROM items WHERE text = t.id)",
}


def run(db: Db, report: Report) -> tuple[list[str], int]:
    """The problems, and the number of messages."""
    checks: dict[str, Callable[[Db, Report], Iterable[str]]] = {
        "the database": _integrity,
        "the references": _references,
        "the frames": lambda db, _: _named(frame_checks.problems(db), "{}"),
        "the messages": _messages,
        "the texts": _texts,
        "the steps": lambda db, report: _named(
            step_checks.outdated(db, report), "the step {} does not match its call"
        ),
        "the keyword index": _keyword_index,
        "the vector index": _vector_index,
        "the counts": lambda db, _: count_problems(db),
    }

    def share(number: int, done: int, total: int) -> None:
        report(number * 1000 + 1000 * done // total, len(checks) * 1000)

    problems: list[str] = []
    for number, (name, check) in enumerate(checks.items()):
        try:
            problems += list(check(db, partial(share, number)))
        except (apsw.CorruptError, apsw.SQLError, ValueError, TypeError) as error:
            # The message of an error in decoding would quote the text.
            cause = error if isinstance(error, apsw.Error) else "a value is garbled"
            problems.append(f"{name} cannot be read: {cause}")
        share(number, 1, 1)
    return problems, _count_messages(db)


def _count_messages(db: Db) -> int:
    try:
        return int(one(db, "SELECT count(*) FROM messages"))
    except apsw.CorruptError:
        return 0


def _integrity(db: Db, _: Report) -> Iterator[str]:
    faults = column(db, f"PRAGMA main.integrity_check({MOST_NAMED})")
    return (
        f"SQLite: {line}" for line in "\n".join(faults).splitlines() if line != "ok" and "***" not in line
    )


def _references(db: Db, _: Report) -> Iterator[str]:
    sql = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    for table, parent, count in rows(db, sql):
        yield f"rows of {table} that refer to missing {parent}: {count}"
    for name, faulty in _DANGLING.items():
        if count := one(db, f"SELECT count(*) FROM {faulty}"):
            yield f"{name}: {count}"


def _messages(db: Db, report: Report) -> Iterator[str]:
    sql = f"""SELECT m.uid, m.hash, m.length, i.start, CAST(coalesce(t.text, '') AS BLOB) FROM messages m
              CROSS JOIN items i ON i.message = m.id JOIN texts t ON t.id = i.text
              WHERE m.id IN {EACH} ORDER BY m.id, i.start"""

    def damaged() -> Iterator[str]:
        for batch in in_batches(db, "messages", report):
            for (uid, *expected), drawers in groupby(db.execute(sql, (array(batch),)), lambda row: row[:3]):
                text = messages.joined((row[3], row[4].decode(errors="replace")) for row in drawers)
                if [keys.digest(text), len(text)] != expected:
                    yield keys.message_id(uid)

    return _named(damaged(), "the message {} does not match its hash")


def _texts(db: Db, report: Report) -> Iterator[str]:
    """This covers memories, and the part of a drawer that the one before it also holds."""
    damaged = (
        items.public_id(db, item)
        for batch in in_batches(db, "stored_texts", report)
        for id in texts.garbled(db, batch)
        for item in column(db, "SELECT id FROM items WHERE text = ?", (id,))
    )
    return _named(damaged, "the text of {} does not match its hash")


def _named(ids: Iterator[str], problem: str) -> Iterator[str]:
    yield from map(problem.format, islice(ids, MOST_NAMED))
    if more := sum(1 for _ in ids):
        yield f"and {more} more like these"
