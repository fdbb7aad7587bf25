"""The bytes of a store's file."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw


@contextmanager
def opened(path: str, mode: int = apsw.SQLITE_OPEN_READONLY) -> Iterator[apsw.VFSFile]:
    """Through SQLite's own file layer: closing a plain descriptor would drop this process's locks on the store."""
    file = apsw.VFSFile("", path, [apsw.SQLITE_OPEN_MAIN_DB | mode, 0])
    try:
        yield file
    finally:
        file.xClose()
