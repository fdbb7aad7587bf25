"""The daemon's side of a worker process."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from typing import Any

from tallboy.settings import Settings
from tallboy_daemon.recording import worker
from tallboy_daemon.recording.batches import Order, Part

MOST = 3
"""More would only wait for the one writer."""
# A new interpreter: a fork would copy the locks of our threads and of SQLite. Its imports leave no garbage to look for.
_PROGRAM = f"import gc; gc.disable(); import {worker.__name__} as worker; worker.run()"


class Lost(Exception):
    """A worker has ended, or could not read a log. The message never quotes the log."""


def wanted() -> int:
    """One for each core that the writer leaves."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores - 1, MOST)


class Worker:
    def __init__(self) -> None:
        """Raises `OSError` if no process can be started."""
        self._channel, theirs = socket.socketpair()
        self._turn = asyncio.Lock()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, worker.BUILD],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,  # A traceback may quote a log.
                )
            except OSError:
                self._channel.close()
                raise

    async def greet(self, settings: Settings) -> None:
        """Returns once it can work."""
        await self._ask(settings)

    async def next(self, log: int, order: Order | None) -> Part | None:
        answer: Part | str | None = await self._ask(worker.Next(log, order))
        if isinstance(answer, str):
            raise Lost(f"it met {answer}")
        return answer

    def close(self, log: int) -> None:
        with contextlib.suppress(OSError):  # It has ended, and so has closed them all.
            worker.send(self._channel, worker.Close(log))

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    def stop(self) -> None:
        """It holds nothing that is not in the logs."""
        self._process.kill()
        self._process.wait()
        self._channel.close()

    async def _ask(self, request: object) -> Any:
        try:
            worker.send(self._channel, request)
            async with self._turn:  # Answers come in the order of the requests.
                return await asyncio.to_thread(worker.receive, self._channel)
        except OSError as error:
            self._process.kill()
            raise Lost(f"it ended with status {self._process.wait()}") from error
