"""Typed clients of the socket, blocking and asyncio. Their signatures come from the method table."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import msgspec

from tallboy import wire
from tallboy.errors import TallboyError, Unavailable
from tallboy.methods import (
    fixing,
    hub,
    memories,
    organising,
    peers,
    privacy,
    reading,
    recording,
    review,
    transfer,
    work,
)
from tallboy.methods.base import Method
from tallboy.records import Event

if TYPE_CHECKING:
    import asyncio

__all__ = ["AsyncClient", "Client", "TallboyError"]

P = ParamSpec("P")
R = TypeVar("R")

MAX_REPLY_BYTES = 1 << 31


class _Declared(Generic[P, R]):
    """A method of both clients. It takes a line in `_Caller`, since type checkers see none that a loop adds."""

    def __init__(self, declared: Callable[P, Method[R]]) -> None:
        def blocking(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
            return client.call(declared(*args, **kwargs))

        async def awaitable(client: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> R:
            return await client.call(declared(*args, **kwargs))

        blocking.__doc__ = awaitable.__doc__ = declared.__doc__
        self._blocking, self._awaitable = blocking, awaitable

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, Awaitable[R]]: ...
    @overload
    def __get__(self, client: None, owner: type["Client"]) -> Callable[Concatenate["Client", P], R]: ...
    @overload
    def __get__(
        self, client: None, owner: type["AsyncClient"]
    ) -> Callable[Concatenate["AsyncClient", P], Awaitable[R]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        function: Any = self._awaitable if issubclass(owner, AsyncClient) else self._blocking
        return function.__get__(client, owner)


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

    status = _Declared(recording.Status)
    sync = _Declared(recording.Sync)
    record = _Declared(recording.Record)
    chunk = _Declared(recording.Chunk)
    search = _Declared(reading.Search)
    get = _Declared(reading.Get)
    list = _Declared(reading.List)
    sessions = _Declared(reading.Sessions)
    transcript = _Declared(reading.Transcript)
    stats = _Declared(reading.Stats)
    remember = _Declared(memories.Remember)
    update = _Declared(memories.Update)
    context = _Declared(memories.Context)
    identity = _Declared(memories.Identity)
    compact = _Declared(memories.Compact)
    steps = _Declared(work.Steps)
    fix = _Declared(fixing.Fix)
    how = _Declared(fixing.How)
    leaks = _Declared(work.Leaks)
    blame = _Declared(review.Blame)
    handoff = _Declared(review.Handoff)
    digest = _Declared(review.Digest)
    file_changes = _Declared(memories.FileChanges)
    wings = _Declared(organising.Wings)
    rename_wing = _Declared(organising.RenameWing)
    merge_wings = _Declared(organising.MergeWings)
    set_wing = _Declared(organising.SetWing)
    tunnel = _Declared(organising.Tunnel)
    tunnels = _Declared(organising.Tunnels)
    untunnel = _Declared(organising.Untunnel)
    auto_tunnel = _Declared(organising.AutoTunnel)
    archive = _Declared(privacy.Archive)
    restore = _Declared(privacy.Restore)
    forget = _Declared(privacy.Forget)
    flush = _Declared(privacy.Flush)
    pause = _Declared(privacy.Pause)
    resume = _Declared(privacy.Resume)
    audit = _Declared(privacy.Audit)
    users = _Declared(privacy.Users)
    import_ = _Declared(transfer.Import)
    export = _Declared(transfer.Export)
    backup = _Declared(transfer.Backup)
    reindex = _Declared(transfer.Reindex)
    verify = _Declared(transfer.Verify)
    hub = _Declared(hub.Hub)
    exchange = _Declared(peers.Exchange)
    peers = _Declared(peers.Peers)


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
