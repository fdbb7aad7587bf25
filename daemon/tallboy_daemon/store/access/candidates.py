"""What ranking needs to know of the items that may answer a query. Only selected items are ever given."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.engine.sql import Db, Ids, array, integers, one
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.index.vectors import Vectors


class Candidate(Struct, array_like=True, gc=False):
    id: int
    session: int | None
    role: Role | None
    time: int
    text: int
    head: int
    """The item whose result slot it shares; itself unless it is folded into a drawer that is not."""
    cosine: float | None
    """To the query, if both have a vector."""


def facts(db: Db, selection: Selection, items: Collection[int], query: Vectors | None) -> list[Candidate]:
    sql = f"""SELECT json_group_array(json_array(
                  i.id, i.session, i.role, i.time, i.text,
                  iif(i.twin, coalesce((SELECT id FROM items WHERE id = i.twin AND twin IS NULL), i.id), i.id),
                  (SELECT 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?1)) FROM vectors
                   WHERE ?1 NOT NULL AND i.embedded NOT NULL AND text = i.text AND length(vector) = length(?1))))
              FROM json_each(?2) j CROSS JOIN items i ON i.id = j.value WHERE {selection.where.sql}"""
    quantised = None if query is None else vectors.quantise(query)
    found = one(db, sql, (quantised, array(sorted(items)), *selection.where.params))
    return msgspec.json.decode(found, type=list[Candidate])


def during(db: Db, selection: Selection, start: int, end: int, limit: int) -> Ids:
    """The latest memories, documents and conversation of a span of time."""
    chosen = selection.where.also("i.time BETWEEN ? AND ?", start, end)
    if selection.one_wing and len(selection.wings) == 1:
        chosen = chosen.also("i.wing = ?", *selection.wings)
    talk = chosen.also("coalesce(i.role, 'user') IN ('user', 'assistant')")
    sql = f"SELECT group_concat(id) FROM (SELECT i.id FROM items i WHERE {talk.sql} ORDER BY i.time DESC LIMIT ?)"
    return integers(one(db, sql, (*talk.params, limit)))


def beginning(db: Db, text: int, characters: int) -> str:
    return str(one(db, "SELECT substr(text, 1, ?) FROM texts WHERE id = ?", (characters, text)))
