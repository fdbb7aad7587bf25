"""Orders changes across stores: microseconds, forced to rise."""

import time

from tallboy_daemon.store.engine.sql import Db, get_meta, set_meta

_LATEST = "clock"


def tick(db: Db) -> int:
    moment = max(time.time_ns() // 1000, int(get_meta(db, _LATEST) or 0) + 1)
    set_meta(db, _LATEST, moment)
    return moment
