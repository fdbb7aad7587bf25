"""Opens the store and the socket. During an upgrade callers queue at the socket, and can read its progress."""

import asyncio
import contextlib
import os
import socket
import sys
import time
from collections.abc import Callable

from tallboy import lock_note, paths
from tallboy.errors import TallboyError, Unavailable
from tallboy_daemon.api import server
from tallboy_daemon.runtime.failures import log
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.database import Store

LOGGED_PERCENT = 10
LOGGED_SECONDS = 30


class Stopped(Unavailable):
    """Ends an upgrade from within."""


class Start:
    def __init__(self, stopping: asyncio.Event, note_upgrade: Callable[[int | None], None]) -> None:
        self._stopping, self._note_upgrade = stopping, note_upgrade
        self._store: Store | None = None
        self._listener: socket.socket | None = None
        self._percent: int | None = None
        self._logged = (-LOGGED_PERCENT, 0.0)

    async def open_store(self) -> Store | None:
        """None if the daemon is told to stop meanwhile."""
        try:
            await asyncio.to_thread(opening.upgrade, paths.store_file(), self._upgrading)
            self._store = Store(paths.store_file())
        except TallboyError as error:
            if self._listener:
                server.turn_away(self._listener, error)
            if isinstance(error, Stopped):
                return None
            raise
        if self._percent is not None:
            self._note_upgrade(None)
            _tell("Tallboy has upgraded its store")
        return self._store

    def _upgrading(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise Stopped("the daemon was stopped while it upgraded its store. Its next start begins again.")
        if (percent := min(100 * done // total, 99)) == self._percent:
            return
        self._percent = percent
        self._note_upgrade(percent)
        self.listen()  # After the note, so that whoever can connect can also see why it must wait.
        logged, when = self._logged
        if percent >= logged + LOGGED_PERCENT or time.monotonic() > when + LOGGED_SECONDS:
            self._logged = (percent, time.monotonic())
            _tell(lock_note.upgrading(percent))

    def listen(self) -> socket.socket:
        self._listener = self._listener or server.listen(paths.socket_file())
        return self._listener

    def close(self) -> None:
        if self._listener:
            with contextlib.suppress(OSError):  # The next start clears it.
                os.unlink(paths.socket_file())
            self._listener.close()
        if self._store:
            self._store.close()


def _tell(line: str) -> None:
    """Also to a service manager or a pipe, which get no other line of the log."""
    log.info("%s", line)
    if not sys.stderr.isatty():
        with contextlib.suppress(OSError):  # Whoever started the daemon has gone.
            os.write(sys.stderr.fileno(), f"{line}\n".encode())
