"""The filters of a call, as a condition on items."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from tallboy.methods.base import Filtered
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one

FEW = 5000
"""So many rows are quicker to fetch one by one than to look for among all."""

_CONDITIONS = {
    "room": "i.room = ?",
    "role": "i.role = ?",
    "scope": "i.scope = ?",
    "type": "i.id IN (SELECT item FROM memories WHERE type = ?)",
    "tag": "i.id IN (SELECT item FROM memories, json_each(tags) WHERE value = ?)",
    "contains": """i.id IN (
        SELECT m.item FROM (SELECT lower(?) AS part), memories m JOIN items o ON o.id = m.item
        JOIN texts t ON t.id = o.text WHERE instr(lower(t.text), part) OR instr(lower(m.summary), part)
        OR EXISTS (SELECT 1 FROM json_each(m.tags) WHERE instr(lower(value), part)))""",
}
_IN_SESSION = """i.id IN (
    SELECT d.id FROM turns t JOIN items d ON d.message = t.message WHERE t.session = ?
    UNION ALL SELECT id FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session = ?)"""
_OF_AGENT = "i.session IN (SELECT id FROM sessions WHERE agent = ?)"
_OF_RARE_AGENT = """i.id IN (
    SELECT d.id FROM sessions s CROSS JOIN turns t ON t.session = s.id CROSS JOIN items d ON d.message = t.message
    WHERE s.agent = ?
    UNION ALL SELECT id FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session IS NOT NULL)"""
_IN_SOURCE = """i.id IN (
    SELECT d.id FROM sources f JOIN sightings g ON g.source = f.id JOIN items d ON d.message = g.message
    WHERE f.path = ?
    UNION ALL SELECT d.id FROM items d JOIN sources f ON f.id = d.source WHERE d.message IS NULL AND f.path = ?)"""


class InContext(Struct, frozen=True):
    """What an agent has before its eyes: its session's drawers since a time, and the files that it loads."""

    session: int | None = None
    since: int = 0
    loaded: Collection[str] = ()


class Selection(Struct, frozen=True, kw_only=True):
    """The items that a caller may see and has asked for."""

    filters: Filtered[Any]
    where: Where
    anywhere: Where
    """The same without the wing, for the far end of a tunnel."""
    wings: tuple[int, ...]
    """The wings that its drawers can be in."""
    one_wing: bool
    narrowed: bool
    """Whether anything besides `wings` decides which drawers belong."""
    known: InContext = InContext()
    """Left out, as `where` says too."""


def select(db: Db, visibility: Visibility, filters: Filtered[Any], *, with_shared: bool = False) -> Selection:
    """`with_shared` adds wingless and global memories to a named wing."""
    plain = visibility.items().also("i.archived = 0")
    anywhere = _narrow(
        db, visibility.items().also("i.archived = 1") if filters.archived else plain, visibility, filters
    )
    if filters.wing is None:
        where = anywhere
        own = set(column(db, "SELECT id FROM wings WHERE user = ?", (visibility.user,))) - set(
            visibility.hidden
        )
    else:
        named = visibility.wings_named(db, filters.wing)
        within = f"i.wing = {named[0]:d}" if len(named) == 1 else f"i.wing IN ({', '.join(map(str, named))})"
        shared = " OR i.message IS NULL AND (i.wing IS NULL OR i.scope = 'global')" if with_shared else ""
        where = anywhere.also(within + shared)
        own = set(
            column(
                db, f"SELECT id FROM wings WHERE user = ? AND id IN {EACH}", (visibility.user, array(named))
            )
        )
    return Selection(
        filters=filters,
        where=where,
        anywhere=anywhere,
        wings=tuple(sorted(own)),
        one_wing=filters.wing is not None,
        narrowed=anywhere != plain,
    )


def _narrow(db: Db, where: Where, visibility: Visibility, filters: Filtered[Any]) -> Where:
    for name, condition in _CONDITIONS.items():
        if (value := getattr(filters, name)) is not None:
            where = where.also(condition, value)
    if filters.agent:
        where = where.also(_OF_AGENT, filters.agent)
        if one(db, "SELECT total(messages) FROM sessions WHERE agent = ?", (filters.agent,)) < FEW:
            where = where.also(_OF_RARE_AGENT, filters.agent)
    if filters.kind:
        where = where.also("i.message IS NULL" if filters.kind == "memory" else "+i.message IS NOT NULL")
    if filters.session:
        where = where.also(_IN_SESSION, visibility.session, visibility.session)
    if filters.source:
        where = where.also(_IN_SOURCE, filters.source, filters.source)
    since, until = span(filters)
    if since is not None:
        where = where.also("i.time >= ?", since)
    if until is not None:
        where = where.also("i.time <= ?", until)
    return where


def span(filters: Filtered[Any]) -> tuple[int | None, int | None]:
    """The first and the last time that they admit."""
    return (
        times.parse(filters.since, "since") if filters.since else None,
        times.parse(filters.until, "until", whole_day=True) if filters.until else None,
    )
