"""Writes exports and backups: new files that only the OS user can read."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import BinaryIO

import msgspec

from tallboy.errors import InvalidParams, StoreError
from tallboy.methods.transfer import Export
from tallboy_daemon.runtime import failures, times
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.extent import ExportScope
from tallboy_daemon.store.exchange.pages import Pages
from tallboy_daemon.store.exchange.records import Content, Record
from tallboy_daemon.store.tables import backups
from tallboy_daemon.text.surrogates import storable
from tallboy_daemon.transfer import markdown


async def export(store: Store, path: str, extent: ExportScope, params: Export, meter: Meter) -> int:
    """Returns how many records a salvage passed over."""
    user, format = None if params.all_users else extent.visibility.user, params.format
    pages = await store.read(lambda db: Pages(db, extent, salvage=params.salvage))
    header = records.Header(
        format=records.FORMAT,
        time=times.to_datetime(times.now()),
        owner=extent.visibility.owner,
        user=user,
        secrets=pages.secrets,
        seeds=pages.seeds,
        place=pages.place,
        rules=pages.rules,
    )
    render = _as_jsonl if format == "jsonl" else markdown.Renderer().render
    # A transaction that has met damage cannot end in a commit, which only `read` attempts.
    read = store.read_apart if params.salvage else store.read
    meter.total = pages.items
    async with _new_file(store, path, user) as file:
        await _append(file, render, [header])
        for page in pages.everything() if format == "jsonl" else pages.for_reading():
            found = await read(page)
            await _append(file, render, found)
            meter.done += sum(map(_items, found))
        await _append(file, render, [records.End()])
    return pages.pager.lost


async def back_up(store: Store, path: str, meter: Meter) -> None:
    async with _new_file(store, path, None):
        await store.read_apart(lambda db: backups.copy(db, path, meter.report))


def _as_jsonl(found: Iterable[Record]) -> bytes:
    return msgspec.json.Encoder().encode_lines(found)


def _items(record: Content) -> int:
    return len(record.drawers) if isinstance(record, records.Message) else isinstance(record, records.Memory)


async def _append(
    file: BinaryIO, render: Callable[[Iterable[Record]], bytes], found: Iterable[Record]
) -> None:
    await asyncio.to_thread(lambda: file.write(render(found)))


@asynccontextmanager
async def _new_file(store: Store, path: str, user: str | None) -> AsyncIterator[BinaryIO]:
    """It is listed before it holds anything, so that no receipt misses it, and removed if it is not finished."""
    if os.path.realpath(path).startswith(f"{os.path.realpath(store.path)}-"):
        raise InvalidParams(f"{path} is a name that the store itself needs; choose another")
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise InvalidParams(f"{path} exists already, and is never overwritten; choose another name") from None
    except OSError as error:
        raise InvalidParams(f"cannot write {path}: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            await _list(store, path, user)
            yield file
            await asyncio.to_thread(file.flush)
            await asyncio.to_thread(os.fsync, descriptor)
    except BaseException as error:
        with suppress(FileNotFoundError):  # An erasure removes the export of a command that was killed.
            os.unlink(path)
        if isinstance(error, OSError):
            raise StoreError(f"cannot write {path}: {error.strerror}. Nothing of it was kept.") from error
        raise


async def _list(store: Store, path: str, user: str | None) -> None:
    try:
        await store.write(lambda db: backups.note(db, storable(path), user))
    except StoreError as error:  # A store on a full or failing disk is the one that most needs copying.
        failures.report(f"listing the copy {path}", error)
