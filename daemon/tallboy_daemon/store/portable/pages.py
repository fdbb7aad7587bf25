"""An export's records, a page at a time.

What is forgotten meanwhile is either left out or followed by its tombstone.
"""

from collections.abc import Iterator
from functools import partial

from tallboy_daemon import times
from tallboy_daemon.store import items, keys, tombstones, tunnels
from tallboy_daemon.store.portable import records
from tallboy_daemon.store.portable.extent import Extent
from tallboy_daemon.store.portable.loading import Loader
from tallboy_daemon.store.portable.pager import Page, Pager, Walk
from tallboy_daemon.store.portable.records import Content
from tallboy_daemon.store.sql import EACH, Db, Where, array, column, next_id, one, rows

_FIRST_DRAWER = "CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = m.id LIMIT 1)"
_SUCCESSIONS = "memories m CROSS JOIN items i ON i.id = m.item AND m.superseded_by IS NOT NULL"
_UIDS = range(-(1 << 63), 1 << 63, 1 << 52)


class Pages:
    def __init__(self, db: Db, extent: Extent, *, salvage: bool) -> None:
        self._extent, self._loader, self._last = extent, Loader(extent), next_id(db, "messages")
        self.pager = Pager(salvage=salvage, highest_id=one(db, "SELECT max(seq) FROM sqlite_sequence") or 0)
        self.secrets = keys.secrets(db)
        where = extent.placed("t")
        sql = f"SELECT total(drawers + memories) FROM tallies t WHERE {where.sql}"
        self.items = 0 if salvage else int(one(db, sql, where.params))
        """How many it will hold, at most."""

    def everything(self) -> Iterator[Page]:
        if self._extent.sessions is None:
            yield from self.pager.walk(
                Walk("w.id", "wings w", self._extent.placed("w", "id"), self._loader.wings)
            )
        yield from self._messages(self._extent.items())
        yield from self._memories()
        yield from self.pager.walk(Walk("m.item", _SUCCESSIONS, self._extent.items(), _successions))
        yield from self.pager.walk(Walk("t.id", "tunnels t", self._tunnels(), _tunnels))
        yield from self.pager.walk(
            Walk("s.id", "sessions s", self._extent.conversations(), self._loader.sessions)
        )
        if self._extent.is_whole:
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
            where = self._extent.placed("i").also("t.session = ?", session)
            yield from self.pager.walk(
                Walk("t.position, t.message", source, where, self._loader.messages, size="m.length")
            )
        yield from self._messages(self._extent.items().also("i.role IS NULL"))
        yield from self._memories()

    def _list_sessions(self, ids: list[int], db: Db) -> list[Content]:
        where = self._extent.conversations()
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
        return self.pager.walk(Walk("m.item", source, self._extent.items(), self._loader.memories, size=size))

    def _tunnels(self) -> Where:
        """Both ends are exported, or else global."""
        ends, where = self._extent.items(), self._extent.owned("t")
        shared = "OR i.scope = 'global'" if self._extent.is_whole else ""
        for end in ("a", "b"):
            inside = f"EXISTS (SELECT 1 FROM items i WHERE i.id = t.{end} AND ({ends.sql} {shared}))"
            where = where.also(inside, *ends.params)
        return where

    def _identities(self, db: Db) -> list[Content]:
        where = self._extent.owned("d")
        found = rows(db, f"SELECT user, text FROM identities d WHERE {where.sql}", where.params)
        return [records.Identity(user=user, text=text) for user, text in found]

    def _tombstones(self) -> Iterator[Page]:
        """Those of what is gone altogether. What was only blanked says so in its own record."""
        blanked: set[int] = set()
        yield self.pager.single(partial(_note_blanked, blanked))

        def load(db: Db, uids: list[int]) -> Iterator[Content]:
            sql = f"SELECT uid, user FROM tombstones WHERE uid IN {EACH}"
            for uid, user in rows(db, sql, (array(set(uids) - blanked),)):
                yield records.Tombstone(user=user, id=keys.message_id(uid))

        where = self._extent.owned("t").also("t.uid NOT IN (SELECT uid FROM messages)")
        yield from self.pager.walk(Walk("t.uid", "tombstones t", where, load, keys=_UIDS))

    def _cutoffs(self, db: Db) -> list[Content]:
        """In an export of a part, they cover only its wings. A pause that is still on ends with the export."""
        names, found = self._loader.wing_names, list[Content]()
        for user in self._extent.users:
            own = column(db, f"SELECT id FROM wings WHERE user = ? AND id IN {EACH}", (user, array(names)))
            sql = "SELECT reason, wing, since, until FROM cutoffs WHERE coalesce(user, ?1) = ?1 ORDER BY id"
            found += [
                records.Cutoff(
                    user=user,
                    reason=reason,
                    wing=names.get(each),
                    since=None if since is None else times.to_datetime(since),
                    until=times.to_datetime(times.now() if until is None else until),
                )
                for reason, wing, since, until in rows(db, sql, (user,))
                for each in ([wing] if wing or self._extent.is_whole else own)
                if each is None or each in own
            ]
        return found


def _successions(db: Db, ids: list[int]) -> Iterator[Content]:
    sql = f"""SELECT i.user, old.uid, new.uid FROM memories old JOIN memories new ON new.item = old.superseded_by
              JOIN items i ON i.id = old.item WHERE old.item IN {EACH}"""
    return (
        records.Succession(user=user, old=old, new=new) for user, old, new in rows(db, sql, (array(ids),))
    )


def _tunnels(db: Db, ids: list[int]) -> Iterator[Content]:
    sql = f"SELECT id, user, a, b, weight FROM tunnels WHERE id IN {EACH} ORDER BY id"
    for id, user, a, b, weight in rows(db, sql, (array(ids),)):
        yield records.Tunnel(
            user=user,
            id=tunnels.public_id(id),
            a=items.public_id(db, a),
            b=items.public_id(db, b),
            weight=weight,
        )


def _note_blanked(blanked: set[int], db: Db) -> list[Content]:
    """The tombstones of memories and titles whose memory or session is still here."""
    for kind, sql in (
        (keys.MEMORY, "SELECT i.user, m.uid FROM memories m JOIN items i ON i.id = m.item"),
        (keys.TITLE, "SELECT user, name FROM sessions WHERE messages > 0"),
    ):
        blanked |= tombstones.buried(db, (keys.uid(user, kind, key) for user, key in rows(db, sql)))
    return []
