"""The items that may answer a query, and what ranking needs to know of them. Filters apply before any cut."""

import re
from collections.abc import Collection

import msgspec
import numpy as np
from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.store import keywords, signs, vectors
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import EACH, Db, Where, array, one
from tallboy_daemon.store.vectors import Vectors

MAX_NEAREST = 4096
"""The most that sqlite-vec gives."""

_LIKE_A_SHELF = re.compile(r"(?<![a-z])w[0-9]", re.IGNORECASE)


class Outline(Struct, array_like=True, gc=False):
    """What an item's own row says."""

    id: int
    session: int | None
    role: Role | None
    time: int
    text: int


class Facts(Outline, gc=False):
    head: int
    """The item whose result slot it shares; itself unless it is folded into a drawer that is not."""
    size: int
    """Of its text, in bytes."""
    continues: bool
    """It is not its message's first drawer."""
    has_vector: bool


def phrase(text: str) -> str:
    """Text as FTS5 text, never syntax."""
    return '"' + text.replace("\0", " ").replace('"', '""') + '"'


def on_shelves(expression: str, selection: Selection) -> str:
    """Naming a column makes FTS5 decode every position, so it is done only for a word that looks like a shelf."""
    words = f"words: ({expression})" if _LIKE_A_SHELF.search(expression) else f"({expression})"
    if not selection.one_wing:
        return words
    shelves = " OR ".join(map(keywords.shelf, (*selection.wings, keywords.MEMORIES)))
    return f"{words} AND shelf: ({shelves})"


def by_vector(db: Db, selection: Selection, query: Vectors, limit: int, lift: Vectors) -> list[int]:
    """The nearest items by the signs of their vectors, to be scored again exactly.

    Of drawers, as many again are the best once `lift`, which is indexed by item, is added to their cosine.
    """
    chosen = selection.where.also("i.embedded = 1")
    if selection.narrowed:
        return nearest_among(db, query, limit, _ids(db, chosen))
    ids, cosines = signs.cosines(db, selection.wings, query)
    if len(ids) > limit:
        lifted = cosines + lift.take(ids, mode="clip")
        ids = np.union1d(*(ids[np.argpartition(score, -limit)[-limit:]] for score in (cosines, lifted)))
    return [*ids.tolist(), *nearest_among(db, query, limit, _ids(db, chosen.also("i.message IS NULL")))]


def nearest_among(db: Db, query: Vectors, limit: int, items: list[int]) -> list[int]:
    if len(items) <= limit:
        return items
    sql = f"""SELECT json_group_array(rowid) FROM (
                  SELECT rowid FROM vector_bits WHERE bits MATCH vec_bit(?) AND k = ? AND rowid IN {EACH})"""
    found = one(db, sql, (vectors.signs(query), min(limit, MAX_NEAREST), array(items)))
    return msgspec.json.decode(found, type=list[int])


def during(db: Db, selection: Selection, start: int, end: int, limit: int) -> list[int]:
    """The latest memories, documents and conversation of a span of time."""
    chosen = selection.where.also("i.time BETWEEN ? AND ?", start, end)
    if selection.one_wing and len(selection.wings) == 1:
        chosen = chosen.also("i.wing = ?", *selection.wings)
    talk = chosen.also("coalesce(i.role, 'user') IN ('user', 'assistant')")
    return _ids(db, talk, f"ORDER BY i.time DESC LIMIT {limit:d}")


def _ids(db: Db, where: Where, order: str = "") -> list[int]:
    sql = f"SELECT json_group_array(id) FROM (SELECT i.id FROM items i WHERE {where.sql} {order})"
    return msgspec.json.decode(one(db, sql, where.params), type=list[int])


def outlines(db: Db, selection: Selection, items: Collection[int]) -> list[Outline]:
    """Of those items that are selected."""
    sql = f"""SELECT json_group_array(json_array(i.id, i.session, i.role, i.time, i.text))
              FROM json_each(?) j CROSS JOIN items i ON i.id = j.value WHERE {selection.where.sql}"""
    found = one(db, sql, (array(sorted(items)), *selection.where.params))
    return msgspec.json.decode(found, type=list[Outline])


def facts(db: Db, items: Collection[int]) -> tuple[list[Facts], Vectors]:
    """With a row of the matrix for each that has a vector."""
    sql = f"""SELECT json_group_array(json_array(
                      i.id, i.session, i.role, i.time, i.text,
                      coalesce((SELECT id FROM items WHERE id = i.twin AND twin IS NULL), i.id),
                      (SELECT octet_length(text) FROM texts WHERE id = i.text),
                      json(iif(i.start, 'true', 'false')), json(iif(v.text, 'true', 'false')))),
                  CAST(group_concat(v.vector, '') AS BLOB), max(length(v.vector))
              FROM items i LEFT JOIN vectors v ON v.text = i.text WHERE i.id IN {EACH}"""
    found, joined, width = one(db, sql, (array(items),))
    blobs = [joined[start : start + width] for start in range(0, len(joined), width)] if joined else []
    matrix = vectors.matrix(blobs) if blobs else np.empty((0, 0), np.float32)
    return msgspec.json.decode(found, type=list[Facts]), matrix


def beginnings(db: Db, texts: Collection[int], characters: int) -> dict[int, str]:
    sql = f"SELECT json_group_object(id, substr(text, 1, ?)) FROM texts WHERE id IN {EACH}"
    return msgspec.json.decode(one(db, sql, (characters, array(texts))), type=dict[int, str])
