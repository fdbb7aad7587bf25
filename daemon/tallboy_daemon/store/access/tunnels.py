"""Tunnels. One is visible only when both its ends are, and none leads into or out of a private wing."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct

from tallboy.errors import InvalidParams, NotFound
from tallboy.records import Page, Tunnel
from tallboy_daemon.store.access import reading, story
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import paging
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows

NOT_PRIVATE = "coalesce(i.wing, 0) NOT IN (SELECT id FROM wings WHERE private)"
TEXT_CHARACTERS = 1000
_PUBLIC_ID = re.compile(r"t([0-9]{1,18})")

Link = tuple[int, int, float]
"""Two items and a weight."""


class Hop(Struct):
    tunnel: str
    near: int
    far: int
    weight: float


def public_id(tunnel: int) -> str:
    return f"t{tunnel}"


def visible(visibility: Visibility, wings: Collection[int] | None = None) -> Where:
    """For the tunnels table, as `t`. With `wings`, those that have an end there."""
    ends = visibility.items().also("NOT i.archived")
    where = Where("t.user = ?", (visibility.user,))
    for end in ("a", "b"):
        where = where.also(
            f"EXISTS (SELECT 1 FROM items i WHERE i.id = t.{end} AND {ends.sql})", *ends.params
        )
    if wings is not None:
        where = where.also(
            f"EXISTS (SELECT 1 FROM items WHERE id IN (t.a, t.b) AND +wing IN {EACH})", array(wings)
        )
    return where


def end(db: Db, visibility: Visibility, item_id: str, parameter: str) -> int:
    """The item that a new tunnel may start from. A message's id gives its first drawer."""
    item = reading.find(db, visibility, item_id)[0]
    archived, is_open = one(db, f"SELECT i.archived, {NOT_PRIVATE} FROM items i WHERE i.id = ?", (item,))
    if not is_open:
        raise InvalidParams(f"`{parameter}`: {item_id!r} is in a private wing, which is never tunnelled")
    if archived:
        raise InvalidParams(f"`{parameter}`: {item_id!r} is archived; restore it first")
    return item


def between(db: Db, user: str, a: int, b: int) -> int | None:
    sql = "SELECT id FROM tunnels WHERE (a = ?1 AND b = ?2 OR a = ?2 AND b = ?1) AND user = ?3"
    tunnel: int | None = one(db, sql, (a, b, user))
    return tunnel


def link(db: Db, user: str, a: int, b: int, weight: float) -> int:
    """Link two items, or change the weight of their link."""
    if tunnel := between(db, user, a, b):
        db.execute("UPDATE tunnels SET weight = ? WHERE id = ?", (weight, tunnel))
    return tunnel or add(db, user, a, b, weight)


def add(db: Db, user: str, a: int, b: int, weight: float) -> int:
    sql = "INSERT INTO tunnels (user, a, b, weight) VALUES (?, ?, ?, ?) RETURNING id"
    return int(one(db, sql, (user, a, b, weight)))


def unlink(db: Db, visibility: Visibility, tunnel_id: str) -> Tunnel:
    if number := _PUBLIC_ID.fullmatch(tunnel_id):
        where = visible(visibility).also("t.id = ?", int(number[1]))
        if tunnel := one(db, f"SELECT t.id FROM tunnels t WHERE {where.sql}", where.params):
            (removed,) = load(db, visibility, [tunnel])
            db.execute("DELETE FROM tunnels WHERE id = ?", (tunnel,))
            return removed
    raise NotFound(f"no tunnel has the id {tunnel_id!r}")


def load(db: Db, visibility: Visibility, tunnels: Collection[int]) -> list[Tunnel]:
    sql = f"SELECT id, a, b, weight FROM tunnels WHERE id IN {EACH} ORDER BY id"
    return describe(db, visibility, rows(db, sql, (array(tunnels),)))


def newest(db: Db, visibility: Visibility, wing: str | None, limit: int, cursor: str | None) -> Page[Tunnel]:
    where = visible(visibility, visibility.wings_named(db, wing) if wing else None)
    sql = "SELECT t.id, t.a, t.b, t.weight FROM tunnels t"
    page, cursor = paging.newest(db, ("t.id",), sql, where, limit, cursor)
    return Page(describe(db, visibility, page), cursor)


def describe(db: Db, visibility: Visibility, found: Sequence[Any]) -> list[Tunnel]:
    """Each row is an id, two items and a weight. A tunnel that is only proposed has no id."""
    ends = {item for row in found for item in row[1:3]}
    ids = reading.public_ids(db, visibility, ends)
    sql = f"SELECT i.id, w.name FROM items i LEFT JOIN wings w ON w.id = i.wing WHERE i.id IN {EACH}"
    wings = dict(db.execute(sql, (array(ends),)))
    return [
        Tunnel(
            id=public_id(tunnel) if tunnel else "",
            a=ids[a],
            b=ids[b],
            weight=weight,
            cross_wing=wings[a] != wings[b],
            a_wing=wings[a],
            b_wing=wings[b],
        )
        for tunnel, a, b, weight in found
        if a in ids and b in ids
    ]


def hops(db: Db, visibility: Visibility, selection: Selection, items: Collection[int]) -> list[Hop]:
    """The ways from these items to those that only the selection's wing keeps out."""
    sql = f"""SELECT t.id, i.id, iif(t.a = i.id, t.b, t.a), t.weight
              FROM items i CROSS JOIN tunnels t ON t.a = i.id OR t.b = i.id
              WHERE i.id IN {EACH} AND {NOT_PRIVATE} AND t.user = ? AND t.weight > 0"""
    found = [Hop(public_id(id), *rest) for id, *rest in rows(db, sql, (array(items), visibility.user))]
    if not found:
        return []
    where = (
        selection.anywhere.also(NOT_PRIVATE)
        .also(f"({selection.where.sql}) IS NOT 1", *selection.where.params)
        .also(f"i.id IN {EACH}", array(hop.far for hop in found))
    )
    beyond = set(column(db, f"SELECT i.id FROM items i WHERE {where.sql}", where.params))
    return [hop for hop in found if hop.far in beyond]


def _eligible(visibility: Visibility) -> Where:
    """What `auto_tunnel` may link. Wingless and global memories are in every wing already."""
    return visibility.items().also(
        f"""+i.user = ? AND +i.scope IN ('turns', 'user') AND +i.wing IS NOT NULL AND +i.embedded = 1
            AND NOT i.archived AND {NOT_PRIVATE}""",
        visibility.user,
    )


def linkable(db: Db, visibility: Visibility, before: int, limit: int) -> list[Any]:
    """Newest first: id, wing, message, text's id, whether it was said in a conversation, text, vector."""
    where = story.current(_eligible(visibility).also("i.id < ?", before))
    sql = f"""SELECT i.id, i.wing, coalesce(i.message, -i.id), i.text, i.role IS NOT NULL,
                     substr(t.text, 1, {TEXT_CHARACTERS}), v.vector
              FROM items i CROSS JOIN vectors v ON v.text = i.text CROSS JOIN texts t ON t.id = i.text
              WHERE {where.sql} ORDER BY i.id DESC LIMIT ?"""
    return rows(db, sql, (*where.params, limit))


def still_linkable(db: Db, visibility: Visibility, items: Collection[int]) -> set[int]:
    where = _eligible(visibility).also(f"i.id IN {EACH}", array(items))
    return set(column(db, f"SELECT i.id FROM items i WHERE {where.sql}", where.params))


def existing(db: Db, user: str) -> list[tuple[int, int, int, int]]:
    """Each tunnel's two items, then their messages. A memory stands for itself, as a negative number."""
    sql = """SELECT a.id, b.id, coalesce(a.message, -a.id), coalesce(b.message, -b.id)
             FROM tunnels t CROSS JOIN items a ON a.id = t.a CROSS JOIN items b ON b.id = t.b WHERE t.user = ?"""
    return rows(db, sql, (user,))
