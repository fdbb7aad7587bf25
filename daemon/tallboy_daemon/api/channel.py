"""Lines to and from one client, in bounded memory."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Iterator

from tallboy import errors, wire
from tallboy_daemon.api import rpc

FREE_BYTES = 256 << 10
"""A request or reply up to this size takes no share, so it never waits and its client is never dropped."""
SHARED_BYTES = 64 << 20
STALLED_SECONDS = 1
POLL_SECONDS = 0.02


class MemoryBudget:
    """The memory that all connections share for large requests and replies."""

    def __init__(self) -> None:
        self.shares: dict[Share, int] = {}  # The oldest first.
        self._relief: asyncio.Task[None] | None = None

    def exceeded(self) -> bool:
        return sum(self.shares.values()) > SHARED_BYTES

    def relieve(self) -> None:
        if self.exceeded() and (not self._relief or self._relief.done()):
            self._relief = asyncio.create_task(self._drop_stalled())

    async def _drop_stalled(self) -> None:
        while len(self.shares) > 1 and self.exceeded():
            if stalled := next((share for share in self.shares if share.seconds_left <= 0), None):
                del self.shares[stalled]
                stalled.drop()
                continue
            await asyncio.sleep(POLL_SECONDS)
            for share in self.shares:  # Counted in polls, since our own delays are not a client's fault.
                share.seconds_left -= POLL_SECONDS if share.awaits_client else 0


class Share:
    """One connection's part. `drop` disconnects its client, if that stalls while others need the room."""

    def __init__(self, budget: MemoryBudget, drop: Callable[[], None]) -> None:
        self._budget, self.drop = budget, drop
        self.awaits_client = 0  # A count, since an event may go out while a request comes in.
        self.seconds_left: float = STALLED_SECONDS

    def hold(self, size: int) -> None:
        if size > FREE_BYTES:
            self._budget.shares[self] = size
            self._budget.relieve()
        else:
            self._budget.shares.pop(self, None)

    async def room(self) -> None:
        """Wait until the share may grow. The oldest always may, so one of them always finishes."""
        shares = self._budget.shares
        while self in shares and self is not next(iter(shares)) and self._budget.exceeded():
            await asyncio.sleep(POLL_SECONDS)

    @contextlib.contextmanager
    def awaiting_client(self) -> Iterator[None]:
        self.awaits_client += 1
        try:
            yield
        finally:
            self.awaits_client -= 1
            self.seconds_left = STALLED_SECONDS


PIECE_BYTES = 64 << 10


class Channel:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, budget: MemoryBudget
    ) -> None:
        self.streams = self._reader, self._writer = reader, writer
        self._incoming, self._outgoing = Share(budget, self._drop_sender), Share(budget, self.abort)

    async def lines(self) -> AsyncIterator[bytearray]:
        """Each is emptied when the next is asked for. An oversized one is refused, and skipped as it arrives."""
        line, skipping = bytearray(), False
        while piece := await self._next_piece():
            if not skipping:
                line += piece
            if len(line) > wire.MAX_REQUEST_BYTES + piece.endswith(b"\n"):
                line.clear()
                skipping, limit = True, wire.MAX_REQUEST_BYTES >> 20
                await self.refuse(
                    errors.INVALID_REQUEST, f"the request is larger than the limit of {limit} MiB"
                )
            self._incoming.hold(len(line))
            if piece.endswith(b"\n"):
                yield line
                line.clear()
                skipping = False
                self._incoming.hold(0)
                await asyncio.sleep(0)  # Lines that are already buffered must not keep others waiting.
        if not self._writer.is_closing():
            yield line

    async def _next_piece(self) -> bytes:
        await self._incoming.room()
        with self._incoming.awaiting_client():
            try:
                return await self._reader.readuntil(b"\n")
            except asyncio.IncompleteReadError as end:
                return end.partial
            except asyncio.LimitOverrunError as overrun:
                return await self._reader.readexactly(overrun.consumed)

    async def send(self, data: bytes) -> None:
        self._outgoing.hold(len(data))
        try:
            for start in range(0, len(data), PIECE_BYTES):
                self._writer.write(data[start : start + PIECE_BYTES])
                with self._outgoing.awaiting_client(), self._incoming.awaiting_client():
                    await self._writer.drain()
        finally:
            self._outgoing.hold(0)

    async def refuse(self, code: int, message: str) -> None:
        await self.send(rpc.encode(rpc.failure(None, code, message)))

    def is_connected(self) -> bool:
        """False once the client has hung up. One that has only finished sending still listens."""
        if self._writer.is_closing():
            return False
        try:
            os.write(self._writer.get_extra_info("socket").fileno(), b"")
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return True

    def _drop_sender(self) -> None:
        cause = "this request stalled while others needed its memory; send it again"
        self._writer.write(rpc.encode(rpc.failure(None, errors.Unavailable.code, cause)))
        self.abort()

    def abort(self) -> None:
        self._writer.transport.abort()

    def close(self) -> None:
        self._incoming.hold(0)
        self._writer.close()
