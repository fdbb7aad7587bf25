"""Reports failures without quoting anyone: an exception's message may hold what was said."""

import asyncio
import logging
import os
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tallboy import paths
from tallboy.errors import StoreError

log = logging.getLogger("tallboy")

RESTART_SECONDS = (1, 2, 5, 10, 30)
SETTLED_SECONDS = 60


def report(doing: str, error: Exception) -> str:
    """Log a failure, and return its description."""
    if isinstance(error, StoreError | OSError):
        log.error("%s: %s", doing, error)
        return str(error)
    log.error("%s: %s\n%s", doing, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"an internal error ({type(error).__name__}); see {paths.log_file()}"


class Supervisor:
    """Keeps background tasks running, and remembers those that failed lately."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []
        self._failed: dict[str, tuple[float, str]] = {}

    def keep(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        self._tasks.append(asyncio.create_task(self._keep(name, work), name=name))

    async def _keep(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        failures = 0
        while True:
            try:
                return await work()
            except Exception as error:  # noqa: BLE001 - reported, and the task is restarted
                failures = failures + 1 if name in self._recent() else 0
                self._failed[name] = (asyncio.get_running_loop().time(), report(name, error))
            await asyncio.sleep(RESTART_SECONDS[min(failures, len(RESTART_SECONDS) - 1)])

    def _recent(self) -> dict[str, str]:
        since = asyncio.get_running_loop().time() - SETTLED_SECONDS
        return {name: cause for name, (time, cause) in self._failed.items() if time > since}

    def problems(self) -> list[str]:
        return [f"{name} failed and is being restarted: {cause}" for name, cause in self._recent().items()]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


T = TypeVar("T")


async def on_own_thread(work: Callable[[], T], *, low_priority: bool) -> T:
    """On a thread that cannot hold up the daemon's exit, as a hanging download would."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(outcome: Callable[[], None]) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(lambda: None if future.done() else outcome())

    def run() -> None:
        try:
            if low_priority and sys.platform == "linux":  # Elsewhere it would slow the whole process.
                os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
            result = work()
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            failure = error
            settle(lambda: future.set_exception(failure))
        else:
            settle(lambda: future.set_result(result))

    threading.Thread(target=run, daemon=True).start()
    return await future
