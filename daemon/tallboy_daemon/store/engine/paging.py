"""Pages by key, which stay right while rows come and go, and cost the same at any depth."""

from collections.abc import Sequence
from typing import Any

from tallboy.errors import InvalidParams
from tallboy_daemon.store.engine.sql import Db, Where, rows

Rows = tuple[Sequence[Any], str | None]
"""A page, and the cursor of the next."""


def encode(*key: int) -> str:
    return ":".join(map(str, key))


def decode(cursor: str, size: int) -> tuple[int, ...]:
    parts = cursor.split(":")
    if len(parts) != size or not all(len(part) < 19 and part.removeprefix("-").isdecimal() for part in parts):
        raise InvalidParams("`cursor`: not one that this method returned")
    return tuple(map(int, parts))


def newest(db: Db, key: Sequence[str], select: str, where: Where, limit: int, cursor: str | None) -> Rows:
    """In falling order of `key`. `select` has no conditions yet, and its first columns are the key."""
    if cursor:
        where = where.also(f"({', '.join(key)}) < ({', '.join('?' * len(key))})", *decode(cursor, len(key)))
    sql = f"{select} WHERE {where.sql} ORDER BY {' DESC, '.join(key)} DESC LIMIT ?"
    return cut(rows(db, sql, (*where.params, limit + 1)), limit, len(key))


def cut(rows: Sequence[Any], limit: int, size: int) -> Rows:
    """From up to `limit + 1` rows whose first `size` columns are their key."""
    return rows[:limit], encode(*rows[limit - 1][:size]) if len(rows) > limit else None
