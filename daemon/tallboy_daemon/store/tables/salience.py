"""How much a memory matters, from 0 to 1. It rises with use and fades with time unless pinned."""

from collections.abc import Collection

from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine.sql import EACH, Db, array, get_meta, rows, set_meta

NEW = 0.5
GAIN = 0.15
"""The share of the way to 1 that each use adds."""


def use_half_life(db: Db, days: float) -> None:
    if get_meta(db, "half_life") != (milliseconds := max(round(days * times.DAY), 1)):
        set_meta(db, "half_life", milliseconds)


def half_life(db: Db) -> float:
    return float(get_meta(db, "half_life"))


def current(salience: float, used: int, pinned: bool, half_life: float) -> float:
    return salience if pinned else float(salience * 0.5 ** (max(times.now() - used, 0) / half_life))


def reinforce(db: Db, items: Collection[int]) -> None:
    """Count one use of each memory among the items."""
    life = half_life(db)
    sql = f"SELECT item, salience, used, pinned FROM memories WHERE item IN {EACH}"
    levels = {
        item: current(level, used, pinned, life)
        for item, level, used, pinned in rows(db, sql, (array(items),))
    }
    db.executemany(
        "UPDATE memories SET salience = ?, used = ? WHERE item = ?",
        [(level + GAIN * (1 - level), times.now(), item) for item, level in levels.items()],
    )
