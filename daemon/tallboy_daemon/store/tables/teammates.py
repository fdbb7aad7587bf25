"""What this store keeps about the team's hub.

Each teammate's part of each wing is copied under a user of its own. So the walls between users keep their records,
whatever those say, from reaching anyone else's items.
"""

from collections.abc import Collection, Iterable

from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.tables import wings

PREFIX = "\ufdd0teammate:"
"""It begins with one of the code points that Unicode keeps for programs' inner use, so it is nobody's name."""
USERS = f"'{PREFIX}*'"
"""For `GLOB`."""
WINGS = "(SELECT id FROM wings WHERE author NOT NULL)"


def user_of(hub_wing: str, author: str) -> str:
    return f"{PREFIX}{len(hub_wing)}:{hub_wing}:{author}"


def ensure(db: Db, hub_wing: str, author: str, name: str) -> str:
    """The teammate's user, whose only wing then has that name."""
    user = user_of(hub_wing, author)
    if not rows(
        db, "UPDATE wings SET name = ? WHERE author NOT NULL AND user = ? RETURNING id", (name, user)
    ):
        sql = "INSERT INTO wings (user, name, author, hub_wing) VALUES (?, ?, ?, ?)"
        db.execute(sql, (user, name, author, hub_wing))
    return user


def author(db: Db, wing: int) -> str | None:
    name: str | None = one(db, "SELECT author FROM wings WHERE id = ?", (wing,))
    return name


def copies(db: Db) -> list[int]:
    return column(db, f"SELECT id FROM {WINGS}")


def copies_named(db: Db, names: Collection[str]) -> list[int]:
    return column(db, f"SELECT id FROM wings WHERE author NOT NULL AND name IN {EACH}", (array(names),))


def users(db: Db, among: Collection[int]) -> list[str]:
    return column(db, f"SELECT user FROM wings WHERE author NOT NULL AND id IN {EACH}", (array(among),))


def copies_of(db: Db, hub_wing: str) -> list[int]:
    return column(db, "SELECT id FROM wings WHERE author NOT NULL AND hub_wing = ?", (hub_wing,))


def name_copies(db: Db, hub_wing: str, wing: int) -> None:
    """After the owner's wing, which they are read with."""
    sql = "UPDATE wings SET name = ?1 WHERE author NOT NULL AND hub_wing = ?2 AND name <> ?1"
    db.execute(sql, (wings.name_of(db, wing), hub_wing))


def copied(db: Db) -> dict[str, int]:
    """How far each of the hub's wings has been read."""
    return dict(rows(db, "SELECT wing, seq FROM hub_copies"))


def note_copied(db: Db, hub_wing: str, seq: int) -> None:
    db.execute("INSERT OR REPLACE INTO hub_copies VALUES (?, ?)", (hub_wing, seq))


def count_copied(db: Db, hub_wing: str) -> int:
    sql = f"SELECT count(DISTINCT coalesce(-message, id)) FROM items WHERE wing IN {EACH}"
    return int(one(db, sql, (array(copies_of(db, hub_wing)),)))


def note_sent(db: Db, hub_wing: str, keys: Iterable[int]) -> None:
    """Must be on disk before they leave."""
    db.execute(
        "INSERT OR IGNORE INTO hub_sent SELECT value, ?, NULL FROM json_each(?)", (hub_wing, array(keys))
    )


def sent(db: Db, hub_wing: str | None, keys: Iterable[int]) -> set[int]:
    """Those of the keys that may be in that wing, or in any."""
    sql = f"SELECT key FROM hub_sent WHERE key IN {EACH} AND coalesce(wing = ?, 1)"
    return set(column(db, sql, (array(keys), hub_wing)))


def has_sent(db: Db) -> bool:
    return bool(one(db, "SELECT 1 FROM hub_sent LIMIT 1"))


def has_sent_what_expired(db: Db, user: str) -> bool:
    """Then the hub may hold what an erasure selects, although this store does not."""
    sql = "SELECT 1 FROM tombstones CROSS JOIN hub_sent ON key = uid WHERE kind = 'expired' AND user = ? LIMIT 1"
    return bool(one(db, sql, (user,)))


def note_due(db: Db, hub_wing: str, keys: Iterable[int], old: str | None, new: str | None) -> None:
    sql = f"UPDATE hub_sent SET due = ? WHERE key IN {EACH} AND wing = ? AND due IS ?"
    db.execute(sql, (new, array(keys), hub_wing, old))
