"""Kiro: two kinds of JSONL today, and before them a database of its command and JSON files of its editor."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.formats.kiro.events import description_of, read_events
from tallboy_daemon.sources.formats.kiro.older_command import TABLE, read_database
from tallboy_daemon.sources.formats.kiro.older_editor import SessionParser, execution_folders
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, write_ahead_log
from tallboy_daemon.sources.toolkit.decoding import head_records
from tallboy_daemon.sources.toolkit.folders import data_home, editor_folders, fits, leads_to, with_macos

_OLDER_EDITOR = ("workspace-sessions/*/*.json",)
_LOGS = ("sessions/cli/*.jsonl", "sessions/*/sess_*/messages.jsonl", "kiro-cli/data.sqlite3", *_OLDER_EDITOR)


class Kiro(Source):
    agent = "kiro"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        editors = editor_folders(home, environment, ["Kiro"])
        return [
            named_folder(home, environment, "KIRO_HOME", home / ".kiro") / "sessions",
            *(parent / "kiro-cli" for parent in with_macos(home, data_home(home, environment))),
            *(user / "globalStorage" / "kiro.kiroagent" / "workspace-sessions" for user in editors),
        ]

    def descends(self, folder: Path) -> bool:
        return leads_to(folder, _LOGS)

    def matches(self, path: Path) -> bool:
        return fits(path, _LOGS) and path.name != "sessions.json"

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return has_columns(path, TABLE, "conversation_id", "value")
        if fits(path, _OLDER_EDITOR):
            return head.lstrip().startswith(b"{") and b'"history"' in head
        first = next(head_records(head), {})
        if path.name == "messages.jsonl" and path.parent.name.startswith("sess_"):
            return "payload" in first
        return first.get("kind") in ("Prompt", "AssistantMessage") and "data" in first

    def companions(self, path: Path) -> list[Path]:
        if path.suffix == ".json":
            return execution_folders(path)
        return [description_of(path) if path.suffix == ".jsonl" else write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".jsonl":
            return read_events(path, cursor, finished=finished)
        return SessionParser.read(path, cursor) if path.suffix == ".json" else read_database(path, cursor)
