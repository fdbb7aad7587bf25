"""How far each watched log has been read, and what it held."""

import zlib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from tallboy_daemon.store.engine.sql import EACH, Db, array, column, get_meta, one, rows, set_meta

UNPARSED_RUN = 3
"""So many records in a row that make no sense suggest that the format has changed."""


class Log(Struct, frozen=True):
    path: str
    agent: str
    root: str
    version: int


class Totals(Struct):
    files: int = 0
    bytes: int = 0
    messages: int = 0
    noise: int = 0
    unparsed: int = 0


def stamps(db: Db) -> dict[str, tuple[str, int, str | None]]:
    """By path: the agent, the version of its source, and the stamp of the file as it was last read."""
    return {row[0]: row[1:] for row in rows(db, "SELECT path, agent, version, stamp FROM logs")}


def cursor(db: Db, log: Log) -> dict[str, Any] | None:
    """None if the log is new, or its source has improved since."""
    sql = "SELECT cursor FROM logs WHERE path = ? AND agent = ? AND version = ?"
    saved = one(db, sql, (log.path, log.agent, log.version))
    return msgspec.json.decode(saved, type=dict[str, Any]) if saved else None


def advance(
    db: Db,
    log: Log,
    cursor: dict[str, Any],
    *,
    restarted: bool,
    understood: bool,
    messages: int,
    noise: int,
    unparsed: int,
) -> None:
    _ensure(db, log)
    db.execute(
        """UPDATE logs SET cursor = ?1, stamp = NULL, inode = NULL, messages = messages + ?2,
               noise = iif(?5, 0, noise) + ?3, unparsed = iif(?5, 0, unparsed) + ?4,
               unparsed_run = iif(?6, 0, iif(?5, 0, unparsed_run) + ?4)
           WHERE path = ?7""",
        (msgspec.json.encode(cursor).decode(), messages, noise, unparsed, restarted, understood, log.path),
    )


def finish(db: Db, log: Log, stamp: str, size: int) -> None:
    _ensure(db, log)
    db.execute("UPDATE logs SET stamp = ?, bytes = ? WHERE path = ?", (stamp, size, log.path))


def sessions_in(db: Db, wings: list[int]) -> list[tuple[int, str]]:
    """The wings' sessions, each with the folder in which it began, as far as cursors say."""
    sql = f"""SELECT DISTINCT s.id, json_extract(cursor, '$.cwd') AS cwd
              FROM logs CROSS JOIN sessions s ON s.name = json_extract(cursor, '$.session')
              WHERE +s.wing IN {EACH} AND length(cwd)"""
    return rows(db, sql, (array(wings),)) if wings else []


def any_from_format_1(db: Db) -> bool:
    """Whether a log that names no session has not been read since."""
    return bool(one(db, "SELECT 1 FROM logs WHERE inode IS NOT NULL LIMIT 1"))


def lookalikes(db: Db, log: Log, inode: int, size: int, head: bytes) -> list[str]:
    """Other logs that this file may once have been: they began alike, and had its inode or its size."""
    sql = """SELECT path, head_bytes, head_crc FROM logs
             WHERE inode IS NOT NULL AND (inode = ? OR bytes = ?) AND agent = ? AND path <> ? AND head_bytes > 0"""
    found = rows(db, sql, (inode, size, log.agent, log.path))
    return [path for path, length, crc in found if zlib.crc32(head[:length]) == crc]


def rename(db: Db, old: str, new: str) -> None:
    db.execute("UPDATE OR REPLACE logs SET path = ?, stamp = NULL WHERE path = ?", (new, old))


def _ensure(db: Db, log: Log) -> None:
    db.execute(
        "INSERT INTO logs (path, agent, root, version) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET "
        "cursor = iif(agent = ?2 AND version = ?4, cursor, NULL), agent = ?2, root = ?3, version = ?4",
        msgspec.structs.astuple(log),
    )


def totals(db: Db) -> dict[tuple[str, str], Totals]:
    """By agent and root."""
    sql = """SELECT agent, root, count(*), sum(bytes), sum(messages), sum(noise), sum(unparsed)
             FROM logs GROUP BY agent, root"""
    return {(agent, root): Totals(*sums) for agent, root, *sums in rows(db, sql)}


def not_understood(db: Db) -> list[tuple[str, str, int]]:
    """The path and root of each log that ends in records that made no sense, and their number."""
    sql = "SELECT path, root, unparsed_run FROM logs WHERE unparsed_run > 0 AND unparsed_run >= iif(messages, ?, 1)"
    return rows(db, sql, (UNPARSED_RUN,))


def caught_up(db: Db, path: str) -> list[int | None]:
    """Empty if the log has never been read."""
    return column(db, "SELECT caught_up FROM logs WHERE path = ? AND (bytes OR cursor IS NOT NULL)", (path,))


def note_caught_up(db: Db, paths: Iterable[str], time: int | None) -> None:
    """At that time, the logs held nothing unread."""
    db.execute(f"UPDATE logs SET caught_up = ? WHERE path IN {EACH}", (time, array(paths)))


def all_found(db: Db) -> int | None:
    """A time by which every log that existed had been read."""
    time: int | None = get_meta(db, "logs_found")
    return time


def note_all_found(db: Db, time: int) -> None:
    set_meta(db, "logs_found", time)


def read_by_format_1(db: Db, path: str) -> int | None:
    """The file's time when that release last read it to its end."""
    time: int | None = one(db, "SELECT first_read_until FROM logs WHERE path = ?", (path,))
    return time


def format_1_erased_a_text(db: Db) -> bool:
    return bool(get_meta(db, "first_erased_text"))
