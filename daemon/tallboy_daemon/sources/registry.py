"""Every log format by name, and which of them a file is in."""

from pathlib import Path

from tallboy_daemon.sources.base import Source
from tallboy_daemon.sources.streams import read_head

SOURCES: dict[str, Source] = {
    # The formats that take almost anything come last.
}


def detect(path: Path) -> Source | None:
    """The format of a file of any name. Raises `Unreadable` or `OSError` if it cannot be read."""
    head = read_head(path)
    return next((source for source in SOURCES.values() if source.recognises(path, head)), None)
