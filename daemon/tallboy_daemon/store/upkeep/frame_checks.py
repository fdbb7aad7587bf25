"""A frame must decode, and hold nothing but the texts that are packed in it."""

from collections.abc import Iterator

import apsw

from tallboy_daemon.store.engine import frames
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.tables import texts


def problems(db: Db) -> Iterator[str]:
    for frame, strays in _faulty(db):
        yield f"the frame {frame} " + ("holds a text that no item has" if strays else "is damaged")


def mend(db: Db) -> None:
    """A damaged frame would fail every export and erasure. Its texts are lost, and their hashes go on telling so."""
    for frame, strays in list(_faulty(db)):
        if strays:
            texts.remove_from_frames(db, strays)
        else:
            db.execute("DELETE FROM frames WHERE id = ?", (frame,))
    db.execute(
        """UPDATE stored_texts SET text = char(0xFFFD)
           WHERE text IS NULL AND (SELECT text FROM texts WHERE id = stored_texts.id) IS NULL"""
    )


def _faulty(db: Db) -> Iterator[tuple[int, set[int]]]:
    """Each with the texts that it should not hold; none if it cannot be decoded."""
    sql = f"SELECT id FROM stored_texts WHERE id IN {EACH} AND text IS NULL"
    for frame in column(db, "SELECT id FROM frames"):
        data = one(db, "SELECT data FROM frames WHERE id = ?", (frame,))
        try:
            held = set(frames.unpack(frame, data))
        except apsw.CorruptError:
            yield frame, set()
        else:
            if strays := held.difference(column(db, sql, (array(held),))):
                yield frame, strays
