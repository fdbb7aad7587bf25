"""Automatic sessions: those in which no person spoke, each tied to the session that it serves."""

from collections.abc import Collection

from tallboy_daemon.store.access import archive
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.tables.items import ROLE_CODES

_MADE_HERE = f"NOT m.pinned AND (m.uid GLOB '{SUMMARY_PREFIX}*' OR m.uid GLOB 'said-*')"


def of(db: Db, session: int | None) -> tuple[bool | None, str | None]:
    """Whether it is automatic, and its parent. False means that a person has taken it up, which is final."""
    found = one(db, "SELECT automatic, parent FROM sessions WHERE id = ?", (session,))
    automatic, parent = found or (None, None)
    return None if automatic is None else bool(automatic), parent


def mark(db: Db, session: int, automatic: bool | None, parent: str | None) -> None:
    """None changes nothing. The first parent stays."""
    if automatic is None and parent is None:
        return
    if automatic and of(db, session)[0] is None:
        _archive_memories(db, "i.session = ?", session)
    db.execute(
        """UPDATE sessions SET automatic = coalesce(min(automatic, ?1), ?1, automatic),
           parent = coalesce(parent, nullif(?2, name)) WHERE id = ?3""",
        (automatic, parent, session),
    )


def make_briefs(db: Db, session: int, messages: Collection[int]) -> None:
    """Corrects those of the session's messages that an earlier reading took for the user's."""
    sql = f"""UPDATE items SET role_code = {ROLE_CODES["brief"]}
              WHERE message IN {EACH} AND +session = ? AND +role = 'user' RETURNING message"""
    if messages and (corrected := column(db, sql, (array(messages), session))):
        _archive_memories(
            db, f"i.id IN (SELECT memory FROM origins WHERE message IN {EACH})", array(corrected)
        )


def _archive_memories(db: Db, condition: str, value: int | str) -> None:
    """What Tallboy made of a machine's words. It is not removed, as somebody may hold its id."""
    sql = f"""SELECT i.id FROM items i JOIN memories m ON m.item = i.id
              WHERE i.message IS NULL AND {condition} AND {_MADE_HERE}"""
    archive.set_archived(db, column(db, sql, (value,)), archived=True)


def with_descendants(db: Db, sessions: Collection[int]) -> set[int]:
    """The sessions, and the automatic ones that serve them, however indirectly."""
    sql = f"""WITH RECURSIVE family (id, name, user) AS (
                  SELECT id, name, user FROM sessions WHERE id IN {EACH}
                  UNION SELECT c.id, c.name, c.user FROM family p
                  JOIN sessions c ON c.parent = p.name AND c.user = p.user WHERE c.automatic)
              SELECT id FROM family"""
    return set(column(db, sql, (array(sessions),)))
