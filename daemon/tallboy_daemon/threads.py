"""Runs blocking work that may never return."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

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
