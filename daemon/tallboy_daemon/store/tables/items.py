"""Adding, moving and removing items, with their texts and indexes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from tallboy.words import Role, Room, Scope
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, insert, next_id, one
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.tables import texts

# How the table keeps what its columns `user`, `scope`, `role` and `room` give.
USUAL_USER = "default"
SCOPE_CODES: dict[Scope, int] = {"turns": 0, "user": 1, "session": 2, "global": 3}
ROLE_CODES: dict[Role | None, int | None] = {
    None: None,
    "tool_result": 0,
    "tool_call": 1,
    "assistant": 2,
    "thinking": 3,
    "user": 4,
    "brief": 5,
}
ROOM_CODES: dict[Room, int] = {"episodic": 0, "semantic": 1, "procedural": 2, "reflective": 3, "emotional": 4}

_COUNT_IN = """
    INSERT INTO tallies
    SELECT user, coalesce(wing, 0), scope, room, count(message), count(*) - count(message),
           sum(message IS NOT NULL AND EXISTS (
               SELECT 1 FROM items INDEXED BY items_by_text
               WHERE text = i.text AND wing = i.wing AND id < i.id AND message IS NOT NULL AND NOT archived)), 0
    FROM items i NOT INDEXED WHERE id >= :first GROUP BY room
    ON CONFLICT DO UPDATE SET
        drawers = drawers + excluded.drawers, memories = memories + excluded.memories,
        repeats = repeats + excluded.repeats;
    INSERT INTO activity
    SELECT wing, time / 86400000, count(*) FROM items NOT INDEXED WHERE id >= :first AND message IS NOT NULL GROUP BY 2
    ON CONFLICT DO UPDATE SET drawers = drawers + excluded.drawers"""
"""For items of one placement. The schema's triggers count every later change."""


class Chunk(Struct, gc=False):
    """The text of one item, with all that is worked out before the writer's turn."""

    text: str
    hash: int
    words: str
    room: Room
    start: int = 0


class Placement(Struct, frozen=True, kw_only=True):
    """Whose an item is and where it belongs."""

    user: str
    scope: Scope
    wing: int | None
    session: int | None = None
    source: int | None = None


class NewItem(Struct, gc=False):
    chunk: Chunk
    time: int
    embed: bool
    role: Role | None = None
    message: int | None = None
    number: int | None = None


def add(db: Db, at: Placement, new: Sequence[NewItem]) -> list[int]:
    """Store items. Drawers are indexed at once; a memory is once its own row exists."""
    text_ids = texts.intern(db, at.user, [(n.chunk.text, n.chunk.hash, n.role) for n in new])
    first = next_id(db, "items")
    ids = list(range(first, first + len(new)))
    place = (
        None if at.user == USUAL_USER else at.user,
        SCOPE_CODES[at.scope],
        at.wing,
        at.session,
        at.source,
    )
    insert(
        db,
        """items (id, other_user, scope_code, wing, session, source, role_code, room_code,
                  time, text, message, number, start, embedded, size)""",
        "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, iif(?, 0, NULL), octet_length(?))",
        [
            (
                *(id, *place, ROLE_CODES[n.role], ROOM_CODES[n.chunk.room]),
                *(n.time, text, n.message, n.number, n.chunk.start, n.embed, n.chunk.text),
            )
            for id, n, text in zip(ids, new, text_ids, strict=True)
        ],
    )
    db.execute(_COUNT_IN, {"first": first})
    wing = keywords.wing_token(at.wing or keywords.MEMORIES)
    keywords.insert(db, [(id, n.chunk.words, wing) for id, n in zip(ids, new, strict=True) if n.message])
    return ids


def remove(db: Db, items: Collection[int]) -> None:
    keywords.remove(db, items)
    vectors.unindex(db, items)
    texts.release(
        db, set(column(db, f"DELETE FROM items WHERE id IN {EACH} RETURNING text", (array(items),)))
    )


@contextmanager
def reindexed(db: Db, items: Collection[int]) -> Iterator[None]:
    """Around any change to the items' text, summary or tags."""
    keywords.remove(db, items)
    vectors.unindex(db, items)
    yield
    keywords.add(db, items)
    vectors.index(db, items)


def move(db: Db, items: Collection[int], wing: int) -> None:
    moving = column(db, f"SELECT id FROM items WHERE id IN {EACH} AND wing IS NOT ?", (array(items), wing))
    keywords.remove(db, moving)  # Their wing's token changes.
    db.execute(f"UPDATE items SET wing = ? WHERE id IN {EACH}", (wing, array(moving)))
    keywords.add(db, moving)


def set_room(db: Db, items: Collection[int], room: Room) -> None:
    db.execute(f"UPDATE items SET room_code = ? WHERE id IN {EACH}", (ROOM_CODES[room], array(items)))


def public_id(db: Db, item: int) -> str:
    """For whoever may see the whole store."""
    sql = """SELECT m.uid, g.uid, i.number FROM items i LEFT JOIN memories m ON m.item = i.id
             LEFT JOIN messages g ON g.id = i.message WHERE i.id = ?"""
    memory, message, number = one(db, sql, (item,))
    return memory or keys.drawer_id(message, number)
