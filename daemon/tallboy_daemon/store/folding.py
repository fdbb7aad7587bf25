"""Marks near-duplicates. A folded drawer is kept; it only shares a result slot with its twin."""

from collections.abc import Collection

from tallboy.settings import Chunking
from tallboy_daemon.store import vectors
from tallboy_daemon.store.sql import EACH, Db, array, rows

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
        unit = vectors.matrix([vector, *(row[3] for row in others)])
        for other, cosine in zip(others, unit[1:] @ unit[0], strict=True):
            if cosine >= settings.near_duplicate_cosine:
                earlier, later = sorted([(time, item), (other[1], other[0])])
                db.execute(_FOLD, (*earlier, later[1]))
