"""Runs the daemon in the foreground until it is told to stop."""

import asyncio
import contextlib
import ctypes
import gc
import logging
import logging.handlers
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tallboy import __version__, lifecycle, paths, settings
from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.runtime.failures import log, report

LOG_BYTES = 1_000_000
THREADS = 12
M_ARENA_MAX = -8
YOUNG_OBJECTS = 20_000
"""Between collections. A batch is many objects, and no cycle."""
SWITCH_SECONDS = 0.0005
"""SQLite gives up the GIL at every row; at the default of 5 ms, a backfill would make each search crawl."""


def run() -> None:
    os.umask(0o077)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads spin, and our matrices are small.
    chosen = settings.load()
    _make_private(paths.data_folder())
    with lifecycle.daemon_lock() as note_upgrade:
        _open_log()
        sys.setswitchinterval(SWITCH_SECONDS)
        _share_heaps()
        asyncio.run(_serve(chosen, note_upgrade))
    if any(thread.daemon for thread in threading.enumerate()):
        # All is saved. Python's own way out would abort the process if a thread is still inside the model.
        os._exit(0)


def _share_heaps() -> None:
    """glibc gives each thread a heap of its own, and each heap keeps the most that its thread ever needed."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_ARENA_MAX, 2)


def _make_private(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
        for path, mode in [(folder, 0o700), (paths.store_file(), 0o600), (paths.config_file(), 0o600)]:
            if os.path.exists(path) and os.stat(path).st_mode & 0o077 and os.access(path, os.W_OK):
                os.chmod(path, mode)
    except OSError as error:
        raise StoreError(f"cannot use the data folder {folder}: {error.strerror}") from error


def _open_log() -> None:
    """On a full or read-only disk its lines are lost, and `status` still names the trouble."""
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    with contextlib.suppress(OSError):
        file = logging.handlers.RotatingFileHandler(
            paths.log_file(), maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace"
        )
        handlers = [file, *handlers] if sys.stderr.isatty() else [file]
    logging.raiseExceptions = False
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    log.setLevel(logging.INFO)


def _report_stray(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """In place of asyncio's own report, which would quote the exception's message."""
    report("an unattended task", context.get("exception") or RuntimeError())


async def _serve(chosen: Settings, note_upgrade: Callable[[int | None], None]) -> None:
    stopping, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS, "worker"))
    loop.set_exception_handler(_report_stray)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            loop.add_signal_handler(number, stopping.set)

    # Imported under the lock, so that a second daemon is turned away at once.
    gc.disable()
    from tallboy_daemon.api import server
    from tallboy_daemon.services import Services
    from tallboy_daemon.starting import Start

    gc.freeze()  # What is imported stays, and is not worth searching for garbage, now or later.
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()
    async with contextlib.AsyncExitStack() as closing:
        start = Start(stopping, note_upgrade)
        closing.callback(start.close)
        if not (store := await start.open_store()):
            log.info("stopped before the store was upgraded; the next start begins again")
            return
        listener = start.listen()
        services = await Services.start(chosen, store)
        closing.push_async_callback(services.audit.try_flush)
        closing.push_async_callback(services.supervisor.stop)
        log.info("Tallboy %s listens at %s", __version__, paths.socket_file())
        await server.Server(services).serve(listener, stopping)
    log.info("stopped")
