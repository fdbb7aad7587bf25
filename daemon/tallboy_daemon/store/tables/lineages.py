"""Keeps a forgotten message from coming back in a copy of its log, where the path is part of its key.

A message's lineage is the same in every copy. Hashed with the store's secret, it is the message's `digest`,
and an erasure makes that a tombstone too.
"""

from collections.abc import Collection

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column
from tallboy_daemon.store.tables import tombstones


def note(db: Db, user: str, lineages: dict[int, str]) -> None:
    """By message."""
    secret = keys.secrets(db)[0]
    db.executemany(
        "UPDATE messages SET digest = ? WHERE id = ?",
        [(keys.uid(user, keys.LINEAGE, lineage, secret), message) for message, lineage in lineages.items()],
    )


def tombstone(db: Db, user: str, messages: Collection[int]) -> None:
    sql = f"""SELECT digest FROM messages m WHERE id IN {EACH} AND digest IS NOT NULL
              AND EXISTS (SELECT 1 FROM turns WHERE message = m.id)"""
    tombstones.add_now(db, user, column(db, sql, (array(messages),)), "erased")


def tombstoned(db: Db, user: str, lineages: Collection[str]) -> set[str]:
    secrets = keys.secrets(db)
    by_uid = {
        keys.uid(seed, keys.LINEAGE, each, secret): each
        for seed in keys.seeds(db, user)
        for each in lineages
        for secret in secrets
    }
    return {by_uid[uid] for uid in tombstones.tombstoned(db, by_uid)}
