"""What this store knows of each store that it has exchanged with."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from tallboy.methods.peers import Peer
from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.tables import feed
from tallboy_daemon.store.tables.feed import Cursor


class Who(Struct, frozen=True):
    store: int
    name: str | None = None
    """Its name in the settings, when this store calls it."""
    machine: str | None = None
    """Its own name, when it calls."""


def find(db: Db, who: Who) -> int | None:
    id: int | None = one(db, "SELECT id FROM peers WHERE store = ?", (who.store,))
    return id


def ensure(db: Db, who: Who) -> int:
    # The name may have led to another store before.
    db.execute("UPDATE peers SET name = NULL WHERE name = ? AND store <> ?", (who.name, who.store))
    sql = """INSERT INTO peers (store, name, machine) VALUES (?1, ?2, ?3) ON CONFLICT (store) DO UPDATE
             SET name = coalesce(?2, name), machine = coalesce(?3, machine) RETURNING id"""
    return int(one(db, sql, (who.store, who.name, who.machine)))


def received(db: Db, who: Who) -> Cursor:
    return _cursor(one(db, "SELECT received FROM peers WHERE store = ?", (who.store,)))


def note_received(db: Db, peer: int, cursor: Cursor) -> None:
    db.execute("UPDATE peers SET received = ? WHERE id = ?", (msgspec.json.encode(cursor).decode(), peer))


def note_confirmed(db: Db, who: Who, cursor: Cursor) -> None:
    sql = "UPDATE peers SET confirmed = ?, last = ? WHERE id = ?"
    db.execute(sql, (msgspec.json.encode(cursor).decode(), times.now(), ensure(db, who)))


def _cursor(stored: str | None) -> Cursor:
    return msgspec.json.decode(stored, type=Cursor) if stored else Cursor()


class _Known(Struct):
    name: str
    called: bool
    id: int | None = None
    store: int | None = None
    confirmed: str | None = None
    last: int | None = None


def _known(db: Db, configured: Collection[str]) -> list[_Known]:
    """Those of the settings, then those that only call this store."""
    found = rows(db, "SELECT name, machine, id, store, confirmed, last FROM peers ORDER BY last DESC")
    known = []
    for name in configured:
        by_machine = (row for row in found if row[1] == name and row[0] not in configured)
        row = next((row for row in found if row[0] == name), None) or next(by_machine, None)
        known.append(_Known(name, True, *(row[2:] if row else ())))
    taken = {each.id for each in known}
    return known + [_Known(row[1], False, *row[2:]) for row in found if row[1] and row[2] not in taken]


def listed(db: Db, configured: Collection[str]) -> list[Peer]:
    unsearched = column(db, "SELECT peer FROM unsearched")
    return [
        Peer(
            name=each.name,
            last=None if each.last is None else times.to_datetime(each.last),
            behind=feed.count_unread(db, _cursor(each.confirmed), each.id),
            called=each.called,
            waiting=not feed.covers_erasures(db, _cursor(each.confirmed)),
            unsearched=each.name in unsearched,
        )
        for each in _known(db, configured)
    ]


def stores(db: Db, configured: Collection[str]) -> list[tuple[str, int | None]]:
    return [(each.name, each.store) for each in _known(db, configured)]


def waiting(db: Db, configured: Collection[str]) -> list[str]:
    known = _known(db, configured)
    return [each.name for each in known if not feed.covers_erasures(db, _cursor(each.confirmed))]


def note_search(db: Db, length: int, reached: Collection[str], missed: Collection[str]) -> None:
    db.execute(f"DELETE FROM unsearched WHERE length = ? AND peer IN {EACH}", (length, array(reached)))
    db.executemany("INSERT OR IGNORE INTO unsearched VALUES (?, ?)", [(name, length) for name in missed])


def drop(db: Db, name: str) -> bool:
    """If it ever calls again, both start from the beginning."""
    db.execute("DELETE FROM unsearched WHERE peer = ?", (name,))
    return bool(rows(db, "DELETE FROM peers WHERE ? IN (name, machine) RETURNING id", (name,)))
