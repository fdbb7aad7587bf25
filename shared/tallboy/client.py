"""Typed clients of the socket, blocking and asyncio. Their signatures come from the method table."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import msgspec

from tallboy import wire
from tallboy.errors import TallboyError, Unavailable
from tallboy.methods import memories, organising, privacy, reading, recording, transfer
from tallboy.methods.base import Method
from tallboy.records import Event

if TYPE_CHECKING:
    import asyncio

__all__ = ["AsyncClient", "Client", "TallboyError"]

P = ParamSpec("P")
R = TypeVar("R")

MAX_REPLY_BYTES = 1 << 31


def _blocking(declared: Callable[P, Method[R]]) -> Callable[Concatenate["Client", P], R]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.call(declared(*args, **kwargs))

    method.__doc__ = declared.__doc__
    return method


def _awaitable(declared: Callable[P, Method[R]]) -> Callable[Concatenate["AsyncClient", P], Awaitable[R]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self.call(declared(*args, **kwargs))

    method.__doc__ = declared.__doc__
    return method


def _event(line: bytes) -> Event:
    if not line:
        raise Unavailable("the daemon closed the connection.")
    return msgspec.convert(json.loads(line)["params"], Event)


class _Caller:
    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        user: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        client: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """`path` is the socket. `user`, `cwd` and `client` go with every call that does not give its own."""
        self.path, self.timeout = os.fspath(path) if path else None, timeout
        self.user, self.cwd, self.client = user, os.fspath(cwd) if cwd else None, client

    def _params(self, call: Method[Any]) -> dict[str, Any]:
        common = {"user": self.user, "cwd": self.cwd, "client": self.client}
        given: dict[str, Any] = msgspec.to_builtins(call, enc_hook=os.fspath)
        return {name: value for name, value in common.items() if value is not None} | given


class Client(_Caller):
    """A blocking client for one thread. It connects on first use, and again after a failure."""

    _connection: wire.Connection | None = None

    def call(self, call: Method[R]) -> R:
        self._connection = self._connection or wire.Connection(self.path, self.timeout)
        try:
            reply = self._connection.call(call.method_name, self._params(call))
        except BaseException:
            self.close()  # A late reply must not be taken for the next call's.
            raise
        result: R = msgspec.convert(reply, call.result_type())
        return result

    def subscribe(self, *, activity: bool = False) -> Iterator[Event]:
        """The events from now on, over a connection of their own. `timeout` bounds the wait for each."""
        connection = wire.Connection(self.path, self.timeout)
        try:
            connection.call("subscribe", self._params(recording.Subscribe(activity=activity)))
        except BaseException:
            connection.close()
            raise

        def events() -> Iterator[Event]:
            try:
                while True:
                    yield _event(connection.readline())
            finally:
                connection.close()

        return events()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    status = _blocking(recording.Status)
    sync = _blocking(recording.Sync)
    record = _blocking(recording.Record)
    chunk = _blocking(recording.Chunk)
    search = _blocking(reading.Search)
    get = _blocking(reading.Get)
    list = _blocking(reading.List)
    sessions = _blocking(reading.Sessions)
    transcript = _blocking(reading.Transcript)
    stats = _blocking(reading.Stats)
    remember = _blocking(memories.Remember)
    update = _blocking(memories.Update)
    context = _blocking(memories.Context)
    identity = _blocking(memories.Identity)
    compact = _blocking(memories.Compact)
    file_changes = _blocking(memories.FileChanges)
    wings = _blocking(organising.Wings)
    rename_wing = _blocking(organising.RenameWing)
    merge_wings = _blocking(organising.MergeWings)
    set_wing = _blocking(organising.SetWing)
    tunnel = _blocking(organising.Tunnel)
    tunnels = _blocking(organising.Tunnels)
    untunnel = _blocking(organising.Untunnel)
    auto_tunnel = _blocking(organising.AutoTunnel)
    archive = _blocking(privacy.Archive)
    restore = _blocking(privacy.Restore)
    forget = _blocking(privacy.Forget)
    flush = _blocking(privacy.Flush)
    pause = _blocking(privacy.Pause)
    resume = _blocking(privacy.Resume)
    audit = _blocking(privacy.Audit)
    users = _blocking(privacy.Users)
    import_ = _blocking(transfer.Import)
    export = _blocking(transfer.Export)
    backup = _blocking(transfer.Backup)
    reindex = _blocking(transfer.Reindex)
    verify = _blocking(transfer.Verify)


class AsyncClient(_Caller):
    """An asyncio client. Each call has its own connection, so calls may overlap and be cancelled."""

    async def call(self, call: Method[R]) -> R:
        reply, _, writer = await self._send(call)
        writer.close()
        result: R = msgspec.convert(reply, call.result_type())
        return result

    async def subscribe(self, *, activity: bool = False) -> AsyncIterator[Event]:
        """The events from now on: `async for event in await client.subscribe()`."""
        _, reader, writer = await self._send(recording.Subscribe(activity=activity))

        async def events() -> AsyncIterator[Event]:
            try:
                while True:
                    yield _event(await reader.readline())
            except OSError as error:
                raise wire.lost(error) from error
            finally:
                writer.close()

        return events()

    async def _send(self, call: Method[Any]) -> tuple[Any, "asyncio.StreamReader", "asyncio.StreamWriter"]:
        import asyncio  # Here, to spare blocking callers its import time.

        connection = wire.connect(self.path, self.timeout)
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=MAX_REPLY_BYTES)
        try:
            async with asyncio.timeout(self.timeout):
                writer.write(wire.request(call.method_name, self._params(call)))
                return wire.result(await reader.readline()), reader, writer
        except BaseException as error:
            writer.close()
            if isinstance(error, OSError):
                raise wire.lost(error) from error
            raise

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """There is nothing to close; this only mirrors the blocking client."""

    status = _awaitable(recording.Status)
    sync = _awaitable(recording.Sync)
    record = _awaitable(recording.Record)
    chunk = _awaitable(recording.Chunk)
    search = _awaitable(reading.Search)
    get = _awaitable(reading.Get)
    list = _awaitable(reading.List)
    sessions = _awaitable(reading.Sessions)
    transcript = _awaitable(reading.Transcript)
    stats = _awaitable(reading.Stats)
    remember = _awaitable(memories.Remember)
    update = _awaitable(memories.Update)
    context = _awaitable(memories.Context)
    identity = _awaitable(memories.Identity)
    compact = _awaitable(memories.Compact)
    file_changes = _awaitable(memories.FileChanges)
    wings = _awaitable(organising.Wings)
    rename_wing = _awaitable(organising.RenameWing)
    merge_wings = _awaitable(organising.MergeWings)
    set_wing = _awaitable(organising.SetWing)
    tunnel = _awaitable(organising.Tunnel)
    tunnels = _awaitable(organising.Tunnels)
    untunnel = _awaitable(organising.Untunnel)
    auto_tunnel = _awaitable(organising.AutoTunnel)
    archive = _awaitable(privacy.Archive)
    restore = _awaitable(privacy.Restore)
    forget = _awaitable(privacy.Forget)
    flush = _awaitable(privacy.Flush)
    pause = _awaitable(privacy.Pause)
    resume = _awaitable(privacy.Resume)
    audit = _awaitable(privacy.Audit)
    users = _awaitable(privacy.Users)
    import_ = _awaitable(transfer.Import)
    export = _awaitable(transfer.Export)
    backup = _awaitable(transfer.Backup)
    reindex = _awaitable(transfer.Reindex)
    verify = _awaitable(transfer.Verify)
