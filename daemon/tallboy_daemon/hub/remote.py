"""A member's statements on the hub. They count on its policies, and say `author` only since its owner has none."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy import normal
from tallboy_daemon.hub.connecting import Connection, one, rows
from tallboy_daemon.runtime import times
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.copying import Page, Row
from tallboy_daemon.store.exchange.sharing import Entry, State
from tallboy_daemon.store.tables.feed import Cursor
from tallboy_daemon.text import words

PAGE_ROWS, PAGE_BYTES = 500, 4_000_000
SIGNS = 512
INDEXED_CHARACTERS = 100_000
"""Of a memory. PostgreSQL refuses the words of a much longer text."""

ROW = "wing, author, key, kind, state, record"
_OWN = "wing = %(wing)s AND author = tallboy.member()"
_WORD = re.compile(normal.WORD)


class Standing(Struct):
    member: str
    readable: list[str]
    writable: list[str]
    space: str | None


class Mark(Struct):
    """What the hub knows of one store's dealings with one wing: see `cursors` in its schema."""

    sent: str | None = None
    terms: str | None = None
    given: int = 0

    @property
    def cursor(self) -> Cursor:
        return msgspec.json.decode(self.sent, type=Cursor) if self.sent else Cursor()


async def standing(hub: Connection) -> Standing:
    sql = "SELECT tallboy.member(), tallboy.granted(false), tallboy.granted(true), space FROM tallboy.about"
    return Standing(*await one(hub, sql))


async def propose_space(hub: Connection, space: str) -> None:
    await hub.execute("UPDATE tallboy.about SET space = %s WHERE space IS NULL", (space,))


async def marks(hub: Connection, store: str) -> dict[str, Mark]:
    sql = (
        "SELECT wing, sent, terms, given FROM tallboy.cursors WHERE member = tallboy.member() AND store = %s"
    )
    return {wing: Mark(*rest) for wing, *rest in await rows(hub, sql, (store,))}


async def note_sent(hub: Connection, store: str, wing: str, cursor: Cursor, terms: str) -> None:
    sql = """INSERT INTO tallboy.cursors (store, wing, sent, terms) VALUES (%s, %s, %s, %s)
             ON CONFLICT (member, store, wing) DO UPDATE SET sent = excluded.sent, terms = excluded.terms"""
    await hub.execute(sql, (store, wing, msgspec.json.encode(cursor).decode(), terms))


async def note_given(hub: Connection, store: str, wing: str, seq: int) -> None:
    sql = """INSERT INTO tallboy.cursors (store, wing, given) VALUES (%s, %s, %s)
             ON CONFLICT (member, store, wing) DO UPDATE SET given = excluded.given"""
    await hub.execute(sql, (store, wing, seq))


async def own_keys(hub: Connection, wing: str) -> list[int]:
    sql = f"SELECT array_agg(key) FROM tallboy.entries WHERE {_OWN} AND state = 'held'"
    return await one(hub, sql, {"wing": wing}) or []


async def own_rows(hub: Connection, wing: str, keys: Sequence[int]) -> list[Row]:
    sql = f"SELECT {ROW} FROM tallboy.entries WHERE {_OWN} AND key = ANY (%(keys)s::bigint[])"
    return [Row(*row) for row in await rows(hub, sql, {"wing": wing, "keys": keys})]


async def count_own(hub: Connection, wing: str) -> int:
    sql = f"SELECT count(*) FROM tallboy.entries WHERE {_OWN} AND state = 'held' AND kind <> 'session'"
    return int(await one(hub, sql, {"wing": wing}))


async def _changed(hub: Connection, sql: str, params: Any) -> int:
    """How many messages and memories."""
    return sum(kind != "session" for (kind,) in await rows(hub, f"{sql} RETURNING kind", params))


async def take_back(hub: Connection, wing: str, gone: Mapping[int, State]) -> int:
    sql = f"""UPDATE tallboy.entries e SET state = g.state, record = NULL
              FROM unnest(%(keys)s::bigint[], %(states)s::text[]) g(key, state) WHERE {_OWN} AND e.key = g.key"""
    return (
        await _changed(hub, sql, {"wing": wing, "keys": list(gone), "states": list(gone.values())})
        if gone
        else 0
    )


async def withdraw_outdated(hub: Connection, wing: str, entries: Collection[Entry]) -> int:
    """For a member who may not write the newer versions, which may be blanked ones."""
    sql = f"""UPDATE tallboy.entries e SET state = 'withdrawn', record = NULL
              FROM unnest(%(keys)s::bigint[], %(versions)s::bigint[]) n(key, version)
              WHERE {_OWN} AND e.key = n.key AND e.version < n.version"""
    keys, versions = [each.key for each in entries], [each.version for each in entries]
    return await _changed(hub, sql, {"wing": wing, "keys": keys, "versions": versions})


async def withdraw_wing(hub: Connection, store: str, wing: str) -> int:
    """The member's other machines, if they go on sharing it, start again from the beginning."""
    params = {"wing": wing, "store": store}
    async with hub.transaction():
        await hub.execute(
            """UPDATE tallboy.cursors SET sent = NULL, terms = CASE WHEN store <> %(store)s THEN terms END
               WHERE member = tallboy.member() AND wing = %(wing)s""",
            params,
        )
        sql = f"UPDATE tallboy.entries SET state = 'withdrawn', record = NULL WHERE {_OWN} AND state = 'held'"
        return await _changed(hub, sql, params)


_PUT = """
    INSERT INTO tallboy.entries (wing, key, kind, version, record)
    SELECT %s, * FROM unnest(%b::bigint[], %b::text[], %b::bigint[], %b::text[])
    ON CONFLICT (wing, author, key) DO UPDATE
    SET state = 'held', version = excluded.version, record = excluded.record"""
_PUT_DRAWERS = """
    INSERT INTO tallboy.drawers (entry, wing, number, time, size, continues, kind, role, room, words, signs, vector)
    SELECT e.id, e.wing, number, time, size, continues, d.kind, role, room, strip(to_tsvector('english', words)),
           signs::bit(512), vector
    FROM unnest(%b::bigint[], %b::bigint[], %b::integer[], %b::bigint[], %b::integer[], %b::boolean[], %b::text[],
                %b::text[], %b::text[], %b::text[], %b::text[], %b::bytea[])
         d(key, version, number, time, size, continues, kind, role, room, words, signs, vector)
    JOIN tallboy.entries e ON e.wing = %s AND e.author = tallboy.member() AND (e.key, e.version) = (d.key, d.version)
    WHERE e.state = 'held' ON CONFLICT (entry, number) DO UPDATE SET signs = excluded.signs, vector = excluded.vector
    WHERE drawers.vector IS NULL AND excluded.vector IS NOT NULL"""


class Parcel:
    """Entries as columns. Making it takes a while, and needs no connection."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        encode = msgspec.json.encode
        made = [(each.key, each.kind, each.version, encode(each.record).decode()) for each in entries]
        self._entries = _columns(made)
        self._drawers = _columns([drawer for each in entries for drawer in _drawers(each)])

    async def put(self, hub: Connection, wing: str) -> int:
        changed = await _changed(hub, _PUT, (wing, *self._entries)) if self._entries else 0
        if self._drawers:
            await hub.execute(_PUT_DRAWERS, (*self._drawers, wing))
        return changed


def _columns(found: Sequence[tuple[Any, ...]]) -> list[list[Any]]:
    return [list(column) for column in zip(*found, strict=True)]


def _drawers(entry: Entry) -> Iterator[tuple[Any, ...]]:
    record = entry.record
    if isinstance(record, records.Session):
        return
    if isinstance(record, records.Memory):
        parts = [(0, 0, record.room, " ".join([record.summary or "", *record.tags, record.text]))]
    else:
        parts = [
            (each.number, each.start, each.room, record.text[each.start : each.end])
            for each in record.drawers
        ]
    kind, role = ("drawer", record.role) if isinstance(record, records.Message) else ("memory", None)
    for number, start, room, text in parts:
        vector = entry.vectors.get(number)
        yield (
            *(
                entry.key,
                entry.version,
                number,
                times.from_datetime(record.time),
                min(len(text), 32767),
                start > 0,
            ),
            *(kind, role, room, indexed(text), vector and signs(np.frombuffer(vector, np.int8)), vector),
        )


def indexed(text: str) -> str:
    """The words as at home. With their signs, PostgreSQL would take a path or an address for one word."""
    return " ".join(_WORD.findall(words.indexed(text[:INDEXED_CHARACTERS]))).replace("_", " ")


def signs(vector: NDArray[Any]) -> str:
    return ((vector[:SIGNS] > 0).astype(np.uint8) + ord("0")).tobytes().decode().ljust(SIGNS, "0")


async def head(hub: Connection, wing: str) -> int:
    return await one(hub, "SELECT max(seq) FROM tallboy.entries WHERE wing = %s", (wing,)) or 0


async def page(hub: Connection, wing: str, after: int, until: int, *, with_vectors: bool) -> Page:
    """The teammates' next changes."""
    sql = f"""SELECT seq, id, {ROW} FROM (
                  SELECT *, sum(octet_length(record))
                      OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) size
                  FROM tallboy.entries WHERE wing = %s AND seq > %s AND seq <= %s AND author <> tallboy.member()
                  ORDER BY seq LIMIT {PAGE_ROWS}) e
              WHERE coalesce(size, 0) < {PAGE_BYTES} ORDER BY seq"""
    found = await rows(hub, sql, (wing, after, until))
    made = Page([Row(*row[2:]) for row in found], {}, found[-1][0] if found else until)
    if with_vectors and found:
        by_id = {id: (author, key) for _, id, _, author, key, *_ in found}
        sql = """SELECT entry, number, vector FROM tallboy.drawers
                 WHERE entry = ANY (%s::bigint[]) AND vector IS NOT NULL LIMIT 20000"""
        made.vectors = {
            (*by_id[id], number): vector for id, number, vector in await rows(hub, sql, (list(by_id),))
        }
    return made
