"""OpenCode: a tree of JSON files, then two generations of tables in one SQLite database."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.opencode.messages import Data, OpenCodeParser, Part, Stored
from tallboy_daemon.sources.formats.opencode.tables import (
    database_folders,
    is_named_as_database,
    read_database,
)
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, write_ahead_log
from tallboy_daemon.sources.toolkit.records import from_start, optional_document, read_document
from tallboy_daemon.sources.toolkit.streams import read_head

LIVE_MESSAGES = 2
"""Only a session's last messages are still being written."""


def _live_files(path: Path) -> list[Path]:
    """What changes as a session goes on."""
    folder = _storage(path) / "message" / path.stem
    messages = _files(folder)[-LIVE_MESSAGES:]
    part_folders = [_storage(path) / "part" / message.stem for message in messages]
    return [folder, *messages, *part_folders, *(part for parts in part_folders for part in _files(parts))]


def _read_session(path: Path) -> Iterator[Batch]:
    """In the JSON tree, a session's file stands for the files of its messages and their parts."""
    session = read_document(path, dict)
    parser = OpenCodeParser(path, {})
    subagent = (path.parent / f"{session.get('parentID')}.json").is_file()
    parser.enter(path.stem, session.get("directory"), session.get("title"), subagent)
    messages = _messages(path)
    copied = any(0 < _created(data) < _created(session) for data in messages.values())
    originals = _originals(path, _created(session)) if copied else {}
    for name, data in messages.items():
        with parser.one_record():
            parts = [Part(optional_document(file) or None) for file in _files(_storage(path) / "part" / name)]
            original = originals.get((_created(data), data["role"]))
            key = original or f"{path.stem}:{name}"
            parser.parse(Stored(key=key, role=data["role"], data=data, parts=parts, inherited=bool(original)))
        if parser.full:
            yield parser.take_batch({})
    yield parser.take_batch({})


def _originals(fork: Path, forked: int) -> dict[tuple[int, str], str]:
    """The keys of the project's earlier messages by time and role, which a fork's copies keep."""
    keys = {}
    for path in _files(fork.parent):
        if 0 < (started := _created(optional_document(path))) < forked:
            for name, data in _messages(path).items():
                if started <= _created(data) < forked:
                    keys[_created(data), str(data.get("role"))] = f"{path.stem}:{name}"
    return keys


def _messages(path: Path) -> dict[str, Data]:
    messages = {file.stem: optional_document(file) for file in _files(_storage(path) / "message" / path.stem)}
    return dict(sorted(messages.items(), key=lambda item: _created(item[1])))


def _created(data: Data) -> int:
    time = data.get("time")
    return (epoch_ms(time.get("created")) or 0) if isinstance(time, dict) else 0


def _storage(path: Path) -> Path:
    return path.parent.parent.parent


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"))


class OpenCode(Source):
    agent = "opencode"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return database_folders(home, environment, "opencode")

    def descends(self, folder: Path) -> bool:
        return any(map(folder.match, ("storage", "storage/session", "storage/session/*")))

    def matches(self, path: Path) -> bool:
        return is_named_as_database(path, "opencode") or path.match("storage/session/*/*.json")

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return any(
                has_columns(path, table, "session_id", "data") for table in ("part", "session_message")
            )
        return path.match("session/*/*.json") and b'"projectID"' in head

    def companions(self, path: Path) -> list[Path]:
        return _live_files(path) if path.suffix == ".json" else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".json" and not is_database(read_head(path)):
            return from_start(_read_session(path))
        return read_database(path, cursor or {})
