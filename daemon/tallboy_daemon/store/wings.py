"""Finding and creating wings. Each user has their own."""

from itertools import chain, count

from tallboy_daemon.projects import Project
from tallboy_daemon.store.sql import Db, column, one


def named(db: Db, user: str, name: str) -> int | None:
    wing: int | None = one(
        db,
        "SELECT id FROM wings WHERE user = ?1 AND name = ?2 "
        "UNION ALL SELECT wing FROM wing_aliases WHERE user = ?1 AND name = ?2",
        (user, name),
    )
    return wing


def name_of(db: Db, wing: int) -> str:
    return str(one(db, "SELECT name FROM wings WHERE id = ?", (wing,)))


def is_excluded(db: Db, wing: int | None) -> bool:
    return bool(one(db, "SELECT excluded FROM wings WHERE id = ?", (wing,)))


def is_guarded(db: Db, wing: int | None) -> bool:
    return bool(one(db, "SELECT private OR excluded FROM wings WHERE id = ?", (wing,)))


def ensure(db: Db, user: str, place: str | Project) -> int:
    """The wing of a name or a project, created if need be."""
    if isinstance(place, str):
        return named(db, user, place) or int(
            one(db, "INSERT INTO wings (user, name) VALUES (?, ?) RETURNING id", (user, place))
        )
    wing = _by_folder(db, user, place)
    folders = {place.folder: False}  # Kept, since a worktree says nothing of its repository once it is gone.
    if wing is None or place.repository:
        folders[place.root] = place.repository
    wing = wing or ensure(db, user, _free_name(db, user, place))
    db.executemany(
        "INSERT INTO wing_folders VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET repository = max(repository, excluded.repository)",
        [(user, folder, wing, repository) for folder, repository in folders.items()],
    )
    return wing


def find(db: Db, user: str, place: str | Project) -> int | None:
    """The wing of a name or a project, if there is one yet."""
    if isinstance(place, str):
        return named(db, user, place)
    return _by_folder(db, user, place) or named(db, user, _free_name(db, user, place))


def recorded_folders(db: Db, user: str) -> list[str]:
    return column(
        db,
        "SELECT folder FROM wing_folders f JOIN wings w ON w.id = f.wing WHERE f.user = ? AND NOT w.excluded",
        (user,),
    )


def _by_folder(db: Db, user: str, project: Project) -> int | None:
    sql = "SELECT wing FROM wing_folders WHERE user = ? AND folder = ? AND repository >= ?"
    tries = [(project.root, False), (project.folder, False)]
    if not project.repository:
        tries += [(folder, True) for folder in project.ancestors()]
    return next(filter(None, (one(db, sql, (user, *each)) for each in tries)), None)


def _free_name(db: Db, user: str, project: Project) -> str:
    """The first name that no other project has. A wing made by name alone is adopted."""
    names = project.names()
    return next(
        name
        for name in chain(names, (f"{names[-1]} ({number})" for number in count(2)))
        if not one(db, "SELECT 1 FROM wing_folders WHERE wing = ? LIMIT 1", (named(db, user, name),))
    )
