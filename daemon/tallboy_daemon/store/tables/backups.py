"""Copying the whole store, and the list of the copies that were written."""

from contextlib import closing

import apsw

from tallboy_daemon.store.engine.schema import Report
from tallboy_daemon.store.engine.sql import Db, column

PAGES_AT_ONCE = 2000


def copy(db: Db, path: str, report: Report) -> None:
    """Page for page, into an empty file. Within a read transaction, so that writes do not restart it."""
    db.execute("SELECT count(*) FROM sqlite_schema").fetchall()
    try:
        with closing(apsw.Connection(path, apsw.SQLITE_OPEN_READWRITE)) as target:
            target.pragma("fullfsync", "on")
            with target.backup("main", db, "main") as backup:
                while not backup.step(PAGES_AT_ONCE):
                    report(backup.page_count - backup.remaining, backup.page_count)
            target.pragma("journal_mode", "delete")  # So that opening it leaves no files beside it.
    except (apsw.FullError, apsw.CantOpenError, apsw.IOError) as error:
        raise OSError(0, str(error)) from error


def note(db: Db, path: str, user: str | None) -> None:
    """None is every user."""
    db.execute("INSERT OR REPLACE INTO copies VALUES (?, ?)", (path, user))


def everyones(db: Db) -> list[str]:
    return column(db, "SELECT path FROM copies")


def of(db: Db, user: str) -> list[str]:
    """The copies that may hold something of the user's, whether or not they still exist."""
    return column(db, "SELECT path FROM copies WHERE coalesce(user, ?1) = ?1", (user,))
