"""The audit log's table. A query is the only text in it."""

from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec import Struct

from tallboy.methods.privacy import Audit, AuditEntry
from tallboy.records import Page
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys, paging
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column
from tallboy_daemon.text import blanking, words


class NewEntry(Struct, kw_only=True):
    time: int
    method: str
    client: str | None = None
    user: str
    wing: str | None = None
    session: str | None = None
    query: str | None = None
    ids: list[str] = []
    duration_ms: float = 0
    error: str | None = None
    wings: Collection[int] = ()
    """Every wing that it reveals something of."""


def add(db: Db, entries: Iterable[NewEntry], most: int) -> None:
    """Then only the `most` that were added last stay."""
    db.executemany(
        "INSERT INTO audit (time, method, client, user, wing, session, query, ids, duration_ms, error, wings) "
        "VALUES (:time, :method, :client, :user, :wing, :session, :query, :ids, :duration_ms, :error, :wings)",
        [msgspec.structs.asdict(e) | {"ids": array(e.ids), "wings": array(sorted(e.wings))} for e in entries],
    )
    db.execute("DELETE FROM audit WHERE id <= (SELECT max(id) FROM audit) - ?", (most,))


def wings_of(db: Db, ids: Collection[str]) -> list[int]:
    """The wings of the items or messages with these public ids."""
    uids = [parsed[0] for parsed in map(keys.parse, ids) if parsed]
    sql = f"""SELECT wing FROM items WHERE id IN (SELECT item FROM memories WHERE uid IN {EACH}) AND wing
              UNION SELECT (SELECT wing FROM items WHERE message = m.id) FROM messages m WHERE uid IN {EACH}"""
    return column(db, sql, (array(ids), array(uids))) if ids else []


def _visible(visibility: Visibility) -> Where:
    where = Where("a.user = ?", (visibility.user,))
    if not visibility.hidden:
        return where
    # A wing that is gone may have been merged into a private one.
    return where.also(
        f"""NOT EXISTS (SELECT 1 FROM json_each(a.wings) w
                        WHERE w.value IN {EACH} OR NOT EXISTS (SELECT 1 FROM wings WHERE id = w.value))""",
        array(visibility.hidden),
    )


def newest(db: Db, visibility: Visibility, params: Audit) -> Page[AuditEntry]:
    where = _visible(visibility)
    for condition, value in {
        "a.method = ?": params.method,
        "a.session = ?": params.session,
        "a.time >= ?": params.since and times.parse(params.since, "since"),
        "a.time <= ?": params.until and times.parse(params.until, "until", whole_day=True),
    }.items():
        where = where if value is None else where.also(condition, value)
    sql = "SELECT time, id, method, client, user, wing, session, query, ids, duration_ms, error FROM audit a"
    page, cursor = paging.newest(db, ("a.time", "a.id"), sql, where, params.limit, params.cursor)
    entries = [
        AuditEntry(
            id=str(id),
            time=times.to_datetime(time),
            method=method,
            client=client,
            user=user,
            wing=wing,
            session=session,
            query=query,
            ids=msgspec.json.decode(ids),
            duration_ms=duration_ms,
            error=error,
        )
        for time, id, method, client, user, wing, session, query, ids, duration_ms, error in page
    ]
    return Page(entries, cursor)


def queries(db: Db, visibility: Visibility) -> Iterator[tuple[int, str]]:
    where = _visible(visibility)
    return db.execute(f"SELECT id, query FROM audit a WHERE query IS NOT NULL AND {where.sql}", where.params)


def with_queries(
    db: Db, visibility: Visibility, wing: int | None = None, before: int = times.LATEST
) -> set[int]:
    where = _visible(visibility).also("query IS NOT NULL AND time < ?", before)
    if wing is not None:
        where = where.also("? IN (SELECT value FROM json_each(a.wings))", wing)
    return set(column(db, f"SELECT id FROM audit a WHERE {where.sql}", where.params))


def concerning(db: Db, user: str, sessions: Collection[str], ids: Collection[str]) -> set[int]:
    """The entries with a query that belong to a user's sessions, or served one of these memories or messages."""
    sql = f"""SELECT id FROM audit a WHERE query IS NOT NULL AND (user = ? AND session IN {EACH} OR EXISTS (
                  SELECT 1 FROM json_each(a.ids) served
                  WHERE iif(substr(served.value, 17, 1) = '.', substr(served.value, 1, 16), served.value) IN {EACH}))"""
    return set(column(db, sql, (user, array(sessions), array(ids))))


def quoting(db: Db, user: str, erased: set[str]) -> set[int]:
    """The user's entries whose query has an erased word that no item has any more."""
    sql = "SELECT id, query FROM audit WHERE query IS NOT NULL AND user = ?"
    quoted = {id: [*erased.intersection(blanking.words(query))] for id, query in db.execute(sql, (user,))}
    gone = unstored(db, sorted(set[str]().union(*quoted.values())))  # In order, the index is read faster.
    return {id for id, among in quoted.items() if not gone.isdisjoint(among)}


def unstored(db: Db, among: list[str]) -> set[str]:
    """Those of the words, each only letters and digits, that no item has."""
    sql = """SELECT w.key FROM json_each(?) w
             WHERE NOT EXISTS (SELECT 1 FROM keywords WHERE keywords MATCH '"' || w.value || '"')"""
    return {among[at] for at in column(db, sql, (array(words.all_indexed(among)),))} if among else set()


def drop_queries(db: Db, entries: Collection[int]) -> None:
    db.execute(f"UPDATE audit SET query = NULL WHERE id IN {EACH}", (array(entries),))


def drop_names(db: Db, visibility: Visibility) -> None:
    where = _visible(visibility)
    db.execute(
        f"UPDATE audit AS a SET wing = NULL, session = NULL, query = NULL WHERE {where.sql}", where.params
    )
