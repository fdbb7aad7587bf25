"""Small helpers for writing SQL."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import apsw
import msgspec
import numpy as np
from numpy.typing import NDArray

Db = apsw.Connection
Ids = NDArray[np.int64]
Posted = NDArray[np.int32]
"""Items' ids in half the room, for long lists."""

EACH = "(SELECT value FROM json_each(?))"
"""For `x IN {EACH}`, with `array(values)` as the parameter: any number of values in one statement."""
ROWS_AT_ONCE = 25


def array(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def one(db: Db, sql: str, params: Any = ()) -> Any:
    """The first row, or its value if it has only one; None without a row."""
    rows = db.execute(sql, params).fetchall()
    return None if not rows else rows[0][0] if len(rows[0]) == 1 else rows[0]


def rows(db: Db, sql: str, params: Any = ()) -> list[Any]:
    return db.execute(sql, params).fetchall()


def column(db: Db, sql: str, params: Any = ()) -> list[Any]:
    return [row[0] for row in db.execute(sql, params)]


def insert(db: Db, into: str, row: str, values: Sequence[Sequence[Any]]) -> None:
    """Many rows to a statement, since each statement opens every index anew. `row` is SQL such as `(?, ?)`."""
    grouped = len(values) - len(values) % ROWS_AT_ONCE
    if grouped:
        db.executemany(
            f"INSERT INTO {into} VALUES {', '.join([row] * ROWS_AT_ONCE)}",
            [[*chain(*values[at : at + ROWS_AT_ONCE])] for at in range(0, grouped, ROWS_AT_ONCE)],
        )
    db.executemany(f"INSERT INTO {into} VALUES {row}", values[grouped:])


def integers(joined: str | None) -> Ids:
    """What `group_concat` joined. That is many times faster than fetching rows, and holds no lock of Python's."""
    return np.fromstring(joined or "", np.int64, sep=",")


def next_id(db: Db, table: str) -> int:
    """The id that an AUTOINCREMENT table gives next, for inserting many rows that refer to each other."""
    return int(one(db, "SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)) or 0) + 1


def get_meta(db: Db, key: str) -> Any:
    return one(db, "SELECT value FROM meta WHERE key = ?", (key,))


def set_meta(db: Db, key: str, value: str | int | None) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


class Where(msgspec.Struct, frozen=True):
    """A condition with its parameters."""

    sql: str
    params: tuple[Any, ...] = ()

    def also(self, sql: str, *params: Any) -> "Where":
        return Where(f"{self.sql} AND ({sql})", (*self.params, *params))
