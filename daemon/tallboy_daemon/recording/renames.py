"""Knows a log that format 1 last read under another name. It has no thread yet, only the keys of its old path."""

import asyncio
import os
from pathlib import Path

from tallboy_daemon.sources.toolkit.streams import read_head
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import logs

HEAD_BYTES = 4096


def _identity(path: str) -> tuple[int, int, bytes]:
    status = os.stat(path)
    return status.st_ino % (1 << 63), status.st_size, read_head(Path(path))[:HEAD_BYTES]


async def follow_rename(store: Store, log: logs.Log) -> None:
    """Give a log that has no cursor the one of the vanished file that it was."""
    if not await store.read(logs.any_from_format_1):
        return
    inode, size, head = await asyncio.to_thread(_identity, log.path)

    def follow(db: Db) -> None:
        if logs.cursor(db, log) is None:
            gone = (path for path in logs.lookalikes(db, log, inode, size, head) if not os.path.lexists(path))
            if former := next(gone, None):
                logs.rename(db, former, log.path)

    await store.write(follow, durable=False)
