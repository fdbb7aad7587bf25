"""Where messages and documents came from."""

from collections.abc import Iterable

from tallboy_daemon.store.engine.sql import Db, array, one


def ensure(db: Db, user: str, path: str) -> int:
    return int(
        one(db, "SELECT id FROM sources WHERE path = ? AND user = ?", (path, user))
        or one(db, "INSERT INTO sources (user, path) VALUES (?, ?) RETURNING id", (user, path))
    )


def exists(db: Db, user: str, path: str) -> bool:
    return bool(one(db, "SELECT 1 FROM sources WHERE path = ? AND user = ?", (path, user)))


def add_sightings(db: Db, source: int, messages: Iterable[int]) -> None:
    db.execute("INSERT OR IGNORE INTO sightings SELECT value, ? FROM json_each(?)", (source, array(messages)))
