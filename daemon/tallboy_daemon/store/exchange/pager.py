"""Walks a table in short reads, since one long snapshot would keep an erasure from finishing."""

from collections.abc import Callable, Iterable, Iterator

import apsw
from msgspec import Struct

from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.store.exchange.records import Content, Wing

PAGE_ROWS = 500
PAGE_CHARACTERS = 1 << 20
DAMAGE = (apsw.CorruptError, ValueError, TypeError, LookupError)
"""What a ruined page raises, or a row that is garbled or has lost what it refers to."""

_LOWEST = -(1 << 63)

Key = tuple[int, ...]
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
        after: Key | None = (_LOWEST,) * len(walk.key.split(","))

        def page(db: Db) -> list[Content]:
            nonlocal after
            ids, after = self._next(db, walk, after or ())
            return self._load(db, walk, ids)

        while after:
            yield page

    def _next(self, db: Db, walk: Walk, after: Key) -> tuple[list[int], Key | None]:
        """A page's ids, and the key to go on from; None at the end."""
        sql = f"""SELECT {walk.size}, {walk.key} FROM {walk.source} WHERE {walk.where.sql}
                  AND ({walk.key}) > ({", ".join("?" * len(after))}) ORDER BY {walk.key} LIMIT {PAGE_ROWS}"""
        keys: list[Key] = []
        characters = 0
        try:
            for size, *key in db.execute(sql, (*walk.where.params, *after)):
                keys.append(tuple(key))
                if (characters := characters + (size or 0)) >= PAGE_CHARACTERS:
                    break
        except self._forgiven:
            if not keys:
                self.lost += 1
                return [], _step_on(walk.keys or self._ids, after)
        return [key[-1] for key in keys], keys[-1] if keys else None

    def _load(self, db: Db, walk: Walk, ids: list[int]) -> list[Content]:
        """Halves a page that fails, down to the rows that are ruined."""
        loaded: list[Content] = []
        try:
            loaded.extend(walk.load(db, ids))
        except self._forgiven:
            wings: list[Content] = [each for each in loaded if isinstance(each, Wing)]  # Loaded only once.
            if len(ids) <= 1:
                self.lost += len(ids)
                return wings
            middle = len(ids) // 2
            return wings + self._load(db, walk, ids[:middle]) + self._load(db, walk, ids[middle:])
        return loaded


def _step_on(keys: range, after: Key) -> Key | None:
    beyond = max(after[0] + keys.step, keys.start)
    return (beyond,) if beyond < keys.stop else None
