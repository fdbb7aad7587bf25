"""Turns what passes the gate into durable memories."""

from collections.abc import Sequence

import msgspec

from tallboy_daemon.recording.chunking import whole
from tallboy_daemon.store.access import derived
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import memories, tombstones
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.text import rooms
from tallboy_daemon.text.gate import Statement


def promote(
    db: Db, at: Placement, message: int, uid: int, time: int, statements: Sequence[Statement]
) -> list[str]:
    """Returns the new memories' ids. What the wing already has, or the user has forgotten, is left out."""
    made = []
    for number, statement in enumerate(statements):
        new = NewMemory(
            chunk=whole(statement.text, rooms.classify(statement.text, None)),
            type=statement.type,
            tags=["promoted"],
            metadata={"origin": keys.message_id(uid)},
            uid=f"said-{keys.message_id(uid)}-{number}",
            time=time,
            origins=[message],
        )
        known = memories.named(db, new.uid) or derived.is_remembered(db, at, new.chunk)
        if not known and not tombstones.is_tombstoned(db, at.user, keys.MEMORY, new.uid):
            memories.add(db, msgspec.structs.replace(at, scope="user", source=None), new)
            made.append(new.uid)
    return made
