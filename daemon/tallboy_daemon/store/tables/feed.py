"""The feed says what has changed, in order. The schema's triggers keep it, and a reader keeps a cursor in it."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from tallboy_daemon.store.engine.sql import EACH, Db, array, get_meta, next_id, one, rows, set_meta

Kind = Literal[
    "rule",
    "tombstone",
    "unsure",
    "wing",
    "message",
    "memory",
    "succession",
    "tunnel",
    "untunnel",
    "session",
    "identity",
]
"""A kind is read only once those before it are exhausted. So erasures go first, and nothing precedes what it names."""
ERASURES: tuple[Kind, ...] = ("rule", "tombstone")
ALL: tuple[Kind, ...] = tuple(kind for kind in get_args(Kind) if kind != "unsure")
"""Format 1's tombstones travel only if the user asks for it."""

Seq = Annotated[int, Meta(ge=0, le=1 << 62)]

_LAST_ERASURE = "last_erasure"


class Cursor(Struct, omit_defaults=True):
    run: Seq = 0
    """The run of the daemon that gave it out."""
    after: dict[Kind, Seq] = {}
    complete: Seq = 0
    """Where the feed ended when it was last read to its end."""

    @property
    def reach(self) -> int:
        return max([self.complete, *self.after.values()])


def head(db: Db) -> int:
    return next_id(db, "feed") - 1


def is_valid(db: Db, cursor: Cursor) -> bool:
    """False if this store was restored or copied from a state older than the one that was read."""
    return cursor.reach <= (one(db, "SELECT reached FROM runs WHERE id = ?", (cursor.run,)) or 0)


def give_out(db: Db, cursor: Cursor) -> None:
    """Must be on disk before the cursor leaves."""
    sql = "INSERT INTO runs VALUES (?, ?) ON CONFLICT DO UPDATE SET reached = max(reached, excluded.reached)"
    db.execute(sql, (cursor.run, cursor.reach))


def of_kind(kind: Kind) -> str:
    """For `FROM`, with a condition. Messages are most of the feed, so they have no index."""
    if kind == "message":
        return "feed NOT INDEXED WHERE other_kind IS NULL"
    return f"feed INDEXED BY feed_by_kind WHERE other_kind = '{kind}'"


_UNREAD = "seq > ? AND coalesce(origin <> ?, 1)"


def unread(db: Db, kind: Kind, cursor: Cursor, reader: int | None, limit: int) -> list[tuple[int, int]]:
    """Each entry's place and row, without those that the reader itself sent."""
    # A bare ? as the limit is compiled anew each time.
    sql = f"SELECT seq, row FROM {of_kind(kind)} AND {_UNREAD} ORDER BY seq LIMIT +?"
    return rows(db, sql, (cursor.after.get(kind, 0), reader, limit))


def count_unread(db: Db, cursor: Cursor, reader: int | None) -> int:
    return sum(
        one(db, f"SELECT count(*) FROM {of_kind(kind)} AND {_UNREAD}", (cursor.after.get(kind, 0), reader))
        for kind in ALL
    )


def last(db: Db, kind: Kind) -> int:
    """No entry of the kind is later. A reader of messages is also moved past the others, not to walk them again."""
    return one(db, f"SELECT max(seq) FROM {'feed' if kind == 'message' else of_kind(kind)}") or 0


def count_since(db: Db, seq: int) -> int:
    return int(one(db, "SELECT count(*) FROM feed WHERE seq > ?", (seq,)))


def note_origin(db: Db, peer: int, kind: Kind, ids: Iterable[int]) -> None:
    db.execute(f"UPDATE feed SET origin = ? WHERE kind = ? AND row IN {EACH}", (peer, kind, array(ids)))


def offer_again(db: Db, peer: int) -> None:
    """To a peer that may have lost what it sent."""
    db.execute("INSERT INTO feed_touch SELECT kind, row FROM feed WHERE origin = ?", (peer,))


def touch_items(db: Db, items: Iterable[int]) -> None:
    db.execute("INSERT INTO feed_item SELECT value FROM json_each(?)", (array(items),))


def withhold(db: Db, kind: Kind, ids: Iterable[int]) -> None:
    db.execute(f"DELETE FROM feed WHERE kind = ? AND row IN {EACH}", (kind, array(ids)))


def note_sent(db: Db, uids: Iterable[int]) -> None:
    db.execute("INSERT OR IGNORE INTO sent SELECT value FROM json_each(?)", (array(uids),))


def note_erasure(db: Db) -> None:
    set_meta(db, _LAST_ERASURE, head(db))


def covers_erasures(db: Db, cursor: Cursor) -> bool:
    return cursor.complete >= int(get_meta(db, _LAST_ERASURE) or 0)
