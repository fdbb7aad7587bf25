"""What the user and the main agent said in a session, without its tool traffic. `where` is on items, as `i`."""

from collections.abc import Iterable

from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, one, rows
from tallboy_daemon.store.tables import messages

FAR = 10**17
"""Beyond any position."""

_SAID = """
    SELECT m.id, m.uid, m.hash, t.position, i.id, i.role, i.time, m.length, x.text
    FROM (SELECT position, message FROM turns WHERE session = ? AND position BETWEEN ? AND ?
          ORDER BY position {order} LIMIT ?) t
    CROSS JOIN items i INDEXED BY items_by_message ON i.message = t.message AND i.start = 0
    CROSS JOIN messages m ON m.id = t.message CROSS JOIN texts x ON x.id = i.text
    WHERE +i.role IN {roles} AND NOT m.subagent AND {where}
    AND NOT EXISTS (SELECT 1 FROM items WHERE message = m.id AND +archived <> i.archived)
    AND NOT EXISTS (SELECT 1 FROM steps WHERE call = m.id)
    ORDER BY t.position {order} LIMIT ?"""


class Source(Struct):
    """A message that something quotes."""

    message: int
    uid: int
    hash: int

    @property
    def id(self) -> str:
        return keys.message_id(self.uid)


class Turn(Source):
    position: int
    item: int
    """Its first drawer."""
    role: Role
    time: int
    length: int
    text: str
    """Of its first drawer."""

    def whole(self, db: Db) -> str:
        return self.text if len(self.text) >= self.length else messages.text(db, self.message)


def said(
    db: Db,
    where: Where,
    session: int,
    roles: tuple[Role, ...],
    *,
    among: int,
    latest: bool = False,
    between: tuple[int, int] = (-FAR, FAR),
    limit: int = -1,
) -> list[Turn]:
    """In order, from `among` messages of any role: the first of those positions, or the latest."""
    sql = _SAID.format(order="DESC" if latest else "ASC", roles=EACH, where=where.sql)
    found = [
        Turn(*row) for row in rows(db, sql, (session, *between, among, array(roles), *where.params, limit))
    ]
    return found[::-1] if latest else found


def ends(db: Db, where: Where, session: int, first: int, last: int, asker: Role = "user") -> list[Turn]:
    """From so many of its first and last messages."""
    late = said(db, where, session, (asker, "assistant"), among=last, latest=True)
    before = (-FAR, late[0].position - 1 if late else FAR)
    return said(db, where, session, (asker, "assistant"), among=first, between=before) + late


def position(db: Db, session: int, message: int) -> int:
    return int(
        one(db, "SELECT position FROM turns WHERE message = ? AND session = ?", (message, session)) or FAR
    )


def sources(db: Db, quoted: Iterable[int]) -> list[Source]:
    sql = "SELECT m.id, m.uid, m.hash FROM json_each(?) chosen CROSS JOIN messages m ON m.id = chosen.value"
    return [Source(*row) for row in rows(db, sql, (array(dict.fromkeys(quoted)),))]
