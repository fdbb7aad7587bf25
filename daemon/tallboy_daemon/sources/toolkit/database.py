"""Reads another program's SQLite database while that program writes to it.

No read stays open between calls: one that did would keep the owner from checkpointing its WAL.
"""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import apsw

from tallboy.textfiles import decode_utf8
from tallboy_daemon.sources.base import BATCH_BYTES, Source, Unreadable

Row = dict[str, Any]
Marks = list[list[int]]
"""A place in a table: the rowid and checksum of the last row read, then of rows ever further before it."""

BUSY_MILLISECONDS = 2000
PAGE_ROWS = 2000


def is_database(head: bytes) -> bool:
    return head.startswith(b"SQLite format 3\0")


def write_ahead_log(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


class DatabaseSource(Source):
    """A source whose logs are all databases of one name."""

    file_name: ClassVar[str]

    def matches(self, path: Path) -> bool:
        return path.name == self.file_name

    def companions(self, path: Path) -> list[Path]:
        return [write_ahead_log(path)]


class Database:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._columns: dict[str, set[str]] = {}

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        if table not in self._columns:
            rows = self.rows("SELECT name FROM pragma_table_info(?)", table)
            self._columns[table] = {row["name"] for row in rows}
        return self._columns[table]

    def select(self, table: str, *columns: str) -> str:
        """A select list in which a column that this release of the agent lacks is null.

        Text comes as bytes and is decoded by `rows`, so that one stray byte does not fail the query.
        A column whose name ends in `_zstd` or `_blob` stays bytes.
        """
        return ", ".join(
            f"iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name}) AS {name}"
            if name in self.columns(table)
            else f"NULL AS {name}"
            for name in columns
        )

    def rows(self, sql: str, *parameters: Any, limit_bytes: int | None = None) -> list[Row]:
        """The rows of a query; with `limit_bytes`, only until they are that large."""
        rows: list[Row] = []
        size = 0
        with closing(self._connection.execute(sql, parameters)) as query:
            for values in query:
                names = (column[0] for column in query.get_description())
                rows.append({name: _decoded(name, value) for name, value in zip(names, values, strict=True)})
                size += sum(len(value) for value in values if isinstance(value, bytes))
                if limit_bytes and size >= limit_bytes:
                    break
        return rows

    def find(self, table: str, column: str, value: object, *columns: str) -> list[Row]:
        """The rows in which `column` has a value, oldest first. Empty if the table or column is absent."""
        if column not in self.columns(table):
            return []
        selected = self.select(table, *columns)
        return self.rows(
            f"SELECT rowid AS number, {selected} FROM {table} WHERE {table}.{column} = ? ORDER BY rowid",
            value,
        )

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._connection:
            yield


class Visited(set[object]):
    """Where a reader has been. A damaged table or index may lead it in a circle."""

    def note(self, place: object) -> None:
        if place in self:
            raise Unreadable("it is damaged: its rows are out of order")
        self.add(place)


class Tail:
    """Follows the rows added to a table, at a cost that does not grow with the table.

    SQLite reuses the rowids of deleted last rows, and VACUUM renumbers, so a bare rowid would skip rows.
    Reading resumes after the newest marked row that is still the same row, by its `identity` columns.
    """

    def __init__(
        self, database: Database, table: str, identity: tuple[str, ...], marks: Marks | None
    ) -> None:
        self._database, self._table = database, table
        self._identity = database.select(table, *identity)
        self._exists = bool(database.columns(table))
        self.marks: Marks = [mark for mark in marks or () if self._mark(mark[0]) == mark]

    @property
    def position(self) -> int:
        """Rows up to this rowid have been read."""
        return self.marks[0][0] if self.marks else 0

    def end(self) -> Marks:
        """The marks of a reader that has seen every row."""
        with self._database.snapshot():
            last = self._mark((1 << 63) - 1)
            return self._marks(last[0]) if last else []

    def pages(self, *columns: str) -> Iterator[list[Row]]:
        """The new rows, about a batch at a time. `marks` is just past each page as it is handed out."""
        selected = self._database.select(self._table, *columns)
        sql = f"SELECT rowid AS number, {selected} FROM {self._table} WHERE rowid > ? ORDER BY rowid LIMIT ?"
        visited = Visited()
        while self._exists:
            with self._database.snapshot():
                while self.marks and self._mark(self.position) != self.marks[0]:
                    self.marks = self.marks[1:]
                rows = self._database.rows(sql, self.position, PAGE_ROWS, limit_bytes=BATCH_BYTES)
                if not rows:
                    return
                visited.note(self.position)
                self.marks = self._marks(rows[-1]["number"])
            yield rows

    def _marks(self, last: int) -> Marks:
        distances = [0, *(4**power for power in range(12) if 4**power < last)]
        return [mark for distance in distances if (mark := self._mark(last - distance))]

    def _mark(self, at_most: int) -> list[int] | None:
        sql = f"SELECT rowid AS number, {self._identity} FROM {self._table} WHERE rowid <= ?"
        rows = self._database.rows(f"{sql} ORDER BY rowid DESC LIMIT 1", at_most) if self._exists else []
        return [rows[0]["number"], zlib.crc32(repr(rows[0]).encode())] if rows else None


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """Read-only, WAL included. Any SQLite error in the block becomes `Unreadable`."""
    if not path.is_file():
        raise Unreadable("not a regular file")
    try:
        with closing(_connect(path)) as connection:
            yield Database(connection)
    except apsw.Error as error:
        raise Unreadable(f"SQLite cannot read it ({error})") from error
    except UnicodeDecodeError as error:  # An id or the schema; what was said is decoded leniently.
        raise Unreadable("it is damaged: a name in it is not UTF-8") from error


def has_columns(path: Path, table: str, *columns: str) -> bool:
    with open_database(path) as database:
        return database.columns(table).issuperset(columns)


def _connect(path: Path, options: str = "mode=ro") -> apsw.Connection:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    connection = apsw.Connection(f"{path.absolute().as_uri()}?{options}", flags=flags)
    try:
        connection.set_busy_timeout(BUSY_MILLISECONDS)
        connection.pragma("schema_version")
    except apsw.Error as error:
        connection.close()
        # A read-only folder leaves no room for the WAL's index. With no WAL, the file alone is the whole.
        no_room = isinstance(error, apsw.CantOpenError | apsw.ReadOnlyError)
        if no_room and options == "mode=ro" and not write_ahead_log(path).exists():
            return _connect(path, "immutable=1")
        raise
    return connection


def _decoded(name: str, value: object) -> object:
    return decode_utf8(value) if isinstance(value, bytes) and not name.endswith(("_zstd", "_blob")) else value
