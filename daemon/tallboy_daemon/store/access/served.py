"""What a session's agent already knows: what it was served, and what was said, since it last compacted."""

from collections.abc import Collection

from msgspec import Struct

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.filters import InContext
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one
from tallboy_daemon.store.tables import sessions

IDENTITY = 0
"""Stands for the identity among the ids of texts."""
BEGINNING = -times.LATEST - 1
"""In place of the last compaction of a session that has had none."""
MAX_ROWS = 50_000
"""For all sessions together. The oldest go first."""


class Serving(Struct, frozen=True, kw_only=True):
    """One block that went to a session."""

    user: str
    session: str
    texts: dict[int | None, int]
    """The id of each item's text; the identity has no item."""
    compacted: int | None
    """When the agent compacted its history, if it said so with this call."""


def texts_of(db: Db, items: Collection[int], where: Where | None = None) -> dict[int, int]:
    where = where or Where("1")
    sql = f"SELECT i.id, i.text FROM json_each(?) j CROSS JOIN items i ON i.id = j.value WHERE {where.sql}"
    return dict(db.execute(sql, (array(items), *where.params)))


def not_in_context(where: Where, known: InContext) -> Where:
    if known.session:
        where = where.also(
            "i.session IS NOT ? OR i.message IS NULL OR i.time <= ?", known.session, known.since
        )
    if known.loaded:
        sources = f"SELECT id FROM sources WHERE path IN {EACH}"
        where = where.also(f"coalesce(i.source, 0) NOT IN ({sources})", array(known.loaded))
    return where


def last_compaction(db: Db, session: int | None) -> int:
    time: int | None = one(db, "SELECT compacted FROM sessions WHERE id = ?", (session,))
    return BEGINNING if time is None else time


def texts(db: Db, session: int | None) -> set[int]:
    """By text, so that an edited memory is served again and an identical drawer is not."""
    sql = """SELECT v.text FROM served v JOIN sessions s ON s.id = v.session
             WHERE v.session = ? AND v.compacted IS s.compacted"""
    return set(column(db, sql, (session,)))


def said(db: Db, session: int, since: int, among: Collection[int]) -> set[int]:
    """Those of the texts that the session has said since then, or that only quote what it said."""
    recent = "SELECT 1 FROM turns INDEXED BY turns_by_message WHERE message = d.message AND session = ?2"
    sql = f"""SELECT value FROM json_each(?1) WHERE EXISTS (
                  SELECT 1 FROM items d INDEXED BY items_by_text
                  WHERE d.text = value AND d.time > ?3 AND EXISTS ({recent})
              ) OR (
                  SELECT min(d.time > ?3 AND EXISTS ({recent}))
                  FROM items m INDEXED BY items_by_text CROSS JOIN origins o ON o.memory = m.id
                  CROSS JOIN items d ON d.message = o.message WHERE m.text = value)"""
    return set(column(db, sql, (array(among), session, since)))


def save(db: Db, serving: Serving) -> None:
    """What was erased since it was served is left out."""
    find = sessions.ensure if serving.texts else sessions.named
    session = find(db, serving.user, serving.session)
    if serving.compacted is not None:
        sql = "UPDATE sessions SET compacted = max(coalesce(compacted, ?1), ?1) WHERE id = ?2"
        db.execute(sql, (serving.compacted, session))
        db.execute("DELETE FROM served WHERE session = ?", (session,))
    db.executemany(
        """INSERT INTO served (session, item, text, compacted) SELECT id, ?2, ?3, compacted FROM sessions
           WHERE id = ?1 AND (?2 IS NULL OR EXISTS (SELECT 1 FROM items WHERE id = ?2))""",
        [(session, item, text) for item, text in serving.texts.items()],
    )
    _prune(db)


def _prune(db: Db) -> None:
    sql = "DELETE FROM served WHERE id <= (SELECT max(id) FROM served) - ? RETURNING session"
    db.execute(
        f"""DELETE FROM sessions AS s WHERE id IN {EACH} AND wing IS NULL
            AND NOT EXISTS (SELECT 1 FROM served WHERE session = s.id)
            AND NOT EXISTS (SELECT 1 FROM items WHERE session = s.id AND message IS NULL)""",
        (array(column(db, sql, (MAX_ROWS,))),),
    )


def forget_identity(db: Db, user: str) -> None:
    """A changed identity is served to every session again."""
    sql = "DELETE FROM served WHERE item IS NULL AND session IN (SELECT id FROM sessions WHERE user = ?)"
    db.execute(sql, (user,))
