"""Tells what has changed. New items only get higher ids; triggers count every other change, by block of ids."""

from msgspec import Struct

from tallboy_daemon.store.engine.sql import Db

BLOCK = 1024
"""As in the schema's `revise` trigger."""


class Version(Struct, frozen=True, order=True):
    """Of a snapshot. Neither number ever falls."""

    revision: int
    newest: int
    """The highest id that an item has had."""


def bump(db: Db) -> None:
    """For a change to the indexes alone."""
    db.execute("INSERT INTO revise VALUES (0)")
