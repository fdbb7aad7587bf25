"""The items that may answer a query, by keyword and by vector. Filters apply before any cut."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.store import keywords, vectors
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import EACH, Db, array, column, rows
from tallboy_daemon.store.vectors import Vectors


class Facts(Struct):
    """What ranking needs to know of an item."""

    id: int
    session: int | None
    role: Role | None
    time: int
    text: int
    head: int
    """The item whose result slot it shares; itself unless it is folded into a drawer that is not."""
    vector: bytes | None


def phrase(text: str) -> str:
    """Text as FTS5 text, never syntax."""
    return '"' + text.replace("\0", " ").replace('"', '""') + '"'


def on_shelves(expression: str, selection: Selection) -> str:
    if not selection.one_wing:
        return f"words: ({expression})"
    shelves = " OR ".join(map(keywords.shelf, (*selection.wings, keywords.MEMORIES)))
    return f"words: ({expression}) AND shelf: ({shelves})"


def by_keyword(db: Db, selection: Selection, terms: Sequence[str], limit: int) -> dict[int, float]:
    """The best BM25 scores of items that hold any of the terms."""
    if not terms:
        return {}
    sql = f"""SELECT i.id, -bm25(keywords, 1, 0) AS score FROM keywords CROSS JOIN items i ON i.id = keywords.rowid
              WHERE keywords MATCH ? AND {selection.where.sql} ORDER BY score DESC LIMIT ?"""
    match = on_shelves(" OR ".join(map(phrase, terms)), selection)
    return dict(db.execute(sql, (match, *selection.where.params, limit)))


def by_vector(db: Db, selection: Selection, query: Vectors, limit: int) -> list[int]:
    """The nearest items by the signs of their vectors, to be scored again exactly."""
    nearest, signs = (
        "SELECT rowid FROM vector_bits WHERE bits MATCH vec_bit(?) AND k = ? AND",
        vectors.signs(query),
    )
    chosen, found = selection.where.also("i.embedded = 1"), []
    if not selection.narrowed:
        chosen = chosen.also("i.message IS NULL")
        if selection.wings:
            found = column(db, f"{nearest} shelf IN {EACH}", (signs, limit, array(selection.wings)))
    if others := column(db, f"SELECT i.id FROM items i WHERE {chosen.sql}", chosen.params):
        found += (
            others
            if len(others) <= limit
            else column(db, f"{nearest} rowid IN {EACH}", (signs, limit, array(others)))
        )
    return found


def facts(db: Db, items: Collection[int]) -> list[Facts]:
    sql = f"""SELECT i.id, i.session, i.role, i.time, i.text,
                  coalesce((SELECT id FROM items WHERE id = i.twin AND twin IS NULL), i.id), v.vector
              FROM items i LEFT JOIN vectors v ON v.text = i.text WHERE i.id IN {EACH}"""
    return [Facts(*row) for row in rows(db, sql, (array(items),))]
