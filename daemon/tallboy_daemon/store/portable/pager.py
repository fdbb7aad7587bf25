"""Walks a table in short reads, since one long snapshot would keep an erasure from finishing."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import apsw
from msgspec import Struct

from tallboy_daemon.store.portable.records import Content, Wing
from tallboy_daemon.store.sql import Db, Where

PAGE_ROWS = 500
PAGE_CHARACTERS = 1 << 20
DAMAGE = (apsw.CorruptError, ValueError, TypeError, LookupError)
"""What a ruined page raises, or a row that is garbled or has lost what it refers to."""

Page = Callable[[Db], list[Content]]
"""Pages come from a generator, and each must have been read before the next is asked for."""


class Walk(Struct):
    key: str
    """The columns that order the rows. `load` is given the last of them."""
    source: str
    where: Where
    load: Callable[[Db, list[int]], Iterable[Content]]
    size: str = "0"
    keys: range | None = None
    """Where to feel for the end of a ruined stretch, if its keys are not small numbers."""


class Pager:
    def __init__(self, *, salvage: bool, highest_id: int) -> None:
        """With `salvage`, what cannot be read is passed over and counted."""
        self._forgiven = DAMAGE if salvage else ()
        self._ids = range(highest_id + 1)
        self.lost = 0

    def single(self, page: Page) -> Page:
        def forgiving(db: Db) -> list[Content]:
            try:
                return page(db)
            except self._forgiven:
                self.lost += 1
                return []

        return forgiving

    def walk(self, walk: Walk) -> Iterator[Page]:
        after: Any = (-(1 << 63),) * (walk.key.count(",") + 1)

        def page(db: Db) -> list[Content]:
            nonlocal after
            ids, after = self._next(db, walk, after)
            return self._load(db, walk, ids)

        while after:
            yield page

    def _next(self, db: Db, walk: Walk, after: Any) -> tuple[list[int], Any]:
        sql = f"""SELECT {walk.size}, {walk.key} FROM {walk.source} WHERE {walk.where.sql}
                  AND ({walk.key}) > ({", ".join("?" * len(after))}) ORDER BY {walk.key} LIMIT {PAGE_ROWS}"""
        found: list[Any] = []
        try:
            found.extend(db.execute(sql, (*walk.where.params, *after)))
        except self._forgiven:
            if not found:
                self.lost += 1
                keys = walk.keys or self._ids
                beyond = max(after[0] + keys.step, keys.start)
                return [], (beyond,) if beyond < keys.stop else None
        found = found[
            : 1 + sum(total < PAGE_CHARACTERS for total in accumulate(row[0] or 0 for row in found))
        ]
        return [row[-1] for row in found], found[-1][1:] if found else None

    def _load(self, db: Db, walk: Walk, ids: list[int]) -> list[Content]:
        loaded: list[Content] = []
        try:
            loaded.extend(walk.load(db, ids))
        except self._forgiven:
            loaded = [record for record in loaded if isinstance(record, Wing)]  # Each is loaded only once.
            self.lost += len(ids) == 1
            for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]) if len(ids) > 1 else ():
                loaded += self._load(db, walk, half)
        return loaded
