"""Finding and creating wings. Each user has their own."""

from itertools import chain, count

from tallboy_daemon.runtime import projects
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.store.engine.sql import Db, column, one, rows
from tallboy_daemon.store.tables import marks
from tallboy_daemon.store.tables.marks import Mark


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


def is_private(db: Db, wing: int | None) -> bool:
    return bool(one(db, "SELECT private FROM wings WHERE id = ?", (wing,)))


def names(db: Db, wing: int) -> list[str]:
    """Its own, then its aliases."""
    return [name_of(db, wing), *column(db, "SELECT name FROM wing_aliases WHERE wing = ?", (wing,))]


def remotes(db: Db, wing: int | None) -> list[str]:
    """All that it has had, in any store."""
    return column(db, "SELECT remote FROM wing_remotes WHERE wing = ? ORDER BY remote", (wing,))


def private(db: Db) -> list[int]:
    return column(db, "SELECT id FROM wings WHERE private")


def folders(db: Db, wing: int) -> list[str]:
    return column(db, "SELECT folder FROM wing_folders WHERE wing = ? ORDER BY length(folder)", (wing,))


def is_private_project(db: Db, user: str, project: Project) -> bool:
    """Whether its wing is private, or will be once it has one."""
    if any(mark.private for mark in marks.over(marks.of_user(db, user), project.folder, project.root)):
        return True
    wing = find(db, user, project)
    return is_private(db, wing) if wing else _has_private_clone(db, user, project)


def is_guarded(db: Db, wing: int | None) -> bool:
    return bool(one(db, "SELECT private OR excluded FROM wings WHERE id = ?", (wing,)))


def ensure(db: Db, user: str, place: str | Project) -> int:
    """The wing of a name or a project, created if need be."""
    if isinstance(place, str):
        return named(db, user, place) or int(
            one(db, "INSERT INTO wings (user, name) VALUES (?, ?) RETURNING id", (user, place))
        )
    marked = marks.of_user(db, user)
    if wing := _walled_off(marked, place):
        return wing
    wing = _by_folder(db, user, place, marked)
    if place.namesake:  # It claims no folder, so that its repository can still adopt the wing.
        return wing or _by_name(db, user, place) or ensure(db, user, place.namesake)
    claimed = {place.folder: False}  # Kept, since a worktree says nothing of its repository once it is gone.
    if wing is None or place.repository:
        claimed[place.root] = place.repository
    if not (wing := wing or _by_remote(db, user, place, marked)):
        wing = ensure(db, user, _free_name(db, user, place))
        if _has_private_clone(db, user, place):
            db.execute("UPDATE wings SET private = ? WHERE id = ?", (marks.OWN, wing))
    before = db.total_changes()
    db.executemany(
        "INSERT INTO wing_folders VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET repository = 1 WHERE excluded.repository > repository",
        [(user, folder, wing, repository) for folder, repository in claimed.items()],
    )
    if marked and db.total_changes() > before:
        marks.settle(db, user)
    if place.remote:
        note_remote(db, wing, place.remote, replace=not place.gone)
    return wing


def note_remote(db: Db, wing: int, remote: str, *, replace: bool = False) -> None:
    sql = "UPDATE wings SET remote = ?1 WHERE id = ?2 AND (remote IS NULL OR ?3 AND remote <> ?1)"
    db.execute(sql, (remote, wing, replace))


def repositories_without_remote(db: Db) -> list[tuple[int, str]]:
    return rows(
        db, "SELECT id, folder FROM wings JOIN wing_folders ON wing = id WHERE repository AND remote IS NULL"
    )


def find(db: Db, user: str, place: str | Project) -> int | None:
    """The wing of a name or a project, if there is one yet."""
    if isinstance(place, str):
        return named(db, user, place)
    marked = marks.of_user(db, user)
    return (
        _walled_off(marked, place)
        or _by_folder(db, user, place, marked)
        or _by_remote(db, user, place, marked)
        or _by_name(db, user, place)
        or named(db, user, place.namesake or _free_name(db, user, place))
    )


def recorded_folders(db: Db, user: str) -> list[str]:
    return column(
        db,
        "SELECT folder FROM wing_folders f JOIN wings w ON w.id = f.wing WHERE f.user = ? AND NOT w.excluded",
        (user,),
    )


def _walled_off(marked: list[Mark], project: Project) -> int | None:
    """A marked folder keeps what is said in it, even if its repository begins outside it."""
    around_root = {mark.wing for mark in marks.over(marked, project.root)}
    return next(
        (mark.wing for mark in marks.over(marked, project.folder) if mark.wing not in around_root), None
    )


def _by_folder(db: Db, user: str, project: Project, marked: list[Mark]) -> int | None:
    collation = "NOCASE" if projects.IGNORES_CASE else "BINARY"
    sql = (
        f"SELECT wing FROM wing_folders WHERE user = ? AND folder = ? COLLATE {collation} AND repository >= ?"
    )
    tries = [(project.root, False), (project.folder, False)]
    if not project.repository:
        above = marks.over(marked, project.root)
        tries += [(folder, True) for folder in project.ancestors() if marks.over(above, folder) == above]
    return next(filter(None, (one(db, sql, (user, *each)) for each in tries)), None)


def _by_remote(db: Db, user: str, project: Project, marked: list[Mark]) -> int | None:
    """A clone joins a wing behind the same marks, or one that the user excluded.

    A checkout that is gone may have been a worktree of any of them, so it joins the most guarded.
    """
    if not project.remote:
        return None
    mine = {mark.wing for mark in marks.over(marked, project.folder, project.root)}
    sql = (
        "SELECT id, excluded FROM wings WHERE user = ? AND remote = ? ORDER BY NOT excluded, NOT private, id"
    )
    for wing, excluded in rows(db, sql, (user, project.remote)):
        theirs = {mark.wing for mark in marks.over(marked, *folders(db, wing))}
        if mine == theirs or (mine < theirs and (project.gone or excluded == marks.OWN)):
            return int(wing)
    return None


def _by_name(db: Db, user: str, project: Project) -> int | None:
    """The most guarded of those that have a folder of its repository's name."""
    sql = """SELECT w.id FROM wing_folders f JOIN wings w ON w.id = f.wing
             WHERE f.user = ?1 AND substr(folder, -length(?2)) = ?2 ORDER BY NOT excluded, NOT private, w.id"""
    return next(iter(column(db, sql, (user, f"/{project.namesake}"))), None) if project.namesake else None


def _has_private_clone(db: Db, user: str, project: Project) -> bool:
    sql = "SELECT 1 FROM wings WHERE user = ? AND remote = ? AND private = ?"
    return bool(project.remote and one(db, sql, (user, project.remote, marks.OWN)))


def _free_name(db: Db, user: str, project: Project) -> str:
    """The first name that no other project has. A wing without folders is adopted, unless it has another remote."""

    def is_free(name: str) -> bool:
        wing = named(db, user, name)
        theirs = [each.lower() for each in remotes(db, wing)]
        differs = project.remote and theirs and project.remote.lower() not in theirs
        return not (differs or one(db, "SELECT 1 FROM wing_folders WHERE wing = ? LIMIT 1", (wing,)))

    own = project.names()
    return next(filter(is_free, chain(own, (f"{own[-1]} ({number})" for number in count(2)))))
