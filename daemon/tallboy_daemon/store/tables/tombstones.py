"""What must not be recorded: erased messages, and spans of time."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, get_meta, rows
from tallboy_daemon.store.tables import stamps

Kind = Literal["erased", "compacted", "blanked", "skipped", "skipped_elsewhere", "expired", "unsure"]
"""A user asked for the first three, so only they erase in another store: all of it, a turn but not its summary, a part.

`skipped` was not recorded, as during a pause; `skipped_elsewhere` is kept from logs but not from exports. `expired` was
past its retention, and `unsure` is from format 1, which did not say why.
"""

OBSERVED_WITHIN = 3_600_000
"""Milliseconds after something was said in which an observer may still be told of it."""
_PERIOD = 600_000
_OBSERVED = "observed"
"""The key is the number of a `_PERIOD` in which something was said that is erased now."""


class Tombstone(Struct):
    uid: int
    kind: Kind
    clock: int
    wing: int | None = None
    session: int | None = None
    """See `session_hash`."""


class Cutoff(Struct):
    since: int | None
    until: int | None

    def covers(self, time: int) -> bool:
        time += 0 if time % 1000 else 999  # A log that drops fractions may mean any moment of that second.
        return (self.since is None or self.since <= time) and (self.until is None or time < self.until)


def tombstoned(db: Db, uids: Iterable[int]) -> set[int]:
    return set(column(db, f"SELECT uid FROM tombstones WHERE uid IN {EACH}", (array(uids),)))


def kinds(db: Db, uids: Iterable[int]) -> dict[Kind, int]:
    """The tombstones of one thing that has these uids, each kind with its latest clock."""
    sql = f"SELECT kind, max(clock) FROM tombstones WHERE uid IN {EACH} GROUP BY kind"
    return dict(db.execute(sql, (array(uids),)))


def kinds_of(db: Db, user: str, kind: str, key: str) -> dict[Kind, int]:
    return kinds(db, keys.uids(db, user, kind, key))


def is_tombstoned(db: Db, user: str, kind: str, key: str) -> bool:
    return bool(kinds_of(db, user, kind, key))


def add_now(db: Db, user: str, uids: Iterable[int], kind: Kind) -> None:
    if uids := list(uids):
        moment = stamps.tick(db)
        add(db, user, [Tombstone(uid, kind, moment) for uid in uids])


def add(db: Db, user: str, new: Iterable[Tombstone]) -> None:
    """The first of a kind stays, but a thing may be blanked again."""
    db.executemany(
        """INSERT INTO tombstones (user, uid, kind, clock, wing, session) VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET clock = iif(kind = 'blanked', max(clock, excluded.clock), clock),
           wing = iif(kind = 'blanked', coalesce(excluded.wing, wing), coalesce(wing, excluded.wing)),
           session = coalesce(session, excluded.session)
           WHERE user = excluded.user""",
        [(user, each.uid, each.kind, each.clock, each.wing, each.session) for each in new],
    )


def upgraded(db: Db) -> int:
    """When the store left format 1; 0 if it has no tombstone from then."""
    return int(get_meta(db, "upgraded") or 0)


def session_hash(name: str) -> int:
    return keys.uid("", "session", name)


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


def note_lineages(db: Db, user: str, lineages: dict[int, str]) -> None:
    """Keeps a forgotten message from coming back in a copy of its log, where the path is part of its key.

    A message's lineage is the same in every copy. Hashed with the store's secret, it is the message's `digest`,
    and an erasure makes that a tombstone too.
    """
    secret = keys.secrets(db)[0]
    db.executemany(
        "UPDATE messages SET digest = ? WHERE id = ?",
        [(keys.uid(user, keys.LINEAGE, lineage, secret), message) for message, lineage in lineages.items()],
    )


def add_lineages(db: Db, user: str, messages: Collection[int]) -> None:
    sql = f"""SELECT digest, (SELECT wing FROM items WHERE message = m.id) FROM messages m
              WHERE id IN {EACH} AND digest IS NOT NULL AND EXISTS (SELECT 1 FROM turns WHERE message = m.id)"""
    if found := rows(db, sql, (array(messages),)):
        moment = stamps.tick(db)
        add(db, user, [Tombstone(uid, "erased", moment, wing) for uid, wing in found])


def with_same_lineage(db: Db, message: int) -> list[int]:
    """The uids of the message in other copies of its log."""
    sql = "SELECT uid FROM messages WHERE digest = (SELECT digest FROM messages WHERE id = ?1) AND id <> ?1"
    return column(db, sql, (message,))


def add_periods(db: Db, user: str, items: Collection[int]) -> None:
    """For an observer's log that is read only after the erasure of these. It does not name what it watched."""
    sql = f"""SELECT DISTINCT i.time / {_PERIOD} FROM items i CROSS JOIN sessions s ON s.id = i.session
              WHERE i.id IN {EACH} AND +i.message IS NOT NULL AND s.automatic IS NOT 1"""
    add_now(
        db, user, [keys.uid(user, _OBSERVED, str(n)) for n in column(db, sql, (array(items),))], "skipped"
    )


def follows_erased(db: Db, user: str, time: int) -> bool:
    """Whether an observer may have been told then of something that is erased now."""
    periods = range((time - OBSERVED_WITHIN) // _PERIOD, time // _PERIOD + 1)
    return bool(tombstoned(db, [uid for n in periods for uid in keys.uids(db, user, _OBSERVED, str(n))]))


def tombstoned_lineages(db: Db, user: str, lineages: Collection[str]) -> set[str]:
    secrets = keys.secrets(db)
    by_uid = {
        keys.uid(seed, keys.LINEAGE, each, secret): each
        for seed in keys.seeds(db, user)
        for each in lineages
        for secret in secrets
    }
    return {by_uid[uid] for uid in tombstoned(db, by_uid)}
