"""Texts, shared by the identical items of one user and freed with the last of them."""

from collections.abc import Collection, Sequence

import numpy as np

from tallboy_daemon.store.sql import EACH, Db, array, next_id

_BASIS, _PRIME, _MASK = 0xCBF29CE484222325, 0x100000001B3, (1 << 64) - 1
_WORTH_VECTORISING = 24
_MOST_AT_ONCE = 2048


def fnv1a(texts: Sequence[str]) -> list[int]:
    """The 64-bit FNV-1a of each text, signed for SQLite. Many are hashed side by side, a byte at a time."""
    if len(texts) > _MOST_AT_ONCE:
        return [
            h for at in range(0, len(texts), _MOST_AT_ONCE) for h in fnv1a(texts[at : at + _MOST_AT_ONCE])
        ]
    data = [text.encode() for text in texts]
    order = sorted(range(len(data)), key=lambda n: -len(data[n]))
    hashes = np.full(len(data), _BASIS, np.uint64)
    shared = len(data[order[_WORTH_VECTORISING]]) if len(data) > _WORTH_VECTORISING else 0
    if shared:
        padded = b"".join(data[n][:shared].ljust(shared, b"\0") for n in order)
        columns = np.frombuffer(padded, np.uint8).reshape(len(data), shared).T.copy()
        longer = np.searchsorted([-len(data[n]) for n in order], -np.arange(shared))
        prime = np.uint64(_PRIME)
        for column, count in zip(columns, longer.tolist(), strict=True):
            active = hashes[:count]
            active ^= column[:count]
            active *= prime
    for place, n in enumerate(order[:_WORTH_VECTORISING]):
        value = int(hashes[place])
        for byte in data[n][shared:]:
            value = (value ^ byte) * _PRIME & _MASK
        hashes[place] = value
    signed: list[int] = hashes.view(np.int64)[np.argsort(order)].tolist()
    return signed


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
