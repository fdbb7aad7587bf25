"""A card for each item: the few numbers that filters and a first ranking go by. It holds no text."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy.methods.base import Filtered, Method
from tallboy.words import ROLES, ROOMS
from tallboy_daemon.store.access.filters import Selection, span
from tallboy_daemon.store.engine.revisions import BLOCK, Version
from tallboy_daemon.store.engine.sql import EACH, Db, array, integers, next_id, one

NO_ROLE = len(ROLES)
_AT_ONCE = 32 * BLOCK


def _position(column: str, values: Sequence[str]) -> str:
    cases = " ".join(f"WHEN '{value}' THEN {position}" for position, value in enumerate(values))
    return f"CASE {column} {cases} ELSE {len(values)} END"


_COLUMNS = {
    "shelf": (np.int32, "iif(message IS NULL, 0, wing)"),
    "session": (np.int32, "coalesce(session, 0)"),
    "time": (np.int64, "time"),
    "size": (np.int16, "min(size, 32767)"),
    "role": (np.int8, _position("role", ROLES)),
    "room": (np.int8, _position("room", ROOMS)),
    "continues": (np.bool_, "coalesce(start, 0) > 0"),
    "archived": (np.bool_, "archived"),
}
_READ = f"""SELECT group_concat(id), {", ".join(f"group_concat({sql})" for _, sql in _COLUMNS.values())}
            FROM items WHERE id >= ? AND id < ?"""


class Columns(Struct, kw_only=True):
    """Each array is indexed by item."""

    version: Version
    shelf: NDArray[np.int32]
    """A drawer's wing; 0 for a memory, and where there is no item."""
    session: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int16]
    role: NDArray[np.int8]
    """Its place in `ROLES`, or `NO_ROLE`."""
    room: NDArray[np.int8]
    continues: NDArray[np.bool_]
    archived: NDArray[np.bool_]


class CardFile:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._columns: dict[str, NDArray[Any]] = {
            name: np.zeros(1, kind) for name, (kind, _) in _COLUMNS.items()
        }
        self._version = Version(0, 0)
        self._revisions: dict[int, int] = {}

    def at(self, db: Db) -> Columns:
        """The cards of this snapshot's items: as it has them, or as a later snapshot does."""
        version = Version(int(one(db, "SELECT total(revision) FROM revisions")), next_id(db, "items") - 1)
        with self._lock:
            if version > self._version:
                self._catch_up(db, version)
            return Columns(
                version=version, **{name: held[: version.newest + 1] for name, held in self._columns.items()}
            )

    def _catch_up(self, db: Db, version: Version) -> None:
        known, end = self._version.newest + 1, version.newest + 1
        for name, held in self._columns.items():
            if len(held) < end:
                self._columns[name] = np.pad(held, (0, end + _AT_ONCE - len(held)))
        if version.revision > self._version.revision:
            revisions = dict(db.execute("SELECT block, revision FROM revisions"))
            for block, _ in revisions.items() - self._revisions.items():
                self._read(db, block * BLOCK, min((block + 1) * BLOCK, known))
            self._revisions = revisions
        for start in range(known, end, _AT_ONCE):
            self._read(db, start, min(start + _AT_ONCE, end))
        self._version = version

    def _read(self, db: Db, start: int, end: int) -> None:
        if start < end:
            ids, *columns = map(integers, one(db, _READ, (start, end)))
            for held, values in zip(self._columns.values(), columns, strict=True):
                # In one assignment, since other searches may be looking.
                fresh = np.zeros(end - start, held.dtype)
                fresh[ids - start] = values
                held[start:end] = fresh


Mask = NDArray[np.bool_]

_ON_CARDS = {"wing", "kind", "role", "room", "agent", "since", "until", "archived"}
_BEYOND_CARDS = set(Filtered.__struct_fields__) - set(Method.__struct_fields__) - _ON_CARDS
_LOADED = f"""SELECT group_concat(i.id) FROM sources f CROSS JOIN sightings g ON g.source = f.id
              CROSS JOIN items i ON i.message = g.message WHERE f.path IN {EACH} AND i.source = f.id"""


def filter_mask(db: Db, columns: Columns, selection: Selection) -> Mask:
    """Indexed by item. Cards decide for drawers, unless a filter needs more than they say."""
    asked, where, tables = selection.filters, selection.where, "items i"
    if any(getattr(asked, name) is not None for name in _BEYOND_CARDS):
        mask = np.zeros(len(columns.shelf), bool)
    else:
        mask, tables = _drawers(db, columns, selection), "memories m CROSS JOIN items i ON i.id = m.item"
    mask[integers(one(db, f"SELECT group_concat(i.id) FROM {tables} WHERE {where.sql}", where.params))] = True
    return mask


def _drawers(db: Db, columns: Columns, selection: Selection) -> Mask:
    asked = selection.filters
    mask = _among(columns.shelf, np.array(() if asked.kind == "memory" else selection.wings, np.int64))
    mask &= columns.archived == asked.archived
    if asked.role:
        mask &= columns.role == ROLES.index(asked.role)
    if asked.room:
        mask &= columns.room == ROOMS.index(asked.room)
    if asked.agent:
        sql = "SELECT group_concat(id) FROM sessions WHERE agent = ?"
        mask &= _among(columns.session, integers(one(db, sql, (asked.agent,))))
    since, until = span(asked)
    if since is not None:
        mask &= columns.time >= since
    if until is not None:
        mask &= columns.time <= until
    if (known := selection.known).session:
        mask &= (columns.session != known.session) | (columns.time <= known.since)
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
