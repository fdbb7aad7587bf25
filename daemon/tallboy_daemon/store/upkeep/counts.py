"""The running counts, as the items themselves give them."""

from collections.abc import Iterator

from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.tables import sessions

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


def problems(db: Db) -> Iterator[str]:
    for name, (true, kept) in _KEPT.items():
        if set(db.execute(true)) != set(db.execute(kept)):
            yield f"{name} are wrong"
    if wrong := one(db, f"SELECT count(*) FROM ({_MISCOUNTED})"):
        yield f"sessions with a wrong count of messages: {wrong}"


def rebuild(db: Db) -> None:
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
