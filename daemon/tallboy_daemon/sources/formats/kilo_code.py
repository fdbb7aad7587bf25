"""Kilo Code: OpenCode's database, and until March 2026 Cline's tasks."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor
from tallboy_daemon.sources.formats.cline.tasks import TaskSource
from tallboy_daemon.sources.formats.opencode.tables import (
    database_folders,
    is_named_as_database,
    read_database,
)
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, open_database, write_ahead_log
from tallboy_daemon.sources.toolkit.decoding import string


class KiloCode(TaskSource):
    agent = "kilo-code"
    extensions = ("kilocode.kilo-code",)

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [*database_folders(home, environment, "kilo"), *super().roots(home, environment)]

    def descends(self, folder: Path) -> bool:
        return "tasks" in (folder.name, folder.parent.name)

    def matches(self, path: Path) -> bool:
        return is_named_as_database(path, "kilo") or super().matches(path)

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):  # Only its name tells it from OpenCode's.
            return is_named_as_database(path, "kilo") and has_columns(path, "part", "session_id", "data")
        return super().recognises(path, head)

    def companions(self, path: Path) -> list[Path]:
        return super().companions(path) if path.suffix == ".json" else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".json":
            return super().read(path, cursor, finished=finished)
        return _with_parents(path, read_database(path, cursor or {}))


def _with_parents(path: Path, batches: Iterator[Batch]) -> Iterator[Batch]:
    with open_database(path) as database:
        for batch in batches:
            for conversation in batch.conversations:
                for row in database.find("session", "id", conversation.session, "parent_id"):
                    if database.find("session", "id", row["parent_id"], "id"):
                        conversation.automatic, conversation.parent = True, string(row["parent_id"])
            yield batch
