"""The room that an upgrade takes. Clients check it too, to stop no daemon whose successor could not start."""

import os
import shutil

from tallboy import wording
from tallboy.errors import StoreError

FORMAT_SINCE = "0.2.0"
"""The first version with today's format."""
ROOM_FACTOR = 2.3
ROOM_BYTES = 4_000_000
"""An upgrade holds a working copy and the new store beside the old one."""


def room_for(size: int) -> int:
    return int(ROOM_FACTOR * size) + ROOM_BYTES


def check_room(store: str) -> None:
    store = os.path.realpath(store)
    size = sum(os.path.getsize(file) for file in (store, f"{store}-wal") if os.path.exists(file))
    needed, free = room_for(size), shutil.disk_usage(store).free
    if free < needed:
        raise StoreError(
            f"there is not enough disk space to upgrade the store {store} ({wording.size(size)}): that takes "
            f"{wording.size(needed)} for a while, and {wording.size(free)} is free. Free "
            f"{wording.size(needed - free)} more, or move the folder to a larger disk and set TALLBOY_HOME. "
            "The store was not changed, and the previous version of Tallboy still opens it."
        )
