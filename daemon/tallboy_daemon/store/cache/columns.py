"""The few numbers of each item that filters and a first ranking go by, as arrays. They hold no text."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from numpy.typing import NDArray

from tallboy.words import ROLES, ROOMS
from tallboy_daemon.store.access.filters import FILTERS, Mask, Selection, among
from tallboy_daemon.store.engine import revisions
from tallboy_daemon.store.engine.revisions import BLOCK, Version
from tallboy_daemon.store.engine.sql import EACH, Db, array, integers, one

NO_ROLE = len(ROLES)
_AT_ONCE = 32 * BLOCK


def _position(column: str, values: Sequence[str]) -> str:
    cases = " ".join(f"WHEN '{value}' THEN {position}" for position, value in enumerate(values))
    return f"CASE {column} {cases} ELSE {len(values)} END"


_COLUMNS = {
    "wing": (np.int32, "iif(message IS NULL, 0, wing)"),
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
    wing: NDArray[np.int32]
    """A drawer's wing; 0 for a memory, and where there is no item."""
    session: NDArray[np.int32]
    time: NDArray[np.int64]
    size: NDArray[np.int16]
    role: NDArray[np.int8]
    """Its place in `ROLES`, or `NO_ROLE`."""
    room: NDArray[np.int8]
    continues: NDArray[np.bool_]
    archived: NDArray[np.bool_]


class ColumnCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._columns: dict[str, NDArray[Any]] = {
            name: np.zeros(1, kind) for name, (kind, _) in _COLUMNS.items()
        }
        self._version = Version()

    def at(self, db: Db) -> Columns:
        """Of this snapshot's items: as it has them, or as a later snapshot does."""
        version = revisions.current(db, self._version)
        end = version.newest + 1
        with self._lock:
            if version.is_after(self._version):
                for name, held in self._columns.items():
                    if len(held) < end:
                        self._columns[name] = np.pad(held, (0, end + _AT_ONCE - len(held)))
                for span in version.since(self._version):
                    for start in span[::_AT_ONCE]:
                        self._read(db, start, min(start + _AT_ONCE, span.stop))
                self._version = version
            return Columns(version=version, **{name: held[:end] for name, held in self._columns.items()})

    def _read(self, db: Db, start: int, end: int) -> None:
        ids, *columns = map(integers, one(db, _READ, (start, end)))
        for held, values in zip(self._columns.values(), columns, strict=True):
            # In one assignment, since other searches may be looking.
            fresh = np.zeros(end - start, held.dtype)
            fresh[ids - start] = values
            held[start:end] = fresh


_LOADED = f"""SELECT group_concat(i.id) FROM sources f CROSS JOIN sightings g ON g.source = f.id
              CROSS JOIN items i ON i.message = g.message WHERE f.path IN {EACH} AND i.source = f.id"""


def filter_mask(db: Db, columns: Columns, selection: Selection) -> Mask:
    """Indexed by item. The arrays decide for drawers, if every filter has an array form; SQL for the rest."""
    where, tables = selection.where, "items i"
    if all(FILTERS[name].array for name in selection.values):
        mask, tables = _drawers(db, columns, selection), "memories m CROSS JOIN items i ON i.id = m.item"
    else:
        mask = np.zeros(len(columns.wing), bool)
    mask[integers(one(db, f"SELECT group_concat(i.id) FROM {tables} WHERE {where.sql}", where.params))] = True
    return mask


def _drawers(db: Db, columns: Columns, selection: Selection) -> Mask:
    mask: Mask = among(columns.wing, np.array(selection.wings, np.int64)) & (
        columns.archived == selection.archived
    )
    for name, value in selection.values.items():
        if form := FILTERS[name].array:
            mask &= form(db, asdict(columns), value)
    if (known := selection.in_context).session:
        mask &= (columns.session != known.session) | (columns.time <= known.since)
    if known.loaded:
        mask[integers(one(db, _LOADED, (array(known.loaded),)))] = False
    return mask
