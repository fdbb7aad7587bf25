"""Messages and documents: each is stored as its drawers, and read back from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, insert, next_id, one, rows
from tallboy_daemon.store.tables import items, sessions
from tallboy_daemon.store.tables.items import Chunk, NewItem, Placement

Change = tuple[str, str, int, int]
"""A file's path, the type of change, lines added and lines removed."""


class ChunkedText(Struct, gc=False):
    """A whole text, cut into drawers."""

    hash: int
    length: int
    chunks: list[Chunk]


class NewMessage(Struct, gc=False):
    uid: int
    body: ChunkedText
    time: int
    embed: bool
    role: Role | None = None
    inherited: bool = False
    subagent: bool = False
    digest: int | None = None


class StoredMessage(Struct):
    id: int
    hash: int
    length: int
    inherited: bool
    session: int | None
    source: int | None


def known(db: Db, uids: Iterable[int]) -> dict[int, StoredMessage]:
    sql = f"""SELECT m.uid, m.id, m.hash, m.length, m.inherited, i.session, i.source FROM messages m
              JOIN items i ON i.id = (SELECT id FROM items WHERE message = m.id LIMIT 1) WHERE m.uid IN {EACH}"""
    return {row[0]: StoredMessage(*row[1:]) for row in rows(db, sql, (array(uids),))}


def add(db: Db, at: Placement, new: Sequence[NewMessage]) -> list[int]:
    first = next_id(db, "messages")
    insert(
        db,
        "messages",
        "(?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (id, m.uid, m.body.hash, m.body.length, len(m.body.chunks), m.inherited, m.subagent, m.digest)
            for id, m in enumerate(new, first)
        ],
    )
    drawers = [
        NewItem(chunk, m.time, m.embed, m.role, id, number)
        for id, m in enumerate(new, first)
        for number, chunk in enumerate(m.body.chunks)
    ]
    items.add(db, at, drawers)
    return list(range(first, first + len(new)))


def rewrite(db: Db, message: int, body: ChunkedText) -> tuple[list[int], list[int]]:
    """Give a message a new text. Drawers that are unchanged keep their ids; returns the added and removed."""
    unused: dict[str, list[int]] = defaultdict(list)
    for item, _, text in reversed(layout(db, message)):
        unused[text].append(item)
    fresh: list[Chunk] = []
    for chunk in body.chunks:
        if unused[chunk.text]:
            db.execute("UPDATE items SET start = ? WHERE id = ?", (chunk.start, unused[chunk.text].pop()))
        else:
            fresh.append(chunk)
    added = extend(db, message, fresh)
    removed = [item for outdated in unused.values() for item in outdated]
    items.remove(db, removed)
    note_rewritten(db, message, body.hash, body.length)
    return added, removed


def extend(db: Db, message: int, chunks: Sequence[Chunk]) -> list[int]:
    """Add drawers that are placed like the message's others, under numbers that it has never used."""
    user, scope, wing, session, source, role, time, embed, archived, numbered = one(
        db,
        """SELECT user, scope, wing, session, source, role, time, max(embedded IS NOT NULL), min(archived), numbered
           FROM items JOIN messages m ON m.id = message WHERE message = ?""",
        (message,),
    )
    added = items.add(
        db,
        Placement(user=user, scope=scope, wing=wing, session=session, source=source),
        [NewItem(chunk, time, embed, role, message, number) for number, chunk in enumerate(chunks, numbered)],
    )
    if archived:
        db.execute(f"UPDATE items SET archived = 1 WHERE id IN {EACH}", (array(added),))
    db.execute("UPDATE messages SET numbered = numbered + ? WHERE id = ?", (len(added), message))
    return added


def note_rewritten(db: Db, message: int, hash: int, length: int) -> None:
    sql = "UPDATE messages SET hash = ?, length = ?, digest = NULL WHERE id = ?"
    db.execute(sql, (hash, length, message))


def move_to_own_session(db: Db, message: int, at: Placement, time: int) -> None:
    """A message that was first seen as a fork's copy has turned up in its own session."""
    if at.wing:
        items.move(db, drawers(db, [message]), at.wing)
    sql = "UPDATE items SET session = ?, source = ?, time = ? WHERE message = ?"
    db.execute(sql, (at.session, at.source, time, message))
    db.execute("UPDATE messages SET inherited = 0 WHERE id = ?", (message,))


def set_source(db: Db, messages: Collection[int], source: int | None) -> None:
    db.execute(f"UPDATE items SET source = ? WHERE message IN {EACH}", (source, array(messages)))


def set_changes(db: Db, changes: dict[int, list[Change]]) -> None:
    db.execute(f"DELETE FROM file_changes WHERE message IN {EACH}", (array(changes),))
    db.executemany(
        "INSERT INTO file_changes (message, path, change_type, lines_added, lines_removed) VALUES (?, ?, ?, ?, ?)",
        [(message, *change) for message, made in changes.items() for change in made],
    )


def remove(db: Db, messages: Collection[int]) -> None:
    touched = column(db, f"SELECT DISTINCT session FROM turns WHERE message IN {EACH}", (array(messages),))
    items.remove(db, drawers(db, messages))
    db.execute(f"DELETE FROM messages WHERE id IN {EACH}", (array(messages),))
    sessions.recount(db, touched)


def drawers(db: Db, messages: Collection[int]) -> list[int]:
    return column(
        db, f"SELECT id FROM items WHERE message IN {EACH} ORDER BY message, start", (array(messages),)
    )


def layout(db: Db, message: int) -> list[tuple[int, int, str]]:
    """Each drawer in order, with its start and its text."""
    sql = "SELECT i.id, i.start, t.text FROM items i JOIN texts t ON t.id = i.text WHERE i.message = ? ORDER BY i.start"
    return rows(db, sql, (message,))


def text(db: Db, message: int) -> str:
    return joined(drawer[1:] for drawer in layout(db, message))


def joined(drawers: Iterable[tuple[int, str]]) -> str:
    """The text that drawers, each with its start, were cut from."""
    parts, end = [], 0
    for start, text in drawers:
        parts.append(text[max(end - start, 0) :])
        end = max(end, start + len(text))
    return "".join(parts)
