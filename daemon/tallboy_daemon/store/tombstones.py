"""What must not be recorded: erased messages, and spans of time."""

from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.store.sql import EACH, Db, array, column, one


class Cutoff(Struct):
    since: int | None
    until: int | None

    def covers(self, time: int) -> bool:
        return (self.since is None or self.since <= time) and (self.until is None or time < self.until)


def buried(db: Db, uids: Iterable[int]) -> set[int]:
    return set(column(db, f"SELECT uid FROM tombstones WHERE uid IN {EACH}", (array(uids),)))


def bury(db: Db, user: str, uids: Iterable[int]) -> None:
    db.execute("INSERT OR IGNORE INTO tombstones SELECT value, ? FROM json_each(?)", (user, array(uids)))


def cutoffs(db: Db, user: str, wing: int | None) -> list[Cutoff]:
    sql = "SELECT since, until FROM cutoffs WHERE coalesce(user, ?1) = ?1 AND (wing IS NULL OR wing = ?2)"
    return [Cutoff(*row) for row in db.execute(sql, (user, wing))]


def is_paused(db: Db, user: str) -> bool:
    sql = "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND coalesce(user, ?1) = ?1"
    return bool(one(db, sql, (user,)))
