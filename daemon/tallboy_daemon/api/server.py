"""The Unix socket: one JSON object a line, for the daemon's own OS user only."""

import asyncio
import contextlib
import os
import socket
import stat
import struct
import sys
from typing import Any

from tallboy import errors, wire
from tallboy.errors import SettingsError, Unavailable
from tallboy.methods.base import Method
from tallboy_daemon import failures
from tallboy_daemon.api import rpc
from tallboy_daemon.api.call import Call
from tallboy_daemon.api.dispatch import Dispatcher
from tallboy_daemon.events import Notice
from tallboy_daemon.services import Services

BACKLOG = 512


def listen(path: str) -> socket.socket:
    """Bind the socket, clearing a stale one."""
    if os.path.lexists(path):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise SettingsError(f"{path} is not a socket. Move it away, or set TALLBOY_SOCKET.")
        with contextlib.suppress(Unavailable):
            wire.connect(path, timeout=1).close()
            raise SettingsError(
                f"another store's daemon listens at {path}. Set TALLBOY_SOCKET to another path."
            )
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        wire.at_address(path, listener.bind)
        os.chmod(path, 0o600)
    except OSError as error:
        listener.close()
        raise SettingsError(f"cannot listen at {path}: {error.strerror}. Set TALLBOY_SOCKET.") from error
    return listener


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
    else:  # noqa: RET505 - so that mypy checks each branch on its own platform
        local, peer_credentials = 0, 1  # SOL_LOCAL and LOCAL_PEERCRED, on macOS and the BSDs.
        return int(struct.unpack_from("II", connection.getsockopt(local, peer_credentials, 128))[1])


class Server:
    def __init__(self, services: Services, dispatcher: Dispatcher) -> None:
        self._services, self._dispatcher = services, dispatcher
        self._connections: set[asyncio.Task[None]] = set()

    async def serve(self, listener: socket.socket, stopping: asyncio.Event) -> None:
        server = await asyncio.start_unix_server(
            self._accept, sock=listener, limit=wire.MAX_REQUEST_BYTES, backlog=BACKLOG
        )
        await stopping.wait()
        server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(Connection(self._services, self._dispatcher, reader, writer).serve())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)


class Connection:
    """Requests are answered in order, so a client that stops reading only holds up itself."""

    def __init__(
        self,
        services: Services,
        dispatcher: Dispatcher,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._services, self._dispatcher, self._reader, self._writer = services, dispatcher, reader, writer
        self._subscription = contextlib.ExitStack()

    async def serve(self) -> None:
        try:
            if peer_uid(self._writer.get_extra_info("socket")) != os.getuid():
                await self._refuse(
                    errors.Forbidden.code, "this daemon serves only the OS user who started it"
                )
                return
            while (line := await self._next_line()) is not None:
                if line.strip():
                    await self._send(await rpc.answer(line, self._perform))
        except ConnectionError:
            failures.log.debug("a client went away")
        finally:
            self._subscription.close()
            self._writer.close()

    async def _next_line(self) -> bytes | None:
        """None at the end. An oversized line is refused, and skipped without being kept."""
        oversized = False
        while True:
            try:
                line = await self._reader.readuntil(b"\n")
            except asyncio.IncompleteReadError as end:
                return None if oversized else end.partial or None
            except asyncio.LimitOverrunError as overrun:
                await self._reader.readexactly(overrun.consumed)
                if not oversized:
                    limit = wire.MAX_REQUEST_BYTES >> 20
                    await self._refuse(
                        errors.INVALID_REQUEST, f"the request is larger than the limit of {limit} MB"
                    )
                oversized = True
            else:
                return b"" if oversized else line

    async def _refuse(self, code: int, message: str) -> None:
        await self._send(rpc.encode(rpc.failure(None, code, message)))

    async def _send(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def _perform(self, params: Method[Any]) -> Any:
        return await self._dispatcher.perform(Call(self._services, params, self._subscribe))

    def _subscribe(self, call: Call) -> None:
        self._subscription.close()
        activity = getattr(call.params, "activity", False)
        notices = self._subscription.enter_context(self._services.events.subscription(call.user, activity))
        self._subscription.callback(asyncio.create_task(self._forward(call, notices)).cancel)

    async def _forward(self, call: Call, notices: asyncio.Queue[Notice]) -> None:
        with contextlib.suppress(ConnectionError):  # `serve` notices it too, and ends the connection.
            while notice := await notices.get():
                hidden = await call.read(lambda _, seen: seen.hidden) if call.project and notice.wings else ()
                if not set(hidden) & set(notice.wings):
                    await self._send(
                        rpc.encode({"jsonrpc": "2.0", "method": "event", "params": notice.event})
                    )
