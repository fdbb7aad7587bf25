"""Packs tool traffic and thinking into frames, and shortens the rows of items. Other steps see the old tables."""

import re

from tallboy_daemon.store.engine import frames
from tallboy_daemon.store.engine.schema import Report, part
from tallboy_daemon.store.engine.sql import Db, column, one, rows

AT_ONCE = 5000

_TEXTS = """
DROP TRIGGER item_rewritten;
ALTER TABLE texts RENAME TO first_texts;
ALTER TABLE vectors RENAME TO first_vectors;

-- Identical items of one user share a text and its vector. `text` is NULL if it is in a frame: see frames.py.
CREATE TABLE stored_texts (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT);
UPDATE sqlite_sequence SET name = 'stored_texts' WHERE name = 'first_texts';
-- The upper half of each text's hash. As a column with an index it would take twice the room.
CREATE TABLE text_hashes (hash INTEGER NOT NULL, text INTEGER NOT NULL, PRIMARY KEY (hash, text)) WITHOUT ROWID;
INSERT INTO text_hashes SELECT hash >> 32, id FROM first_texts INDEXED BY texts_by_hash;
DROP INDEX texts_by_hash;
CREATE TABLE frames (id INTEGER PRIMARY KEY, data BLOB NOT NULL);

-- In the order of their making. In that of the texts, which are embedded newest first, pages stayed half empty.
CREATE TABLE vectors (text INTEGER NOT NULL UNIQUE REFERENCES stored_texts ON DELETE CASCADE, vector BLOB NOT NULL)"""

_MOVE_VECTORS = """
INSERT INTO vectors SELECT text, vector FROM first_vectors WHERE text <= :last;
DELETE FROM first_vectors WHERE text <= :last"""

_WITH_PACKING = """
SELECT id, CAST(text AS BLOB), NOT EXISTS (
    SELECT 1 FROM items INDEXED BY items_by_text
    WHERE text = t.id AND coalesce(role, '') NOT IN ('tool_call', 'tool_result', 'thinking'))
FROM first_texts t ORDER BY id LIMIT ?"""

_ITEMS = """
-- Drawers and memories. A memory has no message. Read `user`, `scope`, `role` and `room`, but write and watch the
-- columns behind them, in which the commonest values take no room.
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    other_user TEXT,
    scope_code INTEGER NOT NULL,
    wing INTEGER,
    session INTEGER,
    source INTEGER,
    role_code INTEGER,
    room_code INTEGER NOT NULL,
    time INTEGER NOT NULL,
    text INTEGER NOT NULL,
    size INTEGER NOT NULL,  -- Of its text, in bytes.
    message INTEGER,
    number INTEGER,
    start INTEGER,     -- In characters, within the message.
    embedded INTEGER,  -- 0 while it waits for a vector, NULL if it gets none.
    archived INTEGER NOT NULL DEFAULT 0,
    twin INTEGER REFERENCES items ON DELETE SET NULL,  -- The earliest near-duplicate in the window before it.
    user TEXT AS (coalesce(other_user, 'default')),
    scope TEXT AS (CASE scope_code WHEN 0 THEN 'turns' WHEN 1 THEN 'user' WHEN 2 THEN 'session'
                                   WHEN 3 THEN 'global' END),
    role TEXT AS (CASE role_code WHEN 0 THEN 'tool_result' WHEN 1 THEN 'tool_call' WHEN 2 THEN 'assistant'
                                 WHEN 3 THEN 'thinking' WHEN 4 THEN 'user' WHEN 5 THEN 'brief' END),
    room TEXT AS (CASE room_code WHEN 0 THEN 'episodic' WHEN 1 THEN 'semantic' WHEN 2 THEN 'procedural'
                                 WHEN 3 THEN 'reflective' WHEN 4 THEN 'emotional' END)
);
UPDATE sqlite_sequence SET name = 'items' WHERE name = 'first_items'"""

_MOVE_ITEMS = """
INSERT INTO items SELECT
    id, nullif(user, 'default'),
    CASE scope WHEN 'turns' THEN 0 WHEN 'user' THEN 1 WHEN 'session' THEN 2 WHEN 'global' THEN 3 END,
    wing, session, source,
    CASE role WHEN 'tool_result' THEN 0 WHEN 'tool_call' THEN 1 WHEN 'assistant' THEN 2
              WHEN 'thinking' THEN 3 WHEN 'user' THEN 4 WHEN 'brief' THEN 5 END,
    CASE room WHEN 'episodic' THEN 0 WHEN 'semantic' THEN 1 WHEN 'procedural' THEN 2
              WHEN 'reflective' THEN 3 WHEN 'emotional' THEN 4 END,
    time, text, size, message, number, start, embedded, archived, twin
FROM first_items;
DROP TABLE first_items"""

_READING = """
CREATE VIEW texts AS SELECT id, coalesce(text, (
    SELECT unpacked(f.id, f.data, t.id) FROM frames f WHERE f.id <= t.id ORDER BY f.id DESC LIMIT 1)) AS text
FROM stored_texts t;
CREATE TRIGGER item_rewritten AFTER UPDATE OF text ON items BEGIN
    UPDATE items SET size = (SELECT octet_length(text) FROM texts WHERE id = new.text) WHERE id = new.id;
END"""


def run(db: Db, report: Report) -> None:
    db.execute(_TEXTS)
    _move_texts(db, part(report, 0, 1, 2))
    _move_items(db, part(report, 1, 1, 2))
    db.execute(_READING)


def _move_texts(db: Db, report: Report) -> None:
    last = one(db, "SELECT max(id) FROM first_texts")
    while batch := rows(db, _WITH_PACKING, (AT_ONCE,)):
        packed = {id: text for id, text, may in batch if may and text and _is_sound(text)}
        made, too_large = frames.pack(packed)
        for id in too_large:
            del packed[id]
        db.execute("DELETE FROM first_texts WHERE id <= ?", (batch[-1][0],))  # Its pages are used again.
        db.executemany("INSERT INTO frames VALUES (?, ?)", made.items())
        db.executemany(
            "INSERT INTO stored_texts VALUES (?, CAST(? AS TEXT))",
            [(id, None if id in packed else text) for id, text, _ in batch],
        )
        db.execute(_MOVE_VECTORS, {"last": batch[-1][0]})
        report(batch[-1][0], last)
    db.execute("DROP TABLE first_vectors; DROP TABLE first_texts")


def _is_sound(text: bytes) -> bool:
    """A garbled text might hold the byte that parts a frame's texts."""
    return text.decode(errors="replace").encode() == text


def _move_items(db: Db, report: Report) -> None:
    """Its indexes and triggers are made again as they were."""
    sql = "SELECT sql FROM sqlite_schema WHERE tbl_name = 'items' AND type IN ('index', 'trigger') ORDER BY rowid"
    attached = column(db, sql)
    db.pragma("legacy_alter_table", True)
    db.execute("ALTER TABLE items RENAME TO first_items")
    db.pragma("legacy_alter_table", False)
    db.execute(f"{_ITEMS}; {_MOVE_ITEMS}")
    for done, definition in enumerate(attached):
        report(done, len(attached))
        db.execute(re.sub(r"\b(scope|role|room)\b(?=[\w, ]* ON items\b)", r"\1_code", definition))
