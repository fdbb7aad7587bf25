"""The filters of a call, as a condition on items. Each one in `tallboy.filters` gets its meaning in `FILTERS`."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy.methods.base import Filtered
from tallboy.words import ROLES, ROOMS
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Ids, Where, array, column, integers, one

FEW = 5000
"""So many rows are quicker to fetch one by one than to look for among all."""

Mask = NDArray[np.bool_]


class Filter(Struct, frozen=True):
    sql: str | Callable[[Db, Any], str]
    """A condition on `items i`, in which each `?` is the value. It checks every candidate, whatever `array` said."""
    array: Callable[[Db, dict[str, Any], Any], Mask] | None = None
    """Optional, for speed: the same for all drawers at once, from the search cache's `Columns` by name."""
    value: Callable[[Visibility, Any], Any] = lambda _, given: given
    """What the caller's parameter stands for."""


_CONTAINS = """i.id IN (
    SELECT m.item FROM (SELECT lower(?) AS part), memories m JOIN items o ON o.id = m.item
    JOIN texts t ON t.id = o.text WHERE instr(lower(t.text), part) OR instr(lower(m.summary), part)
    OR EXISTS (SELECT 1 FROM json_each(m.tags) WHERE instr(lower(value), part)))"""
_IN_SESSION = """i.id IN (
    SELECT d.id FROM turns t JOIN items d ON d.message = t.message WHERE t.session = ?
    UNION ALL SELECT id FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session = ?)"""
_OF_FEW_SESSIONS = """i.id IN (
    SELECT d.id FROM turns t CROSS JOIN items d ON d.message = t.message WHERE t.session IN ({})
    UNION ALL SELECT id FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session IS NOT NULL)"""
_IN_SOURCE = """i.id IN (
    SELECT d.id FROM sources f JOIN sightings g ON g.source = f.id JOIN items d ON d.message = g.message
    WHERE f.path = ?
    UNION ALL SELECT d.id FROM items d JOIN sources f ON f.id = d.source WHERE d.message IS NULL AND f.path = ?)"""


SESSIONS = {
    "agent": "SELECT id FROM sessions WHERE agent = ?",
    "branch": "SELECT session AS id FROM branches WHERE name = ?",
    "machine": "SELECT id FROM sessions WHERE machine = ?",
}
"""The filters that choose whole sessions."""


def have_few_messages(db: Db, sessions: str, value: str) -> bool:
    """Then they are quicker to look up than to walk past all others. `sessions` is one of `SESSIONS`."""
    return bool(one(db, f"SELECT total(messages) FROM sessions WHERE id IN ({sessions})", (value,)) < FEW)


def _by_session(chosen: str) -> Filter:
    def sql(db: Db, value: str) -> str:
        few = have_few_messages(db, chosen, value)
        return f"i.session IN ({chosen})" + (f" AND {_OF_FEW_SESSIONS.format(chosen)}" if few else "")

    def mask(db: Db, columns: dict[str, Any], value: str) -> Mask:
        return among(
            columns["session"], integers(one(db, f"SELECT group_concat(id) FROM ({chosen})", (value,)))
        )

    return Filter(sql, mask)


FILTERS = {
    "room": Filter("i.room = ?", lambda _, columns, room: columns["room"] == ROOMS.index(room)),
    "role": Filter("i.role = ?", lambda _, columns, role: columns["role"] == ROLES.index(role)),
    "scope": Filter("i.scope = ?"),
    "type": Filter("i.id IN (SELECT item FROM memories WHERE type = ?)"),
    "tag": Filter("i.id IN (SELECT item FROM memories, json_each(tags) WHERE value = ?)"),
    "contains": Filter(_CONTAINS),
    **{name: _by_session(chosen) for name, chosen in SESSIONS.items()},
    "kind": Filter(
        lambda _, kind: "i.message IS NULL" if kind == "memory" else "+i.message IS NOT NULL",
        lambda _, columns, kind: np.full(len(columns["wing"]), kind == "drawer"),
    ),
    "session": Filter(_IN_SESSION, value=lambda visibility, _: visibility.session),
    "source": Filter(_IN_SOURCE),
    "since": Filter(
        "i.time >= ?",
        lambda _, columns, time: columns["time"] >= time,
        lambda _, given: times.parse(given, "since"),
    ),
    "until": Filter(
        "i.time <= ?",
        lambda _, columns, time: columns["time"] <= time,
        lambda _, given: times.parse(given, "until", whole_day=True),
    ),
}
"""All but `wing` and `archived`, which say where to look even when they are not given."""


class InContext(Struct, frozen=True):
    """What an agent has before its eyes: its session's drawers since a time, and the files that it loads."""

    session: int | None = None
    since: int = 0
    loaded: Collection[str] = ()


class Selection(Struct, frozen=True, kw_only=True):
    """The items that a caller may see and has asked for."""

    values: dict[str, Any]
    """Of the `FILTERS` that were given."""
    archived: bool
    where: Where
    anywhere: Where
    """The same without the wing, for the far end of a tunnel."""
    wings: tuple[int, ...]
    """The wings that its drawers can be in."""
    one_wing: bool
    in_context: InContext = InContext()
    """Left out, as `where` says too."""

    @property
    def narrowed(self) -> bool:
        """Whether anything besides `wings` decides which drawers belong."""
        return self.archived or bool(self.values)

    def sessions(self, visibility: Visibility) -> Where:
        """Those that the caller may see in its wings, as `s`."""
        where = visibility.sessions()
        return where.also(f"s.wing IN {EACH}", array(self.wings)) if self.one_wing else where


def select(db: Db, visibility: Visibility, params: Filtered[Any], *, with_shared: bool = False) -> Selection:
    """`with_shared` adds wingless and global memories to a named wing."""
    anywhere, values = visibility.items().also(f"i.archived = {params.archived:d}"), {}
    for name, each in FILTERS.items():
        if (given := getattr(params, name)) is not None:
            values[name] = value = each.value(visibility, given)
            sql = each.sql if isinstance(each.sql, str) else each.sql(db, value)
            anywhere = anywhere.also(sql, *[value] * sql.count("?"))
    where, own = anywhere, Where(f"(user = ? OR id IN {EACH})", (visibility.user, array(visibility.copies)))
    if params.wing is not None:
        named = visibility.wings_named(db, params.wing)
        within = f"i.wing = {named[0]:d}" if len(named) == 1 else f"i.wing IN ({', '.join(map(str, named))})"
        shared = " OR i.message IS NULL AND (i.wing IS NULL OR i.scope = 'global')" if with_shared else ""
        where, own = anywhere.also(within + shared), own.also(f"id IN {EACH}", array(named))
    wings = set(column(db, f"SELECT id FROM wings WHERE {own.sql}", own.params)) - set(visibility.hidden)
    return Selection(
        values=values,
        archived=params.archived,
        where=where,
        anywhere=anywhere,
        wings=tuple(sorted(wings)),
        one_wing=params.wing is not None,
    )


def among(values: NDArray[np.int32], wanted: Ids) -> Mask:
    """`np.isin`, several times as fast."""
    if len(wanted) <= 1:
        return np.equal(values, int(wanted[0]) if len(wanted) else -1)
    table = np.zeros(wanted.max() + 2, bool)
    table[wanted] = True
    return table.take(values, mode="clip")
