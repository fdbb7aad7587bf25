"""The Unix socket: one JSON object a line, for the daemon's own OS user only."""

import asyncio
import contextlib
import os
import resource
import socket
import stat
import struct
import sys
from functools import partial

from tallboy import wire
from tallboy.errors import Forbidden, SettingsError, TallboyError, Unavailable
from tallboy_daemon.api import dispatch, rpc
from tallboy_daemon.api.call import Call
from tallboy_daemon.api.channel import Channel, MemoryBudget
from tallboy_daemon.runtime import failures
from tallboy_daemon.runtime.events import Notice
from tallboy_daemon.services import Services


class Connection:
    """Requests are answered in order, so a client that stops reading only holds up itself."""

    def __init__(self, services: Services, channel: Channel) -> None:
        self._services, self._channel = services, channel
        self._perform = partial(dispatch.perform, services, self._subscribe, channel.is_connected)
        self._subscription = contextlib.ExitStack()
        self._mid_line = asyncio.Lock()

    async def serve(self) -> None:
        try:
            async for line in self._channel.lines():
                if line == wire.PEER_GREETING:  # For good: nothing that follows is taken for a call.
                    return await self._services.network.serve(*self._channel.streams)
                if line and not line.isspace():
                    await self._answer(line)
        except OSError:
            failures.log.debug("a client went away")
        finally:
            self._subscription.close()
            self._channel.close()

    async def _answer(self, line: bytearray) -> None:
        """Events may go out while the call runs, but not once its reply has begun."""
        parts = rpc.answer(line, self._perform)
        if first := await anext(parts, None):
            async with self._mid_line:
                await self._channel.send(first)
                async for part in parts:
                    await self._channel.send(part)

    def _subscribe(self, call: Call) -> None:
        self._subscription.close()
        activity = getattr(call.params, "activity", False)
        notices = self._subscription.enter_context(self._services.events.subscription(call.user, activity))
        self._subscription.callback(asyncio.create_task(self._forward(call, notices)).cancel)

    async def _forward(self, call: Call, notices: asyncio.Queue[Notice]) -> None:
        try:
            while notice := await notices.get():
                hidden = (await call.read_visibility()).hidden if call.home and notice.wings else ()
                if not set(hidden) & set(notice.wings):
                    async with self._mid_line:
                        await self._channel.send(
                            rpc.encode({"jsonrpc": "2.0", "method": "event", "params": notice.event})
                        )
        except ConnectionError:
            failures.log.debug("a subscriber went away")
        except Exception as error:  # noqa: BLE001 - reported; hanging up tells the client to subscribe again
            failures.report("sending events", error)
            self._channel.abort()


BACKLOG = 512
MAX_CONNECTIONS = 2048


def listen(path: str) -> socket.socket:
    """Bind the socket, clearing a stale one. Callers queue there until it is served."""
    if os.path.lexists(path):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise SettingsError(f"{path} is not a socket. Move it away, or set TALLBOY_SOCKET.")
        with contextlib.suppress(Unavailable):
            wire.connect(path, timeout=1).close()
            raise SettingsError(
                f"another store's daemon listens at {path}. Set TALLBOY_SOCKET to another path."
            )
    listener = socket.socket(socket.AF_UNIX)
    try:
        if os.path.lexists(path):
            os.unlink(path)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        wire.at_address(path, listener.bind)
        listener.listen(BACKLOG)
        os.chmod(path, 0o600)
    except OSError as error:
        listener.close()
        raise SettingsError(
            f"cannot listen at {path}: {error.strerror}. Set TALLBOY_SOCKET to a path on a writable disk."
        ) from error
    return listener


def turn_away(listener: socket.socket, reason: TallboyError) -> None:
    """Tells those who waited for a start why there will be none."""
    listener.setblocking(False)
    with contextlib.suppress(BlockingIOError):  # Nobody is left.
        while True:
            with listener.accept()[0] as connection, contextlib.suppress(OSError):  # It has not waited.
                connection.sendall(rpc.encode(rpc.failure(None, reason.code, str(reason))))


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
    else:  # noqa: RET505 - so that mypy checks each branch on its own platform
        local, peer_credentials = 0, 1  # SOL_LOCAL and LOCAL_PEERCRED, on macOS and the BSDs.
        return int(struct.unpack_from("II", connection.getsockopt(local, peer_credentials, 128))[1])


def connection_limit() -> int:
    """Half of the process's descriptors, so that clients can never leave the store and the logs without."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MAX_CONNECTIONS if hard == resource.RLIM_INFINITY else min(2 * MAX_CONNECTIONS, hard)
    if 0 < soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted // 2


class Server:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._connections: set[asyncio.Task[None]] = set()
        self._budget, self._limit = MemoryBudget(), connection_limit()

    async def serve(self, listener: socket.socket, stopping: asyncio.Event) -> None:
        server = await asyncio.start_unix_server(self._accept, sock=listener, backlog=BACKLOG)
        await stopping.wait()
        server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if refusal := self._refusal(writer):
            writer.write(rpc.encode(rpc.failure(None, refusal.code, str(refusal))))
            writer.close()
            return
        channel = Channel(reader, writer, self._budget)
        task = asyncio.create_task(Connection(self._services, channel).serve())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    def _refusal(self, writer: asyncio.StreamWriter) -> TallboyError | None:
        if peer_uid(writer.get_extra_info("socket")) != os.getuid():
            return Forbidden("this daemon serves only the OS user who started it")
        if len(self._connections) >= self._limit:
            return Unavailable(
                f"the daemon has {self._limit} connections, its limit. Is a client not closing its own?"
            )
        return None
