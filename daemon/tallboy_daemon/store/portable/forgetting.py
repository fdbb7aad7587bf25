"""Forgetting travels with an export: what it says was erased or blanked is erased or blanked here too."""

from itertools import zip_longest

from msgspec import Struct

from tallboy_daemon.store import memories, messages
from tallboy_daemon.store.erasure import plans
from tallboy_daemon.store.erasure.blanking import Window
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.erasure.rewriting import Rewrite
from tallboy_daemon.store.items import Piece
from tallboy_daemon.store.memories import NewMemory
from tallboy_daemon.store.sql import EACH, Db, array, column
from tallboy_daemon.store.visibility import Visibility


class Owed(Struct):
    """What one user must lose."""

    messages: set[int] = set()
    memories: set[int] = set()
    titles: set[int] = set()
    blanked_messages: dict[int, tuple[str, list[Piece]]] = {}
    blanked_memories: dict[int, NewMemory] = {}


def plan(db: Db, seen: Visibility, owed: Owed, kept: set[int]) -> Plan:
    """Within the erasure's transaction. `kept` are the memories that the export itself still holds."""
    made = Plan(
        seen=seen,
        messages=_existing(db, "messages", owed.messages),
        sessions=_existing(db, "sessions", owed.titles),
        rewrites={
            message: _rewrite(db, message, *owed.blanked_messages[message])
            for message in _existing(db, "messages", set(owed.blanked_messages))
        },
    )
    plans.with_derived(db, made)
    made.memories = (made.memories - kept) | _existing(db, "items", owed.memories)
    made.edited = _existing(db, "items", set(owed.blanked_memories)) - made.memories
    for item in made.edited:
        new = owed.blanked_memories[item]
        memories.edit(
            db, item, new.piece, type=new.type, summary=new.summary, tags=new.tags, metadata=new.metadata
        )
    return made


def _existing(db: Db, table: str, ids: set[int]) -> set[int]:
    return set(column(db, f"SELECT id FROM {table} WHERE id IN {EACH}", (array(ids),)))


def _rewrite(db: Db, message: int, text: str, pieces: list[Piece]) -> Rewrite:
    """Each drawer takes the piece in its place, so that it keeps its id."""
    drawers = messages.layout(db, message)
    items = [item for item, _, _ in drawers]
    placed = zip_longest(items[: len(pieces)], pieces)
    return Rewrite(
        text,
        windows=[Window(item, piece.start, piece.start + len(piece.text)) for item, piece in placed],
        removed=items[len(pieces) :],
        changed=[item for (item, _, old), piece in zip(drawers, pieces, strict=False) if old != piece.text],
    )
