"""Writing memories. Their texts arrive cleaned."""

import uuid
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct, field

from tallboy.words import MemoryType
from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine.sql import Db, array, one
from tallboy_daemon.store.index import keywords
from tallboy_daemon.store.tables import items, salience, texts
from tallboy_daemon.store.tables.items import Chunk, NewItem, Placement

Content = list[Any]
"""A memory's text, summary, tags and metadata."""


class NewMemory(Struct, kw_only=True):
    chunk: Chunk
    type: MemoryType = "conversation"
    summary: str | None = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    pinned: bool = False
    uid: str = field(default_factory=lambda: str(uuid.uuid4()))
    time: int = field(default_factory=times.now)
    salience: float = salience.NEW
    origins: Collection[int] = ()
    """The messages that it quotes."""

    @property
    def content(self) -> Content:
        return [self.chunk.text, self.summary, self.tags, self.metadata]


def add(db: Db, at: Placement, new: NewMemory) -> int:
    (item,) = items.add(db, at, [NewItem(new.chunk, new.time, embed=True)])
    columns = "item, uid, type, summary, tags, metadata, salience, used, pinned"
    said = (new.summary, array(new.tags), _json(new.metadata))
    db.execute(
        f"INSERT INTO memories ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (item, new.uid, new.type, *said, new.salience, new.time, new.pinned),
    )
    add_origins(db, item, new.origins)
    keywords.add(db, [item])
    _note_file_change(db, item, new.type, new.metadata)
    return item


def add_origins(db: Db, item: int, messages: Collection[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO origins VALUES (?, ?)", [(item, message) for message in messages])


def named(db: Db, uid: str) -> int | None:
    item: int | None = one(db, "SELECT item FROM memories WHERE uid = ?", (uid,))
    return item


def content(db: Db, item: int) -> Content:
    sql = """SELECT t.text, m.summary, m.tags, m.metadata FROM memories m
             CROSS JOIN items i ON i.id = m.item JOIN texts t ON t.id = i.text WHERE m.item = ?"""
    return decoded(*one(db, sql, (item,)))


def decoded(text: str, summary: str | None, tags: str, metadata: str) -> Content:
    return [text, summary, msgspec.json.decode(tags), msgspec.json.decode(metadata)]


def edit(db: Db, item: int, content: Content, type: MemoryType | None = None) -> None:
    """Tags that blanking has made equal become one."""
    said, summary, tags, metadata = content
    type = type or one(db, "SELECT type FROM memories WHERE item = ?", (item,))
    user, old_text = one(db, "SELECT user, text FROM items WHERE id = ?", (item,))
    (text,) = texts.intern(db, user, [(said, texts.fnv1a(said), None)])
    with items.reindexed(db, [item]):
        if text != old_text:
            db.execute("UPDATE items SET text = ?, embedded = 0 WHERE id = ?", (text, item))
        db.execute(
            "UPDATE memories SET type = ?, summary = ?, tags = ?, metadata = ? WHERE item = ?",
            (type, summary, array(dict.fromkeys(tags)), _json(metadata), item),
        )
    texts.release(db, [old_text])
    _note_file_change(db, item, type, metadata)


def pin(db: Db, item: int, pinned: bool) -> None:
    """Decay stops at the salience that it has now, and later goes on from there."""
    level, used, was_pinned = one(db, "SELECT salience, used, pinned FROM memories WHERE item = ?", (item,))
    level = salience.current(level, used, was_pinned, salience.half_life(db))
    sql = "UPDATE memories SET salience = ?, used = ?, pinned = ? WHERE item = ?"
    db.execute(sql, (level, times.now(), pinned, item))


def supersede(db: Db, old: int, new: int) -> None:
    db.execute("UPDATE memories SET superseded_by = ? WHERE item = ?", (new, old))


def _json(metadata: dict[str, Any]) -> str:
    return msgspec.json.encode(metadata).decode()


def _note_file_change(db: Db, item: int, type: MemoryType, metadata: dict[str, Any]) -> None:
    db.execute("DELETE FROM file_changes WHERE memory = ?", (item,))
    path = metadata.get("file_path") or metadata.get("path")
    if type == "file_change" and isinstance(path, str):
        lines = [metadata.get(name) for name in ("lines_added", "lines_removed")]
        counts = [int(n) if isinstance(n, int | float) and abs(n) < 1 << 53 else 0 for n in lines]
        db.execute(
            "INSERT INTO file_changes (memory, path, change_type, lines_added, lines_removed) VALUES (?, ?, ?, ?, ?)",
            (item, path, str(metadata.get("change_type") or "modify"), *counts),
        )
