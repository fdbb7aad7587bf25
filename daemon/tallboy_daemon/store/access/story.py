"""The material of a context's first two layers: the identity, salient memories and the latest sessions."""

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import served
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables import salience

SUMMARY_PREFIX = "summary-"
"""How the id of a session's summary begins."""

_IS_SUMMARY = f"m.uid GLOB '{SUMMARY_PREFIX}*'"
_CLOCKS_DIFFER = 10 * 60_000
"""A time that is further ahead than this is wrong."""
_STATEMENT = 16
"""Characters. A shorter memory may stand in any text by chance."""


def identity(db: Db, user: str) -> str:
    return str(one(db, "SELECT text FROM identities WHERE user = ?", (user,)) or "")


def set_identity(db: Db, user: str, text: str) -> None:
    if text != identity(db, user):
        served.forget_identity(db, user)
    if text:
        db.execute("INSERT OR REPLACE INTO identities VALUES (?, ?)", (user, text))
    else:
        db.execute("DELETE FROM identities WHERE user = ?", (user,))


def current(where: Where) -> Where:
    """Without superseded memories."""
    successor = "SELECT superseded_by FROM memories WHERE item = i.id"
    return where.also(f"i.message IS NOT NULL OR ({successor}) IS NULL")


def memories_among(db: Db, items: list[int]) -> set[int]:
    return set(column(db, f"SELECT item FROM memories WHERE item IN {EACH}", (array(items),)))


def has_memories(db: Db, where: Where) -> bool:
    sql = f"SELECT 1 FROM memories m CROSS JOIN items i ON i.id = m.item WHERE {where.sql} LIMIT 1"
    return bool(one(db, sql, where.params))


def without_teammates(where: Where, visibility: Visibility) -> Where:
    """What a teammate remembers may answer a prompt, but is not told to every session."""
    return (
        where.also(f"coalesce(i.wing, 0) NOT IN {EACH}", array(visibility.copies))
        if visibility.copies
        else where
    )


def salient(db: Db, where: Where, limit: int, *, pinned: bool) -> list[int]:
    """The most salient memories, besides summaries that are not pinned."""
    where = where.also(f"m.pinned = ? AND (m.pinned OR NOT {_IS_SUMMARY})", pinned)
    sql = f"""SELECT i.id FROM memories m CROSS JOIN items i ON i.id = m.item WHERE {where.sql}
              ORDER BY m.salience * iif(m.pinned, 1, pow(0.5, max(? - m.used, 0) / ?)) DESC, i.id DESC LIMIT ?"""
    return column(db, sql, (*where.params, times.now(), salience.half_life(db), limit))


def latest_sessions(db: Db, visibility: Visibility, selection: Selection, limit: int) -> list[int]:
    """Besides the caller's own and automatic ones. One whose turns were erased counts while it has a summary.

    Times in the future are passed over, so a session that has no others comes last.
    """
    horizon = times.now() + _CLOCKS_DIFFER
    where = selection.sessions(visibility).also("s.id IS NOT ? AND s.automatic IS NOT 1", visibility.session)
    sql = f"SELECT s.ended, s.id FROM sessions s WHERE {where.sql} AND s.ended <= ? ORDER BY s.ended DESC LIMIT ?"
    found = rows(db, sql, (*where.params, horizon, limit))
    sql = f"""SELECT (SELECT coalesce(max(i.time), 0) FROM turns t CROSS JOIN items i ON i.message = t.message
                      WHERE t.session = s.id AND +i.time <= ?), s.id
              FROM sessions s WHERE {where.sql} AND s.ended > ? ORDER BY s.ended DESC LIMIT ?"""
    found += rows(db, sql, (horizon, *where.params, horizon, limit))
    where = selection.where.also(f"{_IS_SUMMARY} AND i.session IS NOT ?", visibility.session)
    sql = f"""SELECT iif(i.time > ?, 0, i.time) AS time, i.session FROM memories m CROSS JOIN items i ON i.id = m.item
              CROSS JOIN sessions s ON s.id = i.session
              WHERE {where.sql} AND s.automatic IS NOT 1 ORDER BY 1 DESC LIMIT ?"""
    found += rows(db, sql, (horizon, *where.params, limit))
    return list(dict.fromkeys(session for _, session in sorted(found, reverse=True)))[:limit]


def forks_last(db: Db, sessions: list[int]) -> list[int]:
    """Moves back each session whose last turn is also in a longer one, or in an equal one before it."""
    sql = f"""SELECT s.id, o.id, o.messages - s.messages FROM sessions s
              CROSS JOIN turns t ON t.message = (
                  SELECT message FROM turns WHERE session = s.id ORDER BY position DESC LIMIT 1)
              CROSS JOIN sessions o ON o.id = t.session WHERE s.id IN {EACH}"""
    repeats = {
        session
        for session, other, longer in rows(db, sql, (array(sessions),))
        if other in sessions and (longer, sessions.index(session)) > (0, sessions.index(other))
    }
    return sorted(sessions, key=repeats.__contains__)


def summary(db: Db, where: Where, session: int) -> int | None:
    sql = f"""SELECT i.id FROM items i INDEXED BY memories_by_session JOIN memories m ON m.item = i.id
              WHERE i.message IS NULL AND i.session = ? AND {_IS_SUMMARY} AND {where.sql} ORDER BY i.time DESC"""
    item: int | None = one(db, sql, (session, *where.params))
    return item


def summaries_among(db: Db, items: list[int]) -> set[int]:
    return set(
        column(db, f"SELECT item FROM memories m WHERE item IN {EACH} AND {_IS_SUMMARY}", (array(items),))
    )


def unreviewed_among(db: Db, items: list[int]) -> set[int]:
    """Those that the gate promoted, and that nobody has kept or pinned."""
    sql = f"""SELECT item FROM memories WHERE item IN {EACH} AND uid GLOB 'said-*' AND NOT pinned
              AND 'promoted' IN (SELECT value FROM json_each(tags))"""
    return set(column(db, sql, (array(items),)))


def outdated(db: Db, visibility: Visibility, items: list[int]) -> dict[int, str]:
    """For each item that repeats a memory which was superseded since, the id of its successor."""
    where = visibility.items()
    sql = f"""SELECT said.id, new.uid FROM memories m INDEXED BY memories_by_successor
              CROSS JOIN items old ON old.id = m.item CROSS JOIN texts statement ON statement.id = old.text
              CROSS JOIN items i ON i.id = m.superseded_by CROSS JOIN memories new ON new.item = i.id
              CROSS JOIN items said ON said.id IN {EACH} CROSS JOIN texts x ON x.id = said.text
              WHERE m.superseded_by IS NOT NULL AND said.id <> i.id AND said.time <= i.time
              AND said.user = old.user AND coalesce(said.wing = old.wing, 1) AND {where.sql}
              AND instr(x.text, statement.text) AND (length(statement.text) >= ?
                  OR EXISTS (SELECT 1 FROM origins WHERE memory = old.id AND message = said.message))"""
    return dict(db.execute(sql, (array(items), *where.params, _STATEMENT)))


def successors(db: Db, items: list[int]) -> dict[int, int]:
    """The memory that superseded each, where one did."""
    sql = f"SELECT item, superseded_by FROM memories WHERE item IN {EACH} AND superseded_by IS NOT NULL"
    return dict(db.execute(sql, (array(items),)))
