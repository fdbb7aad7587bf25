"""Whether something that an import offers is new, here already, or was forgotten."""

import uuid
from collections.abc import Collection

from msgspec import Struct

from tallboy_daemon.store import keys, tombstones
from tallboy_daemon.store.sql import EACH, Db, array, one
from tallboy_daemon.store.tombstones import Cutoff


class Standing(Struct):
    uid: str
    """The id that the memory has, or would get, in this store."""
    item: int | None
    buried: bool


def memory(db: Db, user: str, uid: str) -> Standing:
    """Ids are unique across users, so a memory whose id another user holds gets one derived from it."""
    derived = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{len(user)}:{user}{uid}"))
    sql = "SELECT i.user, i.id FROM memories m JOIN items i ON i.id = m.item WHERE m.uid = ?"
    holders = {each: one(db, sql, (each,)) for each in (uid, derived)}
    buried = bool(tombstones.buried(db, [keys.uid(user, keys.MEMORY, each) for each in holders]))
    for each, holder in holders.items():
        if holder and holder[0] == user:
            return Standing(each, holder[1], buried)
    # An id in the shape of a message's could never be looked up.
    return Standing(derived if holders[uid] or keys.parse(uid) else uid, None, buried)


def erased_spans(db: Db, user: str, wing: int | None) -> list[Cutoff]:
    """Pauses are left out: they are about what this machine's agents said."""
    sql = """SELECT since, until FROM cutoffs
             WHERE reason = 'erased' AND coalesce(user, ?1) = ?1 AND (wing IS NULL OR wing = ?2)"""
    return [Cutoff(*row) for row in db.execute(sql, (user, wing))]


def archive(db: Db, new: Collection[int]) -> None:
    """For items that have no vector yet, so that no index changes."""
    db.execute(f"UPDATE items SET archived = 1 WHERE id IN {EACH}", (array(new),))
