"""When each field that a user can change last did so. The schema's triggers note most changes."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from tallboy_daemon.store.engine.sql import EACH, Db, array, get_meta, one, set_meta

Subject = Literal["item", "message", "session", "wing", "user"]

BORN = "born"
"""When it was stored on purpose, if that is later than the time that it bears."""


def touch(db: Db, subject: Subject, ids: Iterable[int | str], field: str) -> None:
    db.executemany("INSERT INTO stamp VALUES (?, ?, ?)", [(subject, id, field) for id in ids])


def get(db: Db, subject: Subject, id: int | str, field: str) -> int:
    """0 if it never changed, or not since format 1."""
    sql = "SELECT clock FROM stamps WHERE subject = ? AND id = ? AND field = ?"
    return one(db, sql, (subject, id, field)) or 0


def of(db: Db, subject: Subject, ids: Iterable[int]) -> dict[int, dict[str, int]]:
    found: dict[int, dict[str, int]] = defaultdict(dict)
    sql = f"SELECT id, field, clock FROM stamps WHERE subject = ? AND id IN {EACH}"
    for id, field, clock in db.execute(sql, (subject, array(ids))):
        found[id][field] = clock
    return found


def put(db: Db, subject: Subject, id: int | str, field: str, clock: int) -> None:
    """After a change that another store made, which keeps its own clock."""
    if clock:
        db.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?, ?)", (subject, id, field, clock))
    else:
        db.execute("DELETE FROM stamps WHERE subject = ? AND id = ? AND field = ?", (subject, id, field))


def source_field(source: int) -> str:
    """When a source was last given a document's text."""
    return f"source.{source}"


def of_tunnel(db: Db, user: str, a: int, b: int) -> int:
    sql = "SELECT clock FROM tunnel_stamps WHERE a = ? AND b = ? AND user = ?"
    return one(db, sql, (min(a, b), max(a, b), user)) or 0


def put_tunnel(db: Db, user: str, a: int, b: int, clock: int) -> None:
    sql = "INSERT OR REPLACE INTO tunnel_stamps (user, a, b, clock) VALUES (?, ?, ?, ?)"
    db.execute(sql, (user, min(a, b), max(a, b), clock))


_LATEST = "clock"


def tick(db: Db) -> int:
    """Orders changes across stores: microseconds, forced to rise."""
    moment = max(time.time_ns() // 1000, int(get_meta(db, _LATEST) or 0) + 1)
    set_meta(db, _LATEST, moment)
    return moment
