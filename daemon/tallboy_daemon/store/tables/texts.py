"""Texts, shared by the identical items of one user and freed with the last of them."""

from collections.abc import Collection, Sequence

from tallboy_daemon.runtime.compiled import fnv1a_64
from tallboy_daemon.store.engine.sql import EACH, Db, array, next_id


def fnv1a(text: str) -> int:
    """64 bits, signed for SQLite."""
    return int.from_bytes(fnv1a_64(text.encode()).to_bytes(8), signed=True)


def intern(db: Db, user: str, texts: Sequence[tuple[str, int]]) -> list[int]:
    """The id of each text, given with its hash; those that the user does not have yet are added."""
    sql = f"SELECT text, id FROM texts WHERE hash IN {EACH} AND user = ?"
    ids: dict[str, int] = dict(db.execute(sql, (array(hashed for _, hashed in texts), user)))
    first, new = next_id(db, "texts"), list[tuple[int, str, int, str]]()
    for text, hashed in texts:
        if text not in ids:
            ids[text] = first + len(new)
            new.append((ids[text], user, hashed, text))
    db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", new)
    return [ids[text] for text, _ in texts]


def release(db: Db, texts: Collection[int]) -> None:
    """Remove those that no item uses any more, with their vectors."""
    db.execute(
        f"DELETE FROM texts WHERE id IN {EACH} AND NOT EXISTS (SELECT 1 FROM items WHERE text = texts.id)",
        (array(texts),),
    )
