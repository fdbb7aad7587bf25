"""A private or excluded wing's mark covers all that lies below its folders."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tallboy_daemon.runtime import projects
from tallboy_daemon.store.engine.sql import Db, column, rows
from tallboy_daemon.store.tables import moving, pauses

OWN, INHERITED = 1, 2
"""The values of `wings.private` and `wings.excluded`, besides 0. An inherited mark goes when its cause does."""


class Mark(NamedTuple):
    """One folder of a wing that the user marked."""

    folder: str
    wing: int
    private: bool
    excluded: bool


def of_user(db: Db, user: str) -> list[Mark]:
    """The deepest first."""
    sql = """SELECT folder, w.id, private = ?2, excluded = ?2 FROM wings w CROSS JOIN wing_folders ON wing = w.id
             WHERE w.user = ?1 AND ?2 IN (private, excluded) ORDER BY length(folder) DESC"""
    return [Mark(*row) for row in rows(db, sql, (user, OWN)) if not projects.holds_home(row[0])]


def over(marks: Iterable[Mark], *folders: str) -> list[Mark]:
    return [mark for mark in marks if any(projects.is_within(folder, mark.folder) for folder in folders)]


def settle_all(db: Db) -> None:
    """An older store's marks have not been passed down."""
    for user in column(db, "SELECT DISTINCT user FROM wings WHERE private OR excluded"):
        settle(db, user)


def settle(db: Db, user: str) -> None:
    """Pass marks down to the wings below, after a mark or a wing's folders have changed."""
    marks = of_user(db, user)
    folders: dict[int, dict[str, bool]] = defaultdict(dict)
    sql = "SELECT wing, folder, repository FROM wing_folders WHERE user = ?"
    for wing, folder, repository in rows(db, sql, (user,)) if marks else ():
        folders[wing][folder] = repository
    for wing, *were in rows(db, "SELECT id, private, excluded FROM wings WHERE user = ?", (user,)):
        above = {folder: over(marks, folder) for folder in folders[wing]}
        roots = [folder for folder, repository in folders[wing].items() if repository] or list(above)
        # What was said in one folder cannot be hidden alone, but one folder alone can go unrecorded.
        private = any(mark.private for each in above.values() for mark in each)
        excluded = bool(roots) and all(any(mark.excluded for mark in above[root]) for root in roots)
        now = [
            OWN if was == OWN else INHERITED * due for was, due in zip(were, (private, excluded), strict=True)
        ]
        if now != were:
            db.execute("UPDATE wings SET private = ?, excluded = ? WHERE id = ?", (*now, wing))
    pauses.follow_wings(db)
    moving.follow_private_parents(db)
