"""The memories that Tallboy makes itself: promoted statements and the summaries of sessions."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from tallboy_daemon.store.access import dialogue
from tallboy_daemon.store.access.dialogue import Source, Turn
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, one, rows
from tallboy_daemon.store.tables import items, memories, teammates, texts, tombstones, versions
from tallboy_daemon.store.tables.items import Chunk, Placement
from tallboy_daemon.store.tables.memories import NewMemory

FIRST, LAST = 1000, 4000
"""How many of a session's messages a summary is made from."""


class Conversation(Struct):
    """What the user and the main agent said in a session."""

    session: int
    user: str
    name: str
    wing: int
    ended: int
    turns: list[Turn]


def quoted(memory: str, metadata: dict[str, Any]) -> list[str]:
    """The ids of the messages that a summary or promoted memory was made from, even if they are gone."""
    ids = metadata.get("turns") if memory.startswith(SUMMARY_PREFIX) else None
    ids = [metadata.get("origin")] if memory.startswith("said-") else ids
    parsed = (keys.parse(id) for id in ids if isinstance(id, str)) if isinstance(ids, list) else ()
    return [keys.message_id(each[0]) for each in parsed if each]


def is_remembered(db: Db, at: Placement, chunk: Chunk) -> bool:
    """Whether a memory in force for that wing has this very text."""
    sql = f"""SELECT 1 FROM texts t CROSS JOIN items i INDEXED BY items_by_text ON i.text = t.id
             JOIN memories m ON m.item = i.id
             WHERE {texts.WITH_HASH} AND i.user = ? AND t.text = ? AND coalesce(i.wing = ?, 1)
             AND i.scope <> 'session' AND m.superseded_by IS NULL LIMIT 1"""
    return bool(one(db, sql, (chunk.hash, at.user, chunk.text, at.wing)))


def unsummarised(db: Db, since: int, least_messages: int) -> list[tuple[int, int, int]]:
    """The sessions that ended since then and after their summary, each with its end and its length."""
    sql = f"""SELECT id, ended, messages FROM sessions s WHERE ended >= ? AND messages >= ?
              AND automatic IS NOT 1 AND user NOT GLOB {teammates.USERS} AND NOT EXISTS (
                  SELECT 1 FROM items i INDEXED BY memories_by_session JOIN memories m ON m.item = i.id
                  WHERE i.message IS NULL AND i.session = s.id AND m.uid GLOB '{SUMMARY_PREFIX}*'
                  AND (i.time >= s.ended OR m.pinned))"""
    return rows(db, sql, (since, least_messages))


def conversation(db: Db, session: int) -> Conversation | None:
    """What a fork inherited from another wing stays there. An automatic session has none."""
    sql = "SELECT user, name, wing, ended FROM sessions WHERE id = ? AND messages > 0 AND automatic IS NOT 1"
    if not (found := one(db, sql, (session,))):
        return None
    user, name, wing, ended = found
    turns = dialogue.ends(db, Where("+i.wing = ? AND NOT i.archived", (wing,)), session, FIRST, LAST)
    return Conversation(session, user, name, wing, ended, turns)


def summary_id(db: Db, said: Conversation) -> tuple[str, bool]:
    """The same each time, and whether the user has forgotten that summary or the one before it.

    An erased summary's id is never used again. One that outlived its turns is all that is left of them, and stays.
    """
    sql = """SELECT (SELECT count(*) FROM origins WHERE memory = m.item)
             >= max(coalesce(json_array_length(metadata, '$.turns'), 0), 1) FROM memories m WHERE uid = ?"""
    number, forgotten = 0, False
    while True:
        hashes = keys.uids(db, said.user, SUMMARY_PREFIX, f"{number}:{said.name}")
        uids = [SUMMARY_PREFIX + keys.message_id(hashed) for hashed in hashes]
        uid = next((each for each in uids if memories.named(db, each)), None)
        tombstoned = any(
            tombstones.is_tombstoned(db, said.user, keys.MEMORY, each) for each in ([uid] if uid else uids)
        )
        if uid and one(db, sql, (uid,)):
            return uid, tombstoned
        if not (uid or tombstoned):
            return uids[0], forgotten
        number, forgotten = number + 1, not uid


def are_intact(db: Db, said: Conversation, turns: Sequence[Source]) -> bool:
    """Whether nothing has erased, changed or moved them since they were read."""
    sql = f"""SELECT m.id, m.hash FROM messages m WHERE m.id IN {EACH}
              AND NOT EXISTS (SELECT 1 FROM items WHERE message = m.id AND (+archived OR +wing <> ?))"""
    now = dict(db.execute(sql, (array(turn.message for turn in turns), said.wing)))
    exists = one(db, "SELECT 1 FROM sessions WHERE id = ?", (said.session,))
    return bool(exists) and all(now.get(turn.message) == turn.hash for turn in turns)


def save_summary(db: Db, said: Conversation, new: NewMemory) -> int:
    """In place of the earlier one, whose id, tunnels and pin it keeps."""
    if not (item := memories.named(db, new.uid)):
        at = Placement(user=said.user, scope="user", wing=said.wing, session=said.session)
        item = memories.add(db, at, new)
        versions.note_edit(db, "item", item)
        return item
    versions.note_edit(db, "item", item)
    memories.edit(db, item, new.content, new.type)
    db.execute("UPDATE items SET time = ? WHERE id = ?", (new.time, item))
    items.set_room(db, [item], new.chunk.room)
    db.execute("DELETE FROM origins WHERE memory = ?", (item,))
    memories.add_origins(db, item, new.origins)
    return item
