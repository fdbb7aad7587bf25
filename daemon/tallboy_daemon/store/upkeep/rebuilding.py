"""Rebuilds every index and count from the stored text, in the caller's one transaction."""

from collections.abc import Iterator

from tallboy_daemon.store.engine import revisions
from tallboy_daemon.store.engine.schema import Report, unreported
from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.tables import sessions, steps, texts
from tallboy_daemon.store.upkeep import frame_checks

# The running counts, as the items themselves give them.
_TALLIES = """
    SELECT user, coalesce(wing, 0), scope, room, count(message), count(*) - count(message), count(twin)
    FROM items WHERE NOT archived GROUP BY 1, 2, 3, 4"""
_REPEATS = """
    SELECT wing, count(*) - count(DISTINCT text) AS repeats FROM items NOT INDEXED
    WHERE message IS NOT NULL AND NOT archived GROUP BY wing HAVING repeats"""
_ACTIVITY = "SELECT wing, time / 86400000, count(*) FROM items WHERE message IS NOT NULL AND NOT archived GROUP BY 1, 2"
_MISCOUNTED = "SELECT id FROM sessions s WHERE messages <> (SELECT count(*) FROM turns WHERE session = s.id)"

_KEPT = {
    "the counts of items": (
        _TALLIES,
        "SELECT user, wing, scope, room, drawers, memories, folded FROM tallies WHERE drawers OR memories OR folded",
    ),
    "the counts of exact duplicates": (
        _REPEATS,
        "SELECT wing, sum(repeats) AS n FROM tallies GROUP BY wing HAVING n",
    ),
    "the counts by day": (_ACTIVITY, "SELECT wing, day, drawers FROM activity WHERE drawers"),
}


def count_problems(db: Db) -> Iterator[str]:
    for name, (true, kept) in _KEPT.items():
        if set(db.execute(true)) != set(db.execute(kept)):
            yield f"{name} are wrong"
    if wrong := one(db, f"SELECT count(*) FROM ({_MISCOUNTED})"):
        yield f"sessions with a wrong count of messages: {wrong}"


def _recount(db: Db) -> None:
    db.execute(
        f"""DELETE FROM tallies; DELETE FROM activity;
            INSERT INTO tallies (user, wing, scope, room, drawers, memories, folded, repeats)
            SELECT *, 0 FROM ({_TALLIES});
            UPDATE tallies SET repeats = found.repeats FROM ({_REPEATS}) AS found
            WHERE (user, tallies.wing, scope, room) =
                  (SELECT user, wing, scope, room FROM tallies WHERE wing = found.wing AND drawers);
            INSERT INTO activity {_ACTIVITY}"""
    )
    sessions.recount(db, column(db, _MISCOUNTED))


AT_ONCE = 5000


def rebuild(db: Db, report: Report, *, embeddings: bool) -> int:
    """Returns the number of items. With `embeddings`, they all wait for new vectors."""
    db.execute("REINDEX")
    frame_checks.mend(db)
    texts.release(db, column(db, "SELECT id FROM stored_texts WHERE id NOT IN (SELECT text FROM items)"))
    db.execute("DELETE FROM text_hashes WHERE text NOT IN (SELECT id FROM stored_texts)")
    _make_readable(db)
    _clear_vectors(db, embeddings)
    for batch in in_batches(db, "messages", unreported):
        steps.put(db, steps.known(db, batch).values())
    db.execute("DELETE FROM gists WHERE NOT EXISTS (SELECT 1 FROM steps WHERE gist = gists.id)")
    keywords.clear(db)
    for items in in_batches(db, "items", report):
        keywords.add(db, items)
        vectors.index(db, items)
    _recount(db)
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
        for id, data in db.execute("SELECT id, CAST(text AS BLOB) FROM stored_texts WHERE text NOT NULL")
        if (text := data.decode(errors="replace")).encode() != data
    ]
    db.executemany("UPDATE stored_texts SET text = ? WHERE id = ?", garbled)


def _clear_vectors(db: Db, altogether: bool) -> None:
    """The index is made anew, which also frees the room that deleted vectors left in it."""
    if definition := one(db, "SELECT sql FROM sqlite_schema WHERE name = 'vector_bits'"):
        db.execute(f"DROP TABLE vector_bits; {definition}")
    db.execute("DELETE FROM vectors WHERE ? OR length(vector) <> ?", (altogether, vectors.dimension(db)))
    db.execute(
        "UPDATE items SET embedded = 0, twin = NULL WHERE embedded = 1 AND text NOT IN (SELECT text FROM vectors)"
    )
