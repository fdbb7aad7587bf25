"""OpenClaw: one SQLite database per agent, and the JSONL transcripts and archives of earlier releases."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Cursor, Source, Unreadable, named_folder
from tallboy_daemon.sources.formats.openclaw.entries import OpenClawParser
from tallboy_daemon.sources.formats.openclaw.sessions import DATABASE, Sessions, damaged_index
from tallboy_daemon.sources.formats.pi import Entry, session_header
from tallboy_daemon.sources.toolkit.database import (
    Database,
    Row,
    Tail,
    Visited,
    has_columns,
    is_database,
    open_database,
    write_ahead_log,
)
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.records import from_start
from tallboy_daemon.sources.toolkit.streams import MAX_LINE_BYTES, LineStream, read_all, read_head

_EVENT = ("session_id", "seq", "created_at", "event_json", "event_zstd")
_TRANSCRIPT = re.compile(r".+\.jsonl(\.(reset|deleted)\.[\w.-]+|\.zst)?")
_NOT_A_TRANSCRIPT = re.compile(r"\.trajectory\.|\.checkpoint\.|\.(bak|migrated|tmp|lock)\b")
_STATE_FOLDER = re.compile(r"[/\\]\.(openclaw|clawdbot)")


def _read_database(path: Path, cursor: Cursor) -> Iterator[Batch]:
    with open_database(path) as database:
        reader = _Reader(path, cursor, database)
        yield from from_start(reader.batches(), not (reader.events.position or reader.archives.position))


class _Reader(OpenClawParser):
    """The database's new events, its rewritten sessions, and the archives of deleted ones."""

    def __init__(self, path: Path, cursor: Cursor, database: Database) -> None:
        super().__init__(path, cursor, Sessions(path, database))
        self.database = database
        self.events = Tail(database, "transcript_events", _EVENT[:3], cursor.get("events"))
        identity = ("session_id", "archive_name")
        self.archives = Tail(database, "session_transcript_archives", identity, cursor.get("archives"))
        self.generations: str = cursor.get("generations", "")
        """A checksum of each session's generation, which changes when the session is rewritten."""
        self._entered: str | None = None

    def batches(self) -> Iterator[Batch]:
        yield from self._archived()
        yield from self._rewritten()
        for rows in self.events.pages(*_EVENT):
            for row in rows:
                self._event(row)
            yield self._batch()
        yield self._batch()

    def header(self, header: Entry) -> None:
        """The row says which session it is, and an archive's header where it was forked."""
        self.enter(self._entered or self.session, header)

    def _batch(self, **earlier: object) -> Batch:
        position = {"events": self.events.marks, "archives": self.archives.marks}
        return self.take_batch(position | {"generations": self.generations} | earlier)

    def _archived(self) -> Iterator[Batch]:
        before = self.archives.marks
        for rows in self.archives.pages("session_id", "archive_blob"):
            for row in rows:
                self._switch(row)
                for line in _archived_lines(row["archive_blob"]):
                    self.feed(line)
                    if self.full:
                        yield self._batch(archives=before)
            before = self.archives.marks
            yield self._batch()

    def _rewritten(self) -> Iterator[Batch]:
        table = "transcript_rewrite_watermarks"
        if not self.database.columns(table):
            return
        rows = self.database.rows(
            f"SELECT {self.database.select(table, 'session_id', 'generation')} FROM {table}"
        )
        checksums = {f"{zlib.crc32(repr(row).encode()):08x}": row["session_id"] for row in rows}
        known = {self.generations[start : start + 8] for start in range(0, len(self.generations), 8)}
        for checksum, session in checksums.items():
            if checksum not in known and self.events.position:
                yield from self._again(session)
        self.generations = "".join(checksums)

    def _again(self, session: str) -> Iterator[Batch]:
        sql = (
            f"SELECT {self.database.select('transcript_events', *_EVENT)} FROM transcript_events e"
            " WHERE e.session_id = ? AND e.seq > ? AND +rowid <= ? ORDER BY e.seq"
        )
        after, visited = -1, Visited()
        while rows := self.database.rows(sql, session, after, self.events.position, limit_bytes=BATCH_BYTES):
            with self.counting(new=False):
                for row in rows:
                    self._event(row)
            visited.note(after := rows[-1]["seq"])
            yield self._batch()

    def _event(self, row: Row) -> None:
        self._switch(row)
        self.set_time(row["created_at"])
        text = row["event_json"]
        self.feed(text.encode() if isinstance(text, str) else _decompressed(row["event_zstd"]))

    def _switch(self, row: Row) -> None:
        if (session := str(row["session_id"])) != self._entered:
            self._entered = session
            self.enter(session, self.sessions.header(session))


def _decompressed(blob: object) -> bytes | None:
    """None if the event is missing, damaged or too long."""
    try:
        return read_all(io.BytesIO(blob if isinstance(blob, bytes) else b""), MAX_LINE_BYTES) or None
    except Unreadable:
        return None


def _archived_lines(blob: object) -> Iterator[bytes | None]:
    try:
        stream = LineStream(io.BytesIO(blob if isinstance(blob, bytes) else b""))
        for lines in stream:
            yield from lines
        yield stream.rest
    except Unreadable:
        yield None


class OpenClaw(Source):
    agent = "openclaw"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        base = named_folder(home, environment, "OPENCLAW_HOME", home)
        state = named_folder(base, environment, "OPENCLAW_STATE_DIR", base / ".openclaw")
        others = [
            folder for folder in (*sorted(base.glob(".openclaw-*")), base / ".clawdbot") if folder.is_dir()
        ]
        # A migration leaves the former name as a link to the new folder.
        others = [folder for folder in others if folder.resolve() != state.resolve()]
        return [folder / "agents" for folder in (state, *others)]

    def descends(self, folder: Path) -> bool:
        if folder.name in ("agent", "sessions"):
            return folder.parent.name != "agent"
        return "agents" in (folder.name, folder.parent.name) or "cold" in (folder.name, folder.parent.name)

    def matches(self, path: Path) -> bool:
        if path.parent.name == "agent":
            return path.name == DATABASE
        return path.name == DATABASE or bool(
            _TRANSCRIPT.fullmatch(path.name) and not _NOT_A_TRANSCRIPT.search(path.name)
        )

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return has_columns(path, "transcript_events", "event_json")
        header = session_header(head)
        return header is not None and bool(
            _STATE_FOLDER.search(f"{path} {header.get('cwd')}")
            or path.match("agents/*/sessions/*")
            or re.search(r"\.jsonl\.(reset|deleted)\.", path.name)
            or re.search(rb'"customType": ?"(model-snapshot|openclaw)', head)
        )

    def companions(self, path: Path) -> list[Path]:
        return [write_ahead_log(path)] if path.name == DATABASE else damaged_index(path)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name == DATABASE or (".jsonl" not in path.name and is_database(read_head(path))):
            return _read_database(path, cursor or {})
        return read_lines(path, cursor, OpenClawParser, finished=finished)
