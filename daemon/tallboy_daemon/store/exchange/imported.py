"""Whether something that an import offers is new, here already, or was forgotten."""

import uuid
from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, one
from tallboy_daemon.store.tables import tombstones, wings
from tallboy_daemon.store.tables.tombstones import Cutoff, Kind


class Tally(Struct):
    """What an import has done so far."""

    sessions: set[tuple[str, str]] = set()
    """The user and name of each session that gained something."""
    messages: int = 0
    memories: int = 0
    erased: int = 0
    unparsed: int = 0
    flushed: int = 0
    """Left out for being older than a flush."""
    refused: int = 0
    """A log's messages that the store would not take."""
    walled: bool = False
    """Something was left out because it belongs in a hidden wing."""
    unsure: int = 0
    """Kept, although a tombstone of format 1 names them."""
    spared: int = 0
    """Kept, although a rule that could not be applied selects them."""
    unaligned: set[str] = set()
    """The ids of what may still hold text that one of the stores forgot."""
    rivals: int = 0
    """Memories that both stores edited."""
    unmatched: bool = False
    """Two names were joined, and something had been forgotten under one of them."""


class IdMatch(Struct):
    uid: str
    """The id that the memory has, or would get, in this store."""
    item: int | None
    tombstones: dict[Kind, int]

    @property
    def tombstoned(self) -> bool:
        return bool(self.tombstones)


def memory(db: Db, user: str, uid: str) -> IdMatch:
    """Ids are unique across users, so a memory whose id another user holds gets one derived from it."""
    derived = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{len(user)}:{user}{uid}"))
    sql = "SELECT i.user, i.id FROM memories m JOIN items i ON i.id = m.item WHERE m.uid = ?"
    holders = {each: one(db, sql, (each,)) for each in (uid, derived)}
    tombstoned = tombstones.kinds(
        db, [uid for each in holders for uid in keys.uids(db, user, keys.MEMORY, each)]
    )
    for each, holder in holders.items():
        if holder and holder[0] == user:
            return IdMatch(each, holder[1], tombstoned)
    # An id in the shape of a message's could never be looked up.
    return IdMatch(derived if holders[uid] or keys.parse(uid) else uid, None, tombstoned)


def is_visible(db: Db, visibility: Visibility, tally: Tally, user: str, wing: str | None) -> bool:
    hidden = bool(visibility.hidden and wing and wings.named(db, user, wing) in visibility.hidden)
    tally.walled |= hidden
    return not hidden


def erased_spans(db: Db, user: str, in_wings: Iterable[str | None], *, turns: bool = False) -> list[Cutoff]:
    """`turns` adds those that cover only turns. Pauses are about what this machine's agents said."""
    sql = f"""SELECT since, until FROM cutoffs WHERE (reason = 'erased' OR reason = 'turns' AND ?) AND user = ?
              AND (wing IS NULL OR wing IN {EACH})"""
    named = [wings.named(db, user, name) for name in in_wings if name]
    return [Cutoff(*row) for row in db.execute(sql, (turns, user, array(named)))]
