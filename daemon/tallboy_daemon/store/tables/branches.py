"""The git branches that sessions were on."""

from collections.abc import Collection, Iterable

from tallboy_daemon.store.engine.sql import EACH, Db, array, one, rows

Branch = tuple[int, str]
"""Since when, and its name."""


def at(db: Db, session: int, time: int | None = None) -> str | None:
    """Without a time, the latest."""
    sql = "SELECT name FROM branches WHERE session = ?1 AND since <= coalesce(?2, since) ORDER BY since DESC LIMIT 1"
    name: str | None = one(db, sql, (session, time))
    return name


def of(db: Db, session: int) -> list[Branch]:
    return rows(db, "SELECT since, name FROM branches WHERE session = ? ORDER BY since, name", (session,))


def note(db: Db, session: int, seen: Iterable[Branch]) -> None:
    """Only a change is kept."""
    for since, name in seen:
        if at(db, session, since) != name:
            add(db, session, [(since, name)])


def add(db: Db, session: int, branches: Iterable[Branch]) -> None:
    db.executemany("INSERT OR IGNORE INTO branches VALUES (?, ?, ?)", [(session, *each) for each in branches])


def trim(db: Db, sessions: Collection[int]) -> None:
    """After messages were removed: drop the branches that none of the rest was on."""
    db.execute(
        f"""DELETE FROM branches AS b WHERE session IN {EACH} AND EXISTS (
                SELECT 1 FROM sessions s WHERE s.id = b.session AND (s.messages = 0 OR EXISTS (
                    SELECT 1 FROM branches WHERE session = s.id AND since > b.since AND since <= s.started)))""",
        (array(sessions),),
    )


def remove(db: Db, named: Iterable[tuple[int, str]]) -> None:
    """Each is a session and a name."""
    db.executemany("DELETE FROM branches WHERE session = ? AND name = ?", named)
