"""What must not be recorded: erased messages, and spans of time."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from tallboy_daemon.store import clock, keys
from tallboy_daemon.store.sql import EACH, Db, array, column

Kind = Literal["erased", "compacted", "blanked", "skipped", "expired", "unsure"]
"""A user asked for the first three: all of it, a turn but not its summary, or a part.

The others are this store's own affair: not recorded (as during a pause), past its retention, or from format 1,
which did not say why.
"""


class Cutoff(Struct):
    since: int | None
    until: int | None

    def covers(self, time: int) -> bool:
        time += 0 if time % 1000 else 999  # A log that drops fractions may mean any moment of that second.
        return (self.since is None or self.since <= time) and (self.until is None or time < self.until)


def buried(db: Db, uids: Iterable[int]) -> set[int]:
    return set(column(db, f"SELECT uid FROM tombstones WHERE uid IN {EACH}", (array(uids),)))


def is_buried(db: Db, user: str, kind: str, key: str) -> bool:
    return bool(buried(db, [keys.uid(user, kind, key)]))


def bury(db: Db, user: str, uids: Iterable[int], kind: Kind) -> None:
    if uids := list(uids):
        sql = "INSERT OR IGNORE INTO tombstones (uid, kind, user, clock) SELECT value, ?, ?, ? FROM json_each(?)"
        db.execute(sql, (kind, user, clock.tick(db), array(uids)))


def cutoffs(db: Db, user: str, wing: int | None) -> list[Cutoff]:
    sql = "SELECT since, until FROM cutoffs WHERE coalesce(user, ?1) = ?1 AND (wing IS NULL OR wing = ?2)"
    return [Cutoff(*row) for row in db.execute(sql, (user, wing))]


def cut_off(db: Db, user: str, wing: int | None, until: int, *, turns_only: bool) -> None:
    """Record and import nothing older. It replaces the cut-offs that it covers."""
    values = (user, wing, until, "turns" if turns_only else "erased")
    sql = """DELETE FROM cutoffs WHERE reason IN (?4, 'turns') AND user = ?1 AND (?2 IS NULL OR wing = ?2)
             AND until <= ?3"""
    db.execute(sql, values)
    db.execute("INSERT INTO cutoffs (user, wing, until, reason) VALUES (?, ?, ?, ?)", values)
