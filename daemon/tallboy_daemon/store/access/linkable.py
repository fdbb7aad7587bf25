"""The items that `auto_tunnel` may link, and the links that they already have."""

from collections.abc import Collection
from typing import Any

from tallboy_daemon.store.access.tunnels import NOT_PRIVATE
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, next_id, rows

TEXT_CHARACTERS = 1000


def _eligible(visibility: Visibility) -> Where:
    """Wingless and global memories are in every wing already."""
    return visibility.items().also(
        f"""+i.user = ? AND +i.scope IN ('turns', 'user') AND +i.wing IS NOT NULL AND +i.embedded = 1
            AND NOT i.archived AND {NOT_PRIVATE}""",
        visibility.user,
    )


def end(db: Db) -> int:
    """Above every item's id."""
    return next_id(db, "items")


def page(db: Db, visibility: Visibility, before: int, limit: int) -> list[Any]:
    """Newest first: id, wing, message, text's id, whether it was said in a conversation, text, vector."""
    where = _eligible(visibility).also("i.id < ?", before)
    sql = f"""SELECT i.id, i.wing, coalesce(i.message, -i.id), i.text, i.role IS NOT NULL,
                     substr(t.text, 1, {TEXT_CHARACTERS}), v.vector
              FROM items i CROSS JOIN vectors v ON v.text = i.text CROSS JOIN texts t ON t.id = i.text
              WHERE {where.sql} AND (i.message IS NOT NULL
                  OR (SELECT superseded_by FROM memories WHERE item = i.id) IS NULL)
              ORDER BY i.id DESC LIMIT ?"""
    return rows(db, sql, (*where.params, limit))


def still(db: Db, visibility: Visibility, items: Collection[int]) -> set[int]:
    where = _eligible(visibility).also(f"i.id IN {EACH}", array(items))
    return set(column(db, f"SELECT i.id FROM items i WHERE {where.sql}", where.params))


def existing(db: Db, user: str) -> list[tuple[int, int, int, int]]:
    """Each tunnel's two items, then their messages. A memory stands for itself, as a negative number."""
    sql = """SELECT a.id, b.id, coalesce(a.message, -a.id), coalesce(b.message, -b.id)
             FROM tunnels t CROSS JOIN items a ON a.id = t.a CROSS JOIN items b ON b.id = t.b WHERE t.user = ?"""
    return rows(db, sql, (user,))
