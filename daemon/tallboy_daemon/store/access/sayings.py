"""What else a user typed in a wing, for telling whether something is said again."""

from collections.abc import Sequence

from msgspec import Struct

from tallboy import normal
from tallboy_daemon.store.access.evidence import all_of
from tallboy_daemon.store.engine.sql import Db, rows
from tallboy_daemon.store.index import keywords
from tallboy_daemon.store.tables.items import Placement

FIRST = 50
"""The first recorded are read, since the one that was promoted is among them."""


class Saying(Struct):
    uid: int
    session: int
    text: str
    """The message's first drawer."""
    is_copy: bool
    """Of the message that it is compared with."""


def with_words(db: Db, at: Placement, words: Sequence[str], *, besides: int) -> list[Saying]:
    if not words or at.wing is None:
        return []
    keywords.catch_up(db)
    sought = all_of(map(normal.normalised, words))
    sql = """SELECT m.uid, i.session, t.text, m.hash = (SELECT hash FROM messages WHERE id = ?2)
             FROM keywords k CROSS JOIN items i ON i.id = k.rowid
             CROSS JOIN messages m ON m.id = i.message CROSS JOIN texts t ON t.id = i.text
             WHERE keywords MATCH ?1 AND i.role = 'user' AND i.start = 0 AND i.user = ?3
             AND m.id <> ?2 AND NOT m.subagent ORDER BY k.rowid LIMIT ?4"""
    in_wing = f"{sought} AND {keywords.wing_token(at.wing)}"
    return [Saying(*row) for row in rows(db, sql, (in_wing, besides, at.user, FIRST))]
