"""Kilo Code: OpenCode's database, and until March 2026 Cline's tasks."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, named_folder
from tallboy_daemon.sources.formats.cline.tasks import TaskSource
from tallboy_daemon.sources.formats.opencode.tables import read_database
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, open_database, write_ahead_log
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import data_home, fits


class KiloCode(TaskSource):
    agent = "kilo-code"
    extensions = ("kilocode.kilo-code",)

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        data = data_home(home, environment) / "kilo"
        database = data / named_folder(home, environment, "KILO_DB", data / "kilo.db")
        return [*dict.fromkeys((data, database.parent)), *super().roots(home, environment)]

    def descends(self, folder: Path) -> bool:
        return "tasks" in (folder.name, folder.parent.name)

    def matches(self, path: Path) -> bool:
        return _is_named_as_database(path) or super().matches(path)

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):  # Only its name tells it from OpenCode's.
            return _is_named_as_database(path) and has_columns(path, "part", "session_id", "data")
        return super().recognises(path, head)

    def companions(self, path: Path) -> list[Path]:
        return super().companions(path) if path.suffix == ".json" else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".json":
            return super().read(path, cursor, finished=finished)
        return _with_parents(path, read_database(path, cursor or {}))


def _is_named_as_database(path: Path) -> bool:
    named = Path(os.environ.get("KILO_DB", "").strip())
    return path.name == named.name or fits(path, ("kilo.db", "kilo-*.db"))


def _with_parents(path: Path, batches: Iterator[Batch]) -> Iterator[Batch]:
    with open_database(path) as database:
        for batch in batches:
            for conversation in batch.conversations:
                for row in database.find("session", "id", conversation.session, "parent_id"):
                    if database.find("session", "id", row["parent_id"], "id"):
                        conversation.automatic, conversation.parent = True, string(row["parent_id"])
            yield batch
