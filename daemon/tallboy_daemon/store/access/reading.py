"""Reading items for a caller."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from tallboy.errors import NotFound
from tallboy.records import Item, Page
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.filters import FEW
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys, paging
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables import salience

MAX_TWINS = 50

_ITEMS = """
    SELECT i.id, g.uid, i.number, t.text, w.name, i.room, i.scope, i.role, s.agent, s.name, f.path, i.time,
           i.archived, i.start, g.length, w.author,
           m.uid, m.type, m.summary, m.tags, m.metadata, m.salience, m.used, m.pinned, m.superseded_by
    FROM items i JOIN texts t ON t.id = i.text
    LEFT JOIN messages g ON g.id = i.message LEFT JOIN memories m ON m.item = i.id
    LEFT JOIN wings w ON w.id = i.wing LEFT JOIN sessions s ON s.id = i.session LEFT JOIN sources f ON f.id = i.source
"""
_OF_SMALL_USER = """i.id IN (
    SELECT d.id FROM wings w CROSS JOIN items d ON d.wing = w.id WHERE w.user = ?
    UNION ALL SELECT id FROM items INDEXED BY memories_by_time WHERE message IS NULL)"""


def load(db: Db, visibility: Visibility, ids: Sequence[int]) -> dict[int, Item]:
    """Those of the items that the caller may see, in the order given."""
    where = visibility.items().also(f"i.id IN {EACH}", array(ids))
    found = {row[0]: row for row in rows(db, f"{_ITEMS} WHERE {where.sql}", where.params)}
    successors = public_ids(db, visibility, [row[-1] for row in found.values() if row[-1]])
    half_life = salience.half_life(db)
    return {id: _item(found[id], successors, half_life) for id in ids if id in found}


def _item(row: Any, successors: dict[int, str], half_life: float) -> Item:
    _, message, number, text, wing, room, scope, role, agent, session, source, time, archived, *rest = row
    start, length, author, *memory = rest
    uid, type, summary, tags, metadata, level, used, pinned, successor = memory
    item = Item(
        id=uid or keys.drawer_id(message, number),
        kind="memory" if uid else "drawer",
        text=text,
        wing=wing,
        room=room,
        scope=scope,
        role=role,
        agent=agent,
        session=session,
        source=source,
        time=times.to_datetime(time),
        message=None if uid else keys.message_id(message),
        starts_inside=not uid and start > 0,
        ends_inside=not uid and start + len(text) < length,
        archived=bool(archived),
        author=author,
    )
    if uid:
        item.type, item.summary, item.pinned = type, summary, bool(pinned)
        item.tags, item.metadata = msgspec.json.decode(tags), msgspec.json.decode(metadata)
        item.salience = round(salience.current(level, used, pinned, half_life), 4)
        item.superseded_by = successors.get(successor)
    return item


def public_ids(db: Db, visibility: Visibility, ids: Collection[int]) -> dict[int, str]:
    where = visibility.items().also(f"i.id IN {EACH}", array(ids))
    sql = f"""SELECT i.id, m.uid, g.uid, i.number FROM items i
              LEFT JOIN messages g ON g.id = i.message LEFT JOIN memories m ON m.item = i.id WHERE {where.sql}"""
    return {id: uid or keys.drawer_id(message, n) for id, uid, message, n in rows(db, sql, where.params)}


def find(db: Db, visibility: Visibility, public_id: str) -> list[int]:
    """The item with that id, or all the drawers of the message with that id, in order."""
    tries = [visibility.items().also("i.id = (SELECT item FROM memories WHERE uid = ?)", public_id)]
    if parsed := keys.parse(public_id):
        uid, number = parsed
        named = "SELECT id FROM messages WHERE uid = ? UNION ALL SELECT message FROM aliases WHERE uid = ?"
        within = visibility.items().also(f"i.message = ({named})", uid, uid)
        tries.append(within if number is None else within.also("i.number = ?", number))
        # A prompt is cut anew when its source learns to take a wrapping off. The old ids then name all of it.
        recut = """i.role IN ('user', 'brief') AND ? < (SELECT numbered FROM messages WHERE id = i.message)
                   AND NOT EXISTS (SELECT 1 FROM tombstones WHERE uid = ?)"""
        tries.append(within.also(recut, number, uid))
    aliases = array(keys.uids(db, visibility.user, keys.MEMORY, public_id))
    tries.append(
        visibility.items().also(f"i.id IN (SELECT memory FROM aliases WHERE uid IN {EACH})", aliases)
    )
    for where in tries:
        if found := column(db, f"SELECT i.id FROM items i WHERE {where.sql} ORDER BY i.start", where.params):
            return found
    raise NotFound(f"no item has the id {public_id!r}")


def newest(db: Db, visibility: Visibility, where: Where, limit: int, cursor: str | None) -> Page[Item]:
    if (
        not visibility.is_owner
        and one(db, "SELECT total(drawers) FROM tallies WHERE user = ?", (visibility.user,)) < FEW
    ):
        where = where.also(_OF_SMALL_USER, visibility.user)
    sql = "SELECT i.time, i.id FROM items i"
    page, cursor = paging.newest(db, ("i.time", "i.id"), sql, where, limit, cursor)
    return Page(list(load(db, visibility, [id for _, id in page]).values()), cursor)


def twins(db: Db, visibility: Visibility, item: int) -> list[str]:
    """The near-duplicates that are folded directly into an item, or that it is folded into."""
    where = visibility.items().also(
        "i.id IN (SELECT id FROM items WHERE twin = ? UNION ALL SELECT twin FROM items WHERE id = ?)",
        item,
        item,
    )
    ids = column(
        db,
        f"SELECT i.id FROM items i WHERE {where.sql} AND NOT i.archived LIMIT ?",
        (*where.params, MAX_TWINS),
    )
    return list(public_ids(db, visibility, ids).values())


def neighbours(db: Db, visibility: Visibility, item: int, count: int) -> tuple[list[int], list[int]]:
    """The drawers before and after one, in its session or document."""
    message, start, session = one(db, "SELECT message, start, session FROM items WHERE id = ?", (item,))
    position = one(db, "SELECT position FROM turns WHERE message = ? AND session = ?", (message, session))

    def side(sign: str, order: str) -> list[int]:
        where = visibility.items().also("NOT i.archived")
        if position is None:
            where = where.also(f"i.message = ? AND i.start {sign} ?", message, start)
            sql = f"SELECT i.id FROM items i WHERE {where.sql} ORDER BY i.start {order}"
        else:
            where = where.also(f"t.session = ? AND t.position {sign}= ?", session, position)
            where = where.also(f"(t.position, t.message, i.start) {sign} (?, ?, ?)", position, message, start)
            sql = f"""SELECT i.id FROM turns t CROSS JOIN items i ON i.message = t.message WHERE {where.sql}
                      ORDER BY t.position {order}, t.message {order}, i.start {order}"""
        return column(db, f"{sql} LIMIT ?", (*where.params, count))

    return side("<", "DESC")[::-1], side(">", "ASC")
