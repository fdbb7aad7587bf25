"""Reading sessions and their messages for a caller."""

from functools import partial
from typing import Any

import msgspec

from tallboy.errors import NotFound
from tallboy.methods.reading import Sessions, Transcript, TranscriptPage
from tallboy.records import Message, Page, Session
from tallboy.words import TOOL_ROLES
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import filters, short_ids
from tallboy_daemon.store.access.dialogue import FAR
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys, paging
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables import branches, messages

TITLE_LENGTH = 80
PAGE_CHARACTERS = 4_000_000
"""A page of a transcript ends early rather than grow past this, though it always holds one message."""

_AFTER, _BEFORE = 1, 0
_TURNS = """turns t CROSS JOIN messages m ON m.id = t.message
            CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = t.message LIMIT 1)"""

Key = tuple[int, ...]


def require(db: Db, visibility: Visibility, name: str) -> int:
    where = visibility.sessions().also("s.name = ?", name)
    if session := one(db, f"SELECT s.id FROM sessions s WHERE {where.sql}", where.params):
        return int(session)
    raise NotFound(f"no session has the id {name!r}")


def latest(db: Db, visibility: Visibility, params: Sessions) -> Page[Session]:
    where = _matching(db, visibility, params)
    sql = """SELECT s.ended, s.id, s.name, s.agent, w.name, s.title, s.started, s.messages, s.automatic, s.parent,
                     s.machine
              FROM sessions s JOIN wings w ON w.id = s.wing"""
    page, cursor = paging.newest(db, ("s.ended", "s.id"), sql, where, params.limit, params.cursor)
    found = [
        Session(
            id=name,
            agent=agent,
            wing=wing,
            title=title or (None if automatic else _opening(db, visibility, id)),
            started=times.to_datetime(started),
            ended=times.to_datetime(ended),
            messages=count,
            automatic=bool(automatic),
            parent=parent,
            branch=branches.at(db, id),
            machine=machine,
        )
        for ended, id, name, agent, wing, title, started, count, automatic, parent, machine in page
    ]
    return Page(found, cursor)


def _matching(db: Db, visibility: Visibility, params: Sessions) -> Where:
    """A session's own wing, agent, branch and machine count; for the other filters, any of its items."""
    selection = filters.select(
        db, visibility, msgspec.structs.replace(params, **dict.fromkeys(filters.SESSIONS))
    )
    where = selection.sessions(visibility)
    for name, sessions in filters.SESSIONS.items():
        if value := getattr(params, name):
            where = where.also(f"s.id IN ({sessions})", value)
    for name, condition in (("session", "s.id = ?"), ("since", "s.ended >= ?"), ("until", "s.started <= ?")):
        if name in selection.values:
            where = where.also(condition, selection.values[name])
    if not selection.narrowed:
        return where
    chosen = selection.anywhere
    found = column(db, f"SELECT i.id FROM items i WHERE {chosen.sql} LIMIT ?", (*chosen.params, filters.FEW))
    if len(found) < filters.FEW:
        holders = "SELECT coalesce(t.session, i.session) FROM items i LEFT JOIN turns t USING (message)"
        return where.also(f"s.id IN ({holders} WHERE i.id IN {EACH})", array(found))
    return where.also(
        f"""EXISTS (SELECT 1 FROM turns t CROSS JOIN items i INDEXED BY items_by_message ON i.message = t.message
                    WHERE t.session = s.id AND {chosen.sql})
            OR EXISTS (SELECT 1 FROM items i INDEXED BY memories_by_session
                       WHERE i.message IS NULL AND i.session = s.id AND {chosen.sql})""",
        *chosen.params * 2,
    )


def _opening(db: Db, visibility: Visibility, session: int) -> str | None:
    """The start of the user's first prompt, or else of a brief. Never stored, so that erasure has no copy to chase."""
    where = visibility.items().also("i.role IN ('user', 'brief') AND NOT i.archived")
    text = one(
        db,
        f"""SELECT x.text FROM (SELECT position, message FROM turns JOIN messages m ON m.id = message
                                WHERE session = ? AND NOT m.subagent ORDER BY position LIMIT 20) t
            CROSS JOIN items i ON i.message = t.message AND i.start = 0 JOIN texts x ON x.id = i.text
            WHERE {where.sql} ORDER BY i.role = 'brief', t.position LIMIT 1""",
        (session, *where.params),
    )
    line = " ".join((text or "").split())
    return (line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1] + "…") or None


def read(db: Db, visibility: Visibility, params: Transcript) -> TranscriptPage:
    name = short_ids.session(db, visibility, params.session)
    session = require(db, visibility, name)
    direction, *key = _start(db, visibility, session, params)
    everything = visibility.items().also("t.session = ?", session)
    shown = everything if params.tools else everything.also(f"i.role NOT IN {EACH}", array(TOOL_ROLES))
    turns_from = partial(_turns, db, shown)
    turns = turns_from(direction, tuple(key), params.limit)
    size = 0
    for count, turn in enumerate(turns, 1):
        if (size := size + turn[3]) > PAGE_CHARACTERS:
            turns = turns[:count]
            break
    turns.sort()
    first, last = (turns[0][:2], turns[-1][:2]) if turns else (tuple(key), tuple(key))
    before = turns_from(_BEFORE, first, 1)
    edges = [before[0][:2] if before else (-FAR, 0), *(turn[:2] for turn in turns)]
    return TranscriptPage(
        items=[
            Message(
                id=keys.message_id(uid),
                role=role,
                text=messages.text(db, message),
                time=times.to_datetime(time),
                subagent=bool(subagent),
                folded=0 if params.tools else _between(db, everything, edges[n], edges[n + 1]),
            )
            for n, (_, message, uid, _, subagent, role, time) in enumerate(turns)
        ],
        cursor=paging.encode(_AFTER, *last) if turns_from(_AFTER, last, 1) else None,
        earlier=paging.encode(_BEFORE, *first) if before else None,
        latest=paging.encode(_AFTER, *last),
        session=name,
    )


def _start(db: Db, visibility: Visibility, session: int, params: Transcript) -> Key:
    if params.cursor:
        return paging.decode(params.cursor, 3)
    if not params.at:
        return (_BEFORE, FAR, 0) if params.tail else (_AFTER, -FAR, 0)
    sql = "SELECT t.position, t.message FROM items i JOIN turns t USING (message) WHERE i.id = ? AND t.session = ?"
    if not (turn := one(db, sql, (short_ids.find(db, visibility, params.at)[0], session))):
        raise NotFound(f"the session {params.session!r} has no message {params.at!r}")
    return _AFTER, turn[0], turn[1] - 1


def _turns(db: Db, where: Where, direction: int, key: Key, limit: int) -> list[Any]:
    sign, order = (">", "ASC") if direction == _AFTER else ("<", "DESC")
    where = where.also(f"(t.position, t.message) {sign} (?, ?)", *key)
    sql = f"""SELECT t.position, t.message, m.uid, m.length, m.subagent, i.role, i.time FROM {_TURNS}
              WHERE {where.sql} ORDER BY t.position {order}, t.message {order} LIMIT ?"""
    return rows(db, sql, (*where.params, limit))


def _between(db: Db, where: Where, after: Key, before: Key) -> int:
    where = where.also(
        "(t.position, t.message) > (?, ?) AND (t.position, t.message) < (?, ?)", *after, *before
    )
    return int(one(db, f"SELECT count(*) FROM {_TURNS} WHERE {where.sql}", where.params))
