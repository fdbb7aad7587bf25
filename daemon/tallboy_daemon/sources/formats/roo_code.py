"""Roo Code, its command, and its successor Zoo Code: Cline's tasks in other folders."""

import re
from collections.abc import Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.cline.tasks import TaskSource
from tallboy_daemon.sources.toolkit.decoding import loads_or
from tallboy_daemon.sources.toolkit.folders import editor_folders
from tallboy_daemon.sources.toolkit.streams import read_head

SETTINGS_BYTES = 1 << 20

_CUSTOM_STORAGE = re.compile(
    rb'^[^/\n]*"(?:roo-cline|zoo-code)\.customStoragePath"\s*:\s*("(?:[^"\\\n]|\\.)*")', re.MULTILINE
)


class RooCode(TaskSource):
    agent = "roo-code"
    extensions = ("rooveterinaryinc.roo-cline", "zoocodeorganization.zoo-code")

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        moved = [folder for user in editor_folders(home, environment) for folder in _custom_storage(user)]
        others = (
            home / ".vscode-mock" / "global-storage",
            *(home / f.removeprefix("~/") for f in moved if f),
        )
        return [*super().roots(home, environment), *(folder / "tasks" for folder in others)]

    def recognises(self, path: Path, head: bytes) -> bool:
        return super().recognises(path, head) or (self.is_task(path, head) and ".vscode-mock" in path.parts)


def _custom_storage(user: Path) -> list[str]:
    try:
        settings = read_head(user / "settings.json", SETTINGS_BYTES)
    except (OSError, Unreadable):
        return []  # That editor is not installed, or has no settings.
    return [loads_or(value, "") for value in _CUSTOM_STORAGE.findall(settings)]
