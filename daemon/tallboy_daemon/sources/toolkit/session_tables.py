"""Follows a database that has a table of `sessions` and one of `messages`."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from tallboy_daemon.sources.base import Batch, Conversation, Cursor, Unreadable
from tallboy_daemon.sources.toolkit.database import (
    Database,
    DatabaseSource,
    Row,
    Tail,
    has_columns,
    is_database,
    open_database,
)
from tallboy_daemon.sources.toolkit.decoding import identifier
from tallboy_daemon.sources.toolkit.parts import PartsParser
from tallboy_daemon.sources.toolkit.records import from_start
from tallboy_daemon.sources.toolkit.text_keys import bucket

RECENT_SESSIONS = 32
"""A title comes after the messages that it sums up, so those of the latest sessions are looked at again."""


class TableParser(PartsParser):
    """`parse` gets each new row of `messages`, with `session` and `details` set."""

    required: ClassVar[tuple[str, ...]]
    """The columns of `messages` that tell this agent's database from others."""
    identity: ClassVar[tuple[str, ...]]
    """Those that tell a row from another that took its place."""
    columns: ClassVar[tuple[str, ...]]
    session_columns: ClassVar[tuple[str, ...]]

    def __init__(self, path: Path, saved: Cursor, database: Database) -> None:
        super().__init__(path, saved)
        self.database = database
        self._sessions: dict[str, Row] = {}
        self._titles: dict[str, int] = self.state.setdefault("titles", {})

    @classmethod
    def recognises(cls, path: Path, head: bytes) -> bool:
        return is_database(head) and has_columns(path, "messages", *cls.required)

    @classmethod
    def read(cls, path: Path, cursor: Cursor | None) -> Iterator[Batch]:
        with open_database(path) as database:
            if (found := database.columns("messages")) and not found.issuperset(cls.required):
                raise Unreadable("it is a database of another format")
            tail = Tail(database, "messages", cls.identity, (cursor or {}).get("marks"))
            parser = cls(path, cursor if cursor and tail.position else {}, database)
            yield from from_start(parser._batches(tail), not tail.position)

    @abstractmethod
    def new_conversation(self) -> Conversation:
        """From `details`."""

    def revisit(self) -> None:
        """Reads again the rows that were unfinished, if the agent updates any."""

    @property
    def details(self) -> Row:
        """The session's row, which is all null if it is gone."""
        if self.session not in self._sessions:
            rows = self.database.find("sessions", "id", self.session, *self.session_columns)
            self._sessions[self.session] = rows[0] if rows else dict.fromkeys(self.session_columns)
        return self._sessions[self.session]

    def _batches(self, tail: Tail) -> Iterator[Batch]:
        for rows in tail.pages("session_id", *self.columns):
            for row in rows:
                with self.one_record():
                    self.session = identifier(row["session_id"])
                    self.parse(row)
            for session, conversation in self._conversations.items():
                self._titles.pop(session, None)
                self._titles[session] = bucket(conversation.title or "")
            for session in list(self._titles)[:-RECENT_SESSIONS]:
                del self._titles[session]
            self._sessions.clear()
            yield self.take_batch({"marks": tail.marks})
        self.revisit()
        for session, known in self._titles.items():
            self.session = session
            if bucket(self.new_conversation().title or "") != known:
                self._titles[self.session] = bucket(self.conversation.title or "")
        yield self.take_batch({"marks": tail.marks})


class TableSource(DatabaseSource):
    parser: ClassVar[type[TableParser]]

    def recognises(self, path: Path, head: bytes) -> bool:
        return self.parser.recognises(path, head)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        return self.parser.read(path, cursor)
