"""The erasures of format 1. They name only what that release could read, and sources have since learnt more."""

from collections.abc import Iterable

from tallboy_daemon.store.sql import EACH, Db, array, column


def among(db: Db, uids: Iterable[int]) -> set[int]:
    return set(
        column(db, f"SELECT uid FROM tombstones WHERE kind = 'unsure' AND uid IN {EACH}", (array(uids),))
    )
