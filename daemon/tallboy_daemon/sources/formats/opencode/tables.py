"""OpenCode's database, whose rows change after they are inserted.

A pass finds the sessions with new or updated rows, and reads each from its earliest such message. No index
covers `time_updated`, so updates are looked for only in the newest rows and in sessions that were touched.
"""

import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, named_folder
from tallboy_daemon.sources.formats.opencode.messages import Data, OpenCodeParser, Part, Stored
from tallboy_daemon.sources.toolkit.database import Database, Row, Tail, open_database
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, identifier, loads
from tallboy_daemon.sources.toolkit.folders import data_home, fits
from tallboy_daemon.sources.toolkit.records import from_start

RECENT_ROWS = 2000
COMMIT_DELAY_MILLISECONDS = 2000
"""A row can become visible this long after the time that it bears."""

_TABLES = ("message", "part", "session_message")
_SESSION_TABLES = ("session_v2", "session")


def database_folders(home: Path, environment: Mapping[str, str], program: str) -> list[Path]:
    """`program` is OpenCode or a fork, whose folder, file and variable are all named after it."""
    data = data_home(home, environment) / program
    database = data / named_folder(home, environment, f"{program.upper()}_DB", data / f"{program}.db")
    return list(dict.fromkeys((data, database.parent)))


def is_named_as_database(path: Path, program: str) -> bool:
    named = Path(os.environ.get(f"{program.upper()}_DB", "").strip())
    return path.name == named.name or fits(path, (f"{program}.db", f"{program}-*.db"))


def read_database(path: Path, cursor: Cursor) -> Iterator[Batch]:
    """In the cursor, `done` is where the last pass ended; `goal` and `after` describe an unfinished one."""
    with open_database(path) as database:
        done = cursor.get("done", {})
        if "goal" in cursor:
            yield from _Pass(path, database, done).batches(cursor["goal"], cursor["after"])
            done = cursor["goal"]
        latest = _Pass(path, database, done)
        fresh = not any(tail.position for tail in latest.tails.values())
        yield from from_start(latest.batches(latest.goal(), ""), fresh)


class _Pass(OpenCodeParser):
    def __init__(self, path: Path, database: Database, done: Cursor) -> None:
        super().__init__(path, {})
        self.database, self.done = database, done
        tables = filter(database.columns, _TABLES)
        self.tails = {table: Tail(database, table, ("id",), done.get(table)) for table in tables}
        self.session_tables = list(filter(database.columns, _SESSION_TABLES))

    def goal(self) -> Cursor:
        marks = {table: tail.end() for table, tail in self.tails.items()}
        newest = 0
        for table, end in marks.items():
            sql = f"SELECT max(CAST(time_updated AS INTEGER)) AS time FROM {table} WHERE rowid > ?"
            newest = max(
                newest, self.database.rows(sql, end[0][0] - RECENT_ROWS if end else 0)[0]["time"] or 0
            )
        return {**marks, "updated": min(newest, int(time.time() * 1000)) - COMMIT_DELAY_MILLISECONDS}

    def batches(self, goal: Cursor, after: str) -> Iterator[Batch]:
        for session, since in sorted(self._changed().items()):
            if session > after:
                for _ in self._read_session(session, since):
                    if self.full:
                        yield self.take_batch({"done": self.done, "goal": goal, "after": after})
                after = session
        yield self.take_batch({"done": goal})

    def _changed(self) -> dict[str, int]:
        """For each session with something to read, when its earliest such message was created."""
        changed: dict[str, int] = {}
        for table, tail in self.tails.items():
            for row in self._changed_in(table, tail.position):
                session, since = str(row["session_id"]), row["since"] or 0
                changed[session] = min(since, changed.get(session, since))
        return changed

    def _changed_in(self, table: str, position: int) -> Iterator[Row]:
        if not position:
            yield from self.database.rows(f"SELECT DISTINCT session_id, 0 AS since FROM {table}")
            return
        created = (
            "(SELECT time_created FROM message WHERE id = message_id)" if table == "part" else "time_created"
        )
        select = f"SELECT session_id, min(CAST({created} AS INTEGER)) AS since FROM {table} WHERE"
        updated = self.done.get("updated", 0)
        recent = (
            f"{select} rowid > ?1 - {RECENT_ROWS} AND (rowid > ?1 OR time_updated >= ?2) GROUP BY +session_id"
        )
        yield from self.database.rows(recent, position, updated)
        for sessions in self.session_tables:
            touched = (
                f"session_id IN (SELECT id FROM {sessions} WHERE time_updated >= ?1) AND time_updated >= ?1"
            )
            yield from self.database.rows(f"{select} {touched} GROUP BY session_id", updated)

    def _read_session(self, session: str, since: int) -> Iterator[None]:
        """Pauses after each message."""
        columns = ("directory", "title", "parent_id", "time_created")
        found = (
            row for table in self.session_tables for row in self.database.find(table, "id", session, *columns)
        )
        details = next(found, dict.fromkeys(columns))
        subagent = any(self.database.find(t, "id", details["parent_id"], "id") for t in self.session_tables)
        self.enter(session, details["directory"], details["title"], subagent)
        for table, row in self._messages(session, since):
            new = row["number"] > self.tails[table].position
            try:
                self.parse(self._stored(table, row, details, new))
            except BAD_RECORD:
                self.unparsed += new
            yield

    def _messages(self, session: str, since: int) -> Iterator[tuple[str, Row]]:
        """In order. Where both generations of tables hold a message, the one updated last counts."""
        listed: dict[str, tuple[str, Row]] = {}
        for table, order in (("message", "time_created, id"), ("session_message", "seq, time_created, id")):
            if table in self.tails:
                sql = f"SELECT id, time_updated FROM {table} WHERE session_id = ? AND time_created >= ?"
                for row in self.database.rows(f"{sql} ORDER BY {order}", session, since):
                    twin = listed.get(row["id"])
                    if twin is None or (row["time_updated"] or 0) > (twin[1]["time_updated"] or 0):
                        listed[row["id"]] = table, row
        for table, listing in listed.values():
            for row in self.database.find(table, "id", listing["id"], "id", "type", "time_created", "data"):
                yield table, row

    def _stored(self, table: str, row: Row, session: Row, new: bool) -> Stored:
        data: Data = loads(row["data"])
        self.set_time(row["time_created"])
        role, parts = row["type"], None
        if table == "message":
            role, parts = data["role"], self._parts(row["id"])
        created = (data.get("time") or {}).get("created") or row["time_created"]
        original = (
            self._original(created, role, session) if created < (session["time_created"] or 0) else None
        )
        key = original or f"{self.session}:{identifier(row['id'])}"
        return Stored(key=key, role=role, data=data, parts=parts, new=new, inherited=bool(original))

    def _parts(self, message: str) -> list[Part]:
        rows = sorted(
            self.database.find("part", "message_id", message, "id", "data"), key=lambda row: row["id"]
        )
        return [Part(row["data"], row["number"] > self.tails["part"].position) for row in rows]

    def _original(self, created: int, role: str, fork: Row) -> str | None:
        """A message older than its session is a fork's copy, with a new id but the same time and role."""
        roles = {"message": "iif(json_valid(m.data), m.data ->> 'role', NULL)", "session_message": "m.type"}
        for table in filter(self.tails.__contains__, roles):
            for sessions in self.session_tables:
                sql = (
                    f"SELECT s.id || ':' || m.id AS key FROM {sessions} s CROSS JOIN {table} m"
                    " WHERE m.session_id = s.id AND s.time_created <= ?1 AND s.directory = ?2"
                    f" AND m.time_created = ?1 AND {roles[table]} = ?3"
                )
                if len(rows := self.database.rows(sql, created, fork["directory"], role)) == 1:
                    return str(rows[0]["key"])
        return None
