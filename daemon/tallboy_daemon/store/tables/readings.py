"""When logs were last known to hold nothing unread."""

from collections.abc import Iterable

from tallboy_daemon.store.engine.sql import EACH, Db, array, column, get_meta, one, set_meta


def caught_up(db: Db, path: str) -> list[int | None]:
    """Empty if the log has never been read."""
    return column(db, "SELECT caught_up FROM logs WHERE path = ? AND (bytes OR cursor IS NOT NULL)", (path,))


def note(db: Db, paths: Iterable[str], time: int | None) -> None:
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
