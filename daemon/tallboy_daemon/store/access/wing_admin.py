"""Listing, renaming, merging and marking wings."""

from tallboy.errors import InvalidParams
from tallboy.methods.organising import Wing
from tallboy.records import Page
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import paging
from tallboy_daemon.store.engine.sql import Db, Where, column, one, rows
from tallboy_daemon.store.tables import items, marks, rules, stamps, wings

_MOVED_AT_ONCE = 5000


def describe(db: Db, wing: int) -> Wing:
    user, name, private, excluded, remote = one(
        db, "SELECT user, name, private, excluded, remote FROM wings WHERE id = ?", (wing,)
    )
    sql = "SELECT total(drawers), total(memories) FROM tallies WHERE user = ? AND wing = ? AND scope <> 'session'"
    drawers, memories = one(db, sql, (user, wing))
    return Wing(
        name=name,
        drawers=int(drawers),
        memories=int(memories),
        sessions=one(db, "SELECT count(*) FROM sessions WHERE wing = ? AND ended IS NOT NULL", (wing,)),
        folders=wings.folders(db, wing),
        aliases=column(db, "SELECT name FROM wing_aliases WHERE wing = ?", (wing,)),
        private=bool(private),
        excluded=bool(excluded),
        remote=remote,
    )


def listed(db: Db, visibility: Visibility, name: str | None, limit: int, cursor: str | None) -> Page[Wing]:
    """A wing with nothing in it and no mark on it is left out, unless it is asked for."""
    where = visibility.outside_hidden(Where("w.user = ?", (visibility.user,)), "w.id")
    if name:
        where = where.also("w.id = ?", visibility.own_wing(db, name))
    else:
        where = where.also("w.private OR w.excluded OR EXISTS (SELECT 1 FROM items WHERE wing = w.id)")
    if cursor:
        where = where.also("w.name > (SELECT name FROM wings WHERE id = ?)", *paging.decode(cursor, 1))
    sql = f"SELECT w.id FROM wings w WHERE {where.sql} ORDER BY w.name LIMIT ?"
    page, cursor = paging.cut(rows(db, sql, (*where.params, limit + 1)), limit, 1)
    return Page([describe(db, wing) for (wing,) in page], cursor)


def rename(db: Db, user: str, wing: int, name: str) -> None:
    if name == "." or not name.strip():
        raise InvalidParams(f"`name`: {name!r} cannot name a wing")
    if wings.named(db, user, name) not in (None, wing):
        raise InvalidParams(f"`name`: another wing is named {name!r}; merge the two instead")
    _keep_name_as_alias(db, wing)
    db.execute("DELETE FROM wing_aliases WHERE user = ? AND name = ?", (user, name))
    db.execute("UPDATE wings SET name = ? WHERE id = ?", (name, wing))


def merge(db: Db, wing: int, into: int) -> None:
    """The merged wing is private if either was."""
    if wing == into:
        raise InvalidParams("`into`: a wing cannot be merged into itself")
    if wings.is_excluded(db, wing) != wings.is_excluded(db, into):
        raise InvalidParams("only one of the wings is excluded from recording; make them agree first")
    rules.note_first_wing(db, wing)
    stamps.touch(db, "wing", [into], "name")  # So that other stores keep this one of the two.
    while moving := column(db, "SELECT id FROM items WHERE wing = ? LIMIT ?", (wing, _MOVED_AT_ONCE)):
        items.move(db, moving, into)
    _keep_name_as_alias(db, wing)
    # Whatever refers to a wing follows it. A cut-off too, since erased text must never come back.
    for table, reference in rows(
        db,
        """SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
           WHERE t.type = 'table' AND k."table" = 'wings'""",
    ):
        db.execute(f"UPDATE {table} SET {reference} = ? WHERE {reference} = ?", (into, wing))
    db.execute(
        """UPDATE wings SET remote = coalesce(wings.remote, old.remote),
               private = ?3 IN (wings.private, old.private), excluded = ?3 IN (wings.excluded, old.excluded),
               exact_refused = wings.exact_refused + old.exact_refused,
               near_refused = wings.near_refused + old.near_refused
           FROM wings old WHERE old.id = ?1 AND wings.id = ?2""",
        (wing, into, marks.OWN),
    )
    marks.settle(db, one(db, "DELETE FROM wings WHERE id = ? RETURNING user", (wing,)))


def mark(db: Db, wing: int, *, private: bool | None, excluded: bool | None) -> None:
    sql = "UPDATE wings SET private = coalesce(?, private), excluded = coalesce(?, excluded) WHERE id = ?"
    user = one(db, f"{sql} RETURNING user", (private, excluded, wing))
    marks.settle(db, user)
    for name, wanted, holds in (
        ("private", private, wings.is_private),
        ("excluded", excluded, wings.is_excluded),
    ):
        if wanted is False and holds(db, wing):
            above = marks.over(marks.of_user(db, user), *wings.folders(db, wing))
            folder = next(each.folder for each in above if getattr(each, name))
            raise InvalidParams(f"`{name}`: the wing lies in {folder}, which is {name}; change that first")


def _keep_name_as_alias(db: Db, wing: int) -> None:
    db.execute("INSERT INTO wing_aliases SELECT user, name, id FROM wings WHERE id = ?", (wing,))
