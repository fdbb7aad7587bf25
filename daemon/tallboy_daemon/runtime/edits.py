"""Notices that the user has edited a file."""

import asyncio
import os
from collections.abc import Callable

LOOK_SECONDS = 3.0


def stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


async def keep_following(path: str, *followers: Callable[[], object]) -> None:
    """Calls them once it has stayed the same for two looks, since an editor may empty a file before it fills it."""
    followed = seen = None
    while True:
        before, seen = seen, stamp(path)
        if before == seen != followed:
            followed = seen
            for follow in followers:
                follow()
        await asyncio.sleep(LOOK_SECONDS)
