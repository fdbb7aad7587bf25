"""Reads a log and prepares it, a batch at a time. It needs no store, so a worker process can do it."""

import secrets
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from msgspec import Struct

from tallboy.settings import Settings
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.openclaw_users import user_for
from tallboy_daemon.recording.preparing import Pass, Prepared, prepare
from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.toolkit.streams import read_head
from tallboy_daemon.text.surrogates import storable

HEAD_BYTES = 4096

# Having freed a block of this size, glibc keeps smaller ones. Else each batch would fault its pages in anew.
bytes(8 << 20)

Part = tuple[Batch, list[Prepared]]


class Order(Struct, frozen=True, kw_only=True):
    """Which log to read, from where, and for whom."""

    source: Source
    path: str
    cursor: Cursor | None = None
    finished: bool = True
    user: str | None = None
    wing: str | None = None
    watched: bool = False


def head_of(path: str) -> bytes:
    return read_head(Path(path), HEAD_BYTES)


def read(order: Order, settings: Settings, chunker: Chunker) -> Iterator[Part]:
    """Blocks at each step. A source may change what it has yielded once it is asked for more."""
    source, path, cursor = order.source, order.path, deepcopy(order.cursor)
    head = head_of(path) if source.named_by_path else None
    reading = (cursor or {}).get("reading")
    for batch in source.read(Path(path), cursor, finished=order.finished):
        log_pass = None
        if head is not None:
            reading = secrets.randbits(63) if batch.restarted or reading is None else reading
            batch.cursor["reading"], log_pass = reading, Pass(reading, order.watched, head)
        prepared = []
        for conversation in batch.conversations:
            conversation.wing = order.wing or conversation.wing
            user = order.user or user_for(conversation.session_keys, settings)
            ready = prepare(conversation, chunker, user=user, agent=source.agent, source=storable(path))
            ready.log_pass = log_pass
            prepared.append(ready)
        yield batch, prepared
