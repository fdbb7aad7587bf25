"""What each conversation of a log without trustworthy ids has held. 0002_threads.sql describes the columns."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows

_ENTRY = "print, length, opening, role, label, uid"
LIKELIEST = 4
"""How many threads with a given message are looked at, the latest first."""


class Thread(Struct):
    id: int | None
    log: int
    proposed: int
    origin: int
    head: int
    head_bytes: int
    folder: int
    start: int = 0
    reached: int = 0
    session: int | None = None


class Entry(Struct, gc=False):
    print: int
    length: int
    opening: int
    role: str
    label: int
    uid: int = 0


class Bookmark(Struct):
    thread: int
    watched: bool
    reading: int
    proposed: int
    position: int = 0
    renumbered: int = 0


def get(db: Db, thread: int) -> Thread:
    return Thread(*one(db, "SELECT * FROM threads WHERE id = ?", (thread,)))


def save(db: Db, thread: Thread) -> int:
    sql = """INSERT INTO threads VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO UPDATE SET
             (log, proposed, origin, head, head_bytes, folder, start, reached, session)
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) RETURNING id"""
    thread.id = int(one(db, sql, astuple(thread)))
    return thread.id


def bookmark(db: Db, reading: int, proposed: int) -> Bookmark | None:
    row = one(db, "SELECT * FROM bookmarks WHERE reading = ? AND proposed = ?", (reading, proposed))
    return Bookmark(*row) if row else None


def save_bookmark(db: Db, mark: Bookmark) -> None:
    db.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?)", astuple(mark))


def candidates(db: Db, like: Thread, prints: Iterable[int], reading: int) -> list[Thread]:
    """Threads that a conversation may continue, its own log's first. None is in use by this reading."""
    sql = "SELECT id FROM threads WHERE log = ? AND proposed = ? ORDER BY id DESC LIMIT ?"
    ids = column(db, sql, (like.log, like.proposed, LIKELIEST))
    sql = "SELECT DISTINCT thread FROM entries WHERE print = ? ORDER BY thread DESC LIMIT ?"
    ids += [thread for each in prints for thread in column(db, sql, (each, LIKELIEST))]
    taken = column(
        db, f"SELECT thread FROM bookmarks WHERE thread IN {EACH} AND +reading = ?", (array(ids), reading)
    )
    found = (get(db, thread) for thread in dict.fromkeys(ids) if thread not in taken)
    return [thread for thread in found if like.origin in (0, thread.origin) or not thread.origin]


def holds_session(db: Db, session: int) -> bool:
    return bool(one(db, "SELECT 1 FROM threads WHERE session = ? LIMIT 1", (session,)))


def session_name(db: Db, thread: Thread) -> str | None:
    name: str | None = one(db, "SELECT name FROM sessions WHERE id = ?", (thread.session,))
    return name


def paths(db: Db, uids: Iterable[int]) -> list[str]:
    """The logs in which stored messages were seen."""
    sql = f"""SELECT DISTINCT path FROM messages m JOIN sightings ON message = m.id JOIN sources s ON s.id = source
              WHERE uid IN {EACH}"""
    return column(db, sql, (array(uids),))


def entries(db: Db, thread: int | None, since: int = 0, most: int = -1) -> list[Entry]:
    sql = f"SELECT {_ENTRY} FROM entries WHERE thread = ? AND position >= ? ORDER BY position LIMIT ?"
    return [Entry(*row) for row in rows(db, sql, (thread, since, most))]


def labelled(db: Db, thread: int, labels: Iterable[int], before: int) -> dict[int, tuple[int, Entry]]:
    """The last entry with each label, and its position."""
    sql = f"""SELECT position, {_ENTRY} FROM entries INDEXED BY entries_by_label
              WHERE label IN {EACH} AND thread = ? AND position < ? ORDER BY position"""
    return {row[5]: (row[0], Entry(*row[1:])) for row in rows(db, sql, (array(labels), thread, before))}


def claims(db: Db, uids: Iterable[int]) -> dict[int, list[tuple[int, Entry]]]:
    """The entries that have each uid, with their threads."""
    found: dict[int, list[tuple[int, Entry]]] = {}
    for thread, *entry in rows(
        db, f"SELECT thread, {_ENTRY} FROM entries WHERE uid IN {EACH}", (array(uids),)
    ):
        found.setdefault(entry[-1], []).append((thread, Entry(*entry)))
    return found


def unclaimed(db: Db, user: str, session: str) -> dict[int, list[int]]:
    """The uids of a session's messages that no entry has, in order, by the hash of their text."""
    sql = """SELECT hash, uid FROM sessions s JOIN turns ON session = s.id JOIN messages m ON m.id = message
             WHERE name = ? AND user = ? AND NOT EXISTS (SELECT 1 FROM entries WHERE uid = m.uid) ORDER BY position"""
    found: dict[int, list[int]] = {}
    for hash, uid in rows(db, sql, (session, user)):
        found.setdefault(hash, []).append(uid)
    return found


def write(db: Db, thread: int, since: int, new: Sequence[Entry]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(thread, position, *astuple(entry)) for position, entry in enumerate(new, since)],
    )


def make_room(db: Db, thread: int, position: int, count: int) -> None:
    """Move the entries from `position` on, and the bookmarks among them."""
    moved = (thread, position, count)
    # By way of negative positions, since each row must be unique at every step.
    db.execute("UPDATE entries SET position = -1 - position - ?3 WHERE thread = ?1 AND position >= ?2", moved)
    db.execute("UPDATE entries SET position = -1 - position WHERE thread = ? AND position < 0", (thread,))
    db.execute("UPDATE bookmarks SET position = position + ?3 WHERE thread = ?1 AND position > ?2", moved)
