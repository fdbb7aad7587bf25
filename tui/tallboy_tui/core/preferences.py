"""What the dashboard remembers between runs, in a small file in the data folder."""

import os
from pathlib import Path

import msgspec

from tallboy import paths


class Preferences(msgspec.Struct):
    welcomed: bool = False
    theme: str | None = None

    def save(self) -> None:
        with open(_file(), "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(msgspec.json.encode(self))


def load() -> Preferences:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=Preferences)
    except (OSError, ValueError, msgspec.DecodeError):
        return Preferences()  # The worst outcome is a second welcome.


def _file() -> Path:
    return Path(paths.data_folder(), "dashboard.json")
