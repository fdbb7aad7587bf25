"""Lines to and from one client, in bounded memory."""

import asyncio
import os
from collections.abc import AsyncIterator

from tallboy import errors, wire
from tallboy_daemon.api import rpc
from tallboy_daemon.api.memory_budget import MemoryBudget, Share

PIECE_BYTES = 64 << 10


class Channel:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, memory_budget: MemoryBudget
    ) -> None:
        self._reader, self._writer = reader, writer
        self._incoming, self._outgoing = (
            Share(memory_budget, self._drop_sender),
            Share(memory_budget, self.abort),
        )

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

    def is_heard(self) -> bool:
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
