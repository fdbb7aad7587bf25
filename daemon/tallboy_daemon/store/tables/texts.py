"""Texts, shared by the identical items of one user and freed with the last of them.

Read them from the view `texts`. Each is either plain in `stored_texts`, or packed in one of the `frames`.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import apsw

from tallboy.words import Role
from tallboy_daemon.runtime.compiled import finder, fnv1a_64
from tallboy_daemon.store.engine import frames
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, insert, next_id, one, rows

PACKED_ROLES: frozenset[Role] = frozenset({"tool_call", "tool_result", "thinking"})
"""A text that any other item has stays plain, where `grep` finds it."""

_OWN = """SELECT t.text, t.id FROM text_hashes h CROSS JOIN texts t ON t.id = h.text
          WHERE h.hash IN (SELECT value >> 32 FROM json_each(?))
          AND (SELECT user FROM items WHERE text = t.id LIMIT 1) = ?"""
WITH_HASH = "t.id IN (SELECT text FROM text_hashes WHERE hash = ? >> 32)"
"""Only half of each hash is kept. Compare the text too."""
_ENTRY = "text_hashes WHERE hash = ? >> 32 AND text = ?"


def fnv1a(text: str) -> int:
    """64 bits, signed for SQLite."""
    return int.from_bytes(fnv1a_64(text.encode()).to_bytes(8), signed=True)


def intern(db: Db, user: str, texts: Sequence[tuple[str, int, Role | None]]) -> list[int]:
    """The id of each text, given with its hash and its item's role; those that the user lacks are added."""
    ids: dict[str, int] = dict(db.execute(_OWN, (array(hashed for _, hashed, _ in texts), user)))
    plain = {text for text, _, role in texts if role not in PACKED_ROLES or not text}
    _make_plain(db, [ids[text] for text in plain if text in ids])
    first, new, packed = next_id(db, "stored_texts"), list[tuple[int, int, str | None]](), {}
    for text, hashed, _ in texts:
        if text not in ids:
            id = ids[text] = first + len(new)
            new.append((id, hashed, text if text in plain else None))
            if text not in plain:
                packed[id] = text.encode()
    insert(db, "stored_texts", "(?, ?)", [(id, text) for id, _, text in new])
    sql = "INSERT INTO text_hashes SELECT value >> 32, key + ? FROM json_each(?)"
    db.execute(sql, (first, array(hashed for _, hashed, _ in new)))
    if packed:
        _pack(db, _take_unfilled(db) | packed)
    return [ids[text] for text, _, _ in texts]


def release(db: Db, texts: Collection[int]) -> None:
    """Remove those that no item uses any more, with their vectors."""
    sql = f"SELECT value FROM {EACH} WHERE NOT EXISTS (SELECT 1 FROM items WHERE text = value)"
    unused = column(db, sql, (array(texts),))
    entries, before = _hashed(db, unused), db.total_changes()
    db.executemany(f"DELETE FROM {_ENTRY}", entries)
    if db.total_changes() - before < len(entries):  # A garbled text no longer gives its hash.
        db.execute(f"DELETE FROM text_hashes WHERE text IN {EACH}", (array(unused),))
    sql = f"DELETE FROM stored_texts WHERE id IN {EACH} RETURNING id, text IS NULL"
    remove_from_frames(db, {id for id, packed in rows(db, sql, (array(unused),)) if packed})


def garbled(db: Db, texts: Collection[int]) -> list[int]:
    """Those that do not match their hashes."""
    return [id for hashed, id in _hashed(db, texts) if not one(db, f"SELECT 1 FROM {_ENTRY}", (hashed, id))]


def _hashed(db: Db, texts: Collection[int]) -> list[tuple[int, int]]:
    sql = f"SELECT id, CAST(coalesce(text, '') AS BLOB) FROM texts WHERE id IN {EACH}"
    return [(fnv1a(data.decode(errors="replace")), id) for id, data in db.execute(sql, (array(texts),))]


def spans(db: Db, size: int, first: int = 1) -> list[range]:
    """All ids from `first` on, so many to a span."""
    end = next_id(db, "stored_texts")
    return [range(start, min(start + size, end)) for start in range(first, end, size)]


def holding(db: Db, span: range, part: str) -> list[int]:
    sql = "SELECT id FROM stored_texts WHERE id >= ? AND id < ? AND instr(text, ?)"
    find = finder([part.encode()])  # Ten times as fast as `in`.
    return [*column(db, sql, (span.start, span.stop, part)), *_packed(db, span, find)]


def beyond_ascii(db: Db, span: range) -> dict[int, bytes]:
    sql = """SELECT id, CAST(text AS BLOB) FROM stored_texts
             WHERE id >= ? AND id < ? AND length(text) < octet_length(text)"""
    packed = _packed(db, span, lambda text: not text.replace(frames.BETWEEN, b"").isascii())
    return dict(db.execute(sql, (span.start, span.stop))) | packed


def _packed(db: Db, span: range, has: Callable[[bytes], object]) -> dict[int, bytes]:
    """Each frame is first asked as a whole: cutting it up takes Python's lock, and so would keep a second core idle."""
    sql = "SELECT id, data FROM frames WHERE id >= (SELECT coalesce(max(id), 0) FROM frames WHERE id <= ?) AND id < ?"
    found: dict[int, bytes] = {}
    for frame, data in db.execute(sql, (span.start, span.stop)):
        if has(frames.decoded(frame, data)):
            found |= {id: text for id, text in frames.unpack(frame, data).items() if id in span and has(text)}
    return found


def _make_plain(db: Db, texts: Collection[int]) -> None:
    sql = f"""UPDATE stored_texts SET text = (SELECT text FROM texts WHERE id = stored_texts.id)
              WHERE id IN {EACH} AND text IS NULL RETURNING id"""
    if texts:
        remove_from_frames(db, {id for (id,) in rows(db, sql, (array(texts),))})


def remove_from_frames(db: Db, texts: set[int]) -> None:
    """Each frame that holds any of them is made anew from the rest."""
    held: dict[int, bytes] = {}
    for text in sorted(texts):
        if text not in held and (frame := one(db, "SELECT max(id) FROM frames WHERE id <= ?", (text,))):
            held = _take(db, frame)
            _pack(db, {id: data for id, data in held.items() if id not in texts})


def _take_unfilled(db: Db) -> dict[int, bytes]:
    """The last frame is filled up, so that a log that grows slowly is stored as tightly as any."""
    last, size = one(db, "SELECT id, length(data) FROM frames ORDER BY id DESC LIMIT 1") or (None, 0)
    with suppress(apsw.CorruptError):  # Recording goes on in a new frame, and `verify` names this one.
        if last and size < frames.FULL_BYTES:
            return _take(db, last)
    return {}


def _take(db: Db, frame: int) -> dict[int, bytes]:
    """Deletes a sound frame, and returns its texts by id."""
    held = frames.unpack(frame, one(db, "SELECT data FROM frames WHERE id = ?", (frame,)))
    db.execute("DELETE FROM frames WHERE id = ?", (frame,))
    return held


def _pack(db: Db, texts: dict[int, bytes]) -> None:
    made, too_large = frames.pack(texts)
    db.executemany("INSERT INTO frames VALUES (?, ?)", made.items())
    if too_large:
        sql = "UPDATE stored_texts SET text = ? WHERE id = ?"
        db.executemany(sql, [(texts[id].decode(), id) for id in too_large])
