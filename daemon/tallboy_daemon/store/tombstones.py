"""What must not be recorded: erased messages, and spans of time."""

import json
from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon import times
from tallboy_daemon.store.sql import EACH, Db, array, column, get_meta, one, set_meta


class Cutoff(Struct):
    since: int | None
    until: int | None

    def covers(self, time: int) -> bool:
        time += 0 if time % 1000 else 999  # A log that drops fractions may mean any moment of that second.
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


def was_paused(db: Db, user: str, time: int) -> bool:
    sql = """SELECT 1 FROM cutoffs WHERE reason = 'paused' AND coalesce(user, ?1) = ?1
             AND since <= ?2 AND (until IS NULL OR ?2 < until)"""
    return bool(one(db, sql, (user, time)))


def pause(db: Db, user: str | None) -> None:
    """None is everyone."""
    if not one(db, "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND user IS ?", (user,)):
        db.execute("INSERT INTO cutoffs (reason, user, since) VALUES ('paused', ?, ?)", (user, times.now()))


def resume(db: Db, user: str | None) -> None:
    sql = "UPDATE cutoffs SET until = ? WHERE reason = 'paused' AND until IS NULL AND user IS ?"
    db.execute(sql, (times.now(), user))


def paused_agents(db: Db) -> list[str]:
    agents: list[str] = json.loads(get_meta(db, "paused_agents") or "[]")
    return agents


def switch_agent(db: Db, agent: str, *, paused: bool) -> None:
    others = set(paused_agents(db)) - {agent}
    set_meta(db, "paused_agents", json.dumps(sorted(others | {agent} if paused else others)))


def cut_off(db: Db, user: str, wing: int | None, until: int, *, turns_only: bool) -> None:
    """Record and import nothing older. It replaces the cut-offs that it covers."""
    values = (user, wing, until, "turns" if turns_only else "erased")
    sql = """DELETE FROM cutoffs WHERE reason IN (?4, 'turns') AND user = ?1 AND (?2 IS NULL OR wing = ?2)
             AND until <= ?3"""
    db.execute(sql, values)
    db.execute("INSERT INTO cutoffs (user, wing, until, reason) VALUES (?, ?, ?, ?)", values)
