"""Hiding items, and bringing them back."""

from collections.abc import Iterable

from tallboy.errors import Forbidden
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one


def mark(db: Db, visibility: Visibility, ids: Iterable[str], *, archived: bool) -> list[int]:
    """Returns the items that were not so already."""
    found = [item for id in ids for item in reading.find(db, visibility, id)]
    if not visibility.is_owner and one(
        db, f"SELECT 1 FROM items WHERE id IN {EACH} AND scope = 'global'", (array(found),)
    ):
        raise Forbidden("only the owner may change global items")
    return set_archived(db, found, archived=archived)


def set_archived(db: Db, items: Iterable[int], *, archived: bool) -> list[int]:
    sql = f"SELECT id FROM items WHERE id IN {EACH} AND +archived <> ?"
    changing = column(db, sql, (array(items), archived))
    db.execute(f"UPDATE items SET archived = ? WHERE id IN {EACH}", (archived, array(changing)))
    return changing
