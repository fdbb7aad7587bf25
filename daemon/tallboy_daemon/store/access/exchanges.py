"""An exchange is a user's prompt and all that follows it up to the next. Its conclusion is what the agent said last."""

from collections.abc import Collection

from msgspec import Struct

from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows

LONGEST = 1000
"""Turns that are read in either direction. An exchange that goes on further is cut there."""
DRAWERS = 8
"""Of a conclusion."""
NARRATION = 200
"""Characters. A shorter message that a tool call follows only announces the call."""

_TURNS = """SELECT t.position, t.message FROM (
                SELECT position, message FROM turns WHERE session = ? AND position {sign} ?
                ORDER BY position {order} LIMIT ?) t
            WHERE (SELECT role FROM items INDEXED BY items_by_message WHERE message = t.message) IN ({roles})
            AND NOT (SELECT subagent FROM messages WHERE id = t.message) LIMIT 1"""
_NEXT_PROMPT = _TURNS.format(sign=">", order="ASC", roles="'user'")
_NEXT_CALL = _TURNS.format(sign=">", order="ASC", roles="'tool_call'")
_LAST_PROMPT = _TURNS.format(sign="<", order="DESC", roles="'user'")
_LAST_SAID = _TURNS.format(sign="<", order="DESC", roles="'user', 'assistant'")
_FURTHEST = (
    "SELECT max(position) + 1 FROM (SELECT position FROM turns WHERE session = ? AND position >= ? LIMIT ?)"
)


class Span(Struct, frozen=True):
    session: int
    end: int
    """The position after its last turn."""


def spans(db: Db, items: Collection[int]) -> dict[int, Span]:
    """The exchange of each item that is a conversation's drawer."""
    sql = f"""SELECT t.session, t.position, i.id FROM items i
              CROSS JOIN turns t ON t.message = i.message AND t.session = i.session
              WHERE i.id IN {EACH} ORDER BY 1, 2"""
    found, span = {}, Span(0, 0)
    for session, position, item in rows(db, sql, (array(items),)):
        if session != span.session or position >= span.end:
            onward = (session, position, LONGEST)
            prompt = one(db, _NEXT_PROMPT, onward)
            span = Span(session, prompt[0] if prompt else one(db, _FURTHEST, onward))
        found[item] = span
    return found


def conclusion(db: Db, span: Span) -> list[int]:
    """Its drawers in order; none if the agent concluded nothing. They are yet to be checked against the walls."""
    position, message = one(db, _LAST_SAID, (span.session, span.end, LONGEST)) or (None, None)
    if message and one(db, "SELECT length FROM messages WHERE id = ?", (message,)) < NARRATION:
        call = one(db, _NEXT_CALL, (span.session, position, 1))
        if call and call[0] < span.end:
            return []
    sql = "SELECT id FROM items WHERE message = ? AND +role = 'assistant' ORDER BY start LIMIT ?"
    return column(db, sql, (message, DRAWERS))


def sizes(db: Db, items: Collection[int]) -> dict[int, int]:
    """In bytes."""
    return dict(db.execute(f"SELECT id, size FROM items WHERE id IN {EACH}", (array(items),)))


def start(db: Db, span: Span) -> int:
    """The position of its prompt, or of the earliest turn that is read."""
    backward = (span.session, span.end, LONGEST)
    sql = """SELECT min(position) FROM (
                 SELECT position FROM turns WHERE session = ? AND position < ? ORDER BY position DESC LIMIT ?)"""
    return int(prompt[0] if (prompt := one(db, _LAST_PROMPT, backward)) else one(db, sql, backward))


def count_sessions(db: Db, visibility: Visibility, selection: Selection) -> int:
    where = selection.sessions(visibility)
    return int(one(db, f"SELECT count(*) FROM sessions s WHERE {where.sql}", where.params))
