"""Makes memories of what passed the gate."""

from msgspec.structs import replace

from tallboy import normal
from tallboy_daemon.recording.chunking import whole
from tallboy_daemon.recording.preparing import PreparedMessage
from tallboy_daemon.store.access import derived, sayings
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index import keywords
from tallboy_daemon.store.tables import memories, tombstones
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.text import gate, orders, rooms
from tallboy_daemon.text.gate import Statement

RESENT = 200
"""Characters. A message this long that comes again word for word is a template or a retry, not a correction."""


def promote(db: Db, at: Placement, ids: dict[int, int], new: list[PreparedMessage]) -> list[str]:
    """Unless the wing has it or the user forgot it. Returns the memories' ids."""
    made = []
    for each in new:
        for statement in each.statements:
            memory = NewMemory(
                chunk=whole(statement.text, rooms.classify(statement.text, None)),
                type=statement.type,
                tags=["promoted"],
                metadata={"origin": keys.message_id(each.uid)},
                uid=_memory_id(each.uid, statement),
                time=each.message.time,
                origins=[ids[each.uid]],
            )
            if _was_promoted(db, at, memory.uid) or derived.is_remembered(db, at, memory.chunk):
                continue
            if each.message.lineage and _is_forgotten_in_a_copy(db, at, ids[each.uid], statement):
                continue
            if statement.is_order and not _is_due(db, at, ids[each.uid], statement):
                continue
            memories.add(db, replace(at, scope="user", source=None), memory)
            made.append(memory.uid)
    return made


def _memory_id(message: int, statement: Statement) -> str:
    return f"said-{keys.message_id(message)}-{statement.number}"


def _was_promoted(db: Db, at: Placement, id: str) -> bool:
    return bool(memories.named(db, id)) or tombstones.is_tombstoned(db, at.user, keys.MEMORY, id)


def _is_forgotten_in_a_copy(db: Db, at: Placement, message: int, statement: Statement) -> bool:
    """A log of one undated message says too little to be taken for a copy, so its message has a uid of its own."""
    ids = [_memory_id(uid, statement) for uid in tombstones.with_same_lineage(db, message)]
    return any(tombstones.is_tombstoned(db, at.user, keys.MEMORY, id) for id in ids)


def _is_due(db: Db, at: Placement, message: int, order: Statement) -> bool:
    """An order is promoted once, however it is worded, and only when it has recurred if it must."""

    def stems(text: str) -> set[str]:
        return set(keywords.tokens(db, normal.normalised(text)))

    gist = orders.gist(order.text)
    sought, forbids = stems(" ".join(gist)), orders.forbids(order.text)
    alike = [
        (saying, other)
        for saying in sayings.with_words(db, at, gist, besides=message)
        for other in gate.lasting_statements(saying.text)
        if orders.forbids(other.text) == forbids and sought <= stems(other.text)
    ]
    if any(_was_promoted(db, at, _memory_id(saying.uid, other)) for saying, other in alike):
        return False
    return not order.must_recur or any(
        saying.session != at.session and not (saying.is_copy and len(saying.text) > RESENT)
        for saying, _ in alike
    )
