"""Pages by key, which stay right while rows come and go, and cost the same at any depth."""

from collections.abc import Sequence
from typing import Any

from tallboy.errors import InvalidParams


def encode(*key: int) -> str:
    return ":".join(map(str, key))


def decode(cursor: str, size: int) -> tuple[int, ...]:
    parts = cursor.split(":")
    if len(parts) != size or not all(len(part) < 19 and part.removeprefix("-").isdecimal() for part in parts):
        raise InvalidParams("`cursor`: not one that this method returned")
    return tuple(map(int, parts))


def cut(rows: Sequence[Any], limit: int, size: int) -> tuple[Sequence[Any], str | None]:
    """A page and its cursor, from up to `limit + 1` rows whose first `size` columns are their key."""
    return rows[:limit], encode(*rows[limit - 1][:size]) if len(rows) > limit else None
