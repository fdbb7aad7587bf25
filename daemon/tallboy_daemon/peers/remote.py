"""Reaches a peer's `tallboy peer serve`, through the user's own ssh or the command in the settings."""

import asyncio
import contextlib
import os
import signal
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator
from typing import Any

from tallboy import ssh, wire
from tallboy.errors import Unavailable
from tallboy.settings import Peer
from tallboy_daemon.peers.protocol import Lines, R, Reply, Request

GREETING_SECONDS = 60
"""The peer's daemon may have to start."""
MOST_NOISE = 1 << 16
"""Bytes that a login script may print before the greeting."""


def command(peer: Peer) -> list[str]:
    if not peer.ssh:
        return [os.path.expanduser(peer.command[0]), *peer.command[1:]]
    return ssh.command(peer.ssh, f"{ssh.quoted_path(peer.program)} peer serve")


class Remote:
    def __init__(self, lines: Lines) -> None:
        self._lines, self._turn = lines, asyncio.Lock()

    async def ask(self, request: Request[R]) -> R:
        async with self._turn:
            await self._lines.send(request)
            wanted: Any = request.answer_type()
            reply = await self._lines.receive(Reply[wanted])
        if reply.error is not None:
            raise Unavailable(f"it answered: {_one_line(reply.error)}")
        if reply.answer is None and wanted is not type(None):
            raise Unavailable("it gave an empty answer")
        answer: R = reply.answer
        return answer


@contextlib.asynccontextmanager
async def connect(peer: Peer) -> AsyncIterator[Remote]:
    """In a session of its own, so that nothing can ask the daemon's terminal for a password."""
    program, *arguments = command(peer)
    try:
        process = await asyncio.create_subprocess_exec(
            program, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True, limit=1 << 20
        )
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot run {program}: {getattr(error, 'strerror', error)}") from error
    assert process.stdin and process.stdout and process.stderr
    said = bytearray()
    listening = asyncio.create_task(_keep_end(process.stderr, said))
    try:
        lines = Lines(process.stdout, process.stdin)
        async with asyncio.timeout(GREETING_SECONDS):
            await _greeting(lines)
        yield Remote(lines)
    except TimeoutError:
        raise Unavailable("it did not answer in time") from None
    except ConnectionError as error:
        await asyncio.wait([listening], timeout=2)
        cause = ssh.cause(said.decode(errors="replace"), peer.ssh)
        raise Unavailable(_one_line(cause) or "the connection was closed") from error
    finally:
        process.stdin.close()
        try:
            await asyncio.wait([listening], timeout=1)
        finally:
            listening.cancel()
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


async def _greeting(lines: Lines) -> None:
    noise = 0
    while noise < MOST_NOISE:
        line = await lines.next(MOST_NOISE)
        if wire.PEER_GREETING in line:
            return
        if wire.PEER_WORD in line:
            raise Unavailable("it has another version of the exchange. Upgrade Tallboy on both machines")
        noise += len(line)
    raise Unavailable("what answers there is not `tallboy peer serve`")


async def _keep_end(stream: asyncio.StreamReader, end: bytearray) -> None:
    while piece := await stream.read(4096):
        end[:] = (end + piece)[-4096:]


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:500]).strip()
