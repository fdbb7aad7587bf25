"""Which items hold a term. Only ids are read: FTS5's own `bm25()` would walk every match in every wing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tallboy_daemon.store.candidates import on_shelves, phrase
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import EACH, Db, array, one

Ids = NDArray[np.int64]

_ITEMS = "SELECT total(drawers + memories) FROM tallies"


def population(db: Db, selection: Selection) -> int:
    """About how many items the selection's wings hold."""
    return int(one(db, f"{_ITEMS} WHERE wing IN {EACH}", (array([0, *selection.wings]),)))


def total(db: Db) -> int:
    """About how many items the whole store holds."""
    return int(one(db, _ITEMS))


def needs_filter(db: Db, selection: Selection) -> bool:
    """Whether the index alone would give many items that are not selected."""
    if selection.narrowed or selection.one_wing:
        return selection.narrowed
    return population(db, selection) < total(db) * 0.8


def holding(
    db: Db,
    selection: Selection,
    forms: Sequence[str],
    limit: int,
    *,
    population: int,
    filtered: bool,
    literal: str | None = None,
) -> Ids:
    """The latest items with any of the forms, in rising order. Unless `filtered`, some may not be selected."""
    tables, conditions = "keywords", "keywords MATCH ?"
    params = [on_shelves(" OR ".join(map(phrase, forms)), selection)]
    if filtered or literal:
        tables += " CROSS JOIN items i ON i.id = keywords.rowid"
        conditions += f" AND {selection.where.sql}"
        params += selection.where.params
    if literal:
        conditions += " AND (SELECT instr(lower(text), ?) FROM texts WHERE id = i.text)"
        params.append(literal)
    # FTS5 reads backwards more slowly, and the order matters only if the limit can be reached.
    order = "DESC" if population > limit else "ASC"
    # As one value: each row fetched would take the interpreter's lock from a busy thread.
    sql = f"""SELECT group_concat(id) FROM (
                  SELECT keywords.rowid AS id FROM {tables} WHERE {conditions}
                  ORDER BY keywords.rowid {order} LIMIT ?)"""
    return np.sort(np.fromstring(one(db, sql, (*params, limit)) or "", np.int64, sep=","))


def is_indexed(db: Db, word: str) -> bool:
    return one(db, "SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT 1", (phrase(word),)) is not None


def newest_item(db: Db) -> int:
    return int(one(db, "SELECT max(id) FROM items") or 0)
