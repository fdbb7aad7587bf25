"""Vectors: an int8 copy for each text, and a sqlite-vec index of their signs for each item."""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy.settings import Chunking
from tallboy.words import Role
from tallboy_daemon.store.engine import revisions
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, get_meta, next_id, one, rows, set_meta

Vectors = NDArray[np.float32]

_SIGNS_AT_ONCE = 80
"""So many of the default model's fill one page. A larger chunk would be walked page by page for each of them."""


class Unembedded(Struct):
    item: int
    text_id: int
    text: str | None
    """None when an identical item has brought the vector already."""


def quantise(vector: Vectors) -> bytes:
    return np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes()


def matrix(blobs: Sequence[bytes]) -> Vectors:
    """Stored vectors as rows of unit length."""
    values = np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1).astype(np.float32)
    unit: Vectors = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1)
    return unit


def signs(vector: NDArray[np.generic]) -> bytes:
    return np.packbits(np.greater(vector, 0)).tobytes()


def space(db: Db) -> str | None:
    name: str | None = get_meta(db, "vector_space")
    return name


def dimension(db: Db) -> int:
    return int((space(db) or "0").rpartition("/")[2])


def is_in_use(db: Db, name: str, dimension: int) -> bool:
    return space(db) == f"{name}/{dimension}"


def use_space(db: Db, name: str, dimension: int) -> None:
    """Vectors of any other space are dropped, and their items wait for new ones."""
    if not is_in_use(db, name, dimension):
        clear(db)
        bits = -(-dimension // 8) * 8
        db.execute(
            f"CREATE VIRTUAL TABLE vector_bits USING vec0(bits bit[{bits}], chunk_size={_SIGNS_AT_ONCE})"
        )
        set_meta(db, "vector_space", f"{name}/{dimension}")


def clear(db: Db) -> None:
    db.execute("DROP TABLE IF EXISTS vector_bits; DELETE FROM vectors")
    db.execute("UPDATE items SET embedded = 0, twin = NULL WHERE embedded = 1")
    set_meta(db, "vector_space", None)
    revisions.bump(db)


def use_roles(db: Db, roles: Collection[Role]) -> None:
    """Queue the messages of roles that now get vectors. Vectors already made are kept."""
    wanted = array(sorted(roles))
    if get_meta(db, "embedded_roles") != wanted:
        db.execute(f"UPDATE items SET embedded = 0 WHERE embedded IS NULL AND role IN {EACH}", (wanted,))
        db.execute(f"UPDATE items SET embedded = NULL WHERE embedded = 0 AND role NOT IN {EACH}", (wanted,))
        set_meta(db, "embedded_roles", wanted)


def count_waiting(db: Db, user: str | None = None) -> int:
    if user is None:
        return int(one(db, "SELECT count(*) FROM items INDEXED BY items_to_embed WHERE embedded = 0"))
    sql = "SELECT count(*) FROM items INDEXED BY items_to_embed WHERE embedded = 0 AND user = ?"
    return int(one(db, sql, (user,)))


def waiting(db: Db, limit: int, among: Collection[int] | None = None) -> list[Unembedded]:
    """The newest items that wait for a vector."""
    chosen, params = ("", ()) if among is None else (f"AND i.id IN {EACH}", (array(among),))
    sql = f"""SELECT i.id, i.text, iif(v.text IS NULL, t.text, NULL)
              FROM items i JOIN texts t ON t.id = i.text LEFT JOIN vectors v ON v.text = i.text
              WHERE i.embedded = 0 {chosen} ORDER BY i.time DESC LIMIT ?"""
    return [Unembedded(*row) for row in db.execute(sql, (*params, limit))]


def save(db: Db, items: Collection[int], made: dict[int, bytes]) -> list[int]:
    """Store vectors by text and index the items. What was erased meanwhile is left out; returns the rest."""
    db.executemany("INSERT OR IGNORE INTO vectors SELECT id, ?2 FROM texts WHERE id = ?1", made.items())
    done = column(
        db,
        f"""UPDATE items SET embedded = 1
            WHERE id IN {EACH} AND +embedded = 0 AND EXISTS (SELECT 1 FROM vectors WHERE text = items.text)
            RETURNING id""",
        (array(items),),
    )
    index(db, done)
    return done


def index(db: Db, items: Collection[int]) -> None:
    found = rows(
        db,
        "SELECT i.id, v.vector FROM items i JOIN vectors v ON v.text = i.text "
        f"WHERE i.id IN {EACH} AND i.embedded = 1",
        (array(items),),
    )
    if found:
        db.executemany(
            "INSERT INTO vector_bits (rowid, bits) VALUES (?, vec_bit(?))",
            [(item, signs(np.frombuffer(vector, np.int8))) for item, vector in found],
        )
        # Searches read the signs past this mark anyway, so a new message's vector changes no block.
        mark = signed_until(db)
        revisions.bump(db, [item for item, _ in found if item <= mark])
        set_meta(db, "signed_until", max(mark, *(item for item, _ in found)))


def signed_until(db: Db) -> int:
    """No higher id has had a vector."""
    return int(get_meta(db, "signed_until") or next_id(db, "items") - 1)


def unindex(db: Db, items: Collection[int]) -> None:
    if found := rows(db, f"SELECT id FROM items WHERE id IN {EACH} AND embedded = 1", (array(items),)):
        db.executemany("DELETE FROM vector_bits WHERE rowid = ?", found)


_WINDOW = """
    SELECT * FROM (
        SELECT i.id, i.time, i.text, (SELECT vector FROM vectors WHERE text = i.text AND i.embedded)
        FROM items i INDEXED BY items_with_vectors
        WHERE i.wing = ?1 AND i.scope = ?2 AND i.embedded IS NOT NULL AND +i.message IS NOT NULL
          AND (i.time, i.id) {side} (?3, ?4)
        ORDER BY i.time {order}, i.id {order} LIMIT ?5)"""
_NEIGHBOURS = f"{_WINDOW.format(side='<', order='DESC')} UNION ALL {_WINDOW.format(side='>', order='ASC')}"

_FOLD = """UPDATE items SET twin = ?2 WHERE id = ?3
           AND (twin IS NULL OR (?1, ?2) < (SELECT t.time, t.id FROM items t WHERE t.id = items.twin))"""


def fold(db: Db, items: Collection[int], settings: Chunking) -> None:
    """Compare newly embedded drawers with the windows on both sides.

    A drawer's twin is its earliest match, so the outcome does not depend on the order of embedding.
    """
    for item, time, text, vector, wing, scope in rows(
        db,
        f"""SELECT i.id, i.time, i.text, v.vector, i.wing, i.scope FROM items i JOIN vectors v ON v.text = i.text
            WHERE i.id IN {EACH} AND +i.message IS NOT NULL""",
        (array(items),),
    ):
        window = rows(db, _NEIGHBOURS, (wing, scope, time, item, settings.near_duplicate_window))
        others = [row for row in window if row[3] and row[2] != text]
        unit = matrix([vector, *(row[3] for row in others)])
        for other, cosine in zip(others, unit[1:] @ unit[0], strict=True):
            if cosine >= settings.near_duplicate_cosine:
                earlier, later = sorted([(time, item), (other[1], other[0])])
                db.execute(_FOLD, (*earlier, later[1]))
