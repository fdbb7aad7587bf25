"""Which items a selection holds, for all items at once."""

import numpy as np
from numpy.typing import NDArray

from tallboy.methods.base import Filtered, Method
from tallboy.words import ROLES, ROOMS
from tallboy_daemon.store.catalogue.cards import Cards
from tallboy_daemon.store.filters import Selection, span
from tallboy_daemon.store.sql import EACH, Db, array, integers, one

Mask = NDArray[np.bool_]

_ON_CARDS = {"wing", "kind", "role", "room", "agent", "since", "until", "archived"}
_BEYOND_CARDS = set(Filtered.__struct_fields__) - set(Method.__struct_fields__) - _ON_CARDS
_LOADED = f"""SELECT group_concat(i.id) FROM sources f CROSS JOIN sightings g ON g.source = f.id
              CROSS JOIN items i ON i.message = g.message WHERE f.path IN {EACH} AND i.source = f.id"""


def selected(db: Db, cards: Cards, selection: Selection) -> Mask:
    """Indexed by item. Cards decide for drawers, unless a filter needs more than they say."""
    asked, where, tables = selection.filters, selection.where, "items i"
    if any(getattr(asked, name) is not None for name in _BEYOND_CARDS):
        mask = np.zeros(len(cards.shelf), bool)
    else:
        mask, tables = _drawers(db, cards, selection), "memories m CROSS JOIN items i ON i.id = m.item"
    mask[integers(one(db, f"SELECT group_concat(i.id) FROM {tables} WHERE {where.sql}", where.params))] = True
    return mask


def _drawers(db: Db, cards: Cards, selection: Selection) -> Mask:
    asked = selection.filters
    mask = _among(cards.shelf, np.array(() if asked.kind == "memory" else selection.wings, np.int64))
    mask &= cards.archived == asked.archived
    if asked.role:
        mask &= cards.role == ROLES.index(asked.role)
    if asked.room:
        mask &= cards.room == ROOMS.index(asked.room)
    if asked.agent:
        sql = "SELECT group_concat(id) FROM sessions WHERE agent = ?"
        mask &= _among(cards.session, integers(one(db, sql, (asked.agent,))))
    since, until = span(asked)
    if since is not None:
        mask &= cards.time >= since
    if until is not None:
        mask &= cards.time <= until
    if (known := selection.known).session:
        mask &= (cards.session != known.session) | (cards.time <= known.since)
    if known.loaded:
        mask[integers(one(db, _LOADED, (array(known.loaded),)))] = False
    return mask


def _among(values: NDArray[np.int32], wanted: NDArray[np.int64]) -> Mask:
    """`np.isin`, several times as fast."""
    if len(wanted) <= 1:
        return np.equal(values, int(wanted[0]) if len(wanted) else -1)
    table = np.zeros(wanted.max() + 2, bool)
    table[wanted] = True
    return table.take(values, mode="clip")
