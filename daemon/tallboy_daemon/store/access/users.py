"""Who has anything in the store."""

from tallboy.methods.privacy import User
from tallboy.records import Page
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db, Where, rows


def listed(db: Db, visibility: Visibility, limit: int, cursor: str | None) -> Page[User]:
    """By name, which is also the cursor. Archived items and session notes count, as a flush would take them."""
    where = visibility.outside_hidden(Where("user > ?", (cursor or "",)), "wing")
    sql = f"""SELECT user, sum(drawers), sum(memories) FROM (
                  SELECT user, wing, drawers, memories FROM tallies WHERE drawers + memories > 0
                  UNION ALL SELECT user, wing, message IS NOT NULL, message IS NULL FROM items WHERE archived = 1
                  UNION ALL SELECT user, NULL, 0, 0 FROM identities
              ) WHERE {where.sql} GROUP BY user ORDER BY user LIMIT ?"""
    found = [User(*row) for row in rows(db, sql, (*where.params, limit + 1))]
    return Page(found[:limit], found[limit - 1].name if len(found) > limit else None)
