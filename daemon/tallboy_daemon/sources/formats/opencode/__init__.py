"""OpenCode: a tree of JSON files, then two generations of tables in one SQLite database."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.formats.opencode.tables import read_database
from tallboy_daemon.sources.formats.opencode.tree import live_files, read_session
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, write_ahead_log
from tallboy_daemon.sources.toolkit.records import from_start
from tallboy_daemon.sources.toolkit.streams import read_head

_LOGS = ("opencode.db", "opencode-*.db", "storage/session/*/*.json")


class OpenCode(Source):
    agent = "opencode"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        data = named_folder(home, environment, "XDG_DATA_HOME", home / ".local" / "share") / "opencode"
        database = data / named_folder(home, environment, "OPENCODE_DB", data / "opencode.db")
        return list(dict.fromkeys((data, database.parent)))

    def descends(self, folder: Path) -> bool:
        return any(map(folder.match, ("storage", "storage/session", "storage/session/*")))

    def matches(self, path: Path) -> bool:
        named = Path(os.environ.get("OPENCODE_DB", "").strip())
        return path.name == named.name or any(map(path.match, _LOGS))

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return any(
                has_columns(path, table, "session_id", "data") for table in ("part", "session_message")
            )
        return path.match("session/*/*.json") and b'"projectID"' in head

    def companions(self, path: Path) -> list[Path]:
        return live_files(path) if path.suffix == ".json" else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".json" and not is_database(read_head(path)):
            return from_start(read_session(path))
        return read_database(path, cursor or {})
