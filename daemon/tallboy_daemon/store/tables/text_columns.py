"""Every column that can hold what someone said.

tests/daemon/store/tables/test_text_columns.py fails on a column that is neither here nor exempt there. It checks each
of these against redaction, export, `verify`, `forget --text` and a scan of the store's bytes.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from tallboy_daemon.store.engine.sql import EACH, Db, array, rows


class TextColumn(NamedTuple):
    table: str
    name: str
    detail: bool = False
    """Its table has rowids and a column `message`. Erasure needs no code for such a detail of a message."""
    exported: bool = True
    verified: bool = False
    """A hash or the keyword index lets `verify` notice that it was altered."""


ALL = (
    TextColumn("stored_texts", "text", verified=True),
    TextColumn("frames", "data", verified=True),
    TextColumn("memories", "summary", verified=True),
    TextColumn("memories", "tags", verified=True),
    TextColumn("memories", "metadata"),
    TextColumn("file_changes", "path", detail=True),
    TextColumn("commits", "hash", detail=True),
    TextColumn("gists", "text", verified=True),
    TextColumn("sessions", "title"),
    TextColumn("branches", "name"),
    TextColumn("identities", "text"),
    TextColumn("audit", "query", exported=False),
)
_DETAILS = [(each.table, each.name) for each in ALL if each.detail]


def details(db: Db) -> Iterator[tuple[int, str]]:
    """All of them, each with its message."""
    for table, name in _DETAILS:
        yield from db.execute(f"SELECT message, {name} FROM {table} WHERE {name} NOT NULL")


def edit_details(db: Db, messages: Collection[int], edit: Callable[[str], str]) -> None:
    for table, name in _DETAILS:
        sql = f"SELECT rowid, {name} FROM {table} WHERE message IN {EACH} AND {name} NOT NULL"
        edited = [(edit(text), row) for row, text in rows(db, sql, (array(messages),))]
        db.executemany(f"UPDATE {table} SET {name} = ? WHERE rowid = ?", edited)


def drop_details(db: Db, messages: Collection[int]) -> None:
    """For messages that lose drawers, since nothing says which drawer a detail came from."""
    for table in dict(_DETAILS):
        db.execute(f"DELETE FROM {table} WHERE message IN {EACH}", (array(messages),))
