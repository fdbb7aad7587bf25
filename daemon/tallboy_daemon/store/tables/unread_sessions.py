"""The sessions whose steps are still to be read from their stored text."""

from typing import Any

from tallboy_daemon.store.engine.sql import Db, one, rows

_TURNS = "turns t CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = t.message LIMIT 1)"
_START = -(1 << 62)


def add(db: Db, session: int) -> None:
    db.execute("INSERT OR REPLACE INTO unread_sessions VALUES (?, NULL)", (session,))


def latest(db: Db) -> tuple[int, int | None] | None:
    """With the position that it has been read up to."""
    found: tuple[int, int | None] | None = one(
        db, "SELECT * FROM unread_sessions ORDER BY session DESC LIMIT 1"
    )
    return found


def advance(db: Db, session: int, position: int) -> None:
    db.execute("UPDATE unread_sessions SET position = ? WHERE session = ?", (position, session))


def finish(db: Db, session: int) -> None:
    db.execute("DELETE FROM unread_sessions WHERE session = ?", (session,))


def turns(db: Db, session: int, position: int | None, most: int) -> list[Any]:
    """From a position on, each with its message, role and source."""
    sql = f"""SELECT t.position, t.message, i.role, i.source FROM {_TURNS}
              WHERE t.session = ? AND t.position >= ? ORDER BY t.position, t.message LIMIT ?"""
    return rows(db, sql, (session, _START if position is None else position, most))


def last_speech(db: Db, session: int, position: int) -> int | None:
    """The position of the last message up to there that is no tool traffic."""
    sql = f"""SELECT t.position FROM {_TURNS} WHERE t.session = ? AND t.position <= ?
              AND i.role NOT IN ('tool_call', 'tool_result') ORDER BY t.position DESC LIMIT 1"""
    found: int | None = one(db, sql, (session, position))
    return found
