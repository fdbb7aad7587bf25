"""Orders changes across stores: microseconds, forced above every change that this store has made or seen."""

from tallboy_daemon import times
from tallboy_daemon.store.sql import Db, get_meta, set_meta

_LATEST = "clock"


def tick(db: Db) -> int:
    moment = max(times.now() * 1000, latest(db) + 1)
    set_meta(db, _LATEST, moment)
    return moment


def latest(db: Db) -> int:
    return int(get_meta(db, _LATEST) or 0)


def witness(db: Db, moment: int) -> None:
    """What changes here from now on counts as later, even if this machine's time is behind."""
    if moment > latest(db):
        set_meta(db, _LATEST, moment)
