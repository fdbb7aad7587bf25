"""Writes exports and backups: new files that only the OS user can read."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import BinaryIO

import msgspec

from tallboy.errors import InvalidParams, StoreError
from tallboy.methods.transfer import Export
from tallboy_daemon.runtime import failures, times
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.pages import Pages
from tallboy_daemon.store.exchange.records import Content, Header, Memory, Message, Record, Session
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.tables import backups
from tallboy_daemon.text.surrogates import storable

_BACKTICKS = re.compile("`+")


class Markdown:
    """An export for people to read. What was said stands in fences, so that it is verbatim and never markup."""

    def __init__(self) -> None:
        self._chapter = ""
        self._names_users = False

    def render(self, found: Iterable[Record]) -> bytes:
        return "".join(f"{block}\n\n" for record in found for block in self._blocks(record)).encode()

    def _blocks(self, record: Record) -> Iterator[str]:
        if isinstance(record, Header):
            self._names_users = record.user is None
            yield f"# Tallboy export, {_when(record.time)}"
        elif isinstance(record, Session):
            yield f"## Session {_code(record.title or record.id)}"
            yield self._facts(record, id=record.id, agent=record.agent)
        elif isinstance(record, Message) and record.role:
            archived = any(drawer.archived for drawer in record.drawers)
            yield _heading(record.role, record.time, subagent=record.subagent, archived=archived)
            yield _fenced(record.text)
        elif isinstance(record, Message):
            yield from self._open("Documents")
            yield _heading(_code(record.source or record.id), record.time)
            yield self._facts(record, id=record.id)
            yield _fenced(record.text)
        elif isinstance(record, Memory):
            yield from self._open("Memories")
            yield _heading(record.type, record.time, archived=record.archived)
            tags = ", ".join(record.tags)
            yield self._facts(record, id=record.id, session=record.session, summary=record.summary, tags=tags)
            yield _fenced(record.text)

    def _open(self, chapter: str) -> Iterator[str]:
        if chapter != self._chapter:
            self._chapter = chapter
            yield f"## {chapter}"

    def _facts(self, record: Session | Message | Memory, **more: str | None) -> str:
        facts = {"user": record.user if self._names_users else None, "wing": record.wing} | more
        return "\n".join(f"- {name}: {_code(value)}" for name, value in facts.items() if value)


def _heading(name: str, time: datetime, **marks: bool) -> str:
    return ", ".join([f"### {name}", _when(time), *(mark for mark, holds in marks.items() if holds)])


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _fenced(text: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}\n{text}\n{fence}"


def _code(text: str) -> str:
    line, ticks = " ".join(text.split()), _ticks(text, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


async def export(store: Store, path: str, scope: ExportScope, params: Export, meter: Meter) -> int:
    """Returns how many records a salvage passed over."""
    user, format = None if params.all_users else scope.visibility.user, params.format
    pages = await store.read(lambda db: Pages(db, scope, salvage=params.salvage))
    header = records.Header(
        format=records.FORMAT,
        time=times.to_datetime(times.now()),
        owner=scope.visibility.owner,
        user=user,
        secrets=pages.secrets,
        seeds=pages.seeds,
        place=pages.place,
        rules=pages.rules,
    )
    render = _as_jsonl if format == "jsonl" else Markdown().render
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
