"""The beginning of an id stands for it, if no other that the caller may see begins so. Only reads take one."""

import re

from tallboy.errors import InvalidParams, NotFound
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, column

SHORTEST = 8

_OF_MESSAGE = re.compile(rf"([0-9a-f]{{{SHORTEST},15}})(\.[0-9]{{1,9}})?")
_TO_SHORTEN = re.compile(rf"((?:[a-z]+-)?[0-9a-f]{{{SHORTEST}}})[0-9a-f-]+(\.[0-9]+)?")
_LAST = "\U0010ffff"


def find(db: Db, visibility: Visibility, given: str) -> list[int]:
    """As `reading.find`. A drawer's number may follow the beginning of its message's id."""
    try:
        return reading.find(db, visibility, given)
    except NotFound:
        if not (found := _items(db, visibility, given)):
            raise
    return reading.find(db, visibility, _only(found, "item", given))


def session(db: Db, visibility: Visibility, given: str) -> str:
    """The whole id; what was given, if no session's begins so."""
    found = _sessions(db, visibility, given)
    return given if not found or given in found else _only(found, "session", given)


def of_item(db: Db, visibility: Visibility, whole: str) -> str:
    """What `find` takes for it."""
    short = _shortened(whole)
    return short if short != whole and _items(db, visibility, short) == [whole] else whole


def of_session(db: Db, visibility: Visibility, whole: str) -> str:
    """What `session` takes for it. Ids that begin with a time need more characters."""
    if _shortened(whole) != whole:
        for length in (SHORTEST, 13, 18):
            if _sessions(db, visibility, whole[:length]) == [whole]:
                return whole[:length]
    return whole


def _shortened(whole: str) -> str:
    match = _TO_SHORTEN.fullmatch(whole)
    return match[1] + (match[2] or "") if match else whole


def _only(found: list[str], what: str, given: str) -> str:
    if len(found) > 1:
        raise InvalidParams(f"more than one {what} has an id that begins with {given!r}: give more of it")
    return found[0]


def _sessions(db: Db, visibility: Visibility, start: str) -> list[str]:
    """The first two. An exact match is the first."""
    if len(start) < SHORTEST:
        return []
    where = visibility.sessions().also("s.name >= ? AND s.name < ?", start, start + _LAST)
    return column(
        db, f"SELECT s.name FROM sessions s WHERE {where.sql} ORDER BY s.name LIMIT 2", where.params
    )


def _items(db: Db, visibility: Visibility, start: str) -> list[str]:
    """The ids of at most two memories, and of messages or their drawers."""
    if len(start) < SHORTEST:
        return []
    where = visibility.items().also("m.uid >= ? AND m.uid < ?", start, start + _LAST)
    sql = f"SELECT m.uid FROM memories m CROSS JOIN items i ON i.id = m.item WHERE {where.sql} LIMIT 2"
    found: list[str] = column(db, sql, where.params)
    if match := _OF_MESSAGE.fullmatch(start):
        number = match[2] or ""
        span = [keys.uid_of(match[1].ljust(16, digit)) for digit in "0f"]
        seen = visibility.items().also("i.number = ?", int(number[1:])) if number else visibility.items()
        sql = f"""SELECT g.uid FROM messages g WHERE g.uid BETWEEN ? AND ? AND EXISTS (
                      SELECT 1 FROM items i INDEXED BY items_by_message WHERE i.message = g.id AND {seen.sql})
                  LIMIT 2"""
        found += [keys.message_id(uid) + number for uid in column(db, sql, (*span, *seen.params))]
    return found
