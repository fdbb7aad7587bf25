"""An export's records, a page at a time, since one long snapshot would keep an erasure from finishing.

What is forgotten meanwhile is either left out or followed by its tombstone.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import apsw
from msgspec import Struct

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import story
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, next_id, one, rows
from tallboy_daemon.store.exchange import records, selecting
from tallboy_daemon.store.exchange.loading import Loader
from tallboy_daemon.store.exchange.records import Content, Wing
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.tables import stamps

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
        self._passed_over = DAMAGE if salvage else ()
        self._ids = range(highest_id + 1)
        self.lost = 0

    def single(self, page: Page) -> Page:
        def guarded(db: Db) -> list[Content]:
            try:
                return page(db)
            except self._passed_over:
                self.lost += 1
                return []

        return guarded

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
        except self._passed_over:
            if not keys:
                self.lost += 1
                return [], _step_on(walk.keys or self._ids, after)
        return [key[-1] for key in keys], keys[-1] if keys else None

    def _load(self, db: Db, walk: Walk, ids: list[int]) -> list[Content]:
        """Halves a page that fails, down to the rows that are ruined."""
        loaded: list[Content] = []
        try:
            loaded.extend(walk.load(db, ids))
        except self._passed_over:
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


_FIRST_DRAWER = "CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = m.id LIMIT 1)"
_SUCCESSIONS = "memories m CROSS JOIN items i ON i.id = m.item AND m.superseded_by IS NOT NULL"
_UIDS = range(-(1 << 63), 1 << 63, 1 << 52)


class Pages:
    def __init__(self, db: Db, scope: ExportScope, *, salvage: bool) -> None:
        self._scope, self._loader, self._last = scope, Loader(scope), next_id(db, "messages")
        self.pager = Pager(salvage=salvage, highest_id=one(db, "SELECT max(seq) FROM sqlite_sequence") or 0)
        self._its_tombstones = scope.tombstones(db)
        self.secrets, self.place = keys.secrets(db), keys.place(db)
        self.seeds: list[str] = []
        self.rules: list[records.Rule] = []
        self.pager.single(self._note_joined)(db)
        where = scope.placed("t")
        sql = f"SELECT total(drawers + memories) FROM tallies t WHERE {where.sql}"
        self.items = 0 if salvage else int(one(db, sql, where.params))
        """How many it will hold, at most."""

    def _note_joined(self, db: Db) -> list[Content]:
        owner = self._scope.visibility.owner
        self.seeds = keys.seeds(db, owner)[1:] if owner in self._scope.users else []
        self.rules = list(selecting.exported(db, self._scope))
        return []

    def everything(self) -> Iterator[Page]:
        scope, loader, walk = self._scope, self._loader, self.pager.walk
        if scope.sessions is None:
            yield from walk(Walk("w.id", "wings w", scope.placed("w", "id"), loader.wings))
        yield from self._messages(scope.items())
        yield from self._memories()
        yield from walk(Walk("m.item", _SUCCESSIONS, scope.items(), loader.successions))
        yield from walk(Walk("t.id", "tunnels t", scope.tunnels(), loader.tunnels))
        yield from walk(Walk("t.id", "tunnel_stamps t", scope.tunnels(), loader.removed_tunnels))
        yield from walk(Walk("s.id", "sessions s", scope.conversations(), loader.sessions))
        if scope.is_whole:
            yield self.pager.single(self._identities)
        yield from self._tombstones()
        yield self.pager.single(self._cutoffs)

    def for_reading(self) -> Iterator[Page]:
        """Each session followed by its messages in order, then the documents and memories."""
        ids: list[int] = []
        yield partial(self._list_sessions, ids)
        for session in ids:
            yield partial(self._session, session)
            source = f"turns t CROSS JOIN messages m ON m.id = t.message {_FIRST_DRAWER}"
            where = self._scope.placed("i").also("t.session = ?", session)
            yield from self.pager.walk(
                Walk("t.position, t.message", source, where, self._loader.messages, size="m.length")
            )
        yield from self._messages(self._scope.items().also("i.role IS NULL"))
        yield from self._memories()

    def _list_sessions(self, ids: list[int], db: Db) -> list[Content]:
        where = self._scope.conversations()
        ids += column(db, f"SELECT s.id FROM sessions s WHERE {where.sql} ORDER BY s.started", where.params)
        return []

    def _session(self, session: int, db: Db) -> list[Content]:
        still = column(db, "SELECT id FROM sessions WHERE id = ? AND messages > 0", (session,))
        return list(self._loader.sessions(db, still))

    def _messages(self, where: Where) -> Iterator[Page]:
        where = where.also("m.id < ?", self._last)
        return self.pager.walk(
            Walk("m.id", f"messages m {_FIRST_DRAWER}", where, self._loader.messages, size="m.length")
        )

    def _memories(self) -> Iterator[Page]:
        source = "memories m CROSS JOIN items i ON i.id = m.item"
        size = "length(m.metadata) + (SELECT length(text) FROM texts WHERE id = i.text)"
        return self.pager.walk(Walk("m.item", source, self._scope.items(), self._loader.memories, size=size))

    def _identities(self, db: Db) -> list[Content]:
        found = [
            records.Identity(
                user=user, text=story.identity(db, user), clock=stamps.get(db, "user", user, "identity")
            )
            for user in self._scope.users
        ]
        return [each for each in found if each.text or each.clock]

    def _tombstones(self) -> Iterator[Page]:
        """Those of what is gone altogether. What was only blanked says so in its own record."""
        blanked: set[int] = set()
        yield self.pager.single(partial(_note_blanked, blanked))
        where = self._its_tombstones.also("t.uid NOT IN (SELECT uid FROM messages)")

        def load(db: Db, uids: list[int]) -> Iterator[Content]:
            sql = f"SELECT uid, user, kind, clock, wing, session FROM tombstones t WHERE {where.sql} AND uid IN {EACH}"
            for uid, user, kind, clock, wing, session in rows(
                db, sql, (*where.params, array(set(uids) - blanked))
            ):
                yield records.Tombstone(
                    user=user,
                    id=keys.message_id(uid),
                    kind=kind,
                    clock=clock,
                    wing=self._loader.wing_names.get(wing),
                    session=None if session is None else keys.message_id(session),
                )

        yield from self.pager.walk(Walk("t.uid", "tombstones t", where, load, keys=_UIDS))

    def _cutoffs(self, db: Db) -> list[Content]:
        """A pause that is still on ends with the export."""
        sql = "SELECT reason, wing, since, until FROM cutoffs WHERE coalesce(user, ?1) = ?1 ORDER BY id"
        return [
            records.Cutoff(
                user=user,
                reason=reason,
                wing=name,
                since=None if since is None else times.to_datetime(since),
                until=times.to_datetime(times.now() if until is None else until),
            )
            for user in self._scope.users
            for reason, wing, since, until in rows(db, sql, (user,))
            if reason == "paused" or self._scope.sessions is None
            for name in self._covered(db, user, wing)
        ]

    def _covered(self, db: Db, user: str, wing: int | None) -> list[str | None]:
        """The wings of a cut-off, None being all. In an export of a part, it covers only that part's."""
        if wing is None and self._scope.is_whole:
            return [None]
        names = self._loader.wing_names
        own = column(db, f"SELECT id FROM wings WHERE user = ? AND id IN {EACH}", (user, array(names)))
        return [names[each] for each in own if wing in (None, each)]


def _note_blanked(blanked: set[int], db: Db) -> list[Content]:
    blanked.update(selecting.still_here(db))
    return []
