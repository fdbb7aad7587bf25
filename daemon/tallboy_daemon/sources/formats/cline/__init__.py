"""Cline: a folder for each session, and before that one for each task."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, named_folder
from tallboy_daemon.sources.formats.cline.sessions import SUFFIX, read_session
from tallboy_daemon.sources.formats.cline.tasks import TaskSource


class Cline(TaskSource):
    agent = "cline"
    extensions = ("saoudrizwan.claude-dev",)

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        data = named_folder(home, environment, "CLINE_DIR", home / ".cline") / "data"
        data = named_folder(home, environment, "CLINE_DATA_DIR", data)
        sessions = named_folder(home, environment, "CLINE_SESSION_DATA_DIR", data / "sessions")
        return [sessions, data / "tasks", *super().roots(home, environment)]

    def matches(self, path: Path) -> bool:
        return path.name.endswith(SUFFIX) or super().matches(path)

    def recognises(self, path: Path, head: bytes) -> bool:
        if path.name.endswith(SUFFIX):
            return head.lstrip().startswith(b"{") and b'"messages"' in head and b'"sessionId"' in head
        return self.is_task(path, head)  # Its relatives have had their turn, and know theirs by the folder.

    def companions(self, path: Path) -> list[Path]:
        if path.name.endswith(SUFFIX):
            return [path.with_name(f"{path.parent.name}.json")]
        return super().companions(path)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name.endswith(SUFFIX):
            return read_session(path, cursor, self.roots)
        return super().read(path, cursor, finished=finished)
