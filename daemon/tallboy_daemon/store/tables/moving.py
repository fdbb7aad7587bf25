"""Moves a session to another wing."""

from collections.abc import Collection

from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables import feed, items, tombstones


def move_session(db: Db, session: int, into: int) -> None:
    """With its memories and its summary."""
    sql = "SELECT i.id FROM sessions s JOIN items i ON i.session = s.id AND i.wing = s.wing WHERE s.id = ?"
    items.move(db, moved := column(db, sql, (session,)), into)
    feed.touch_items(db, moved)  # Only one of the two wings may be shared.
    name, user, wing = one(db, "SELECT name, user, wing FROM sessions WHERE id = ?", (session,))
    sql = "UPDATE tombstones SET wing = ? WHERE wing = ? AND session = ? AND user = ?"
    db.execute(sql, (into, wing, tombstones.session_hash(name), user))
    db.execute("UPDATE sessions SET wing = ? WHERE id = ?", (into, session))
    follow_private_parents(db, [name])


def follow_private_parents(db: Db, parents: Collection[str | None] | None = None) -> None:
    """An automatic session quotes its parent, so it joins one that is private. `parents` narrows the search."""
    where = Where("c.parent NOT NULL AND c.automatic AND theirs.private AND NOT own.private")
    if parents is not None:
        where = where.also(f"c.parent IN {EACH}", array(parents))
    sql = f"""SELECT c.id, p.wing FROM sessions c INDEXED BY sessions_by_parent
              CROSS JOIN sessions p ON p.name = c.parent AND p.user = c.user
              CROSS JOIN wings theirs ON theirs.id = p.wing CROSS JOIN wings own ON own.id = c.wing
              WHERE {where.sql}"""
    for session, wing in rows(db, sql, where.params):
        move_session(db, session, wing)
